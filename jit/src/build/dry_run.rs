//! Decides whether a program's checks can all be made before anything is stored.

use crate::ast::MappedKernel;
use crate::ir::{self, ArrayId, Inst};
use crate::kir::{self, Function};
use crate::mapped::Mapped;
use crate::scop::Scop;
use std::collections::BTreeSet;

/// A kernel with more instructions than this is not worth running twice.
const MAX_INSTRUCTIONS: usize = 64;

/// `functions`: one for each kernel. Those that may fail must be light, and read nothing that the region has written.
pub fn is_possible(scop: &Scop<'_>, mapped: &Mapped, functions: &[Function]) -> bool {
    // Two functions need not fuse alike, and then one could fail where the other did not.
    if scop.region.options.reassociate {
        return false;
    }
    // The kernels of a blocked loop have no functions.
    if mapped.sections.iter().any(|section| section.is_replaced) {
        return false;
    }
    let mut stored = BTreeSet::new();
    for (kernel, function) in mapped.kernels.iter().zip(functions) {
        let can_run_early = can_run_early(scop, mapped, kernel, &mut stored);
        let runs_once = kernel.kernel.host.is_empty() && kernel.kernel.reductions.is_empty();
        if !runs_once || (kir::may_fail(&function.body) && !can_run_early) {
            return false;
        }
    }
    true
}

/// Also adds the arrays in memory that the kernel writes to `stored`.
fn can_run_early(scop: &Scop<'_>, mapped: &Mapped, kernel: &MappedKernel, stored: &mut BTreeSet<ArrayId>) -> bool {
    let is_in_memory = |array: &ArrayId| mapped.homes.of.get(array).is_some_and(|home| home.memory().is_some());
    let (mut is_safe, mut length) = (true, 0);
    for &statement in &kernel.kernel.statements {
        ir::walk(&scop.statements[statement].body, &mut |inst| {
            is_safe &= match inst {
                Inst::Load { from, .. } => !stored.contains(&from.array),
                Inst::Claim { .. } => false,
                _ => !inst.is_uncounted_loop(),
            };
            // A store in a loop comes before the loads of its next iteration.
            let repeated = if let Inst::For(repeat) = inst { &repeat.body[..] } else { &[] };
            let mut written: Vec<ArrayId> = ir::collect(repeated, |part| part.written().map(|element| element.array));
            written.extend(inst.written().map(|element| element.array));
            stored.extend(written.into_iter().filter(is_in_memory));
            length += 1;
        });
    }
    is_safe && length <= MAX_INSTRUCTIONS && !kernel.kernel.has_loops() && kernel.promotion.registers.is_empty()
}
