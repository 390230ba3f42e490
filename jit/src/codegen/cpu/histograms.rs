//! A block counts into its own copy of each histogram, and adds that to the real one once.

use crate::bounds;
use crate::codegen::Compiled;
use crate::codegen::printer::Printer;
use crate::ir::{AccessId, Op, Scalar};
use crate::program::Expr;
use crate::reduction::Method;

/// With a larger histogram, one block does all the work in place: atomics would be slower than that.
const MAX_BINS: i128 = 1 << 14;

pub struct Histogram {
    name: String,
    ty: Scalar,
    is_checked: bool,
    /// The first element of the real array.
    home: String,
    length: String,
}

impl<'a> Printer<'a, '_> {
    pub(super) fn start_histograms(&mut self, kernel: &Compiled<'a>) -> Vec<Histogram> {
        let (scop, mut all) = (self.scop, Vec::new());
        for reduction in kernel.mapped.reductions.iter().filter(|each| matches!(each.method, Method::Atomic)) {
            let reference = &scop.references[&reduction.updates[0].store];
            let array = scop.array_of(reference);
            all.push(Histogram {
                name: format!("bins{}", array.raw()),
                ty: scop.region.arrays[array].ty,
                is_checked: reduction.updates.iter().any(|update| update.checked),
                home: self.in_view(reference.view, &vec![Expr::Const(0); reference.subscripts.len()]),
                length: self.index_atom(&bounds::product(&scop.region.extents_of(array))),
            });
            self.atomics.extend(reduction.updates.iter().map(|update| (update.load, None)));
        }
        if all.is_empty() {
            return all;
        }
        let fits: Vec<String> = all.iter().map(|each| format!("{} <= {MAX_BINS}", each.length)).collect();
        self.out.line(format!("const bool has_bins = {};", fits.join(" && ")));
        self.out.line("if (!has_bins && (blockIdx.x | blockIdx.y | blockIdx.z)) last0 = first0 - 1;");
        self.out.line("else if (!has_bins) gridDim = (dim3){1, 1, 1};");
        for Histogram { name, ty, home, length, .. } in &all {
            self.in_workspace(*ty, &format!("{name}_own"), "", MAX_BINS);
            self.out
                .line(format!("{ty}* const {name}_home = &{home}, * const {name} = has_bins ? {name}_own : &{home};"));
            self.out.line(format!("if (has_bins) __builtin_memset({name}_own, 0, {length} * sizeof *{name});"));
        }
        all
    }

    /// Adds the variable `value` to the bin that stands for `place`.
    pub(in crate::codegen) fn count_in_bin(&mut self, load: AccessId, is_checked: bool, ty: Scalar, place: &str) {
        let name = format!("bins{}", self.scop.array_of(&self.scop.references[&load]).raw());
        let bin = format!("{name}[&{place} - {name}_home]");
        let sum = self.combined(Op::Add, is_checked, ty, &bin, "value");
        // While all values have one sign, every order overflows or none does.
        self.out.line(format!("{}{bin} = {sum};", if is_checked { "failed |= value < 0, " } else { "" }));
    }

    pub(super) fn finish_histograms(&mut self, all: &[Histogram]) {
        for Histogram { name, ty, is_checked, length, .. } in all {
            self.out.open(format!("for (idx bin = 0; has_bins && bin < {length}; ++bin)"));
            self.out.line(format!("if ({name}[bin] == 0) continue;"));
            let before = format!("__atomic_fetch_add(&{name}_home[bin], {name}[bin], __ATOMIC_RELAXED)");
            let sum = self.combined(Op::Add, *is_checked, *ty, &before, &format!("{name}[bin]"));
            self.out.line(format!("{sum};"));
            self.out.close();
        }
    }
}
