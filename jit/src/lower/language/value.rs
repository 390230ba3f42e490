//! What expressions stand for while they are being lowered.

use super::Frame;
use super::holders::HolderId;
use super::memory::Memory;
use crate::capture::Path;
use crate::input::{Callee, Grid, Kind, Pointer, Record, Type};
use crate::ir::{Const, Operand, Scalar, VarId};
use crate::lower::library::grids::views::GridView;
use crate::lower::library::iter::Iter;
use offload_descriptor::Closure;
use std::rc::Rc;

/// An array with more elements is kept in memory, not in separate variables.
pub const MAX_SPREAD: u64 = 16;

/// The field of an `Option` that holds its value.
pub const PAYLOAD: &str = "0";

/// An operand whose value will not change.
#[derive(Clone, Debug, Eq)]
pub struct Number {
    pub operand: Operand,
    pub ty: Scalar,
    /// See [`Type::Wide`]. It plays no part in what the number equals.
    pub is_wide: bool,
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.operand == other.operand && self.ty == other.ty
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    Number(Number),
    /// An `Option` that is surely `None` may lack its payload; `()` has no fields.
    Record(Kind, Vec<(String, Value)>),
    Array(Vec<Value>),
    /// `[element; length]`.
    Repeat(Box<Value>, u64),
    /// A large array that nothing writes again, or a grid, in memory.
    Stored(Box<Place>),
    Pointer(Pointer, Box<Place>),
    Iter(Rc<Iter>),
    Closure(Rc<(Closure, Frame)>),
    Function(Callee),
    /// What an adaptor does with the user's function for each item.
    Adapted(Rc<Adapted>),
}

#[derive(Clone, Debug)]
pub enum Adapted {
    /// Shows it the item, and passes that on.
    Inspecting(Value),
    /// Gives it a state too: a clone of `start`, or if `is_made`, what calling that gives.
    WithState { start: Value, is_made: bool, function: Value },
}

#[derive(Clone, Debug)]
pub enum Place {
    Var(VarId),
    Record(Kind, Vec<(String, Place)>),
    Memory(Memory),
    Slice(Box<Slice>),
    Rows(Box<Rows>),
    Columns(Box<Columns>),
    /// The elements of a `Vec` that holds references: the items of an iterator that has positions and no closures.
    Items(Rc<Iter>),
    /// The memory has a slice for each dimension.
    Grid(Grid, Memory),
    View(Box<GridView>),
    /// Something that `swap` or `push` can change: a pointer, a grid, or a struct that holds some.
    Holder(HolderId),
    /// The first if the number is true, else the second.
    Either(Number, Box<[Place; 2]>),
    /// A variable that holds a `&`, an `Rc` or an `Arc` to plain data, as a copy of that data, which cannot change meanwhile.
    Snapshot(Pointer, Box<Place>),
    /// A temporary or an immutable binding.
    Fixed(Value),
    /// Room outside the region for a `Vec` of this element, or for this grid.
    Room(Path, Type),
    /// Something that regions cannot use, with its name and its type's.
    Opaque(String, String),
}

/// A part of an array or slice.
#[derive(Clone, Debug)]
pub struct Slice {
    pub whole: Place,
    pub start: Number,
    pub length: Number,
}

/// A slice of rows, or one of those rows. Each is as long as the longest in `data`.
#[derive(Clone, Debug)]
pub struct Rows {
    pub data: Memory,
    /// Where this row's length is, unless it fills its dimension.
    pub length: Option<Memory>,
    /// For each dimension inside: what points to a row, and the rows' lengths.
    pub inner: Vec<(Pointer, Option<Memory>)>,
}

/// A slice of elements that are not plain data. Each of their plain parts lies in a table of its own.
#[derive(Clone, Debug)]
pub struct Columns {
    pub longest: Number,
    /// Where its length is, unless it is the outermost.
    pub length: Option<Memory>,
    /// The place of an element, with one subscript too few in every memory.
    pub element: Place,
}

impl Value {
    pub const UNIT: Self = Self::Record(Kind::Tuple, Vec::new());

