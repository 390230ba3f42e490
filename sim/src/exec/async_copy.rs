//! `cp.async`. A copy lands as late as it may: its destination counts as uninitialised until the thread waits for it.

use std::mem;

use super::LaneFault;
use super::warp::Step;
use crate::error::FaultKind;
use crate::ir::{Address, LANES, Mask, Operand, Space, lanes_of};
use crate::memory::AccessKind;

#[derive(Debug, Default)]
pub struct AsyncCopies {
    pending: Vec<Pending>,
    /// How many groups each lane has committed.
    committed: [u32; LANES],
}

#[derive(Debug)]
struct Pending {
    lane: usize,
    group: u32,
    address: u64,
    bytes: usize,
    value: u128,
}

impl AsyncCopies {
    pub fn clear(&mut self) {
        self.pending.clear();
        self.committed = [0; LANES];
    }

    pub fn commit(&mut self, lanes: Mask) {
        lanes_of(lanes).for_each(|lane| self.committed[lane] += 1);
    }
}

impl Step<'_, '_> {
    pub(super) fn start_copies(
        &mut self,
        to: &Address,
        from: &Address,
        bytes: usize,
        source_bytes: Operand,
        lanes: Mask,
    ) -> Result<(), LaneFault> {
        let lengths = self.registers.read(source_bytes).map(|length| (length as u32 as usize).min(bytes));
        let with_length =
            |wanted| lanes_of(lanes).map(|lane| Mask::from(lengths[lane] == wanted) << lane).sum::<Mask>();
        let (whole, empty) = (with_length(bytes), with_length(0));
        self.scratch.values = [0; LANES];
        self.for_each_space(from, AccessKind::Read, bytes, lanes & !empty, |step, space, reading| {
            step.fetch(space, AccessKind::Read, bytes, whole)?;
            lanes_of(reading & !whole).try_for_each(|lane| step.fetch_prefix(lane, lengths[lane], bytes))
        })?;
        self.for_each_space(to, AccessKind::Write, bytes, lanes, |step, space, lanes| {
            step.invalidate(space, bytes, lanes)
        })?;
        self.copies.pending.extend(lanes_of(lanes).map(|lane| {
            let (address, value) = (self.scratch.addresses[lane], self.scratch.values[lane]);
            Pending { lane, group: self.copies.committed[lane], address, bytes, value }
        }));
        Ok(())
    }

    /// Loads only the first `length` of a lane's `bytes` bytes, since the rest may lie past the allocation.
    fn fetch_prefix(&mut self, lane: usize, length: usize, bytes: usize) -> Result<(), LaneFault> {
        let (start, mut value) = (self.scratch.addresses[lane], 0);
        if start % bytes as u64 != 0 {
            return Err(LaneFault { lane, kind: FaultKind::Misaligned(AccessKind::Read, Space::Global, start) });
        }
        for index in 0..length {
            self.scratch.addresses[lane] = start + index as u64;
            self.fetch(Space::Global, AccessKind::Read, 1, 1 << lane)?;
            value |= self.scratch.values[lane] << (8 * index);
        }
        self.scratch.values[lane] = value;
        Ok(())
    }

    /// Lands the lanes' committed copies, but for those of their last `groups_left` groups.
    pub(super) fn finish_copies(&mut self, groups_left: u32, lanes: Mask) -> Result<(), LaneFault> {
        for copy in mem::take(&mut self.copies.pending) {
            let Pending { lane, group, address, bytes, value } = copy;
            if (lanes >> lane) & 1 == 1 && self.copies.committed[lane] - group > groups_left {
                (self.scratch.addresses[lane], self.scratch.values[lane]) = (address, value);
                self.deposit(Space::Shared, bytes, 1 << lane)?;
            } else {
                self.copies.pending.push(copy);
            }
        }
        Ok(())
    }
}
