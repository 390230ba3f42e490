//! A place in the user's source where `offload!` stands, and what is known of it for each set of types.

use std::any::TypeId;

use once_cell::race::OnceBox;

use crate::call::Call;
use crate::capture::link::Types;
use crate::kernels::Instance;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, log};
use crate::settings::{Config, Target};
use crate::source::Source;
use crate::{compiler, explain, outcome, warm_up, watch};

/// The static that each expansion declares. All instances of a generic function share it.
#[derive(Debug)]
pub struct Site {
    source: Source,
    descriptor: &'static [u8],
    /// A list that only grows. No thread waits for another here, so a forked child cannot hang.
    instances: OnceBox<Entry>,
}

#[derive(Debug)]
struct Entry {
    key: TypeId,
    instance: Result<Instance, Reason>,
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
            Target::Auto | Target::Cuda | Target::Cpu => match &self.entry(typeid::of::<Key>(), &types).instance {
                Ok(instance) => return Some(Call::new(instance, config)),
                Err(reason) => reason,
            },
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
    fn entry(&'static self, key: TypeId, types: &dyn Fn() -> Types) -> &'static Entry {
        let mut link = &self.instances;
        loop {
            let entry = link.get().unwrap_or_else(|| self.append(link, key, types));
            if entry.key == key {
                return entry;
            }
            link = &entry.next;
        }
    }

    /// Returns another entry if another thread fills the link first.
    #[cold]
    fn append(&'static self, link: &'static OnceBox<Entry>, key: TypeId, types: &dyn Fn() -> Types) -> &'static Entry {
        link.get_or_init(|| {
            let types = types();
            let region =
                compiler::isolated(|| Region::new(&self.source, self.descriptor, &types)).and_then(|region| region);
            if let Some(fault) = region.as_ref().err().filter(|reason| reason.is_a_fault()) {
                log::fault(&self.source, fault);
            }
            Entry { key, instance: region.map(Instance::new), next: OnceBox::new() }.into()
        })
    }
}
