//! Compiles a region as for a GPU, and puts the outcome into public terms.

use std::sync::Arc;

use offload_jit::program::{self, Objection, Rows};
use offload_jit::{Cause, Program};
use parking_lot::Mutex;

use super::{Access, Axis, Dependence, Explanation, Kernel, Refusal, RefusalKind, Suggestion, Transfer};
use crate::bind::{Bound, Data};
use crate::on_gpu;
use crate::plan::Plans;
use crate::prepared::Prepared;
use crate::reason::Reason;
use crate::region::Region;
use crate::source::Source;
use crate::unit::Unit;

/// With fewer operations for each byte that it copies, a call waits mostly for the bus.
const OPERATIONS_PER_BYTE: u64 = 16;

pub(super) fn call(region: &Region, bound: &Bound) -> Explanation {
    let mut explanation = Explanation::empty(region.site.locate(None));
    explanation.refusal = fill(&mut explanation, region, bound).err().map(|reason| refusal(region.site, &reason));
    explanation
}

pub(super) fn refused(site: &Source, reason: &Reason) -> Explanation {
    Explanation { refusal: Some(refusal(site, reason)), ..Explanation::empty(site.locate(None)) }
}

fn fill(explanation: &mut Explanation, region: &Region, bound: &Bound) -> Result<(), Reason> {
    let units = region.usual_units();
    let programs = units.iter().map(|unit| add_program(explanation, unit)).collect::<Result<Vec<_>, _>>()?;
    if !programs.iter().any(Program::is_parallel) {
        return Err(Reason::NotParallel);
    }
    // What the leaves of a tree copy is known only as it runs.
    if units[0].input.leaf.is_some() {
        return Ok(());
    }
    explanation.transfers = transfers(&programs[0], bound)?;
    let bytes: u64 = explanation.transfers.iter().map(|each| each.bytes_to_device + each.bytes_to_host).sum();
    if region.has_residents.get() != Some(true)
        && region.estimate.operations(bound).likely / OPERATIONS_PER_BYTE < bytes
    {
        explanation.suggestions.push(Suggestion::Resident);
    }
    Ok(())
}

fn add_program(explanation: &mut Explanation, unit: &Unit) -> Result<Program, Reason> {
    let source = Arc::new(Mutex::new(String::new()));
    let kept = Arc::clone(&source);
    let keep_source = move |name: &str, text: String| {
        if name.ends_with(".cu") {
            *kept.lock() = text;
        }
    };
    let program = unit.input.compile(&on_gpu::common_limits(), Some(keep_source))??;
    explanation.cuda_source += &source.lock();
    explanation.kernels.extend(program.summary.kernels.iter().zip(&program.kernels).map(kernel));
    for found in &program.summary.dependences {
        explanation.dependences.push(dependence(unit.site, found));
        let suggestion = Suggestion::Reassociate(found.array.clone());
        if found.reassociating_helps && !explanation.suggestions.contains(&suggestion) {
            explanation.suggestions.push(suggestion);
        }
    }
    let places = program.summary.uncounted_loops.iter().map(|&span| unit.site.locate(Some(span)));
    explanation.suggestions.extend(places.map(Suggestion::CountedLoop));
    Ok(program)
}

fn kernel((summary, sizes): (&program::KernelSummary, &program::Kernel)) -> Kernel {
    let program::KernelSummary { host_loops, axes, in_registers, in_shared_memory, reduced } = summary.clone();
    let axes = axes.into_iter().zip(&sizes.tile).zip(sizes.block);
    let axes = axes.map(|((loops, &tile), threads)| Axis { loops, tile, threads }).collect();
    Kernel { host_loops, axes, in_registers, in_shared_memory, reduced }
}

fn dependence(site: &Source, found: &program::Dependence) -> Dependence {
    let program::Dependence { counter, array, earlier, later, is_certain, .. } = found.clone();
    let [earlier, later] = [earlier, later].map(|program::Instance { span, writes, iteration }| Access {
        location: site.locate(Some(span)),
        writes,
        iteration,
    });
    Dependence { counter, array, earlier, later, is_certain }
}

/// Fails as the call would on its guards.
fn transfers(program: &Program, bound: &Bound) -> Result<Vec<Transfer>, Reason> {
    let plans = Plans::default();
    let call = Prepared::new(program, &plans, Data::Whole(bound))?;
    let bytes = |copies: &[Rows]| copies.iter().map(|rows| rows.width * rows.count).sum();
    let named = program.summary.memory_names.iter().map(|(&memory, name)| (name, &call.plan.allocations[memory]));
    let transfers = named.map(|(name, allocation)| Transfer {
        array: name.clone(),
        bytes_to_device: bytes(&allocation.copy_in),
        bytes_to_host: bytes(&allocation.copy_out),
    });
    Ok(transfers.collect())
}

fn refusal(site: &Source, reason: &Reason) -> Refusal {
    let (message, help) = cause_and_remedy(reason);
    Refusal { kind: kind(reason), message, help, location: site.locate(reason.span()) }
}

/// A reason's words are its cause and then, after a semicolon, any remedy.
fn cause_and_remedy(reason: &Reason) -> (String, Option<String>) {
    let words = reason.to_string();
    if let Some((cause, remedy)) = words.split_once("; ") {
        return (cause.into(), Some(remedy.into()));
    }
    let remedy = match reason {
        Reason::Guard(Objection::Bounds | Objection::Arithmetic | Objection::Assertion, _) | Reason::CheckFailed => {
            Some("the loop runs as written, so that it panics or wraps just as it would without offload")
        }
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
        | Reason::KeepsReplaying => RefusalKind::Arguments,
        _ if reason.is_a_choice() => RefusalKind::Choice,
        _ => RefusalKind::Machine,
    }
}
