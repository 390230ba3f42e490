//! Works out from a layout which bytes are values of its type.

use offload_jit::{Kind, Scalar};

use super::layout::{Form, Layout, Record, RecordKind};
use crate::validity::{Rule, Validity};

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
