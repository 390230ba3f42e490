//! One test for each capability of the compiler. Each compares with the plain loop, and asserts an effect that the
//! capability alone has.
#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    clippy::manual_clamp,
    clippy::needless_late_init,
    reason = "these are the forms under test"
)]

mod algorithms;
mod blocking;
mod cpu;
mod cpu_fits;
mod cpu_vectors;
mod dependences;
mod early_ends;
mod fitted;
mod independence;
mod large;
mod limits;
mod mapping;
mod memory;
mod model;
mod reductions;
mod scheduling;
mod scratch;
mod snapshots;
mod speed;
mod transfers;
mod wavefronts;

use std::fs;
use support::{Child, Run};

/// A run, with what the compiler dumped for its one region.
struct Dumped {
    run: Run<()>,
    child: Child,
}

fn dumped(work: impl FnOnce()) -> Dumped {
    let dumped = dumped_by(Child::on("cuda"), work);
    dumped.assert_ran_on("cuda");
    dumped
}

fn dumped_by(child: Child, work: impl FnOnce()) -> Dumped {
    let child = child.clone().env("OFFLOAD_DUMP", child.path("dump"));
    Dumped { run: child.run(work), child }
}

fn tried_on_cpu(work: impl FnOnce()) -> Dumped {
    dumped_by(Child::on("cpu").env("RAYON_NUM_THREADS", "3"), work)
}

fn on_cpu(work: impl FnOnce()) -> Dumped {
    let dumped = tried_on_cpu(work);
    dumped.assert_ran_on("cpu");
    dumped
}

/// Runs `work` with every call treated as a large one.
#[track_caller]
fn fitted(work: impl FnOnce()) -> Run<()> {
    let run = Child::on("cuda").env("OFFLOAD_FIT", "always").run(work);
    run.assert_fitted();
    run
}

/// Runs `work` on the CPU and on the GPU.
fn on_each_target(mut work: impl FnMut()) -> [Run<()>; 2] {
    ["cpu", "cuda"].map(|target| Child::on(target).with_ptx().run(&mut work))
}

impl Dumped {
    fn file(&self, ending: &str) -> String {
        let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let mut files = entries(self.child.path("dump")).flat_map(entries);
        fs::read_to_string(files.find(|file| file.to_string_lossy().ends_with(ending)).expect(ending)).unwrap()
    }

    #[track_caller]
    fn assert_has(&self, ending: &str, words: &str) {
        let text = self.file(ending);
        assert!(text.contains(words), "no `{words}` in\n{text}");
    }

    #[track_caller]
    fn assert_lacks(&self, ending: &str, words: &str) {
        let text = self.file(ending);
        assert!(!text.contains(words), "`{words}` in\n{text}");
    }
}

impl std::ops::Deref for Dumped {
    type Target = Run<()>;

    fn deref(&self) -> &Run<()> {
        &self.run
    }
}

fn floats(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.f32() + 0.25).collect()
}

fn integers(count: usize, below: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..below)).collect()
}

/// The launch figures exist only on the simulator.
fn with_counters(check: impl FnOnce()) {
    if !support::on_real_gpu() {
        check();
    }
}
