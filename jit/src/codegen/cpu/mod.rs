//! Prints C for the CPU. A kernel is a function that runs one block of its grid:
//!
//! `void kernel0(const u64* args, const u32 block[3], const u32 grid[3], char* workspace)`
//!
//! The workspace is the calling thread's own, aligned to 64 bytes, and as long as the kernel's `shared_bytes`.

mod boxes;
mod dry_run;
mod histograms;
mod lanes;
mod loops;
mod packing;
mod registers;

use super::printer::Printer;
use super::{Compiled, Printed, Unit, kernel::call_names, operations};
use crate::ast::{HostStage, PhaseAst};
use crate::ir::{self, Inst, Scalar};
use crate::isl;
use crate::program::{Argument, Kernel, Stage};
use crate::promotion::Tile;
use crate::scop::StmtId;
use offload_descriptor::IndexVec;

const PRELUDE: &str = include_str!("prelude.h");

pub fn print<'a>(
    mut unit: Unit<'a>,
    compiled: &'a [Compiled<'a>],
    stages: impl Iterator<Item = &'a HostStage>,
) -> Printed {
    (unit.helpers.avoids_wide_products, unit.helpers.marks_terms) = (true, !unit.scop.region.options.reassociate);
    let (mut functions, mut kernels) = (String::new(), IndexVec::new());
    for kernel in compiled {
        let mut printer = Printer::new(&mut unit);
        printer.block(kernel);
        let description =
            Kernel { block: [1; 3], shared_bytes: printer.workspace_bytes, ..kernel.description(printer.scop) };
        kernels.push(printer.finish_c(description, &call_names(kernel), &mut functions));
    }
    let checked: Vec<bool> = kernels.iter().map(|kernel: &Kernel| kernel.arguments.contains(&Argument::Flag)).collect();
    if dry_run::is_possible(unit.scop, unit.homes, compiled, &checked) {
        for kernel in compiled.iter().filter(|kernel| checked[kernel.id.index()]) {
            let (mut printer, real) = (Printer::new(&mut unit), &mut kernels[kernel.id]);
            (printer.is_dry_run, printer.arguments) = (true, real.arguments.iter().copied().collect());
            printer.block(kernel);
            let description = Kernel { name: format!("{}_dry_run", real.name), ..real.clone() };
            real.dry_run = Some(printer.finish_c(description, &call_names(kernel), &mut functions).name);
        }
    }
    let homes = unit.homes;
    for kernel in compiled.iter().filter(|kernel| homes.partials.keys().any(|(id, _)| *id == kernel.id)) {
        let mut printer = Printer::new(&mut unit);
        printer.finish_totals_in_order(kernel);
        let description = Kernel::single_block(format!("kernel{}_finish", kernel.id.raw()), 1);
        kernels[kernel.id].finish =
            Some(kernels.push(printer.finish_c(description, &call_names(kernel), &mut functions)));
    }
    let plan = stages.map(|stage| Stage { code: stage.code.clone(), in_one_block: None, time_tiled: None }).collect();
    // A word, since vectorisers do not combine `bool`s.
    let source = format!(
        "{}typedef i64 idx;\ntypedef u32 verdict;\n{PRELUDE}{}{functions}",
        operations::TYPES,
        unit.helpers.text
    );
    Printed { source, kernels, plan, index_params: unit.index_params }
}

