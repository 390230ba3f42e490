//! Gives each kernel that may fail a twin that only makes its checks. If the twins pass, the CPU's kernels can store in
//! place, and nothing need be saved for a replay.
//!
//! ```text
//! fn kernel0(…) {                   fn kernel0_dry_run(…) {
//!     let v = checked_add(x[i], 1)      let v = checked_add(x[i], 1)
//!     y[i] = v                          _ = v
//! }                                 }
//! ```

use crate::kir::{self, Flow, Function, Module, Purpose, Role, Space, Stmt};

pub fn run(module: &mut Module) {
    if module.checks_can_come_first {
        let dry_runs: Vec<Function> = module.functions.iter().filter_map(dry_run).collect();
        module.functions.extend(dry_runs);
    }
}

fn dry_run(real: &Function) -> Option<Function> {
    let Purpose::Kernel(kernel) = real.purpose else { return None };
    if !kir::may_fail(&real.body) {
        return None;
    }
    let mut function = Function { purpose: Purpose::DryRun(kernel), ..real.clone() };
    function.rewrite(|function, stmt| match stmt {
        Stmt::Store { to, value } if matches!(function.buffers[to.buffer].space, Space::Behind(_)) => {
            to.in_range.map(|test| Stmt::Check(*test)).into_iter().chain([Stmt::Evaluate(value)]).collect()
        }
        // It has no loop that depends on data, and what its gathers find is mostly not needed.
        Stmt::Scope { role: Role::Instance(_), body } => vec![Role::Instance(Flow::Regular).around(body)],
        _ => vec![stmt],
    });
    Some(function)
}
