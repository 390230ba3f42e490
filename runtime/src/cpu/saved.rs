//! What kernels may overwrite, kept so that a failed check can put it back.

use std::ops::{ControlFlow, Range};

use offload_jit::program::Rows;

use super::team::Team;
use crate::bind::{HostMemory, RowsApart};
use crate::reason::Reason;
use crate::room::Room;

/// The bytes that one thread copies at a time.
const PIECE: u64 = 2 << 20;

/// Rows of a capture, packed.
pub(super) struct Saved {
    starts: Starts,
    /// The bytes of each row.
    width: u64,
    packed: Room,
}

/// The addresses of the rows.
enum Starts {
    Pitched {
        first: usize,
        pitch: u64,
    },
    /// Each of these is the first of so many.
    Listed {
        firsts: Vec<usize>,
        runs: usize,
        pitch: usize,
    },
}

impl Saved {
    /// # Safety
    /// The capture must be live, and no one may write to it meanwhile.
    pub(super) unsafe fn new(host: HostMemory<'_>, rows: Rows, team: &Team) -> Result<Self, Reason> {
        let start = host.start_of(rows).ok_or_else(|| Reason::bug("a kernel reaches outside its capture"))?;
        let starts = Starts::Pitched { first: start.expose_provenance(), pitch: rows.pitch };
        // SAFETY: the caller's promise, and the rows lie in the capture.
        unsafe { Self::copy(starts, rows.width, rows.count, team) }
    }

    /// The rows that these bytes of the packed table would lie in.
    ///
    /// # Safety
    /// As for [`Self::new`].
    pub(super) unsafe fn of_table(table: &RowsApart, bytes: Range<usize>, team: &Team) -> Result<Self, Reason> {
        let starts = &table.starts[bytes.start / table.width..bytes.end.div_ceil(table.width)];
        // What lies between the elements may be another thread's.
        let run = if table.step == 1 { table.width } else { table.element_bytes };
        let (runs, pitch) = (table.width / run, table.step * run);
        // SAFETY: the caller's promise.
        unsafe {
            Self::copy(
                Starts::Listed { firsts: starts.into(), runs, pitch },
                run as u64,
                (starts.len() * runs) as u64,
                team,
            )
        }
    }

    /// # Safety
    /// The rows must be live, and no one may write to them meanwhile.
    unsafe fn copy(starts: Starts, width: u64, count: u64, team: &Team) -> Result<Self, Reason> {
        let saved = Self { starts, width, packed: Room::zeroed(width * count)? };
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
            let (row, column) = (at / self.width, at % self.width);
            let bytes = (self.width - column).min(end - at);
            let start = match &self.starts {
                Starts::Pitched { first, pitch } => first + (row * pitch) as usize,
                Starts::Listed { firsts, runs, pitch } => firsts[row as usize / runs] + row as usize % runs * pitch,
            };
            let own = std::ptr::with_exposed_provenance_mut(start + column as usize);
            visit(own, self.packed.address().wrapping_add(at as usize), bytes as usize);
            at += bytes;
        }
    }
}
