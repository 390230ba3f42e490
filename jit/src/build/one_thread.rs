//! A host loop of small launches as one function for a CPU, which one thread runs.

use super::builder::Builder;
use super::calls::Calls;
use super::code::Callees;
use super::one_block::Window;
use crate::ast::{MappedKernel, Section};
use crate::kir::{self, For, Function, Role, Stmt};
use crate::mapped::Mapped;
use crate::mapping::Block;
use crate::program::{self, KernelId};

/// In statements and expressions. With more, launches cost little beside their work, and a second copy much to compile.
const LARGEST_FUNCTION: usize = 1500;

impl Builder<'_> {
    /// `None` unless the section is a loop of kernels that may be small.
    pub(super) fn one_thread(mut self, section: &Section, mapped: &Mapped, calls: &Calls<'_>) -> Option<Function> {
        if !section.is_loop || !section.kernels.iter().all(|&id| self.may_be_small(&mapped.kernels[id])) {
            return None;
        }
        let window = self.window(&section.code, calls);
        let body = self.code(&section.code, &Launches { mapped, window });
        (kir::size(&body) <= LARGEST_FUNCTION).then(|| self.finish(body))
    }

    fn may_be_small(&self, MappedKernel { kernel, promotion, .. }: &MappedKernel) -> bool {
        let has_loops = kernel.has_loops() || kernel.statements.iter().any(|&at| self.scop.statements[at].has_loops());
        let is_plain = kernel.block == Block::Loops && kernel.reductions.is_empty() && kernel.piece_axis.is_none();
        is_plain && promotion.tiles.iter().all(Vec::is_empty) && kernel.axes.len() <= if has_loops { 0 } else { 2 }
    }
}

struct Launches<'a> {
    mapped: &'a Mapped,
    window: Window,
}

impl Callees for Launches<'_> {
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[program::Expr]) -> Vec<Stmt> {
        let kernel = &self.mapped.kernels[KernelId::new(callee)];
        let (axes, mut stmts) = builder.inlined_call(&kernel.kernel, args);
        stmts.extend(builder.whole_launch(kernel, &axes));
        vec![Role::Plain.around(stmts)]
    }

    fn adjust(&self, depth: u32, each: For) -> For {
        self.window.narrow(depth, each)
    }
}
