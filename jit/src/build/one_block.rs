//! A host loop of small launches as one kernel of one block.
//!
//! If all launches lie in one loop, that runs only from `first_step` to `last_step`, so that a long one can be cut up.

use super::builder::Builder;
use super::calls::Calls;
use super::code::Callees;
use crate::isl::Code;
use crate::kir::{Builtin, Expr, For, Function, Index, Role, Stmt, Tile, Type, VarId};
use crate::mapped::{Mapped, OneBlock};
use crate::program::{self, Binary, KernelId};
use std::collections::BTreeMap;

impl Builder<'_> {
    pub(super) fn one_block(
        mut self,
        code: &[Code],
        one_block: &OneBlock,
        mapped: &Mapped,
        calls: &Calls<'_>,
    ) -> Function {
        let window = self.window(code, calls);
        let (mut body, mut tiles) = (Vec::new(), BTreeMap::new());
        for &id in &one_block.helped {
            let (own, declarations) = self.tiles_of(&mapped.kernels[id]);
            body.extend(declarations);
            tiles.insert(id, own);
        }
        if !tiles.is_empty() {
            body.push(self.number_of_thread());
            self.function.signature.resident_blocks = Some(1);
        }
        body.extend(self.code(code, &Launches { mapped, window, tiles }));
        self.finish(body)
    }

    /// Takes the first and last step from the call, if all launches lie in one loop.
    pub(super) fn window(&mut self, code: &[Code], calls: &Calls<'_>) -> Window {
        Window(only_loop(code).map(|(first, condition)| {
            let steps = ["first_step", "last_step"].map(|name| self.new_index(name));
            self.take_from_the_call(steps);
            self.expect_of_the_call(&[calls.of_counter(first, condition); 2]);
            steps
        }))
    }
}

pub(super) struct Window(Option<[VarId; 2]>);

/// The first value and the condition of the loop that all launches lie in, if there is one.
fn only_loop(code: &[Code]) -> Option<(&program::Expr, &program::Expr)> {
    match code {
        [Code::For { depth: 0, first, condition, .. }] => Some((first, condition)),
        [Code::If { then, otherwise, .. }] if otherwise.is_empty() => only_loop(then),
        _ => None,
    }
}

struct Launches<'a> {
    mapped: &'a Mapped,
    window: Window,
    /// Of each phase of the kernels that keep their helpers.
    tiles: BTreeMap<KernelId, Vec<Vec<Tile>>>,
}

impl Callees for Launches<'_> {
    /// The block's threads take the launch's points in turn, x fastest.
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[program::Expr]) -> Vec<Stmt> {
        let kernel = &self.mapped.kernels[KernelId::new(callee)];
        let (axes, mut stmts) = builder.inlined_call(&kernel.kernel, args);
        if let Some(tiles) = self.tiles.get(&KernelId::new(callee)) {
            stmts.extend(builder.in_phases(kernel, tiles));
            return vec![Role::Plain.around(stmts), Stmt::Barrier];
        }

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
        self.window.narrow(depth, each)
    }
}

impl Window {
    pub(super) fn narrow(&self, depth: u32, each: For) -> For {
        let Some([first_step, last_step]) = self.0.filter(|_| depth == 0) else { return each };
        let For { first, step, .. } = &each;
        // The loop's first value that is not below `first_step`.
        let resumed = if *step == Index::Const(1) {
            first_step.into()
        } else {
            let distance = Index::from(first_step) - first.clone();
            first.clone() + Index::binary(Binary::Div, distance + (step.clone() - 1), step.clone()) * step.clone()
        };
        For {
            first: Index::binary(Binary::Max, first.clone(), resumed),
            condition: each.condition.clone().and(Index::from(each.counter).at_most(last_step)),
            ..each
        }
    }
}