    pub fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::numbered(Kind::Tuple, parts)
    }

    pub fn numbered(kind: Kind, parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Record(kind, parts.into_iter().enumerate().map(|(at, part)| (at.to_string(), part)).collect())
    }

    pub fn tagged(kind: Kind, tag: Number) -> Self {
        Self::Record(kind, vec![(Record::TAG.into(), tag.into())])
    }

    pub fn option(is_some: Number, payload: Self) -> Self {
        Self::optional(Kind::Option, is_some, payload)
    }

    /// An `Option` or a `Result`, without the error of the latter.
    pub fn optional(kind: Kind, is_there: Number, payload: Self) -> Self {
        Self::Record(kind, vec![(Record::TAG.into(), is_there.into()), (PAYLOAD.into(), payload)])
    }

    /// A `Result` that may be either.
    pub fn result(is_ok: Number, payload: Self, error: Self) -> Self {
        let fields = [(Record::TAG, is_ok.into()), (PAYLOAD, payload), (Record::ERROR, error)];
        Self::Record(Kind::Result, fields.map(|(name, field)| (name.into(), field)).into())
    }

    pub fn error(error: Self) -> Self {
        Self::Record(
            Kind::Result,
            vec![(Record::TAG.into(), Number::from(Const::from(false)).into()), (Record::ERROR.into(), error)],
        )
    }

    pub fn some(payload: Self) -> Self {
        Self::option(Const::from(true).into(), payload)
    }

    pub fn none() -> Self {
        Self::tagged(Kind::Option, Const::from(false).into())
    }

    pub fn reference(target: Place, mutable: bool) -> Self {
        Self::Pointer(if mutable { Pointer::Mutable } else { Pointer::Shared }, target.into())
    }

    /// A shared reference to a temporary.
    pub fn borrowed(self) -> Self {
        Self::reference(Place::Fixed(self), false)
    }

    /// As [`Number::wide_if`], for each number of 64 bits.
    pub fn wide_if(self, is_wide: bool) -> Self {
        match self {
            Self::Number(number) if number.ty.bits() == 64 => number.wide_if(is_wide).into(),
            Self::Record(kind, fields) => {
                Self::Record(kind, fields.into_iter().map(|(name, field)| (name, field.wide_if(is_wide))).collect())
            }
            other => other,
        }
    }

    pub fn holds_pointer(&self) -> bool {
        match self {
            Self::Record(_, fields) => fields.iter().any(|(_, field)| field.holds_pointer()),
            other => matches!(other, Self::Pointer(..)),
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<Iter> for Value {
    fn from(iter: Iter) -> Self {
        Self::Iter(iter.into())
    }
}

impl From<Const> for Number {
    fn from(value: Const) -> Self {
        Self::new(Operand::Const(value), value.ty)
    }
}

impl Number {
    pub fn new(operand: Operand, ty: Scalar) -> Self {
        Self { operand, ty, is_wide: false }
    }

    /// As a `u64` or an `i64`, or as a `usize` or an `isize`, if it has 64 bits; as a `char` or a `u32`.
    pub fn wide_if(self, is_wide: bool) -> Self {
        Self { is_wide: is_wide && matches!(self.ty, Scalar::U64 | Scalar::I64 | Scalar::U32), ..self }
    }

    /// As a number of this type, which has the same bits.
    pub fn typed(self, ty: &Type) -> Self {
        self.wide_if(matches!(ty, Type::Wide(_)))
    }

    pub fn is_char(&self) -> bool {
        self.rust_type() == Type::CHAR
    }

    pub fn rust_type(&self) -> Type {
        if self.is_wide { Type::Wide(self.ty) } else { Type::Scalar(self.ty) }
    }

    pub fn as_constant(&self) -> Option<i128> {
        if let Operand::Const(value) = self.operand { Some(value.as_integer()) } else { None }
    }
}

impl Place {
    pub fn either(condition: &Number, first: Self, second: Self) -> Self {
        match condition.as_constant() {
            Some(0) => second,
            Some(_) => first,
            None => Self::Either(condition.clone(), [first, second].into()),
        }
    }
}

pub fn find<'a, T>(fields: &'a [(String, T)], name: &str) -> Option<&'a T> {
    fields.iter().find(|(field, _)| field == name).map(|(_, part)| part)
}
