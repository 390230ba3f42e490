//! A host loop of small launches as one kernel of one block.
//!
//! The outermost loop runs only from `first_step` to `last_step`, so that a long one can be cut into several launches.

use super::builder::Builder;
use super::code::Callees;
use super::kernel::Call;
use crate::isl::Code;
use crate::kir::{Builtin, Expr, For, Function, Index, Role, Stmt, Type, VarId};
use crate::mapped::Mapped;
use crate::program::{self, Binary, KernelId};

impl Builder<'_> {
    pub(super) fn one_block(mut self, code: &[Code], mapped: &Mapped) -> Function {
        let launches =
            Launches { mapped, first_step: self.new_index("first_step"), last_step: self.new_index("last_step") };
        self.take_from_the_call([launches.first_step, launches.last_step]);
        let body = self.code(code, &launches);
        self.finish(body)
    }
}

struct Launches<'a> {
    mapped: &'a Mapped,
    first_step: VarId,
    last_step: VarId,
}

impl Callees for Launches<'_> {
    /// The block's threads take the launch's points in turn, x fastest.
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[program::Expr]) -> Vec<Stmt> {
        let kernel = &self.mapped.kernels[KernelId::new(callee)];
        let Call { axes, values } = builder.call(&kernel.kernel);
        let mut stmts: Vec<Stmt> =
            values.into_iter().zip(args).map(|(var, arg)| Stmt::let_index(var, builder.index(arg))).collect();

        let number = builder.function.new_var("point", Type::U32);
        let (mut count, mut rest, mut of_point) = (Index::Const(1), Index::from(number), Vec::new());
        for (place, axis) in axes.iter().enumerate() {
            let [extent, offset] = ["extent", "offset"].map(|name| builder.function.new_var(name, Type::U32));
            stmts.push(Stmt::Let {
                var: extent,
                value: Expr::Index(Index::from(axis.last) - axis.first + 1).converted(Type::U32),
            });
            let is_outermost = place + 1 == axes.len();
            let along = if is_outermost { rest.clone() } else { Index::binary(Binary::Rem, rest.clone(), extent) };
            of_point.push(Stmt::Let { var: offset, value: Expr::Count(along) });
            of_point.push(Stmt::let_index(axis.point, Index::from(axis.first) + offset));
            count = count * extent;
            rest = Index::binary(Binary::Div, rest, extent);
        }
        of_point.extend(builder.whole_point(kernel));
        stmts.push(
            For::new(number, Builtin::Thread(0), Index::binary(Binary::Lt, number, count), Builtin::Threads(0))
                .around(of_point),
        );
        vec![Role::Launch.around(stmts)]
    }

    fn adjust(&self, depth: u32, each: For) -> For {
        if depth > 0 {
            return each;
        }
        let For { first, step, .. } = &each;
        // The loop's first value that is not below `first_step`.
        let resumed = if *step == Index::Const(1) {
            self.first_step.into()
        } else {
            let distance = Index::from(self.first_step) - first.clone();
            first.clone() + Index::binary(Binary::Div, distance + (step.clone() - 1), step.clone()) * step.clone()
        };
        For {
            first: Index::select(Index::binary(Binary::Lt, first.clone(), self.first_step), resumed, first.clone()),
            condition: each.condition.clone().and(Index::from(each.counter).at_most(self.last_step)),
            ..each
        }
    }
}
