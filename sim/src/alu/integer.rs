//! Integer and bit instructions.

use super::{Comparison, Lanes};
use crate::ir::Int;

/// The sources are called `a`, `b`, `c` and `d`, in PTX's order.
#[derive(Clone, Copy, Debug)]
pub enum IntOp {
    Move,
    Add,
    AddSaturating,
    /// `a + b + c`, where `c` is a carry.
    AddWithCarry,
    /// The carry out of `AddWithCarry`.
    CarryOut,
    /// The words `a`, `b` and `c`, each taken as its term says, plus `d`. The carries stay above the low word.
    SumOfWords([Term; 3]),
    /// The low word of `a` below that of `b`.
    JoinWords,
    Subtract,
    SubtractSaturating,
    /// The low half of `a * b`, plus `c`.
    MultiplyLow,
    /// The high half of `a * b`, plus `c`.
    MultiplyHigh,
    /// All of `a * b`, plus `c`.
    MultiplyWide,
    Divide,
    Remainder,
    Negate,
    Absolute,
    /// `|a - b| + c`
    AbsoluteDifference,
    Min,
    Max,
    And,
    Or,
    Xor,
    Not,
    /// The function of `a`, `b` and `c` whose truth table is the constant `d`.
    Lookup,
    ShiftLeft,
    ShiftRight,
    FunnelShift {
        left: bool,
        clamp: bool,
    },
    /// A word of the pair `b:a`, shifted by `c`. The type says how far a shift can go, and whether it keeps the sign.
    ShiftPair {
        left: bool,
        wraps: bool,
        upper: bool,
    },
    CountOnes,
    LeadingZeros,
    Reverse,
    FindHighestBit {
        as_shift: bool,
    },
    /// `c` bits of `a` from position `b`.
    ExtractField,
    /// `b` with the low `d` bits of `a` at position `c`.
    InsertField,
    PermuteBytes,
    /// The dot product of the bytes of `a` and `b`, plus `c`.
    DotBytes {
        b_signed: bool,
    },
    /// The dot product of the halves of `a` and two bytes of `b`, plus `c`.
    DotHalves {
        b_signed: bool,
        takes_high_bytes: bool,
    },
    /// `a` if `c` holds, else `b`.
    Select,
    Compare(Comparison),
}

/// How an adder of the machine takes a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Plain,
    /// Its complement plus one. So a negated zero carries.
    Negated,
    Complemented,
}

