//! Streams and events. Work is done as it is submitted, so there is never anything to wait for.

use std::time::Instant;

use super::objects::{Event, Stream};
use super::{Driver, Handle};
use crate::error::{Error, HandleKind};

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const BUILT_IN_STREAMS: [Handle; 3] = [Handle::NULL, Handle(1), Handle(2)];

impl Driver {
    pub(crate) fn create_stream(&mut self) -> Result<Handle, Error> {
        let device = self.current_device()?;
        Ok(self.objects.streams.insert(device, Stream))
    }

    pub(crate) fn destroy_stream(&mut self, stream: Handle) -> Result<(), Error> {
        self.objects.streams.remove(stream).map(drop)
    }

    /// Checks that the current context can submit work to the stream.
    pub(crate) fn check_stream(&mut self, stream: Handle) -> Result<(), Error> {
        let device = self.current_device()?;
        if BUILT_IN_STREAMS.contains(&stream) { Ok(()) } else { self.objects.streams.get(device, stream).map(drop) }
    }

    pub(crate) fn create_event(&mut self) -> Result<Handle, Error> {
        let device = self.current_device()?;
        Ok(self.objects.events.insert(device, Event { recorded: None }))
    }

    pub(crate) fn destroy_event(&mut self, event: Handle) -> Result<(), Error> {
        self.objects.events.remove(event).map(drop)
    }

    pub(crate) fn record_event(&mut self, event: Handle, stream: Handle) -> Result<(), Error> {
        self.check_stream(stream)?;
        let device = self.current_device()?;
        self.objects.events.get(device, event)?.recorded = Some(Instant::now());
        Ok(())
    }

    /// Any context may wait for an event.
    pub(crate) fn check_event(&mut self, event: Handle) -> Result<(), Error> {
        self.current_device()?;
        self.objects.events.get_any(event).map(drop)
    }

    /// Milliseconds of the host's time, which says nothing about a GPU's.
    pub(crate) fn elapsed_time(&mut self, start: Handle, end: Handle) -> Result<f32, Error> {
        let mut time = |event| self.objects.events.get_any(event)?.recorded.ok_or(Error::BadHandle(HandleKind::Event));
        let (start, end) = (time(start)?, time(end)?);
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}
