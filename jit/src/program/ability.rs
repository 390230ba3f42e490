//! What some devices cannot do, or do not do as Rust does.

use crate::ir::Scalar;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Each scalar is a type of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ability {
    /// Sums, products, comparisons, casts and roundings, with subnormal numbers.
    Arithmetic(Scalar),
    /// Quotients and square roots that are correctly rounded.
    Division(Scalar),
    /// `mul_add`, with one rounding.
    FusedProduct(Scalar),
    Remainder(Scalar),
    /// Atomic operations on 64 bits.
    WideAtomics,
}

impl fmt::Display for Ability {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arithmetic(ty) => write!(out, "exact `{ty}` arithmetic with subnormal numbers"),
            Self::Division(ty) => write!(out, "exact `{ty}` division and square roots"),
            Self::FusedProduct(ty) => write!(out, "an exact `{ty}::mul_add`"),
            Self::Remainder(ty) => write!(out, "exact remainders of `{ty}`s"),
            Self::WideAtomics => out.write_str("atomic operations on 64 bits"),
        }
    }
}
