//! What only the CPU target does. The sizes are those from which the runtime shares work out and cuts it into strips.

use crate::{floats, integers, on_cpu, tried_on_cpu};
use support::{Child, compare};

#[test]
fn the_steps_of_a_stencil_run_in_strips() {
    let dumped = on_cpu(|| {
        let n = 100_003;
        let (mut now, mut next) = (floats(n), vec![0.0; n]);
        compare!([now, next] {
            for _ in 0..13 {
                for i in 2..n - 1 {
                    next[i] = 0.3 * (now[i - 2] + now[i] + now[i + 1]);
                }
                for i in 2..n - 1 {
                    now[i] = next[i];
                }
            }
        })
        .unwrap();
    });
    dumped.assert_has("5-mapped.txt", "in strips along x, upwards, with a reach of 2");
}

#[test]
fn wavefronts_of_floats_run_in_boxes() {
    let dumped = on_cpu(|| {
        let (rows, columns) = (701, 450);
        let mut cells = floats(rows * columns);
        compare!([cells] {
            for i in 1..rows {
                for j in 1..columns {
                    let (above, left) = (cells[(i - 1) * columns + j], cells[i * columns + j - 1]);
                    cells[i * columns + j] += 0.4 * above + 0.5 * left;
                }
            }
        })
        .unwrap();
    });
    dumped.assert_has("5-mapped.txt", "x (tile 1,");
}

