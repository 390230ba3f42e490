//! Tells whether bytes from a device are values of a type. Any bytes make a number, but not a `bool` or a tag.

/// What the bytes of a plain type must satisfy.
#[derive(Debug)]
pub(crate) struct Validity {
    /// Of one value.
    pub(crate) size: usize,
    pub(crate) rule: Rule,
}

#[derive(Debug)]
pub(crate) enum Rule {
    /// The first bytes are a little-endian number from this sorted list.
    Tag {
        bytes: usize,
        allowed: Vec<u64>,
    },
    Char,
    /// A `u32` that says which of these lists of fields counts.
    Variants(Vec<Vec<(usize, Validity)>>),
    Each(Box<Validity>),
    /// With their offsets.
    Fields(Vec<(usize, Validity)>),
}

impl Validity {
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
                Rule::Char => values.all(|value| char::from_u32(read(value, 4) as u32).is_some()),
                Rule::Fields(fields) => values.all(|value| all_admit(fields, value)),
                Rule::Variants(variants) => values
                    .all(|value| variants.get(read(value, 4) as usize).is_some_and(|fields| all_admit(fields, value))),
            }
        }
    }
}

/// # Safety
/// As for [`Validity::admits`], of one value that has these fields.
unsafe fn all_admit(fields: &[(usize, Validity)], value: *const u8) -> bool {
    // SAFETY: the caller's promise.
    fields.iter().all(|(offset, field)| unsafe { field.admits(value.add(*offset), field.size) })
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
