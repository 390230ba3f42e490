//! The allocations of all devices, in one address space.

use std::ops::Range;

use super::{AccessKind, Buffer};
use crate::error::Error;

const FIRST_ADDRESS: u64 = 0x2000 << 32;
const ALIGNMENT: u64 = 256;
/// Unmapped bytes between allocations, so that an overrun meets no neighbour.
const GAP: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// From `cuMemAlloc`; counts against the device's memory.
    Caller,
    /// A variable of a loaded module.
    Module,
}

#[derive(Debug)]
pub struct Allocation {
    pub address: u64,
    pub device: usize,
    pub owner: Owner,
    pub buffer: Buffer,
}

/// The addresses from the first to the last that some work read, or changed, in one allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    addresses: Range<u64>,
    changes: bool,
}

impl Touch {
    /// The first address at which the order of the two matters.
    pub fn conflict_with(&self, other: &Self) -> Option<u64> {
        let common = self.addresses.start.max(other.addresses.start)..self.addresses.end.min(other.addresses.end);
        ((self.changes || other.changes) && !common.is_empty()).then_some(common.start)
    }
}

/// Addresses are never reused, so a use after free is always out of bounds.
#[derive(Debug, Default)]
pub struct Heap {
    /// In the order of their addresses.
    allocations: Vec<Allocation>,
    addresses_used: u64,
}

impl Heap {
    pub fn allocate(&mut self, device: usize, owner: Owner, bytes: usize) -> Result<u64, Error> {
        let buffer = Buffer::new(bytes).ok_or(Error::OutOfMemory)?;
        let address = FIRST_ADDRESS + self.addresses_used;
        self.addresses_used += (bytes as u64).next_multiple_of(ALIGNMENT) + GAP;
        self.allocations.push(Allocation { address, device, owner, buffer });
        Ok(address)
    }

    pub fn free(&mut self, owner: Owner, address: u64) -> Result<(), Error> {
        match self.allocations.binary_search_by_key(&address, |allocation| allocation.address) {
            Ok(index) if self.allocations[index].owner == owner => {
                self.allocations.remove(index);
                Ok(())
            }
            _ => Err(Error::BadFree(address)),
        }
    }

    pub fn free_device(&mut self, device: usize) {
        self.allocations.retain(|allocation| allocation.device != device);
    }

    pub fn used_bytes(&self, device: usize) -> u64 {
        let counted = self.allocations.iter().filter(|each| each.device == device && each.owner == Owner::Caller);
        counted.map(|allocation| allocation.buffer.len() as u64).sum()
    }

    /// The last allocation that starts at or before `address`. It may end before it, too.
    #[inline]
    pub fn nearest(&mut self, address: u64) -> Option<&mut Allocation> {
        let index = self.allocations.partition_point(|allocation| allocation.address <= address);
        self.allocations[..index].last_mut()
    }

    /// The buffer that holds all of `bytes` bytes at `address`, and where they lie in it.
    pub fn span(&mut self, address: u64, bytes: usize, kind: AccessKind) -> Result<(&mut Buffer, Range<usize>), Error> {
        let span = self.nearest(address).and_then(|allocation| {
            let start = (address - allocation.address) as usize;
            let end = start.checked_add(bytes).filter(|&end| end <= allocation.buffer.len())?;
            allocation.buffer.note_touch(kind, start..end);
            Some((&mut allocation.buffer, start..end))
        });
        span.ok_or(Error::CopyOutOfBounds { address, bytes })
    }

    pub fn overwrite(&mut self, address: u64, bytes: usize) -> Result<&mut [u8], Error> {
        self.span(address, bytes, AccessKind::Write).map(|(buffer, range)| buffer.overwrite(range))
    }

    /// What has been touched since the last call.
    pub fn take_touches(&mut self) -> Vec<Touch> {
        let mut touches = Vec::new();
        for Allocation { address, buffer, .. } in &mut self.allocations {
            for (changes, range) in buffer.take_touched() {
                touches.push(Touch { addresses: *address + range.start as u64..*address + range.end as u64, changes });
            }
        }
        touches
    }
}
