//! All that is known of a region before any order is chosen for it. None of it depends on the processor.

use crate::bounds::{Bounds, Extremes};
use crate::decline::Result;
use crate::dependences::{self, Dependences};
use crate::ir::BufferId;
use crate::program::{Guard, Memory};
use crate::scop::Scop;
use crate::target::Switches;
use std::collections::BTreeMap;

pub struct Model<'isl> {
    /// With its reused arrays privatised, and without its dead iterations.
    pub scop: Scop<'isl>,
    pub dependences: Dependences,
    pub guards: Vec<Guard>,
    /// The memory of each captured buffer that a kernel may touch.
    pub captured: BTreeMap<BufferId, Memory>,
    /// The bounds that isl has found so far.
    pub extremes: Extremes,
}

impl<'isl> Model<'isl> {
    pub fn new(mut scop: Scop<'isl>, switches: &Switches) -> Result<Self> {
        let mut extremes = Extremes::default();
        // The guards are about the region as written, so they come before the rewrites that dependences allow.
        let bounds = Bounds::new(&mut scop, &mut extremes)?;
        let dependences = dependences::analyse(&mut scop, switches)?;
        let (mut guards, captured) = bounds.captured(&scop, &dependences.live_in);
        guards.extend(dependences.guesses.iter().cloned());
        Ok(Self { scop, dependences, guards, captured, extremes })
    }
}
