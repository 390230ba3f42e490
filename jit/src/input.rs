//! What the compiler is given: a region, the functions that it may call, what rustc inferred for both, and a target.

use crate::ir::{Const, Scalar};
use offload_descriptor::methods::Receiver;
use offload_descriptor::{self as syntax, IndexVec, OuterId, Region, SlotId, ids};
use serde::{Deserialize, Serialize};

ids! {
    /// A struct or an enum.
    NominalId,
    /// A device function.
    FunctionId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypedRegion {
    pub region: Region,
    /// The region's own, and then those of each function.
    pub outers: IndexVec<OuterId, Type>,
    /// The outers that are constant numbers.
    pub constants: Vec<(OuterId, Const)>,
    pub slots: IndexVec<SlotId, Slot>,
    pub functions: IndexVec<FunctionId, Function>,
    pub nominals: IndexVec<NominalId, Nominal>,
    /// The path of the region's module, if some struct has [`Nominal::private_fields`].
    pub module: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub origin: Origin,
    /// rustc may find something else first: for a method, a trait of std's that takes `self` by value; for `Index`,
    /// an `impl` for a pointer to the type.
    pub has_rival: bool,
    /// It implements the operator whose method has its name.
    pub is_operator: bool,
    pub parameters: Vec<Type>,
    /// Or else what completes "offload does not support …".
    pub body: Result<Body, String>,
}

/// Where a function is defined, which decides whether a method call finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Only its path or its operator finds it.
    Path,
    Inherent,
    Trait {
        /// The type has an inherent function of the same name.
        is_shadowed: bool,
    },
    /// A trait whose `impl` a call may pass over unseen: it has parameters, or it is for a pointer.
    UnclearTrait,
    /// It restates a method or an operator of another crate.
    Mirror,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub syntax: syntax::Function,
    /// As [`TypedRegion::module`].
    pub module: String,
    /// Where its constants start in [`TypedRegion::outers`].
    pub first_outer: usize,
    pub slots: IndexVec<SlotId, Slot>,
}

/// rustc's answer to one question of a descriptor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Slot {
    Type(Type),
    /// The length of a `[x; N]`.
    Length(u64),
    /// Whether the code knows a type to be one of std's numbers, as it does not of a type parameter.
    IsPrimitive(bool),
    Method(Found),
    Callee(Callee),
}

/// How far rustc follows the pointers of a receiver. No type before the one described here has the method.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    /// Whether the search came to the type itself, or ended at a `&` or a `&mut` to it.
    pub via: Receiver,
    pub class: Class,
    /// The type has an inherent device method of the name that the call can see.
    pub sees_inherent: bool,
    /// `None` unless the call could be repeated.
    pub borrows_mutably: Option<bool>,
    /// A reference to the type has a device method of the name, which takes that by reference again.
    pub reference_has_method: bool,
    /// The type's device methods of the name.
    pub methods: Vec<(Receiver, FunctionId)>,
}

/// What the code around a call knows of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Number(Scalar),
    /// It has the bound `num_traits::Float`.
    Float,
    Ord,
    PartialOrd,
    Slice,
    Array,
    Vec,
    /// A `Resident` or a boxed slice.
    Buffer,
    Option,
    Ordering,
    Grid,
    /// Its methods are those of [`Origin::Mirror`].
    Mirrored,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Device(FunctionId),
    Constructor(NominalId),
    /// A method of one of std's numbers, in path form.
    Method(Type, String),
    /// A function of no arguments, such as `T::default`.
    Constant(Type, Const),
    From(Type),
    FromBits(Scalar),
    /// `NumCast::from`, to a float.
    NumCast(Scalar),
    Min,
    Max,
    Some,
    Swap,
    Replace,
    NewVec,
    Unknown(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Nominal {
    pub name: String,
    /// Whether regions know every field.
    pub is_complete: bool,
    pub is_copy: bool,
    pub needs_drop: bool,
    /// Indexing it indexes its first field, as for a pixel.
    pub indexes_first_field: bool,
    /// `==` is known to compare the fields, or the variants.
    pub has_plain_equality: bool,
    pub variants: Vec<Variant>,
    /// It implements `Deref`, so a reference to it may be coerced to another.
    pub has_deref: bool,
    /// If so: each field that is not public, with the module in which its name does not lead through the `Deref`.
    pub private_fields: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// What memory holds.
    pub tag: u64,
    /// What `as` gives.
    pub discriminant: i128,
}

/// A Rust type with its layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// Of 64 bits, an integer is a `usize` or an `isize`.
    Scalar(Scalar),
    /// `u64` or `i64`, which differ from those only in the `impl`s that they choose.
    Wide(Scalar),
    Array(Box<Type>, u64),
    Record(Record),
    Slice(Box<Type>),
    Pointer(Pointer, Box<Type>),
    Grid(Grid, Box<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pointer {
    Shared,
    Mutable,
    Vec,
    Box,
    Resident,
    /// `Rc`, `Arc`, or a guard.
    Other,
}

/// An array of several dimensions from another crate. The compiler sees it dense, with the last index fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    pub flavour: Flavour,
    pub rank: usize,
    pub owns_elements: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavour {
    Ndarray,
    Image,
    Matrix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Tuple,
    Struct(NominalId),
    /// Some fields of a value whose type is unknown. It cannot be used as a whole.
    Partial,
    /// Its one field is [`Record::TAG`].
    Enum(NominalId),
    /// As an enum whose tag is -1, 0 or 1.
    Ordering,
    /// [`Record::TAG`] says whether the field `0` is there.
    Option,
    /// It may have the fields `start` and `end`.
    Range {
        inclusive: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub kind: Kind,
    /// `None` unless the offsets are known, and copying the bytes copies the value.
    pub size: Option<u64>,
    pub fields: Vec<Field>,
}

impl Record {
    pub const TAG: &str = "#tag";
    /// The field that stands for the elements of a `Matrix`.
    pub const GRID: &str = "#grid";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
}

impl Type {
    /// The primitive with this name.
    pub fn named(name: &str) -> Option<Self> {
        Scalar::named(name).map(if matches!(name, "u64" | "i64") { Self::Wide } else { Self::Scalar })
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar) | Self::Wide(scalar) = self { Some(*scalar) } else { None }
    }

    /// The type behind all pointers.
    pub(crate) fn referent(&self) -> &Self {
        if let Self::Pointer(_, target) = self { target.referent() } else { self }
    }

    /// How many pointers lead to [`Self::referent`].
    pub(crate) fn pointer_depth(&self) -> usize {
        if let Self::Pointer(_, target) = self { 1 + target.pointer_depth() } else { 0 }
    }

    /// The size in bytes, if the type is plain data that can be copied to a device.
    pub fn plain_size(&self) -> Option<u64> {
        match self {
            Self::Scalar(scalar) | Self::Wide(scalar) => Some(scalar.bytes()),
            Self::Array(element, length) => element.plain_size()?.checked_mul(*length),
            Self::Record(record) => {
                record.size.filter(|_| record.fields.iter().all(|field| field.ty.plain_size().is_some()))
            }
            Self::Slice(_) | Self::Pointer(..) | Self::Grid(..) => None,
        }
    }
}
