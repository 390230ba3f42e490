//! All that differs between the dialects of C.

use super::helpers::Helpers;
use crate::ir::{Op, Scalar};
use crate::kir::{Function, Hint, Text};

/// The names of what a dialect or its prelude provides.
pub struct Words {
    /// The signed integer of 64 bits, and what ends a literal of the unsigned one.
    pub long: &'static str,
    pub long_suffix: &'static str,
    /// What ends the name of a mathematical function of `f32`s.
    pub single_suffix: &'static str,
    /// What fills an array with zeros.
    pub zeros: &'static str,
    /// What goes before the type behind a pointer into the device's memory, and into a block's.
    pub in_global: &'static str,
    pub in_shared: &'static str,
    pub barrier: &'static str,
    /// What goes before a buffer in shared memory, and before the bytes to which that is aligned.
    pub shared: &'static str,
    pub aligned: &'static str,
    /// For `f32` and for `f64`. The bits are a `u32` and an `i64`.
    pub from_bits: [&'static str; 2],
    pub to_bits: [&'static str; 2],
    /// These three take a `u64`.
    pub count_ones: &'static str,
    pub leading_zeros: &'static str,
    pub reverse_bits: &'static str,
    /// The upper half of a product, of `u64`s and of `i64`s.
    pub high_product: [&'static str; 2],
    /// Atomic, on a `u32` and on a `u64`.
    pub fetch_or: &'static str,
    pub compare_and_swap: &'static str,
    /// Structs with the fields `x`, `y` and `z`, in the order of [`crate::kir::Builtin`].
    pub builtins: [&'static str; 4],
}

pub trait Dialect {
    /// Defines at least `f32`, `f64` and `HELPER`, which goes before a helper function.
    fn prelude(&self) -> String;

    fn words(&self) -> &'static Words;

    /// `parameters` are declarations, and `body` is in braces.
    fn function(&self, function: &Function, parameters: Vec<String>, body: &str) -> String;

    /// Whether shared buffers must be declared in a function's outermost scope. They then come after its `parameters`.
    fn declares_shared_buffers_first(&self) -> bool {
        false
    }

    /// The line before a loop.
    fn hint(&self, hint: Hint) -> Option<String>;

    /// Gives the old value of `*address`. `space` is what goes before the type behind that pointer.
    fn atomic(&self, op: Op, ty: Scalar, space: &str, address: &str, value: &Text) -> String;

    /// The `u32` behind a pointer, which other threads may be changing.
    fn polled(&self, pointer: &str) -> String {
        format!("*(volatile u32*){pointer}")
    }

    /// The body of a function that adds `value` to the float at `total` atomically, and gives nothing.
    fn float_sum(&self, ty: Scalar, space: &str) -> String;

    fn shuffle(&self, helpers: &mut Helpers, ty: Scalar, value: &Text, distance: u32) -> String;

    /// What follows a vector of `count` numbers to name the one at `at`.
    fn part_of_vector(&self, at: usize, _count: usize) -> &'static str {
        [".x", ".y", ".z", ".w"][at]
    }

    /// A type with `count` scalars in the fields `x`, `y`, `z` and `w`, which is aligned to its size.
    fn vector(&self, _ty: Scalar, _count: usize) -> String {
        unreachable!("only a GPU's passes make vectors")
    }

    /// A value of such a type. `parts` have commas between them.
    fn vector_of(&self, vector: &str, parts: &str) -> String {
        format!("{vector}{{{parts}}}")
    }

    /// The function that rounds a float towards zero, and saturates to an integer of 32 or 64 bits.
    fn truncation(&self, from: Scalar, to: Scalar) -> String;

    /// Whether `x * y` overflows an integer of up to 32 bits, given `r`, the product that has wrapped.
    fn narrow_product_overflows(&self, ty: Scalar) -> String;

    /// The body of a function that gives `y` if `y_wins` or if `x` is NaN, and else `x`.
    fn float_extreme(&self, _ty: Scalar, y_wins: &str) -> String {
        format!("return x != x || {y_wins} ? y : x;")
    }

    // Each of the rest is the value itself, unless the dialect's compilers would get that wrong.

    /// An integer that may be a negation, as a `ty`.
    fn maybe_negation(&self, _helpers: &mut Helpers, ty: Scalar, value: Text) -> Text {
        Text::atom(format!("({ty}){value}"))
    }

    /// The bits of the constant `-0.0`.
    fn negative_zero(&self, bits: Text) -> Text {
        bits
    }

    /// A float on the left of `<` or `<=`.
    fn compared(&self, _helpers: &mut Helpers, value: Text) -> Text {
        value
    }

    /// What decides whether a block, and perhaps a loop, is left.
    fn condition_of_a_jump(&self, _helpers: &mut Helpers, condition: Text) -> Text {
        condition
    }

    /// The result of `%` on integers, which fits the unsigned type of 32 or 64 bits.
    fn remainder(&self, _helpers: &mut Helpers, _ty: Scalar, value: Text) -> Text {
        value
    }

    /// A signed integer of up to 32 bits that is about to be cast to 64.
    fn widened(&self, _helpers: &mut Helpers, value: Text) -> Text {
        value
    }

    /// An operand of a sum of floats.
    fn term(&self, value: Text) -> Text {
        value
    }

    /// See [`crate::kir::Expr::Opaque`].
    fn opaque(&self, value: Text) -> Text {
        value
    }
}
