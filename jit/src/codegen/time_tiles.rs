//! Prints a kernel that runs several time steps in shared memory, and the host's loop over its launches.

use super::Compiled;
use super::address::offset_of;
use super::printer::{Printer, Promoted};
use crate::bounds;
use crate::program::{Argument, Binary, Code, Expr, KernelId, Symbol};
use crate::time_tiling::{TiledArray, TimeTiling};

pub fn call_names(tiling: &TimeTiling) -> Vec<String> {
    let ends = (0..tiling.sizes.len()).flat_map(|axis| [format!("first{axis}"), format!("last{axis}")]);
    ends.chain(["first_step", "last_step", "from_spare"].map(String::from)).collect()
}

/// An even number of launches, so that the last one writes to the arrays themselves.
pub fn launches(tiling: &TimeTiling, kernel: KernelId) -> Vec<Code> {
    let [first, last] = tiling.time.clone();
    let rounded_up =
        |dividend: Expr, divisor: Expr| Expr::binary(Binary::Floor, dividend + divisor.clone() - 1, divisor);
    let (count, launch) = (last.clone() - first.clone() + 1, Expr::from(Symbol::Loop(0)));
    let launches = rounded_up(count.clone(), (2 * tiling.steps).into()) * 2;
    let each = rounded_up(count, launches.clone());
    let from = first + launch.clone() * each.clone();
    let steps =
        [from.clone(), Expr::binary(Binary::Min, from + each - 1, last), Expr::binary(Binary::Rem, launch.clone(), 2)];
    let call =
        Code::Call { callee: kernel.index(), args: tiling.space.iter().flatten().cloned().chain(steps).collect() };
    vec![Code::For {
        depth: 0,
        first: 0.into(),
        condition: Expr::binary(Binary::Lt, launch, launches),
        step: 1,
        body: vec![call],
    }]
}

impl<'a> Printer<'a, '_> {
    pub(super) fn time_tiled(&mut self, tiling: &'a TimeTiling, sweeps: &'a [(Compiled<'a>, Expr)]) {
        self.arguments.extend((0..call_names(tiling).len()).map(Argument::OfCall));
        tiling.arrays.iter().enumerate().for_each(|(number, array)| self.declare_tile(&array.tile, number));
        self.out.line("const u32 thread = threadIdx.x + blockDim.x * threadIdx.y;");
        tiling.sizes.iter().enumerate().rev().for_each(|(axis, size)| self.open_tiles(axis, size.tile));
        tiling.arrays.iter().for_each(|array| self.move_box(tiling, array, true));
        self.out.line("__syncthreads();");
        self.out.open("for (idx h0 = first_step; h0 <= last_step; ++h0)");
        for (number, (sweep, runs)) in sweeps.iter().enumerate() {
            self.when(runs, |this| {
                for (axis, size) in tiling.sizes.iter().enumerate().rev() {
                    // What the later sweeps of this launch still need.
                    let later: i128 = tiling.sweeps[number + 1..].iter().map(|sweep| sweep.reach[axis]).sum();
                    this.out.line(format!(
                        "const idx margin{axis} = (last_step - h0) * {} + {later};",
                        size.halo / tiling.steps
                    ));
                    let (start, end) = (
                        format!("o{axis} - margin{axis} + threadIdx.{}", ["x", "y"][axis]),
                        format!("o{axis} + {} + margin{axis}", size.tile),
                    );
                    this.out.open(format!("for (idx t{axis} = {start}; t{axis} < {end}; t{axis} += {})", size.threads));
                }
                this.whole_point(sweep);
                tiling.sizes.iter().for_each(|_| this.out.close());
            });
            self.out.line("__syncthreads();");
        }
        self.out.close();
        tiling.arrays.iter().for_each(|array| self.move_box(tiling, array, false));
        self.out.line("__syncthreads();");
        tiling.sizes.iter().for_each(|_| self.out.close());
    }

    /// Loads a tile with its halo, or stores it without. What the loop never writes is only in the array itself.
    fn move_box(&mut self, tiling: &TimeTiling, array: &TiledArray, loading: bool) {
        let (scop, tile) = (self.scop, &array.tile);
        let Some(Promoted::Tile(name, _)) = self.promoted.get(&tile.accesses[0]).cloned() else { return };
        let margins: Vec<i128> =
            array.axes.iter().map(|axis| axis.filter(|_| !loading).map_or(0, |axis| tiling.sizes[axis].halo)).collect();
        let threads = tiling.sizes.iter().map(|size| size.threads).product();
        let cells = tile.cells();
        let inside = |has_any: &Expr, ranges: &[[Expr; 2]]| {
            let tests = cells.iter().zip(ranges).map(|(cell, [first, last])| {
                first.clone().at_most(cell.clone()).and(cell.clone().at_most(last.clone()))
            });
            tests.fold(has_any.clone(), Expr::and)
        };
        // A corner of a box may lie past the end of a short last row.
        let (view, flat) = (&scop.views[tile.view], self.own_subscripts(tile.view, &cells));
        let exists = flat.into_iter().zip(scop.region.extents_of(view.array)).fold(Expr::TRUE, |all, (at, extent)| {
            all.and(Expr::Const(0).at_most(at.clone())).and(Expr::binary(Binary::Lt, at, bounds::extent(&extent)))
        });
        let (is_touched, is_written) =
            (inside(&array.is_touched, &array.touched).and(exists.clone()), inside(&array.is_written, &array.written));
        self.written.insert(view.array);
        self.each_cell(tile, &margins, threads, |this, positions| {
            let own = format!("{name}[{}]", this.index(&offset_of(tile, positions.iter().cloned())));
            let home = this.in_view(tile.view, &cells);
            this.arguments.insert(Argument::Memory(array.spare));
            let [base, spare] = [array.home, array.spare].map(|memory| this.unit.memory(memory).0);
            let ty = tile.scalar(scop);
            let in_spare = format!("*({ty}*)({spare} + ((char*)&{home} - (char*){base}))");
            if loading {
                let is_written = this.index_atom(&is_written);
                this.when(&is_touched, |this| {
                    this.out.line(format!("{own} = *(from_spare && {is_written} ? &{in_spare} : &{home});"))
                });
            } else {
                this.when(&is_written.and(exists), |this| {
                    this.out.line(format!("*(from_spare ? &{home} : &{in_spare}) = {own};"))
                });
            }
        });
    }
}
