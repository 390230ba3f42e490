//! Works out from a layout which bytes are values of its type.

use offload_jit::{Kind, Scalar};

use super::layout::{Form, Layout, Record, RecordKind};
use crate::validity::{Rule, Validity};

impl Validity {
    /// `None` if any bytes will do.
    pub(crate) fn of(layout: &Layout) -> Option<Self> {
        let rule = match &layout.form {
            Form::Scalar(Scalar::Bool) => Rule::Tag { bytes: 1, allowed: vec![0, 1] },
            Form::Wide(Scalar::U32) => Rule::Char,
            Form::Array(element, _) => Rule::Each(Self::of(element)?.into()),
            Form::Record(record) if record.is_laid_out => Rule::of_record(record)?,
            _ => return None,
        };
        (layout.size > 0).then_some(Self { size: layout.size, rule })
    }
}

impl Rule {
    fn of_record(record: &Record) -> Option<Self> {
        let mut allowed: Vec<u64> = match &record.kind {
            RecordKind::Builtin(Kind::Option | Kind::Result) => vec![0, 1],
            RecordKind::Builtin(Kind::Ordering) => vec![0, 1, u8::MAX.into()],
            RecordKind::Builtin(_) | RecordKind::Object(_) => Vec::new(),
            RecordKind::Named { facts, .. } => facts.variants.iter().map(|variant| variant.tag).collect(),
        };
        allowed.sort_unstable();
        let rules = |variant: Option<u32>| -> Vec<(usize, Validity)> {
            let own = record.fields.iter().filter(|field| field.variant == variant);
            own.filter_map(|field| Some((field.offset, Validity::of(&field.layout)?))).collect()
        };
        if allowed.is_empty() {
            return Some(rules(None)).filter(|fields| !fields.is_empty()).map(Self::Fields);
        }
        if record.fields.iter().any(|field| field.variant.is_some()) {
            return Some(Self::Variants(allowed.iter().map(|&tag| rules(Some(tag as u32))).collect()));
        }
        // An `Option` is laid out only if its payload has no invalid values.
        Some(Self::Tag { bytes: record.fields.first()?.layout.size, allowed })
    }
}
