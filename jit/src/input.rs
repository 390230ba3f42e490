//! What the compiler is given: a region, the types that rustc inferred for it, and a target.

use crate::ir::Scalar;
use offload_descriptor::{CaptureId, IndexVec, Region, SlotId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypedRegion {
    pub region: Region,
    pub captures: IndexVec<CaptureId, Type>,
    pub slots: IndexVec<SlotId, Type>,
}

/// A Rust type with its layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Scalar(Scalar),
    /// A number behind a type parameter: its operators are the primitive's, but its methods may be any trait's.
    Generic(Scalar),
    Array(Box<Type>, u64),
    /// A struct or a tuple.
    Record(Record),
    Slice(Box<Type>),
    /// A reference, `Box`, `Vec` or the like, with what it points to.
    Pointer(Box<Type>),
    /// Anything else, by name.
    Opaque(String),
    /// Not a type: the length of a `[x; N]`.
    Length(u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub is_tuple: bool,
    pub size: u64,
    pub fields: Vec<Field>,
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
                record.fields.iter().all(|field| field.ty.plain_size().is_some()).then_some(record.size)
            }
            Self::Slice(_) | Self::Pointer(_) | Self::Opaque(_) | Self::Length(_) => None,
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
