//! Describes a kernel's reductions to the passes that carry them out.

use super::builder::Builder;
use crate::ast::MappedKernel;
use crate::kir::{self, Histogram, Index, Purpose};
use crate::mapping::{MAX_PARTIALS, Method, Reduction, Total};
use crate::program::{Expr, KernelId};

impl Builder<'_> {
    /// Those of the kernel that this function is. The kernels of a rewrite have none.
    pub(super) fn add_own_reductions(&mut self, kernel: &MappedKernel) {
        if let Purpose::Kernel(id) = self.function.purpose {
            self.add_reductions(id, kernel);
        }
    }

    /// From here on, the reductions' updates become [`kir::Update`]s.
    pub(super) fn add_reductions(&mut self, id: KernelId, kernel: &MappedKernel) {
        for (number, reduction) in kernel.kernel.reductions.iter().enumerate() {
            let exists = &kernel.ast.totals[number];
            let described = match &reduction.method {
                Method::Whole(total) => {
                    let total = self.total(reduction, total, exists);
                    let ty = self.function.buffers[total.element.buffer].ty;
                    let of_blocks = self.in_memory(self.homes.partials[&(id, number)], ty);
                    kir::Reduction::Whole { total, of_blocks, blocks: MAX_PARTIALS }
                }
                Method::Rows(total) => kir::Reduction::Rows(self.total(reduction, total, exists)),
                Method::Atomic if reduction.is_histogram(self.scop) => {
                    kir::Reduction::Atomic(Some(self.histogram(reduction)))
                }
                Method::Atomic => kir::Reduction::Atomic(None),
            };
            let described = self.function.reductions.push(described);
            self.reductions.extend(reduction.updates.iter().map(|update| (update.load, described)));
        }
    }

    fn total(&mut self, reduction: &Reduction, total: &Total, exists: &Expr) -> kir::Total {
        let subscripts = self.indices(&total.subscripts);
        kir::Total {
            element: self.in_view(reduction.view(self.scop), &subscripts),
            op: reduction.updates[0].op,
            partials: total.partials.clone(),
            exists: self.index(exists),
        }
    }

    fn histogram(&mut self, reduction: &Reduction) -> Histogram {
        let array = self.scop.views[reduction.view(self.scop)].array;
        Histogram {
            buffer: self.home_of(array),
            length: self.extents(array).into_iter().fold(Index::Const(1), |length, extent| length * extent),
            is_checked: reduction.updates.iter().any(|update| update.checked),
        }
    }
}
