//! What the compiler is given: a region, the functions that it may call, what rustc inferred for both, and a target.

use crate::ir::{Const, Scalar};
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
    pub slots: IndexVec<SlotId, Slot>,
    pub functions: IndexVec<FunctionId, Function>,
    pub nominals: IndexVec<NominalId, Nominal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// A method call finds it by its name and its receiver.
    pub is_method: bool,
    /// It implements the operator whose method has its name.
    pub is_operator: bool,
    pub parameters: Vec<Type>,
    /// Or else what completes "offload does not support …".
    pub body: Result<Body, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub syntax: syntax::Function,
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
    IsStd(bool),
    Callee(Callee),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Device(FunctionId),
    Constructor(NominalId),
    /// A method of one of std's numbers, in path form.
    Method(Scalar, String),
    /// A function of no arguments, such as `T::default`.
    Constant(Const),
    From(Scalar),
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
    Scalar(Scalar),
    /// A number behind a type parameter: its operators are the primitive's, but its methods may be any trait's.
    Generic(Scalar),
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
    /// The size in bytes, if the type is plain data that can be copied to a device.
    pub fn plain_size(&self) -> Option<u64> {
        match self {
            Self::Scalar(scalar) | Self::Generic(scalar) => Some(scalar.bytes()),
            Self::Array(element, length) => element.plain_size()?.checked_mul(*length),
            Self::Record(record) => {
                record.size.filter(|_| record.fields.iter().all(|field| field.ty.plain_size().is_some()))
            }
            Self::Slice(_) | Self::Pointer(..) | Self::Grid(..) => None,
        }
    }
}

/// The limits of the GPU that kernels are made for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Bytes of static shared memory for a block.
    pub shared_memory: u32,
    pub max_grid: [u32; 3],
    pub strategy: Strategy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    #[default]
    Full,
    /// Only the transformations and sizes that PPCG has by default, as a baseline for benchmarks.
    Ppcg,
    /// C for a CPU with vector registers of this width, and this much cache for each core.
    Cpu { vector_bytes: u32, cache_bytes: u32 },
}

impl Target {
    pub fn cpu(vector_bytes: u32, cache_bytes: u32) -> Self {
        Self { shared_memory: 0, max_grid: [u32::MAX; 3], strategy: Strategy::Cpu { vector_bytes, cache_bytes } }
    }
}

impl Strategy {
    pub(crate) fn is_cpu(self) -> bool {
        matches!(self, Self::Cpu { .. })
    }
}
