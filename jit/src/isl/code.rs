//! What isl generates from a schedule, as plain data.

use crate::program::Expr;

/// Loops and conditions around calls: of kernels on the host, of statements in a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// Its counter is `Symbol::Loop(depth)`.
    For {
        depth: u32,
        first: Expr,
        condition: Expr,
        step: i128,
        body: Vec<Code>,
    },
    If {
        condition: Expr,
        then: Vec<Code>,
        otherwise: Vec<Code>,
    },
    Call {
        callee: usize,
        args: Vec<Expr>,
    },
}

impl Code {
    /// The callees, unless there is a loop.
    pub fn only_calls(code: &[Self]) -> Option<Vec<usize>> {
        let inside = code.iter().map(|step| match step {
            Self::For { .. } => None,
            Self::If { then, otherwise, .. } => Some([Self::only_calls(then)?, Self::only_calls(otherwise)?].concat()),
            Self::Call { callee, .. } => Some(vec![*callee]),
        });
        inside.collect::<Option<Vec<_>>>().map(|all| all.concat())
    }
}
