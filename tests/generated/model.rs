//! What the generator knows about the things that a program names.
//!
//! It knows enough that ordinary inputs never panic: each integer has an interval, and each counter has an extent.
//! Panics come from the hostile inputs of `prelude.rs`.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    name: &'static str,
    pub kind: Kind,
    pub bits: u32,
}

const fn scalar(name: &'static str, kind: Kind, bits: u32) -> Scalar {
    Scalar { name, kind, bits }
}

pub const I8: Scalar = scalar("i8", Kind::Signed, 8);
pub const I16: Scalar = scalar("i16", Kind::Signed, 16);
pub const I32: Scalar = scalar("i32", Kind::Signed, 32);
pub const I64: Scalar = scalar("i64", Kind::Signed, 64);
pub const ISIZE: Scalar = scalar("isize", Kind::Signed, 64);
pub const U8: Scalar = scalar("u8", Kind::Unsigned, 8);
pub const U16: Scalar = scalar("u16", Kind::Unsigned, 16);
pub const U32: Scalar = scalar("u32", Kind::Unsigned, 32);
pub const U64: Scalar = scalar("u64", Kind::Unsigned, 64);
pub const USIZE: Scalar = scalar("usize", Kind::Unsigned, 64);
pub const F32: Scalar = scalar("f32", Kind::Float, 32);
pub const F64: Scalar = scalar("f64", Kind::Float, 64);
pub const BOOL: Scalar = scalar("bool", Kind::Bool, 8);

pub const INTEGERS: [Scalar; 10] = [I8, I16, I32, I64, ISIZE, U8, U16, U32, U64, USIZE];

impl Scalar {
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    /// Floats are not followed: they never panic.
    pub fn full(self) -> Interval {
        match self.kind {
            Kind::Signed => Interval(-(1 << (self.bits - 1)), (1 << (self.bits - 1)) - 1),
            Kind::Unsigned => Interval(0, (1 << self.bits) - 1),
            Kind::Float | Kind::Bool => Interval(0, 1),
        }
    }

