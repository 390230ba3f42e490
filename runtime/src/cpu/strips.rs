//! Time tiles: runs the launches of a host loop strip by strip, so that each strip stays in the cache for many of them.
//!
//! The launches are dealt out in groups. A thread takes the next group and sweeps it over all positions, a little
//! behind the thread that has the group before. With the nth launch shifted by n times the reach, every dependence
//! leads to the same shifted position or a later one, so that is all the order there need be.

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::atomic::{AtomicI64, Ordering};

use offload_jit::program::{Kernel, KernelId, Position, Values};
use smallvec::SmallVec;

use super::launch::Launch;
use super::team::{Team, spin_until};
use crate::execute::Args;

/// More launches in a group save no more traffic to speak of.
const MAX_GROUP: usize = 96;
/// With fewer, strips that fit the second-level cache are given up for ones that fit this multiple of it.
const LEAST_GROUP: usize = 6;
const NEXT_CACHE: u64 = 8;
/// A strip of a launch should have this many points, to repay its call.
const LEAST_POINTS: u64 = 192;
const FINISHED: i64 = i64::MAX;

/// One launch of a host loop.
pub(super) struct Step<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) launch: Launch,
    pub(super) positions: RangeInclusive<i64>,
}

/// The positions that a launch covers, negated if its strips run downwards. `None` if the kernel has no strips.
pub(super) fn positions(kernel: &Kernel, launch: &Launch, values: &Values) -> Option<RangeInclusive<i64>> {
    let strips = kernel.strips.as_ref()?;
    let call = |at: usize| launch.args[at] as i64;
    let (first, last) = match &strips.position {
        Position::Along(axis) => (call(2 * axis), call(2 * axis + 1)),
        Position::At(position) => {
            let loops = (2 * kernel.tile.len()..launch.args.len()).map(|at| call(at).into());
            let position = values.evaluate_in(position, &loops.collect::<SmallVec<[i128; 24]>>())?;
            (position.try_into().ok()?, position.try_into().ok()?)
        }
    };
    Some(if strips.is_reversed { -last..=-first } else { first..=last })
}

