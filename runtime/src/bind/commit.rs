//! The part of a commit that is more than copying bytes: unpacking tables, growing vectors and moving owners.

use std::mem::MaybeUninit;
use std::ops::Range;

use offload_descriptor::CaptureId;
use offload_jit::{Scalar, View};

use super::staging::Staging;
use super::{Bound, Routed};
use crate::capture::layout::Form;
use crate::reason::Reason;

impl Bound<'_> {
    /// Checks, before any work, that the commit may do all that it might.
    pub(crate) fn check_writes(&self) -> Result<(), Reason> {
        let used = || self.layouts.captures.iter_enumerated().filter(|(_, routed)| routed.capture.is_used);
        for (id, routed) in used().filter(|(_, routed)| routed.capture.is_written) {
            let changed = match routed.capture.view {
                View::Appended { .. } => std::slice::from_ref(&routed.route),
                _ => &routed.owners[..],
            };
            if changed.iter().any(|route| !self.locate(route).is_writable() || route.layout.size == 0) {
                return Err(Reason::NotExclusive(self.name(id)));
            }
            let own = self.addresses(routed);
            for (other, routed) in used().filter(|&(other, _)| other != id) {
                let theirs = self.addresses(routed);
                if own.start.max(theirs.start) < own.end.min(theirs.end) {
                    return Err(Reason::Overlap(self.name(id), self.name(other)));
                }
            }
        }
        Ok(())
    }

    /// Memory of the caller's that another name for the same data would share.
    fn addresses(&self, routed: &Routed) -> Range<usize> {
        match (&routed.capture.view, &routed.route.layout.form) {
            // Only a `Matrix` has fields through which its elements can be reached too.
            (View::Table, Form::Grid { .. }) if routed.route.layout.size == 0 => self.table(&routed.route).hull(),
            (View::Direct | View::Table | View::Appended { .. }, _) => self.direct(&routed.route).addresses(),
            _ => 0..0,
        }
    }

    /// # Safety
    /// [`Self::check_writes`] must have passed, and each memory must hold what a whole run of the region left there.
    pub(crate) unsafe fn commit(&self) {
        let written = || self.layouts.captures.iter_enumerated().filter(|(_, routed)| routed.capture.is_written);
        for (id, Routed { capture, route, .. }) in written() {
            match (&capture.view, &route.layout.form) {
                (View::Table, _) => self.staged(id).into_iter().for_each(|staging| staging.unpack(self.table(route))),
                (
                    View::Appended { count } | View::Collected { count },
                    Form::Pointer { vector: Some(vector), target, .. },
                ) => {
                    let (Form::Slice(element), address) = (&target.form, self.locate(route).address) else { continue };
                    // SAFETY: the place is writable: an output's room if collected, and else a live vector.
                    unsafe {
                        if matches!(capture.view, View::Collected { .. }) {
                            (vector.create)(address);
                        }
                        if let Some(room) = self.staged(id).and_then(Staging::take_room) {
                            let counted =
                                count.map_or(usize::MAX, |count| self.stored(count, 0, Scalar::U64).unwrap_or(0));
                            let count = counted.min(room.bytes() / element.size.max(1));
                            (vector.append)(address, room, count);
                        }
                    }
                }
                _ => {}
            }
        }
        // Last, since the routes of other captures lead through these values.
        let mut moves = Vec::new();
        for (id, Routed { owners, .. }) in written() {
            for (at, owner) in owners.iter().enumerate() {
                let source = self.direct(&owners[self.stored(id, at, Scalar::U8).unwrap_or(at)]);
                // SAFETY: the value is live.
                let value =
                    unsafe { std::slice::from_raw_parts(source.address.cast::<MaybeUninit<u8>>(), source.bytes) };
                moves.push((self.locate(owner).address, value.to_vec()));
            }
        }
        for (target, value) in moves {
            // SAFETY: the values are writable and of one type, and the region only permuted them.
            unsafe { target.copy_from_nonoverlapping(value.as_ptr().cast(), value.len()) };
        }
    }

    /// A number that the region left for the commit.
    fn stored(&self, capture: CaptureId, at: usize, ty: Scalar) -> Option<usize> {
        Some(self.staged(capture)?.memory().read(at as u64 * ty.bytes(), ty)?.bits() as usize)
    }
}
