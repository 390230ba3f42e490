//! Gives a starting value to memory whose stores a kernel may skip.
//!
//! A loop that polls ends once a check has failed, but the code after it, and later kernels, still run until the host
//! reads the flag. Their results are void. What they read must be defined all the same: a stray byte is no `bool`.

use crate::kir::{self, Access, Function, Module, Space, Stmt};
use crate::program::{Memory, MemoryId};
use offload_descriptor::IndexVec;
use std::collections::BTreeSet;

pub fn define(memories: &mut IndexVec<MemoryId, Memory>, module: &Module) {
    let (mut skipped, mut read) = (BTreeSet::new(), BTreeSet::new());
    for function in &module.functions {
        read.extend(memories_in(function, &function.body, Access::Read));
        kir::walk(&function.body, &mut |stmt| {
            if let Stmt::Block { body, .. } = stmt
                && reads_the_flag(function, body)
            {
                skipped.extend(memories_in(function, body, Access::Write));
            }
        });
    }
    for &id in skipped.intersection(&read) {
        memories[id].define();
    }
}

fn reads_the_flag(function: &Function, body: &[Stmt]) -> bool {
    let mut accesses = kir::accesses(body).into_iter();
    accesses.any(|(id, access)| access == Access::Read && function.buffers[id].space == Space::Behind(function.flag))
}

fn memories_in(function: &Function, body: &[Stmt], wanted: Access) -> Vec<MemoryId> {
    let accesses = kir::accesses(body).into_iter().filter(|&(_, access)| access == wanted);
    accesses.filter_map(|(buffer, _)| function.memory_of(buffer)).collect()
}
