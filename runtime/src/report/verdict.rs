//! What reports say of a verified call.

use std::fmt;

/// What came of verifying one call.
#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Same,
    /// Only an approximate region can be close.
    Close {
        largest_error: f64,
        place: String,
    },
    /// With the first difference, in words.
    Different(String),
}

impl Verdict {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Close { .. } => "close",
            Self::Different(_) => "different",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Same => write!(out, "the same as written"),
            Self::Close { largest_error, place } => {
                write!(out, "the largest relative error is {largest_error:.1e}: {place}")
            }
            Self::Different(difference) => write!(out, "{difference}"),
        }
    }
}
