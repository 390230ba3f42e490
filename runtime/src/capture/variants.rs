//! Enums with fields, `Option` and `Result`. rustc does not tell their layouts, so functions take them apart and make them.

use super::layout::{Field, FindField, Form, Layout, Make, Record};
use super::records::field;
use super::shape::{Level, Shape};
use super::slot::Described;
use offload_jit::{Kind, Nominal, Scalar, Variant};
use std::mem::MaybeUninit;

/// The values of a variant's fields, in order.
pub struct Parts<'a>(pub(super) &'a mut dyn FnMut(*mut u8));

impl Parts<'_> {
    /// # Safety
    /// `T` must be the type of the next field.
    pub unsafe fn take<T>(&mut self) -> T {
        let mut room = MaybeUninit::<T>::uninit();
        (self.0)(room.as_mut_ptr().cast());
        // SAFETY: the function has written a valid value of the field's type.
        unsafe { room.assume_init() }
    }
}

fn erased<Whole, Part>(find: fn(&Whole) -> Option<&Part>) -> FindField {
    // SAFETY: a thin reference, or an `Option` of one, is passed as a pointer is.
    unsafe { std::mem::transmute::<fn(&Whole) -> Option<&Part>, FindField>(find) }
}

/// A field of the variant with this tag.
fn payload<Whole, Part>(name: &'static str, tag: usize, find: fn(&Whole) -> Option<&Part>, layout: Layout) -> Field {
    Field { name, offset: 0, find: Some(erased(find)), layout, variant: Some(tag as u32) }
}

impl<T: Shape<L>, L> Described<T, L> {
    pub fn in_variant<Whole>(&self, name: &'static str, tag: usize, find: fn(&Whole) -> Option<&T>) -> Field {
        payload(name, tag, find, T::layout())
    }
}

/// Gives a record its fields, and the way to make a value of it.
fn with_variants<T>(mut layout: Layout, tag: fn(&T) -> &u32, payloads: Vec<Field>, make: Make) -> Layout {
    // SAFETY: a thin reference is passed as a pointer is.
    let find = Some(unsafe { std::mem::transmute::<fn(&T) -> &u32, FindField>(tag) });
    let tag = Field { find, ..Field::at(offload_jit::Record::TAG, 0, Layout::scalar(Scalar::U32)) };
    if let Form::Record(record) = &mut layout.form {
        *record =
            Record { fields: [vec![tag], payloads].concat(), is_laid_out: false, make: Some(make), ..record.clone() };
    }
    layout
}

/// An enum whose tags count up from zero.
///
/// # Safety
/// These must be all its variants and all their fields, and `make` must take those of a variant in this order.
pub unsafe fn variants<T>(
    names: &[&str],
    tag: fn(&T) -> &u32,
    payloads: Vec<Field>,
    make: Make,
    is_copy: bool,
) -> Layout {
    if align_of::<T>() > 64 {
        return Layout::opaque::<T>(size_of::<T>());
    }
    let variant =
        |(at, name): (usize, &&str)| Variant { name: (*name).into(), tag: at as u64, discriminant: at as i128 };
    let variants = names.iter().enumerate().map(variant).collect();
    let facts = Nominal { is_complete: true, has_plain_clone: is_copy, variants, ..Nominal::default() };
    with_variants(Layout::named::<T>(size_of::<T>(), Vec::new(), facts), tag, payloads, make)
}

// SAFETY: a layout is claimed only where it has been observed.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Option<T> {
    fn layout() -> Layout {
        let inside = field::<L::Inner, T>("0", align_of::<T>());
        let has_own_tag = size_of::<Self>() == size_of::<T>() + align_of::<T>();
        // SAFETY: plain data with an invalid value would lend that to `None`, so zero is a valid `T`.
        let is_laid_out = has_own_tag && inside.layout.is_plain() && unsafe { starts_with_tag::<T>() };
        if let Some(tag) = super::records::tag_of_width(align_of::<T>()).filter(|_| is_laid_out) {
            return Layout::builtin(Kind::Option, size_of::<Self>(), vec![tag, inside], true);
        }
        with_variants::<Self>(
            Layout::builtin(Kind::Option, size_of::<Self>(), Vec::new(), false),
            |option| if option.is_some() { &1 } else { &0 },
            vec![payload("0", 1, Self::as_ref, inside.layout)],
            // SAFETY: the caller gives room for an `Option`, and the payload of a `Some`.
            |tag, parts, room| unsafe { room.cast::<Self>().write((tag == 1).then(|| parts.take())) },
        )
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

// SAFETY: no offset is claimed.
unsafe impl<L: Level, T: Shape<L::Inner>, E: Shape<L::Inner>> Shape<L> for Result<T, E> {
    fn layout() -> Layout {
        with_variants::<Self>(
            Layout::builtin(Kind::Result, size_of::<Self>(), Vec::new(), false),
            |result| if result.is_ok() { &1 } else { &0 },
            vec![
                payload("0", 1, |result: &Self| result.as_ref().ok(), T::layout()),
                payload(offload_jit::Record::ERROR, 0, |result: &Self| result.as_ref().err(), E::layout()),
            ],
            // SAFETY: the caller gives room for a `Result`, and the payload of that variant.
            |tag, parts, room| unsafe {
                room.cast::<Self>().write(if tag == 1 { Ok(parts.take()) } else { Err(parts.take()) })
            },
        )
    }
}
