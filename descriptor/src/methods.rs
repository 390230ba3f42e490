//! Names on which the macros and the runtime must agree.

/// Calls `$with!` on the methods of std's numbers that regions know, each with its arguments.
///
/// On a reference, a trait's method of the same name would win over one of these, so the expansion asks rustc.
#[macro_export]
macro_rules! number_methods {
    ($with:ident) => {
        $with! {
            abs() signum() sqrt() cbrt() recip() floor() ceil() trunc() fract() round() round_ties_even() copysign(a)
            exp() exp2() exp_m1() ln() ln_1p() log(a) log2() log10() powf(a) powi(a) pow(a) hypot(a) mul_add(a, b)
            sin() cos() tan() sin_cos() asin() acos() atan() atan2(a) sinh() cosh() tanh() to_degrees() to_radians()
            is_nan() is_finite() is_infinite() is_sign_negative() is_sign_positive() to_bits() total_cmp(a)
            min(a) max(a) clamp(a, b) rem_euclid(a) div_euclid(a) div_ceil(a) abs_diff(a) unsigned_abs() isqrt()
            is_positive() is_negative() is_power_of_two() is_multiple_of(a) ilog2()
            next_multiple_of(a) next_power_of_two() to_le_bytes() to_be_bytes() to_ne_bytes()
            count_ones() count_zeros() leading_zeros() trailing_zeros() leading_ones() trailing_ones()
            rotate_left(a) rotate_right(a) reverse_bits() swap_bytes()
            wrapping_add(a) wrapping_sub(a) wrapping_mul(a) wrapping_div(a) wrapping_rem(a) wrapping_neg()
            wrapping_abs() wrapping_shl(a) wrapping_shr(a) wrapping_pow(a) wrapping_add_signed(a)
            saturating_add(a) saturating_sub(a) saturating_mul(a) saturating_neg() saturating_abs()
            saturating_add_signed(a) saturating_pow(a)
            checked_add(a) checked_sub(a) checked_mul(a) checked_div(a) checked_rem(a) checked_neg() checked_abs()
            checked_shl(a) checked_shr(a) checked_add_signed(a) checked_pow(a)
            overflowing_add(a) overflowing_sub(a) overflowing_mul(a)
        }
    };
}
