//! Integer and bit instructions.

use crate::expressions::{Case, check, equal, inputs};

/// Values of every magnitude and both signs.
macro_rules! samples {
    ($int:ident) => {
        inputs(&[0, 1, 2, 31, 32, 64, !0, !1, $int::MIN, $int::MAX, $int::MAX / 2 + 1], |random| {
            (random.i64(..) >> (64 - random.u32(1..=$int::BITS))) as $int
        })
    };
}

macro_rules! arithmetic {
    ($($int:ident)*) => {$(
        #[test]
        fn $int() {
            let cases: &[Case<$int, $int>] = &[
                ("u64(a) + u64(b)", |a, b, _| a.wrapping_add(b)),
                ("u64(a) - u64(b)", |a, b, _| a.wrapping_sub(b)),
                ("u64(a) * u64(b) + u64(c)", |a, b, c| a.wrapping_mul(b).wrapping_add(c)),
                ("0 - u64(a)", |a, _, _| a.wrapping_neg()),
                ("b == 0 || b == T(-1) ? 0 : a / b", |a, b, _| if b == 0 || b == !0 { 0 } else { a / b }),
                ("c == 0 || c == T(-1) ? 0 : a % c", |a, _, c| if c == 0 || c == !0 { 0 } else { a % c }),
                ("a / 7", |a, _, _| a / 7),
                ("b % 100", |_, b, _| b % 100),
                ("c / 16", |_, _, c| c / 16),
                ("(a & b) ^ (~a | c)", |a, b, c| (a & b) ^ (!a | c)),
                ("u64(a) << (b & (8 * sizeof a - 1))", |a, b, _| a.wrapping_shl(b as u32)),
                ("a >> (b & (8 * sizeof a - 1))", |a, b, _| a.wrapping_shr(b as u32)),
                ("(a >> 2) & 15", |a, _, _| (a >> 2) & 15),
                ("a < b ? a : b", |a, b, _| a.min(b)),
                ("a > c ? a : c", |a, _, c| a.max(c)),
                ("a > 0 ? a : 0 - u64(a)", |a, _, _| if a > 0 { a } else { a.wrapping_neg() }),
                ("(a <= b) + 2 * (a == c) + 4 * ((a >= b) != (b != c))", |a, b, c| {
                    $int::from(a <= b) + 2 * $int::from(a == c) + 4 * $int::from((a >= b) != (b != c))
                }),
                ("u128(a) * u128(b) >> 8 * sizeof a", |a, b, _| {
                    ((a as u128).wrapping_mul(b as u128) >> $int::BITS) as _
                }),
                ("i128(a) + i128(b) != T(u64(a) + u64(b))", |a, b, _| a.checked_add(b).is_none().into()),
                ("i8(a) + u16(b) + i64(i16(c))", |a, b, c| (a as i8 as i64 + b as u16 as i64 + c as i16 as i64) as _),
            ];
            check(&samples!($int), cases, equal);

            let to_float: &[Case<$int, f64>] = &[("f32(a)", |a, _, _| (a as f32).into()), ("a", |a, _, _| a as f64)];
            check(&samples!($int), to_float, equal);
        }
    )*};
}

mod arithmetic {
    use super::*;

    arithmetic!(i8 u8 i16 u16 i32 u32 i64 u64);
}

#[test]
fn carry_chains_of_128_bits() {
    fn join(high: u64, low: u64) -> u128 {
        u128::from(high) << 64 | u128::from(low)
    }
    let cases: &[Case<u64, u64>] = &[
        ("((u128(a) << 64 | b) + (u128(b) << 64 | c)) >> 64", |a, b, c| {
            (join(a, b).wrapping_add(join(b, c)) >> 64) as _
        }),
        ("((u128(a) << 64 | b) - (u128(b) << 64 | c)) >> 64", |a, b, c| {
            (join(a, b).wrapping_sub(join(b, c)) >> 64) as _
        }),
        ("((u128(a) << 64 | b) * (u128(b) << 64 | c)) >> 64", |a, b, c| {
            (join(a, b).wrapping_mul(join(b, c)) >> 64) as _
        }),
        ("(u128(a) << 64 | b) / (c | 1)", |a, b, c| (join(a, b) / u128::from(c | 1)) as _),
        ("i128(u128(a) << 64 | b) % (i128(c) + 1)", |a, b, c| (join(a, b) as i128 % (i128::from(c) + 1)) as _),
        ("i128(u128(a) << 64 | b) >> (c & 127)", |a, b, c| (join(a, b) as i128 >> (c & 127)) as _),
        ("__double_as_longlong(u128(a) << 64 | b)", |a, b, _| (join(a, b) as f64).to_bits()),
    ];
    check(&samples!(u64), cases, equal);
}

