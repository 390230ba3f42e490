//! The way from what a region names to the data of one capture, worked out once for each site.

use crate::capture::layout::{Form, Hop, Layout, Located};
use crate::capture::link::Roots;
use offload_descriptor::{IndexVec, Outer, OuterId};
use offload_jit::{Path, Step};

#[derive(Debug)]
pub(super) struct Route {
    pub(super) root: OuterId,
    pub(super) hops: Vec<Hop>,
    /// Of the value at its end. If the path goes on into each element of that, the rest of it is a [`Form::Row`].
    pub(super) layout: Layout,
    pub(super) place: Place,
}

/// A variable and the fields that follow it, the same whichever of the region's paths leads there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) variable: OuterId,
    pub(super) fields: Vec<String>,
}

impl Place {
    /// Of a path that the region names, or of a constant.
    pub(super) fn of(root: OuterId, outers: &IndexVec<OuterId, Outer>) -> Self {
        let outermost = outers.get(root).and_then(|outer| outer.within.iter().max_by_key(|(_, fields)| fields.len()));
        let (variable, fields) = outermost.cloned().unwrap_or((root, Vec::new()));
        Self { variable, fields }
    }

    /// The fields that lead from `whole` to here, if this is `whole` or a part of it.
    pub(super) fn beyond(&self, whole: &Self) -> Option<&[String]> {
        if self.variable == whole.variable { self.fields.strip_prefix(&whole.fields[..]) } else { None }
    }

    /// Whether one of the two holds the other.
    pub(super) fn meets(&self, other: &Self) -> bool {
        self.beyond(other).is_some() || other.beyond(self).is_some()
    }
}

impl Route {
    /// `None` if the path does not fit the types.
    pub(super) fn new(path: &Path, roots: &Roots, outers: &IndexVec<OuterId, Outer>) -> Option<Self> {
        let mut place = Place::of(path.root, outers);
        let (hops, layout) = follow(roots.layouts.get(path.root)?, &path.steps, &mut place.fields)?;
        Some(Self { root: path.root, hops, layout, place })
    }

    /// Whether it may end nowhere, since an enum has another variant or a trait object another type.
    pub(super) fn may_be_absent(&self) -> bool {
        self.hops.iter().any(|hop| matches!(hop, Hop::IntoVariant(_) | Hop::IntoObject(..)))
    }

    /// # Safety
    /// `root` must be a live value of the root's type, or zeroed room if the route follows no pointer.
    #[inline(always)]
    pub(super) unsafe fn walk(&self, root: Located) -> Located {
        // SAFETY: the caller's promise.
        unsafe { root.after(&self.hops) }
    }
}

/// The hops up to the first [`Step::Each`], and the layout there. The names of the fields on the way are added to `names`.
fn follow(mut layout: &Layout, steps: &[Step], names: &mut Vec<String>) -> Option<(Vec<Hop>, Layout)> {
    let mut hops = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let (hop, next) = match (step, &layout.form) {
            (Step::Follow, Form::Pointer { target, follow, .. }) => (Hop::Follow(*follow), &**target),
            (Step::Field(number), Form::Record(record)) => {
                let field = record.fields.get(*number)?;
                names.push(field.name.into());
                (record.hop_to(field), &field.layout)
            }
            (Step::Each, Form::Slice(element) | Form::Array(element, _)) => {
                let row = row(element, &steps[at + 1..], names)?.into();
                let form =
                    if let Form::Array(_, length) = layout.form { Form::Array(row, length) } else { Form::Slice(row) };
                return Some((hops, Layout { size: layout.size, form }));
            }
            _ => return None,
        };
        hops.push(hop);
        layout = next;
    }
    Some((hops, layout.clone()))
}

/// An element, of which these steps lead to a row. A lone value counts as a row of one.
fn row(element: &Layout, steps: &[Step], names: &mut Vec<String>) -> Option<Layout> {
    let (hops, mut target) = follow(element, steps, names)?;
    if target.is_flat() {
        target = Layout { size: target.size, form: Form::Array(target.into(), 1) };
    }
    Some(Layout { size: element.size, form: Form::Row { hops, target: target.into() } })
}
