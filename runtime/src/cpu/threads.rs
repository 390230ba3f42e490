//! The threads that help callers with their kernels.
//!
//! They are offload's own. To wait in the application's pool would run its other jobs under the caller's locks.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use once_cell::sync::OnceCell;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::os;
use crate::settings::{Config, Ranks};

/// How many [`Seat`]s are taken.
static CALLERS: AtomicUsize = AtomicUsize::new(0);

/// Counts a caller among those that share the cores.
pub(super) struct Seat {
    /// The threads of the rayon pool that the caller is in.
    most_threads: usize,
}

impl Seat {
    pub(super) fn take() -> Self {
        CALLERS.fetch_add(1, Relaxed);
        // Outside a pool, asking for its size would start the global one.
        Self { most_threads: rayon::current_thread_index().map_or(usize::MAX, |_| rayon::current_num_threads()) }
    }

    /// How many threads the caller may use for now, itself among them.
    pub(super) fn threads(&self) -> usize {
        if self.most_threads == 1 { 1 } else { threads_of_each_caller().min(self.most_threads) }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        CALLERS.fetch_sub(1, Relaxed);
    }
}

pub(super) fn threads_of_each_caller() -> usize {
    let all = 1 + helpers().map_or(0, ThreadPool::current_num_threads);
    (all / CALLERS.load(Relaxed).max(1)).max(1)
}

/// Runs `work` on a helper as soon as one is free, and does not wait for that.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) {
    if let Some(pool) = helpers() {
        pool.spawn(work);
    }
}

/// One fewer than the threads that may run at once, or as many as the system grants.
fn helpers() -> Option<&'static ThreadPool> {
    static POOL: OnceCell<Option<ThreadPool>> = OnceCell::new();
    let start = |count: usize| {
        let builder = ThreadPoolBuilder::new().num_threads(count).thread_name(|number| format!("offload-{number}"));
        os::threads::with_signals_blocked(|| builder.build().ok())
    };
    let start_most = || {
        let counts = std::iter::successors(Some(wanted_threads() - 1), |count| Some(count / 2));
        counts.take_while(|&count| count > 0).find_map(start)
    };
    POOL.get_or_init(start_most).as_ref()
}

/// Where several ranks of a job share this machine, each takes its part of the cores, unless the user has chosen.
fn wanted_threads() -> usize {
    if let Some(chosen) =
        env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.trim().parse::<NonZero<usize>>().ok())
    {
        return chosen.get();
    }
    let own_cores = thread::available_parallelism().map_or(1, NonZero::get);
    match Config::current().ranks {
        Ranks { count: ..=1, .. } => own_cores,
        ranks => os::permitted_cores().map_or(own_cores, |permitted| share(ranks, own_cores, permitted)),
    }
}

/// The launcher may have bound the rank to its part already, which then is `own_cores`.
fn share(ranks: Ranks, own_cores: usize, permitted_cores: usize) -> usize {
    let of_job = ranks.job_cores.map_or(permitted_cores, |cores| permitted_cores.min(cores as usize));
    own_cores.min(of_job / ranks.count as usize).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_divide_the_jobs_cores_and_not_the_machines() {
        let four = Ranks { own: 0, count: 4, job_cores: None };
        assert_eq!([share(four, 16, 16), share(four, 4, 16), share(four, 2, 128), share(four, 2, 2)], [4, 4, 2, 1]);
        assert_eq!(share(Ranks { job_cores: Some(16), ..four }, 16, 128), 4);
    }
}
