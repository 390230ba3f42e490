//! What must hold of a call's sizes for the kernels to do what the loop would.

use super::{Expr, Program, Values};
use offload_descriptor::SpanId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub test: Test,
    pub objection: Objection,
    pub span: Option<SpanId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Test {
    Holds(Expr),
    /// Different subscripts name different elements. For each dimension: greatest less least subscript, and stride.
    Distinct(Vec<[Expr; 2]>),
}

/// Why a call runs as written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Objection {
    #[error("an index may be out of bounds at these sizes")]
    Bounds,
    #[error("integer arithmetic may overflow or divide by zero at these sizes")]
    Arithmetic,
    #[error("an assertion fails at these sizes")]
    Assertion,
    #[error("the sizes do not fit together as the kernel needs")]
    Assumption,
    #[error("two iterations touch the same element at these sizes, so they must run in order")]
    Guess,
    #[error("the rows of `{0}` overlap at these sizes, so iterations that look independent may not be")]
    RowsOverlap(String),
    #[error("a loop bound or subscript is beyond 2^40")]
    TooLarge,
    #[error(
        "the iterations' own copies of `{0}` would take too much memory at these sizes; use it in one loop nest \
         whose outer loop is parallel, or keep it smaller"
    )]
    Scratch(String),
}

impl Program {
    /// The first guard that does not hold.
    pub fn failed_guard(&self, values: &Values) -> Option<&Guard> {
        self.guards.iter().find(|guard| guard.test.holds(values) != Some(true))
    }
}

impl Test {
    fn holds(&self, values: &Values) -> Option<bool> {
        let dims = match self {
            Self::Holds(condition) => return Some(values.evaluate(condition)? != 0),
            Self::Distinct(dims) => dims,
        };
        let dims =
            dims.iter().map(|[span, stride]| Some((values.evaluate(stride)?.checked_abs()?, values.evaluate(span)?)));
        let mut dims: Vec<(i128, i128)> = dims.collect::<Option<_>>()?;
        dims.retain(|&(_, span)| span > 0);
        dims.sort_unstable();
        let mut reach = 0;
        for (stride, span) in dims {
            if reach >= stride {
                return Some(false);
            }
            reach = stride.checked_mul(span)?.checked_add(reach)?;
        }
        Some(true)
    }
}
