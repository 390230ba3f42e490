//! The layouts of tuples, structs, fieldless enums, ranges and `Option`.

use super::layout::{Field, Form, Layout, Record, RecordKind};
use super::shape::{Level, Shape};
use offload_jit::{Kind, Nominal, Scalar, Variant};
use std::cmp::Ordering;
use std::mem::{MaybeUninit, offset_of};
use std::ops::Range;

const TAG: &str = offload_jit::Record::TAG;

pub fn field<L, T: Shape<L>>(name: &'static str, offset: usize) -> Field {
    Field { name, offset, find: None, layout: T::layout() }
}

/// A struct of these fields.
pub fn record<T>(fields: Vec<Field>, is_copy: bool) -> Layout {
    Layout::named::<T>(size_of::<T>(), fields, Nominal { is_complete: true, is_copy, ..Nominal::default() })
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

    /// Names the constructor of a tuple struct.
    pub fn made_by<Constructor>(mut self, _: &Constructor) -> Self {
        if let Form::Record(Record { kind: RecordKind::Named { constructor, .. }, .. }) = &mut self.form {
            *constructor = Some(typeid::of::<Constructor>());
        }
        self
    }
}

fn builtin<T>(kind: Kind, fields: Vec<Field>, is_laid_out: bool) -> Layout {
    Layout { size: size_of::<T>(), form: Form::Record(Record { kind: RecordKind::Builtin(kind), fields, is_laid_out }) }
}

fn tag(scalar: Scalar) -> Field {
    Field { name: TAG, offset: 0, find: None, layout: Layout::scalar(scalar) }
}

fn unsigned(bytes: usize) -> Option<Scalar> {
    [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64].into_iter().find(|scalar| scalar.bytes() as usize == bytes)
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
    let Some(scalar) = unsigned(tag_bytes).filter(|_| cfg!(target_endian = "little")) else {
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
    let facts = Nominal { is_complete: true, is_copy, has_plain_equality, variants, ..Nominal::default() };
    Layout::named::<T>(size_of::<T>(), vec![tag(scalar)], facts)
}

// SAFETY: it is `repr(i8)`.
unsafe impl<L: Level> Shape<L> for Ordering {
    fn layout() -> Layout {
        builtin::<Self>(Kind::Ordering, vec![tag(Scalar::I8)], true)
    }
}

// SAFETY: the offsets are the compiler's own.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Range<T> {
    fn layout() -> Layout {
        let bounds = [("start", offset_of!(Self, start)), ("end", offset_of!(Self, end))];
        builtin::<Self>(
            Kind::Range { inclusive: false },
            bounds.map(|(name, at)| field::<L::Inner, T>(name, at)).into(),
            true,
        )
    }
}

// SAFETY: the layout is claimed only where it has been observed.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Option<T> {
    fn layout() -> Layout {
        let payload = field::<L::Inner, T>("0", align_of::<T>());
        let has_own_tag = size_of::<Self>() == size_of::<T>() + align_of::<T>();
        // SAFETY: plain data with an invalid value would lend that to `None`, so zero is a valid `T`.
        let is_laid_out = has_own_tag && payload.layout.is_plain() && unsafe { starts_with_tag::<T>() };
        let scalar = unsigned(align_of::<T>());
        builtin::<Self>(Kind::Option, vec![tag(scalar.unwrap_or(Scalar::U8)), payload], is_laid_out && scalar.is_some())
    }
}

/// Whether an `Option<T>` is a little-endian 0 or 1, and then the payload.
///
/// # Safety
/// Zero must be a valid `T`, and `Option<T>` must be larger than `T`.
unsafe fn starts_with_tag<T>() -> bool {
    // SAFETY: the caller's promise.
    let options = [None, Some(unsafe { MaybeUninit::<T>::zeroed().assume_init() })];
    let payload = options[1].as_ref().map(|payload| std::ptr::from_ref(payload).addr());
    cfg!(target_endian = "little")
        && payload == Some(std::ptr::from_ref(&options[1]).addr() + align_of::<T>())
        // SAFETY: the payload does not start there, so the tag does.
        && options.each_ref().map(|option| unsafe { std::ptr::from_ref(option).cast::<u8>().read() }) == [0, 1]
}

macro_rules! tuples {
    ($(($($at:tt $part:ident),*))*) => {$(
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<L: Level, $($part: Shape<L::Inner>),*> Shape<L> for ($($part,)*) {
            fn layout() -> Layout {
                let fields = vec![$(field::<L::Inner, $part>(stringify!($at), offset_of!(Self, $at))),*];
                builtin::<Self>(Kind::Tuple, fields, true)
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
