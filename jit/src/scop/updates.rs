//! The accumulations of a statement into elements, such as `x[i] += y`.

use crate::ir::updates::{Reads, gather};
use crate::ir::{AccessId, Inst, Op};

/// `element = op(element, value)`, where nothing else sees the old or the new value.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub load: AccessId,
    pub store: AccessId,
    pub op: Op,
    pub checked: bool,
}

/// The updates of elements in a body, which it rearranges as [`gather`] does.
pub fn of_elements(body: &mut [Inst], reads: &Reads) -> Vec<Update> {
    let mut updates = Vec::new();
    gather(body, reads, &mut |three| {
        if let [Inst::Load { from, .. }, Inst::Set { op, checked, .. }, Inst::Store { to, .. }] = three {
            updates.extend(from.access.zip(to.access).map(|(load, store)| Update {
                load,
                store,
                op: *op,
                checked: *checked,
            }));
        }
    });
    updates
}
