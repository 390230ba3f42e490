//! A place in the user's source where `offload!` stands, and what is known of it for each set of types.

use std::any::TypeId;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use offload_descriptor::{Descriptor, Position, SpanId, decode};
use offload_jit::{Estimate, Precision, TypedRegion};
use once_cell::race::{OnceBool, OnceBox};
use once_cell::sync::OnceCell;

use crate::bind::Layouts;
use crate::call::Call;
use crate::capture::link::{Types, link};
use crate::choice::Chooser;
use crate::compiler;
use crate::cuda::Executable;
use crate::explain::{self, Location};
use crate::reason::Reason;
use crate::report::{self, Record, log};
use crate::settings::{Config, Target};
use crate::verify::Verdicts;
use crate::warm_up;

/// The static that each expansion declares. All instances of a generic function share it.
#[derive(Debug)]
pub struct Site {
    file: &'static str,
    line: u32,
    descriptor: &'static [u8],
    positions: &'static [u8],
    /// A list that only grows. No thread waits for another here, so a forked child cannot hang.
    instances: OnceBox<Instance>,
}

#[derive(Debug)]
struct Instance {
    key: TypeId,
    region: Result<Region, Reason>,
    next: OnceBox<Instance>,
}

/// A site with one set of types, which the compiler may take.
#[derive(Debug)]
pub(crate) struct Region {
    pub(crate) site: &'static Site,
    pub(crate) typed: TypedRegion,
    pub(crate) layouts: Layouts,
    pub(crate) estimate: Estimate,
    pub(crate) precision: Precision,
    pub(crate) on_cuda: OnceCell<Result<Executable, Reason>>,
    pub(crate) on_cpu: OnceCell<Result<crate::cpu::Executable, Reason>>,
    pub(crate) chooser: Chooser,
    pub(crate) verdicts: Verdicts,
    /// Whether some capture is a resident array. The first call finds out.
    pub(crate) has_residents: OnceBool,
    warned: AtomicBool,
}

impl Region {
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

impl Site {
    pub const fn new(file: &'static str, line: u32, descriptor: &'static [u8], positions: &'static [u8]) -> Self {
        Self { file, line, descriptor, positions, instances: OnceBox::new() }
    }

    /// A call of a region whose syntax the macro could not translate.
    #[inline]
    pub fn stay_plain(&'static self) {
        if Config::current().is_watched() || warm_up::is_active() {
            self.enter(|| (), Types::default);
        }
    }

    /// Starts a call. After `None`, no capture may be evaluated early.
    ///
    /// The type of `Key` tells the instances of a generic function apart.
    #[inline]
    pub fn enter<Key>(&'static self, _: Key, types: impl Fn() -> Types) -> Option<Call> {
        let config = Config::current();
        let reason = match config.target {
            Target::Plain => &Reason::Asked,
            Target::Auto | Target::Cuda | Target::Cpu => match &self.instance(typeid::of::<Key>(), &types).region {
                Ok(region) => return Some(Call::new(region, config)),
                Err(reason) => reason,
            },
        };
        if config.is_watched() || warm_up::is_active() {
            self.report_refusal(reason);
        }
        None
    }

    #[cold]
    fn report_refusal(&self, reason: &Reason) {
        explain::refused(self, reason);
        warm_up::refused(self, reason);
        report::call(self, &Record::default(), Err(reason));
    }

    #[inline]
    fn instance(&'static self, key: TypeId, types: &dyn Fn() -> Types) -> &'static Instance {
        let mut link = &self.instances;
        loop {
            let instance = link.get().unwrap_or_else(|| self.append(link, key, types));
            if instance.key == key {
                return instance;
            }
            link = &instance.next;
        }
    }

    /// Returns another instance if another thread fills the link first.
    #[cold]
    fn append(
        &'static self,
        link: &'static OnceBox<Instance>,
        key: TypeId,
        types: &dyn Fn() -> Types,
    ) -> &'static Instance {
        link.get_or_init(|| {
            let types = types();
            let region = compiler::isolated(|| self.region(types)).and_then(|region| region);
            if let Some(fault) = region.as_ref().err().filter(|reason| reason.is_a_fault()) {
                log::fault(self, fault);
            }
            Instance { key, region, next: OnceBox::new() }.into()
        })
    }

    fn region(&'static self, types: Types) -> Result<Region, Reason> {
        let region = match decode(self.descriptor).ok_or_else(|| Reason::bug("a descriptor cannot be read"))? {
            Descriptor::Translated(region) => region,
            Descriptor::Unsupported { what, span } => return Err(Reason::unsupported(what, span)),
        };
        let (typed, roots) = link(region, &types)?;
        let (estimate, captures, precision) = offload_jit::estimate(&typed)?;
        let layouts = Layouts::new(&captures, roots, &typed)?;
        let chooser = Chooser::new(&estimate, &layouts);
        Ok(Region {
            site: self,
            layouts,
            typed,
            estimate,
            precision,
            on_cuda: OnceCell::new(),
            on_cpu: OnceCell::new(),
            chooser,
            verdicts: Verdicts::default(),
            has_residents: OnceBool::new(),
            warned: AtomicBool::new(false),
        })
    }

    /// The reason, after the place in the user's source that it is about.
    pub(crate) fn explain(&self, reason: &Reason) -> String {
        format!("{}: {reason}", self.locate(reason.span()))
    }

    /// Without a span, the region's first line.
    pub(crate) fn locate(&self, span: Option<SpanId>) -> Location {
        match span.and_then(|span| decode::<Vec<Position>>(self.positions)?.get(span.index()).copied()) {
            Some(Position { line, column }) => Location { file: self.file, line, column: Some(column) },
            None => Location { file: self.file, line: self.line, column: None },
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}
