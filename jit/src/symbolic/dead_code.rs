//! Removes instructions whose results nothing uses. A check is always used.

use crate::ir::{self, ArrayId, Inst, Region, VarId};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Read {
    Var(VarId),
    Array(ArrayId),
}

fn reads(inst: &Inst) -> impl Iterator<Item = Read> {
    let loaded = inst.element().filter(|_| !matches!(inst, Inst::Store { .. }));
    let until = if let Inst::For(repeat) = inst { repeat.until } else { None };
    inst.reads().chain(until).map(Read::Var).chain(loaded.map(|element| Read::Array(element.array)))
}

pub fn remove_dead_code(region: &mut Region) {
    let mut body = std::mem::take(&mut region.body);
    let mut readers = BTreeMap::new();
    ir::walk(&body, &mut |inst| reads(inst).for_each(|read| *readers.entry(read).or_insert(0) += 1));
    while sweep(&mut body, region, &mut readers) {}
    region.body = body;
}

/// Goes backwards, so that one pass removes a whole chain. Returns whether anything went.
fn sweep(body: &mut Vec<Inst>, region: &Region, readers: &mut BTreeMap<Read, usize>) -> bool {
    let mut changed = false;
    body.reverse();
    body.retain_mut(|inst| {
        for inside in inst.bodies_mut() {
            changed |= sweep(inside, region, readers);
        }
        let is_read = |read: Read| readers.get(&read).is_some_and(|&count| count > 0);
        let needed = match &*inst {
            Inst::Set { checked: true, .. }
            | Inst::Check { .. }
            | Inst::Claim { .. }
            | Inst::Loop { .. }
            | Inst::Break(_) => true,
            Inst::Set { var, .. } | Inst::Load { var, .. } => is_read(Read::Var(*var)),
            Inst::Store { to, .. } => !region.is_local(to.array) || is_read(Read::Array(to.array)),
            Inst::If { .. } | Inst::For(_) | Inst::Block { .. } => {
                inst.bodies().iter().any(|inside| !inside.is_empty())
            }
        };
        if !needed {
            reads(inst).for_each(|read| *readers.entry(read).or_insert(1) -= 1);
            changed = true;
        }
        needed
    });
    body.reverse();
    changed
}
