//! The kernel that runs a strip of a blocked loop on the diagonal, or on the panels.
//!
//! A launch gets the range of the tiles, then for two axes `0` and a last value that gives the grid one block along y for the
//! diagonal and two for the panels, and then the start of the strip.

mod cpu;
mod gpu;

use super::builder::Builder;
use crate::blocking::{Blocking, History};
use crate::kir::{Expr, Stmt};
use crate::program::Symbol;

impl Builder<'_> {
    /// Copies the current point's element to the history, if the current step has a use for it.
    fn write_history(&mut self, blocking: &Blocking, history: &History) -> Vec<Stmt> {
        let own = self.indices(&blocking.own_elements[&history.source]);
        let place = self.indices(&[Symbol::Host(0).into(), Symbol::Point(history.axis as u32).into()]);
        let (from, to) = (self.in_view(history.source, &own), self.in_view(history.view, &place));
        Stmt::when(self.index(&history.is_needed), vec![Stmt::Store { to, value: Expr::Load(from) }])
    }
}
