//! Prints C for the CPU. A kernel is a function that runs one block of its grid:
//!
//! `void kernel0(const u64* args, const u32 block[3], const u32 grid[3], char* workspace)`
//!
//! The workspace is the calling thread's own, aligned to 64 bytes, and as long as the kernel's `shared_bytes`.

mod packing;
mod registers;

use super::printer::Printer;
use super::{Compiled, Printed, Unit, kernel::call_names, operations};
use crate::ast::{HostStage, PhaseAst};
use crate::ir::{self, Inst, Scalar};
use crate::program::{Argument, Code, Expr, Kernel, Stage};
use crate::promotion::{Home, Tile};
use crate::scop::StmtId;
use crate::{isl, mapping};
use offload_descriptor::IndexVec;

const PRELUDE: &str = include_str!("prelude.h");

pub fn print<'a>(
    mut unit: Unit<'a>,
    compiled: &'a [Compiled<'a>],
    stages: impl Iterator<Item = &'a HostStage>,
) -> Printed {
    let (mut functions, mut kernels) = (String::new(), IndexVec::new());
    for kernel in compiled {
        let mut printer = Printer::new(&mut unit);
        printer.block(kernel);
        let description =
            Kernel { block: [1; 3], shared_bytes: printer.workspace_bytes, ..kernel.description(printer.scop) };
        kernels.push(printer.finish_c(description, &call_names(kernel), &mut functions));
    }
    for kernel in compiled.iter().filter(|kernel| !kernel.mapped.reductions.is_empty()) {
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
        let has_loops = mapped.phases.iter().any(|phase| mapping::outer_loop(phase).is_some());
        // The points of a tile go through a loop together, so each needs its own variables.
        if has_loops && !mapped.axes.is_empty() {
            self.declare_for_each_point(kernel);
        } else {
            self.declare_private(kernel, "");
        }
        mapped.axes.iter().enumerate().rev().for_each(|(at, axis)| self.open_tiles(at, axis.tile.into()));
        self.over_tile(kernel, |this| this.load_registers(kernel));
        for (number, (phase, tiles)) in kernel.ast.phases.iter().zip(&kernel.promotion.tiles).enumerate() {
            self.in_chunks(kernel, phase, tiles, |this| match mapped.in_registers {
                Some(shape) => this.register_tiles(kernel, &phase.code, shape),
                None => this.loops(kernel, number, &phase.code),
            });
        }
        self.over_tile(kernel, |this| this.store_registers(kernel));
        mapped.axes.iter().for_each(|_| self.out.close());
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

    /// A phase whose innermost loops are those over the tile's points.
    fn loops(&mut self, kernel: &Compiled<'a>, phase: usize, code: &[Code]) {
        let (scop, mapped) = (self.scop, kernel.mapped);
        let shares_memory = |statement: StmtId| {
            let is_reused = |array| match self.unit.homes.of.get(&array) {
                Some(Home::Private { length, .. }) => self.point.is_empty() && *length > 1,
                other => other.is_none(),
            };
            let is_special = |inst: &Inst| {
                matches!(inst, Inst::Claim { .. }) || inst.element().is_some_and(|element| is_reused(element.array))
            };
            ir::any(&scop.statements[statement].body, &is_special)
        };
        let is_parallel = |statement: StmtId, depth: u32| {
            depth as usize >= mapped.phases[phase].rows_of(statement).len() && !shares_memory(statement)
        };
        let parallel: Vec<(usize, u32)> =
            (mapped.statements.iter().flat_map(|&at| (0..32).map(move |depth| (at, depth))))
                .filter(|&(statement, depth)| !mapped.axes.is_empty() && is_parallel(statement, depth))
                .map(|(statement, depth)| (statement.index(), depth))
                .collect();
        self.vector_loops(kernel, code, &parallel);
    }

    fn vector_loops(&mut self, kernel: &Compiled<'a>, code: &[Code], parallel: &[(usize, u32)]) {
        let is_vector_loop = |step: &Code| match step {
            Code::For { depth, body, .. } => Code::only_calls(body)
                .is_some_and(|callees| callees.iter().all(|&callee| parallel.contains(&(callee, *depth)))),
            _ => false,
        };
        let call = |this: &mut Self, step: &Code| {
            let Code::Call { callee, args } = step else { return };
            let (statement, counters) = (StmtId::new(*callee), &this.scop.statements[StmtId::new(*callee)].counters);
            this.out.open("");
            for (at, axis) in
                kernel.mapped.axes.iter().enumerate().filter(|_| !this.point.is_empty()).collect::<Vec<_>>()
            {
                let value = |symbol| {
                    counters
                        .iter()
                        .position(|&counter| symbol == crate::program::Symbol::Counter(counter))
                        .map(|at| args[at].clone())
                };
                let line = format!(
                    "const idx t{at} = {};",
                    this.index(&Expr::from(&axis.member.rows[&statement]).substituted(&value))
                );
                this.out.line(line);
            }
            this.statement(statement, args);
            this.out.close();
        };
        self.code(code, &is_vector_loop, &mut |this, step| {
            if is_vector_loop(step) {
                this.out.line("#pragma GCC ivdep");
            }
            this.code(std::slice::from_ref(step), &|_| false, &mut |this, step| call(this, step));
        });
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
