//! Calls that run in pieces: to stream data through a device that cannot hold it, or to overlap their copies.

use offload::offload;
use support::{Child, Run, compare, on_real_gpu};

use crate::regions::ramp;

const LENGTH: usize = 1 << 18;
const BYTES: u64 = 8 * LENGTH as u64;

/// On a device with half the room of one array. A real one has room for all.
fn on_a_small_device(work: impl FnOnce()) -> Run<()> {
    Child::on("cuda").with_ptx().env("OFFLOAD_SIM_MEMORY", (BYTES / 2).to_string()).run(work)
}

fn assert_ran_in_pieces(run: &Run<()>) {
    run.assert_ran_on("cuda");
    assert!(on_real_gpu() || run.calls.iter().all(|call| call.launches > 4), "{:#?}", run.calls);
}

#[test]
fn each_byte_of_an_update_crosses_once_in_each_direction() {
    let run = on_a_small_device(|| {
        let (x, mut y) = (ramp(LENGTH), ramp(LENGTH));
        compare!([y] { for i in 0..LENGTH { y[i] += 3.0 * x[i]; } }).unwrap();
    });
    assert_ran_in_pieces(&run);
    assert_eq!((run.call().bytes_to_device, run.call().bytes_to_host), (2 * BYTES, BYTES));
}

#[test]
fn later_launches_see_what_earlier_ones_wrote() {
    let run = on_a_small_device(|| {
        let (mut a, mut b, n) = (ramp(LENGTH), vec![0.0; LENGTH], 512);
        compare!([a, b] {
            for _ in 0..3 {
                for i in 1..n - 1 {
                    for j in 1..n - 1 {
                        b[i * n + j] = 0.3 * (a[(i - 1) * n + j] * a[i * n + j + 1]).sqrt() + a[(i + 1) * n + j - 1];
                    }
                }
                std::mem::swap(&mut a, &mut b);
            }
        })
        .unwrap();
    });
    assert_ran_in_pieces(&run);
}

#[test]
fn totals_tables_and_new_vectors_stay_right() {
    let run = on_a_small_device(|| {
        let keys: Vec<u64> = (0..LENGTH as u64).map(|key| key * key % 97).collect();
        let (mut counts, mut total, table) = (vec![0_u32; 97], 0_u64, ramp(97));
        compare!([counts, total] {
            for &key in &keys {
                counts[key as usize] += 1;
                total += key;
            }
        })
        .unwrap();
        let found: Vec<f64> = offload! { keys.iter().map(|&key| table[key as usize]).collect() };
        assert!(found.into_iter().eq(keys.iter().map(|&key| table[key as usize])));
    });
    assert_ran_in_pieces(&run);
}

#[test]
fn a_panic_in_a_late_piece_leaves_what_the_plain_loop_leaves() {
    let run = on_a_small_device(|| {
        let (mut divisors, mut y) = (vec![3_u64; LENGTH], vec![9_u64; LENGTH]);
        divisors[LENGTH - 1000] = 0;
        compare!([y] { for i in 0..LENGTH { y[i] = 100 / divisors[i]; } }).unwrap_err();
    });
    run.assert_plain_because("check");
    assert!(run.call().launches > 0);
}

#[test]
fn an_array_that_every_piece_needs_whole_is_a_reason() {
    let run = on_a_small_device(|| {
        let (x, mut y) = (ramp(LENGTH), ramp(LENGTH));
        compare!([y] { for i in 0..LENGTH { y[i] = x[i * i % LENGTH]; } }).unwrap();
    });
    if !on_real_gpu() {
        run.assert_plain_because("out of memory");
    }
}

#[test]
fn calls_that_mostly_copy_are_overlapped_once_they_have_repaid_a_compile() {
    // Few elements of many bytes are little work for the simulator.
    let calls = || {
        let mut rows = vec![[1_u64; 4096]; 2200];
        for call in 2..4 {
            offload! { for row in rows.iter_mut() { row[0] = row[0].wrapping_add(row[4095]); row[4095] = 1; } }
            assert!(rows.iter().all(|row| (row[0], row[1]) == (call, 1)));
        }
    };
    let launches = |run: Run<()>| {
        run.assert_ran_on("cuda");
        run.calls.iter().map(|call| call.launches).collect::<Vec<_>>()
    };
    assert_eq!(launches(Child::on("cuda").with_ptx().run(calls)), [1, 3]);
    assert_eq!(launches(Child::on("cuda").with_ptx().env("OFFLOAD_OVERLAP", "0").run(calls)), [1, 1]);
}
