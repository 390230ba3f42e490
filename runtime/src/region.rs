//! A site with one set of types, which the compiler may take, and what its calls have shown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use offload_descriptor::{Descriptor, decode};
use offload_jit::segments::LeafId;
use offload_jit::{Estimate, Interrupt, Outline, Precision, Segments, TypedRegion};
use once_cell::race::OnceBool;

use crate::bind::{Bound, Layouts};
use crate::capture::link::{Types, link};
use crate::choice::Chooser;
use crate::compiler::{self, Input, Stack};
use crate::inquests::Inquests;
use crate::reason::Reason;
use crate::report::log;
use crate::settings::Config;
use crate::source::Source;
use crate::task;
use crate::unit::Unit;
use crate::verdicts::Verdicts;

#[derive(Debug)]
pub(crate) struct Region {
    pub(crate) site: &'static Source,
    pub(crate) typed: Arc<TypedRegion>,
    stack: Stack,
    /// `None` if one program is best for all calls.
    pub(crate) segments: Option<Arc<Segments>>,
    pub(crate) layouts: Layouts,
    pub(crate) estimate: Estimate,
    pub(crate) precision: Precision,
    pub(crate) chooser: Chooser,
    pub(crate) verdicts: Verdicts,
    /// Whether some capture is a resident array. The first call finds out.
    pub(crate) has_residents: Arc<OnceBool>,
    inquests: Inquests,
    warned: AtomicBool,
}

impl Region {
    pub(crate) fn new(site: &'static Source, descriptor: &'static [u8], types: Types) -> Result<Self, Reason> {
        let (types, mut stack) = (Arc::new(types), Stack::for_descriptor(descriptor));
        loop {
            let types = Arc::clone(&types);
            match task::run(stack.allowance(), move |interrupt| {
                Self::within(site, descriptor, &types, stack, interrupt)
            })?? {
                Some(region) => return Ok(region),
                None => stack = Stack::Large,
            }
        }
    }

    /// `None` if that needs a larger stack.
    fn within(
        site: &'static Source,
        descriptor: &[u8],
        types: &Types,
        stack: Stack,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>, Reason> {
        let syntax = match decode(descriptor).ok_or_else(|| Reason::bug("a descriptor cannot be read"))? {
            Descriptor::Translated(syntax) => syntax,
            Descriptor::Unsupported(blockers) => return Err(Reason::untranslated(blockers)),
        };
        let (typed, roots) = link(syntax, types)?;
        let Some(Outline { estimate, captures, precision, segments }) = compiler::outline(&typed, stack, interrupt)?
        else {
            return Ok(None);
        };
        let layouts = Layouts::new(&captures, roots, &typed)?;
        let chooser = Chooser::new(&estimate, &layouts);
        Ok(Some(Self {
            site,
            layouts,
            typed: typed.into(),
            stack,
            segments: segments.filter(|_| Config::current().gpu_switches.expands_collectives).map(Arc::new),
            estimate,
            precision,
            chooser,
            verdicts: Verdicts::new(site, precision),
            has_residents: Arc::default(),
            inquests: Inquests::default(),
            warned: AtomicBool::new(false),
        }))
    }

    /// The whole region, or one leaf of its segments.
    pub(crate) fn unit(&self, leaf: Option<LeafId>) -> Unit {
        let leaf = leaf.zip(self.segments.clone());
        let input = Input { typed: Arc::clone(&self.typed), stack: self.stack, leaf, may_guess: true };
        Unit { site: self.site, input, has_residents: Arc::clone(&self.has_residents) }
    }

    /// What any call may need: the leaves if those are always better, and else the whole.
    pub(crate) fn usual_units(&self) -> Vec<Unit> {
        match self.segments.as_ref().filter(|segments| segments.gains.always) {
            Some(segments) => segments.leaves.indices().map(|leaf| self.unit(Some(leaf))).collect(),
            None => vec![self.unit(None)],
        }
    }

    /// A more exact reason for a call that is about to run as written, if there is one.
    pub(crate) fn look_into(&self, reason: &Reason, bound: &Bound) -> Option<Reason> {
        // Each element of a resident array would have to be fetched by itself.
        let is_possible = matches!(reason, Reason::CheckFailed) && self.has_residents.get() == Some(false);
        is_possible.then(|| self.inquests.find_failure(&self.typed, self.stack, bound))?
    }

    pub(crate) fn warn_once(&self, reason: &Reason) {
        if reason.is_a_fault() && !self.warned.swap(true, Ordering::Relaxed) {
            log::fault(self.site, reason);
        }
    }
}