impl<'a> Printer<'a, '_> {
    fn block(&mut self, kernel: &'a Compiled<'a>) {
        let mapped = kernel.mapped;
        self.arguments.extend((0..call_names(kernel).len()).map(Argument::OfCall));
        kernel
            .promotion
            .tiles
            .iter()
            .flatten()
            .enumerate()
            .for_each(|(number, tile)| self.declare_packed(tile, number));
        let totals = self.totals(kernel, true);
        self.declare_totals(&totals);
        let (spread, histograms) = (self.spread_totals(kernel), self.start_histograms(kernel));
        // The points of a tile go through a loop together, so each needs its own variables.
        if mapped.has_loops() && !mapped.axes.is_empty() {
            self.declare_for_each_point(kernel);
        } else {
            self.declare_private(kernel, "");
        }
        mapped.axes.iter().enumerate().rev().for_each(|(at, axis)| self.open_tiles(at, axis.tile.into()));
        self.over_tile(kernel, |this| this.load_registers(kernel));
        for (number, (phase, tiles)) in kernel.ast.phases.iter().zip(&kernel.promotion.tiles).enumerate() {
            self.in_chunks(kernel, phase, tiles, |this| match mapped.in_registers {
                Some(shape) => this.register_tiles(kernel, &phase.code, shape),
                None => this.points_innermost(kernel, &mapped.phases[number], &phase.code, &spread),
            });
        }
        self.over_tile(kernel, |this| this.store_registers(kernel));
        mapped.axes.iter().for_each(|_| self.out.close());
        self.finish_histograms(&histograms);
        self.gather_totals(&spread);
        self.store_partials(kernel, &totals);
    }

    fn in_chunks(&mut self, kernel: &Compiled<'a>, phase: &PhaseAst, tiles: &[Tile], body: impl FnOnce(&mut Self)) {
        let once = |this: &mut Self| {
            tiles.iter().zip(&phase.tiles).for_each(|(tile, copies)| this.pack(tile, &copies.load));
            body(this);
        };
        let Some(chunks) = &phase.chunks else { return once(self) };
        self.when(&chunks.any, |this| {
            let [first, last] = chunks.range.each_ref().map(|end| this.index(end));
            this.out.open(format!("for (idx k = {first}, last = {last}; k <= last; k += {})", kernel.mapped.chunk));
            once(this);
            this.out.close();
        });
    }

    /// Whether a failed check ends the block at once. That is quicker where the code would not be vectorised anyway.
    pub(super) fn exits_at_a_failure(&self, statement: StmtId) -> bool {
        let is_checked_gather = |access| {
            let is_gather = self.scop.references.get(&access).is_some_and(|at| at.affine_subscripts().is_none());
            is_gather && self.scop.tables.accesses[access].checked
        };
        let is_irregular = |inst: &Inst| {
            inst.is_uncounted_loop() || inst.element().and_then(|element| element.access).is_some_and(is_checked_gather)
        };
        self.scop.strategy.is_cpu()
            && self.point != registers::IN_REGISTERS
            && ir::any(&self.scop.statements[statement].body, &is_irregular)
    }

    /// `name` becomes a pointer to so many elements of the workspace.
    fn in_workspace(&mut self, ty: Scalar, name: &str, inner: &str, length: i128) {
        self.out
            .line(format!("{ty} (*__restrict__ const {name}){inner} = (void*)(workspace + {});", self.workspace_bytes));
        self.workspace_bytes += (length as u32 * ty.bytes() as u32).next_multiple_of(64);
    }

    /// Appends the function, and the entry point that unpacks its arguments.
    fn finish_c(self, mut kernel: Kernel, call_names: &[String], source: &mut String) -> Kernel {
        let values = self.arguments.iter().enumerate().map(|(at, argument)| match *argument {
            Argument::Param(param) => {
                operations::from_bits(self.scop.tables.params.list[param].ty, &format!("args[{at}]"))
            }
            Argument::OfCall(_) => format!("(idx)args[{at}]"),
            Argument::Fuel => format!("(i32)args[{at}]"),
            Argument::Memory(_) | Argument::Flag => format!("(void*)args[{at}]"),
        });
        let fixed = ["dim3 blockIdx", "dim3 gridDim", "char* __restrict__ workspace"].map(String::from);
        let (name, parameters) = (&kernel.name, isl::list(fixed.into_iter().chain(self.parameters(call_names))));
        *source +=
            &format!("\n__attribute__((noinline)) static void {name}_block({parameters}) {{\n{}}}\n", self.body());
        let fixed = ["(dim3){block[0], block[1], block[2]}", "(dim3){grid[0], grid[1], grid[2]}", "workspace"]
            .map(String::from);
        *source += &format!("\nvoid {name}(const u64* args, const u32* block, const u32* grid, char* workspace) {{\n");
        *source += &format!("    {name}_block({});\n}}\n", isl::list(fixed.into_iter().chain(values)));
        kernel.arguments = self.arguments.into_iter().collect();
        kernel
    }
}
