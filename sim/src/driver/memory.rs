//! Allocations and copies.

use std::collections::HashMap;

use super::Driver;
use super::order::Ticket;
use crate::error::Error;
use crate::limits;
use crate::memory::{AccessKind, Owner};

const PAGE_BYTES: usize = 4096;

/// Pinned host memory, by the address that the caller was given.
#[derive(Debug, Default)]
pub struct Pinned(HashMap<usize, Vec<u8>>);

/// A copy that the host has not waited for.
#[derive(Debug)]
pub struct InFlight {
    pub ticket: Ticket,
    pub rows: Vec<HostRow>,
}

/// Bytes that are yet to land on the host, or that must stay as they are there.
#[derive(Debug)]
pub struct HostRow {
    pub is_destination: bool,
    /// Its provenance is exposed.
    pub address: usize,
    pub bytes: Vec<u8>,
}

/// The shape of one side of a two-dimensional copy.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub width_bytes: usize,
    pub count: usize,
    pub pitch: usize,
}

impl Rows {
    /// Where each row starts, from the first.
    pub fn offsets(self) -> Result<impl Iterator<Item = usize>, Error> {
        if !(self.width_bytes..=limits::COPY_PITCH).contains(&self.pitch) {
            return Err(Error::BadArgument("pitch"));
        }
        Ok((0..self.count).map(move |row| row * self.pitch))
    }
}

impl Driver {
    /// `cuMemAlloc`.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        let (device, (free, _)) = (self.current_device()?, self.memory_info()?);
        match bytes {
            0 => Err(Error::EmptyAllocation),
            _ if bytes as u64 > free => Err(Error::OutOfMemory),
            _ => self.heap.allocate(device, Owner::Caller, bytes),
        }
    }

    /// `cuMemFree`, which waits for the device.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        self.wait_for_device()?;
        if address == 0 { Ok(()) } else { self.heap.free(Owner::Caller, address) }
    }

    /// The free and the total bytes of the current device.
    pub(crate) fn memory_info(&self) -> Result<(u64, u64), Error> {
        let (total, device) = (self.settings.memory_bytes, self.current_device()?);
        Ok((total - self.heap.used_bytes(device) - self.devices[device].local_reserve_bytes, total))
    }

    /// `cuMemcpyHtoD`.
    pub fn copy_to_device(&mut self, address: u64, source: &[u8]) -> Result<(), Error> {
        self.destination(address, source.len()).map(|bytes| bytes.copy_from_slice(source))
    }

    /// `cuMemcpyDtoH`: the bytes to copy, all of which must have been written.
    pub fn copy_to_host(&mut self, address: u64, bytes: usize) -> Result<&[u8], Error> {
        self.current_device()?;
        if bytes == 0 {
            return Ok(&[]);
        }
        let (buffer, range) = self.heap.span(address, bytes, AccessKind::Read)?;
        if let Some(offset) = buffer.unwritten(range.clone()).next() {
            return Err(Error::CopyOfUninitialised(address + (offset - range.start) as u64));
        }
        Ok(buffer.bytes(range))
    }

    /// `cuMemcpyDtoD`. Unwritten bytes may be copied, and are unwritten at the destination too.
    pub fn copy_on_device(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), Error> {
        self.current_device()?;
        if bytes == 0 {
            return Ok(());
        }
        let (source, range) = self.heap.span(from, bytes, AccessKind::Read)?;
        let holes: Vec<_> = source.unwritten(range.clone()).map(|offset| offset - range.start).collect();
        let contents = source.bytes(range).to_vec();
        let (destination, range) = self.heap.span(to, bytes, AccessKind::Write)?;
        if to.abs_diff(from) < bytes as u64 {
            return Err(Error::BadArgument("the source and the destination overlap"));
        }
        destination.overwrite(range.clone()).copy_from_slice(&contents);
        holes.into_iter().for_each(|hole| destination.mark_unwritten(range.start + hole..range.start + hole + 1));
        Ok(())
    }

    /// `cuMemsetD8` and its wider kin: `count` copies of `element`.
    pub fn fill<const WIDTH: usize>(&mut self, address: u64, element: [u8; WIDTH], count: usize) -> Result<(), Error> {
        if !address.is_multiple_of(WIDTH as u64) {
            return Err(Error::BadArgument("the address is misaligned"));
        }
        self.destination(address, count.saturating_mul(WIDTH))?.as_chunks_mut().0.fill(element);
        Ok(())
    }

    fn destination(&mut self, address: u64, bytes: usize) -> Result<&mut [u8], Error> {
        self.current_device()?;
        if bytes == 0 { Ok(&mut []) } else { self.heap.overwrite(address, bytes) }
    }

    pub(crate) fn allocate_pinned(&mut self, bytes: usize) -> Result<*mut u8, Error> {
        self.current_device()?;
        if bytes == 0 {
            return Err(Error::EmptyAllocation);
        }
        let mut storage = Vec::<u8>::new();
        storage.try_reserve_exact(bytes.saturating_add(PAGE_BYTES)).map_err(|_| Error::OutOfMemory)?;
        let start = storage.as_mut_ptr().map_addr(|address| address.next_multiple_of(PAGE_BYTES));
        self.pinned.0.insert(start.addr(), storage);
        Ok(start)
    }

    pub(crate) fn is_pinned(&self, address: usize, bytes: usize) -> bool {
        let holds = |(&start, storage): (&usize, &Vec<u8>)| {
            start <= address && address + bytes <= storage.as_ptr().addr() + storage.capacity()
        };
        self.pinned.0.iter().any(holds)
    }

    pub(crate) fn free_pinned(&mut self, address: usize) -> Result<(), Error> {
        self.wait_for_device()?;
        if address == 0 || self.pinned.0.remove(&address).is_some() {
            Ok(())
        } else {
            Err(Error::BadFree(address as u64))
        }
    }
}
