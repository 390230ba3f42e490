//! One call on the CPU. Kernels work where the data lies, so if a check can fail, either a dry run makes all checks
//! first, or what the kernels may write is saved.

use std::sync::atomic::{AtomicU32, Ordering};

use offload_jit::program::Rows;

use super::launch::Launcher;
use super::saved::Saved;
use super::{Executable, threads};
use crate::bind::Writes;
use crate::prepared::{PerMemory, Prepared, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::room::Room;

/// To save a byte takes as long as this many operations of a dry run.
const OPERATIONS_PER_SAVED_BYTE: u64 = 16;
/// Less than this is saved within the cache.
const SAVED_QUICKLY: u64 = 256 << 10;

impl Executable {
    /// Does all of the call's work, or leaves everything as it was. `operations` is the estimate for the call.
    pub(crate) fn run(&self, call: &Prepared<'_>, operations: u64, record: &mut Record) -> Result<(), Reason> {
        let (mut bases, mut scratch, mut exposed) = (PerMemory::<u64>::new(), Vec::new(), Vec::new());
        let mut writes_in_place = false;
        for (allocation, host) in call.memories() {
            let Some(&host) = host else {
                scratch.push(Room::zeroed(allocation.bytes.end)?);
                bases.extend(scratch.last().map(|room| room.address().expose_provenance() as u64));
                continue;
            };
            let whole = Rows { offset: 0, width: allocation.bytes.end, count: 1, pitch: 0 };
            let base = host.start_of(whole).ok_or_else(|| Reason::bug("a kernel reaches outside its capture"))?;
            bases.push(base.expose_provenance() as u64);
            if let Some(mirror) = host.mirror {
                mirror.try_fetch(allocation.bytes.start as usize..allocation.bytes.end as usize)?;
                mirror.distrust_device(&hull(&allocation.copy_out));
            }
            writes_in_place |= host.writes == Writes::InPlace && !allocation.copy_out.is_empty();
            if self.program.has_checks() && host.writes == Writes::InPlace {
                exposed.extend(allocation.copy_out.iter().map(|&rows| (host, rows)));
            }
        }
        let bytes: u64 = exposed.iter().map(|(_, rows)| rows.width * rows.count).sum();
        let runs_dry = bytes > SAVED_QUICKLY
            && operations / OPERATIONS_PER_SAVED_BYTE <= bytes
            && self.dry_runs.iter().any(Option::is_some);
        let saved = exposed.into_iter().filter(|_| !runs_dry).map(|(host, rows)| Saved::room_for(host, rows));
        let saved = saved.collect::<Result<Vec<_>, _>>()?;

        let flag = AtomicU32::new(0);
        let launcher = Launcher {
            executable: self,
            plan: &call.plan,
            values: &call.values,
            bases: &bases,
            flag: &flag,
            operations,
            is_dry_run: false,
        };
        let run = |may_share: bool| {
            // SAFETY: the captures are borrowed for the call, and no kernel has started.
            saved.iter().for_each(|saved| unsafe { saved.save(may_share) });
            if runs_dry {
                Launcher { is_dry_run: true, ..launcher }.launch_all(may_share);
            }
            let is_cleared = runs_dry && flag.load(Ordering::Relaxed) == 0;
            launcher.launch_all(may_share);
            // With nothing to put back, a replay would give a wrong result.
            assert!(
                !is_cleared || flag.load(Ordering::Relaxed) == 0,
                "bug in offload: a dry run missed a failed check"
            );
        };
        if !(launcher.repays_threads() && threads::enter(|| run(true))) {
            run(false);
        }
        record.launches = call.plan.launch_count;

        let outcome = if flag.into_inner() == 0 { call.bound.check_results() } else { Err(Reason::CheckFailed) };
        if let Err(reason) = outcome {
            let may_replay = matches!(reason, Reason::CheckFailed)
                || !writes_in_place
                || !saved.is_empty()
                || call.bound.is_on_trial();
            assert!(may_replay, "bug in offload: the CPU's kernels gave an impossible result, and cannot be undone");
            // SAFETY: `Prepared` checked the borrows of what is written, and every kernel has ended.
            saved.iter().for_each(|saved| unsafe { saved.restore() });
            return Err(reason);
        }
        // SAFETY: the writes and the results have been checked (invariants 5 to 9), and every kernel has run.
        unsafe { call.bound.commit() };
        Ok(())
    }
}
