//! The way from what a region names to the data of one capture, worked out once for each site.

use crate::capture::layout::{FindField, Follow, Form, Layout, Located};
use crate::capture::link::Roots;
use offload_descriptor::OuterId;
use offload_jit::{Path, Step};

#[derive(Debug)]
pub(super) struct Route {
    pub(super) root: OuterId,
    pub(super) hops: Vec<Hop>,
    /// Of the value at its end.
    pub(super) layout: Layout,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Hop {
    Follow(Follow),
    Offset(usize),
    Find(FindField),
}

impl Route {
    /// `None` if the path does not fit the types.
    pub(super) fn new(path: &Path, roots: &Roots) -> Option<Self> {
        let (mut layout, mut hops) = (roots.layouts.get(path.root)?, Vec::new());
        for step in &path.steps {
            let (hop, next) = match (step, &layout.form) {
                (Step::Follow, Form::Pointer { target, follow, .. }) => (Hop::Follow(*follow), &**target),
                (Step::Field(number), Form::Record(record)) => {
                    let field = record.fields.get(*number)?;
                    (field.find.map_or(Hop::Offset(field.offset), Hop::Find), &field.layout)
                }
                _ => return None,
            };
            hops.push(hop);
            layout = next;
        }
        Some(Self { root: path.root, hops, layout: layout.clone() })
    }

    /// # Safety
    /// `root` must be a live value of the root's type, or zeroed room if the route follows no pointer.
    #[inline(always)]
    pub(super) unsafe fn walk(&self, root: Located) -> Located {
        // SAFETY: each hop was taken from the layout of the value that it is given.
        self.hops.iter().fold(root, |at, hop| unsafe {
            match *hop {
                Hop::Follow(follow) => follow(at.address, at.is_writable()),
                Hop::Offset(bytes) => Located { address: at.address.add(bytes), ..at },
                Hop::Find(find) => Located { address: find(at.address).cast_mut(), ..at },
            }
        })
    }
}
