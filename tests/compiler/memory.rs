//! Registers, shared tiles and barriers.

use crate::{dumped, floats, with_counters};
use support::{compare, on_cuda};

#[test]
fn references_to_one_element_share_a_register() {
    let run = dumped(|| {
        let (x, mut y, n) = (floats(64 * 50), floats(64), 64);
        compare!([y] {
            for i in 0..n {
                y[i] = 1.0;
                for j in 0..50 {
                    y[i] = 0.5 * y[i] + x[j * n + i];
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "register y");
    with_counters(|| assert_eq!(run.total(|launch| launch.global_store_requests), 2));
}

#[test]
fn references_that_overlap_a_write_are_promoted_together_or_not_at_all() {
    let run = dumped(|| {
        let (mut a, rows, cols) = (floats(64 * 40), 64, 40);
        compare!([a] {
            for r in 0..rows {
                for c in 0..cols {
                    a[r * cols + 7] += 0.1 * a[r * cols + c];
                }
            }
        })
        .unwrap();
    });
    run.assert_lacks("mapped.txt", "register");
    run.assert_parallel();
}

#[test]
fn reused_elements_go_through_shared_memory() {
    let run = dumped(|| {
        let (x, taps, mut y, n, width) = (floats(700), floats(100), floats(600), 600, 100);
        compare!([y] {
            for i in 0..n {
                for k in 0..width {
                    y[i] += taps[k] * x[i + k];
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "shared taps[32]");
    run.assert_has("mapped.txt", "shared x[95]");
}

#[test]
fn a_tile_leaves_out_what_a_stride_skips() {
    let run = dumped(|| {
        let (weights, mut y, n) = (floats(301), floats(200), 100);
        compare!([y] {
            for i in 0..y.len() {
                for k in 0..n {
                    y[i] = 0.9 * y[i] + weights[3 * k + 1];
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "shared weights[32]");
}

#[test]
fn an_uncoalesced_read_is_staged_in_a_padded_tile_with_one_barrier() {
    let run = dumped(|| {
        let (from, mut to, n) = (floats(96 * 96), floats(96 * 96), 96);
        compare!([to] {
            for i in 0..n {
                for j in 0..n {
                    to[j * n + i] = from[i * n + j];
                }
            }
        })
        .unwrap();
    });
    // The second is reached only where a block takes several tiles.
    assert_eq!(run.file("barriers.kir").matches("barrier\n").count(), 2);
    run.assert_has("barriers.kir", "if blocks.x * 32 <= last0 - first0");
    with_counters(|| {
        assert_eq!(run.total(|launch| launch.global_sectors), run.total(|launch| launch.global_ideal_sectors));
        assert_eq!(run.total(|launch| launch.shared_conflicts), 0);
    });
}

#[test]
fn an_uncoalesced_write_is_staged_too() {
    let run = dumped(|| {
        let (mut a, rows, cols) = (floats(128 * 96), 128, 96);
        compare!([a] {
            for r in 0..rows {
                for c in 1..cols {
                    a[r * cols + c] += 0.5 * a[r * cols + c - 1];
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "shared a[64][33]");
    with_counters(|| {
        assert!(run.total(|launch| launch.global_sectors) < 2 * run.total(|launch| launch.global_ideal_sectors))
    });
}

#[test]
fn bytes_keep_their_sign_in_a_tile() {
    let run = dumped(|| {
        let bytes: Vec<i8> = crate::integers(16 * 16 * 64, 256).into_iter().map(|byte| byte as i8).collect();
        let (mut sums, n, depth) = (vec![0_i16; 16 * 16], 16, 64);
        compare!([sums] #![tile(8, 8)] #![block(4, 4)] {
            for i in 0..n {
                for j in 0..n {
                    for k in 0..depth {
                        sums[i * n + j] = (sums[i * n + j] + bytes[(i * n + j) * depth + k] as i16 / 8) % 101;
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "shared bytes");
}

#[test]
fn a_kernel_without_tiles_has_no_barrier() {
    let run = dumped(|| {
        let (x, mut y) = (floats(300), floats(300));
        compare!([y] {
            for i in 0..x.len() {
                y[i] += x[i];
            }
        })
        .unwrap();
    });
    run.assert_lacks(".cu", "__syncthreads");
}

#[test]
fn the_shared_memory_budget_is_kept() {
    let run = on_cuda(|| {
        let (a, b, mut c, n) = (floats(70 * 70), floats(70 * 70), floats(70 * 70), 70);
        macro_rules! product {
            ($bytes:literal) => {
                compare!([c] #![shared_memory($bytes)] {
                    for i in 0..n {
                        for j in 0..n {
                            for k in 0..n {
                                c[i * n + j] += a[i * n + k] * b[k * n + j];
                            }
                        }
                    }
                })
                .unwrap()
            };
        }
        product!(0);
        product!(5000);
        product!(1_000_000);
    });
    run.assert_ran_on("cuda");
    with_counters(|| {
        let bytes: Vec<u64> = run.launches.iter().map(|launch| launch.shared_bytes).collect();
        assert!(matches!(bytes[..], [0, 1..=5000, 5001..=49_152]), "{bytes:?}");
    });
}
