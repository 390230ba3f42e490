//! One kernel for several passes over rows. Its launch has any range along x, since each pass sets its own.

use super::builder::Builder;
use super::calls;
use crate::ast::MappedKernel;
use crate::facts::Facts;
use crate::fused_rows::FusedRows;
use crate::kir::{Builtin, Function, Index, Role, Stmt, Which};
use crate::mapped::Mapped;
use crate::program::{Binary, Expr, Symbol};

impl Builder<'_> {
    pub(super) fn fused_rows(mut self, fused: &FusedRows, mapped: &Mapped) -> Function {
        let call = self.call(&fused.model(mapped).kernel);
        self.function.axes = call.axes;
        self.take_from_the_call(call.values);
        let [first, last] = fused.rows.each_ref().map(|end| calls::facts(self.scop, end, &[]));
        self.expect_of_the_call(&[Facts::UNKNOWN, Facts::UNKNOWN, first, last]);

        let mut passes = Vec::new();
        for (id, along_x) in &fused.passes {
            let kernel = &mapped.kernels[*id];
            self.add_reductions(*id, kernel);
            passes.push(Role::Plain.around(match along_x {
                Some(range) => self.pass_along_rows(kernel, range),
                None => self.once_for_each_row(kernel),
            }));
            passes.push(Stmt::Barrier);
        }
        // The passes for the next rows touch other elements.
        passes.pop();
        let body = vec![self.number_of_thread(), self.over_tiles_along(1, self.with_point(1, passes))];
        self.finish(body)
    }

    fn pass_along_rows(&mut self, kernel: &MappedKernel, range: &[Expr; 2]) -> Vec<Stmt> {
        let x = self.function.axes[0];
        let points = Role::Points(Which::InLaunch(Index::TRUE)).around(self.whole_point(kernel));
        vec![
            Stmt::let_index(x.first, self.index(&range[0])),
            Stmt::let_index(x.last, self.index(&range[1])),
            self.over_tiles_along(0, self.with_point(0, vec![points])),
        ]
    }

    /// The kernel's only axis is the function's y.
    fn once_for_each_row(&mut self, kernel: &MappedKernel) -> Vec<Stmt> {
        let [x, y] = [0, 1].map(|axis| self.function.axes[axis].point);
        self.symbols.insert(Symbol::Point(0), y);
        let body = self.whole_point(kernel);
        self.symbols.insert(Symbol::Point(0), x);
        Stmt::when(Index::binary(Binary::Eq, Builtin::Thread(0), 0).and(self.function.point_in_range(1)), body)
    }
}

impl FusedRows {
    /// A pass whose sizes are those of the whole.
    pub fn model<'a>(&self, mapped: &'a Mapped) -> &'a MappedKernel {
        let plane = self.passes.iter().find(|(_, along_x)| along_x.is_some());
        &mapped.kernels[plane.expect("some pass has a total").0]
    }
}
