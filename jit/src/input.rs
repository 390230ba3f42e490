//! What the compiler is given: a region, the functions that it may call, what rustc inferred for both, and a target.

use crate::ir::{Const, Scalar};
use offload_descriptor::methods::Receiver;
use offload_descriptor::{self as syntax, BinaryOp, IndexVec, OuterId, Region, SlotId, SpanId, ids};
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
    pub overflow: Overflow,
    /// The loop that a report takes for `#[independent]`, to see whether that would help.
    pub loop_on_trial: Option<SpanId>,
}

/// What is known of integer overflow in the crate that some code belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overflow {
    #[default]
    MayPanic,
    /// It wraps in the operators that rustc has built in. std's functions go by the crate that compiles them.
    WrapsInOperators,
    Wraps,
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
    /// A trait with parameters. A call means this `impl` only where [`Found::singled_out`] says so.
    GenericTrait {
        is_shadowed: bool,
    },
    /// A trait whose `impl` a call may pass over unseen, as one for a pointer.
    UnclearTrait,
    /// It restates a method or an operator of another crate.
    Mirror,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Body {
    pub syntax: syntax::Function,
    /// As [`TypedRegion::module`].
    pub module: String,
    pub overflow: Overflow,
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
    /// Those of generic traits for which the call's types leave no other `impl`.
    pub singled_out: Vec<FunctionId>,
    /// For `into`, `sum` and `product`: the device function of std's trait that they call with these types.
    pub conversion: Option<FunctionId>,
    /// The type is the object of a device trait that has the method.
    pub dispatch: Option<Dispatch>,
    /// The type points to a trait object, and the call gives a shared reference to one of the same type.
    pub lends_object: bool,
}

/// A method of a trait object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dispatch {
    /// It takes `&mut self`.
    pub is_mutable: bool,
    /// What it is for the type with each tag.
    pub functions: Vec<(u32, FunctionId)>,
}

/// What the code around a call knows of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Number(Scalar),
    Char,
    /// `u128`, whose methods are mirrored.
    Long,
    Text,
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
    Result,
    Ordering,
    Grid,
    /// Its methods are those of [`Origin::Mirror`].
    Mirrored,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Device(FunctionId),
    /// Of a tuple struct, or of the variant with this number.
    Constructor(Type, usize),
    /// What `closure!` has made. The function takes a reference to its captures first.
    Closure(FunctionId),
    /// A `fn` pointer: each function that it may point to, with the outer that holds that one's address.
    Pointer(Vec<(OuterId, FunctionId)>),
    /// A method of one of std's numbers, in path form.
    Method(Type, String),
    /// A function of no arguments, such as `T::default`.
    Constant(Type, Const),
    From(Type),
    TryFrom(Type),
    FromBits(Scalar),
    /// `NumCast::from`, to a float.
    NumCast(Scalar),
    Builtin(Builtin),
    Unknown(String),
}

/// A function of std's or of a feature's crate that needs no type to say what it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builtin {
    Min,
    Max,
    Some,
    Ok,
    Err,
    Wrapping,
    Swap,
    Replace,
    Take,
    Default,
    NewVec,
    /// The method of an arithmetic operator, such as `Add::add`.
    Operator(BinaryOp),
    Successors,
    /// `Rc::clone` and `Arc::clone`.
    Share,
    ArrayFromFn,
    Zip,
    Repeat,
    Once,
    /// `u128::from`.
    Widen,
    /// For mirrors: a struct from a tuple of its fields.
    Assemble,
    /// For mirrors: the fields of a struct as a tuple.
    TakeApart,
    /// For mirrors: a reference to the field `0`.
    FirstField,
    /// ndarray's `Zip::from` and `Zip::indexed`.
    Lockstep {
        is_indexed: bool,
    },
    /// ndarray's `zeros` and `ones`.
    GridOf(u8),
    GridFromElement,
    GridFromFn,
    ImageFromFn,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Nominal {
    pub name: String,
    /// Whether regions know every field.
    pub is_complete: bool,
    /// If so, how many there are.
    pub field_count: usize,
    /// Cloning it copies it, or clones each field.
    pub has_plain_clone: bool,
    /// It has a destructor of its own, or if it is not complete, may have one anywhere.
    pub needs_drop: bool,
    /// The host's values of it cannot be read; only a region's own can.
    pub is_only_local: bool,
    /// What calling it means, if it is a function or a closure.
    pub callee: Option<Callee>,
    /// Its default has this variant, and the default of each field.
    pub default_variant: Option<usize>,
    /// `<` and its kin compare the fields in turn, or the variants.
    pub has_plain_order: bool,
    /// So does `Ord`.
    pub has_plain_total_order: bool,
    /// The field to which it passes on indexing and the names of other fields, as a pixel does to its channels.
    pub inner_field: Option<String>,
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
    /// `u64` or `i64`, which differ from those only in the `impl`s that they choose; or of 32 bits, `char`.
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
    /// `Rc` or `Arc`.
    Counted,
    /// A guard, or a `String`.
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
    /// nalgebra's, whose columns are the outer dimension.
    Columns,
}

