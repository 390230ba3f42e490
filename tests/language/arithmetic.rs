//! Every supported operation on edge values, against rustc's answer.

use crate::on_both;
use offload::offload;
use support::{catch, compare};

/// Runs a table of operations on all pairs of edge values. A pair on which `partial` would panic skips those.
macro_rules! table {
    ($edges:expr, |$x:ident, $y:ident|
        total: [$($total:expr),* $(,)?], if $valid:expr => partial: [$($partial:expr),* $(,)?]) => {{
        let edges = $edges;
        let pairs: Vec<_> = edges.iter().flat_map(|&x| edges.map(|y| (x, y))).collect();
        let is_valid: Vec<bool> = pairs.iter().map(|&($x, $y)| $valid).collect();
        let mut totals = vec![[0; [$(stringify!($total)),*].len()]; pairs.len()];
        let mut partials = vec![[0; [$(stringify!($partial)),*].len()]; pairs.len()];
        compare!([totals, partials] {
            for (at, &($x, $y)) in pairs.iter().enumerate() {
                totals[at] = [$(($total) as u64),*];
                if is_valid[at] {
                    partials[at] = [$(($partial) as u64),*];
                }
            }
        })
        .unwrap();
    }};
}

macro_rules! integer_tests {
    ($($test:ident: $ty:ident |$x:ident, $y:ident| $own:tt,)*) => {$(integer_tests!(@one $test: $ty |$x, $y| $own);)*};
    (@one $test:ident: $ty:ident |$x:ident, $y:ident| [$($own:expr),*]) => {
        #[test]
        #[allow(clippy::unnecessary_cast, reason = "one table serves every type")]
        fn $test() {
            let run = on_both(|| {
                let (min, max) = ($ty::MIN, $ty::MAX);
                table!([0, 1, 2, 3, 7, 64, 100, !0, !1, min, min + 1, max, max - 1, max / 2 + 1], |$x, $y|
                    total: [
                        $x & $y, $x | $y, $x ^ $y, !$x, $x < $y, $x >= $y, $x != $y,
                        $x.min($y), $x.max($y), $x.clamp(2, 99),
                        $x.wrapping_add($y), $x.wrapping_sub($y), $x.wrapping_mul($y), $x.wrapping_neg(),
                        $x.wrapping_shl($y as u32), $x.wrapping_shr($y as u32), $x.wrapping_pow($y as u32),
                        $x.saturating_add($y), $x.saturating_sub($y), $x.saturating_mul($y),
                        $x.saturating_pow($y as u32),
                        $x.checked_add($y).unwrap_or(5), $x.checked_sub($y).unwrap_or(5),
                        $x.checked_mul($y).unwrap_or(5),
                        $x.checked_div($y).unwrap_or(5), $x.checked_rem($y).unwrap_or(5),
                        $x.checked_neg().unwrap_or(5),
                        $x.checked_shl($y as u32).unwrap_or(5), $x.checked_pow($y as u32).unwrap_or(5),
                        $x.overflowing_add($y).1, $x.overflowing_mul($y).0, $x.abs_diff($y), $x.cmp(&$y) as i8,
                        $x.count_ones(), $x.count_zeros(), $x.leading_zeros(), $x.trailing_zeros(), $x.leading_ones(),
                        $x.trailing_ones(), $x.rotate_left($y as u32), $x.rotate_right($y as u32), $x.reverse_bits(),
                        $x.swap_bytes(), $x.max(0).isqrt(), $x.max(1).ilog2(), $x as i8, $x as u16, $x as i32,
                        ($x as f32).to_bits(), ($x as f64).to_bits(), ($x % 5).pow(3),
                        $ty::from_be_bytes($x.to_le_bytes()), $ty::from_ne_bytes($x.to_ne_bytes()), $x.to_be_bytes()[0],
                        $($own),*
                    ],
                    if $x.checked_div($y).is_some() => partial: [
                        $x / $y, $x % $y, $x.rem_euclid($y), $x.div_euclid($y), $x.wrapping_div($y)
                    ]
                );
            });
            run.assert_parallel();
        }
    };
}

integer_tests! {
    on_i8: i8 |x, y| [x.signum(), x.unsigned_abs(), x.wrapping_abs(), x.saturating_abs(), x.saturating_neg()],
    on_i16: i16 |x, y| [x.is_negative(), x.is_positive(), x.checked_abs().unwrap_or(5)],
    on_i32: i32 |x, y| [x.signum(), x.unsigned_abs(), x.wrapping_abs(), x.saturating_abs(), x.saturating_neg()],
    on_i64: i64 |x, y| [x.signum(), x.unsigned_abs(), x.wrapping_abs(), x.saturating_abs(), x.saturating_neg()],
    on_u8: u8 |x, y| [x.is_power_of_two(), x.div_ceil(y.max(1)), x.saturating_add_signed(y as i8)],
    on_u16: u16 |x, y| [x.is_multiple_of(y), x.wrapping_add_signed(y as i16), (x / 2 + y % 2).next_power_of_two()],
    on_u32: u32 |x, y| [x.is_power_of_two(), x.div_ceil(y.max(1)), x.checked_add_signed(y as i32).unwrap_or(5)],
    on_u64: u64 |x, y| [x.is_multiple_of(y), (x / 2).next_multiple_of(y / 2 + 1), x.div_ceil(y.max(1)), x.saturating_add_signed(y as i64)],
}

