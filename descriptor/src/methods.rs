//! All that the macros, the runtime and the compiler know of other crates' methods, by name.
//!
//! A row says that a method exists and how it is called. What it computes is the business of the compiler's lowering.

use serde::{Deserialize, Serialize};

/// The types that have a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Signed,
    Unsigned,
    /// `u8`.
    Byte,
    /// `f32` and `f64`.
    Real,
    Bool,
    Char,
    /// `str` and `String`.
    Text,
    /// A type parameter with the bound `num_traits::Float`.
    Float,
    Ord,
    PartialOrd,
    Slice,
    Array,
    Vec,
    /// `Resident`, and `Box<[T]>`.
    Buffer,
    Option,
    Result,
    Ordering,
    Range,
    Iterator,
    /// rayon's traits for containers.
    Rayon,
    /// An array of ndarray's, an image, or a matrix of nalgebra's whose size is not fixed.
    Grid,
    /// ndarray's `Zip`.
    Lockstep,
    /// Marks a mutator whose name users often give to a `&self` method. Its receiver is borrowed with `&`.
    Lent,
    /// A trait of std's that gives some shared references a `&mut self` method.
    References,
    /// A trait of std's that a `Box` and a `&mut Box` both have.
    Pointers,
    /// A trait of std's that nearly every type has, the probes' own among them.
    Everything,
    /// A type that regions cannot use.
    Other,
}

/// How a method takes `self`, in the order in which rustc tries them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
}

/// The results that a caller may ask a method for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asked {
    /// Any in principle, but nearly always one that the region settles, such as a number.
    Number,
    Any,
}

#[derive(Debug)]
pub struct Known {
    pub name: &'static str,
    pub owners: &'static [Owner],
    pub receiver: Receiver,
    /// Besides the receiver. One named `f` is a function.
    pub arguments: &'static [&'static str],
    /// `None` if the receiver and the arguments settle the type of the result.
    pub asked_for: Option<Asked>,
}

/// The functions whose callers may choose the type of the result.
pub const OPEN_FUNCTIONS: [&str; 7] = ["default", "from", "from_fn", "zeros", "ones", "take", "assemble"];

/// The constructors of ndarray's arrays and of images.
pub const GRID_MAKERS: [&str; 5] = ["from_fn", "from_shape_fn", "from_elem", "zeros", "ones"];

impl Known {
    /// Every row.
    pub fn table() -> &'static [Self] {
        TABLE
    }

    /// The rows for a name and a number of arguments.
    pub fn all(name: &str, count: usize) -> impl Iterator<Item = &'static Self> {
        TABLE.iter().filter(move |known| known.name == name && known.arguments.len() == count)
    }

    pub fn takes_function_at(&self, at: usize) -> bool {
        self.arguments[at] == "f"
    }

    pub fn takes_function(&self) -> bool {
        self.arguments.contains(&"f")
    }

    pub fn belongs_to(&self, owners: &[Owner]) -> bool {
        self.owners.iter().any(|owner| owners.contains(owner))
    }
}

macro_rules! table {
    ($($owners:tt $receiver:ident $methods:tt)*) => {
        rows!($(owners!$owners, $receiver $methods)*);

        /// Compiles only if std's numbers have the methods that the table gives them, with those receivers.
        #[cfg(test)]
        const _: () = { $(agrees_with_std!($owners $receiver $methods);)* };
    };
}

macro_rules! owners {
    ($($owner:ident)*) => { &[$(Owner::$owner),*] };
}

macro_rules! asked_for {
    () => {
        None
    };
    ($kind:ident) => {
        Some(Asked::$kind)
    };
}

macro_rules! rows {
    ($($owners:expr, $receiver:ident { $($name:ident($($argument:ident),*) $(-> $open:ident)?)* })*) => {
        static TABLE: &[Known] = &[$($(Known {
            name: stringify!($name),
            owners: $owners,
            receiver: Receiver::$receiver,
            arguments: &[$(stringify!($argument)),*],
            asked_for: asked_for!($($open)?),
        },)*)*];
    };
}

