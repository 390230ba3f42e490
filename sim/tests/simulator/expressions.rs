//! Evaluates tables of C expressions over many inputs.

use std::fmt::Debug;

use bytemuck::Pod;

use crate::gpu::{Gpu, line};

/// An expression in `a`, `b` and `c`, and the same in Rust.
pub type Case<T, R> = (&'static str, fn(T, T, T) -> R);

const PRELUDE: &str = r#"
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64; typedef __int128 i128;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef unsigned __int128 u128; typedef float f32; typedef double f64;
#define PTX(text) [&] { u32 d; asm(text : "=r"(d) : "r"(a), "r"(b), "r"(c)); return d; }()
"#;

/// Every pair of `edges`, and then random triples, to fill whole warps.
pub fn inputs<T: Copy>(edges: &[T], mut random: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<[T; 3]> {
    let mut generator = fastrand::Rng::with_seed(7);
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let mut inputs: Vec<_> = pairs.map(|(a, b)| [a, b, *generator.choice(edges).unwrap()]).collect();
    inputs.resize_with((inputs.len() + 2000).next_multiple_of(32), || [(); 3].map(|()| random(&mut generator)));
    inputs
}

/// Runs the cases in full warps and in lone threads, which take different ways through the simulator.
pub fn check<T: Pod + Debug, R: Pod + Debug>(inputs: &[[T; 3]], cases: &[Case<T, R>], agree: impl Fn(R, R) -> bool) {
    let (input, result) = (std::any::type_name::<T>(), std::any::type_name::<R>());
    let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(&format!(
            "{PRELUDE} typedef {input} T;
        KERNEL({result}* out, const T* in) {{
            int at = blockIdx.x * blockDim.x + threadIdx.x;
            T a = in[3 * at], b = in[3 * at + 1], c = in[3 * at + 2];
            out += at * {};
            {stores}
        }}",
            cases.len()
        ));
        let (count, source) = (inputs.len() * cases.len(), gpu.upload(inputs.as_flattened()));
        for threads in [32, 1] {
            let out = gpu.allocate::<R>(count);
            gpu.launch(kernel, line(inputs.len() as u32 / threads, threads), &[out, source]);
            for (&[a, b, c], results) in inputs.iter().zip(gpu.download::<R>(out, count).chunks(cases.len())) {
                for ((expression, function), &actual) in cases.iter().zip(results) {
                    let expected = function(a, b, c);
                    assert!(agree(actual, expected), "{expression} of {:?} is {actual:?}, not {expected:?}", [a, b, c]);
                }
            }
        }
    }
}

pub fn equal<T: PartialEq>(a: T, b: T) -> bool {
    a == b
}

/// Tells the zeros apart, but not the NaNs.
pub fn same_float<F: Into<f64>>(a: F, b: F) -> bool {
    let (a, b): (f64, f64) = (a.into(), b.into());
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
