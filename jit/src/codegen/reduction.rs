//! Prints reductions: each thread's lanes, and the shuffles that combine them.

use super::Compiled;
use super::operations::constant;
use super::printer::Printer;
use crate::ir::{Const, Op, Scalar};
use crate::mapping::MAX_PARTIALS;
use crate::program::{Argument, Expr, MemoryId};
use crate::reduction::{Lane, Method, Reduction, Takes, Total, type_of};

const WARP: u32 = 32;
pub const FINISH_THREADS: u32 = 256;

/// A total of a kernel, with what the printer needs to name its parts.
pub struct Numbered<'a> {
    number: usize,
    reduction: &'a Reduction,
    total: &'a Total,
    ty: Scalar,
}

impl Numbered<'_> {
    fn lanes(&self) -> impl Iterator<Item = (String, Lane)> {
        self.total.lanes.iter().enumerate().map(|(at, &lane)| (format!("total{}_{at}", self.number), lane))
    }
}

impl<'a> Printer<'a, '_> {
    /// Those of `Method::Whole`, or those of `Method::Rows`.
    pub(super) fn totals(&self, kernel: &Compiled<'a>, whole: bool) -> Vec<Numbered<'a>> {
        let numbered = kernel.mapped.reductions.iter().enumerate().filter_map(|(number, reduction)| {
            match (&reduction.method, whole) {
                (Method::Whole(total), true) | (Method::Rows(total), false) => {
                    let ty = type_of(self.scop, reduction.updates[0]);
                    Some(Numbered { number, reduction, total, ty })
                }
                _ => None,
            }
        });
        numbered.collect()
    }

    pub(super) fn declare_totals(&mut self, totals: &[Numbered<'a>]) {
        for total in totals {
            total.lanes().for_each(|(name, lane)| {
                self.out.line(format!("{} {name} = {};", total.ty, constant(lane.identity(total.ty))))
            });
            self.totals.extend(total.reduction.updates.iter().map(|update| (update.load, total.lanes().collect())));
        }
    }

    pub(super) fn combined(&mut self, op: Op, checked: bool, ty: Scalar, first: &str, second: &str) -> String {
        self.arguments.extend(checked.then_some(Argument::Flag));
        self.unit.helpers.operation(op, &[(first.into(), ty), (second.into(), ty)], ty, checked)
    }

    fn add_to(&mut self, name: &str, lane: Lane, ty: Scalar, value: &str) {
        let line = format!("{name} = {};", self.combined(lane.op, lane.checked, ty, name, value));
        self.out.line(line);
    }

    /// In the place of an update, whose operand is in the variable `value`.
    pub(super) fn accumulate(&mut self, lanes: &[(String, Lane)], ty: Scalar) {
        for (name, lane) in lanes {
            let taken = match lane.takes {
                Takes::All => "value".into(),
                Takes::Positive => format!("({ty})(value > 0 ? value : 0)"),
                Takes::Negative => format!("({ty})(value < 0 ? value : 0)"),
                Takes::NonZero => format!("({ty})(value != 0 ? value : 1)"),
                Takes::Zero => format!("({ty})(value != 0)"),
            };
            self.add_to(name, *lane, ty, &taken);
        }
    }

    /// Leaves the warp's result in each of its threads.
    fn combine_in_warp(&mut self, total: &Numbered<'a>) {
        let carrier = if total.ty.bits() < 32 { Scalar::I32 } else { total.ty };
        self.out.open(format!("for (u32 distance = {}; distance != 0; distance /= 2)", WARP / 2));
        for (name, lane) in total.lanes() {
            self.add_to(
                &name,
                lane,
                total.ty,
                &format!("({})__shfl_xor_sync(~0u, ({carrier}){name}, distance)", total.ty),
            );
        }
        self.out.close();
    }

    /// Runs `then` in the block's first thread, with the block's result in its lanes.
    fn combine_in_block(&mut self, totals: &[Numbered<'a>], threads: u32, then: impl FnOnce(&mut Self)) {
        for total in totals {
            self.combine_in_warp(total);
            for (name, _) in total.lanes() {
                self.out.line(format!("__shared__ {} {name}_of_warps[{}];", total.ty, threads / WARP));
                self.out.line(format!("if (thread % {WARP} == 0) {name}_of_warps[thread / {WARP}] = {name};"));
            }
        }
        self.out.line("__syncthreads();");
        self.out.open("if (thread == 0)");
        self.out.open(format!("for (u32 warp = 1; warp < {}; ++warp)", threads / WARP));
        for total in totals {
            total
                .lanes()
                .for_each(|(name, lane)| self.add_to(&name, lane, total.ty, &format!("{name}_of_warps[warp]")));
        }
        self.out.close();
        then(self);
        self.out.close();
    }

    pub(super) fn finish_rows(&mut self, kernel: &Compiled<'a>, totals: &[Numbered<'a>], in_range: &str) {
        for total in totals {
            self.combine_in_warp(total);
            self.out.open(format!("if (threadIdx.x == 0 && {in_range})"));
            self.apply(total, &kernel.ast.totals[total.number]);
            self.out.close();
        }
    }

    fn partial(&mut self, kernel: &Compiled<'a>, total: &Numbered<'a>, lane: usize, block: &str) -> String {
        let memory: MemoryId = self.unit.homes.partials[&(kernel.id, total.number)];
        self.arguments.insert(Argument::Memory(memory));
        format!("(({}*){})[{} + {block}]", total.ty, self.unit.memory(memory).0, lane as u32 * MAX_PARTIALS)
    }

    /// The end of the first stage.
    pub(super) fn leave_partials(&mut self, kernel: &Compiled<'a>, totals: &[Numbered<'a>]) {
        self.combine_in_block(totals, kernel.mapped.threads(), |this| this.store_partials(kernel, totals));
    }

    pub(super) fn store_partials(&mut self, kernel: &Compiled<'a>, totals: &[Numbered<'a>]) {
        for total in totals {
            for (at, (name, _)) in total.lanes().enumerate() {
                let place =
                    self.partial(kernel, total, at, "blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)");
                self.out.line(format!("{place} = {name};"));
            }
        }
    }

    /// The second stage in one thread.
    pub(super) fn finish_totals_in_order(&mut self, kernel: &Compiled<'a>) {
        let totals = self.load_partials(kernel, "0", 1);
        totals.iter().for_each(|total| self.apply(total, &kernel.ast.totals[total.number]));
    }

    /// The second stage: one block, which takes the same call as the first.
    pub(super) fn finishing_kernel(&mut self, kernel: &Compiled<'a>) {
        self.out.line("const u32 thread = threadIdx.x;");
        let totals = self.load_partials(kernel, "thread", FINISH_THREADS);
        self.combine_in_block(&totals, FINISH_THREADS, |this| {
            totals.iter().for_each(|total| this.apply(total, &kernel.ast.totals[total.number]));
        });
    }

    /// Combines every `step`th block's result, from `first` on.
    fn load_partials(&mut self, kernel: &Compiled<'a>, first: &str, step: u32) -> Vec<Numbered<'a>> {
        let totals = self.totals(kernel, true);
        self.arguments.extend((0..super::kernel::call_names(kernel).len()).map(Argument::OfCall));
        self.declare_totals(&totals);
        self.out.line("idx blocks = 1;");
        for (at, axis) in kernel.mapped.axes.iter().enumerate() {
            let tiles = format!("(last{at} - first{at}) / {} + 1", axis.tile);
            self.out.line(format!("blocks *= {tiles} < {0} ? {tiles} : {0};", axis.max_blocks));
        }
        self.out.open(format!("for (idx block = {first}; block < blocks; block += {step})"));
        for total in &totals {
            for (at, (name, lane)) in total.lanes().enumerate() {
                let partial = self.partial(kernel, total, at, "block");
                self.add_to(&name, lane, total.ty, &partial);
            }
        }
        self.out.close();
        totals
    }

    /// Updates the element with the lanes, failing wherever some order of the values could have overflowed.
    fn apply(&mut self, total: &Numbered<'a>, exists: &Expr) {
        let (update, ty, lanes) = (total.reduction.updates[0], total.ty, total.lanes().collect::<Vec<_>>());
        let reference = &self.scop.references[&update.store];
        self.written.insert(self.scop.array_of(reference));
        self.when(exists, |this| {
            let place = this.in_view(reference.view, &total.total.subscripts);
            if let [_, (negatives, Lane { takes: Takes::Negative, .. })] = &lanes[..] {
                let line = format!("{};", this.combined(update.op, true, ty, &place, negatives));
                this.out.line(line);
            }
            for (name, lane) in &lanes {
                this.add_to(&place, Lane { op: update.op, ..*lane }, ty, name);
                if lane.takes == Takes::NonZero && ty.is_signed() {
                    // Its negation overflows, and may have been reached first.
                    this.out.line(format!("failed |= {place} == {};", constant(Const::integer(ty, ty.least()))));
                }
            }
        });
    }
}
