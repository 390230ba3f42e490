//! The program's threads, locks, signals, descriptors and limits are as they would be without offload.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::{Barrier, Mutex};
use std::{fs, mem, ptr, thread};

use offload::offload;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use support::{Child, compare};

use crate::regions::{double, scale};

/// Long enough to be shared out.
const WIDE: usize = 400_000;

fn with_threads(count: usize) -> Child {
    Child::on("cpu").env("RAYON_NUM_THREADS", count.to_string())
}

fn stir(values: &mut [f32]) {
    offload! { for value in values.iter_mut() { *value = (*value * *value + 1.0).sqrt() * 0.5; } }
}

/// A field of the process's status, which is in kB if it is a size.
fn status(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

fn set_limit(resource: libc::__rlimit_resource_t, value: u64) {
    // SAFETY: the pointer is to a whole value.
    assert_eq!(unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: value, rlim_max: value }) }, 0);
}

#[test]
fn a_call_runs_no_other_task_of_the_callers_pool() {
    thread_local!(static IS_IN_A_CALL: Cell<bool> = const { Cell::new(false) });
    let run = with_threads(4).run(|| {
        (0..200).into_par_iter().with_max_len(1).for_each(|_| {
            assert!(!IS_IN_A_CALL.replace(true), "a task ran inside another's call");
            stir(&mut vec![1.0; WIDE]);
            IS_IN_A_CALL.set(false);
        });
    });
    run.assert_ran_on("cpu");
}

#[test]
fn a_call_ends_while_the_global_pool_waits_for_the_caller() {
    static LOCK: Mutex<()> = Mutex::new(());
    static ALL_HAVE_STARTED: Barrier = Barrier::new(4);
    let run = with_threads(3).run(|| {
        let _held = LOCK.lock();
        rayon::spawn_broadcast(|_| drop((ALL_HAVE_STARTED.wait(), LOCK.lock())));
        ALL_HAVE_STARTED.wait();
        stir(&mut vec![1.0; WIDE]);
    });
    run.assert_ran_on("cpu");
}

#[test]
fn a_call_from_a_pool_of_one_thread_starts_no_helper() {
    let run = with_threads(4).run(|| {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        stir(&mut [1.0]);
        let before = status("Threads");
        pool.install(|| stir(&mut vec![1.0; WIDE]));
        let in_pool = status("Threads");
        stir(&mut vec![1.0; WIDE]);
        [in_pool - before, status("Threads") - before]
    });
    assert_eq!(run.value, [0, 3]);
}

#[test]
fn its_threads_block_signals() {
    let run = with_threads(3).run(|| {
        stir(&mut vec![1.0; WIDE]);
        let tasks = || {
            fs::read_dir("/proc/self/task")
                .unwrap()
                .map(|task| fs::read_to_string(task.unwrap().path().join("status")).unwrap())
        };
        let helpers = || tasks().filter(|status| status.starts_with("Name:\toffload-"));
        // A thread names itself once it runs.
        while helpers().count() < 2 {
            thread::yield_now();
        }
        let blocked =
            |status: String| u64::from_str_radix(&status.split_once("SigBlk:\t").unwrap().1[..16], 16).unwrap();
        for mask in helpers().map(blocked) {
            let is_blocked = |signal: i32| mask >> (signal - 1) & 1 == 1;
            assert_eq!([libc::SIGTERM, libc::SIGINT, libc::SIGSEGV].map(is_blocked), [true, true, false]);
        }
        // SAFETY: a set of zeros is a set, and the mask is only read.
        unsafe {
            let mut own = mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut own);
            assert_eq!(libc::sigismember(&own, libc::SIGTERM), 0);
        }
    });
    run.assert_ran_on("cpu");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_callers_floating_point_mode_holds() {
    let work = || {
        let shrink = |factor: f32| {
            let mut values = vec![1e-30_f32; WIDE];
            offload! { for value in values.iter_mut() { *value *= factor; } }
            values.iter().filter(|value| value.to_bits() != 0).count()
        };
        assert_eq!(shrink(black_box(1e-10)), WIDE);
        // SAFETY: flushing to zero is what this test is about, and the process ends after it.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0_u32) };
        assert_eq!(shrink(black_box(1e-10)), 0);
    };
    with_threads(4).run(work).assert_ran_on("cpu");
    let run = Child::on("cuda").with_ptx().run(work);
    assert_eq!(run.calls[0].target, "cuda");
    assert!(run.calls[1].reason().contains("subnormal"), "{:?}", run.calls[1]);
}

#[test]
fn no_descriptor_is_kept() {
    let run = Child::on("cpu").run(|| {
        let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
        let before = descriptors();
        // Each library is loaded through the same descriptor.
        scale(100);
        double(100);
        assert_eq!(descriptors(), before);
    });
    run.assert_ran_on("cpu");
}

#[test]
fn the_compiler_runs_although_children_are_ignored() {
    let run = Child::on("cpu").run(|| {
        // SAFETY: no handler is involved.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        scale(100);
        // SAFETY: as above.
        assert_eq!(unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) }, libc::SIG_IGN);
    });
    run.assert_ran_on("cpu");
}

#[test]
fn a_limit_on_file_size_is_a_reason() {
    let child = Child::on("cpu");
    child.run(|| scale(100));
    let run = child.clone().env("OFFLOAD_DUMP", child.path("dump")).run(|| {
        set_limit(libc::RLIMIT_FSIZE, 2000);
        scale(100);
        double(100);
    });
    run.assert_plain_because("too large");
}

#[test]
fn a_limit_on_address_space_is_a_reason() {
    let run = Child::on("cpu").run(|| {
        set_limit(libc::RLIMIT_AS, (status("VmSize") << 10) + (60 << 20));
        scale(100);
    });
    run.assert_plain_because("ulimit -v");
}

#[test]
fn threads_at_a_cold_site_share_one_small_stack() {
    let run = Child::on("auto").env("MALLOC_ARENA_MAX", "1").run(|| {
        let (before, start) = (status("VmPeak"), Barrier::new(16));
        thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| (start.wait(), scale(8)));
            }
        });
        (status("VmPeak") - before) >> 10
    });
    run.assert_plain_because("too few");
    assert!(run.value < 100, "{} MB", run.value);
}

#[test]
fn a_region_with_long_chains_gets_a_large_stack() {
    let run = Child::on("cpu").run(|| {
        let mut values = [1_u32, 2, 3];
        compare!([values] {
            let once = |x: u32| x.rotate_left(5) ^ 9;
            let four = |x| once(once(once(once(x))));
            let sixteen = |x| four(four(four(four(x))));
            let many = |x| sixteen(sixteen(sixteen(sixteen(x))));
            let more = |x| many(many(many(many(x))));
            for value in &mut values { *value = more(more(*value)); }
        })
        .unwrap();
    });
    run.assert_ran_on("cpu");
}
