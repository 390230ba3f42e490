//! Shares one call's work between the caller and the helpers that are free.
//!
//! The caller takes part, and waits only for items that a helper has begun. So it runs nothing but its own work, and
//! gets done even if no helper ever comes.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{hint, thread};

use parking_lot::RwLock;

use super::threads::{self, Seat};
use crate::os::float_mode::FloatMode;

const SPINS_BEFORE_YIELDING: u32 = 200;
/// A thread that waits longer than this goes to sleep, since waking it then adds little.
const PATIENCE: Duration = Duration::from_micros(500);
/// The round after the last.
const DISBANDED: u64 = u64::MAX;

/// Does one item of work, and may say that no more are needed.
pub(super) type Item<'a> = &'a (dyn Fn(u64) -> ControlFlow<()> + Sync);

/// Costs nothing until there is something to share.
#[derive(Default)]
pub(super) struct Team(OnceCell<(Seat, Arc<Board>)>);

/// Where the caller posts its jobs. Helpers stay with it between them, so that a short launch needs no wake-up.
struct Board {
    /// A helper holds the lock while it works on the job.
    job: RwLock<Option<&'static Job<'static>>>,
    /// Counts the jobs.
    round: AtomicU64,
    /// Those that have been asked for and have not left.
    helpers: AtomicUsize,
    /// The most that have done items of one job.
    most_at_work: AtomicUsize,
    float_mode: FloatMode,
}

struct Job<'a> {
    item: Item<'a>,
    count: u64,
    lot: u64,
    next: AtomicU64,
    helpers_at_work: AtomicUsize,
}

impl Team {
    /// How many threads the call may use for now.
    pub(super) fn size(&self) -> usize {
        self.formed().0.threads()
    }

    /// Runs `item` for each number below `count`, and returns when all have ended. Threads take them in order, `lot`
    /// at a time.
    pub(super) fn share(&self, count: u64, lot: u64, item: Item<'_>) {
        if count <= lot {
            let _ = (0..count).try_for_each(item);
            return;
        }
        let (seat, board) = self.formed();
        let job = Job { item, count, lot, next: AtomicU64::new(0), helpers_at_work: AtomicUsize::new(0) };
        // SAFETY: helpers reach the job only under the lock, and `Posting` takes it away before the job is dropped.
        let _posting = Posting::new(board, unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) });
        let most_helpers = (count.div_ceil(lot) - 1) as usize;
        loop {
            // Other callers come and go meanwhile.
            while job.has_lots() && board.helpers.load(Relaxed) < (seat.threads() - 1).min(most_helpers) {
                board.helpers.fetch_add(1, Relaxed);
                let board = Arc::clone(board);
                threads::spawn(move || board.help());
            }
            if job.run_lot().is_break() {
                return;
            }
        }
    }

    /// The most threads that have worked on one job, the caller among them.
    pub(super) fn most_at_work(&self) -> usize {
        1 + self.0.get().map_or(0, |(_, board)| board.most_at_work.load(Relaxed))
    }

    fn formed(&self) -> &(Seat, Arc<Board>) {
        self.0.get_or_init(|| {
            let (job, round, helpers, most_at_work) = Default::default();
            (Seat::take(), Arc::new(Board { job, round, helpers, most_at_work, float_mode: FloatMode::current() }))
        })
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        if let Some((_, board)) = self.0.get() {
            board.round.store(DISBANDED, Release);
        }
    }
}

impl Job<'_> {
    fn has_lots(&self) -> bool {
        self.next.load(Relaxed) < self.count
    }

    /// Breaks if there are no more.
    fn run_lot(&self) -> ControlFlow<()> {
        let first = self.next.fetch_add(self.lot, Relaxed);
        if first >= self.count {
            return ControlFlow::Break(());
        }
        let outcome = (first..self.count.min(first + self.lot)).try_for_each(self.item);
        if outcome.is_break() {
            self.next.store(self.count, Relaxed);
        }
        outcome
    }
}

impl Board {
    /// Takes part in each job until the call ends, pauses, or has too many helpers.
    fn help(&self) {
        self.float_mode.adopt();
        let mut seen = 0;
        while spin_briefly(|| self.round.load(Acquire) != seen) {
            seen = self.round.load(Acquire);
            if seen == DISBANDED {
                return;
            }
            let posted = self.job.read();
            let mut has_worked = false;
            while let Some(job) = posted.filter(|job| job.run_lot().is_continue()) {
                if !std::mem::replace(&mut has_worked, true) {
                    self.most_at_work.fetch_max(job.helpers_at_work.fetch_add(1, Relaxed) + 1, Relaxed);
                }
                if self.leaves_as_one_too_many() {
                    return;
                }
            }
        }
        self.helpers.fetch_sub(1, Relaxed);
    }

    fn leaves_as_one_too_many(&self) -> bool {
        let allowed = threads::threads_of_each_caller() - 1;
        self.helpers.fetch_update(Relaxed, Relaxed, |helpers| (helpers > allowed).then(|| helpers - 1)).is_ok()
    }
}

/// A job on the board. Dropping it waits for the helpers that are at work on it.
struct Posting<'a>(&'a Board);

impl<'a> Posting<'a> {
    fn new(board: &'a Board, job: &'static Job<'static>) -> Self {
        *board.job.write() = Some(job);
        board.round.fetch_add(1, Release);
        Self(board)
    }
}

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        spin_briefly(|| !self.0.job.is_locked());
        *self.0.job.write() = None;
    }
}

/// Waits without sleeping, for a thread that is known to be running.
pub(super) fn spin_until(mut is_done: impl FnMut() -> bool) {
    while !spin_briefly(&mut is_done) {}
}

/// Returns whether `is_done` came true in time.
fn spin_briefly(mut is_done: impl FnMut() -> bool) -> bool {
    for _ in 0..SPINS_BEFORE_YIELDING {
        if is_done() {
            return true;
        }
        hint::spin_loop();
    }
    let started = Instant::now();
    while !is_done() {
        if started.elapsed() > PATIENCE {
            return false;
        }
        thread::yield_now();
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_runs_once_and_before_the_job_ends() {
        thread::scope(|scope| {
            for seed in 0..3 {
                scope.spawn(move || {
                    let (mut random, team) = (fastrand::Rng::with_seed(seed), Team::default());
                    for _ in 0..300 {
                        let runs: Vec<AtomicU64> = (0..random.u64(0..200)).map(|_| AtomicU64::new(0)).collect();
                        team.share(runs.len() as u64, random.u64(1..9), &|number| {
                            runs[number as usize].fetch_add(1, Relaxed);
                            ControlFlow::Continue(())
                        });
                        assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
                    }
                });
            }
        });
    }

    #[test]
    fn a_break_ends_an_endless_job() {
        let runs = AtomicU64::new(0);
        Team::default().share(1 << 60, 4, &|number| {
            runs.fetch_add(1, Relaxed);
            if number == 20 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        assert!(runs.into_inner() > 20);
    }
}
