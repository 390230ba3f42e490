//! The layouts of tuples, structs, fieldless enums and ranges.

use super::layout::{Field, Form, Layout, Record, RecordKind};
use super::shape::{Level, Shape};
use offload_jit::{Kind, Nominal, Scalar, Variant};
use std::any::TypeId;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::mem::offset_of;
use std::ops::Range;

pub fn field<L, T: Shape<L>>(name: &'static str, offset: usize) -> Field {
    Field::at(name, offset, T::layout())
}

/// A struct of these fields.
pub fn record<T>(fields: Vec<Field>, is_copy: bool) -> Layout {
    Layout::named::<T>(
        size_of::<T>(),
        fields,
        Nominal { is_complete: true, has_plain_clone: is_copy, ..Nominal::default() },
    )
}

/// The layout of `T`, which is opaque where `T` leads to itself.
pub fn unless_inside_itself<T>(layout: impl FnOnce() -> Layout) -> Layout {
    thread_local!(static OPEN: RefCell<Vec<TypeId>> = const { RefCell::new(Vec::new()) });
    let enter = |open: &RefCell<Vec<TypeId>>| {
        if open.borrow().contains(&typeid::of::<T>()) {
            return None;
        }
        open.borrow_mut().push(typeid::of::<T>());
        let layout = layout();
        open.borrow_mut().pop();
        Some(layout)
    };
    OPEN.try_with(enter).ok().flatten().unwrap_or_else(|| Layout::opaque::<T>(size_of::<T>()))
}

/// Which of std's traits a type derives.
#[derive(Clone, Copy, Debug, Default)]
pub struct Derived {
    pub clone: bool,
    pub equality: bool,
    pub order: bool,
    pub total_order: bool,
    /// The number of the default's variant; for a struct, zero.
    pub default: Option<usize>,
    /// It implements `Drop`.
    pub destructor: bool,
}

impl Layout {
    /// Notes a `Deref`, and the module that can see each field which is not public.
    pub fn dereferencing(mut self, has_deref: bool, private_fields: &[(&str, &str)]) -> Self {
        if let (true, Form::Record(Record { kind: RecordKind::Named { facts, .. }, .. })) = (has_deref, &mut self.form)
        {
            facts.has_deref = true;
            facts.private_fields = private_fields.iter().map(|&(name, module)| (name.into(), module.into())).collect();
        }
        self
    }

    pub fn deriving(mut self, derived: Derived) -> Self {
        if let Form::Record(Record { kind: RecordKind::Named { facts, .. }, .. }) = &mut self.form
            && facts.is_complete
        {
            facts.has_plain_clone |= derived.clone;
            facts.has_plain_equality |= derived.equality;
            (facts.has_plain_order, facts.has_plain_total_order) =
                (derived.order, derived.order && derived.total_order);
            (facts.default_variant, facts.needs_drop) = (derived.default, derived.destructor);
        }
        self
    }

    /// Names the constructor of a tuple struct.
    pub fn made_by<Constructor>(self, constructor: &Constructor) -> Self {
        self.variant_made_by(0, constructor)
    }

    pub fn variant_made_by<Constructor>(mut self, variant: usize, _: &Constructor) -> Self {
        if let Form::Record(Record { kind: RecordKind::Named { constructors, .. }, .. }) = &mut self.form {
            constructors.push((typeid::of::<Constructor>(), variant));
        }
        self
    }
}

fn tag(scalar: Scalar) -> Field {
    Field::at(offload_jit::Record::TAG, 0, Layout::scalar(scalar))
}

pub(super) fn tag_of_width(bytes: usize) -> Option<Field> {
    [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64]
        .into_iter()
        .find(|scalar| scalar.bytes() as usize == bytes)
        .map(tag)
}

/// An enum, from the name, the value and the discriminant of each variant.
///
/// # Safety
/// These must be all its variants, and none may have a field. The first `tag_bytes` of each must be its tag, and the
/// rest padding. Zero stands for a width that is not known.
pub unsafe fn enumeration<T>(
    variants: &[(&str, T, i128)],
    tag_bytes: usize,
    is_copy: bool,
    equality: Option<fn(&T, &T) -> bool>,
) -> Layout {
    let Some(tag) = tag_of_width(tag_bytes).filter(|_| cfg!(target_endian = "little")) else {
        return Layout::opaque::<T>(size_of::<T>());
    };
    let describe = |(name, value, discriminant): &(&str, T, i128)| {
        let mut tag = [0; 8];
        // SAFETY: these bytes are the tag, by the caller's promise.
        unsafe { tag.as_mut_ptr().copy_from_nonoverlapping(std::ptr::from_ref(value).cast(), tag_bytes) };
        Variant { name: (*name).into(), tag: u64::from_le_bytes(tag), discriminant: *discriminant }
    };
    let has_plain_equality = equality.is_some_and(|equal| {
        variants.iter().all(|first| variants.iter().all(|second| equal(&first.1, &second.1) == (first.2 == second.2)))
    });
    let variants = variants.iter().map(describe).collect();
    let facts =
        Nominal { is_complete: true, has_plain_clone: is_copy, has_plain_equality, variants, ..Nominal::default() };
    Layout::named::<T>(size_of::<T>(), vec![tag], facts)
}

// SAFETY: it is `repr(i8)`.
unsafe impl<L: Level> Shape<L> for Ordering {
    fn layout() -> Layout {
        Layout::builtin(Kind::Ordering, size_of::<Self>(), vec![tag(Scalar::I8)], true)
    }
}

// SAFETY: the offsets are the compiler's own.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Range<T> {
    fn layout() -> Layout {
        let bounds = [("start", offset_of!(Self, start)), ("end", offset_of!(Self, end))];
        Layout::builtin(
            Kind::Range { inclusive: false },
            size_of::<Self>(),
            bounds.map(|(name, at)| field::<L::Inner, T>(name, at)).into(),
            true,
        )
    }
}

macro_rules! tuples {
    ($(($($at:tt $part:ident),*))*) => {$(
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<L: Level, $($part: Shape<L::Inner>),*> Shape<L> for ($($part,)*) {
            fn layout() -> Layout {
                let fields = vec![$(field::<L::Inner, $part>(stringify!($at), offset_of!(Self, $at))),*];
                Layout::builtin(Kind::Tuple, size_of::<Self>(), fields, true)
            }
        }
    )*};
}

tuples! {
    ()
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
