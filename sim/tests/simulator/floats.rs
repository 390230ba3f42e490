//! The floating-point operations whose results IEEE 754 fixes, in every rounding mode.

use crate::expressions::{Case, check, equal, inputs, same_float};

/// The tests for one width. `$f` ends the names of its C functions, and `$prefix` starts those of its intrinsics.
macro_rules! width {
    ($module:ident, $float:ident, $bits:ident, $f:literal, $prefix:literal, $fma:literal) => {
        mod $module {
            use super::*;

            type F = $float;

            fn any_values() -> Vec<[F; 3]> {
                let edges =
                    [0., 0.5, 1., 1.5, 2.5, 300., 3e9, 1e19, F::MAX, F::MIN_POSITIVE, F::from_bits(1), F::INFINITY];
                let edges: Vec<F> = edges.into_iter().flat_map(|edge| [edge, -edge]).chain([F::NAN]).collect();
                inputs(&edges, |random| if random.bool() { F::from_bits(random.$bits(..)) } else { moderate(random) })
            }

            /// Far enough from overflow and underflow that the error of an operation is itself a float.
            fn moderate(random: &mut fastrand::Rng) -> F {
                ((random.f64() - 0.5) * 2f64.powi(random.i32(-20..20))) as F
            }

            #[test]
            fn exact_operations() {
                let cases: &[Case<F, F>] = &[
                    ("a + b", |a, b, _| a + b),
                    ("a - b", |a, b, _| a - b),
                    ("a * b + c", |a, b, c| a * b + c),
                    ("a / b", |a, b, _| a / b),
                    ("1 / a", |a, _, _| a.recip()),
                    ("-a", |a, _, _| -a),
                    (concat!("fma", $f, "(a, b, c)"), F::mul_add),
                    (concat!("sqrt", $f, "(a)"), |a, _, _| a.sqrt()),
                    (concat!("fabs", $f, "(a)"), |a, _, _| a.abs()),
                    (concat!("fmod", $f, "(a, b)"), |a, b, _| a % b),
                    (concat!("floor", $f, "(a)"), |a, _, _| a.floor()),
                    (concat!("ceil", $f, "(a)"), |a, _, _| a.ceil()),
                    (concat!("trunc", $f, "(a)"), |a, _, _| a.trunc()),
                    (concat!("round", $f, "(a)"), |a, _, _| a.round()),
                    (concat!("rint", $f, "(a)"), |a, _, _| a.round_ties_even()),
                    (concat!("copysign", $f, "(a, b)"), |a, b, _| a.copysign(b)),
                    (concat!("fmin", $f, "(a, b)"), |a, b, _| {
                        if a == b && a.is_sign_negative() {
                            a
                        } else if a == b {
                            b
                        } else {
                            a.min(b)
                        }
                    }),
                    (concat!("fmax", $f, "(a, b)"), |a, b, _| {
                        if a == b && a.is_sign_negative() {
                            b
                        } else if a == b {
                            a
                        } else {
                            a.max(b)
                        }
                    }),
                    ("a < b ? a : c", |a, b, c| if a < b { a } else { c }),
                    ("!(a >= b) + 2 * (a != c) + 4 * isnan(b) + 8 * isinf(a) + 16 * isfinite(c)", |a, b, c| {
                        let bits = [
                            a.partial_cmp(&b).is_none_or(|it| it.is_lt()),
                            a != c,
                            b.is_nan(),
                            a.is_infinite(),
                            c.is_finite(),
                        ];
                        bits.into_iter().rev().fold(0., |sum, bit| 2. * sum + F::from(bit))
                    }),
                    ("f64(f32(a)) * f64(b)", |a, b, _| (a as f32 as f64 * b as f64) as F),
                    ("__saturatef(a)", |a, _, _| if a as f32 > 0. { (a as f32).min(1.) as F } else { 0. }),
                ];
                check(&any_values(), cases, same_float);
            }

            #[test]
            fn conversions_to_integers_saturate() {
                let cases: &[Case<F, i64>] = &[
                    ("a != a ? 0 : i32(a)", |a, _, _| (a as i32).into()),
                    ("a != a ? 0 : u32(a)", |a, _, _| (a as u32).into()),
                    ("a != a ? 0 : u64(a)", |a, _, _| a as u64 as i64),
                    ("i64(a)", |a, _, _| if a.is_nan() { i64::MIN } else { a as i64 }),
                    (concat!("a != a ? 0 : llrint", $f, "(a)"), |a, _, _| a.round_ties_even() as i64),
                    ("a != a ? 0 : __double2int_rd(a)", |a, _, _| (a.floor() as i32).into()),
                    ("a != a ? 0 : __double2ll_ru(a)", |a, _, _| a.ceil() as i64),
                ];
                check(&any_values(), cases, equal);
            }

            /// The nearest result, and a number with the sign of what the exact one has more.
            type Rounded = (F, F);

            fn down((nearest, error): Rounded) -> F {
                if error < 0. { nearest.next_down() } else { nearest }
            }

            fn up((nearest, error): Rounded) -> F {
                if error > 0. { nearest.next_up() } else { nearest }
            }

            fn toward_zero(rounded: Rounded) -> F {
                if rounded.0 > 0. { down(rounded) } else { up(rounded) }
            }

            fn sum(a: F, b: F) -> Rounded {
                let (large, small) = if a.abs() > b.abs() { (a, b) } else { (b, a) };
                (a + b, small - ((a + b) - large))
            }

            fn product(a: F, b: F) -> Rounded {
                (a * b, a.mul_add(b, -(a * b)))
            }

            fn quotient(a: F, b: F) -> Rounded {
                (a / b, (a / b).mul_add(-b, a) * b.signum())
            }

            fn root(a: F) -> Rounded {
                (a.sqrt(), a.sqrt().mul_add(-a.sqrt(), a))
            }

            /// Boldo and Muller's exact error of a fused multiply-add.
            fn fused(a: F, b: F, c: F) -> Rounded {
                let (nearest, (high, low)) = (a.mul_add(b, c), product(a, b));
                let (addend, tail) = sum(c, low);
                let (head, middle) = sum(high, addend);
                (nearest, ((head - nearest) + middle) + tail)
            }

            macro_rules! directed {
                ($mode:literal, $round:ident) => {
                    [
                        (concat!($prefix, "add_", $mode, "(a, b)"), |a, b, _| $round(sum(a, b))),
                        (concat!($prefix, "sub_", $mode, "(a, b)"), |a, b, _| $round(sum(a, -b))),
                        (concat!($prefix, "mul_", $mode, "(a, b)"), |a, b, _| $round(product(a, b))),
                        (concat!($prefix, "div_", $mode, "(a, b)"), |a, b, _| $round(quotient(a, b))),
                        (concat!($prefix, "rcp_", $mode, "(a)"), |a, _, _| $round(quotient(1., a))),
                        (concat!($prefix, "sqrt_", $mode, "(a)"), |a, _, _| $round(root(a))),
                        (concat!($fma, $mode, "(a, b, c)"), |a, b, c| $round(fused(a, b, c))),
                    ]
                };
            }

            #[test]
            fn directed_rounding() {
                let cases: [[Case<F, F>; 7]; 3] =
                    [directed!("rd", down), directed!("ru", up), directed!("rz", toward_zero)];
                check(&inputs(&[], moderate), cases.as_flattened(), same_float);
            }

            #[test]
            fn directed_rounding_at_the_ends_of_the_range() {
                let cases: &[Case<F, F>] = &[
                    (concat!($prefix, "add_rz(a, a)"), |_, _, _| F::MAX),
                    (concat!($prefix, "add_ru(a, b)"), |_, _, _| F::INFINITY),
                    (concat!($prefix, "mul_ru(-a, a)"), |_, _, _| F::MIN),
                    (concat!($prefix, "mul_ru(b, b)"), |_, b, _| b),
                    (concat!($prefix, "mul_rd(b, b)"), |_, _, _| 0.),
                    (concat!($prefix, "div_rd(-b, a)"), |_, b, _| -b),
                    (concat!($prefix, "sub_rd(c, c)"), |_, _, _| -0.),
                    (concat!($prefix, "sub_rz(c, b)"), |_, _, c| c.next_down()),
                ];
                check(&[[F::MAX, F::from_bits(1), 1.]; 32], cases, same_float);
            }
        }
    };
}

width!(single, f32, u32, "f", "__f", "__fmaf_");
width!(double, f64, u64, "", "__d", "__fma_");

#[test]
fn directed_conversions() {
    /// The largest `f32` that is at most `exact`.
    fn below(exact: i64) -> f32 {
        let nearest = exact as f32;
        if nearest as i128 > exact.into() { nearest.next_down() } else { nearest }
    }
    let cases: &[Case<i64, f32>] = &[
        ("__ll2float_rd(a)", |a, _, _| below(a)),
        ("__ll2float_ru(a)", |a, _, _| -below(-a)),
        ("__int2float_rd(i32(a))", |a, _, _| below((a as i32).into())),
        ("__uint2float_rz(u32(a))", |a, _, _| below((a as u32).into())),
        ("__double2float_rd(f64(a >> 12))", |a, _, _| below(a >> 12)),
    ];
    check(&inputs(&[0, 1, -1, i64::MAX], |random| random.i64(..) >> random.u32(1..64)), cases, equal);
}
