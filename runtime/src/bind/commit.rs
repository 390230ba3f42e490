//! The part of a commit that is more than copying bytes: unpacking tables, growing vectors and moving owners.

use std::mem::MaybeUninit;
use std::ops::Range;

use offload_descriptor::CaptureId;
use offload_jit::{Path, Step, View};

use super::staging::Staging;
use super::{Bound, Routed};
use crate::capture::layout::{Form, Layout};
use crate::reason::Reason;

impl Bound<'_> {
    /// Checks, before any work, that the commit may do all that it might.
    pub(crate) fn check_writes(&self) -> Result<(), Reason> {
        let used = || self.layouts.captures.iter_enumerated().filter(|(_, routed)| routed.capture.is_used);
        for (id, routed) in used().filter(|(_, routed)| routed.capture.is_written) {
            let changed = match routed.capture.view {
                View::Appended { .. } | View::Collected { .. } | View::Made { .. } => {
                    std::slice::from_ref(&routed.route)
                }
                _ => &routed.owners[..],
            };
            if changed.iter().any(|route| !self.locate(route).is_writable() || route.layout.size == 0) {
                return Err(Reason::NotExclusive(self.name(id)));
            }
            let own = self.addresses(id);
            for (other, _) in used()
                .filter(|&(other, theirs)| other != id && !are_columns(&routed.capture.path, &theirs.capture.path))
            {
                let theirs = self.addresses(other);
                if own.start.max(theirs.start) < own.end.min(theirs.end) {
                    return Err(Reason::Overlap(self.name(id), self.name(other)));
                }
            }
        }
        Ok(())
    }

    /// Memory of the caller's that another name for the same data would share.
    fn addresses(&self, capture: CaptureId) -> Range<usize> {
        let routed = &self.layouts.captures[capture];
        match (&routed.capture.view, &routed.route.layout.form) {
            // Only a `Matrix` has fields through which its elements can be reached too.
            (View::Table, Form::Grid { .. }) if routed.route.layout.size == 0 => self.table(capture).hull(),
            (View::Direct | View::Table | View::Appended { .. }, _) => self.direct(&routed.route).addresses(),
            _ => 0..0,
        }
    }

    /// # Safety
    /// [`Self::check_writes`] and [`Self::check_results`] must have passed, and each memory must hold what a whole run
    /// of the region left there.
    pub(crate) unsafe fn commit(&self) {
        // First, since a matrix's elements may lie in a vector that grows.
        for (id, _) in self.written().filter(|(_, routed)| routed.capture.view == View::Table) {
            if let Some(staging) = self.staged(id).filter(|_| !self.is_left_out(id)) {
                staging.unpack(self.table(id));
            }
        }
        if self.is_on_trial() {
            return;
        }
        for (id, Routed { capture, route, .. }) in self.written() {
            if let (View::Made { rows, .. }, Some(extents)) = (&capture.view, self.made_extents(id)) {
                let place = self.locate(route).address;
                let first = self.staged(id).map_or(std::ptr::null(), |staging| staging.memory().address.cast_const());
                // SAFETY: the place is a live vector if rows are added, and else an output's room. The staging holds
                // that many valid elements.
                unsafe {
                    match (rows, &route.layout.form) {
                        (None, Form::Grid { make: Some(make), .. }) => make(place, &extents, first),
                        (Some(rows), Form::Pointer { vector: Some(vector), .. }) => {
                            if !rows.are_added {
                                (vector.create)(place);
                            }
                            let lengths = self.row_lengths(*rows, &extents).unwrap_or_default();
                            add_rows(place, &route.layout, first, extents[1], &lengths);
                        }
                        _ => {}
                    }
                }
            }
            let (View::Appended { .. } | View::Collected { .. }) = capture.view else { continue };
            let Form::Pointer { vector: Some(vector), .. } = route.layout.form else { continue };
            let (address, count) = (self.locate(route).address, self.added_elements(id).unwrap_or(0));
            // SAFETY: the place is writable: an output's room if collected, and else a live vector. The room starts
            // with `count` valid elements.
            unsafe {
                if matches!(capture.view, View::Collected { .. }) {
                    (vector.create)(address);
                }
                if matches!(capture.view, View::Appended { drops_old: true, .. }) {
                    (vector.clear)(address);
                }
                let staging = self
                    .staged(id)
                    .filter(|own| !own.unpack_each(count, |element| (vector.extend)(address, element, 1)));
                if let Some(room) = staging.and_then(Staging::take_room) {
                    (vector.append)(address, room, count);
                }
            }
        }
        // Last, since the routes of other captures lead through these values.
        let mut moves = Vec::new();
        for (id, Routed { owners, .. }) in self.written() {
            for (owner, source) in owners.iter().zip(self.sources(id).unwrap_or_default()) {
                let source = self.direct(&owners[source]);
                // SAFETY: the value is live.
                let value =
                    unsafe { std::slice::from_raw_parts(source.address.cast::<MaybeUninit<u8>>(), source.bytes) };
                moves.push((self.locate(owner).address, value.to_vec()));
            }
        }
        for (target, value) in moves {
            // SAFETY: the values are writable, and `sources` permutes those of one type (invariant 9).
            unsafe { target.copy_from_nonoverlapping(value.as_ptr().cast(), value.len()) };
        }
    }

    pub(super) fn written(&self) -> impl Iterator<Item = (CaptureId, &Routed)> {
        self.layouts.captures.iter_enumerated().filter(|(_, routed)| routed.capture.is_written)
    }
}

/// Whether two paths lead to different parts of the elements of one slice.
fn are_columns(first: &Path, second: &Path) -> bool {
    let common = first.steps.iter().zip(&second.steps).take_while(|(own, other)| own == other);
    first.root == second.root && first.steps != second.steps && common.into_iter().any(|(step, _)| *step == Step::Each)
}

/// Adds rows to a `Vec` of them, from a table of this width that starts at `first`.
///
/// # Safety
/// `vector` must be a live, writable one with this layout, and the table must hold valid rows of these lengths.
unsafe fn add_rows(vector: *mut u8, layout: &Layout, first: *const u8, width: usize, lengths: &[usize]) {
    let (Form::Pointer { vector: Some(rows), .. }, Some(row)) = (&layout.form, layout.vector_element()) else { return };
    let (Form::Pointer { vector: Some(cells), .. }, Some(cell)) = (&row.form, row.vector_element()) else { return };
    for (at, &length) in lengths.iter().enumerate() {
        let mut row = MaybeUninit::<Vec<u8>>::uninit();
        // SAFETY: the caller's promise. Each row is made in room of its own, and then moved.
        unsafe {
            (cells.create)(row.as_mut_ptr().cast());
            (cells.extend)(row.as_mut_ptr().cast(), first.wrapping_add(at * width * cell.size), length);
            (rows.extend)(vector, row.as_ptr().cast(), 1);
        }
    }
}
