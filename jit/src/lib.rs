//! The polyhedral compiler of offload: a typed region in, kernel source and host code out.
//!
//! It is a pure function. It knows no driver, and touches no file, environment variable or thread.
#![deny(unsafe_code)]
#![allow(missing_docs, reason = "only offload's runtime uses this crate")]

mod arrangement;
mod assemble;
mod assumptions;
mod ast;
mod blocking;
mod bounds;
mod build;
mod capture;
mod collectives;
mod decline;
mod dependences;
mod dump;
mod emit;
mod estimate;
mod explain;
mod facts;
mod fit;
mod fused_rows;
mod host;
mod induction;
mod input;
pub mod inquest;
mod interrupt;
mod interval;
mod ir;
mod isl;
mod iteration;
mod kir;
mod lower;
mod mapped;
mod mapping;
mod model;
mod passes;
mod pipeline;
mod precision;
pub mod program;
mod promotion;
#[cfg(test)]
mod properties;
mod reduction;
mod schedule;
mod scop;
mod scratch;
pub mod segments;
mod strips;
mod symbolic;
pub mod target;
mod text;
mod time_tiling;
mod wavefronts;
mod windows;

use offload_descriptor::{CaptureId, IndexVec};

pub use capture::{Capture, MadeRows, Owner, Path, Step, View};
pub use decline::{Cause, Decline, Obstacle, split_remedy};
pub use dump::Dump;
pub use emit::opencl_preamble;
pub use estimate::{Estimate, Operations, UNKNOWN_TRIPS};
pub use fit::Fit;
pub use input::*;
pub use interrupt::Interrupt;
pub use ir::{Const, Fault, ParseError, Region as RegionIr, Scalar};
pub use precision::Precision;
pub use program::Program;
pub use segments::Segments;
pub use target::TargetInfo;

/// A hash of this crate's source, for cache keys.
pub const SOURCE_HASH: &str = env!("OFFLOAD_SOURCE_HASH");

/// What is known of a region without isl.
pub struct Outline {
    pub estimate: Estimate,
    pub captures: IndexVec<CaptureId, Capture>,
    pub precision: Precision,
    /// `None` if one program is best for all calls.
    pub segments: Option<Segments>,
}

/// Declines what [`compile`] would decline for its syntax or types, and never calls isl.
///
/// A region with more than `most_steps` expressions, after inlining, is declined with [`Cause::Limit`]. The stack that
/// this and [`compile`] need grows with that number at worst.
pub fn outline(input: &TypedRegion, most_steps: usize, interrupt: &Interrupt) -> Result<Outline, Decline> {
    let (mut region, captures) = lower::lower(input, most_steps, interrupt)?;
    let precision = Precision::of(&region);
    pipeline::prepare(&mut region)?;
    let segments = Segments::new(&region, captures.len(), interrupt)?;
    let tables = symbolic::analyse(&mut region, interrupt)?;
    Ok(Outline { estimate: Estimate::new(&region, tables), captures, precision, segments })
}

/// The region as the lowering gives it, for an [`inquest`].
pub fn lowered(input: &TypedRegion, interrupt: &Interrupt) -> Result<RegionIr, Decline> {
    lower::lower(input, usize::MAX, interrupt).map(|(region, _)| region)
}

pub fn compile(
    input: &TypedRegion,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dump: Option<Dump<'_>>,
) -> Result<Program, Decline> {
    compile_ir(lowered(input, interrupt)?, target, interrupt, dump)
}

/// The part of [`compile`] that follows the lowering, for a whole region or for one of its [`Segments::leaves`]. A region's IR
/// can be parsed from text, so this needs no rustc.
pub fn compile_ir(
    mut region: RegionIr,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dump: Option<Dump<'_>>,
) -> Result<Program, Decline> {
    let mut dumps = dump::Dumps::new(dump);
    dumps.add("0-region.txt", || Ok(region.to_string()))?;
    pipeline::prepare(&mut region)?;
    let program = pipeline::compile(region, target, interrupt, &mut dumps);
    // In isl, an interrupt shows as any kind of error.
    interrupt.check().and(program)
}
