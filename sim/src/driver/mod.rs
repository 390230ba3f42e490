//! The driver's state and rules, in safe Rust.

mod attributes;
mod contexts;
mod cubins;
mod graphs;
mod launch;
mod memory;
mod modules;
mod objects;
mod order;
mod settings;
mod streams;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub(crate) use memory::{HostRow, InFlight, Rows};
pub use objects::Handle;
pub use settings::Settings;

use self::contexts::{Device, Stacks};
use self::memory::Pinned;
use self::objects::Objects;
use self::order::Order;
use crate::error::{Error, Status};
use crate::exec::Machine;
use crate::memory::Heap;
use crate::report;

/// A machine with H100s. Every operation has finished when its call returns.
#[derive(Debug)]
pub struct Driver {
    settings: Settings,
    calls: u64,
    initialised: bool,
    devices: Vec<Device>,
    stacks: Stacks,
    objects: Objects,
    heap: Heap,
    pinned: Pinned,
    machine: Machine,
    order: Order,
    in_flight: Vec<InFlight>,
}

impl Driver {
    /// A driver as it is before `cuInit`.
    pub fn new(settings: Settings) -> Self {
        Self {
            devices: vec![Device::default(); settings.devices],
            settings,
            calls: 0,
            initialised: false,
            stacks: Stacks::default(),
            objects: Objects::default(),
            heap: Heap::default(),
            pinned: Pinned::default(),
            machine: Machine::default(),
            order: Order::default(),
            in_flight: Vec::new(),
        }
    }

    /// Does `work` as the entry point `name`: counts the call, fails it on demand, and reports a mistake.
    pub fn call<T>(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.calls += 1;
        if self.settings.failing_call == Some(self.calls) {
            let usual = if name.contains("Alloc") { Status::OutOfMemory } else { Status::Unknown };
            let status = self.settings.failure.unwrap_or(usual);
            if status.is_sticky() {
                self.devices.iter_mut().for_each(|device| device.sticky = Some(status));
                // A context that is lost finishes no copy.
                self.in_flight.clear();
            }
            return Err(Error::Injected(status));
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(Error::Bug(message.unwrap_or_default().to_owned()))
        });
        outcome.inspect_err(|error| {
            if error.is_mistake() {
                report::mistake(self.settings.report.as_deref(), name, error);
            }
        })
    }

    /// `cuInit`.
    pub fn init(&mut self) -> Result<(), Error> {
        self.initialised = !self.devices.is_empty();
        if self.initialised { Ok(()) } else { Err(Error::NoDevice) }
    }

    /// Spoils bytes on their way to the host, if the settings ask for that.
    pub(crate) fn garble(&self, bytes: &mut [u8]) {
        if let Some(byte) = self.settings.garble {
            bytes.fill(byte);
        }
    }

    pub(crate) fn start_copy(&mut self, copy: InFlight) {
        self.in_flight.push(copy);
    }

    pub(crate) fn take_finished_copies(&mut self) -> Vec<HostRow> {
        let finished = self.in_flight.extract_if(.., |copy| self.order.host_has_waited_for(copy.ticket));
        finished.flat_map(|copy| copy.rows).collect()
    }

    pub(crate) fn device_count(&self) -> Result<usize, Error> {
        if self.initialised { Ok(self.devices.len()) } else { Err(Error::NotInitialised) }
    }

    pub(crate) fn device(&self, ordinal: i32) -> Result<usize, Error> {
        let count = self.device_count()?;
        usize::try_from(ordinal).ok().filter(|&index| index < count).ok_or(Error::NoSuchDevice(ordinal))
    }
}
