//! CUDA's mathematical library, which NVRTC inlines as long sequences of rare instructions.

use crate::expressions::{Case, check, inputs, same_float};

/// CUDA's documented errors for these functions are at most 8 ulps, and the host has its own.
const ULPS: u64 = 10;

macro_rules! width {
    ($test:ident, $float:ident, $f:literal) => {
        #[test]
        fn $test() {
            let cases: &[Case<$float, $float>] = &[
                (concat!("exp", $f, "(a)"), |a, _, _| a.exp()),
                (concat!("exp2", $f, "(a)"), |a, _, _| a.exp2()),
                (concat!("expm1", $f, "(a)"), |a, _, _| a.exp_m1()),
                (concat!("log", $f, "(a)"), |a, _, _| a.ln()),
                (concat!("log2", $f, "(a)"), |a, _, _| a.log2()),
                (concat!("log10", $f, "(a)"), |a, _, _| a.log10()),
                (concat!("log1p", $f, "(a)"), |a, _, _| a.ln_1p()),
                (concat!("pow", $f, "(a, b)"), |a, b, _| a.powf(b)),
                (concat!("sin", $f, "(a)"), |a, _, _| a.sin()),
                (concat!("cos", $f, "(a)"), |a, _, _| a.cos()),
                (concat!("tan", $f, "(a)"), |a, _, _| a.tan()),
                (concat!("asin", $f, "(a)"), |a, _, _| a.asin()),
                (concat!("acos", $f, "(a)"), |a, _, _| a.acos()),
                (concat!("atan", $f, "(a)"), |a, _, _| a.atan()),
                (concat!("atan2", $f, "(a, b)"), |a, b, _| a.atan2(b)),
                (concat!("sinh", $f, "(a)"), |a, _, _| a.sinh()),
                (concat!("cosh", $f, "(a)"), |a, _, _| a.cosh()),
                (concat!("tanh", $f, "(a)"), |a, _, _| a.tanh()),
                (concat!("asinh", $f, "(a)"), |a, _, _| a.asinh()),
                (concat!("acosh", $f, "(2 + a * a)"), |a, _, _| (2. + a * a).acosh()),
                (concat!("atanh", $f, "(1 / (2 + a * a))"), |a, _, _| (2. + a * a).recip().atanh()),
                (concat!("cbrt", $f, "(a)"), |a, _, _| a.cbrt()),
                (concat!("rsqrt", $f, "(a)"), |a, _, _| a.sqrt().recip()),
                (concat!("hypot", $f, "(a, b)"), |a, b, _| a.hypot(b)),
            ];
            let edges = [0., 1., 2., 3., $float::MIN_POSITIVE / 4., 1e30, $float::INFINITY];
            let edges: Vec<$float> = edges.into_iter().flat_map(|edge| [edge, -edge]).chain([$float::NAN]).collect();
            let inputs = inputs(&edges, |random| {
                // Large arguments take the slow reduction of the trigonometric functions, with its tables.
                let exponent = if random.u8(..4) == 0 { random.i32(-60..60) } else { random.i32(-3..8) };
                ((random.f64() - 0.5) * 2f64.powi(exponent)) as $float
            });
            check(&inputs, cases, |a, b| same_float(a, b) || u64::from(a.to_bits().abs_diff(b.to_bits())) <= ULPS);
        }
    };
}

width!(single_precision, f32, "f");
width!(double_precision, f64, "");

#[test]
fn fast_intrinsics() {
    let cases: &[Case<f32, f32>] = &[
        ("__expf(a)", |a, _, _| a.exp()),
        ("__logf(a)", |a, _, _| a.ln()),
        ("__sinf(a)", |a, _, _| a.sin()),
        ("__cosf(a)", |a, _, _| a.cos()),
        ("__powf(a, b)", |a, b, _| a.powf(b)),
        ("__fdividef(a, b)", |a, b, _| a / b),
    ];
    check(&inputs(&[], |random| 0.5 + random.f32()), cases, |a, b| (a - b).abs() < 1e-5);
}
