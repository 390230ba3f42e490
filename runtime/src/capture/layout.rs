//! A Rust type as the runtime knows it: what the compiler is told, and how to walk a value of it.

use super::objects::Identify;
use crate::mirror::Mirror;
use crate::room::Room;
use offload_jit::{Grid, Nominal, Pointer, Scalar};
use std::any::{TypeId, type_name};
use std::ptr::NonNull;

/// The most dimensions of a grid.
pub(crate) const MAX_RANK: usize = 4;

/// Where a value is. With address and length apart, they are not read in one load just after two stores, which stalls.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Located {
    pub(crate) address: *mut u8,
    pub(crate) access: Access,
    /// The elements of a slice.
    pub(crate) length: usize,
    /// Of a resident array, whose memory at `address` may be out of date.
    pub(crate) mirror: Option<NonNull<Mirror>>,
}

/// A whole word: copying the padding beside a `bool` stalls the CPU for longer than the rest of a small call takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Access {
    /// Behind a `&`, `Rc`, `Arc` or read guard, or in a static: others may be reading all that it leads to.
    Frozen,
    /// The expansion borrowed it with `&`, since it cannot see that a call takes `&mut`. Its own bytes may not be
    /// written, but those of a buffer that it owns may.
    Read,
    Write,
}

impl Located {
    #[inline(always)]
    pub(crate) fn new(address: *mut u8, length: usize, is_writable: bool) -> Self {
        Self { address, length, access: if is_writable { Access::Write } else { Access::Read }, mirror: None }
    }

    /// Of a field whose enum has another variant, and of all that it would lead to.
    pub(crate) const ABSENT: Self =
        Self { address: std::ptr::null_mut(), access: Access::Frozen, length: 0, mirror: None };

    #[inline(always)]
    pub(crate) fn frozen(self) -> Self {
        Self { access: Access::Frozen, ..self }
    }

    #[inline(always)]
    pub(crate) fn is_writable(&self) -> bool {
        self.access == Access::Write
    }

    /// What this pointer points to. No pointer thaws what is frozen.
    ///
    /// # Safety
    /// This must be a live pointer of the type that `follow` belongs to.
    #[inline(always)]
    pub(crate) unsafe fn follow(self, follow: Follow) -> Self {
        // SAFETY: the caller's promise.
        let target = unsafe { follow(self.address, self.is_writable()) };
        if self.access == Access::Frozen { target.frozen() } else { target }
    }

    /// The elements of this grid, which are no more writable than a pointer's target would be.
    ///
    /// # Safety
    /// This must be a live grid of the type that `find` belongs to.
    #[inline]
    pub(crate) unsafe fn elements(self, find: FindElements) -> Option<Strided> {
        // SAFETY: the caller's promise.
        let strided = unsafe { find(self) }?;
        Some(Strided { is_writable: strided.is_writable && self.access != Access::Frozen, ..strided })
    }
}

/// Where the elements of a grid are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strided {
    /// Of the element whose subscripts are all zero.
    pub(crate) address: *mut u8,
    pub(crate) extents: [usize; MAX_RANK],
    /// In elements.
    pub(crate) strides: [isize; MAX_RANK],
    pub(crate) is_writable: bool,
}

/// Finds a field in a live value.
pub(crate) type FindField = unsafe fn(*const u8) -> *const u8;
/// Writes an enum of the variant with this number into room for one, from the values of that variant's fields.
pub(crate) type Make = unsafe fn(usize, &mut super::variants::Parts<'_>, *mut u8);
/// Writes a grid with these extents into room for one, from a copy of its elements in row-major order.
pub(crate) type MakeGrid = unsafe fn(*mut u8, &[usize], *const u8);
/// Finds what a live pointer points to. It takes the pointer's address, and whether that may be written through.
pub(crate) type Follow = unsafe fn(*mut u8, bool) -> Located;
/// Finds the elements of a live grid, unless it contradicts itself.
pub(crate) type FindElements = unsafe fn(Located) -> Option<Strided>;

#[derive(Clone, Debug)]
pub struct Layout {
    /// Zero if it varies or is unknown.
    pub(crate) size: usize,
    pub(crate) form: Form,
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Scalar(Scalar),
    /// See [`offload_jit::Type::Wide`].
    Wide(Scalar),
    Array(Box<Layout>, usize),
    Slice(Box<Layout>),
    Pointer {
        kind: Pointer,
        target: Box<Layout>,
        follow: Follow,
        vector: Option<Vector>,
    },
    Grid {
        grid: Grid,
        element: Box<Layout>,
        find: FindElements,
        make: Option<MakeGrid>,
    },
    Record(Record),
    /// Only in the layout of a table: an element of which one part, a slice or an array, counts as a row.
    Row {
        hops: Vec<Hop>,
        target: Box<Layout>,
    },
}

/// One step from a value to a part of it, or to what it points to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hop {
    Follow(Follow),
    Offset(usize),
    Find(FindField),
    /// To the tag or to a field of an enum with fields.
    IntoVariant(FindField),
    /// From a pointer to a trait object: to its value if that has this tag, or else to its tag.
    IntoObject(Identify, Option<u32>),
}

