//! `u128`, as a struct of two halves. An assertion stands where the real operation would overflow.

use super::layout::Layout;
use super::primitives::{assemble, take_apart};
use super::records::{Derived, field, record};
use super::resolution::classified;
use super::shape::{Full, Level, Shape};
use offload_jit::Class;

// SAFETY: these are the two halves of a little-endian number.
unsafe impl<L: Level> Shape<L> for u128 {
    fn layout() -> Layout {
        if cfg!(target_endian = "big") {
            return Layout::opaque::<Self>(size_of::<Self>());
        }
        let traits = Derived {
            clone: true,
            equality: true,
            order: true,
            total_order: true,
            default: Some(0),
            destructor: false,
        };
        record::<Self>(vec![field::<Full, u64>("high", 8), field::<Full, u64>("low", 0)], true).deriving(traits)
    }
}

classified!([] u128 => Class::Long,);

#[offload_macros::device]
fn halves(x: u128) -> (u64, u64) {
    take_apart(x)
}

#[offload_macros::device]
fn joined(high: u64, low: u64) -> u128 {
    assemble((high, low))
}

/// The high and the low half of a product.
#[offload_macros::device]
pub(super) fn wide_product(x: u64, y: u64) -> (u64, u64) {
    let (x_high, x_low, y_high, y_low) = (x >> 32, x & 0xffff_ffff, y >> 32, y & 0xffff_ffff);
    let first = x_high.wrapping_mul(y_low).wrapping_add(x_low.wrapping_mul(y_low) >> 32);
    let second = x_low.wrapping_mul(y_high).wrapping_add(first & 0xffff_ffff);
    (x_high.wrapping_mul(y_high).wrapping_add(first >> 32).wrapping_add(second >> 32), x.wrapping_mul(y))
}

/// The quotient and the remainder, a bit at a time.
#[offload_macros::device]
fn divided(x: u128, divisor: u128) -> (u128, u128) {
    assert!(divisor != 0);
    let (mut quotient, mut rest) = (0_u128, 0_u128);
    for done in x.leading_zeros()..128 {
        let is_too_large = halves(rest).0 >> 63 == 1;
        rest = (rest << 1) | (x.wrapping_shr(127_u32.wrapping_sub(done)) & 1);
        quotient <<= 1;
        if is_too_large || rest >= divisor {
            (quotient, rest) = (quotient | 1, rest.wrapping_sub(divisor));
        }
    }
    (quotient, rest)
}

#[offload_macros::mirror]
impl u128 {
    fn wrapping_add(self, other: Self) -> Self {
        let ((high, low), (other_high, other_low)) = (halves(self), halves(other));
        let sum = low.wrapping_add(other_low);
        joined(high.wrapping_add(other_high).wrapping_add((sum < low) as u64), sum)
    }
    fn wrapping_sub(self, other: Self) -> Self {
        let ((high, low), (other_high, other_low)) = (halves(self), halves(other));
        joined(high.wrapping_sub(other_high).wrapping_sub((low < other_low) as u64), low.wrapping_sub(other_low))
    }
    fn wrapping_mul(self, other: Self) -> Self {
        let ((high, low), (other_high, other_low)) = (halves(self), halves(other));
        let (carry, product) = wide_product(low, other_low);
        joined(carry.wrapping_add(high.wrapping_mul(other_low)).wrapping_add(low.wrapping_mul(other_high)), product)
    }
    fn wrapping_shl(self, by: u32) -> Self {
        let (high, low) = halves(self);
        let (shifted, carried) = (low.wrapping_shl(by), (low >> 1).wrapping_shr(!by));
        if by & 64 == 0 { joined(high.wrapping_shl(by) | carried, shifted) } else { joined(shifted, 0) }
    }
    fn wrapping_shr(self, by: u32) -> Self {
        let (high, low) = halves(self);
        let (shifted, carried) = (high.wrapping_shr(by), (high << 1).wrapping_shl(!by));
        if by & 64 == 0 { joined(shifted, low.wrapping_shr(by) | carried) } else { joined(0, shifted) }
    }
    fn abs_diff(self, other: Self) -> Self {
        if self < other { other.wrapping_sub(self) } else { self.wrapping_sub(other) }
    }
    fn leading_zeros(self) -> u32 {
        let (high, low) = halves(self);
        if high == 0 { low.leading_zeros().wrapping_add(64) } else { high.leading_zeros() }
    }
    fn trailing_zeros(self) -> u32 {
        let (high, low) = halves(self);
        if low == 0 { high.trailing_zeros().wrapping_add(64) } else { low.trailing_zeros() }
    }
    fn count_ones(self) -> u32 {
        halves(self).0.count_ones().wrapping_add(halves(self).1.count_ones())
    }
    fn add(self, other: Self) -> Self {
        let sum = self.wrapping_add(other);
        assert!(sum >= self);
        sum
    }
    fn sub(self, other: Self) -> Self {
        assert!(self >= other);
        self.wrapping_sub(other)
    }
    fn mul(self, other: Self) -> Self {
        let ((high, low), (other_high, other_low)) = (halves(self), halves(other));
        let (carry, product) = wide_product(low, other_low);
        let (excess, crossed) = if high == 0 { wide_product(low, other_high) } else { wide_product(high, other_low) };
        assert!((high == 0 || other_high == 0) && excess == 0 && carry.wrapping_add(crossed) >= carry);
        joined(carry.wrapping_add(crossed), product)
    }
    fn div(self, other: Self) -> Self {
        divided(self, other).0
    }
    fn rem(self, other: Self) -> Self {
        divided(self, other).1
    }
    fn not(self) -> Self {
        joined(!halves(self).0, !halves(self).1)
    }
    fn bitand(self, other: Self) -> Self {
        joined(halves(self).0 & halves(other).0, halves(self).1 & halves(other).1)
    }
    fn bitor(self, other: Self) -> Self {
        joined(halves(self).0 | halves(other).0, halves(self).1 | halves(other).1)
    }
    fn bitxor(self, other: Self) -> Self {
        joined(halves(self).0 ^ halves(other).0, halves(self).1 ^ halves(other).1)
    }
}

macro_rules! shifts {
    ($($count:ident)*) => {$(
        #[offload_macros::mirror]
        impl u128 {
            fn shl(self, by: $count) -> Self {
                assert!((by as u64) < 128);
                self.wrapping_shl(by as u32)
            }
            fn shr(self, by: $count) -> Self {
                assert!((by as u64) < 128);
                self.wrapping_shr(by as u32)
            }
        }
    )*};
}

shifts!(i32 u32 u64 usize);
