//! Gives a function the parameters that its body uses, and says what the C compiler may assume of each pointer.
//!
//! ```text
//! fn kernel0() {                    fn kernel0(first0: idx, last0: idx, x: f32* read_only, y: f32* exclusive) {
//!     y[t0] = x[t0]                     y[t0] = x[t0]
//! }                                 }
//! ```

use crate::kir::{self, Access, Expr, Function, Parameter, Promise, Signature, Space, Stmt, VarId};
use crate::program::Argument;
use std::collections::BTreeSet;

/// Unless told that one block will do, the assembler spills so that more blocks of this size fit on a multiprocessor.
const LARGE_BLOCK: u32 = 512;

/// `keeps_the_call`: the runtime finds a launch's range by the places of the call's values, so none may be left out.
pub fn run(function: &mut Function, keeps_the_call: bool) {
    let mut used = kir::vars_in_indices(&function.body);
    kir::walk_exprs(&function.body, &mut |expr| {
        if let Expr::Var(var) = expr {
            used.insert(*var);
        }
    });
    if kir::may_fail(&function.body) {
        used.insert(function.flag);
    }
    let mut written = BTreeSet::<VarId>::new();
    for (buffer, access) in kir::accesses(&function.body) {
        let Space::Behind(pointer) = function.buffers[buffer].space else { continue };
        used.insert(pointer);
        if access == Access::Write {
            written.insert(pointer);
        }
    }

    let has_barrier = kir::any(&function.body, &|stmt| *stmt == Stmt::Barrier);
    let mut parameters = Vec::new();
    for (var, argument) in function.vars.iter_enumerated().filter_map(|(id, var)| Some((id, var.argument?))) {
        let promise = match argument {
            Argument::Memory(_) if !written.contains(&var) => Promise::ReadOnly,
            // Exclusive memory would let the compiler keep a value across a barrier.
            Argument::Memory(_) if !has_barrier => Promise::Exclusive,
            _ => Promise::Nothing,
        };
        if used.contains(&var) || (keeps_the_call && matches!(argument, Argument::OfCall(_))) {
            parameters.push(Parameter { var, argument, promise });
        }
    }
    parameters.sort_by_key(|parameter| parameter.argument);
    let resident_blocks = function.signature.resident_blocks.or((function.threads >= LARGE_BLOCK).then_some(1));
    function.signature = Signature { parameters, resident_blocks };
}