impl Located {
    /// # Safety
    /// This must be a live value of the type that the hops start at, or zeroed room if they only add offsets.
    #[inline(always)]
    pub(crate) unsafe fn after(mut self, hops: &[Hop]) -> Self {
        for hop in hops {
            // SAFETY: each hop was taken from the layout of the value that it is given.
            self = unsafe {
                match *hop {
                    Hop::Follow(follow) => self.follow(follow),
                    Hop::Offset(bytes) => Self { address: self.address.add(bytes), ..self },
                    Hop::Find(find) => Self { address: find(self.address).cast_mut(), ..self },
                    Hop::IntoVariant(find) => match find(self.address).cast_mut() {
                        address if address.is_null() => return Self::ABSENT,
                        address if self.access == Access::Frozen => Self { address, ..self },
                        address => Self { address, access: Access::Read, ..self },
                    },
                    Hop::IntoObject(identify, wanted) => match (identify(self.address), wanted) {
                        ((tag, _), None) => Self { address: std::ptr::from_ref(tag).cast_mut().cast(), ..self },
                        ((tag, value), Some(wanted)) if *tag == wanted => Self { address: value.cast_mut(), ..self },
                        _ => return Self::ABSENT,
                    },
                }
            };
        }
        self
    }
}

/// What a commit can do to a `Vec` whose elements are plain data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector {
    /// Writes an empty one.
    pub(crate) create: unsafe fn(*mut u8),
    /// Keeps its allocation. The elements must be plain.
    pub(crate) clear: unsafe fn(*mut u8),
    /// Adds a number of elements from the start of a room.
    pub(crate) append: unsafe fn(*mut u8, Room, usize),
    /// Adds a number of elements that it moves from an address.
    pub(crate) extend: unsafe fn(*mut u8, *const u8, usize),
    /// Of the elements.
    pub(crate) alignment: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) kind: RecordKind,
    pub(crate) fields: Vec<Field>,
    /// Whether the fields are all there is to a value, and their offsets are known.
    pub(crate) is_laid_out: bool,
    /// For an enum whose fields are found by functions. The first is its tag, a `u32`.
    pub(crate) make: Option<Make>,
}

#[derive(Clone, Debug)]
pub(crate) enum RecordKind {
    Builtin(offload_jit::Kind),
    /// A trait object. It is only ever behind a pointer that freezes it.
    Object(Identify),
    /// `constructors`: the type of each, with the number of its variant.
    Named {
        id: TypeId,
        constructors: Vec<(TypeId, usize)>,
        facts: Box<Nominal>,
    },
}

#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) offset: usize,
    /// Takes the place of the offset, where the compiler would not tell that.
    pub(crate) find: Option<FindField>,
    pub(crate) layout: Layout,
    /// For a field of an enum: the tag under which it is there.
    pub(crate) variant: Option<u32>,
}

impl Field {
    pub(crate) fn at(name: &'static str, offset: usize, layout: Layout) -> Self {
        Self { name, offset, find: None, layout, variant: None }
    }
}

impl Record {
    pub(crate) fn hop_to(&self, field: &Field) -> Hop {
        if let RecordKind::Object(identify) = self.kind {
            return Hop::IntoObject(identify, field.variant);
        }
        match field.find {
            Some(find) if self.make.is_some() => Hop::IntoVariant(find),
            Some(find) => Hop::Find(find),
            None => Hop::Offset(field.offset),
        }
    }
}