    /// Leaves room for some arithmetic, even in eight bits.
    pub const fn small(self) -> Interval {
        let limit = if self.bits == 8 { 10 } else { 100 };
        match self.kind {
            Kind::Signed => Interval(-limit, limit),
            Kind::Unsigned => Interval(0, limit),
            Kind::Float | Kind::Bool => Interval(0, 1),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// Both ends are included.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interval(pub i128, pub i128);

impl Interval {
    pub fn contains(self, other: Self) -> bool {
        self.0 <= other.0 && other.1 <= self.1
    }

    pub fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// The results of an operation that is monotonic in each operand.
    pub fn corners(self, other: Self, operation: fn(i128, i128) -> i128) -> Self {
        let corners = [(self.0, other.0), (self.0, other.1), (self.1, other.0), (self.1, other.1)];
        corners.map(|(a, b)| operation(a, b)).map(|end| Self(end, end)).into_iter().reduce(Self::hull).unwrap()
    }

    pub fn remainder(self, divisor: i128) -> Self {
        Self(if self.0 < 0 { 1 - divisor } else { 0 }, divisor - 1)
    }
}

/// An expression that needs no parentheses as an operand or a receiver.
#[derive(Clone)]
pub struct Value {
    pub text: String,
    pub ty: Scalar,
    pub range: Interval,
}

impl Value {
    pub fn new(text: String, ty: Scalar, range: Interval) -> Self {
        Self { text, ty, range: if ty.is_integer() { range } else { ty.full() } }
    }

    /// A value about which nothing is known.
    pub fn any(text: String, ty: Scalar) -> Self {
        Self::new(text, ty, ty.full())
    }

    /// Nothing, if the result could overflow.
    pub fn checked(text: String, ty: Scalar, range: Interval) -> Option<Self> {
        (!ty.is_integer() || ty.full().contains(range)).then(|| Self::new(text, ty, range))
    }

    pub fn cast(self, ty: Scalar) -> Self {
        let keeps_range = !self.ty.is_float() && ty.full().contains(self.range);
        let text = match (self.ty.kind, ty.kind) {
            _ if self.ty == ty => return self,
            (_, Kind::Bool) => format!("({self} > 0{})", self.ty),
            (Kind::Bool, Kind::Float) => format!("({self} as u8 as {ty})"),
            _ => format!("({self} as {ty})"),
        };
        Self::new(text, ty, if keeps_range { self.range } else { ty.full() })
    }

    /// `range` starts at zero or is symmetric.
    pub fn reduced_to(self, range: Interval) -> Self {
        match self {
            _ if range.contains(self.range) => self,
            _ if range.0 < 0 || self.range.0 >= 0 => Self::new(format!("({self} % {})", range.1 + 1), self.ty, range),
            _ => Self::new(format!("({self} & {})", range.1), self.ty, range),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// What a variable or an element holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Content {
    pub ty: Scalar,
    /// The first value, and whatever is assigned, lies in here.
    pub stored: Interval,
    /// Small values may be added to it in a loop.
    pub is_sum: bool,
}

impl Content {
    pub const fn small(ty: Scalar) -> Self {
        Self { ty, stored: ty.small(), is_sum: false }
    }

    pub fn full(ty: Scalar) -> Self {
        Self { ty, stored: ty.full(), is_sum: false }
    }

    /// No program runs enough iterations for 32 bits to overflow.
    pub fn sum(ty: Scalar) -> Self {
        Self { is_sum: ty.is_integer() && ty.bits >= 32, ..Self::small(ty) }
    }
}

/// A variable, an element or a field.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub content: Content,
}

impl Place {
    pub fn read(&self) -> Value {
        let Content { ty, stored, is_sum } = self.content;
        Value::new(self.text.clone(), ty, if is_sum { ty.full() } else { stored })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// No case of `prelude.rs` has a larger size.
pub const LARGEST_SIZE: i128 = 70;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// A run-time size, by the name of its variable.
    Size(&'static str),
    Fixed(usize),
}

pub const STEPS: Extent = Extent::Size("steps");

impl fmt::Display for Extent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(name) => name.fmt(formatter),
            Self::Fixed(length) => length.fmt(formatter),
        }
    }
}

/// A loop's variable, which stays below `extent`.
#[derive(Clone)]
pub struct Counter {
    pub name: String,
    pub ty: Scalar,
    pub extent: Extent,
    pub skips_first: bool,
    pub skips_last: bool,
}

impl Counter {
    pub fn whole(name: String, extent: Extent) -> Self {
        Self { name, ty: USIZE, extent, skips_first: false, skips_last: false }
    }

    pub fn value(&self, ty: Scalar) -> Value {
        Value::new(self.name.clone(), self.ty, Interval(0, LARGEST_SIZE)).cast(ty)
    }
}

/// Holds `extent * scale + padding` elements.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub extent: Extent,
    pub scale: usize,
    pub padding: usize,
}

impl Dimension {
    pub fn exact(extent: Extent) -> Self {
        Self { extent, scale: 1, padding: 0 }
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { extent: Extent::Fixed(length), scale, padding } => (length * scale + padding).fmt(formatter),
            Self { extent, scale: 1, padding: 0 } => extent.fmt(formatter),
            Self { extent, scale: 1, padding } => write!(formatter, "({extent} + {padding})"),
            Self { extent, scale, padding } => write!(formatter, "({scale} * {extent} + {padding})"),
        }
    }
}

#[derive(Clone)]
pub enum Layout {
    /// One `Vec`, row-major, with the length of each dimension as it is written in subscripts.
    Flat(Vec<String>),
    /// A `Vec` of arrays; the arrays are the last dimension.
    ArrayRows,
    /// A `Vec` of `Vec`s.
    VecRows,
}

/// A struct of `prelude.rs`.
pub struct Record {
    pub name: &'static str,
    pub fields: &'static [(&'static str, Scalar)],
}

pub const RECORDS: [Record; 3] = [
    Record { name: "Padded", fields: &[("tag", U8), ("weight", F64), ("count", U16), ("speed", F32)] },
    Record { name: "Ordered", fields: &[("low", I8), ("wide", I64), ("level", F32)] },
    Record { name: "Pair", fields: &[("0", F32), ("1", I32)] },
];

#[derive(Clone, Copy)]
pub enum Element {
    Scalar(Content),
    Record(&'static Record),
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub element: Element,
    pub dimensions: Vec<Dimension>,
    pub layout: Layout,
}

impl Array {
    pub fn is_indexed_by(&self, counters: &[Counter]) -> bool {
        self.dimensions.iter().map(|dimension| dimension.extent).eq(counters.iter().map(|counter| counter.extent))
    }

    /// The element at one subscript for each dimension.
    pub fn at(&self, subscripts: &[String]) -> String {
        let flat = |lengths: &[String]| {
            let rest = subscripts[1..].iter().zip(&lengths[1..]);
            rest.fold(subscripts[0].clone(), |row, (column, length)| format!("({row} * {length} + {column})"))
        };
        let name = &self.name;
        match (&self.layout, subscripts) {
            (Layout::Flat(lengths), _) => format!("{name}[{}]", bare(&flat(lengths))),
            (Layout::ArrayRows | Layout::VecRows, [row, column]) => format!("{name}[{}][{}]", bare(row), bare(column)),
            _ => unreachable!("rows have two dimensions"),
        }
    }
}

/// An expression without the parentheses around the whole of it.
pub fn bare(text: &str) -> &str {
    let Some(inner) = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) else { return text };
    let depth = |depth: usize, character| match character {
        '(' => Some(depth + 1),
        ')' => depth.checked_sub(1),
        _ => Some(depth),
    };
    if inner.chars().try_fold(0, depth).is_some() { inner } else { text }
}
