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
    parts: &[],
    results: &[],
    statements: &[],
    operations: &[],
    operands: &[],
    conditions: &[],
    subscripts: &[],
    layouts: &[],
};

/// The others build on `affine`.
pub const FAMILIES: [&Family; 3] = [&affine::FAMILY, &control::FAMILY, &iterators::FAMILY];
