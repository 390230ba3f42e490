//! Instructions that compute a value from values, for all lanes at once.
//!
//! Everything on the way to a lane loop is inlined, so that one definition gives both a vectorised loop for a warp
//! and straight code for a single lane.

mod convert;
mod float;
mod integer;
mod real;
mod rounding;

pub use convert::Conversion;
pub use float::{FloatClass, FloatMode, FloatOp};
pub use integer::{IntOp, Term};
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
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false, unordered: false };
    pub const DIFFERENT: Self = Self { less: true, equal: false, greater: true, unordered: false };
    pub const AT_LEAST: Self = Self { less: false, equal: true, greater: true, unordered: false };

    /// The comparison that a modifier such as `le` or `gtu` names.
    pub fn named(name: &str) -> Option<Self> {
        let (relation, unordered) = name.strip_suffix('u').map_or((name, name == "nan"), |relation| (relation, true));
        let (less, equal, greater) = match relation {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            "lt" | "lo" => (true, false, false),
            "le" | "ls" => (true, true, false),
            "gt" | "hi" => (false, false, true),
            "ge" | "hs" => (false, true, true),
            "num" => (true, true, true),
            "nan" => (false, false, false),
            _ => return None,
        };
        Some(Self { less, equal, greater, unordered })
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> u64 {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let unordered = !(less | equal | greater);
        u64::from((less & self.less) | (equal & self.equal) | (greater & self.greater) | (unordered & self.unordered))
    }
}

/// Computes every lane, active or not: no operation can fail.
#[inline(never)]
pub fn evaluate(operation: &Operation, sources: [&Row; 4], result: &mut Row) {
    dispatch(operation, sources, result);
}

#[inline(always)]
pub fn evaluate_lane(operation: &Operation, [a, b, c, d]: [u64; 4]) -> u64 {
    let mut result = [0];
    dispatch(operation, [&[a], &[b], &[c], &[d]], &mut result);
    result[0]
}

/// The operation on one pair of values, for atomics and reductions.
pub fn combine(operation: &Operation, a: u64, b: u64) -> u64 {
    evaluate_lane(operation, [a, b, 0, 0])
}

#[inline(always)]
fn dispatch<const N: usize>(operation: &Operation, sources: [&[u64; N]; 4], result: &mut [u64; N]) {
    let lanes = Lanes { sources, result };
    match *operation {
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
