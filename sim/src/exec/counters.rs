//! What decides a kernel's speed on hardware.

use crate::ir::{LANES, Mask, Row, Space, lanes_of};
use crate::memory::AccessKind;

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The figures of one launch. A request is one warp's execution of one memory instruction.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            pub(crate) fn named(&self) -> impl IntoIterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name)),*]
            }
        }
    };
}

counters! {
    /// Instructions of the PTX or the machine code, counted once a warp.
    instructions,
    /// Those that do floating-point arithmetic: no moves, comparisons or conversions.
    float_instructions,
    /// Instructions, summed over threads.
    thread_instructions,
    /// The most instructions that one thread ran.
    longest_thread,
    /// Loads, stores and atomics in global memory.
    global_requests,
    /// The loads among them.
    global_load_requests,
    /// The stores among them.
    global_store_requests,
    /// The distinct sectors of 32 bytes that each request touched.
    global_sectors,
    /// The sectors that as many lanes would need for aligned, contiguous elements of the same width.
    global_ideal_sectors,
    /// Loads, stores and atomics in shared memory.
    shared_requests,
    /// The loads among them.
    shared_load_requests,
    /// The stores among them.
    shared_store_requests,
    /// The extra passes that bank conflicts cost.
    shared_conflicts,
    /// Static and dynamic shared memory of one block.
    shared_bytes,
}

impl Counters {
    /// Counts a request in which each of `lanes` accesses `bytes` aligned bytes.
    #[inline(always)]
    pub(super) fn request(&mut self, space: Space, kind: AccessKind, bytes: usize, addresses: &Row, lanes: Mask) {
        let (load, store) = (u64::from(kind.is_load()), u64::from(kind == AccessKind::Write));
        match space {
            Space::Global => {
                self.global_requests += 1;
                self.global_load_requests += load;
                self.global_store_requests += store;
                self.global_sectors += if lanes.is_power_of_two() { 1 } else { sectors(addresses, lanes) };
                self.global_ideal_sectors += (u64::from(lanes.count_ones()) * bytes as u64).div_ceil(SECTOR_BYTES);
            }
            Space::Shared => {
                self.shared_requests += 1;
                self.shared_load_requests += load;
                self.shared_store_requests += store;
                self.shared_conflicts += conflicts(bytes, addresses, lanes);
            }
            Space::Constant | Space::Local | Space::Parameter => {}
        }
    }
}

fn sectors(addresses: &Row, lanes: Mask) -> u64 {
    let (mut count, mut last) = (0, None);
    for lane in lanes_of(lanes) {
        let sector = Some(addresses[lane] / SECTOR_BYTES);
        if sector < last {
            return distinct(addresses, lanes, SECTOR_BYTES).count() as u64;
        }
        count += u64::from(sector != last);
        last = sector;
    }
    count
}

/// Hardware serves 8-byte accesses half a warp at a time, and 16-byte accesses a quarter.
fn conflicts(bytes: usize, addresses: &Row, lanes: Mask) -> u64 {
    let word_bytes = bytes.max(BANK_BYTES);
    let phase_lanes = BANKS * BANK_BYTES / word_bytes;
    let phases = (0..LANES).step_by(phase_lanes).map(|first| lanes & (Mask::MAX >> (LANES - phase_lanes) << first));
    phases.map(|phase| extra_passes(addresses, phase, word_bytes.ilog2(), phase_lanes)).sum()
}

/// A pass serves one word of each bank, to all lanes that want it. Both sizes are powers of two.
fn extra_passes(addresses: &Row, lanes: Mask, word_bits: u32, banks: usize) -> u64 {
    let bank_of = |word: u64| word as usize & (banks - 1) & (BANKS - 1);
    let words = || lanes_of(lanes).map(|lane| addresses[lane] >> word_bits);
    let mut served = [0; BANKS];
    words().for_each(|word| served[bank_of(word)] = word as u32);
    if words().all(|word| served[bank_of(word)] == word as u32) {
        return 0;
    }
    let mut passes = [0; BANKS];
    distinct(addresses, lanes, 1 << word_bits).for_each(|word| passes[bank_of(word)] += 1);
    passes.into_iter().max().map_or(0, |most: u64| most - 1)
}

/// The distinct units of `unit` bytes in which the lanes' addresses lie.
fn distinct(addresses: &Row, lanes: Mask, unit: u64) -> impl Iterator<Item = u64> {
    let (mut units, count) = ([0; LANES], lanes.count_ones() as usize);
    units.iter_mut().zip(lanes_of(lanes)).for_each(|(slot, lane)| *slot = addresses[lane] >> unit.ilog2());
    units[..count].sort_unstable();
    (0..count).filter(move |&index| index == 0 || units[index - 1] != units[index]).map(move |index| units[index])
}