#[cfg(test)]
macro_rules! agrees_with_std {
    ([$($owner:ident)*] $receiver:ident $methods:tt) => { $(agrees_with_std!($owner $receiver $methods);)* };
    (Signed $($rest:tt)*) => { agrees_with_std!(for [i8 i16 i32 i64 isize] $($rest)*); };
    (Unsigned $($rest:tt)*) => { agrees_with_std!(for [u8 u16 u32 u64 usize] $($rest)*); };
    (Byte $($rest:tt)*) => { agrees_with_std!(for [u8] $($rest)*); };
    (Real $($rest:tt)*) => { agrees_with_std!(for [f32 f64] $($rest)*); };
    (for [$($ty:ident)*] Value $methods:tt) => { $(agrees_with_std!(on $ty, $ty, $methods);)* };
    (for [$($ty:ident)*] Shared $methods:tt) => { $(agrees_with_std!(on $ty, &'static $ty, $methods);)* };
    (on $ty:ident, $receiver:ty, { $($name:ident($($argument:ident),*))* }) => {
        $(let _: fn($receiver $(, agrees_with_std!(any $argument))*) -> _ = $ty::$name;)*
    };
    (any $argument:ident) => { _ };
    ($other:ident $receiver:ident $methods:tt) => {};
}

table! {
    [Signed Unsigned] Value {
        pow(x) rem_euclid(x) div_euclid(x) abs_diff(x) isqrt() ilog2()
        count_ones() count_zeros() leading_zeros() trailing_zeros() leading_ones() trailing_ones()
        rotate_left(x) rotate_right(x) reverse_bits() swap_bytes()
        wrapping_add(x) wrapping_sub(x) wrapping_mul(x) wrapping_div(x) wrapping_rem(x) wrapping_neg()
        wrapping_shl(x) wrapping_shr(x) wrapping_pow(x)
        checked_add(x) checked_sub(x) checked_mul(x) checked_div(x) checked_rem(x) checked_neg()
        checked_shl(x) checked_shr(x) checked_pow(x)
        saturating_add(x) saturating_sub(x) saturating_mul(x) saturating_pow(x)
        overflowing_add(x) overflowing_sub(x) overflowing_mul(x) overflowing_neg()
        overflowing_shl(x) overflowing_shr(x) overflowing_pow(x)
    }
    [Signed] Value {
        abs() signum() unsigned_abs() is_positive() is_negative()
        wrapping_abs() checked_abs() saturating_abs() overflowing_abs() saturating_neg()
    }
    [Unsigned] Value {
        div_ceil(x) is_multiple_of(x) next_multiple_of(x) is_power_of_two() next_power_of_two()
        wrapping_add_signed(x) checked_add_signed(x) saturating_add_signed(x) overflowing_add_signed(x)
    }
    [Signed Unsigned Real] Value { to_le_bytes() to_be_bytes() to_ne_bytes() }
    [Char] Value { is_digit(x) to_digit(x) is_alphabetic() is_alphanumeric() is_numeric() is_lowercase() is_uppercase() }
    [Byte Char] Shared {
        to_ascii_uppercase() to_ascii_lowercase() is_ascii() is_ascii_digit() is_ascii_hexdigit() is_ascii_uppercase()
        is_ascii_lowercase() is_ascii_alphabetic() is_ascii_alphanumeric() is_ascii_punctuation() is_ascii_control()
        is_ascii_graphic() is_ascii_whitespace()
    }
    [Real Float] Value {
        abs() signum() copysign(x) sqrt() cbrt() recip() floor() ceil() trunc() fract() round() mul_add(x, y)
        exp() exp2() exp_m1() ln() ln_1p() log(x) log2() log10() powf(x) powi(x) hypot(x)
        sin() cos() tan() sin_cos() asin() acos() atan() atan2(x) sinh() cosh() tanh() to_degrees() to_radians()
        is_nan() is_finite() is_infinite() is_sign_negative() is_sign_positive() min(x) max(x) clamp(x, y)
    }
    [Real] Value { round_ties_even() rem_euclid(x) div_euclid(x) to_bits() }
    [Real] Shared { total_cmp(x) }
    [Bool] Value { then(f) then_some(x) }
    [Ord] Value { min(x) max(x) clamp(x, y) }
    [Ord] Shared { cmp(x) }
    [PartialOrd] Shared { partial_cmp(x) }

    [Text] Shared { len() is_empty() as_bytes() as_str() bytes() chars() }
    [Slice Vec Buffer] Shared { len() is_empty() }
    [Slice] Shared {
        iter() get(x) first() last() windows(x) chunks(x) chunks_exact(x) split_at(x) starts_with(x) contains(x) to_vec()
        to_owned()
        ends_with(x) split_first() split_last() get_unchecked(x) binary_search(x) binary_search_by(f) partition_point(f)
    }
    [Slice] Mutable {
        iter_mut() get_mut(x) first_mut() last_mut() chunks_mut(x) chunks_exact_mut(x) split_at_mut(x)
        fill(x) swap(x, y) copy_from_slice(x) clone_from_slice(x) get_unchecked_mut(x)
    }
    [Slice Lent] Mutable {
        reverse() sort() sort_by(f) sort_by_key(f) sort_unstable() sort_unstable_by(f) sort_unstable_by_key(f)
        select_nth_unstable(x) select_nth_unstable_by(x, f) select_nth_unstable_by_key(x, f)
    }
    [Array Vec] Shared { as_slice() }
    [Array Vec] Mutable { as_mut_slice() }
    [Array] Value { map(f) }
    [Vec] Mutable { push(x) retain(f) }
    [Vec Lent] Mutable { pop() clear() truncate(x) resize(x, y) extend(x) extend_from_slice(x) }
    [Array Vec Buffer References] Mutable { clone_from(x) }
    [Rayon] Value { into_par_iter() }
    [Rayon] Shared { par_iter() par_windows(x) par_chunks(x) par_chunks_exact(x) }
    [Rayon] Mutable { par_iter_mut() par_chunks_mut(x) par_chunks_exact_mut(x) }

    [Option] Shared { is_some() is_none() }
    [Option Result] Value {
        unwrap() expect(x) unwrap_or(x) unwrap_or_else(f) unwrap_or_default() map(f) map_or(x, f) map_or_else(f, f)
        and_then(f) or(x) or_else(f)
    }
    [Option] Value { is_some_and(f) is_none_or(f) filter(f) copied() cloned() ok_or(x) zip(x) flatten() }
    [Option] Shared { as_ref() }
    [Option Lent] Mutable { as_mut() take() }
    [Result] Shared { is_ok() is_err() }
    [Result] Value { ok() is_ok_and(f) map_err(f) }
    [Ordering] Value { is_lt() is_le() is_gt() is_ge() is_eq() is_ne() reverse() then(x) then_with(f) }
    [Range] Shared { contains(x) start() end() }

    [Iterator] Value {
        map(f) copied() cloned() enumerate() zip(x) rev() skip(x) take(x) step_by(x) chain(x) flatten()
        filter(f) filter_map(f) flat_map(f) take_while(f) skip_while(f) map_while(f) scan(x, f)
        for_each(f) fold(x, f) reduce(f) reduce(f, f) count() last() min() max()
        min_by(f) max_by(f) min_by_key(f) max_by_key(f)
        sum() -> Number product() -> Number collect() -> Any unzip() -> Any partition(f) -> Any
        zip_eq(x) cartesian_product(x) tuple_windows() -> Number collect_vec()
        with_min_len(x) with_max_len(x) flat_map_iter(f) find_first(f) find_map_first(f) position_first(f)
        find_any(f) position_any(f) reduce_with(f) fold(f, f) fold_with(x, f) for_each_init(f, f) for_each_with(x, f)
        map_init(f, f) map_with(x, f) inspect(f) par_bridge() cycle()
    }
    [Iterator] Shared { len() }
    [Iterator] Mutable { any(f) all(f) find(f) find_map(f) position(f) rposition(f) next() nth(x) by_ref() }

    [Grid] Shared {
        nrows() ncols() dim() shape() len() is_empty() view() row(x) rows() outer_iter() to_owned() iter() indexed_iter()
        get(x) to_vec() uget(x) len_of(x) raw_dim() t() slice(x) column(x) columns() index_axis(x, y) axis_iter(x) windows(x)
        map(f) mapv(f) for_each(f) fold(x, f) sum() dot(x) sum_axis(x)
        width() height() dimensions() pixels() enumerate_pixels() get_pixel(x, y) get_pixel_checked(x, y)
        par_pixels() par_enumerate_pixels()
    }
    [Grid] Mutable {
        view_mut() row_mut(x) rows_mut() outer_iter_mut() iter_mut() indexed_iter_mut() fill(x) assign(x)
        get_mut(x) uget_mut(x) swap(x, y) slice_mut(x) column_mut(x) columns_mut() index_axis_mut(x, y) axis_iter_mut(x)
        mapv_inplace(f) map_inplace(f) par_mapv_inplace(f) par_map_inplace(f) zip_mut_with(x, f)
        pixels_mut() enumerate_pixels_mut() get_pixel_mut(x, y) put_pixel(x, y, z)
        par_pixels_mut() par_enumerate_pixels_mut()
    }
    [Grid Lent] Mutable { scaled_add(x, y) }
    [Lockstep] Value { and(x) for_each(f) par_for_each(f) fold(x, f) map_collect(f) par_map_collect(f) }

    [References] Mutable {
        read(x) read_exact(x) read_to_end(x) read_to_string(x) write(x) write_all(x) write_fmt(x) flush() seek(x) rewind()
    }
    [Pointers] Value { min(x) max(x) clamp(x, y) }
    [Pointers] Shared { clone() cmp(x) partial_cmp(x) eq(x) ne(x) lt(x) le(x) gt(x) ge(x) to_owned() as_ref() }
    [Pointers] Mutable { as_mut() }
    [Everything] Value { into() -> Any try_into() -> Any into_iter() }
    [Everything] Shared { borrow() deref() type_id() }
    [Everything] Mutable { borrow_mut() deref_mut() }

    [Other] Shared { parse() -> Any borrow_mut() try_borrow_mut() }
}

/// The traits in `core::ops` and `core::cmp` that operators stand for, by their methods.
const OPERATORS: [(&str, &str); 16] = [
    ("add", "Add"),
    ("sub", "Sub"),
    ("mul", "Mul"),
    ("div", "Div"),
    ("rem", "Rem"),
    ("bitand", "BitAnd"),
    ("bitor", "BitOr"),
    ("bitxor", "BitXor"),
    ("shl", "Shl"),
    ("shr", "Shr"),
    ("neg", "Neg"),
    ("not", "Not"),
    ("index", "Index"),
    ("index_mut", "IndexMut"),
    ("eq", "PartialEq"),
    ("ne", "PartialEq"),
];

/// The trait whose method has this name, if an operator that regions know stands for it.
pub fn operator_trait(method: &str) -> Option<&'static str> {
    OPERATORS.iter().find(|(name, _)| *name == method).map(|&(_, interface)| interface)
}

/// As [`operator_trait`], for `+=` and its kin too.
pub fn is_operator(method: &str) -> bool {
    operator_trait(method.strip_suffix("_assign").unwrap_or(method)).is_some()
}
