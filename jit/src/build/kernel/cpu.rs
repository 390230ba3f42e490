//! A kernel whose block is one thread. Mostly, its innermost loops are those over a tile's points.

use crate::ast::MappedKernel;
use crate::build::builder::Builder;
use crate::build::code::{Callees, Statements};
use crate::ir::{self, Inst};
use crate::isl::Code;
use crate::kir::{Axis, Direction, For, Function, Index, LoopKind, Reduction, Role, Stmt, Which};
use crate::mapping::{Block, Kernel};
use crate::program::{Expr, Symbol};
use crate::promotion::Home;
use crate::schedule::Tree;
use crate::scop::StmtId;
use std::collections::BTreeSet;

/// How many copies of a point's variables there are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Copies {
    /// Each point is done before the next starts.
    One,
    /// The points of a tile go through a loop together.
    ForEachPoint,
}

impl Builder<'_> {
    pub(in crate::build) fn cpu_kernel(mut self, mapped: &MappedKernel) -> Function {
        let kernel = &mapped.kernel;
        let (tiles, mut body) = self.start_kernel(mapped);
        self.add_own_reductions(mapped);
        self.function.register_tile = kernel.block.register_tile();
        if kernel.block == Block::Points {
            let point = Role::Points(Which::InLaunch(Index::TRUE)).around(self.whole_point(mapped));
            let body = self.over_tiles(vec![point]);
            return self.finish(body);
        }

        let variables = self.point_variables(mapped);
        let copies = if kernel.has_loops() && !kernel.axes.is_empty() { Copies::ForEachPoint } else { Copies::One };
        if copies == Copies::ForEachPoint {
            self.copy_for_each_point(&variables);
            body.extend(variables.buffers().map(Stmt::declare));
        } else {
            body.extend(variables.declarations());
        }

        let with_work = Role::Points(Which::InLaunch(self.index(&mapped.ast.has_work)));
        let for_each_point =
            |body: Vec<Stmt>| Vec::from_iter((!body.is_empty()).then(|| with_work.clone().around(body)));
        let mut in_tile = for_each_point(self.transfers(mapped, &variables, Direction::In));
        for (number, phase) in mapped.ast.phases.iter().enumerate() {
            let work = if self.function.register_tile.is_some() {
                for_each_point(self.code(&phase.code, &Statements))
            } else {
                let callees = PointsInnermost::new(&self, kernel, &kernel.phases[number], copies);
                self.code(&phase.code, &callees)
            };
            in_tile.extend(self.phase(mapped, number, &tiles[number], work));
        }
        in_tile.extend(for_each_point(self.transfers(mapped, &variables, Direction::Out)));
        body.extend(self.over_tiles(in_tile));
        self.finish(body)
    }

    /// A whole launch of a kernel that [`super::super::one_thread`] takes.
    pub(in crate::build) fn whole_launch(&mut self, mapped: &MappedKernel, axes: &[Axis]) -> Vec<Stmt> {
        let over_tiles = |inside, axis: &Axis| {
            let each =
                For::new(axis.origin, axis.first, Index::from(axis.origin).at_most(axis.last), i128::from(axis.tile));
            vec![each.around(inside)]
        };
        axes.iter().fold(self.whole_tile(mapped), over_tiles)
    }

    /// The tile at the axes' origins, for a kernel that keeps nothing in tiles and whose points have no loops.
    pub(in crate::build) fn whole_tile(&mut self, mapped: &MappedKernel) -> Vec<Stmt> {
        let mut stmts = self.point_variables(mapped).declarations();
        for (phase, ast) in mapped.kernel.phases.iter().zip(&mapped.ast.phases) {
            stmts.extend(self.code(&ast.code, &PointsInnermost::new(self, &mapped.kernel, phase, Copies::One)));
        }
        stmts
    }

    /// Whether two points of a block may use the same memory for the statement.
    fn points_share_memory(&self, statement: StmtId, copies: Copies) -> bool {
        let is_reused = |element: &ir::Element| match self.homes.of.get(&element.array) {
            Some(Home::Private { length, .. }) => copies == Copies::One && *length > 1,
            Some(Home::Captured(_) | Home::Global(..)) => false,
            None => true,
        };
        let is_histogram = |element: &ir::Element| {
            let reduction = element.access.and_then(|access| self.reductions.get(&access));
            reduction.is_some_and(|&reduction| matches!(self.function.reductions[reduction], Reduction::Atomic(_)))
        };
        ir::any(&self.scop.statements[statement].body, &|inst| {
            matches!(inst, Inst::Claim { .. }) || inst.element().is_some_and(|at| is_reused(at) || is_histogram(at))
        })
    }
}

/// The statements of a phase, in code that runs all points of a tile.
struct PointsInnermost<'a> {
    kernel: &'a Kernel,
    phase: &'a Tree,
    copies: Copies,
    /// The statements in which the points keep apart.
    apart: BTreeSet<StmtId>,
}

impl<'a> PointsInnermost<'a> {
    fn new(builder: &Builder<'_>, kernel: &'a Kernel, phase: &'a Tree, copies: Copies) -> Self {
        let apart = phase.statements().into_iter().filter(|&at| !builder.points_share_memory(at, copies)).collect();
        Self { kernel, phase, copies, apart }
    }
}

impl Callees for PointsInnermost<'_> {
    fn call(&self, builder: &mut Builder<'_>, callee: usize, args: &[Expr]) -> Vec<Stmt> {
        let statement = StmtId::new(callee);
        let instance = builder.instance(statement, args);
        if self.copies == Copies::One {
            return vec![instance];
        }
        // The point picks the copy of each variable.
        let counters = &builder.scop.statements[statement].counters;
        let value =
            |symbol| Some(args[counters.iter().position(|&counter| symbol == Symbol::Counter(counter))?].clone());
        let mut stmts = Vec::new();
        for (number, axis) in self.kernel.axes.iter().enumerate() {
            let point = builder.index(&Expr::from(&axis.member.rows[&statement]).substituted(&value));
            stmts.push(Stmt::let_index(builder.function.axes[number].point, point));
        }
        stmts.push(instance);
        vec![Role::Plain.around(stmts)]
    }

    /// A loop is over points if it is innermost, and lies inside all of the phase's own loops.
    fn kind_of_loop(&self, depth: u32, body: &[Code]) -> LoopKind {
        let is_over_points = |statement: StmtId| {
            self.apart.contains(&statement) && depth as usize >= self.phase.rows_of(statement).len()
        };
        match Code::only_calls(body) {
            Some(callees) if callees.iter().all(|&callee| is_over_points(StmtId::new(callee))) => LoopKind::Points,
            _ => LoopKind::Serial,
        }
    }
}
