//! Primary contexts, and which one is current on each thread.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Driver, Handle};
use crate::error::{Error, HandleKind, Status};

#[derive(Clone, Debug, Default)]
pub struct Device {
    retains: u32,
    /// The error that every call gives from now on.
    pub sticky: Option<Status>,
    /// What the driver has set aside for the local memory of all threads that could run at once. It never shrinks.
    pub local_reserve_bytes: u64,
}

/// For each thread, the devices whose contexts it has pushed.
#[derive(Debug, Default)]
pub struct Stacks(HashMap<u64, Vec<usize>>);

impl Stacks {
    fn top(&self) -> Option<usize> {
        self.0.get(&thread_number())?.last().copied()
    }

    fn push(&mut self, device: usize) {
        self.0.entry(thread_number()).or_default().push(device);
    }

    fn pop(&mut self) -> Option<usize> {
        let mut stack = self.0.remove(&thread_number())?;
        let top = stack.pop();
        if !stack.is_empty() {
            self.0.insert(thread_number(), stack);
        }
        top
    }
}

/// Unlike `thread::current`, this works in the destructors that run as a thread ends.
fn thread_number() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = THREADS.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

fn context_of(device: usize) -> Handle {
    Handle::numbered(HandleKind::Context, device)
}

impl Driver {
    /// `cuDevicePrimaryCtxRetain`, which does not make the context current.
    pub fn retain_context(&mut self, ordinal: i32) -> Result<Handle, Error> {
        let device = self.device(ordinal)?;
        if self.settings.busy.contains(&device) {
            return Err(Error::Busy);
        }
        self.devices[device].retains += 1;
        Ok(context_of(device))
    }

    /// `cuDevicePrimaryCtxRelease`. The last release destroys all that the context holds.
    pub fn release_context(&mut self, ordinal: i32) -> Result<(), Error> {
        let device = self.device(ordinal)?;
        let retains = &mut self.devices[device].retains;
        *retains = retains.checked_sub(1).ok_or(Error::BadHandle(HandleKind::Context))?;
        if *retains == 0 { self.reset_context(ordinal) } else { Ok(()) }
    }

    pub(crate) fn reset_context(&mut self, ordinal: i32) -> Result<(), Error> {
        let device = self.device(ordinal)?;
        self.objects.destroy_all(device);
        self.heap.free_device(device);
        self.devices[device].local_reserve_bytes = 0;
        Ok(())
    }

    /// `cuCtxPushCurrent`.
    pub fn push_context(&mut self, context: Handle) -> Result<(), Error> {
        self.device_of(context).map(|device| self.stacks.push(device))
    }

    /// `cuCtxPopCurrent`.
    pub fn pop_context(&mut self) -> Result<Handle, Error> {
        self.device_count()?;
        self.stacks.pop().map(context_of).ok_or(Error::NoContext)
    }

    /// Replaces the top of the stack, or with a null context pops it.
    pub(crate) fn set_context(&mut self, context: Handle) -> Result<(), Error> {
        self.device_count()?;
        let device = (context != Handle::NULL).then(|| self.device_of(context)).transpose()?;
        self.stacks.pop();
        device.into_iter().for_each(|device| self.stacks.push(device));
        Ok(())
    }

    pub(crate) fn current_context(&self) -> Result<Handle, Error> {
        self.device_count()?;
        Ok(self.stacks.top().map_or(Handle::NULL, context_of))
    }

    /// The device of the current context, if that is fit for work.
    pub(crate) fn current_device(&self) -> Result<usize, Error> {
        self.device_count()?;
        let device = self.stacks.top().ok_or(Error::NoContext)?;
        match self.devices[device] {
            Device { retains: 0, .. } => Err(Error::BadHandle(HandleKind::Context)),
            Device { sticky: Some(status), .. } => Err(Error::Poisoned(status)),
            _ => Ok(device),
        }
    }

    pub(crate) fn device_of(&self, context: Handle) -> Result<usize, Error> {
        let is_named = |&device: &usize| context_of(device) == context && self.devices[device].retains > 0;
        (0..self.device_count()?).find(is_named).ok_or(Error::BadHandle(HandleKind::Context))
    }
}
