//! Prints the body of a kernel: the loops over a grid's tiles and a thread's points.

use super::Compiled;
use super::printer::Printer;
use crate::program::{Argument, Symbol};
use crate::promotion::Tile;

pub const AXES: [char; 3] = ['x', 'y', 'z'];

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
    pub(super) fn each_point(&mut self, kernel: &Compiled<'a>, test: Option<String>, body: &mut dyn FnMut(&mut Self)) {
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
}

/// Whether a point lies in the launch and in its block's tile, along the axes from `first` on.
pub fn in_range(kernel: &Compiled<'_>, first: usize) -> String {
    let tests = kernel.mapped.axes.iter().enumerate().skip(first).map(|(at, axis)| match axis.tile % axis.threads {
        0 => format!("t{at} <= last{at}"),
        _ => format!("t{at} <= last{at} && t{at} - o{at} < {}", axis.tile),
    });
    tests.collect::<Vec<_>>().join(" && ")
}