macro_rules! float_tests {
    ($($test:ident: $ty:ident,)*) => {$(
        #[test]
        #[allow(clippy::unnecessary_cast, reason = "one table serves every type")]
        fn $test() {
            /// The sign and payload of a NaN are left open.
            #[offload::device]
            fn bits(x: $ty) -> u64 {
                if x.is_nan() { 1 } else { x.to_bits() as u64 }
            }
            let run = on_both(|| {
                let tiny = $ty::MIN_POSITIVE / 8.0;
                let (max, inf, nan) = ($ty::MAX, $ty::INFINITY, $ty::NAN);
                table!([0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -3.7, 300.1, 5e9, -1e19, tiny, max, inf, -inf, nan], |x, y|
                    total: [
                        bits(x + y), bits(x - y), bits(x * y), bits(x / y), bits(x % y), bits(-x),
                        x < y, x >= y, x == y,
                        bits(x.min(y) + 1.0), bits(x.max(y) + 1.0), bits(x.abs()), bits(x.signum()), bits(x.sqrt()),
                        bits(x.floor()), bits(x.ceil()), bits(x.round()), bits(x.round_ties_even()), bits(x.trunc()),
                        bits(x.fract()), bits(x.recip()), bits(x.mul_add(y, 0.1)), bits(x.powi(3)), bits(x.powi(-2)),
                        bits(x.rem_euclid(y)), bits(x.div_euclid(y)), bits(x.to_degrees()), bits(x.to_radians()),
                        x.is_finite(), x.is_infinite(), x.partial_cmp(&y).map_or(9, |order| order as i8),
                        x as u8, x as i16, x as i32, x as u32, x as i64, x as u64, bits(x as f32 as $ty),
                    ],
                    if x <= y => partial: [
                        bits((0.7 as $ty).clamp(x, y)), bits(x.copysign(y)), x.is_sign_negative(),
                        x.total_cmp(&y) as i8,
                        bits($ty::from_bits(x.to_bits())), bits($ty::from_le_bytes(x.to_be_bytes())),
                    ]
                );
            });
            run.assert_parallel();
        }
    )*};
}

float_tests! {
    on_f32: f32,
    on_f64: f64,
}

#[test]
fn what_would_panic_is_replayed() {
    let run = on_both(|| {
        for (x, y) in [(1, 0), (i32::MIN, -1)] {
            let (mut values, divisors) = (vec![x; 300], [vec![1; 200], vec![y; 100]].concat());
            compare!([values] { for i in 0..300 { values[i] /= divisors[i]; } }).unwrap_err();
            compare!([values] { for i in 0..300 { values[i] = values[i].rem_euclid(divisors[i]); } }).unwrap_err();
        }
    });
    run.assert_plain_because("check failed");
}

#[test]
fn inexact_functions_stay_within_their_ulps() {
    let run = on_both(|| {
        let x: Vec<f64> = crate::reals(300, 1).iter().map(|x| 0.55 + 0.4 * x).collect();
        macro_rules! all {
            ($x:ident) => {
                [
                    $x.exp(),
                    $x.exp2(),
                    $x.exp_m1(),
                    $x.ln(),
                    $x.ln_1p(),
                    $x.log2(),
                    $x.log10(),
                    $x.log(3.0),
                    $x.powf(1.3),
                    $x.cbrt(),
                    $x.hypot(0.3),
                    $x.sin(),
                    $x.cos(),
                    $x.tan(),
                    $x.asin(),
                    $x.acos(),
                    $x.atan(),
                    $x.atan2(0.3),
                    $x.sinh(),
                    $x.cosh(),
                    $x.tanh(),
                ]
            };
        }
        let expected: Vec<[f64; 21]> = x.iter().map(|x| all!(x)).collect();
        let actual: Vec<[f64; 21]> = catch(|| {
            offload! {
                x.iter().map(|x| [
                    x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(), x.log(3.0), x.powf(1.3),
                    x.cbrt(), x.hypot(0.3), x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(0.3),
                    x.sinh(), x.cosh(), x.tanh(),
                ]).collect()
            }
        })
        .unwrap();
        for (at, (actual, expected)) in actual.as_flattened().iter().zip(expected.as_flattened()).enumerate() {
            assert!(
                actual.to_bits().abs_diff(expected.to_bits()) <= 4,
                "function {}: {actual}, not {expected}",
                at % 21
            );
        }
    });
    run.assert_parallel();
}

/// gcc 12 takes the two casts for `trunc`, which keeps the sign.
#[test]
fn a_fraction_that_is_cast_to_an_integer_and_back_is_positive_zero() {
    let run = on_both(|| {
        let values = crate::reals(300, 1);
        compare!([] { values.iter().map(|&x| x as i64 as f64).collect::<Vec<_>>() }).unwrap();
        compare!([] { values.iter().map(|&x| x as f32 as i32 as f32).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_parallel();
}

#[test]
fn every_byte_is_in_its_ascii_classes() {
    let run = on_both(|| {
        let bytes: Vec<u8> = (0..=255).collect();
        compare!([] {
            bytes.iter().map(|c| ([
                c.is_ascii(), c.is_ascii_digit(), c.is_ascii_hexdigit(), c.is_ascii_uppercase(), c.is_ascii_lowercase(),
                c.is_ascii_alphabetic(), c.is_ascii_alphanumeric(), c.is_ascii_punctuation(), c.is_ascii_graphic(),
                c.is_ascii_whitespace(), c.is_ascii_control(),
            ].map(u8::from), c.to_ascii_uppercase(), c.to_ascii_lowercase())).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[test]
fn a_power_of_two_that_does_not_fit_is_replayed() {
    let run = on_both(|| {
        let mut values = vec![129_u8; 300];
        let _ = compare!([values] { for value in &mut values { *value = value.next_power_of_two(); } });
    });
    run.assert_plain_because("check failed");
}
