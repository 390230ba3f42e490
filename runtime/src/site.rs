//! A place in the user's source where `offload!` stands, and what is known of it for each set of types.

use std::any::TypeId;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use once_cell::race::OnceBox;
use once_cell::sync::OnceCell;

use crate::call::Call;
use crate::capture::link::Types;
use crate::driver::DriverError;
use crate::instance::Instance;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, log};
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::task::{self, Awaited};
use crate::{explain, outcome, warm_up, watch};

/// Under `auto`, a first call waits no longer than this to learn how long it is.
const PATIENCE: Duration = Duration::from_millis(250);

/// The static that each expansion declares. All instances of a generic function share it.
#[derive(Debug)]
pub struct Site {
    source: Source,
    descriptor: &'static [u8],
    /// A list that only grows.
    instances: OnceBox<Entry>,
}

#[derive(Debug)]
struct Entry {
    key: TypeId,
    instance: OnceCell<Result<Instance, Reason>>,
    first_called: Instant,
    /// The process that has set out to make the instance, or zero.
    maker: AtomicU32,
    is_made: Awaited<()>,
    next: OnceBox<Entry>,
}

impl Site {
    pub const fn new(file: &'static str, line: u32, descriptor: &'static [u8], positions: &'static [u8]) -> Self {
        Self { source: Source::new(file, line, positions), descriptor, instances: OnceBox::new() }
    }

    /// A call of a region whose syntax the macro could not translate.
    #[inline]
    pub fn stay_plain(&'static self) {
        if Config::current().is_watched() || watch::is_active() {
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
            Target::Auto | Target::Cuda | Target::OpenCl | Target::Cpu => {
                let entry = self.entry(typeid::of::<Key>());
                match entry.instance.get().unwrap_or_else(|| self.make(entry, &types)) {
                    Ok(instance) => return Some(Call::new(instance, config)),
                    Err(reason) => reason,
                }
            }
        };
        if config.is_watched() || watch::is_active() {
            self.report_refusal(reason);
        }
        None
    }

    #[cold]
    fn report_refusal(&self, reason: &Reason) {
        explain::refused(&self.source, reason);
        warm_up::refused(&self.source, reason);
        outcome::report(&self.source, &Record::default(), Err(reason));
    }

    #[inline]
    fn entry(&'static self, key: TypeId) -> &'static Entry {
        let mut link = &self.instances;
        loop {
            let entry = link.get().unwrap_or_else(|| Entry::append(link, key));
            if entry.key == key {
                return entry;
            }
            link = &entry.next;
        }
    }

    /// The first thread to come has the instance made, and all wait for that.
    #[cold]
    fn make(&'static self, entry: &'static Entry, types: &dyn Fn() -> Types) -> &'static Result<Instance, Reason> {
        static UNDERWAY: Result<Instance, Reason> = Err(Reason::Compiling);
        static MAKER_IS_GONE: Result<Instance, Reason> = Err(Reason::Driver(DriverError::Forked));
        let config = Config::current();
        let may_go_on = config.target == Target::Auto && !config.is_watched() && !watch::is_active();
        match entry.maker.compare_exchange(0, std::process::id(), Ordering::Relaxed, Ordering::Relaxed) {
            Ok(_) => {
                let types = types();
                let make = move || self.fill(entry, Region::new(&self.source, self.descriptor, types));
                if !may_go_on {
                    make();
                } else if let Err(reason) = task::in_background(make) {
                    self.fill(entry, Err(reason));
                }
            }
            Err(maker) if maker != std::process::id() => return &MAKER_IS_GONE,
            Err(_) => {}
        }
        if may_go_on && !entry.is_made.comes_by(entry.first_called + PATIENCE) {
            &UNDERWAY
        } else {
            entry.instance.wait()
        }
    }

    fn fill(&self, entry: &Entry, region: Result<Region, Reason>) {
        if let Some(fault) = region.as_ref().err().filter(|reason| reason.is_a_fault()) {
            log::fault(&self.source, fault);
        }
        let _ = entry.instance.set(region.map(Instance::new));
        entry.is_made.set(());
    }
}

impl Entry {
    /// Returns another entry if another thread fills the link first.
    #[cold]
    fn append(link: &'static OnceBox<Self>, key: TypeId) -> &'static Self {
        let (instance, maker, is_made, next) = Default::default();
        link.get_or_init(|| Self { key, first_called: Instant::now(), instance, maker, is_made, next }.into())
    }
}
