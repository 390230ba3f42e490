//! Code that compilers built on LLVM get wrong, unless it is worked round: clang's, and PoCL's.

use crate::opencl::on_pocl;
use support::{Child, compare};

/// Each way to choose between a number and `-0.0` that looks like a minimum or a maximum.
macro_rules! choices_of_negative_zero {
    ($ty:ty) => {{
        let values: Vec<$ty> = [0.0, -0.0, 1.5, -2.0].repeat(25);
        let mut out = vec![[1.0 as $ty; 4]; values.len()];
        compare!([out] {
            for i in 0..values.len() {
                let x = values[i];
                out[i] = [
                    if x < 0.0 { -0.0 } else { x },
                    if x > -0.0 { -0.0 } else { x },
                    if x <= -0.0 { x } else { -0.0 },
                    if x >= 0.0 { x } else { -0.0 },
                ];
            }
        })
        .unwrap();
    }};
}

fn choose_negative_zeros() {
    choices_of_negative_zero!(f32);
    choices_of_negative_zero!(f64);
}

#[test]
fn clang_chooses_the_right_zero() {
    // A GPU machine need have neither clang nor PoCL.
    if !support::on_real_gpu() {
        Child::on("cpu").env("OFFLOAD_CC", "clang").run(choose_negative_zeros).assert_ran_on("cpu");
    }
}

#[test]
fn pocl_chooses_the_right_zero() {
    if !support::on_real_gpu() {
        on_pocl().run(choose_negative_zeros).assert_ran_on("opencl");
    }
}
