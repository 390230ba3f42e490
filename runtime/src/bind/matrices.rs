//! Runs the methods of the user's `Matrix` types, once for each call and before any other pointer is followed.
//!
//! They are safe code, so they may lie, panic, or free anything that their matrix owns. Through `&self` they can free
//! nothing that a route reaches. `as_mut_slice` is called only where nothing else points into its matrix.

use std::panic::{self, AssertUnwindSafe};

use offload_descriptor::{CaptureId, IndexVec, Outer, OuterId, Role};
use offload_jit::{Capture, Flavour, Path, Pointer, View};

use super::route::{Place, Route};
use super::{Routed, uses};
use crate::capture::layout::{Access, FindElements, Form, Hop, Located, Strided};
use crate::capture::link::Roots;
use crate::reason::Reason;

/// A matrix whose elements the region uses.
#[derive(Debug)]
pub(super) struct Matrix {
    /// Of its elements.
    pub(super) path: Path,
    name: String,
    /// To the struct.
    route: Route,
    find: FindElements,
    is_written: bool,
    /// Its fields that the region names, to which the expansion has taken pointers already.
    parts: Vec<(OuterId, String)>,
    /// Other variables, which might be borrowed from it if their paths lead through a shared pointer.
    strangers: Vec<OuterId>,
}

/// Fails where two matrices, or a matrix and a borrow, could reach each other's data.
pub(super) fn all(
    captures: &IndexVec<CaptureId, Routed>,
    roots: &Roots,
    outers: &IndexVec<OuterId, Outer>,
) -> Result<Vec<Matrix>, Reason> {
    let mut matrices = Vec::<Matrix>::new();
    for Routed { capture, route, .. } in captures {
        let Form::Grid { grid, find, .. } = route.layout.form else { continue };
        if grid.flavour != Flavour::Matrix || capture.view != View::Table || !capture.is_used {
            continue;
        }
        let matrix = Matrix::new(capture, find, roots, outers)?;
        let clashes =
            |other: &&Matrix| (matrix.is_written || other.is_written) && matrix.route.place.meets(&other.route.place);
        if let Some(other) = matrices.iter().find(clashes) {
            let (written, other) = if matrix.is_written { (&matrix, other) } else { (other, &matrix) };
            return Err(Reason::Overlap(written.name.clone(), other.name.clone()));
        }
        matrices.push(matrix);
    }
    Ok(matrices)
}

impl Matrix {
    fn new(
        capture: &Capture,
        find: FindElements,
        roots: &Roots,
        outers: &IndexVec<OuterId, Outer>,
    ) -> Result<Self, Reason> {
        let (path, name) = (capture.path.clone(), capture.name.trim_end_matches(".grid").to_owned());
        let to_struct = path.steps.split_last().map(|(_, steps)| Path { root: path.root, steps: steps.into() });
        let route = to_struct.and_then(|path| Route::new(&path, roots, outers));
        let route = route.ok_or_else(|| Reason::bug("a matrix's elements are no field of it"))?;
        let role = outers.get(path.root).map(|outer| outer.role);
        // Only if the expansion took `&mut` has rustc seen to it that no shared borrow points into the matrix.
        let may_be_lent = capture.is_written && role != Some(Role::Exclusive);
        let is_apart = |&id: &OuterId| may_be_lent && Place::of(id, outers).variable != route.place.variable;
        let strangers: Vec<OuterId> = outers.indices().filter(is_apart).collect();
        if strangers.iter().any(|&id| uses::holds(&roots.layouts[id], Pointer::Shared)) {
            return Err(Reason::NotExclusive(name));
        }
        // A device function's static is known by a copy of its bytes, which must not be taken for the value.
        if role.is_none() && !route.hops.iter().any(|hop| matches!(hop, Hop::Follow(_))) {
            return Err(Reason::BadMatrix(name, "is a constant or static of a device function"));
        }
        let is_part = |id| Place::of(id, outers).beyond(&route.place).is_some_and(|fields| !fields.is_empty());
        let parts = outers.iter_enumerated().filter(|&(id, _)| is_part(id));
        let parts = parts.map(|(id, outer)| (id, outer.name.clone())).collect();
        Ok(Self { path, name, route, find, is_written: capture.is_written, parts, strangers })
    }

    /// Asks the matrix for its elements. `root` finds what the region names.
    ///
    /// # Safety
    /// The roots must be live, and no pointer into this matrix may have been derived from them.
    pub(super) unsafe fn survey(&self, root: impl Fn(OuterId) -> Located) -> Result<Strided, Reason> {
        // SAFETY: the caller's promise.
        let mut at = unsafe { self.route.walk(root(self.route.root)) };
        if !self.is_written {
            at = at.frozen();
        }
        if self.strangers.iter().any(|&stranger| root(stranger).access == Access::Frozen) {
            return Err(Reason::NotExclusive(self.name.clone()));
        }
        let own_bytes = at.address.addr()..at.address.addr() + self.route.layout.size;
        let may_be_freed = |(part, _): &&(OuterId, String)| !own_bytes.contains(&root(*part).address.addr());
        if at.is_writable()
            && let Some((_, part)) = self.parts.iter().find(may_be_freed)
        {
            return Err(Reason::Overlap(self.name.clone(), part.clone()));
        }
        // SAFETY: the matrix is live, and if it is writable nothing else points to what it owns.
        match panic::catch_unwind(AssertUnwindSafe(|| unsafe { at.elements(self.find) })) {
            Ok(Some(strided)) => Ok(strided),
            Ok(None) => Err(Reason::BadMatrix(self.name.clone(), "has a shape and strides that do not fit its slice")),
            Err(_) => Err(Reason::BadMatrix(self.name.clone(), "panicked when it was asked for its elements")),
        }
    }
}
