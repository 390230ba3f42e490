//! Which work on one stream is sure to come before which on another.
//!
//! The simulator does all work at once, so a missing wait changes no value here. It is found instead: each stream has a
//! vector clock, and work must be ordered after all earlier work that touches the same bytes, unless both only read.

use std::collections::HashMap;

use super::Handle;
use crate::error::Error;
use crate::memory::Touch;

/// A stream of a device. The null handle is the device's default stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    pub device: usize,
    pub stream: Handle,
}

/// For each stream, how much of its work is known to be done.
#[derive(Clone, Debug, Default)]
pub struct Progress(HashMap<Queue, u64>);

impl Progress {
    fn of(&self, queue: Queue) -> u64 {
        self.0.get(&queue).copied().unwrap_or(0)
    }

    fn join(&mut self, other: &Self) {
        for (&queue, &count) in &other.0 {
            self.0.insert(queue, count.max(self.of(queue)));
        }
    }
}

/// One piece of work: the `count`th on its stream.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    queue: Queue,
    count: u64,
}

#[derive(Debug, Default)]
struct Timeline {
    /// What the stream's latest work comes after, and that work itself.
    progress: Progress,
    /// Whether the stream and the default stream wait for each other.
    is_blocking: bool,
    /// What its work has touched that the host has not waited for, and which piece last did.
    touches: HashMap<Touch, u64>,
}

#[derive(Debug, Default)]
pub struct Order {
    /// What the host has waited for. Its threads count as one.
    host: Progress,
    timelines: HashMap<Queue, Timeline>,
}

impl Order {
    pub fn make_blocking(&mut self, queue: Queue) {
        self.timelines.entry(queue).or_default().is_blocking = true;
    }

    /// What work that is submitted to the stream now comes after.
    pub fn before_next(&self, queue: Queue) -> Progress {
        let is_blocking = self.timelines.get(&queue).is_some_and(|timeline| timeline.is_blocking);
        let mut progress = self.host.clone();
        for (&other, timeline) in self.timelines.iter().filter(|(other, _)| other.device == queue.device) {
            let is_implied =
                (queue.stream == Handle::NULL && timeline.is_blocking) || (other.stream == Handle::NULL && is_blocking);
            if other == queue || is_implied {
                progress.join(&timeline.progress);
            }
        }
        progress
    }

    /// Adds a piece of work, unless it is not ordered after one that it conflicts with.
    pub fn submit(&mut self, queue: Queue, touches: Vec<Touch>) -> Result<Ticket, Error> {
        let mut progress = self.before_next(queue);
        for (&other, timeline) in self.timelines.iter().filter(|(other, _)| **other != queue) {
            let unordered = timeline.touches.iter().filter(|(_, count)| **count > progress.of(other));
            let conflicts =
                unordered.flat_map(|(earlier, _)| touches.iter().filter_map(|it| it.conflict_with(earlier)));
            if let Some(address) = conflicts.min() {
                return Err(Error::MissingWait(address));
            }
        }
        let count = progress.of(queue) + 1;
        progress.0.insert(queue, count);
        let timeline = self.timelines.entry(queue).or_default();
        timeline.progress = progress;
        timeline.touches.extend(touches.into_iter().map(|touch| (touch, count)));
        Ok(Ticket { queue, count })
    }

    pub fn stream_waits_for(&mut self, queue: Queue, progress: &Progress) {
        self.timelines.entry(queue).or_default().progress.join(progress);
    }

    pub fn host_waits_for(&mut self, progress: &Progress) {
        self.host.join(progress);
        for (&queue, timeline) in &mut self.timelines {
            let done = self.host.of(queue);
            timeline.touches.retain(|_, count| *count > done);
        }
    }

    pub fn host_waits_for_device(&mut self, device: usize) {
        let mut all = Progress::default();
        let timelines = self.timelines.iter().filter(|(queue, _)| queue.device == device);
        timelines.for_each(|(_, timeline)| all.join(&timeline.progress));
        self.host_waits_for(&all);
    }

    pub fn host_has_waited_for(&self, ticket: Ticket) -> bool {
        self.host.of(ticket.queue) >= ticket.count
    }
}
