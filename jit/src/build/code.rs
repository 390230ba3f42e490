//! The loops and conditions that isl has generated around statements.

use super::builder::Builder;
use crate::ast::MappedKernel;
use crate::isl::Code;
use crate::kir::{Direction, Expr, For, LoopKind, Stmt};
use crate::program::{self, Symbol};
use crate::scop::StmtId;

/// What the calls of some code stand for.
pub trait Callees {
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[program::Expr]) -> Vec<Stmt>;

    /// What is known of the loop with this depth and body.
    fn kind_of_loop(&self, _depth: u32, _body: &[Code]) -> LoopKind {
        LoopKind::Serial
    }

    /// May change which iterations of the loop at this depth run.
    fn adjust(&self, _depth: u32, each: For) -> For {
        each
    }
}

/// Each call is an instance of a statement.
pub struct Statements;

impl Callees for Statements {
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[program::Expr]) -> Vec<Stmt> {
        vec![builder.instance(StmtId::new(callee), args)]
    }
}

impl Builder<'_> {
    pub(super) fn code(&mut self, code: &[Code], callees: &dyn Callees) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for step in code {
            match step {
                Code::For { depth, first, condition, step, body } => {
                    let counter = self.symbol(Symbol::Loop(*depth));
                    let each = For::new(counter, self.index(first), self.index(condition), *step);
                    let each = callees.adjust(*depth, each.of_kind(callees.kind_of_loop(*depth, body)));
                    stmts.push(each.around(self.code(body, callees)));
                }
                Code::If { condition, then, otherwise } => stmts.push(Stmt::If {
                    condition: Expr::Test(self.index(condition)),
                    then: self.code(then, callees),
                    otherwise: self.code(otherwise, callees),
                }),
                Code::Call { callee, args } => stmts.extend(callees.call(self, *callee, args)),
            }
        }
        stmts
    }

    /// All that one point runs, with no use of the kernel's tiles.
    pub(super) fn whole_point(&mut self, kernel: &MappedKernel) -> Vec<Stmt> {
        let variables = self.point_variables(kernel);
        let mut stmts = variables.declarations();
        stmts.extend(self.transfers(kernel, &variables, Direction::In));
        for phase in &kernel.ast.phases {
            let in_all_chunks = phase.chunks.as_ref().and_then(|chunks| chunks.whole.as_ref());
            stmts.extend(self.code(in_all_chunks.unwrap_or(&phase.code), &Statements));
        }
        stmts.extend(self.transfers(kernel, &variables, Direction::Out));
        Stmt::when(self.index(&kernel.ast.has_work), stmts)
    }
}