impl Step<'_> {
    /// The arguments for the part of the launch at these positions, if it has any.
    fn within(&self, first: i64, last: i64) -> Option<Args> {
        let (first, last) = (first.max(*self.positions.start()), last.min(*self.positions.end()));
        let strips = self.kernel.strips.as_ref().filter(|_| first <= last)?;
        let mut args = Args::from_slice(&self.launch.args);
        if let Position::Along(axis) = strips.position {
            let ends = if strips.is_reversed { [-last, -first] } else { [first, last] };
            args[2 * axis..][..2].copy_from_slice(&ends.map(|end| end as u64));
        }
        Some(args)
    }

    fn extent(&self) -> u64 {
        (self.positions.end() - self.positions.start() + 1).max(1) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sizes {
    /// Positions in a strip.
    width: u64,
    /// Launches in a group.
    group: usize,
    reach: u64,
}

impl Sizes {
    /// `None` if time tiles would save nothing, or leave threads idle. `bytes` is all that the call touches.
    pub(super) fn choose(steps: &[Step<'_>], bytes: u64, cache_bytes: u64, threads: usize) -> Option<Self> {
        let strips = || steps.iter().filter_map(|step| step.kernel.strips.as_ref());
        let (reach, multiple) = (u64::from(strips().next()?.reach), strips().map(|each| each.least_width).max()?);
        let heaviest = steps.iter().max_by_key(|step| step.launch.work)?;
        let extent = steps.iter().map(Step::extent).max()?;
        let least = LEAST_POINTS.div_ceil((heaviest.launch.work / heaviest.extent()).max(1));
        // Each thread needs its own stretch of the positions, and some slack.
        let stretch = if threads > 1 { extent / (2 * threads as u64) } else { extent };
        let fitting = |cache_bytes: u64| {
            let window = (cache_bytes / (bytes / extent).max(1)).min(stretch);
            let width = if reach == 0 { window / 2 } else { window / 4 }.max(least).next_multiple_of(multiple.into());
            let longest = window.saturating_sub(width).checked_div(reach).map_or(MAX_GROUP, |count| count as usize);
            Self { width, group: longest.min(MAX_GROUP), reach }
        };
        let near = fitting(cache_bytes);
        let sizes = if near.group >= LEAST_GROUP { near } else { fitting(NEXT_CACHE * cache_bytes) };
        // The same number of groups for each thread.
        let group = steps.len().div_ceil(steps.len().div_ceil(sizes.group.max(1)).next_multiple_of(threads));
        (group > 1 && sizes.width <= stretch).then_some(Self { group, ..sizes })
    }
}

/// On a cache line of its own.
#[repr(align(128))]
struct Progress(AtomicI64);

impl Progress {
    /// The thread that is waited for is running, since groups are taken in order and kernels never block.
    fn wait_for(&self, position: i64) {
        spin_until(|| self.0.load(Ordering::Acquire) >= position);
    }
}

/// Calls `run` with each part of each launch.
pub(super) fn sweep(steps: &[Step<'_>], sizes: Sizes, team: &Team, run: &(impl Fn(KernelId, &Args) + Sync)) {
    let groups: Vec<&[Step<'_>]> = steps.chunks(sizes.group).collect();
    // The last shifted position that a group and all before it have done.
    let progress: Vec<Progress> = groups.iter().map(|_| Progress(AtomicI64::new(i64::MIN))).collect();
    let run_group = |number: usize, group: &[Step<'_>]| {
        let shifts = (number * sizes.group..).map(|launch| (launch as u64 * sizes.reach) as i64);
        let shifted = || group.iter().zip(shifts.clone());
        let wait_for = |position| number.checked_sub(1).inspect(|&before| progress[before].wait_for(position));
        let start_from = |position: i64| {
            let unfinished = shifted().filter(|(step, shift)| step.positions.end() + shift >= position);
            unfinished.map(|(step, shift)| (step.positions.start() + shift).max(position)).min()
        };
        let mut position = i64::MIN;
        while let Some(first) = start_from(position) {
            let last = first + sizes.width as i64 - 1;
            wait_for(last);
            for (step, shift) in shifted() {
                step.within(first - shift, last - shift).inspect(|args| run(step.launch.kernel, args));
            }
            progress[number].0.store(last, Ordering::Release);
            position = last + 1;
        }
        wait_for(FINISHED);
        progress[number].0.store(FINISHED, Ordering::Release);
    };
    team.share(groups.len() as u64, 1, &|number| {
        run_group(number as usize, groups[number as usize]);
        ControlFlow::Continue(())
    });
}

#[cfg(test)]
mod tests {
    use offload_jit::program::Strips;
    use parking_lot::Mutex;

    use super::*;

    fn kernel(is_reversed: bool, reach: u32) -> Kernel {
        Kernel {
            name: String::new(),
            arguments: Vec::new(),
            tile: vec![1],
            block: [1; 3],
            max_grid: [1; 3],
            shared_bytes: 0,
            operations: 0.into(),
            has_loops: false,
            is_divisible: true,
            strips: Some(Strips { position: Position::Along(0), is_reversed, reach, least_width: 1 }),
            windows: None,
            is_dry_run: false,
        }
    }

    #[test]
    fn each_point_runs_once_and_after_all_that_it_may_depend_on() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (sign, reach) = (if random.bool() { -1 } else { 1 }, random.i64(0..3));
            let kernel = kernel(sign < 0, reach as u32);
            let mut step = |number: usize| {
                let first = random.i64(-20..20);
                let launch = Launch { kernel: KernelId::new(number), args: Args::from([0; 24]), work: 1, grid: [1; 3] };
                Step { kernel: &kernel, launch, positions: first..=first + random.i64(0..20) }
            };
            let steps: Vec<Step<'_>> = (0..9).map(&mut step).collect();
            let sizes = Sizes { width: random.u64(1..8), group: random.usize(1..5), reach: reach as u64 };
            let done = Mutex::new(Vec::new());
            let run = |launch: KernelId, args: &Args| {
                done.lock().extend((args[0] as i64..=args[1] as i64).map(|point| (launch.index(), sign * point)));
            };
            sweep(&steps, sizes, &Team::default(), &run);

            let mut done = done.into_inner();
            for (at, &(launch, position)) in done.iter().enumerate() {
                let is_needed = |&&(earlier, source): &&(usize, i64)| earlier < launch && source - reach <= position;
                assert_eq!(done[at..].iter().find(is_needed), None, "{sizes:?}: after {:?}", done[at]);
            }
            done.sort();
            let all =
                steps.iter().enumerate().flat_map(|(at, step)| step.positions.clone().map(move |each| (at, each)));
            assert_eq!(done, all.collect::<Vec<_>>());
        }
    }
}
