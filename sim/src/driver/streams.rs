//! Streams and events. Work is done as it is submitted, and `order` checks that it need not have waited.

use std::time::Instant;

use super::objects::{Event, Stream};
use super::order::{Progress, Queue, Ticket};
use super::{Driver, Handle};
use crate::error::{Error, HandleKind};

const LEGACY_STREAM: Handle = Handle(1);
const PER_THREAD_STREAM: Handle = Handle(2);
/// `CU_STREAM_NON_BLOCKING`
const NON_BLOCKING: u32 = 1;

impl Driver {
    /// `cuStreamCreate`.
    pub fn create_stream(&mut self, flags: u32) -> Result<Handle, Error> {
        let device = self.current_device()?;
        let stream = self.objects.streams.insert(device, Stream);
        if flags & NON_BLOCKING == 0 {
            self.order.make_blocking(Queue { device, stream });
        }
        Ok(stream)
    }

    pub(crate) fn destroy_stream(&mut self, stream: Handle) -> Result<(), Error> {
        self.objects.streams.remove(stream).map(drop)
    }

    /// Fails unless the current context can submit work to the stream.
    fn queue(&mut self, stream: Handle) -> Result<Queue, Error> {
        let device = self.current_device()?;
        match stream {
            Handle::NULL | LEGACY_STREAM => return Ok(Queue { device, stream: Handle::NULL }),
            PER_THREAD_STREAM => self.order.make_blocking(Queue { device, stream }),
            _ => drop(self.objects.streams.get(device, stream)?),
        }
        Ok(Queue { device, stream })
    }

    /// Does `work` as one piece of the stream's, and fails if another stream may still be using the same bytes.
    pub fn on_stream(
        &mut self,
        stream: Handle,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.submit(stream, work).map(drop)
    }

    pub(crate) fn submit(
        &mut self,
        stream: Handle,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Ticket, Error> {
        let queue = self.queue(stream)?;
        self.heap.take_touches();
        work(self)?;
        self.order.submit(queue, self.heap.take_touches())
    }

    /// `cuStreamSynchronize`.
    pub fn wait_for_stream(&mut self, stream: Handle) -> Result<(), Error> {
        let queue = self.queue(stream)?;
        self.order.host_waits_for(&self.order.before_next(queue));
        Ok(())
    }

    /// `cuCtxSynchronize`.
    pub fn wait_for_device(&mut self) -> Result<(), Error> {
        self.current_device().map(|device| self.order.host_waits_for_device(device))
    }

    /// `cuEventCreate`.
    pub fn create_event(&mut self) -> Result<Handle, Error> {
        let device = self.current_device()?;
        Ok(self.objects.events.insert(device, Event { recorded: None, progress: Progress::default() }))
    }

    pub(crate) fn destroy_event(&mut self, event: Handle) -> Result<(), Error> {
        self.objects.events.remove(event).map(drop)
    }

    /// `cuEventRecord`.
    pub fn record_event(&mut self, event: Handle, stream: Handle) -> Result<(), Error> {
        let queue = self.queue(stream)?;
        let progress = self.order.before_next(queue);
        *self.objects.events.get(queue.device, event)? = Event { recorded: Some(Instant::now()), progress };
        Ok(())
    }

    /// `cuStreamWaitEvent`. Any context may wait for an event.
    pub fn make_stream_wait(&mut self, stream: Handle, event: Handle) -> Result<(), Error> {
        let queue = self.queue(stream)?;
        self.order.stream_waits_for(queue, &self.objects.events.get_any(event)?.progress);
        Ok(())
    }

    /// `cuEventSynchronize`.
    pub fn wait_for_event(&mut self, event: Handle) -> Result<(), Error> {
        self.current_device()?;
        self.order.host_waits_for(&self.objects.events.get_any(event)?.progress);
        Ok(())
    }

    /// Milliseconds of the host's time, which says nothing about a GPU's.
    pub(crate) fn elapsed_time(&mut self, start: Handle, end: Handle) -> Result<f32, Error> {
        let mut time = |event| self.objects.events.get_any(event)?.recorded.ok_or(Error::BadHandle(HandleKind::Event));
        let (start, end) = (time(start)?, time(end)?);
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}
