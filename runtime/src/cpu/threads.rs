//! The threads that kernels run on.

use once_cell::sync::OnceCell;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::compiler;
use crate::settings::Config;

/// Runs `work` on a thread of the caller's pool, or else of rayon's own, from where handing out each launch needs no
/// wake-up. Returns false, without running it, if there is only one thread.
pub(super) fn enter(work: impl FnOnce() + Send) -> bool {
    match share_of_rank().filter(|_| rayon::current_thread_index().is_none()) {
        Some(pool) if pool.current_num_threads() > 1 => pool.install(work),
        // rayon panics if it cannot start its threads.
        None if compiler::in_place(rayon::current_num_threads).is_ok_and(|count| count > 1) => rayon::scope(|_| work()),
        _ => return false,
    }
    true
}

/// Where several ranks of a job share this machine, each takes its part of the cores.
fn share_of_rank() -> Option<&'static ThreadPool> {
    static POOL: OnceCell<Option<ThreadPool>> = OnceCell::new();
    let build = || {
        let ranks = Some(Config::current().local_ranks as usize).filter(|&ranks| ranks > 1)?;
        // The launcher may have bound the rank to its part already.
        let count = std::thread::available_parallelism().ok()?.get().min(online_cores()? / ranks).max(1);
        ThreadPoolBuilder::new().num_threads(count).build().ok()
    };
    POOL.get_or_init(build).as_ref()
}

fn online_cores() -> Option<usize> {
    Some(std::fs::read_to_string("/proc/cpuinfo").ok()?.lines().filter(|line| line.starts_with("processor")).count())
}