#[test]
fn bit_intrinsics() {
    let words: &[Case<u32, u32>] = &[
        ("__popc(a)", |a, _, _| a.count_ones()),
        ("__clz(a)", |a, _, _| a.leading_zeros()),
        ("__ffs(a)", |a, _, _| (a.trailing_zeros() + 1) % 33),
        ("__brev(a)", |a, _, _| a.reverse_bits()),
        ("__byte_perm(a, 0, 0x0123)", |a, _, _| a.swap_bytes()),
        ("__byte_perm(a, b, 0x5410)", |a, b, _| (a & 0xffff) | (b << 16)),
        ("a << (b & 31) | a >> (-b & 31)", |a, b, _| a.rotate_left(b)),
        ("__funnelshift_rc(a, b, c)", |a, b, c| ((u64::from(b) << 32 | u64::from(a)) >> c.min(32)) as _),
        ("__umulhi(a, b)", |a, b, _| ((u64::from(a) * u64::from(b)) >> 32) as _),
        ("__mul24(a, b)", |a, b, _| ((a as i32) << 8 >> 8).wrapping_mul((b as i32) << 8 >> 8) as _),
        ("__usad(a, b, c)", |a, b, c| a.abs_diff(b).wrapping_add(c)),
    ];
    check(&samples!(u32), words, equal);
    let double_words: &[Case<u64, u64>] = &[
        ("__popcll(a)", |a, _, _| a.count_ones().into()),
        ("__clzll(a)", |a, _, _| a.leading_zeros().into()),
        ("__ffsll(a)", |a, _, _| ((a.trailing_zeros() + 1) % 65).into()),
        ("__brevll(a)", |a, _, _| a.reverse_bits()),
        ("a << (b & 63) | a >> (-b & 63)", |a, b, _| a.rotate_left(b as u32)),
        ("a >> 13 | a << 51", |a, _, _| a.rotate_right(13)),
        ("__mul64hi(a, b)", |a, b, _| ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as _),
    ];
    check(&samples!(u64), double_words, equal);
}

#[test]
fn forms_that_only_assembly_is_sure_to_give() {
    let cases: &[Case<u32, u32>] = &[
        (r#"PTX("lop3.b32 %0, %1, %2, %3, 0xca;")"#, |a, b, c| (a & b) | (!a & c)),
        (r#"PTX("bfe.u32 %0, %1, 28, 8;")"#, |a, _, _| a >> 28),
        (r#"PTX("bfe.s32 %0, %1, 4, 8;")"#, |a, _, _| (a >> 4) as i8 as _),
        (r#"PTX("bfi.b32 %0, %1, %2, 8, 12;")"#, |a, b, _| (b & !0xfff00) | (a & 0xfff) << 8),
        (r#"PTX("prmt.b32 %0, %1, %2, 0x8880;")"#, |a, _, _| a as i8 as _),
        (r#"PTX("bfind.u32 %0, %1;")"#, |a, _, _| a.checked_ilog2().unwrap_or(!0)),
        (r#"PTX("shl.b32 %0, %1, %2;")"#, |a, b, _| a.unbounded_shl(b)),
        (r#"PTX("shr.s32 %0, %1, %2;")"#, |a, b, _| (a as i32).unbounded_shr(b) as _),
        (r#"PTX("add.sat.s32 %0, %1, %2;")"#, |a, b, _| (a as i32).saturating_add(b as i32) as _),
        (r#"PTX("cvt.sat.u8.s32 %0, %1;")"#, |a, _, _| (a as i32).clamp(0, 255) as _),
        (r#"PTX("set.lo.u32.u32 %0, %1, %2;")"#, |a, b, _| if a < b { !0 } else { 0 }),
        (r#"PTX("dp2a.hi.s32.u32 %0, %1, %2, %3;")"#, |a, b, c| {
            let [_, _, low, high] = b.to_le_bytes().map(i32::from);
            c.wrapping_add_signed(a as i16 as i32 * low + (a as i32 >> 16) * high)
        }),
        (r#"PTX("dp4a.u32.s32 %0, %1, %2, %3;")"#, |a, b, c| {
            let products = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| a as i32 * b as i8 as i32);
            c.wrapping_add_signed(products.sum())
        }),
        (r#"PTX("{ .reg .b32 t; mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0; }")"#, |a, b, c| {
            ((u64::from(a) * u64::from(b) + u64::from(c)) >> 32) as _
        }),
        (r#"PTX("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {h, l}; }")"#, |a, _, _| a.rotate_left(16)),
        (
            r#"PTX("{ .reg .pred p, q; setp.gt.u32 q, %3, 9; setp.lt.and.u32 p|q, %1, %2, !q;"
                "selp.u32 %0, 1, 0, p; @q mov.u32 %0, 2; }")"#,
            |a, b, c| if c > 9 { 0 } else { 1 + u32::from(a >= b) },
        ),
    ];
    check(&samples!(u32), cases, equal);
}
