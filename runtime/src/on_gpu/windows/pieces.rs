//! Cuts a launch into pieces whose windows fit the device.

use std::ops::Range;

use offload_jit::program::{Launch, Memory, MemoryId, Window, Windows};
use rangemap::RangeSet;

use super::LEAST_WINDOWED_BYTES;
use crate::gpu::{Buffer, Current, LANES};
use crate::on_gpu::execute::{ALIGNMENT, FLAG_BYTES};
use crate::on_gpu::job::{Job, needed};
use crate::prepared::hull;
use crate::reason::Reason;
use crate::settings::{Config, Occasions};

/// Of the windows of one piece. That is long enough to hide the cost of its calls to the driver.
const PIECE_BYTES: usize = 32 << 20;
/// A device that has no room for this much is taken to be full.
const LEAST_PIECE_BYTES: usize = 128 << 10;
/// Of each launch, if all calls are to run in pieces.
const PIECES_IF_ALWAYS: u64 = 3;

pub(super) struct Piece {
    pub(super) call: Vec<i64>,
    pub(super) views: Vec<View>,
}

impl Piece {
    fn bytes(&self) -> usize {
        self.views.iter().map(|view| view.touched.len()).sum()
    }
}

/// What one piece has of one memory. All are bytes from the start of the capture.
pub(super) struct View {
    pub(super) memory: MemoryId,
    /// Starts at a multiple of the alignment.
    pub(super) on_device: Range<usize>,
    touched: Range<usize>,
    pub(super) uploaded: RangeSet<usize>,
    pub(super) written: Range<usize>,
}

/// Whether the memory is on the device only in windows.
pub(super) fn is_windowed(job: &Job<'_>, memory: MemoryId) -> bool {
    let (program, bytes) = (&job.executable.program, &job.call.memory(memory).0.bytes);
    let mut all = program.kernels.iter().flat_map(|kernel| &kernel.windows).flat_map(|windows| &windows.of_memories);
    let pays =
        all.any(|window| window.memory == memory && window.moves) && bytes.end - bytes.start >= LEAST_WINDOWED_BYTES;
    matches!(program.memories[memory], Memory::Capture { checked: false, .. }) && (pays || is_always())
}

fn is_always() -> bool {
    Config::current().overlap == Occasions::Always
}

/// Whether the kernel writes only to windows. Its pieces can then run at once, if those are apart.
pub(super) fn may_overlap(job: &Job<'_>, windows: &Windows) -> bool {
    let is_own = |window: &Window| is_windowed(job, window.memory) || !window.touches.iter().any(|touch| touch.writes);
    windows.is_divisible && !windows.shares_stores && windows.of_memories.iter().all(is_own)
}

/// The pieces of a launch, and a kit for each lane that is to run some.
pub(super) fn cut(
    job: &Job<'_>,
    driver: &Current,
    launch: &Launch,
    windows: &Windows,
) -> Result<(Vec<Piece>, Vec<Kit>), Reason> {
    let of_memories = windows.of_memories.iter().filter(|window| is_windowed(job, window.memory)).collect();
    let tiles = &job.executable.program.kernels[launch.kernel].tile;
    let axis = windows.is_divisible.then(|| tiles.len() - 1);
    let cutter = Cutter { job, launch, windows: of_memories, axis };
    let mut length = cutter.usual_length(axis.map_or(1, |axis| tiles[axis].into()))?;
    let mut most_lanes = if may_overlap(job, windows) { LANES } else { 1 };
    loop {
        let pieces = cutter.pieces(length)?;
        let lanes = if are_apart(&pieces) { most_lanes.min(pieces.len()) } else { 1 };
        match (0..lanes).map(|_| Kit::new(driver, &pieces)).collect() {
            Ok(kits) => return Ok((pieces, kits)),
            Err(Reason::Driver(error)) if error.is_out_of_memory() => {
                if length > 1 && pieces[0].bytes() >= LEAST_PIECE_BYTES {
                    length = length.div_ceil(2);
                } else if lanes > 1 {
                    most_lanes = 1;
                } else {
                    return Err(error.into());
                }
            }
            Err(reason) => return Err(reason),
        }
    }
}

