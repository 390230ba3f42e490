//! Gives a function that may fail the variable that says so, and has it report that at its end.
//!
//! ```text
//!                       let mut failed = false
//! check i < n           check i < n
//!                       report
//! ```

use crate::kir::{self, Function, Stmt};

pub fn run(function: &mut Function) {
    if kir::may_fail(&function.body) {
        function.body.insert(0, function.clean_verdict());
        function.body.push(Stmt::Report);
    }
}
