//! A kernel: loops over the tiles that a block takes, and in those the phases of its points.

mod cpu;
mod gpu;

use super::builder::Builder;
use crate::ast::{MappedKernel, PhaseAst};
use crate::kir::{self, Builtin, Direction, For, Index, LoopKind, Stmt, Tile, TileCopy, VarId};
use crate::mapping::Kernel;
use crate::program::{Expr, Symbol};
use crate::promotion;

/// The variables that a launch of a kernel sets.
pub struct Call {
    pub axes: Vec<kir::Axis>,
    /// In the order of the call: the first and last iteration of each axis, then the value of each host loop.
    pub values: Vec<VarId>,
}

impl Builder<'_> {
    pub(super) fn call(&mut self, kernel: &Kernel) -> Call {
        let axes = kernel.axes.iter().enumerate();
        let axes: Vec<_> = axes
            .map(|(number, axis)| kir::Axis {
                run: axis.run,
                ..self.axis(number, axis.tile, axis.threads, axis.max_blocks)
            })
            .collect();
        let mut values: Vec<VarId> = axes.iter().flat_map(|axis| [axis.first, axis.last]).collect();
        let loops = kernel.host.len() + usize::from(kernel.strip.is_some());
        values.extend((0..loops as u32).map(|depth| self.symbol(Symbol::Host(depth))));
        Call { axes, values }
    }

    /// For a launch inside another function: the kernel's axes, and the declarations of its call.
    pub(super) fn inlined_call(&mut self, kernel: &Kernel, args: &[Expr]) -> (Vec<kir::Axis>, Vec<Stmt>) {
        let Call { axes, values } = self.call(kernel);
        (axes, values.into_iter().zip(args).map(|(var, arg)| Stmt::let_index(var, self.index(arg))).collect())
    }

    /// Takes the kernel's call. Returns the tiles of each phase, and their declarations.
    fn start_kernel(&mut self, kernel: &MappedKernel) -> (Vec<Vec<Tile>>, Vec<Stmt>) {
        let Call { axes, values } = self.call(&kernel.kernel);
        if let Some(axis) = kernel.kernel.piece_axis {
            self.symbols.insert(Symbol::PieceStart, axes[axis].first);
        }
        if kernel.kernel.strip.is_some() {
            let start = self.symbol(Symbol::Host(0));
            self.symbols.insert(Symbol::PieceStart, start);
        }
        self.function.axes = axes;
        self.take_from_the_call(values);
        self.tiles_of(kernel)
    }

    /// The tiles of each phase, and their declarations.
    pub(super) fn tiles_of(&mut self, kernel: &MappedKernel) -> (Vec<Vec<Tile>>, Vec<Stmt>) {
        let of_phases = kernel.promotion.tiles.iter();
        let tiles: Vec<Vec<Tile>> = of_phases.map(|tiles| tiles.iter().map(|tile| self.tile(tile)).collect()).collect();
        let declarations = tiles.iter().flatten().map(|tile| Stmt::declare(tile.buffer)).collect();
        (tiles, declarations)
    }

    /// Runs `body` for each tile that the block takes.
    pub(super) fn over_tiles(&self, body: Vec<Stmt>) -> Vec<Stmt> {
        (0..self.function.axes.len()).fold(body, |inside, number| vec![self.over_tiles_along(number, inside)])
    }

    pub(super) fn over_tiles_along(&self, number: usize, body: Vec<Stmt>) -> Stmt {
        let axis = &self.function.axes[number];
        let tiles = |builtin: Builtin| Index::from(builtin) * i128::from(axis.tile);
        let first = Index::from(axis.first) + tiles(Builtin::Block(number));
        let each =
            For::new(axis.origin, first, Index::from(axis.origin).at_most(axis.last), tiles(Builtin::Blocks(number)));
        each.of_kind(LoopKind::Tiles { axis: number }).around(body)
    }

    /// Phase `number` of the kernel: for each of its chunks, the copies into its `tiles`, `work`, and the copies out.
    fn phase(&mut self, kernel: &MappedKernel, number: usize, tiles: &[Tile], work: Vec<Stmt>) -> Vec<Stmt> {
        let PhaseAst { chunks, tiles: copies, .. } = &kernel.ast.phases[number];
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for ((planned, tile), copies) in kernel.promotion.tiles[number].iter().zip(tiles).zip(copies) {
            if planned.is_filled(self.scop) {
                loads.push(self.copy(Direction::In, planned, tile, &copies.load));
            }
            if copies.store != Expr::Const(0) {
                stores.push(self.copy(Direction::Out, planned, tile, &copies.store));
            }
        }
        let body = [loads, work, stores].concat();
        let Some(chunks) = chunks else { return body };

        let (chunk, last, size) = (self.symbol(Symbol::Chunk), self.new_index("last"), kernel.kernel.chunk);
        let each = For::new(chunk, self.index(&chunks.range[0]), Index::from(chunk).at_most(last), i128::from(size));
        let stmts = vec![
            Stmt::let_index(last, self.index(&chunks.range[1])),
            each.of_kind(LoopKind::Chunks { size }).around(body),
        ];
        Stmt::when(self.index(&chunks.any), stmts)
    }

    pub(super) fn copy(&mut self, direction: Direction, planned: &promotion::Tile, tile: &Tile, wanted: &Expr) -> Stmt {
        let (home, wanted) = (self.in_view(planned.view, &tile.cells()), self.index(wanted));
        Stmt::Copy(TileCopy { direction, tile: tile.clone(), home, wanted, is_written: planned.is_written }.into())
    }
}
