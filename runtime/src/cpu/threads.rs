//! The threads that kernels run on.

use std::num::NonZero;
use std::{env, thread};

use once_cell::sync::OnceCell;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::settings::{Config, Ranks};
use crate::{compiler, os};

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

/// Where several ranks of a job share this machine, each takes its part of the cores, unless the user has chosen.
fn share_of_rank() -> Option<&'static ThreadPool> {
    static POOL: OnceCell<Option<ThreadPool>> = OnceCell::new();
    let build = || {
        let ranks = Config::current().ranks;
        let is_chosen = env::var("RAYON_NUM_THREADS").is_ok_and(|count| count.parse::<NonZero<usize>>().is_ok());
        if ranks.count <= 1 || is_chosen {
            return None;
        }
        let count = share(ranks, thread::available_parallelism().ok()?.get(), os::permitted_cores()?);
        ThreadPoolBuilder::new().num_threads(count).build().ok()
    };
    POOL.get_or_init(build).as_ref()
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
