//! Removes the variables that nothing reads, and the loops and branches that are then empty.

use crate::kir::{Function, Space, Stmt, VarId};
use std::collections::BTreeSet;

/// Each variable must have one declaration.
pub(super) fn remove(function: &mut Function) {
    // Later passes may want the thread's number.
    let mut read = BTreeSet::from([function.thread]);
    for buffer in &function.buffers {
        if let Space::Behind(pointer) = buffer.space {
            read.insert(pointer);
        }
    }
    sweep(&mut function.body, &mut read);
}

/// Goes backwards, since a constant is read only after its declaration.
fn sweep(body: &mut Vec<Stmt>, read: &mut BTreeSet<VarId>) {
    body.reverse();
    body.retain_mut(|stmt| {
        stmt.bodies_mut().into_iter().for_each(|inside| sweep(inside, read));
        let is_needed = match &*stmt {
            Stmt::Let { var, value } => read.contains(var) || !value.is_pure(),
            Stmt::If { condition, then, otherwise } => {
                !then.is_empty() || !otherwise.is_empty() || !condition.is_pure()
            }
            Stmt::For(each) => !each.body.is_empty(),
            _ => true,
        };
        if is_needed {
            read.extend(stmt.vars());
        }
        is_needed
    });
    body.reverse();
}
