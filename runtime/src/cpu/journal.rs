//! The stores that kernels have noted, so that a failed check can take them back.

use offload_jit::program::{BYTES_PER_JOURNAL_ENTRY, MemoryId, Rows};

use crate::bind::HostMemory;
use crate::execute::JournalArgs;
use crate::reason::Reason;
use crate::room::Room;

const WORD: usize = size_of::<u64>();

/// Laid out as [`offload_jit::program::Argument::Journal`] says. Only the entries that are used take memory.
pub(super) struct Journal<'call> {
    host: HostMemory<'call>,
    words: Room,
    /// In entries.
    room: u64,
}

impl<'call> Journal<'call> {
    /// With room for as many entries as are cheaper than saving all that may be `written`.
    pub(super) fn new(host: HostMemory<'call>, written: &[Rows]) -> Result<Self, Reason> {
        let room = written.iter().map(|rows| rows.width * rows.count).sum::<u64>().div_ceil(BYTES_PER_JOURNAL_ENTRY);
        Ok(Self { host, words: Room::zeroed((1 + 2 * room) * WORD as u64)?, room })
    }

    pub(super) fn args(&self, memory: MemoryId) -> JournalArgs {
        JournalArgs { memory, address: self.words.address().expose_provenance() as u64, room: self.room }
    }

    /// # Safety
    /// The capture must be live and exclusively borrowed, and no kernel may be running.
    pub(super) unsafe fn undo(&self) {
        let word = |number: u64| self.words.address().wrapping_add(number as usize * WORD);
        // SAFETY: the room is aligned and has a word for the count, and two for each entry below `room`.
        let read = |number: u64| unsafe { word(number).cast::<u64>().read() };
        for entry in (0..read(0).min(self.room)).rev() {
            let place = read(1 + 2 * entry);
            let element = Rows { offset: place / 16, width: (place % 16).min(WORD as u64), count: 1, pitch: 0 };
            if let Some(own) = self.host.start_of(element) {
                // SAFETY: the caller's promise; the element lies in the capture, and these are the bytes that it had.
                unsafe { own.copy_from_nonoverlapping(word(2 + 2 * entry), element.width as usize) };
            }
        }
    }
}
