//! Reasons in public terms.

use offload_jit::Cause;
use offload_jit::inquest::Check;
use offload_jit::program::Objection;

use super::{Explanation, Refusal, RefusalKind};
use crate::reason::Reason;
use crate::source::Source;

pub(super) fn refused(site: &Source, reason: &Reason) -> Explanation {
    with_refusal(Explanation::empty(site.locate(None)), site, reason)
}

pub(super) fn with_refusal(explanation: Explanation, site: &Source, reason: &Reason) -> Explanation {
    let other_refusals = reason.others().map(|other| refusal(site, &other)).collect();
    Explanation { refusal: Some(refusal(site, reason)), other_refusals, ..explanation }
}

fn refusal(site: &Source, reason: &Reason) -> Refusal {
    let (message, help) = cause_and_remedy(reason);
    Refusal { kind: kind(reason), message, help, location: site.locate(reason.span()) }
}

fn cause_and_remedy(reason: &Reason) -> (String, Option<String>) {
    let words = reason.to_string();
    if let (cause, Some(remedy)) = offload_jit::split_remedy(&words) {
        return (cause.into(), Some(remedy.into()));
    }
    let remedy = match reason {
        Reason::Guard(Objection::Bounds | Objection::Arithmetic | Objection::Assertion, _) | Reason::CheckFailed => {
            Some("the loop runs as written, so that it panics or wraps just as it would without offload")
        }
        Reason::Failed(failure) => match failure.check {
            Check::Overflow => {
                Some("if it is meant to wrap, use `wrapping_add` or its kin, which kernels need not check")
            }
            Check::Independence(_) => Some("remove `#[independent]`, or give each iteration elements of its own"),
            _ => None,
        },
        Reason::Guard(Objection::RowsOverlap(_), _) => Some("make the stride of the rows at least their length"),
        Reason::Declined(decline) if matches!(decline.cause, Cause::Unsupported(_)) => {
            Some("move it out of the region, or see the manual's language.md for what a region may hold")
        }
        _ => None,
    };
    (words, remedy.map(String::from))
}

fn kind(reason: &Reason) -> RefusalKind {
    match reason {
        Reason::Declined(decline) => match decline.cause {
            Cause::Unsupported(_) | Cause::Type { .. } => RefusalKind::Unsupported,
            Cause::Limit { .. } | Cause::TooComplex => RefusalKind::TooComplex,
            Cause::Sizes { .. } => RefusalKind::Options,
            Cause::Bug(_) => RefusalKind::Bug,
        },
        Reason::BehindDeref(_) | Reason::Names => RefusalKind::Unsupported,
        Reason::LargeFrame { .. } | Reason::Overran(_) => RefusalKind::TooComplex,
        Reason::NotParallel => RefusalKind::NotParallel,
        Reason::Differed(_) => RefusalKind::Bug,
        Reason::Guard(..)
        | Reason::TooRagged(_)
        | Reason::NotExclusive(_)
        | Reason::Overlap(..)
        | Reason::BadMatrix(..)
        | Reason::CheckFailed
        | Reason::Failed(_)
        | Reason::KeepsReplaying => RefusalKind::Arguments,
        _ if reason.is_a_choice() => RefusalKind::Choice,
        _ => RefusalKind::Machine,
    }
}
