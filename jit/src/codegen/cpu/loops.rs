//! A phase whose innermost loops are those over the tile's points, which the C compiler vectorises.

use super::lanes::Spread;
use crate::codegen::Compiled;
use crate::codegen::printer::Printer;
use crate::ir::{self, Inst};
use crate::program::{Code, Expr, Symbol};
use crate::promotion::Home;
use crate::schedule::Tree;
use crate::scop::StmtId;
use std::collections::BTreeSet;

impl<'a> Printer<'a, '_> {
    pub(super) fn points_innermost(&mut self, kernel: &Compiled<'a>, phase: &Tree, code: &[Code], spread: &Spread) {
        let apart: BTreeSet<StmtId> = phase.statements().into_iter().filter(|&at| !self.shares_memory(at)).collect();
        let is_over_points = |callee: usize, depth: u32| {
            let statement = StmtId::new(callee);
            apart.contains(&statement) && depth as usize >= phase.rows_of(statement).len()
        };
        let is_vector_loop = |step: &Code| match step {
            Code::For { depth, body, .. } => {
                Code::only_calls(body).is_some_and(|all| all.iter().all(|&callee| is_over_points(callee, *depth)))
            }
            _ => false,
        };
        self.code(code, &is_vector_loop, &mut |this, step| {
            if is_vector_loop(step) {
                if this.in_lanes(step, spread, &mut |this, code| this.calls(kernel, code)) {
                    return;
                }
                this.out.line("#pragma GCC ivdep");
            }
            this.calls(kernel, std::slice::from_ref(step));
        });
    }

    /// Whether two points of a block may use the same memory for the statement.
    fn shares_memory(&self, statement: StmtId) -> bool {
        let is_reused = |array| match self.unit.homes.of.get(&array) {
            Some(Home::Private { length, .. }) => self.point.is_empty() && *length > 1,
            other => other.is_none(),
        };
        let is_shared = |element: &ir::Element| {
            is_reused(element.array) || element.access.is_some_and(|access| self.atomics.contains_key(&access))
        };
        let is_special = |inst: &Inst| matches!(inst, Inst::Claim { .. }) || inst.element().is_some_and(is_shared);
        ir::any(&self.scop.statements[statement].body, &is_special)
    }

    fn calls(&mut self, kernel: &Compiled<'a>, code: &[Code]) {
        self.code(code, &|_| false, &mut |this, step| {
            let Code::Call { callee, args } = step else { return };
            let statement = StmtId::new(*callee);
            let counters = &this.scop.statements[statement].counters;
            let value = |symbol| {
                counters.iter().position(|&counter| symbol == Symbol::Counter(counter)).map(|at| args[at].clone())
            };
            this.out.open("");
            if !this.point.is_empty() {
                for (at, axis) in kernel.mapped.axes.iter().enumerate() {
                    let point = this.index(&Expr::from(&axis.member.rows[&statement]).substituted(&value));
                    this.out.line(format!("const idx t{at} = {point};"));
                }
            }
            this.statement(statement, args);
            this.out.close();
        });
    }
}
