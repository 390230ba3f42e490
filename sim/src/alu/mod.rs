//! Instructions that compute a value from values, for all lanes at once.
//!
//! Everything on the way to a lane loop is inlined into [`evaluate`], so that the loops are vectorised for the
//! features that it finds on the host.

mod convert;
mod float;
mod integer;
mod real;
mod rounding;

pub use convert::Conversion;
pub use float::{FloatClass, FloatMode, FloatOp};
pub use integer::IntOp;
pub use rounding::Rounding;

use crate::ir::{Format, Int, LANES, Row};

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Int(IntOp, Int),
    Float(FloatOp, FloatMode),
    Convert(Conversion),
}

/// The outcomes for which a comparison holds.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

impl Comparison {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, a: T, b: T) -> u64 {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let unordered = !(less | equal | greater);
        u64::from((less & self.less) | (equal & self.equal) | (greater & self.greater) | (unordered & self.unordered))
    }
}

/// Computes every lane, active or not: no operation can fail.
pub fn evaluate(operation: Operation, sources: [&Row; 4], result: &mut Row) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn with_fma(operation: Operation, sources: [&Row; 4], result: &mut Row) {
            dispatch(operation, sources, result);
        }
        #[allow(unsafe_code)]
        // SAFETY: the host has both features that the function is compiled for.
        return unsafe { with_fma(operation, sources, result) };
    }
    dispatch(operation, sources, result);
}

/// The operation on one pair of values, for atomics and reductions.
pub fn combine(operation: Operation, a: u64, b: u64) -> u64 {
    let mut result = [0];
    dispatch(operation, [&[a], &[b], &[0], &[0]], &mut result);
    result[0]
}

#[inline(always)]
fn dispatch<const N: usize>(operation: Operation, sources: [&[u64; N]; 4], result: &mut [u64; N]) {
    let lanes = Lanes { sources, result };
    match operation {
        Operation::Int(op, int) => integer::evaluate(op, int, lanes),
        Operation::Float(op, mode) => match mode.format {
            Format::F32 => float::evaluate::<f32, N>(op, mode, lanes),
            Format::F64 => float::evaluate::<f64, N>(op, mode, lanes),
        },
        Operation::Convert(conversion) => convert::evaluate(conversion, lanes),
    }
}

struct Lanes<'a, const N: usize = LANES> {
    sources: [&'a [u64; N]; 4],
    result: &'a mut [u64; N],
}

impl<const N: usize> Lanes<'_, N> {
    #[inline(always)]
    fn map(self, function: impl Fn([u64; 4]) -> u64) {
        let [a, b, c, d] = self.sources;
        for lane in 0..N {
            self.result[lane] = function([a[lane], b[lane], c[lane], d[lane]]);
        }
    }
}
