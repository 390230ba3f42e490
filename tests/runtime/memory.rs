//! How much memory calls take. The heap that is counted is this binary's, which the driver's is no part of.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use offload::{Resident, Settings, Target, offload};
use support::{Child, on_real_gpu};

use crate::application::device_bytes_in_use;
use crate::regions::{bump, scale_slice};

struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(ptr, layout) }
    }
}

/// Makes a child strict, so that it cannot pass by staying plain, and keeps it from writing a line for each call.
fn install_untraced(target: Target) {
    for variable in ["OFFLOAD_TRACE", "OFFLOAD_SIM_REPORT"] {
        // SAFETY: the harness's other thread only waits for this one.
        unsafe { std::env::remove_var(variable) };
    }
    Settings::new().target(target).strict(target == Target::Cuda).install().unwrap();
}

#[test]
fn small_call_allocates_nothing() {
    Child::on("").run(|| {
        install_untraced(Target::Auto);
        let mut values = [0.0; 200];
        let mut each_length = || (0..200).for_each(|length| scale_slice(&mut values[..length]));
        each_length();
        let before = ALLOCATIONS.load(Relaxed);
        each_length();
        assert_eq!(ALLOCATIONS.load(Relaxed), before);
    });
}

#[test]
fn hundred_thousand_calls_leave_memory_flat() {
    Child::on("").run(|| {
        install_untraced(Target::Cuda);
        let mut values = [0.0; 200];
        let mut round = || {
            for length in 1..=200 {
                scale_slice(&mut values[..length]);
                let mut level = Resident::from(vec![0.0; length]);
                bump(&mut level);
            }
            (IN_USE.load(Relaxed), if on_real_gpu() { 0 } else { device_bytes_in_use() })
        };
        let (_, settled) = (round(), round());
        assert_eq!((0..250).map(|_| round()).last(), Some(settled));
    });
}

/// The check makes all of both arrays go in and all of one come out, with next to no work for the simulator.
fn extra_memory_is_the_output(bytes: usize) {
    Child::on("").run(|| {
        install_untraced(Target::Cuda);
        let length = bytes / 2 / size_of::<u64>();
        let (input, mut output, keys) = (vec![1_u64; length], vec![2_u64; length], [0, length - 1]);
        let before = IN_USE.load(Relaxed);
        PEAK.store(before, Relaxed);
        offload! { for i in 0..2 { output[keys[i]] += input[keys[i]]; } }
        assert_eq!([output[0], output[1], output[length - 1]], [3, 2, 3]);
        // The driver holds 8 MiB more, pinned.
        assert!(PEAK.load(Relaxed) - before <= bytes / 2 + (8 << 20));
    });
}

#[test]
fn call_on_100_mb_needs_only_room_for_its_output() {
    extra_memory_is_the_output(100_000_000);
}

#[test]
#[ignore = "needs several gigabytes of memory"]
fn call_on_1_gb_needs_only_room_for_its_output() {
    extra_memory_is_the_output(1_000_000_000);
}

#[test]
fn a_resident_update_without_checks_needs_no_room_for_an_undo_copy() {
    const LENGTH: usize = 20_000;
    let room_for_two_arrays = (2 * LENGTH + LENGTH / 2) * size_of::<f64>();
    let run = Child::on("cuda").env("OFFLOAD_SIM_MEMORY", room_for_two_arrays.to_string()).run(|| {
        let (mut level, mut other) = (Resident::from(vec![1.0; LENGTH]), Resident::from(vec![2.0; LENGTH]));
        for _ in 0..2 {
            offload! {
                for i in 0..LENGTH { level[i] += other[i]; }
                for i in 0..LENGTH { other[i] += level[LENGTH - 1 - i]; }
            }
        }
        assert_eq!((level[7], other[7]), (8.0, 13.0));
    });
    run.assert_ran_on("cuda");
}
