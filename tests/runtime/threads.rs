//! Threads, teardown, exit and fork.

use std::ffi::CString;
use std::sync::Barrier;
use std::time::Duration;
use std::{fs, thread};

use offload::{Resident, offload};
use rayon::prelude::*;
use support::{Child, catch, observe, on_cuda, on_real_gpu};

use crate::application::{current_context, has_loaded, use_device};
use crate::regions::{bump, double, ramp, scale, scale_slice};

#[test]
fn threads_at_one_site_compile_once() {
    let run = on_cuda(|| {
        let start = Barrier::new(8);
        thread::scope(|scope| {
            for length in 100..108 {
                let start = &start;
                scope.spawn(move || {
                    start.wait();
                    (0..20).for_each(|_| scale(length));
                });
            }
        });
    });
    run.assert_ran_on("cuda");
    assert_eq!((run.calls.len(), run.misses()), (160, 1));
}

#[test]
fn site_does_not_wait_for_anothers_compile() {
    // A dump whose file is a pipe holds the compile up until someone reads it.
    let child = Child::on("cuda");
    let dumps = child.path("dump");
    let child = child.env("OFFLOAD_DUMP", &dumps);
    child.run(|| scale(40));
    let run = child.run(|| {
        let folder = fs::read_dir(&dumps).unwrap().next().unwrap().unwrap().path();
        let mut stages: Vec<_> = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
        stages.sort();
        for stage in &stages[..2] {
            fs::remove_file(stage).unwrap();
            let path = CString::new(stage.as_os_str().as_encoded_bytes()).unwrap();
            // SAFETY: the path ends with a NUL.
            assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
        }
        let held_up = thread::spawn(|| scale(40));
        fs::read(&stages[0]).unwrap();
        double(40);
        fs::read(&stages[1]).unwrap();
        held_up.join().unwrap();
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.calls.len(), 2);
}

#[test]
fn regions_run_inside_rayon_and_inside_plain_regions() {
    let run = on_cuda(|| {
        (1..40).into_par_iter().for_each(|length| _ = rayon::join(|| scale(length), || double(length)));
        offload! { for length in 1..3 { scale(length); } }
    });
    assert_eq!(run.calls.iter().filter(|call| call.target == "cuda").count(), 2 * 39 + 2);
    assert_eq!(run.misses(), 2);
}

#[test]
fn cold_regions_run_during_unwinding_and_in_thread_local_destructors() {
    struct OnDrop(fn(usize));
    impl Drop for OnDrop {
        fn drop(&mut self) {
            self.0(40);
        }
    }
    thread_local!(static LAST: OnDrop = const { OnDrop(scale) });

    let run = on_cuda(|| {
        let worker = thread::spawn(|| {
            LAST.with(|_| ());
            let _pending = OnDrop(double);
            panic!("on purpose");
        });
        assert!(worker.join().is_err());
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.misses(), 2);
}

#[test]
fn applications_context_is_left_as_it_was() {
    let run = Child::on("cuda").env("OFFLOAD_SIM_DEVICES", "2").run(|| {
        use_device(if on_real_gpu() { 0 } else { 1 });
        let (own, mut level) = (current_context(), Resident::from(ramp(40)));
        bump(&mut level);
        assert_eq!(current_context(), own);
        drop(level.into_vec());
        assert_eq!(current_context(), own);
    });
    run.assert_ran_on("cuda");
}

#[test]
fn exit_with_a_compile_in_flight_is_clean() {
    let child = Child::on("auto").env("OFFLOAD_CACHE", "memory");
    for delay in [0, 2, 5, 10, 20, 30, 45, 60, 80, 120] {
        let run = child.run(|| {
            let mut values = vec![0.0; 100_000];
            while !observe(|| scale_slice(&mut values)).1.call().reason().contains("background") {}
            while !has_loaded("libnvrtc") {
                thread::yield_now();
            }
            thread::sleep(Duration::from_millis(delay));
        });
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn forked_child_runs_plain_and_never_sees_stale_data() {
    let run = on_cuda(|| {
        let mut level = Resident::from(ramp(40));
        bump(&mut level);
        // SAFETY: the child runs only this thread's code, and leaves through `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let ran = catch(|| scale(40)).is_ok();
            let refused = catch(|| level[0]).is_err_and(|panic| panic.message.contains("forked"));
            drop(level);
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(i32::from(!(ran && refused))) };
        }
        let mut status = -1;
        // SAFETY: the call writes only to `status`.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        bump(&mut level);
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "plain", "cuda"]);
    assert!(run.calls[1].reason().contains("forked"));
}
