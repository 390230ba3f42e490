//! What kernels may overwrite, kept so that a failed check can put it back.

use std::ops::ControlFlow;

use offload_jit::program::Rows;

use super::team::Team;
use crate::bind::HostMemory;
use crate::reason::Reason;
use crate::room::Room;

/// The bytes that one thread copies at a time.
const PIECE: u64 = 2 << 20;

/// Rows of a capture, packed.
pub(super) struct Saved {
    /// The address of the first row.
    start: usize,
    rows: Rows,
    packed: Room,
}

impl Saved {
    /// # Safety
    /// The capture must be live, and no one may write to it meanwhile.
    pub(super) unsafe fn new(host: HostMemory<'_>, rows: Rows, team: &Team) -> Result<Self, Reason> {
        let start = host.start_of(rows).ok_or_else(|| Reason::bug("a kernel reaches outside its capture"))?;
        let saved = Self { start: start.expose_provenance(), rows, packed: Room::zeroed(rows.width * rows.count)? };
        team.share((saved.packed.bytes() as u64).div_ceil(PIECE), 1, &|piece| {
            // SAFETY: the caller's promise; the pieces of the packed copy do not overlap.
            saved.for_each_run(piece, |own, kept, bytes| unsafe { kept.copy_from_nonoverlapping(own, bytes) });
            ControlFlow::Continue(())
        });
        Ok(saved)
    }

    /// # Safety
    /// The capture must be live and exclusively borrowed.
    pub(super) unsafe fn restore(&self) {
        for piece in 0..(self.packed.bytes() as u64).div_ceil(PIECE) {
            // SAFETY: the caller's promise; these are the bytes that were there.
            self.for_each_run(piece, |own, kept, bytes| unsafe { own.copy_from_nonoverlapping(kept, bytes) });
        }
    }

    /// Visits the parts of rows in a piece: each in the capture, in the packed copy, and its length.
    fn for_each_run(&self, piece: u64, visit: impl Fn(*mut u8, *mut u8, usize)) {
        let (mut at, end) = (piece * PIECE, ((piece + 1) * PIECE).min(self.packed.bytes() as u64));
        while at < end {
            let (row, column) = (at / self.rows.width, at % self.rows.width);
            let bytes = (self.rows.width - column).min(end - at);
            let own = std::ptr::with_exposed_provenance_mut(self.start + (row * self.rows.pitch + column) as usize);
            visit(own, self.packed.address().wrapping_add(at as usize), bytes as usize);
            at += bytes;
        }
    }
}
