//! Prints a kernel that uses shared memory: its phases, their chunks, and the barriers between them.

use super::Compiled;
use super::kernel::{AXES, in_range};
use super::printer::Printer;
use crate::ast::PhaseAst;
use crate::input::Strategy;
use crate::program::{Binary, Code, Expr, Symbol};
use crate::promotion::Tile;

impl<'a> Printer<'a, '_> {
    /// One tile of a kernel that uses shared memory. Every thread reaches every barrier, whether or not it has points.
    pub(super) fn tile_of_points(&mut self, kernel: &'a Compiled<'a>) {
        let count = kernel.mapped.points_per_thread();
        let copies = if count > 1 { format!("[{count}]") } else { String::new() };
        self.point = if count > 1 { "[r]" } else { "" };
        let active = format!("active{}", self.point);
        self.out.line(format!("bool active{copies}, all_active = true;"));
        self.each_point(kernel, None, &mut |this| {
            let line = format!("{active} = {} && {};", in_range(kernel, 0), this.index_atom(&kernel.ast.has_work));
            this.out.line(line);
            this.out.line(format!("all_active &= {active};"));
        });
        self.declare_private(kernel, &copies);
        let has_registers = !kernel.promotion.registers.is_empty();
        if has_registers {
            self.each_point(kernel, Some(active.clone()), &mut |this| this.load_registers(kernel));
        }
        for (number, (phase, tiles)) in kernel.ast.phases.iter().zip(&kernel.promotion.tiles).enumerate() {
            self.phase(kernel, phase, tiles, number + 1 == kernel.ast.phases.len());
        }
        if has_registers {
            self.each_point(kernel, Some(active), &mut |this| this.store_registers(kernel));
        }
    }

    fn phase(&mut self, kernel: &'a Compiled<'a>, phase: &PhaseAst, tiles: &'a [Tile], is_last: bool) {
        let is_loaded = tiles.iter().any(|tile| tile.is_filled(self.scop));
        let is_stored = phase.tiles.iter().any(|copies| copies.store != Expr::Const(0));
        if is_loaded && tiles.iter().any(|tile| tile.follows_writes) {
            self.out.line("__syncthreads();");
        }
        let once = |this: &mut Self| {
            tiles
                .iter()
                .zip(&phase.tiles)
                .for_each(|(tile, copies)| this.copy(tile, &copies.load, kernel.mapped.threads(), true));
            if is_loaded {
                this.out.line("__syncthreads();");
            }
            this.points_together(kernel, phase);
            if is_stored {
                this.out.line("__syncthreads();");
            }
            tiles
                .iter()
                .zip(&phase.tiles)
                .for_each(|(tile, copies)| this.copy(tile, &copies.store, kernel.mapped.threads(), false));
        };
        let Some(chunks) = &phase.chunks else {
            once(self);
            // The tiles are filled again only if the grid is too small to give each block one tile of points.
            let again =
                kernel.mapped.axes.iter().zip(AXES).enumerate().map(|(at, (axis, letter))| {
                    format!("(idx)gridDim.{letter} * {} <= last{at} - first{at}", axis.tile)
                });
            if is_stored && !is_last {
                self.out.line("__syncthreads();");
            } else if !tiles.is_empty() {
                self.out.line(format!("if ({}) __syncthreads();", again.collect::<Vec<_>>().join(" || ")));
            }
            return;
        };
        self.when(&chunks.any, |this| {
            let [first, last] = chunks.range.each_ref().map(|end| this.index(end));
            this.out.open(format!("for (idx k = {first}, last = {last}; k <= last; k += {})", kernel.mapped.chunk));
            once(this);
            this.out.line("__syncthreads();");
            this.out.close();
        });
    }

    /// Runs a thread's points in step as far as their control flow is the same, so that they share their loads.
    fn points_together(&mut self, kernel: &Compiled<'a>, phase: &PhaseAst) {
        let code = &phase.code;
        let active = format!("active{}", self.point);
        let has_loops = code.iter().any(|step| !matches!(step, Code::Call { .. }));
        if self.point.is_empty() || !has_loops || self.scop.strategy == Strategy::Ppcg {
            return self.each_point(kernel, Some(active), &mut |this| this.thread_code(code));
        }
        let repeats = kernel.mapped.repeats();
        let varies =
            |expr: &Expr| expr.mentions(|symbol| matches!(symbol, Symbol::Point(axis) if repeats[axis as usize] > 1));
        let differs = |step: &Code| step.control_is(varies);
        let in_step = |this: &mut Self, code: &[Code], test: Option<&String>| {
            this.code(code, &differs, &mut |this, step| {
                this.each_point(kernel, test.cloned(), &mut |this| this.thread_code(std::slice::from_ref(step)));
            });
        };
        for step in code {
            let Code::For { depth, first, condition, step: 1, body } = step else {
                in_step(self, std::slice::from_ref(step), Some(&active));
                continue;
            };
            if differs(step) || phase.chunks.is_none() {
                in_step(self, std::slice::from_ref(step), Some(&active));
                continue;
            }
            // A full tile in a full chunk runs without tests, and unrolled.
            let (chunk, size) = (Expr::from(Symbol::Chunk), kernel.mapped.chunk);
            let at_end = condition
                .substituted(&|symbol| (symbol == Symbol::Loop(*depth)).then(|| chunk.clone() + i128::from(size - 1)));
            let head = format!(
                "if (all_active && {})",
                self.index(&Expr::binary(Binary::Eq, first.clone(), chunk).and(at_end))
            );
            self.out.open(head);
            self.out.line("#pragma unroll");
            self.out.open(format!("for (idx step = 0; step < {size}; ++step)"));
            self.out.line(format!("const idx c{depth} = k + step;"));
            in_step(self, body, None);
            self.out.close();
            self.out.otherwise();
            self.out.line("#pragma unroll 1");
            in_step(self, std::slice::from_ref(step), Some(&active));
            self.out.close();
        }
    }
}
