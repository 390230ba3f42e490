//! Decides whether a program's checks can all be made before anything is stored, so that nothing need be saved.

use crate::codegen::Compiled;
use crate::ir::{self, ArrayId, Inst};
use crate::promotion::Homes;
use crate::scop::Scop;
use std::collections::BTreeSet;

/// A kernel with more instructions than this is not worth running twice.
const MAX_INSTRUCTIONS: usize = 64;

/// `checked`: whether each kernel has checks. Those that do must be light, and read nothing that the region wrote.
pub fn is_possible(scop: &Scop<'_>, homes: &Homes, kernels: &[Compiled<'_>], checked: &[bool]) -> bool {
    // Two functions need not fuse alike, and then one could fail where the other did not.
    let mut is_possible = !scop.region.options.reassociate;
    let is_global = |array: &ArrayId| homes.of.get(array).is_some_and(|home| home.memory().is_some());
    let mut stored = BTreeSet::new();
    for (Compiled { mapped, promotion, .. }, &is_checked) in kernels.iter().zip(checked) {
        let is_light = !mapped.has_loops() && promotion.registers.is_empty();
        is_possible &= mapped.host.is_empty() && mapped.reductions.is_empty() && (is_light || !is_checked);
        let mut length = 0;
        for &statement in &mapped.statements {
            ir::walk(&scop.statements[statement].body, &mut |inst| {
                let is_safe = match inst {
                    Inst::Load { from, .. } => !stored.contains(&from.array),
                    Inst::Claim { .. } => false,
                    _ => !inst.is_uncounted_loop(),
                };
                // A store in a loop comes before the loads of its next iteration.
                let inside = if let Inst::For(repeat) = inst { &repeat.body[..] } else { &[] };
                let written: Vec<ArrayId> = ir::collect(inside, |part| part.written().map(|element| element.array));
                stored.extend(written.into_iter().chain(inst.written().map(|element| element.array)).filter(is_global));
                length += 1;
                is_possible &= !is_checked || (is_safe && length <= MAX_INSTRUCTIONS);
            });
        }
    }
    is_possible
}
