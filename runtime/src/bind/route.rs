//! The way from what a region names to the data of one capture, worked out once for each site.

use crate::capture::layout::{FindField, Follow, Form, Layout, Located};
use crate::capture::link::Roots;
use offload_descriptor::{IndexVec, Outer, OuterId};
use offload_jit::{Path, Step};

#[derive(Debug)]
pub(super) struct Route {
    pub(super) root: OuterId,
    pub(super) hops: Vec<Hop>,
    /// Of the value at its end.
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

#[derive(Clone, Copy, Debug)]
pub(super) enum Hop {
    Follow(Follow),
    Offset(usize),
    Find(FindField),
}

impl Route {
    /// `None` if the path does not fit the types.
    pub(super) fn new(path: &Path, roots: &Roots, outers: &IndexVec<OuterId, Outer>) -> Option<Self> {
        let (mut layout, mut hops) = (roots.layouts.get(path.root)?, Vec::new());
        let mut place = Place::of(path.root, outers);
        for step in &path.steps {
            let (hop, next) = match (step, &layout.form) {
                (Step::Follow, Form::Pointer { target, follow, .. }) => (Hop::Follow(*follow), &**target),
                (Step::Field(number), Form::Record(record)) => {
                    let field = record.fields.get(*number)?;
                    place.fields.push(field.name.into());
                    (field.find.map_or(Hop::Offset(field.offset), Hop::Find), &field.layout)
                }
                _ => return None,
            };
            hops.push(hop);
            layout = next;
        }
        Some(Self { root: path.root, hops, layout: layout.clone(), place })
    }

    /// # Safety
    /// `root` must be a live value of the root's type, or zeroed room if the route follows no pointer.
    #[inline(always)]
    pub(super) unsafe fn walk(&self, root: Located) -> Located {
        // SAFETY: each hop was taken from the layout of the value that it is given.
        self.hops.iter().fold(root, |at, hop| unsafe {
            match *hop {
                Hop::Follow(follow) => at.follow(follow),
                Hop::Offset(bytes) => Located { address: at.address.add(bytes), ..at },
                Hop::Find(find) => Located { address: find(at.address).cast_mut(), ..at },
            }
        })
    }
}
