//! Branches, calls, barriers, and the convergence barriers at which the lanes of a warp meet again.

use super::syntax::{File, Source, Value, integer, is_predicate};
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, IntOp};
use crate::cubin::INSTRUCTION_BYTES;
use crate::ir::{
    Barrier, BarrierReduction, BlockId, Collective, Exit, Guard, Int, Mask, Meeting, MeetingKind, Op, Operand, Tally,
};

const TALLIES: [(&str, Tally); 3] = [("POPC", Tally::Count), ("AND", Tally::All), ("OR", Tally::Any)];

pub(super) fn ends_a_block(name: &str) -> bool {
    matches!(name, "BRA" | "BRX" | "CALL" | "RET" | "EXIT" | "BAR" | "BSYNC" | "WARPSYNC")
}

impl Decoder<'_> {
    pub(super) fn control(&mut self, guard: Option<Guard>, operands: &[&str]) -> Decoded {
        let (guard, operands) = match operands {
            // A second predicate must hold too.
            [predicate, rest @ ..] if is_predicate(predicate) => {
                let second = self.truth(predicate)?;
                (Some(self.both(guard, second)?), rest)
            }
            [members, rest @ ..] if self.take("DIV") => {
                let second = self.have_diverged(members)?;
                (Some(self.both(guard, second)?), rest)
            }
            _ => (guard, operands),
        };
        let Some(guard) = guard else { return self.unconditional(operands) };
        if let ("BRA", [label]) = (self.current.opcode.name, operands) {
            let taken = self.target(label)?;
            self.end_block(|otherwise| Exit::Branch { guard, taken, otherwise });
            return Ok(());
        }
        let otherwise = self.code.block();
        self.end_block(|taken| Exit::Branch { guard, taken, otherwise });
        self.unconditional(operands)?;
        self.code.fall_into(otherwise);
        Ok(())
    }

    fn label(&self, text: &str) -> Decoded<u32> {
        let name = text.strip_prefix("`(").and_then(|name| name.strip_suffix(')')).ok_or(Unknown)?;
        self.listing.labels.get(name).copied().ok_or(Unknown)
    }

    fn target(&self, text: &str) -> Decoded<BlockId> {
        self.block_at.get(&self.label(text)?).copied().ok_or(Unknown)
    }

    fn both(&mut self, first: Option<Guard>, second: Operand) -> Decoded<Guard> {
        let first = match first {
            Some(Guard { predicate, negated: true }) => self.negation(predicate.into()),
            Some(Guard { predicate, negated: false }) => predicate.into(),
            None => self.constant(1),
        };
        let Operand::Register(predicate) = self.on_words(IntOp::And, &[first, second]) else { return Err(Unknown) };
        Ok(Guard { predicate, negated: false })
    }

    /// Whether the live lanes of a mask are not just the active ones.
    fn have_diverged(&mut self, members: &str) -> Decoded<Operand> {
        let (members, live) = (self.signed(members, Int::U32)?, self.temporary());
        self.emit(Op::LiveMask { result: live });
        let sources = [self.on_words(IntOp::And, &[members, live.into()]), self.active_lanes()];
        Ok(self.on_words(IntOp::Compare(Comparison::DIFFERENT), &sources))
    }

    fn unconditional(&mut self, operands: &[&str]) -> Decoded {
        let line = self.current.offset;
        let exit = match (self.current.opcode.name, operands) {
            ("BAR", _) => return self.barrier(operands),
            ("BSYNC" | "WARPSYNC", _) => return self.meeting(operands),
            ("BRA", [label]) => Exit::Jump(self.target(label)?),
            ("EXIT", []) => Exit::Return,
            // The caller has put the offset to return to in a register.
            ("CALL", [label]) if self.take("REL") && self.take("NOINC") => Exit::Jump(self.target(label)?),
            ("RET", [register, label]) if self.take("REL") && self.take("NODEC") => {
                let (register, origin) = (self.word(register)?, self.label(label)?);
                Exit::Indirect { offset: self.with_constant(IntOp::Add, Int::U32, register, origin.into()), line }
            }
            ("BRX", [register, distance]) => {
                let origin = i64::from(line + INSTRUCTION_BYTES) + integer(distance).ok_or(Unknown)?;
                let register = self.word(register)?;
                Exit::Indirect { offset: self.with_constant(IntOp::Add, Int::U32, register, origin as u64), line }
            }
            _ => return Err(Unknown),
        };
        self.end_block(|_| exit);
        Ok(())
    }

    /// The barrier's number does not matter, since all threads must wait at the same instruction.
    fn barrier(&mut self, operands: &[&str]) -> Decoded {
        self.take("DEFER_BLOCKING");
        let (reduction, threads) = match operands {
            [_number, threads @ ..] if self.take("SYNC") => (None, threads),
            [_number, threads @ .., predicate] if self.take("RED") => {
                let (tally, predicate) = (self.choice(&TALLIES).ok_or(Unknown)?, self.truth(predicate)?);
                (Some(BarrierReduction { tally, predicate, result: self.row(File::BarrierResult, 0)? }), threads)
            }
            _ => return Err(Unknown),
        };
        require(threads.len() <= 1)?;
        let (threads, line) = (threads.first().map(|count| self.word(count)).transpose()?, self.current.offset);
        self.end_block(|next| Exit::Barrier(Barrier { threads, reduction, next, line }));
        Ok(())
    }

    fn meeting(&mut self, operands: &[&str]) -> Decoded {
        let (kind, members) = match (self.current.opcode.name, operands) {
            ("BSYNC", [barrier]) => {
                let Value::Register(File::ConvergenceBarrier, Some(number)) = Source::parse(barrier)?.value else {
                    return Err(Unknown);
                };
                (MeetingKind::Convergence(number as u8), self.word(barrier)?)
            }
            ("WARPSYNC", []) if self.take("ALL") => (MeetingKind::WarpSync, self.constant(Mask::MAX.into())),
            // One shuffle or vote follows, for the lanes of each mask apart.
            ("WARPSYNC", [members, _end]) if self.take("COLLECTIVE") => {
                (MeetingKind::ExclusiveWarpSync, self.word(members)?)
            }
            ("WARPSYNC", [_end]) if self.take("COLLECTIVE") && self.take("ALL") => {
                (MeetingKind::ExclusiveWarpSync, self.constant(Mask::MAX.into()))
            }
            ("WARPSYNC", [members]) if self.take("EXCLUSIVE") => (MeetingKind::ExclusiveWarpSync, self.word(members)?),
            ("WARPSYNC", [members]) => (MeetingKind::WarpSync, self.word(members)?),
            _ => return Err(Unknown),
        };
        let line = self.current.offset;
        self.end_block(|next| Exit::Meet(Meeting { kind, members, next, line }));
        Ok(())
    }

    /// `BSSY` notes which lanes will meet, `BREAK` excuses some, `BMOV` saves and restores that note, and `B2R` reads
    /// what a `BAR.RED` computed.
    pub(super) fn barrier_state(&mut self, operands: &[&str]) -> Decoded {
        match (self.current.opcode.name, operands) {
            ("BSSY", [barrier, _meeting_place]) => {
                let lanes = self.active_lanes();
                self.write(barrier, lanes)
            }
            ("BREAK", [condition @ .., barrier]) if condition.len() <= 1 => {
                let leaves = self.truth(condition.first().unwrap_or(&"PT"))?;
                let leaving = self.among_active_lanes(Collective::Ballot, leaves);
                let sources = [self.word(barrier)?, self.on_words(IntOp::Not, &[leaving])];
                self.assign_word(barrier, IntOp::And, &sources)
            }
            ("BMOV", [destination, source]) if self.take("32") => {
                let value = self.word(source)?;
                self.write(destination, value)?;
                if self.take("CLEAR") {
                    // Every active lane keeps the saved mask, so that write must not run once only.
                    self.active_lanes();
                    let zero = self.constant(0);
                    self.write(source, zero)?;
                }
                Ok(())
            }
            ("B2R", [destination, predicate @ ..]) if self.take("RESULT") && predicate.len() <= 1 => {
                let result = self.row(File::BarrierResult, 0)?.into();
                let holds = self.with_constant(IntOp::Compare(Comparison::DIFFERENT), Int::U32, result, 0);
                self.write(destination, result).and_then(|()| self.write(predicate.first().unwrap_or(&"PT"), holds))
            }
            _ => Err(Unknown),
        }
    }
}
