//! Code that NVIDIA's compilers get wrong, or cannot cope with, unless it is worked round.

use support::compare;

use crate::on_both;

/// Each pair of these values comes up.
fn edges<T: Copy>(values: &[T]) -> [Vec<T>; 2] {
    let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    <(Vec<T>, Vec<T>)>::from_iter(pairs).into()
}

/// A test with one region for each way to negate `x`, so that no spelling's workaround covers for another's.
macro_rules! each_negation {
    ($name:ident, $values:expr, |$x:ident, $y:ident, $negated:ident| $uses:expr) => {
        each_negation!($name, $values, |$x, $y, $negated| $uses, [
            $x.wrapping_neg(),
            $x.wrapping_abs(),
            $x.wrapping_mul(!0),
            $x.wrapping_mul(!7),
            (!$x).wrapping_add(1),
            $x.wrapping_sub(1) ^ !0,
            $x.wrapping_sub($x.wrapping_mul(2)),
            $y.wrapping_sub($y.wrapping_add($x)),
            if $x < 0 { $x.wrapping_neg() } else { $x },
            $x / -2
        ]);
    };
    ($name:ident, $values:expr, |$x:ident, $y:ident, $negated:ident| $uses:expr, [$($negation:expr),*]) => {
        #[test]
        fn $name() {
            let run = on_both(|| {
                let [a, b] = edges(&$values);
                let mut out = vec![[0_i64; 3]; a.len()];
                $(compare!([out] {
                    for i in 0..a.len() {
                        let ($x, $y) = (a[i], b[i]);
                        let $negated = $negation;
                        out[i] = $uses;
                    }
                })
                .unwrap();)*
            });
            run.assert_ran_on("cuda");
        }
    };
}

each_negation!(negations_before_two_extremes, [i32::MIN, -9, -1, 0, 2, 7, i32::MAX], |x, y, negated| [
    x.max(negated).max(y) as i64,
    y.min(negated).min(3) as i64,
    (y as u32).max(negated as u32).max(x as u32) as i64,
]);

each_negation!(negations_of_16_bits, [i16::MIN, -9, 0, 4096, i16::MAX], |x, y, negated| [
    negated as i32 as i64,
    (negated < y) as i64,
    (negated / 7 + x / 9) as i64,
]);

#[test]
fn a_sum_of_16_bits_that_is_compared_with_zero() {
    let run = on_both(|| {
        let [a, b] = edges(&[i16::MIN, -9, 0, 9, i16::MAX]);
        let mut out = vec![false; a.len()];
        compare!([out] { for i in 0..a.len() { out[i] = a[i].wrapping_add(b[i]) == 0; } }).unwrap();
    });
    run.assert_ran_on("cuda");
}

/// A test with one region for each relation, in which `x` is compared with each zero and one of the two is chosen.
macro_rules! each_choice_with_zero {
    ($name:ident, $ty:ty) => {
        each_choice_with_zero!($name, $ty, [<, <=, >, >=, ==]);
    };
    ($name:ident, $ty:ty, [$($relation:tt),*]) => {
        #[test]
        fn $name() {
            let run = on_both(|| {
                let a: [$ty; 6] = [-1.5, -0.0, 0.0, 2.0, <$ty>::INFINITY, <$ty>::NEG_INFINITY];
                let mut out = vec![[1.0 as $ty; 6]; a.len()];
                $(compare!([out] {
                    for i in 0..a.len() {
                        let (x, negative_zero) = (a[i], -0.0);
                        out[i] = [
                            if x $relation 0.0 { x } else { 0.0 },
                            if x $relation 0.0 { 0.0 } else { x },
                            if x $relation -0.0 { x } else { -0.0 },
                            if x $relation negative_zero { negative_zero } else { x },
                            if 0.0 $relation x { x } else { negative_zero },
                            if negative_zero $relation x { 0.0 } else { x },
                        ];
                    }
                })
                .unwrap();)*
            });
            run.assert_ran_on("cuda");
        }
    };
}

each_choice_with_zero!(choices_between_an_f32_and_zero, f32);
each_choice_with_zero!(choices_between_an_f64_and_zero, f64);

#[test]
fn the_peak_of_a_signal_and_of_each_window() {
    let run = on_both(|| {
        let signal: Vec<i32> = (0..3000).map(|i| i * 37 % 101 - 90).collect();
        let (mut peak, mut peaks) = (0, vec![0; 2990]);
        compare!([peak] { for i in 0..signal.len() { peak = peak.max(signal[i].abs()); } }).unwrap();
        compare!([peaks] {
            for i in 0..peaks.len() {
                for j in 0..8 { peaks[i] = peaks[i].max(signal[i + j].abs()); }
            }
        })
        .unwrap();
        compare!([peaks] { for i in 0..peaks.len() { peaks[i] = signal[i].max(-(i as i32)).max(signal[i + 1]); } })
            .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn large_local_arrays_share_one_small_frame() {
    // The frames of all four, for every thread that an H100 holds, would take 8.9 GB.
    let run = support::Child::on("cuda").env("OFFLOAD_SIM_MEMORY", "3000000000").run(|| {
        let mut out: Vec<f64> = (0..40).map(f64::from).collect();
        let outcome = compare!([out] {
            for i in 0..out.len() {
                while out[i] < 50.0 {
                    let (mut a, mut b, mut c, mut d) = ([0.0; 1024], [0.0; 1024], [0.0; 1024], [0.0; 1024]);
                    let at = out[i] as usize;
                    (a[at], b[at + 1], c[at + 2], d[at + 3]) = (1.0, 2.0, 3.0, 4.0);
                    out[i] += 20.0 + a[i] + b[i + 1] + c[i + 2] + d[i + 3];
                }
            }
        });
        outcome.unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_loop_that_would_leave_on_an_overflow_runs_all_its_iterations() {
    let run = on_both(|| {
        let (starts, length) = ((0..64).map(|at| if at == 7 { u64::MAX - 3 } else { at }).collect::<Vec<u64>>(), 9);
        let (marks, mut found) = (crate::integers(9, 8, 1), vec![[0; 2]; 64]);
        compare!([found] {
            for i in 0..starts.len() {
                let start = starts[i];
                for step in 0..length {
                    if start.checked_add(step).is_none() || marks[step as usize] == i as u32 {
                        found[i][0] = step + 1;
                        break;
                    }
                }
                for step in 0..length {
                    if start.wrapping_add(step).wrapping_add(1) < start || marks[step as usize] == i as u32 {
                        found[i][1] = step + 1;
                        break;
                    }
                }
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_long_chain_of_remainders_compiles() {
    let run = on_both(|| {
        let (mut rows, length) = ((0..6400).collect::<Vec<u64>>(), 100);
        compare!([rows] {
            for row in 0..64 {
                let mut power = 1;
                for at in row * length..(row + 1) * length {
                    rows[at] = rows[at] * power % 998_244_353;
                    power = power * (row as u64 + 3) % 998_244_353;
                }
            }
        })
        .unwrap();
    });
    run.assert_parallel();
}