/// How an iterator cuts a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chunks {
    Windows,
    Exact,
    /// The last may be short.
    Ragged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Tuple,
    Struct(NominalId),
    /// Some fields of a value whose type is unknown. It cannot be used as a whole.
    Partial,
    /// It has the field [`Record::TAG`], and then those of all variants, with names such as `Circle.radius`.
    Enum(NominalId),
    /// A trait object. It has the field [`Record::TAG`], and one for each type that it may hold. A type has the same
    /// tag in all of them.
    Object,
    /// As an enum whose tag is -1, 0 or 1.
    Ordering,
    /// [`Record::TAG`] says whether the field `0` is there.
    Option,
    /// As an `Option`, with [`Record::ERROR`] for where it is not there.
    Result,
    /// Its one field is `0`.
    Wrapping,
    /// A `str`, whose one field `0` is its bytes.
    Text,
    /// One of std's iterators over the slice in the field `0`. If it cuts that, the length of `1` is the width.
    Items(Option<Chunks>),
    /// ndarray's `Zip`, with a field for each producer.
    Lockstep,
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
    pub const ERROR: &str = "Err.0";
    /// The bits of a `fn` pointer.
    pub const ADDRESS: &str = "#address";
    /// The field that stands for the elements of a `Matrix`.
    pub const GRID: &str = "#grid";

    /// The field of a [`Kind::Object`] that holds the type with this tag.
    pub fn object_field(tag: u32) -> String {
        format!("{tag}.0")
    }

    pub(crate) fn object_tag(field: &str) -> Option<u32> {
        field.strip_suffix(".0")?.parse().ok()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
}

impl Kind {
    /// Whether its tag is a `bool` that says if the field `0` is there.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Option | Self::Result)
    }

    pub fn nominal(self) -> Option<NominalId> {
        if let Self::Struct(nominal) | Self::Enum(nominal) = self { Some(nominal) } else { None }
    }
}

impl Type {
    pub const CHAR: Self = Self::Wide(Scalar::U32);

    /// The length of the array, or of the array that is referred to, with this name.
    pub(crate) fn length_in_name(name: &str) -> Option<u64> {
        name.strip_suffix(']')?.rsplit_once("; ")?.1.parse().ok()
    }

    /// The primitive with this name.
    pub fn named(name: &str) -> Option<Self> {
        if name == "char" {
            return Some(Self::CHAR);
        }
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

    /// How many values of this struct or enum lie inside one another at most, as far as the type shows.
    pub(crate) fn nesting_of(&self, nominal: NominalId) -> usize {
        match self {
            Self::Scalar(_) | Self::Wide(_) => 0,
            Self::Array(inner, _) | Self::Slice(inner) | Self::Grid(_, inner) | Self::Pointer(_, inner) => {
                inner.nesting_of(nominal)
            }
            Self::Record(Record { kind, fields, .. }) => {
                let inside = fields.iter().map(|field| field.ty.nesting_of(nominal)).max();
                inside.unwrap_or(0) + usize::from(kind.nominal() == Some(nominal))
            }
        }
    }
}
