//! What a call should cost, before anything has been observed of its region. Times are nanoseconds.

use crate::rates;

/// Making the context current, and waiting for the device.
const CALL: f64 = 8_000.0;
const LAUNCH: f64 = 4_000.0;
/// Apart from its bytes.
const COPY: f64 = 8_000.0;
/// One estimated operation in one thread.
pub(crate) const OPERATION: f64 = 4.0;
/// What a call of the CPU's kernels takes beside the part that is timed.
pub(super) const CPU_PREPARATION: f64 = 500.0;
const CPU_CALL: f64 = 1_000.0;
const CPU_OPERATION: f64 = 0.05;
/// Several times what one takes, since the loop as written may be several times quicker than its own model.
const CPU_LAUNCH: f64 = 500.0;
/// To save a byte, or to touch one of fresh scratch memory.
const CPU_BYTE: f64 = 0.15;
/// No loop as written does an operation quicker than this, however well it is vectorised.
pub(super) const QUICKEST_OPERATION: f64 = 0.015;
/// More threads than this for each multiprocessor make it no faster.
const SATURATING_THREADS: u64 = 256;

pub(crate) fn threads_at_once(multiprocessors: u32) -> u64 {
    SATURATING_THREADS * u64::from(multiprocessors)
}

/// What a call of the CPU's kernels takes beside its operations. It is nothing until they have been compiled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CpuOverhead {
    pub(crate) launches: u64,
    /// Saved for a replay, or taken as scratch memory.
    pub(crate) bytes: u64,
}

impl CpuOverhead {
    /// Hopeful about the operations, so that the kernels are tried once and then judged by their own times.
    pub(super) fn time(self, operations: u64) -> f64 {
        CPU_CALL + CPU_LAUNCH * self.launches as f64 + CPU_BYTE * self.bytes as f64 + CPU_OPERATION * operations as f64
    }
}

/// What a call asks of the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    pub(crate) launches: u64,
    /// On average over the time of all launches. At least one.
    pub(crate) busy_threads: f64,
    pub(crate) copies: u64,
    /// Copied in either direction, at every call.
    pub(crate) bytes: u64,
    /// Copied to resident arrays, where later calls may find them.
    pub(crate) resident_bytes: u64,
}

impl Demand {
    /// Without the copies to resident arrays.
    pub(super) fn time(&self, operations: u64) -> f64 {
        let overhead = CALL + LAUNCH * self.launches as f64 + COPY * self.copies as f64;
        overhead + rates::BUS.nanoseconds(self.bytes) + OPERATION * operations as f64 / self.busy_threads
    }
}