#[inline(always)]
pub(super) fn evaluate<const N: usize>(op: IntOp, int: Int, lanes: Lanes<N>) {
    let bits = u64::from(int.bits);
    let mask = int.mask();
    // Orders values of the type as `i64`, which vector units can compare.
    let key = |x: u64| ((x << (64 - bits)) ^ (u64::from(!int.signed) << 63)) as i64;
    let amount = |x: u64| x & 0xffff_ffff;
    match op {
        IntOp::Move => lanes.map(|[a, ..]| a),
        IntOp::Add => lanes.map(|[a, b, ..]| a.wrapping_add(b)),
        IntOp::AddSaturating => lanes.map(|[a, b, ..]| int.saturate(int.number(a) + int.number(b))),
        IntOp::AddWithCarry => lanes.map(|[a, b, c, _]| a.wrapping_add(b).wrapping_add(c & 1)),
        IntOp::CarryOut => {
            lanes.map(|[a, b, c, _]| ((u128::from(a & mask) + u128::from(b & mask) + u128::from(c & 1)) >> bits) as u64)
        }
        IntOp::SumOfWords(terms) => {
            let [x, y, z] = terms.map(|term| if term == Term::Plain { 0 } else { u64::MAX });
            let ones = terms.iter().filter(|&&term| term == Term::Negated).count() as u64;
            lanes.map(|[a, b, c, d]| (amount(a ^ x) + amount(b ^ y) + amount(c ^ z) + ones).wrapping_add(d))
        }
        IntOp::JoinWords => lanes.map(|[a, b, ..]| amount(a) | (b << 32)),
        IntOp::Subtract => lanes.map(|[a, b, ..]| a.wrapping_sub(b)),
        IntOp::SubtractSaturating => lanes.map(|[a, b, ..]| int.saturate(int.number(a) - int.number(b))),
        IntOp::MultiplyLow if bits <= 32 => {
            lanes.map(|[a, b, c, _]| (amount(a).wrapping_mul(amount(b))).wrapping_add(c))
        }
        IntOp::MultiplyLow => lanes.map(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)),
        IntOp::MultiplyHigh => {
            lanes.map(|[a, b, c, _]| ((int.number(a).wrapping_mul(int.number(b)) >> bits) as u64).wrapping_add(c))
        }
        IntOp::MultiplyWide => lanes.map(|[a, b, c, _]| int.extend(a).wrapping_mul(int.extend(b)).wrapping_add(c)),
        IntOp::Divide => lanes.map(|[a, b, ..]| divide(int, a, b).0),
        IntOp::Remainder => lanes.map(|[a, b, ..]| divide(int, a, b).1),
        IntOp::Negate => lanes.map(|[a, ..]| a.wrapping_neg()),
        IntOp::Absolute => lanes.map(|[a, ..]| (int.extend(a) as i64).unsigned_abs()),
        IntOp::AbsoluteDifference => {
            lanes.map(|[a, b, c, _]| (int.number(a).abs_diff(int.number(b)) as u64).wrapping_add(c))
        }
        IntOp::Min => lanes.map(|[a, b, ..]| if key(a) < key(b) { a } else { b }),
        IntOp::Max => lanes.map(|[a, b, ..]| if key(a) > key(b) { a } else { b }),
        IntOp::And => lanes.map(|[a, b, ..]| a & b),
        IntOp::Or => lanes.map(|[a, b, ..]| a | b),
        IntOp::Xor => lanes.map(|[a, b, ..]| a ^ b),
        IntOp::Not => lanes.map(|[a, ..]| !a),
        IntOp::Lookup => {
            let table = lanes.sources[3][0];
            let rows = std::array::from_fn(|row| ((table >> row) & 1).wrapping_neg());
            lanes.map(|[a, b, c, _]| lookup(&rows, a, b, c) & mask)
        }
        IntOp::ShiftLeft => lanes.map(|[a, b, ..]| a.unbounded_shl(b as u32)),
        IntOp::ShiftRight if int.signed => lanes.map(|[a, b, ..]| (int.extend(a) as i64 >> amount(b).min(63)) as u64),
        IntOp::ShiftRight => lanes.map(|[a, b, ..]| (a & mask).unbounded_shr(b as u32)),
        IntOp::FunnelShift { left, clamp } => lanes.map(|[a, b, c, _]| {
            let (joined, by) = ((b << 32) | (a & mask), if clamp { amount(c).min(32) } else { c & 31 });
            if left { (joined << by) >> 32 } else { joined >> by }
        }),
        IntOp::ShiftPair { left, wraps, upper } => lanes.map(|[a, b, c, _]| {
            let pair = (b << 32) | amount(a);
            let by = if wraps { c & (bits - 1) } else { amount(c).min(bits) } as u32;
            let shifted = match (left, int.signed) {
                (true, _) => pair.unbounded_shl(by),
                (false, true) => (pair as i64 >> by.min(63)) as u64,
                (false, false) => pair.unbounded_shr(by),
            };
            if upper { shifted >> 32 } else { shifted }
        }),
        IntOp::CountOnes => lanes.map(|[a, ..]| (a & mask).count_ones().into()),
        IntOp::LeadingZeros => lanes.map(|[a, ..]| u64::from((a & mask).leading_zeros()) - (64 - bits)),
        IntOp::Reverse => lanes.map(|[a, ..]| a.reverse_bits() >> (64 - bits)),
        IntOp::FindHighestBit { as_shift } => lanes.map(|[a, ..]| {
            let magnitude = if int.number(a) < 0 { !a } else { a } & mask;
            let position = magnitude.checked_ilog2().map(u64::from);
            position.map_or(u64::MAX, |position| if as_shift { bits - 1 - position } else { position })
        }),
        IntOp::ExtractField => lanes.map(|[a, b, c, _]| match (c as u8).min(int.bits) {
            0 => 0,
            length => Int { bits: length, ..int }.extend((int.number(a) >> (b as u8).min(64)) as u64),
        }),
        IntOp::InsertField => lanes.map(|[a, b, c, d]| {
            let (position, length) = (u32::from(c as u8), u32::from(d as u8));
            let field = (!u64::MAX.unbounded_shl(length)).unbounded_shl(position);
            (b & !field) | (a.unbounded_shl(position) & field)
        }),
        IntOp::PermuteBytes => lanes.map(permute_bytes),
        IntOp::DotBytes { b_signed } => lanes.map(|[a, b, c, _]| {
            let byte = |word: u64, index: u32, signed| Int { bits: 8, signed }.extend(word >> (8 * index));
            (0..4).map(|i| byte(a, i, int.signed).wrapping_mul(byte(b, i, b_signed))).fold(c, u64::wrapping_add)
        }),
        IntOp::DotHalves { b_signed, takes_high_bytes } => lanes.map(|[a, b, c, _]| {
            let half = |index: u32| Int { bits: 16, signed: int.signed }.extend(a >> (16 * index));
            let byte = |index: u32| Int { bits: 8, signed: b_signed }.extend(b >> (8 * index));
            let skipped = if takes_high_bytes { 2 } else { 0 };
            (0..2).map(|i| half(i).wrapping_mul(byte(skipped + i))).fold(c, u64::wrapping_add)
        }),
        IntOp::Select => lanes.map(|[a, b, c, _]| if c & 1 == 1 { a } else { b }),
        IntOp::Compare(comparison) => lanes.map(|[a, b, ..]| comparison.holds(key(a), key(b))),
    }
}

/// Quotient and remainder. PTX leaves division by zero open; hardware gives all ones.
#[inline(always)]
fn divide(int: Int, a: u64, b: u64) -> (u64, u64) {
    match (int.extend(a), int.extend(b)) {
        (_, 0) => (u64::MAX, u64::MAX),
        (a, b) if int.signed => ((a as i64).wrapping_div(b as i64) as u64, (a as i64).wrapping_rem(b as i64) as u64),
        (a, b) => (a / b, a % b),
    }
}

/// Each of `rows` is all zeros or all ones.
#[inline(always)]
fn lookup(rows: &[u64; 8], a: u64, b: u64, c: u64) -> u64 {
    let choose = |by: u64, clear: u64, set: u64| clear ^ (by & (clear ^ set));
    let by_c = |row: usize| choose(c, rows[row], rows[row + 1]);
    choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
}

fn permute_bytes([a, b, selectors, _]: [u64; 4]) -> u64 {
    let bytes = ((b << 32) | (a & 0xffff_ffff)).to_le_bytes();
    (0..4).fold(0, |result, index| {
        let selector = (selectors >> (4 * index)) as usize;
        let byte = bytes[selector & 7];
        let byte = if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 };
        result | (u64::from(byte) << (8 * index))
    })
}
