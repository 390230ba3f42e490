//! Prints the body of a kernel: the loops over a grid's tiles and a thread's points, shared tiles, and barriers.

use super::Compiled;
use super::printer::Printer;
use crate::ast::PhaseAst;
use crate::input::Strategy;
use crate::program::{Argument, Binary, Code, Expr, Symbol};
use crate::promotion::Tile;

const AXES: [char; 3] = ['x', 'y', 'z'];

/// The name of each value that a launch passes, in order.
pub fn call_names(kernel: &Compiled<'_>) -> Vec<String> {
    let ends = (0..kernel.mapped.axes.len()).flat_map(|axis| [format!("first{axis}"), format!("last{axis}")]);
    ends.chain((0..kernel.mapped.host.len() as u32).map(|depth| Symbol::Host(depth).to_string())).collect()
}

impl<'a> Printer<'a, '_> {
    pub(super) fn kernel(&mut self, kernel: &'a Compiled<'a>) {
        self.arguments.extend((0..call_names(kernel).len()).map(Argument::OfCall));
        let tiles: Vec<&'a Tile> = kernel.promotion.tiles.iter().flatten().collect();
        tiles.iter().enumerate().for_each(|(number, tile)| self.declare_tile(tile, number));
        let axes = &kernel.mapped.axes;
        if !tiles.is_empty() || !kernel.mapped.reductions.is_empty() {
            let number = axes.iter().zip(AXES).rev().fold("0".into(), |outer: String, (axis, letter)| match &*outer {
                "0" => format!("threadIdx.{letter}"),
                _ => format!("threadIdx.{letter} + {} * ({outer})", axis.threads),
            });
            self.out.line(format!("const u32 thread = {number};"));
        }
        let (whole, rows, bins) = (self.totals(kernel, true), self.totals(kernel, false), self.start_atomics(kernel));
        self.declare_totals(&whole);
        for (at, axis) in axes.iter().enumerate().rev() {
            if at == 0 {
                self.declare_totals(&rows);
            }
            self.open_tiles(at, axis.tile.into());
            if axis.tile <= axis.threads {
                self.out.line(format!("const idx t{at} = o{at} + (idx)threadIdx.{};", AXES[at]));
            }
        }
        if tiles.is_empty() {
            self.each_point(kernel, Some(in_range(kernel, 0)), &mut |this| this.whole_point(kernel));
        } else {
            self.tile_of_points(kernel);
        }
        for at in 0..axes.len() {
            self.out.close();
            if at == 0 {
                self.finish_rows(kernel, &rows, &in_range(kernel, 1));
            }
        }
        self.finish_atomics(kernel, &bins);
        if !whole.is_empty() {
            self.leave_partials(kernel, &whole);
        }
    }

    /// Opens the loop over the tiles that this block takes along one axis.
    pub(super) fn open_tiles(&mut self, at: usize, tile: i128) {
        let (start, step) =
            (format!("first{at} + (idx)blockIdx.{} * {tile}", AXES[at]), format!("(idx)gridDim.{} * {tile}", AXES[at]));
        self.out.open(format!("for (idx o{at} = {start}; o{at} <= last{at}; o{at} += {step})"));
    }

    /// Runs `body` for each of a thread's points that passes `test`, with the point's number as `r`.
    fn each_point(&mut self, kernel: &Compiled<'a>, test: Option<String>, body: &mut dyn FnMut(&mut Self)) {
        let count = kernel.mapped.points_per_thread();
        if count > 1 {
            self.out.line(if self.point.is_empty() { "#pragma unroll 1" } else { "#pragma unroll" });
            self.out.open(format!("for (idx r = 0; r < {count}; ++r)"));
        }
        let mut inner_points = 1;
        for (at, (axis, repeats)) in kernel.mapped.axes.iter().zip(kernel.mapped.repeats()).enumerate() {
            if repeats > 1 {
                let repeat = if inner_points == 1 { "r".into() } else { format!("r / {inner_points}") };
                self.out.line(format!(
                    "const idx t{at} = o{at} + (idx)threadIdx.{} + {repeat} % {repeats} * {};",
                    AXES[at], axis.threads
                ));
            }
            inner_points *= u64::from(repeats);
        }
        let test = test.filter(|test| !test.is_empty());
        test.iter().for_each(|test| self.out.open(format!("if ({test})")));
        body(self);
        test.iter().for_each(|_| self.out.close());
        if count > 1 {
            self.out.close();
        }
    }

    /// One tile of a kernel that uses shared memory. Every thread reaches every barrier, whether or not it has points.
    fn tile_of_points(&mut self, kernel: &'a Compiled<'a>) {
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

    /// Runs a host loop and all its launches in one block, with a barrier in the place of each launch's end.
    pub(super) fn in_one_block(&mut self, code: &[Code], kernels: &'a [Compiled<'a>]) {
        self.code(code, &|_| false, &mut |this, call| {
            let Code::Call { callee, args } = call else { return };
            let kernel = &kernels[*callee];
            this.out.open("");
            for (name, value) in call_names(kernel).iter().zip(args) {
                let line = format!("const idx {name} = {};", this.index(value));
                this.out.line(line);
            }
            let extents: Vec<String> =
                (0..kernel.mapped.axes.len()).map(|at| format!("(u32)(last{at} - first{at} + 1)")).collect();
            let count = if extents.is_empty() { "1".into() } else { extents.join(" * ") };
            this.out.open(format!("for (u32 point = threadIdx.x; point < {count}; point += blockDim.x)"));
            let mut position = "point".to_owned();
            for (at, extent) in extents.iter().enumerate() {
                let wrap = if at + 1 < extents.len() { format!(" % {extent}") } else { String::new() };
                this.out.line(format!("const idx t{at} = first{at} + (idx)({position}{wrap});"));
                position += &format!(" / {extent}");
            }
            this.whole_point(kernel);
            this.out.close();
            this.out.close();
            this.out.line("__syncthreads();");
        });
    }
}

/// Whether a point lies in the launch and in its block's tile, along the axes from `first` on.
fn in_range(kernel: &Compiled<'_>, first: usize) -> String {
    let tests = kernel.mapped.axes.iter().enumerate().skip(first).map(|(at, axis)| match axis.tile % axis.threads {
        0 => format!("t{at} <= last{at}"),
        _ => format!("t{at} <= last{at} && t{at} - o{at} < {}", axis.tile),
    });
    tests.collect::<Vec<_>>().join(" && ")
}
