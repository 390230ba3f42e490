//! A kernel whose block is many threads, each of which takes a few points of a tile.

use crate::ast::MappedKernel;
use crate::build::builder::Builder;
use crate::build::code::Statements;
use crate::ir::{Op, Scalar};
use crate::kir::{
    Activity, Buffer, Builtin, Direction, Element, Expr, Function, Index, Role, Space, Stmt, Tile, Which,
};
use crate::program::KernelId;

impl Builder<'_> {
    pub(in crate::build) fn gpu_kernel(mut self, id: KernelId, kernel: &MappedKernel) -> Function {
        let (tiles, mut body) = self.start_kernel(kernel);
        self.add_reductions(id, kernel);
        let has_tiles = tiles.iter().any(|of_phase| !of_phase.is_empty());
        if has_tiles || !self.function.reductions.is_empty() {
            body.push(self.number_of_thread());
        }
        let in_tile = if has_tiles {
            self.in_phases(kernel, &tiles)
        } else {
            vec![Role::Points(Which::InLaunch(Index::TRUE)).around(self.whole_point(kernel))]
        };
        // Along an axis on which a thread has one point, that is known at once.
        body.extend(self.over_tiles(in_tile, |number, axis| {
            (axis.repeats() == 1)
                .then(|| Stmt::let_index(axis.point, Index::from(axis.origin) + Builtin::Thread(number)))
        }));
        self.finish(body)
    }

    fn number_of_thread(&self) -> Stmt {
        let axes = self.function.axes.iter().enumerate();
        let number = axes.rfold(Index::Const(0), |outer, (number, axis)| {
            Index::from(Builtin::Thread(number)) + Index::Const(axis.threads.into()) * outer
        });
        Stmt::Let { var: self.function.thread, value: Expr::Count(number) }
    }

    /// One tile of a kernel that uses shared memory. Every thread takes part in the copies, whether or not it has points.
    fn in_phases(&mut self, kernel: &MappedKernel, tiles: &[Vec<Tile>]) -> Vec<Stmt> {
        let for_active_points = |body: Vec<Stmt>| (!body.is_empty()).then(|| Role::Points(Which::Active).around(body));
        let mut stmts = self.mark_active_points(kernel);
        let variables = self.point_variables(kernel);
        self.copy_for_each_point(&variables);
        stmts.extend(variables.declarations());
        stmts.extend(for_active_points(self.transfers(kernel, &variables, Direction::In)));
        for (number, phase) in kernel.ast.phases.iter().enumerate() {
            let work = Vec::from_iter(for_active_points(self.code(&phase.code, &Statements)));
            stmts.extend(self.phase(kernel, number, &tiles[number], work));
        }
        stmts.extend(for_active_points(self.transfers(kernel, &variables, Direction::Out)));
        stmts
    }

    fn mark_active_points(&mut self, kernel: &MappedKernel) -> Vec<Stmt> {
        let buffer =
            Buffer { is_per_point: true, ..Buffer::new("is_active".into(), Scalar::Bool, Space::Private, Vec::new()) };
        let is_active = self.function.buffers.push(buffer);
        let all_are_active = self.function.new_var("all_are_active", Scalar::Bool);
        self.function.activity = Some(Activity { is_active, all_are_active });

        let own = Element::new(is_active, []);
        let has_work = self.index(&kernel.ast.has_work);
        let mark = vec![
            Stmt::Store {
                to: own.clone(),
                value: Expr::All(vec![Expr::Test(self.function.point_in_range(0)), Expr::Test(has_work)]),
            },
            Stmt::Assign {
                var: all_are_active,
                value: Expr::op(Op::And, [all_are_active.into(), Expr::Load(own)], Scalar::Bool),
            },
        ];
        vec![
            Stmt::declare(is_active),
            Stmt::Mutable { var: all_are_active, value: Expr::Const(true.into()) },
            Role::Points(Which::All).around(mark),
        ]
    }
}