struct Cutter<'a, 'call> {
    job: &'a Job<'call>,
    launch: &'a Launch,
    windows: Vec<&'a Window>,
    /// `None` if the launch stays whole.
    axis: Option<usize>,
}

impl Cutter<'_, '_> {
    fn extent(&self) -> u64 {
        let call = &self.launch.call;
        self.axis.map_or(1, |axis| call[2 * axis + 1].saturating_sub(call[2 * axis]).max(0).unsigned_abs() + 1)
    }

    /// What does not move with the pieces is copied for each, so it should be at most half of their bytes.
    fn usual_length(&self, tile: u64) -> Result<u64, Reason> {
        if is_always() {
            return Ok(self.extent().div_ceil(PIECES_IF_ALWAYS));
        }
        let bytes = |length| self.piece(0, length).map(|piece| piece.bytes());
        let (most_bytes, mut length) = (PIECE_BYTES.max(2 * bytes(1)?), tile);
        while length < self.extent() && bytes(2 * length)? <= most_bytes {
            length *= 2;
        }
        Ok(length.min(self.extent()))
    }

    fn pieces(&self, length: u64) -> Result<Vec<Piece>, Reason> {
        (0..self.extent().div_ceil(length)).map(|number| self.piece(number * length, length)).collect()
    }

    fn piece(&self, skipped: u64, length: u64) -> Result<Piece, Reason> {
        let mut call = self.launch.call.clone();
        if let Some(axis) = self.axis {
            call[2 * axis] += skipped as i64;
            call[2 * axis + 1] = call[2 * axis + 1].min(call[2 * axis].saturating_add(length as i64 - 1));
        }
        let view = |window: &&Window| {
            let memory = &self.job.executable.program.memories[window.memory];
            let allocation = memory.window(window, &self.job.call.values, &call)?;
            let Range { start, end } = allocation.bytes;
            Some(View {
                memory: window.memory,
                on_device: (start / ALIGNMENT * ALIGNMENT) as usize..end as usize,
                touched: start as usize..end as usize,
                uploaded: needed(&allocation).into_iter().filter(|range| !range.is_empty()).collect(),
                written: hull(&allocation.copy_out),
            })
        };
        let views = self.windows.iter().map(view).collect::<Option<_>>().ok_or(Reason::TOO_LARGE)?;
        Ok(Piece { call, views })
    }
}

/// Whether no two pieces have any bytes in common of a memory that some piece writes.
fn are_apart(pieces: &[Piece]) -> bool {
    (0..pieces[0].views.len()).all(|number| {
        let mut views: Vec<&View> = pieces.iter().map(|piece| &piece.views[number]).collect();
        views.retain(|view| !view.touched.is_empty());
        views.sort_by_key(|view| view.touched.start);
        let is_only_read = views.iter().all(|view| view.written.is_empty());
        is_only_read || views.windows(2).all(|pair| pair[0].touched.end <= pair[1].touched.start)
    })
}

/// What a lane has on the device.
pub(super) struct Kit {
    /// One for each view, with room for that of any piece.
    pub(super) windows: Vec<Buffer>,
    pub(super) flag: Buffer,
}

impl Kit {
    fn new(driver: &Current, pieces: &[Piece]) -> Result<Self, Reason> {
        let most_bytes =
            |number: usize| pieces.iter().map(|piece| piece.views[number].on_device.len()).fold(0, usize::max);
        let windows = (0..pieces[0].views.len()).map(|number| driver.buffer(most_bytes(number)));
        Ok(Self { windows: windows.collect::<Result<_, _>>()?, flag: driver.buffer(FLAG_BYTES)? })
    }
}
