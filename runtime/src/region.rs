//! A site with one set of types, which the compiler may take, and what its calls have shown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use offload_descriptor::{Descriptor, decode};
use offload_jit::{Estimate, Interrupt, Precision, TypedRegion};
use once_cell::race::OnceBool;

use crate::bind::Layouts;
use crate::capture::link::{Types, link};
use crate::choice::Chooser;
use crate::compiler::{self, Stack};
use crate::reason::Reason;
use crate::report::log;
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::task;
use crate::verdicts::Verdicts;

#[derive(Debug)]
pub(crate) struct Region {
    pub(crate) site: &'static Source,
    pub(crate) typed: Arc<TypedRegion>,
    pub(crate) stack: Stack,
    pub(crate) layouts: Layouts,
    pub(crate) estimate: Estimate,
    pub(crate) precision: Precision,
    pub(crate) chooser: Chooser,
    pub(crate) verdicts: Verdicts,
    /// Whether some capture is a resident array. The first call finds out.
    pub(crate) has_residents: OnceBool,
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
            Descriptor::Unsupported { what, span } => return Err(Reason::unsupported(what, span)),
        };
        let (typed, roots) = link(syntax, types)?;
        let Some((estimate, captures, precision)) = compiler::estimate(&typed, stack, interrupt)? else {
            return Ok(None);
        };
        let layouts = Layouts::new(&captures, roots, &typed)?;
        let chooser = Chooser::new(&estimate, &layouts);
        Ok(Some(Self {
            site,
            layouts,
            typed: typed.into(),
            stack,
            estimate,
            precision,
            chooser,
            verdicts: Verdicts::new(site, precision),
            has_residents: OnceBool::new(),
            warned: AtomicBool::new(false),
        }))
    }

    /// One thread of a GPU is slower than the host, but may be quicker than fetching the data.
    pub(crate) fn may_run_serially(&self) -> bool {
        Config::current().target != Target::Auto || self.has_residents.get() == Some(true)
    }

    pub(crate) fn warn_once(&self, reason: &Reason) {
        if reason.is_a_fault() && !self.warned.swap(true, Ordering::Relaxed) {
            log::fault(self.site, reason);
        }
    }
}
