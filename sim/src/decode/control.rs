//! Branches, calls and barriers: the instructions that end a basic block.

use std::mem;

use super::operands::{PREDICATE, WORD};
use super::symbols::{Scope, Symbol};
use super::{Decoded, Decoder};
use crate::error::{PtxError, PtxProblem};
use crate::ir::{Barrier, BarrierReduction, Exit, Guard, Op, Tally};
use crate::ptx::Argument;

impl<'a> Decoder<'a, '_> {
    /// NVRTC guards little but branches, so the rare other instruction gets a branch around it.
    pub(super) fn guarded(&mut self, guard: &Argument, arguments: &'a [Argument<'a>]) -> Decoded<()> {
        let guard = match *guard {
            Argument::Not(name) => Guard { predicate: self.register(name)?, negated: true },
            _ => Guard { predicate: self.result(guard)?, negated: false },
        };
        let otherwise = self.code.block();
        if let ("bra" | "bra.uni", [Argument::Name(label)]) = (self.opcode.text, arguments) {
            let taken = self.label(label)?;
            self.code.end(Exit::Branch { guard, taken, otherwise }, otherwise);
            return Ok(());
        }
        let taken = self.code.block();
        self.code.end(Exit::Branch { guard, taken, otherwise }, taken);
        self.unguarded(arguments)?;
        self.code.fall_into(otherwise);
        Ok(())
    }

    pub(super) fn control(&mut self, arguments: &'a [Argument<'a>]) -> Decoded<()> {
        self.opcode.take("uni");
        let exit = match (self.opcode.name, arguments) {
            ("call", _) => return self.call(arguments),
            ("bar" | "barrier", _) => return self.barrier(arguments),
            ("bra", [Argument::Name(label)]) => Exit::Jump(self.label(label)?),
            ("brx", [index, Argument::Name(table)]) if self.opcode.take("idx") => {
                let Symbol::Labels(labels) = self.symbol(table)? else { return Err(self.unknown_name(table)) };
                let targets = labels.iter().map(|label| self.label(label)).collect::<Decoded<_>>()?;
                Exit::Table { index: self.source(index, WORD)?, targets, line: self.line }
            }
            ("ret", []) => self.calls.last().map_or(Exit::Return, |&(_, caller)| Exit::Jump(caller)),
            ("exit", []) => Exit::Return,
            ("trap", []) => {
                self.emit(Op::Trap);
                Exit::Return
            }
            _ => return Err(self.unknown_instruction()),
        };
        self.code.leave(exit);
        Ok(())
    }

    /// Inlines the callee, whose parameters become other names for the caller's arguments.
    fn call(&mut self, arguments: &'a [Argument<'a>]) -> Decoded<()> {
        self.require(self.opcode.is_understood())?;
        let (outputs, rest) = match arguments {
            [Argument::List(outputs), rest @ ..] => (&outputs[..], rest),
            _ => (&[][..], arguments),
        };
        let (name, inputs) = match rest {
            [Argument::Name(name)] => (*name, &[][..]),
            [Argument::Name(name), Argument::List(inputs)] => (*name, &inputs[..]),
            _ => return Err(self.unknown_instruction()),
        };
        let callee = self.module.functions.iter().find(|function| function.name == name && !function.is_kernel);
        let callee = callee.ok_or_else(|| self.unknown_name(name))?;
        self.require(outputs.len() == callee.results.len() && inputs.len() == callee.parameters.len())?;
        if self.calls.iter().any(|&(active, _)| active == name) {
            return Err(PtxError { line: self.line, problem: PtxProblem::Recursion(name.to_owned()) });
        }

        let mut parameters = Scope::default();
        for (formal, actual) in callee.results.iter().chain(&callee.parameters).zip(outputs.iter().chain(inputs)) {
            let Argument::Name(actual) = actual else { return Err(self.unknown_instruction()) };
            parameters.define(formal.name, self.symbol(actual)?);
        }
        let after = self.code.block();
        let caller_scopes = mem::replace(&mut self.scopes, vec![parameters]);
        self.calls.push((name, after));
        self.scope(&callee.body)?;
        self.calls.pop();
        self.scopes = caller_scopes;
        self.code.fall_into(after);
        Ok(())
    }

    /// The barrier's number does not matter, since all threads must wait at the same instruction.
    fn barrier(&mut self, arguments: &[Argument]) -> Decoded<()> {
        self.opcode.take_any(&["cta", "aligned"]);
        let (reduction, threads) = match arguments {
            [_number, threads @ ..] if self.opcode.take("sync") => (None, threads),
            [result, _number, threads @ .., predicate] if self.opcode.take("red") => {
                self.operand_type()?;
                let tally = self.choice(&[("popc", Tally::Count), ("and", Tally::All), ("or", Tally::Any)])?;
                let (predicate, result) = (self.source(predicate, PREDICATE)?, self.result(result)?);
                (Some(BarrierReduction { tally, predicate, result }), threads)
            }
            _ => return Err(self.unknown_instruction()),
        };
        self.require(threads.len() <= 1)?;
        let (threads, next) = (self.sources(threads, WORD)?.pop(), self.code.block());
        self.code.end(Exit::Barrier(Barrier { threads, reduction, next, line: self.line }), next);
        Ok(())
    }
}
