//! One call from start to end: transfers, guards, replay and reports.

use std::fs;
use std::ops::Deref;

use offload::offload;
use support::{Child, compare, on_cuda};

use crate::regions::{double, gather, ramp, scale};

/// Compiles only if the expansion adds no lint of its own to a block that never ends.
#[deny(warnings)]
fn give_up(code: u32) -> ! {
    offload! { panic!("gave up with {code}") }
}

#[test]
fn region_may_have_no_value_at_all() {
    Child::on("cpu")
        .run(|| assert_eq!(support::catch(|| -> u32 { give_up(3) }).unwrap_err().message, "gave up with 3"));
}

#[test]
fn only_what_is_needed_moves() {
    let run = on_cuda(|| {
        double(1000);
        let (mut grid, rows, columns) = (ramp(20 * 50), 20, 50);
        compare!([grid] { for r in 5..rows { for c in 10..14 { grid[r * columns + c] += 1.0; } } }).unwrap();
    });
    run.assert_ran_on("cuda");
    let moved: Vec<_> = run.calls.iter().map(|call| (call.bytes_to_device, call.bytes_to_host)).collect();
    assert_eq!(moved, [(8000, 8000), (15 * 4 * 8, 15 * 4 * 8)]);
}

#[test]
fn large_copies_arrive_whole() {
    // Two and a half pinned chunks each way, and then enough for several threads.
    [1300, 4601].into_iter().for_each(copy_so_many_rows);
}

/// Only the ends are computed, which keeps the simulator quick.
fn copy_so_many_rows(count: usize) {
    let run = on_cuda(|| {
        let (mut rows, keys) = (vec![[0_u64; 1024]; count], [0, count - 1]);
        rows.as_flattened_mut().iter_mut().zip(0..).for_each(|(value, number)| *value = number);
        let (mut expected, flat) = (rows.concat(), rows.as_flattened_mut());
        offload! { for i in 0..2 { flat[keys[i] * 1024] += 7; } }
        keys.iter().for_each(|key| expected[key * 1024] += 7);
        assert!(flat == expected);
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.call().bytes_to_host, count as u64 * 1024 * 8);
}

#[test]
fn failed_check_replays_with_the_same_panic() {
    let run = on_cuda(|| [Some(17), None].map(gather));
    assert!(run.calls[0].reason().contains("a check failed") && run.calls[0].launches > 0);
    assert_eq!(run.calls[1].target, "cuda");
}

#[test]
fn failed_guard_names_the_subscript_and_still_counts_as_the_compile() {
    let run = on_cuda(|| {
        for length in [99, 100] {
            let (mut values, n) = (ramp(length), 100);
            assert_eq!(compare!([values] { for i in 0..n { values[i] += 1.0; } }).is_ok(), length == n);
        }
        line!() - 2
    });
    let [short, whole] = &run.calls[..] else { panic!("{:?}", run.calls) };
    assert!(short.reason().starts_with(&format!("{}:{}:", file!(), run.value)), "{}", short.reason());
    assert!(short.reason().contains("out of bounds") && short.analysis_ms > 0.0 && short.compile_ms > 0.0);
    assert_eq!([short.cache(), whole.cache(), &whole.target], ["miss", "memory", "cuda"]);
    assert_eq!([whole.analysis_ms, whole.compile_ms], [0.0; 2]);
}

#[test]
fn repeated_sizes_take_each_calls_own_floats() {
    let run = on_cuda(|| {
        for factor in [0.5, 3.0, 20.0, f64::NAN, 0.5] {
            let mut values = ramp(30);
            compare!([values] { for i in 0..factor as usize + 5 { if factor < 4.0 { values[i] *= factor; } } })
                .unwrap();
            compare!([values] { for i in 0..30 { values[i] += factor; } }).unwrap();
        }
    });
    run.assert_ran_on("cuda");
}

#[test]
fn instances_of_a_generic_function_are_apart() {
    fn square<T: Copy + std::ops::Mul<Output = T>>(mut values: Vec<T>) -> Vec<T> {
        offload! { for i in 0..values.len() { values[i] = values[i] * values[i]; } }
        values
    }
    let run = on_cuda(|| (square(vec![1.5_f32; 3]), square(vec![3_u32; 3]), square(vec![2.0_f32; 2])));
    assert_eq!(run.value, (vec![2.25; 3], vec![9; 3], vec![4.0; 2]));
    run.assert_ran_on("cuda");
    assert_eq!(run.misses(), 2);
}

#[test]
fn users_deref_runs_no_more_often_than_written() {
    struct Inner {
        factor: f64,
    }
    struct Counting(Inner, std::cell::Cell<u32>);
    impl Deref for Counting {
        type Target = Inner;

        fn deref(&self) -> &Inner {
            self.1.set(self.1.get() + 1);
            &self.0
        }
    }
    let run = on_cuda(|| {
        let (mut values, counting) = (ramp(5), Counting(Inner { factor: 2.0 }, 0.into()));
        offload! { for i in 0..5 { values[i] *= counting.factor; } }
        counting.1.get()
    });
    assert_eq!(run.value, 5);
    run.assert_plain_because("Deref");
}

#[test]
fn output_that_holds_a_pointer_is_never_followed() {
    let run = on_cuda(|| {
        let values = ramp(10);
        let chosen: &Vec<f64>;
        let last = offload! { chosen = &values; chosen[chosen.len() - 1] };
        let same: &Vec<f64> = offload! { &values };
        assert_eq!((last, same), (values[9], chosen));
    });
    assert_eq!(run.calls.len(), 2);
}

#[test]
fn two_names_for_one_written_place_stay_right() {
    on_cuda(|| {
        let (mut pair, mut out) = ((1.0_f64, 2.0_f64), vec![(0.0, 0.0); 4]);
        compare!([pair, out] { for i in 0..4 { pair.0 += 1.0; out[i] = pair; } }).unwrap();
    });
}

#[test]
fn unsupported_syntax_has_a_reason_at_each_call() {
    let run = on_cuda(|| {
        for _ in 0..2 {
            offload! { for i in 0..1 { println!("{i}"); } }
        }
    });
    assert_eq!(run.calls.len(), 2);
    run.assert_plain_because("does not support");
}

#[test]
fn nothing_is_printed_unless_asked_for() {
    let child = Child::on("cuda");
    assert_eq!(child.clone().without_nvrtc().run(|| scale(100)).stderr, "");
    let log = child.env("OFFLOAD_LOG", "1").run(|| scale(100)).stderr;
    for words in ["regions.rs:", "kernel 0: tile", "block", "grid at most", "shared memory", "ran on cuda"] {
        assert!(log.contains(words), "no {words:?} in {log}");
    }
}

#[test]
fn dump_has_a_folder_for_each_site_even_from_a_full_cache() {
    let child = Child::on("cuda");
    let work = || (scale(10), double(10));
    child.run(work);
    child.clone().env("OFFLOAD_DUMP", child.path("dump")).run(work);
    let folders: Vec<_> = fs::read_dir(child.path("dump")).unwrap().map(|folder| folder.unwrap().path()).collect();
    assert_eq!(folders.len(), 2);
    for folder in folders {
        assert!(fs::read_to_string(folder.join("kernels.ptx")).unwrap().contains(".entry"));
        assert!(
            fs::read_dir(folder).unwrap().any(|file| file.unwrap().path().extension().is_some_and(|end| end == "cu"))
        );
    }
}