#[test]
fn boxes_lean_over_where_a_cell_looks_up_and_to_the_right() {
    let dumped = on_cpu(|| {
        for (rows, columns) in [(1, 3), (70, 2), (200, 1100)] {
            let mut cells = integers(rows * columns, 1000);
            compare!([cells] {
                for i in 1..rows {
                    for j in 1..columns - 1 {
                        let (above, left) = (cells[(i - 1) * columns + j + 1], cells[i * columns + j - 1]);
                        cells[i * columns + j] ^= above.min(left) + 1;
                    }
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("5-mapped.txt", "x (tile 1,");
}

#[test]
fn many_small_steps_are_one_launch() {
    let dumped = on_cpu(|| {
        for (n, steps) in [(50, 3000), (50, 0), (2, 3000)] {
            let (mut now, mut next) = (floats(n), vec![0.0; n]);
            compare!([now, next] {
                for step in 0..steps {
                    for i in 1..n - 1 {
                        next[i] = 0.5 * (now[i - 1] + now[i + 1]) + step as f32;
                    }
                    for i in 1..n - 1 {
                        now[i] = next[i];
                    }
                }
            })
            .unwrap();
        }
    });
    assert_eq!(dumped.calls.iter().map(|call| call.launches).collect::<Vec<_>>(), [1, 0, 0]);
}

#[test]
fn a_failure_in_one_of_many_small_steps_leaves_the_state_of_the_plain_loop() {
    let dumped = tried_on_cpu(|| {
        let (mut now, mut next) = (vec![1_u32; 40], vec![0; 40]);
        let outcome = compare!([now, next] {
            for _ in 0..100 {
                for i in 1..39 {
                    next[i] = now[i - 1] + now[i + 1];
                }
                for i in 1..39 {
                    now[i] = next[i];
                }
            }
        });
        assert!(outcome.is_err());
    });
    dumped.assert_has("7-host.txt", "in_one_block");
    assert_eq!(dumped.call().launches, 1);
}

#[test]
fn a_sum_of_integers_along_each_row_is_that_row_s_innermost_loop() {
    let dumped = on_cpu(|| {
        let (rows, columns) = (37, 101);
        let (values, mut sums) = (integers(rows * columns, 256), vec![0_u32; rows]);
        compare!([sums] {
            for row in 0..rows {
                for column in 0..columns {
                    sums[row] = sums[row].wrapping_add(values[row * columns + column]);
                }
            }
        })
        .unwrap();
    });
    dumped.assert_lacks("6-kernels.c", "omp simd");
}

#[test]
fn a_step_that_reads_from_anywhere_is_not_cut() {
    let dumped = on_cpu(|| {
        let n = 100_003;
        let (mut now, mut next) = (floats(n), vec![0.0; n]);
        compare!([now, next] {
            for _ in 0..5 {
                for i in 0..n {
                    next[i] = 0.5 * now[i] + 0.25 * now[n - 1 - i];
                }
                for i in 0..n {
                    now[i] = next[i];
                }
            }
        })
        .unwrap();
    });
    dumped.assert_lacks("5-mapped.txt", "in strips");
}

#[test]
fn register_tiles_take_edges_of_any_size() {
    let dumped = on_cpu(|| {
        for (rows, columns, depth) in [(1, 1, 1), (5, 40, 3), (13, 7, 300), (199, 233, 5)] {
            let (a, b, mut c) = (floats(rows * depth), floats(depth * columns), floats(rows * columns));
            compare!([c] {
                for i in 0..rows {
                    for j in 0..columns {
                        for k in 0..depth {
                            c[i * columns + j] += a[i * depth + k] * b[k * columns + j];
                        }
                    }
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("register_tiles.kir", "#vector");
}

#[test]
fn a_total_is_spread_over_lanes() {
    let dumped = on_cpu(|| {
        for count in [31, 32, 70_001] {
            let values = integers(count, 1000);
            compare!([] { values.iter().filter(|&&value| value > 300).map(|&value| value as i64 - 600).sum::<i64>() })
                .unwrap();
        }
    });
    dumped.assert_has("vectorise.kir", "#vector");
}

#[test]
fn blocks_count_in_histograms_of_their_own_unless_those_are_large() {
    let dumped = on_cpu(|| {
        for bins in [7, 16_384, 16_385] {
            let (keys, mut counts) = (integers(70_001, bins), integers(bins as usize, 5));
            compare!([counts] {
                for &key in &keys {
                    counts[key as usize] += key;
                }
            })
            .unwrap();
        }
    });
    dumped.assert_has("5-mapped.txt", "reduces counts by atomics");
}

#[test]
fn a_histogram_that_overflows_only_when_combined_replays() {
    let dumped = tried_on_cpu(|| {
        let (keys, mut counts) = (vec![1_u8; 70_001], vec![0_u32; 2]);
        let _ = compare!([counts] {
            for &key in &keys {
                counts[key as usize] += 65_536;
            }
        });
    });
    dumped.assert_plain_because("a check failed");
}

#[test]
fn a_dry_run_finds_a_failure_before_anything_is_stored() {
    let dumped = tried_on_cpu(|| {
        let (table, mut keys, mut sums) = (floats(100), integers(200_000, 100), floats(200_000));
        for key in [99, 100] {
            keys[150_000] = key;
            let outcome = compare!([sums] {
                for i in 0..sums.len() {
                    sums[i] += table[keys[i] as usize];
                }
            });
            assert_eq!(outcome.is_err(), key == 100);
        }
    });
    assert_eq!(dumped.calls.iter().map(|call| call.target.as_str()).collect::<Vec<_>>(), ["cpu", "plain"]);
    dumped.assert_has("6-kernels.c", "_dry_run");
}

#[test]
fn a_check_on_what_the_region_wrote_has_no_dry_run() {
    let dumped = tried_on_cpu(|| {
        let (table, mut keys, mut found) = (floats(100), integers(200_000, 100), floats(200_000));
        let outcome = compare!([keys, found] {
            for i in 0..keys.len() {
                keys[i] ^= 64;
            }
            for i in 0..keys.len() {
                found[i] = table[keys[keys.len() - 1 - i] as usize];
            }
        });
        assert!(outcome.is_err());
    });
    dumped.assert_plain_because("a check failed");
    dumped.assert_lacks("6-kernels.c", "_dry_run");
}

#[test]
fn a_product_overflows_exactly_where_rusts_does() {
    macro_rules! check {
        ($($ty:ident)*) => {$({
            let root = $ty::MAX.isqrt();
            let near = [$ty::MIN, $ty::MIN / 2, $ty::MIN / 3, 0, root, $ty::MAX / 3, $ty::MAX / 2, $ty::MAX];
            let edges: Vec<$ty> = near.iter().flat_map(|&x| [1, 2, 3].map(|by| x.wrapping_sub(2).wrapping_add(by))).collect();
            let edges = [edges, vec![2, 3, 4]].concat();
            let (n, mut fits) = (edges.len(), vec![false; edges.len() * edges.len()]);
            compare!([fits] {
                for i in 0..n {
                    for j in 0..n {
                        fits[i * n + j] = edges[i].checked_mul(edges[j]).is_some();
                    }
                }
            })
            .unwrap();
        })*};
    }
    let run = Child::on("cpu").run(|| {
        check!(i8 u8 i16 u16 i32 u32);
    });
    run.assert_ran_on("cpu");
}
