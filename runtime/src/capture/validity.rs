//! Tells whether bytes from a device are values of a type. Any bytes make a number, but not a `bool` or a tag.

use offload_jit::{Kind, Scalar};

use super::layout::{Form, Layout, Record, RecordKind};

/// What the bytes of a plain type must satisfy.
#[derive(Debug)]
pub(crate) struct Validity {
    size: usize,
    rule: Rule,
}

#[derive(Debug)]
enum Rule {
    /// The first bytes are a little-endian number from this sorted list.
    Tag {
        bytes: usize,
        allowed: Vec<u64>,
    },
    Each(Box<Validity>),
    /// With their offsets.
    Fields(Vec<(usize, Validity)>),
}

impl Validity {
    /// `None` if any bytes will do.
    pub(crate) fn of(layout: &Layout) -> Option<Self> {
        let rule = match &layout.form {
            Form::Scalar(Scalar::Bool) => Rule::Tag { bytes: 1, allowed: vec![0, 1] },
            Form::Array(element, _) => Rule::Each(Self::of(element)?.into()),
            Form::Record(record) if record.is_laid_out => Rule::of_record(record)?,
            _ => return None,
        };
        (layout.size > 0).then_some(Self { size: layout.size, rule })
    }

    /// Of one value.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// Whether these bytes are whole values, and all valid. No padding is read.
    ///
    /// # Safety
    /// The bytes must be readable, and initialised wherever the type has a `bool` or a tag.
    pub(crate) unsafe fn admits(&self, start: *const u8, bytes: usize) -> bool {
        if !bytes.is_multiple_of(self.size) {
            return false;
        }
        let mut values = (0..bytes).step_by(self.size).map(|at| start.wrapping_add(at));
        // SAFETY: the caller's promise; each rule looks only inside its own value.
        unsafe {
            match &self.rule {
                Rule::Tag { bytes, allowed } => values.all(|value| allowed.binary_search(&read(value, *bytes)).is_ok()),
                Rule::Each(element) => element.admits(start, bytes),
                Rule::Fields(fields) => values
                    .all(|value| fields.iter().all(|(offset, field)| field.admits(value.add(*offset), field.size))),
            }
        }
    }
}

impl Rule {
    fn of_record(record: &Record) -> Option<Self> {
        let mut allowed: Vec<u64> = match &record.kind {
            // An `Option` is laid out only if its payload has no invalid values.
            RecordKind::Builtin(Kind::Option) => vec![0, 1],
            RecordKind::Builtin(Kind::Ordering) => vec![0, 1, u8::MAX.into()],
            RecordKind::Builtin(_) => Vec::new(),
            RecordKind::Named { facts, .. } => facts.variants.iter().map(|variant| variant.tag).collect(),
        };
        if !allowed.is_empty() {
            allowed.sort_unstable();
            return Some(Self::Tag { bytes: record.fields.first()?.layout.size, allowed });
        }
        let fields = record.fields.iter().filter_map(|field| Some((field.offset, Validity::of(&field.layout)?)));
        Some(fields.collect::<Vec<_>>()).filter(|fields| !fields.is_empty()).map(Self::Fields)
    }
}

/// The bits of a scalar.
///
/// # Safety
/// It must be readable and initialised, and 1, 2, 4 or 8 bytes wide.
#[inline]
pub(crate) unsafe fn read(at: *const u8, bytes: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match bytes {
            1 => at.read().into(),
            2 => at.cast::<u16>().read_unaligned().into(),
            4 => at.cast::<u32>().read_unaligned().into(),
            _ => at.cast::<u64>().read_unaligned(),
        }
    }
}
