//! What Rust itself computes, in the type itself.

use crate::ir::{Const, Op, Scalar};

/// Runs `$body` with `$int` as the Rust type of an integer [`Scalar`].
macro_rules! with_integer {
    ($ty:expr, $int:ident => $body:expr) => {
        with_integer!($ty, $int => $body; I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
    };
    ($ty:expr, $int:ident => $body:expr; $($variant:ident $own:ty),*) => {
        match $ty {
            $(Scalar::$variant => {
                type $int = $own;
                $body
            })*
            other => panic!("{other} is no integer"),
        }
    };
}
pub(super) use with_integer;

/// `None` where Rust panics: with overflow checks if `checked`, and in any profile if not.
#[allow(clippy::unnecessary_cast, clippy::unnecessary_fallible_conversions, reason = "one text serves all types")]
pub fn result(op: Op, args: &[Const], ty: Scalar, checked: bool) -> Option<Const> {
    let second = args.get(1).map_or(0, |second| second.as_integer());
    let value: i128 = with_integer!(args[0].ty, Int => {
        let (x, y) = (args[0].bits() as Int, second as Int);
        let either = |exact: Option<Int>, wrapped: Int| if checked { exact } else { Some(wrapped) };
        let amount = u32::try_from(second).ok();
        match op {
            Op::Copy => x.into(),
            Op::Add => either(x.checked_add(y), x.wrapping_add(y))?.into(),
            Op::Sub => either(x.checked_sub(y), x.wrapping_sub(y))?.into(),
            Op::Mul => either(x.checked_mul(y), x.wrapping_mul(y))?.into(),
            Op::Neg => either(x.checked_neg(), x.wrapping_neg())?.into(),
            Op::Div => x.checked_div(y)?.into(),
            Op::Rem => x.checked_rem(y)?.into(),
            Op::Shl => either(amount.and_then(|by| x.checked_shl(by)), x.wrapping_shl(second as u32))?.into(),
            Op::Shr => either(amount.and_then(|by| x.checked_shr(by)), x.wrapping_shr(second as u32))?.into(),
            Op::And => (x & y).into(),
            Op::Or => (x | y).into(),
            Op::Xor => (x ^ y).into(),
            Op::Not => (!x).into(),
            Op::Eq => (x == y).into(),
            Op::Ne => (x != y).into(),
            Op::Lt => (x < y).into(),
            Op::Le => (x <= y).into(),
            Op::Min => x.min(y).into(),
            Op::Max => x.max(y).into(),
            Op::Cast if checked => with_integer!(ty, To => To::try_from(x).ok()?.into()),
            Op::Cast => with_integer!(ty, To => (x as To).into()),
            Op::AddOverflows => x.overflowing_add(y).1.into(),
            Op::SubOverflows => x.overflowing_sub(y).1.into(),
            Op::MulOverflows => x.overflowing_mul(y).1.into(),
            Op::CountOnes => x.count_ones().into(),
            Op::LeadingZeros => x.leading_zeros().into(),
            Op::TrailingZeros => x.trailing_zeros().into(),
            Op::ReverseBits => x.reverse_bits().into(),
            other => panic!("{other:?} is not an operation on integers"),
        }
    });
    assert!(ty.holds(value), "{op:?} does not give a {ty}");
    Some(Const::integer(ty, value))
}
