//! Why a region is not compiled.

use offload_descriptor::SpanId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Decline {
    pub cause: Cause,
    pub span: Option<SpanId>,
    /// What else in the source keeps the region from being compiled.
    pub others: Vec<Decline>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Cause {
    #[error("offload does not support {0}")]
    Unsupported(String),
    #[error("{} holds a `{ty}`, which cannot go to a device; {obstacle}", quoted(name))]
    Type { name: String, ty: String, obstacle: Obstacle },
    #[error("the region has more than {limit} {what}")]
    Limit { what: String, limit: u64 },
    #[error("the region's loops are too intricate to analyse in reasonable time")]
    TooComplex,
    #[error("the sizes set for kernel {kernel} do not work: {problem}")]
    Sizes { kernel: u32, problem: String },
    #[error("bug in offload: {0}")]
    Bug(String),
}

/// Why a value's type is no use to a region. The words say what could be done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Obstacle {
    /// It belongs to std, or is built in.
    #[error("copy what the loop needs into a `Vec` or into plain variables before the region")]
    Standard,
    #[error(
        "if the type is yours, put `#[derive(offload::Element)]` on it, and otherwise copy what the loop needs out of \
         it before the region"
    )]
    Underived,
    /// Its fields are known, and it could be used in other ways.
    #[error(
        "the type is known to offload, but a region cannot give its caller a struct or an enum that holds a reference \
         or a `Vec`, so give the parts as a tuple"
    )]
    Use,
    #[error("the type contains itself, so keep the nodes in one `Vec` and link them by their indices")]
    Recursive,
}

pub(crate) type Result<T, Error = Decline> = std::result::Result<T, Error>;

impl Decline {
    pub fn unsupported(what: impl Into<String>, span: SpanId) -> Self {
        Cause::Unsupported(what.into()).at(span)
    }

    pub(crate) fn limit(what: &str, limit: usize) -> Self {
        Cause::Limit { what: what.into(), limit: limit as u64 }.into()
    }

    /// The first of these, with the others. Each cause counts once.
    pub fn of_all(blockers: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut blockers = blockers.into_iter();
        let mut first = blockers.next()?;
        for other in blockers {
            if first.others.iter().chain([&first]).all(|known| known.cause != other.cause) {
                first.others.push(other);
            }
        }
        Some(first)
    }

    pub fn bug(what: impl Into<String>) -> Self {
        Cause::Bug(what.into()).into()
    }
}

impl Cause {
    pub(crate) fn at(self, span: SpanId) -> Decline {
        Decline { span: Some(span), ..self.into() }
    }

    /// Whether it lies in one piece of the user's code.
    pub(crate) fn is_about_the_source(&self) -> bool {
        matches!(self, Self::Unsupported(_) | Self::Type { .. })
    }
}

impl From<Cause> for Decline {
    fn from(cause: Cause) -> Self {
        Self { cause, span: None, others: Vec::new() }
    }
}

/// A name with a space is a description, such as "the region's value".
fn quoted(name: &str) -> String {
    if name.contains(' ') { name.into() } else { format!("`{name}`") }
}

/// A reason's words are its cause and then, after a semicolon, any remedy. A semicolon in quoted code is not that one.
pub fn split_remedy(words: &str) -> (&str, Option<&str>) {
    let is_outside_code = |at: &usize| words[..*at].matches('`').count().is_multiple_of(2);
    let end = words.match_indices("; ").map(|(at, _)| at).find(is_outside_code);
    end.map_or((words, None), |end| (&words[..end], Some(&words[end + 2..])))
}
