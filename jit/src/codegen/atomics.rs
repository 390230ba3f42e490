//! Prints atomic updates. A block counts into a copy of a small histogram first, and adds that to the real one once.

use super::Compiled;
use super::printer::Printer;
use crate::bounds;
use crate::ir::{AccessId, Op, Scalar};
use crate::program::Expr;
use crate::reduction::Method;

/// The shared memory that the histograms of one kernel divide among them.
const BINS_BYTES: u64 = 16 << 10;

/// The operation, whether it is checked, and its type.
type Operation = (Op, bool, Scalar);

#[derive(Clone)]
pub struct Bins {
    name: String,
    /// The first element of the real array.
    home: String,
    length: String,
    /// Whether the array fits.
    in_use: String,
    operation: Operation,
}

impl<'a> Printer<'a, '_> {
    pub(super) fn start_atomics(&mut self, kernel: &Compiled<'a>) -> Vec<Bins> {
        let (scop, mut all) = (self.scop, Vec::new());
        let reductions: Vec<_> =
            kernel.mapped.reductions.iter().filter(|each| matches!(each.method, Method::Atomic)).collect();
        for (number, reduction) in reductions.iter().enumerate() {
            let (update, checked) = (reduction.updates[0], reduction.updates.iter().any(|update| update.checked));
            let reference = &scop.references[&update.store];
            let (view, array) = (&scop.views[reference.view], &scop.region.arrays[scop.array_of(reference)]);
            let bins = reduction.is_histogram(scop).then(|| {
                let capacity = (BINS_BYTES / reductions.len() as u64 / array.ty.bytes()).max(1);
                let length = self.index_atom(&bounds::product(&scop.region.extents_of(view.array)));
                let home = self.in_view(reference.view, &vec![Expr::Const(0); reference.subscripts.len()]);
                let name = self.unit.name(&array.name, 'b', number);
                self.out.line(format!("__shared__ {} {name}[{capacity}];", array.ty));
                Bins {
                    name,
                    home,
                    in_use: format!("{length} <= {capacity}"),
                    length,
                    operation: (update.op, checked, array.ty),
                }
            });
            self.atomics.extend(reduction.updates.iter().map(|update| (update.load, bins.clone())));
            all.extend(bins);
        }
        for bins in &all {
            self.each_bin(kernel, bins, |this| this.out.line(format!("{}[bin] = 0;", bins.name)));
        }
        all.iter().take(1).for_each(|_| self.out.line("__syncthreads();"));
        all
    }

    pub(super) fn finish_atomics(&mut self, kernel: &Compiled<'a>, all: &[Bins]) {
        all.iter().take(1).for_each(|_| self.out.line("__syncthreads();"));
        for bins in all {
            self.each_bin(kernel, bins, |this| {
                this.out.line(format!("const {} value = {}[bin];", bins.operation.2, bins.name));
                let call = this.atomic(bins.operation, &format!("(&{})[bin]", bins.home));
                this.out.line(format!("if (value != 0) {call};"));
            });
        }
    }

    fn each_bin(&mut self, kernel: &Compiled<'a>, bins: &Bins, body: impl FnOnce(&mut Self)) {
        self.out.open(format!(
            "for (idx bin = thread; {} && bin < {}; bin += {})",
            bins.in_use,
            bins.length,
            kernel.mapped.threads()
        ));
        body(self);
        self.out.close();
    }

    /// Updates `place` by the variable `value`.
    pub(super) fn atomic_update(&mut self, load: AccessId, operation: Operation, place: &str) {
        if self.scop.strategy.is_cpu() {
            return self.count_in_bin(load, operation.1, operation.2, place);
        }
        let direct = self.atomic(operation, place);
        let Some(bins) = self.atomics[&load].clone() else { return self.out.line(format!("{direct};")) };
        let staged = self.atomic(operation, &format!("{}[&{place} - &{}]", bins.name, bins.home));
        self.out.line(format!("if ({}) {staged};", bins.in_use));
        self.out.line(format!("else {direct};"));
    }

    fn atomic(&mut self, (op, checked, ty): Operation, place: &str) -> String {
        let (word, function, operand) = match op {
            Op::Min | Op::Max => (ty, format!("atomic{op:?}"), "value".into()),
            Op::Sub => (ty.unsigned(), "atomicAdd".into(), format!("0 - ({})value", ty.unsigned())),
            _ => (ty.unsigned(), format!("atomic{op:?}"), "value".into()),
        };
        let call = format!("({ty}){function}(({word}*)&{place}, ({word})({operand}))");
        // While all values have one sign, every order overflows or none does.
        if checked { format!("failed |= value < 0, {}", self.combined(op, true, ty, &call, "value")) } else { call }
    }
}
