//! Why a region is not compiled.

use offload_descriptor::SpanId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Decline {
    pub cause: Cause,
    pub span: Option<SpanId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Cause {
    #[error("offload does not support {0}")]
    Unsupported(String),
    #[error(
        "`{name}` holds a `{ty}`, which cannot go to a device; regions take numbers, tuples, arrays, slices \
         and types that derive `offload::Element`"
    )]
    Type { name: String, ty: String },
    #[error("the region has more than {limit} {what}; split it into several regions")]
    Limit { what: String, limit: u64 },
    #[error("the region's loops are too intricate to analyse in reasonable time; split it into several regions")]
    TooComplex,
    #[error("the sizes set for kernel {kernel} do not work: {problem}")]
    Sizes { kernel: u32, problem: String },
    #[error("bug in offload: {0}")]
    Bug(String),
}

pub(crate) type Result<T, Error = Decline> = std::result::Result<T, Error>;

impl Decline {
    pub(crate) fn unsupported(what: impl Into<String>, span: SpanId) -> Self {
        Cause::Unsupported(what.into()).at(span)
    }

    pub(crate) fn limit(what: &str, limit: usize) -> Self {
        Cause::Limit { what: what.into(), limit: limit as u64 }.into()
    }

    pub fn bug(what: impl Into<String>) -> Self {
        Cause::Bug(what.into()).into()
    }
}

impl Cause {
    pub(crate) fn at(self, span: SpanId) -> Decline {
        Decline { cause: self, span: Some(span) }
    }
}

impl From<Cause> for Decline {
    fn from(cause: Cause) -> Self {
        Self { cause, span: None }
    }
}
