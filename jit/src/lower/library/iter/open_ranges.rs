//! The overflow of a `start..` at items that an adaptor asks for and then drops.
//!
//! `(0_u8..).step_by(100).zip(three)` gives 0, 100 and 200, but asks the range for 300 before it finds that `three`
//! has ended. Items only grow, so one check at the furthest position stands for all.

use super::{Iter, Length};
use crate::ir::Op;
use crate::lower::language::emit::size;
use crate::lower::language::value::Number;
use crate::lower::language::{Lowerer, Result};

impl Lowerer<'_> {
    /// Checks what std does when it has taken `count` items of an iterator with positions, and asks for one more.
    pub fn check_end(&mut self, iter: &Iter, count: &Number) -> Result<()> {
        if !iter.any(is_open) {
            return Ok(());
        }
        let asked = self.apply(Op::Add, count, &size(1));
        self.check_asked(iter, &asked)
    }

    /// Checks the open ranges in an iterator that is asked for this many items.
    fn check_asked(&mut self, iter: &Iter, asked: &Number) -> Result<()> {
        let asked = match iter {
            _ if !iter.any(is_open) => return Ok(()),
            Iter::From(start) => {
                self.offset_by(start, asked);
                return Ok(());
            }
            Iter::Zip(first, second) => {
                let of_first = match self.iter_length(second)? {
                    Length::Exact(length) => {
                        let one_more = self.apply(Op::Add, &length, &size(1));
                        self.apply(Op::Min, asked, &one_more)
                    }
                    _ => asked.clone(),
                };
                let of_second = match self.iter_length(first)? {
                    Length::Exact(length) => self.apply(Op::Min, asked, &length),
                    _ => asked.clone(),
                };
                self.check_asked(first, &of_first)?;
                return self.check_asked(second, &of_second);
            }
            Iter::Take(_, count) => self.apply(Op::Min, asked, count),
            Iter::Skip(_, count) => self.apply(Op::Add, asked, count),
            Iter::StepBy(_, step) => {
                let steps = self.excess(asked, &size(1));
                let last = self.apply(Op::Mul, &steps, step);
                self.apply(Op::Add, &last, &size(1))
            }
            _ => asked.clone(),
        };
        iter.sources().into_iter().try_for_each(|source| self.check_asked(source, &asked))
    }
}

pub(super) fn is_open(iter: &Iter) -> bool {
    matches!(iter, Iter::From(_))
}
