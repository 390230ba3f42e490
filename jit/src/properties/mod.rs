//! Seeded tests of the compiler's arithmetic against Rust's own, mostly at the limits of the types.

mod facts;
mod folding;
mod intervals;
mod invariants;
mod polys;
mod rust;

use crate::ir::{Const, Op, Scalar};
use fastrand::Rng;

const INTEGERS: [Scalar; 8] =
    [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64, Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64];

/// The operations from integers to an integer.
const ARITHMETIC: [Op; 20] = {
    use Op::*;
    [
        Copy,
        Add,
        Sub,
        Mul,
        Neg,
        Div,
        Rem,
        Shl,
        Shr,
        And,
        Or,
        Xor,
        Not,
        Min,
        Max,
        Cast,
        CountOnes,
        LeadingZeros,
        TrailingZeros,
        ReverseBits,
    ]
};

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

/// An integer near zero, a power of two or an end of its type, or of any magnitude.
fn edge(rng: &mut Rng, ty: Scalar) -> Const {
    let near = match rng.u8(..6) {
        0 => ty.least(),
        1 => ty.greatest(),
        2 => 0,
        3 => rng.i128(0..=ty.bits().into()),
        4 => pick(rng, &[1, -1]) << rng.u32(..ty.bits()),
        _ => rng.i128(..) >> (128 - rng.u32(1..=ty.bits())),
    };
    Const::integer(ty, near + rng.i128(-1..=1))
}

/// The types of the operands and of the result, for an operation of [`ARITHMETIC`] on a `first`.
fn signature(rng: &mut Rng, op: Op, first: Scalar) -> (Vec<Scalar>, Scalar) {
    match op {
        Op::Cast => (vec![first], pick(rng, &INTEGERS)),
        Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros => (vec![first], Scalar::U32),
        Op::Copy | Op::Neg | Op::Not | Op::ReverseBits => (vec![first], first),
        Op::Shl | Op::Shr => (vec![first, pick(rng, &INTEGERS)], first),
        _ => (vec![first, first], first),
    }
}
