//! Primitive types and their values.

use serde::{Deserialize, Serialize};
use std::fmt;

/// `usize` and `isize` are the 64-bit types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Scalar {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The unsigned integer of the same width.
    pub fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The 64-bit integer of the same signedness.
    pub fn widest(self) -> Self {
        if self.is_signed() { Self::I64 } else { Self::U64 }
    }

    /// The least value of an integer type or `bool`.
    pub fn least(self) -> i128 {
        if self.is_signed() { -(1 << (self.bits() - 1)) } else { 0 }
    }

    /// The greatest value of an integer type or `bool`.
    pub fn greatest(self) -> i128 {
        if self == Self::Bool { 1 } else { self.least() + (1 << self.bits()) - 1 }
    }

    pub fn holds(self, value: i128) -> bool {
        (self.least()..=self.greatest()).contains(&value)
    }

    /// The type that a literal's suffix names.
    pub fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        match name {
            "usize" => Some(U64),
            "isize" => Some(I64),
            _ => [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64].into_iter().find(|ty| ty.to_string() == name),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A value of a primitive type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Const {
    pub ty: Scalar,
    /// Zero above the type's width.
    bits: u64,
}

impl Const {
    pub fn from_bits(ty: Scalar, bits: u64) -> Self {
        Self { ty, bits: bits & (u64::MAX >> (64 - ty.bits())) }
    }

    /// Wraps, as `as` does.
    pub fn integer(ty: Scalar, value: i128) -> Self {
        Self::from_bits(ty, value as u64)
    }

    pub fn zero(ty: Scalar) -> Self {
        Self { ty, bits: 0 }
    }

    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The value of an integer or `bool`.
    pub fn as_integer(self) -> i128 {
        let unused = 64 - self.ty.bits();
        if self.ty.is_signed() { ((self.bits << unused) as i64 >> unused).into() } else { self.bits.into() }
    }

    pub fn as_f32(self) -> f32 {
        f32::from_bits(self.bits as u32)
    }

    /// The value of either float.
    pub fn as_f64(self) -> f64 {
        if self.ty == Scalar::F32 { self.as_f32().into() } else { f64::from_bits(self.bits) }
    }
}

impl From<bool> for Const {
    fn from(value: bool) -> Self {
        Self { ty: Scalar::Bool, bits: value.into() }
    }
}

impl From<f32> for Const {
    fn from(value: f32) -> Self {
        Self { ty: Scalar::F32, bits: value.to_bits().into() }
    }
}

impl From<f64> for Const {
    fn from(value: f64) -> Self {
        Self { ty: Scalar::F64, bits: value.to_bits() }
    }
}

impl fmt::Display for Const {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::Bool => write!(out, "{}", self.bits != 0),
            Scalar::F32 => write!(out, "{:?}", self.as_f32()),
            Scalar::F64 => write!(out, "{:?}", self.as_f64()),
            _ => write!(out, "{}", self.as_integer()),
        }
    }
}
