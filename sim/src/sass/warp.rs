//! Special registers, and the instructions in which the active lanes work together.

use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, IntOp, Operation};
use crate::ir::{Collective, Int, Op, Operand, Shuffle, Space, Special};

const SHUFFLES: [(&str, Shuffle); 4] =
    [("UP", Shuffle::Up), ("DOWN", Shuffle::Down), ("BFLY", Shuffle::Butterfly), ("IDX", Shuffle::Index)];
const VOTES: [(&str, Collective); 3] =
    [("ALL", Collective::All), ("ANY", Collective::Any), ("EQ", Collective::Uniform)];
const REDUCTIONS: [(&str, IntOp); 5] =
    [("SUM", IntOp::Add), ("MIN", IntOp::Min), ("MAX", IntOp::Max), ("OR", IntOp::Or), ("XOR", IntOp::Xor)];

impl Decoder<'_> {
    /// `S2R`, `S2UR`, and `CS2R`, which fills a pair unless it says `32`.
    pub(super) fn special_register(&mut self, operands: &[&str]) -> Decoded {
        let [destination, name] = operands else { return Err(Unknown) };
        let bits = if self.current.opcode.name == "CS2R" && !self.take("32") { 64 } else { 32 };
        let value = match *name {
            // A block is alone in its cluster.
            "SRZ" | "SR_CgaCtaId" => self.constant(0),
            "SR_SWINHI" => self.constant(Space::Shared.window().ok_or(Unknown)? >> 32),
            _ => {
                let result = self.temporary();
                self.emit(Op::Special { result, special: special_named(name).ok_or(Unknown)? });
                result.into()
            }
        };
        self.assign_bits(destination, bits, Operation::Int(IntOp::Move, Int::U64), &[value])
    }

    pub(super) fn active_lanes(&mut self) -> Operand {
        let result = self.temporary();
        self.emit(Op::ActiveMask { result });
        result.into()
    }

    pub(super) fn among_active_lanes(&mut self, collective: Collective, value: Operand) -> Operand {
        let (members, result) = (self.active_lanes(), self.temporary());
        self.emit(Op::Collective { collective, result, value, members });
        result.into()
    }

    pub(super) fn warp_wide(&mut self, operands: &[&str]) -> Decoded {
        match (self.current.opcode.name, operands) {
            ("SHFL", [predicate, destination, value, lane, bounds]) => {
                let (mode, in_range) = (self.choice(&SHUFFLES).ok_or(Unknown)?, self.temporary());
                let shuffle =
                    Collective::Shuffle { mode, lane: self.word(lane)?, bounds: self.word(bounds)?, in_range };
                let value = self.word(value)?;
                let result = self.among_active_lanes(shuffle, value);
                self.write(destination, result).and_then(|()| self.write(predicate, in_range.into()))
            }
            ("VOTE" | "VOTEU", [ballot @ .., predicate, vote]) => {
                require(ballot.len() <= 1)?;
                let (kind, vote) = (self.choice(&VOTES).ok_or(Unknown)?, self.truth(vote)?);
                let [votes, outcome] = [Collective::Ballot, kind].map(|each| self.among_active_lanes(each, vote));
                self.write(ballot.first().unwrap_or(&"RZ"), votes).and_then(|()| self.write(predicate, outcome))
            }
            ("MATCH", [destination, value]) if self.take("ANY") => {
                let int = self.integer_type().unwrap_or(Int::U32);
                let value = self.signed(value, int)?;
                let peers = self.among_active_lanes(Collective::MatchAny(int), value);
                self.write(destination, peers)
            }
            ("REDUX", [destination, value]) => {
                let op = self.choice(&REDUCTIONS).unwrap_or(IntOp::And);
                let (int, value) = (self.integer_type().unwrap_or(Int::U32), self.word(value)?);
                let total = self.among_active_lanes(Collective::Reduce(Operation::Int(op, int)), value);
                self.write(destination, total)
            }
            _ => Err(Unknown),
        }
    }

    /// The instructions that compute nothing.
    pub(super) fn marker(&mut self) -> Decoded {
        match self.current.opcode.name {
            "BPT" => require(self.take("TRAP")).map(|()| self.emit(Op::Trap))?,
            // Where the lanes are together anyway, this is all that is left of a `__syncwarp`.
            "NOP" if self.entry.warp_wide.contains(&self.current.offset) => {
                let unused = self.constant(0);
                self.among_active_lanes(Collective::Sync, unused);
            }
            _ => {}
        }
        Ok(())
    }
}

fn special_named(name: &str) -> Option<Special> {
    let name = name.strip_prefix("SR_")?;
    if let Some(relation) = name.strip_suffix("MASK") {
        return Comparison::named(&relation.to_ascii_lowercase()).map(Special::LaneMask);
    }
    let axis = |name: &str| ["X", "Y", "Z"].iter().position(|axis| *axis == name).map(|axis| axis as u8);
    match name.split_once('.') {
        Some(("TID", name)) => axis(name).map(Special::Thread),
        Some(("CTAID", name)) => axis(name).map(Special::Block),
        None if name == "LANEID" => Some(Special::Lane),
        _ => None,
    }
}
