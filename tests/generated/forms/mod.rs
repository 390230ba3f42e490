//! The grammar, as families of weighted forms. A form gives `None` where it does not apply.
//!
//! To teach the generator something, add a function to a family's list, or a family to `FAMILIES`.

mod affine;
mod control;
mod iterators;

use crate::builder::Builder;
use crate::model::{Counter, Dimension, Layout, Scalar, Value};

pub type Weighted<F> = &'static [(u32, F)];

type TextForm = fn(&mut Builder) -> Option<String>;
type ValueForm = fn(&mut Builder, Scalar) -> Option<Value>;
type SubscriptForm = fn(&mut Builder, &Counter, Dimension) -> Option<String>;
type LayoutForm = fn(&mut Builder, &[Dimension]) -> Option<Layout>;

pub struct Family {
    pub name: &'static str,
    /// Statements at the top of a region.
    pub parts: Weighted<TextForm>,
    /// Expressions that end a region.
    pub results: Weighted<TextForm>,
    /// Statements in a loop.
    pub statements: Weighted<TextForm>,
    /// Values made of other values.
    pub operations: Weighted<ValueForm>,
    /// Values that stand alone.
    pub operands: Weighted<ValueForm>,
    pub conditions: Weighted<TextForm>,
    /// Subscripts other than the bare counter, which must stay inside the dimension.
    pub subscripts: Weighted<SubscriptForm>,
    pub layouts: Weighted<LayoutForm>,
}

const EMPTY: Family = Family {
    name: "",
    parts: &[],
    results: &[],
    statements: &[],
    operations: &[],
    operands: &[],
    conditions: &[],
    subscripts: &[],
    layouts: &[],
};

/// Each with whether it is always used. The others build on `affine`.
const FAMILIES: [(&Family, bool); 3] = [(&affine::FAMILY, true), (&control::FAMILY, true), (&iterators::FAMILY, true)];

/// The usual families, and those in a list with commas.
pub fn select(list: &str) -> Vec<&'static Family> {
    let names: Vec<_> = list.split(',').filter(|name| !name.is_empty()).collect();
    for name in &names {
        assert!(FAMILIES.iter().any(|(family, _)| family.name == *name), "no family of forms is named {name}");
    }
    FAMILIES
        .iter()
        .filter(|(family, usual)| *usual || names.contains(&family.name))
        .map(|(family, _)| *family)
        .collect()
}
