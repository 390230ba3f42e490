//! `OFFLOAD_TUNE`: times a few tile and block sizes on copies of a call's data, and keeps the quickest.
//!
//! Sizes only share out iterations that are independent, so they cannot change the bits of an exact region.

use std::time::Duration;

use offload_descriptor::Sizes;
use once_cell::sync::OnceCell;

use super::executable::Executable;
use super::job::Job;
use super::tailoring::Tailoring;
use crate::cache;
use crate::cache::disk::EntryKind;
use crate::key::Key;
use crate::reason::Reason;
use crate::report::{Record, log};
use crate::unit::Unit;

/// Part of each record's key. Change it with the way that candidates are judged.
const RECORD_VERSION: u32 = 1;

/// Tiles and blocks, for regions whose kernels have one axis and for the others.
const FOR_LINES: [(&[u32], &[u32]); 4] = [(&[32], &[32]), (&[128], &[128]), (&[512], &[512]), (&[1024], &[256])];
const FOR_PLANES: [(&[u32], &[u32]); 4] =
    [(&[32, 32], &[16, 16]), (&[128, 128], &[16, 16]), (&[32, 32], &[32, 8]), (&[128, 4], &[128, 2])];

/// The first run of a kernel also loads it.
const RUNS: usize = 3;
/// A candidate must beat the best so far by more than the clock's noise.
const MARGIN: f64 = 0.97;
/// Calls are tuned apart for each factor of 2^this in their threads.
const CLASS_BITS: u32 = 4;

/// What has been learnt about the kernels that the compiler sized itself.
#[derive(Debug, Default)]
pub(super) struct Tuning {
    candidates: [OnceCell<Option<Box<Executable>>>; FOR_LINES.len()],
    winners: [OnceCell<Option<&'static Executable>>; (u64::BITS / CLASS_BITS) as usize],
}

/// The kernels that beat those of `rival` in calls of about this size, if any do. `job` has the region's general ones. A
/// region whose sizes the user has set is left alone.
#[cold]
pub(super) fn winner(job: &Job, rival: &Job) -> Option<&'static Executable> {
    let (unit, untuned, options) = (job.unit, job.executable, &job.unit.input.typed.region.options);
    let axes = untuned.program.kernels.iter().map(|kernel| kernel.tile.len()).max().unwrap_or(0);
    let threads = job.call.plan.survey.threads as u64;
    if axes == 0 || threads == 0 || options.sizes != Sizes::default() || !options.kernels.is_empty() {
        return None;
    }
    let sizes = if axes == 1 { FOR_LINES } else { FOR_PLANES }.map(|(tile, block)| Sizes {
        tile: tile.into(),
        block: block.into(),
        ..Sizes::default()
    });
    let tuner = Tuner { unit, untuned, sizes, class: threads.ilog2() / CLASS_BITS };
    // If even the untuned kernels fail, the call itself will find out why, and a later call is tuned.
    *untuned.tuning.winners[tuner.class as usize].get_or_try_init(|| tuner.recall_or_time(rival)).ok()?
}

struct Tuner<'a> {
    unit: &'a Unit,
    untuned: &'static Executable,
    sizes: [Sizes; FOR_LINES.len()],
    class: u32,
}

impl Tuner<'_> {
    fn recall_or_time(&self, job: &Job) -> Result<Option<&'static Executable>, Reason> {
        let (device, region_key) = (self.untuned.gpu.info(), self.untuned.region_key);
        let key = Key::of(&(RECORD_VERSION, region_key, &device.name, &self.sizes, self.class));
        let winner = match cache::load(EntryKind::Tuning, key) {
            Some(recorded) => recorded,
            None => {
                let winner = self.quickest(job)?;
                cache::store(EntryKind::Tuning, key, &winner);
                winner
            }
        };
        Ok(winner.and_then(|number| self.candidate(number)))
    }

    /// The number of a candidate, unless none beats the compiler's own sizes.
    fn quickest(&self, job: &Job) -> Result<Option<usize>, Reason> {
        let (mut winner, mut best) = (None, time(job)?);
        log::tuned(self.unit.site, None, best);
        for (number, sizes) in self.sizes.iter().enumerate() {
            let Some(candidate) = self.candidate(number) else { continue };
            let Ok(taken) = job.on(candidate).and_then(|job| time(&job)) else { continue };
            log::tuned(self.unit.site, Some(sizes), taken);
            if taken < best.mul_f64(MARGIN) {
                (winner, best) = (Some(number), taken);
            }
        }
        Ok(winner)
    }

    fn candidate(&self, number: usize) -> Option<&'static Executable> {
        let make = || Executable::new(self.unit, Tailoring::Sizes(&self.sizes[number]), &mut Record::default());
        self.untuned.tuning.candidates.get(number)?.get_or_init(|| make().ok().map(Box::new)).as_deref()
    }
}

fn time(job: &Job) -> Result<Duration, Reason> {
    (0..RUNS).try_fold(Duration::MAX, |least, _| Ok(least.min(job.time_on_copies()?)))
}