impl Layout {
    pub(crate) fn scalar(scalar: Scalar) -> Self {
        Self { size: scalar.bytes() as usize, form: Form::Scalar(scalar) }
    }

    pub(crate) fn primitive(ty: &offload_jit::Type) -> Option<Self> {
        let own = Self::scalar(ty.scalar().filter(|_| usize::BITS == 64)?);
        Some(if let offload_jit::Type::Wide(scalar) = *ty { Self { form: Form::Wide(scalar), ..own } } else { own })
    }

    pub(crate) fn named<T: ?Sized>(size: usize, fields: Vec<Field>, facts: Nominal) -> Self {
        let is_laid_out = facts.is_complete && !std::mem::needs_drop::<T>();
        let (name, needs_drop) = (type_name::<T>().into(), std::mem::needs_drop::<T>());
        let facts = Nominal { name, needs_drop, field_count: fields.len(), ..facts }.into();
        let kind = RecordKind::Named { id: typeid::of::<T>(), constructors: Vec::new(), facts };
        Self { size, form: Form::Record(Record { kind, fields, is_laid_out, make: None }) }
    }

    pub(crate) fn builtin(kind: offload_jit::Kind, size: usize, fields: Vec<Field>, is_laid_out: bool) -> Self {
        Self { size, form: Form::Record(Record { kind: RecordKind::Builtin(kind), fields, is_laid_out, make: None }) }
    }

    /// A type of which nothing is known but the fields that device functions reach.
    pub(crate) fn opaque<T: ?Sized>(size: usize) -> Self {
        Self::named::<T>(size, Vec::new(), Nominal::default())
    }

    /// The identity of a struct or an enum.
    pub(crate) fn id(&self) -> Option<TypeId> {
        self.named_facts().map(|(id, _)| id)
    }

    pub(crate) fn named_facts(&self) -> Option<(TypeId, &Nominal)> {
        match &self.form {
            Form::Record(Record { kind: RecordKind::Named { id, facts, .. }, .. }) => Some((*id, facts)),
            _ => None,
        }
    }

    pub(crate) fn is_opaque(&self) -> bool {
        let has_no_fields = matches!(&self.form, Form::Record(record) if record.fields.is_empty());
        has_no_fields && self.named_facts().is_some_and(|(_, facts)| !facts.is_complete)
    }

    /// The innermost element of a slice, array, grid or table of rows, or of what points to one; else the value itself.
    pub(crate) fn element(&self) -> &Self {
        match &self.form {
            Form::Array(inner, _) | Form::Slice(inner) => inner.element(),
            Form::Pointer { target: inner, .. } | Form::Grid { element: inner, .. } => inner.element(),
            Form::Row { target, .. } => target.element(),
            Form::Scalar(_) | Form::Wide(_) | Form::Record(_) => self,
        }
    }

    /// The `T` of a `Vec<T>`.
    pub(crate) fn vector_element(&self) -> Option<&Self> {
        let Form::Pointer { target, vector: Some(_), .. } = &self.form else { return None };
        if let Form::Slice(element) = &target.form { Some(element) } else { None }
    }

    /// Whether the value is its bytes, and holds nothing but numbers.
    pub(crate) fn is_plain(&self) -> bool {
        match &self.form {
            Form::Scalar(_) | Form::Wide(_) => true,
            Form::Array(element, _) => element.is_plain(),
            Form::Record(record) => record.is_laid_out && record.fields.iter().all(|field| field.layout.is_plain()),
            _ => false,
        }
    }

    /// Whether the value holds nothing but numbers. Unless it is plain too, a device sees it [packed](super::packing).
    pub(crate) fn is_flat(&self) -> bool {
        match &self.form {
            Form::Array(element, _) => element.is_flat(),
            Form::Record(record) => {
                let has_destructor = self.named_facts().is_some_and(|(_, facts)| facts.needs_drop);
                let is_known = record.is_laid_out || (record.make.is_some() && !has_destructor);
                is_known && record.fields.iter().all(|field| field.layout.is_flat())
            }
            _ => self.is_plain(),
        }
    }
}
