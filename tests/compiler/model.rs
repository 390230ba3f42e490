//! What the polyhedral model can express.

use crate::{dumped, floats, integers};
use support::{compare, on_cuda};

#[test]
fn strided_and_reversed_loops_are_affine() {
    let run = dumped(|| {
        let (mut a, n) = (floats(900), 899);
        compare!([a] {
            for i in (1..n).step_by(3).rev() {
                a[i] = a[i - 1] + a[i + 1];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
    run.assert_lacks("scop.txt", "[?]");
}

#[test]
fn a_reversed_recurrence_keeps_its_direction() {
    let run = on_cuda(|| {
        let (mut a, rows, cols) = (floats(40 * 50), 40, 50);
        compare!([a] {
            for r in (0..rows - 1).rev() {
                for c in 0..cols {
                    a[r * cols + c] += a[(r + 1) * cols + c];
                }
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn minima_and_maxima_bound_loops() {
    let run = dumped(|| {
        let (mut band, n, width) = (floats(80 * 80), 80_usize, 30);
        compare!([band] {
            for i in 0..n {
                for j in i.max(width) - width..(i + width).min(n) {
                    band[i * n + j] = band[i * n + j].sqrt().min(0.9).max(0.6);
                }
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "y (tile");
}

#[test]
fn if_gives_values_and_let_may_wait_for_one() {
    let run = on_cuda(|| {
        let (x, mut y, n) = (floats(300), floats(300), 300);
        compare!([y] {
            for i in 0..n {
                let sign;
                if x[i] > 0.7 {
                    sign = -1.0;
                } else {
                    sign = 1.0;
                }
                y[i] = sign * if i % 2 == 0 { x[i] } else { y[i] };
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn division_by_constants_is_affine() {
    let run = dumped(|| {
        let (x, mut planes) = (floats(900), floats(900));
        compare!([planes] {
            for i in 0..900 {
                planes[i % 3 * 300 + i / 3] = x[i];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn strides_come_at_run_time_and_overlap_is_guarded() {
    let run = on_cuda(|| {
        let (mut a, rows, cols) = (floats(4000), 30, 40);
        for stride in [40, 77, 39] {
            compare!([a] {
                for r in 0..rows {
                    for c in 0..cols {
                        a[r * stride + c] = a[r * stride + c] * 0.5 + c as f32;
                    }
                }
            })
            .unwrap();
        }
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "cuda", "plain"]);
    assert!(run.calls[2].reason().contains("rows of `a` overlap"), "{}", run.calls[2].reason());
    assert_eq!(run.misses(), 1);
}

#[test]
fn an_array_may_be_flat_in_one_loop_and_square_in_another() {
    let run = dumped(|| {
        let (mut a, n) = (floats(50 * 50), 50);
        compare!([a] {
            for k in 0..a.len() {
                a[k] += 1.0;
            }
            for i in 0..n {
                for j in 0..i {
                    a[i * n + j] = a[j * n + i];
                }
            }
        })
        .unwrap();
    });
    run.assert_parallel();
    run.assert_has("dependences.txt", "forced in a");
}

#[test]
fn a_write_under_a_condition_on_data_may_not_happen() {
    let run = dumped(|| {
        let (x, mut y, n) = (floats(500), floats(500), 500);
        compare!([y] {
            for i in 0..n {
                if x[i] > 0.75 {
                    y[i] = 0.0;
                }
            }
        })
        .unwrap();
    });
    run.assert_has("scop.txt", "may write y[i]");
    assert_eq!(run.call().bytes_to_host, 2000);
}

#[test]
fn a_gather_is_checked_in_the_kernel() {
    let run = on_cuda(|| {
        let (table, mut picks, mut y) = (floats(100), integers(300, 100), floats(300));
        for last in [99, 100] {
            picks[200] = last;
            let outcome = compare!([y] {
                for i in 0..picks.len() {
                    y[i] += table[picks[i] as usize];
                }
            });
            assert_eq!(outcome.is_err(), last == 100);
        }
    });
    assert_eq!(
        run.calls.iter().map(|call| (&*call.target, call.launches)).collect::<Vec<_>>(),
        [("cuda", 1), ("plain", 1)]
    );
}

#[test]
fn iterations_that_are_overwritten_unread_do_not_run() {
    let run = dumped(|| {
        let (x, mut y, n) = (floats(200), floats(200), 200);
        compare!([y] {
            for i in 0..n {
                y[i] = x[i].sqrt();
            }
            for i in 0..n {
                y[i] = 2.0 * x[i];
            }
        })
        .unwrap();
    });
    run.assert_lacks(".cu", "sqrt");
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, offload::Element)]
struct Mixed {
    flag: u8,
    wide: f64,
    pair: [u16; 2],
    narrow: f32,
}

#[test]
fn each_field_has_its_own_dependences() {
    let run = on_cuda(|| {
        let make = |x: f32| Mixed { flag: (x * 100.0) as u8, wide: x.into(), pair: [1, 2], narrow: -x };
        let mut items: Vec<Mixed> = floats(400).into_iter().map(make).collect();
        let (mut copies, n) = (items.clone(), 400);
        compare!([items, copies] {
            for i in 1..n {
                items[i].wide = items[i - 1].narrow as f64;
                items[i].pair[1] = items[i - 1].flag as u16 + items[i - 1].pair[0];
            }
            for i in 0..n {
                copies[n - 1 - i] = items[i];
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn scalars_go_by_value_unless_they_are_written() {
    let run = on_cuda(|| {
        let (mut y, gain, mut last, n) = (floats(256), 1.5_f32, 0.0_f32, 256);
        compare!([y, last] {
            for i in 0..n {
                y[i] *= gain;
            }
            last = y[n - 1] + gain;
        })
        .unwrap();
    });
    run.assert_parallel();
    assert_eq!((run.call().bytes_to_device, run.call().bytes_to_host), (1024, 1028));
}

#[test]
fn an_array_of_the_region_never_visits_the_host() {
    let run = dumped(|| {
        let (x, mut y) = (floats(500), floats(500));
        compare!([y] {
            let mut squares = [0.0; 500];
            for i in 0..500 {
                squares[i] = x[i] * x[i];
            }
            for i in 0..500 {
                y[i] = squares[499 - i] + squares[i];
            }
        })
        .unwrap();
    });
    run.assert_has("mapped.txt", "local squares in global memory");
    assert_eq!((run.call().bytes_to_device, run.call().bytes_to_host), (2000, 2000));
}
