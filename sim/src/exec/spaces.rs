//! Finds the bytes behind each lane's address, and checks that the lane may touch them.

use super::LaneFault;
use crate::error::FaultKind;
use crate::ir::{Kernel, LANES, Mask, Row, SharedVariable, Space, lanes_of};
use crate::memory::{AccessKind, Buffer, Clock, Heap};

pub struct Spaces<'a> {
    pub kernel: &'a Kernel,
    pub heap: &'a mut Heap,
    pub device: usize,
    /// At least one for each shared variable.
    pub shared: &'a mut [Buffer],
    pub parameters: &'a mut Buffer,
    pub clock: &'a mut Clock,
}

/// One warp's access to one space.
pub struct Request<'a> {
    pub space: Space,
    pub kind: AccessKind,
    pub warp: u32,
    pub lanes: Mask,
    pub addresses: &'a Row,
    pub local: &'a mut Buffer,
}

impl Spaces<'_> {
    pub fn start_block(&mut self, dynamic_shared_bytes: u32) {
        self.clock.start_block();
        for (buffer, variable) in self.shared.iter_mut().zip(&self.kernel.shared) {
            buffer.reset((variable.bytes + if variable.grows { dynamic_shared_bytes } else { 0 }) as usize);
        }
    }

    /// Calls `touch` with the buffer, the offset and the lane of each access of `WIDTH` bytes, in lane order.
    /// It answers `None` if it needed a byte that was never written.
    #[inline(always)]
    pub(super) fn visit<const WIDTH: usize>(
        &mut self,
        Request { space, kind, warp, mut lanes, addresses, local }: Request,
        mut touch: impl FnMut(&mut Buffer, usize, usize) -> Option<()>,
    ) -> Result<(), LaneFault> {
        let visitor = self.clock.visitor(warp, space == Space::Shared);
        let can_race = matches!(space, Space::Global | Space::Shared);
        while lanes != 0 {
            let mut lane = first_of(lanes);
            let address = addresses[lane];
            let out_of_bounds = LaneFault { lane, kind: FaultKind::OutOfBounds(kind, space, address) };
            // The buffer, and the address of its first byte.
            let region = match space {
                Space::Global | Space::Constant => {
                    let allocation = self.heap.nearest(address).filter(|allocation| allocation.device == self.device);
                    allocation.map(|allocation| (&mut allocation.buffer, allocation.address))
                }
                Space::Shared => {
                    let index = SharedVariable::index_at(address);
                    self.kernel.shared.get(index).map(|variable| (&mut self.shared[index], variable.address.into()))
                }
                Space::Local => {
                    let frame = u64::from(self.kernel.local_bytes);
                    (address < frame).then_some((&mut *local, (lane as u64 * frame).wrapping_neg()))
                }
                Space::Parameter => kind.is_load().then_some((&mut *self.parameters, 0)),
            };
            let Some((buffer, origin)) = region else { return Err(out_of_bounds) };
            let length = buffer.len();
            let offset_of = |lane: usize| {
                let offset = addresses[lane].wrapping_sub(origin) as usize;
                (offset < length && length - offset >= WIDTH).then_some(offset)
            };
            let mut offset = offset_of(lane).ok_or(out_of_bounds)?;

            // The following lanes mostly lie in the same buffer.
            loop {
                let address = addresses[lane];
                let fault = |kind| LaneFault { lane, kind };
                if !(address as usize | offset).is_multiple_of(WIDTH) {
                    return Err(fault(FaultKind::Misaligned(kind, space, address)));
                }
                // Neighbours that load from one address are recorded together.
                let mut company = 1 << lane;
                lanes &= lanes - 1;
                while kind.is_load() && can_race && lanes != 0 && addresses[first_of(lanes)] == address {
                    company |= 1 << first_of(lanes);
                    lanes &= lanes - 1;
                }
                if can_race {
                    let recorded = buffer.shadow.access::<WIDTH>(offset, kind, &visitor, company);
                    recorded.map_err(|rival| fault(FaultKind::Race(kind, space, address, rival)))?;
                }
                if space == Space::Global {
                    buffer.note_touch(kind, offset..offset + WIDTH);
                }
                for lane in lanes_of(company) {
                    touch(buffer, offset, lane).ok_or_else(|| fault(FaultKind::Uninitialised(space, address)))?;
                }
                lane = first_of(lanes);
                match offset_of(lane) {
                    Some(next) if lanes != 0 && space != Space::Local => offset = next,
                    _ => break,
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn first_of(lanes: Mask) -> usize {
    lanes.trailing_zeros() as usize % LANES
}
