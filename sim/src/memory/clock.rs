//! Which earlier accesses are ordered before a thread's next one.
//!
//! Blocks run one after another, and time ticks at every launch, block, barrier and `__syncwarp`. So the time of an
//! access tells whether it belongs to an earlier launch, to another block, or to this block before its last barrier,
//! and nothing ever has to be cleared.

use super::AccessKind;
use crate::error::Rival;
use crate::ir::{LANES, Mask, lanes_of};

type Time = u64;

/// The threads whose accesses of one kind to one place may still race with a later access.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accessors {
    time: Time,
    lanes: Mask,
    warp: u32,
}

const SEVERAL_WARPS: u32 = u32::MAX;

#[derive(Debug, Default)]
struct WarpClock {
    last_sync: Time,
    last_full_sync: Time,
    /// What lane `b` did before `seen[a][b]` is ordered before what lane `a` does next.
    seen: [[Time; LANES]; LANES],
}

#[derive(Debug, Default)]
pub struct Clock {
    now: Time,
    launch: Time,
    block: Time,
    barrier: Time,
    warps: Vec<WarpClock>,
}

impl Clock {
    pub fn start_launch(&mut self, warps: usize) {
        self.warps.resize_with(warps.max(self.warps.len()), WarpClock::default);
        self.launch = self.tick();
    }

    pub fn start_block(&mut self) {
        self.block = self.tick();
        self.barrier = self.block;
    }

    pub fn pass_barrier(&mut self) {
        self.barrier = self.tick();
    }

    pub fn sync_lanes(&mut self, warp: u32, lanes: Mask) {
        let now = self.tick();
        let clock = &mut self.warps[warp as usize];
        clock.last_sync = now;
        if lanes == Mask::MAX {
            clock.last_full_sync = now;
            return;
        }
        let joint = std::array::from_fn(|other| match (lanes >> other) & 1 {
            1 => now,
            _ => lanes_of(lanes).map(|lane| clock.seen[lane][other]).max().unwrap_or(0),
        });
        lanes_of(lanes).for_each(|lane| clock.seen[lane] = joint);
    }

    /// `block_private` is for shared memory, where what other blocks did concerns other bytes.
    pub fn visitor(&self, warp: u32, block_private: bool) -> Visitor<'_> {
        let horizon = if block_private { self.block } else { self.launch };
        let Self { now, block, barrier, .. } = *self;
        Visitor { now, horizon, block, barrier, warp, clock: &self.warps[warp as usize] }
    }

    fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }
}

/// The clock as one warp sees it.
#[derive(Clone, Copy)]
pub struct Visitor<'a> {
    now: Time,
    /// Accesses before this time no longer matter.
    horizon: Time,
    block: Time,
    barrier: Time,
    warp: u32,
    clock: &'a WarpClock,
}

impl Visitor<'_> {
    /// Whom among `earlier` an access by `lanes` would race with.
    #[inline(always)]
    pub(super) fn rival(&self, earlier: &Accessors, kind: AccessKind, lanes: Mask) -> Option<Rival> {
        if self.is_settled(earlier) {
            return None;
        }
        let unordered = match earlier.warp {
            _ if earlier.time < self.block => return Some(Rival::Block(kind)),
            SEVERAL_WARPS => return Some(Rival::Warps(kind)),
            warp if warp != self.warp => earlier.lanes,
            _ if earlier.lanes == lanes && lanes.is_power_of_two() => return None,
            _ => self.unordered_lanes(earlier, lanes),
        };
        (unordered != 0).then(|| Rival::Thread(kind, earlier.warp * LANES as u32 + unordered.trailing_zeros()))
    }

    /// Adds `lanes` to the accessors, and drops those that are ordered before them.
    #[inline(always)]
    pub(super) fn join(&self, accessors: &mut Accessors, lanes: Mask) {
        let (warp, kept) = match *accessors {
            _ if self.is_settled(accessors) => (self.warp, 0),
            // Another block's access races with every conflicting one for the rest of the launch.
            Accessors { time, .. } if time < self.block => return,
            Accessors { warp, .. } if warp != self.warp => (SEVERAL_WARPS, 0),
            Accessors { time, lanes, .. } if time >= self.clock.last_sync => (self.warp, lanes),
            _ => (self.warp, self.unordered_lanes(accessors, lanes)),
        };
        *accessors = Accessors { time: self.now, lanes: lanes | kept, warp };
    }

    /// Whether the accesses are ordered before everything that this block does from now on.
    #[inline(always)]
    fn is_settled(&self, earlier: &Accessors) -> bool {
        earlier.time < self.horizon || (self.block..self.barrier).contains(&earlier.time)
    }

    /// The lanes of `earlier`, which is this warp's, that are not ordered before all of `lanes`.
    fn unordered_lanes(&self, earlier: &Accessors, lanes: Mask) -> Mask {
        if earlier.time < self.clock.last_full_sync {
            return 0;
        }
        let unordered =
            |&old: &usize| lanes_of(lanes).any(|new| new != old && earlier.time >= self.clock.seen[new][old]);
        lanes_of(earlier.lanes).filter(unordered).fold(0, |mask, lane| mask | (1 << lane))
    }
}
