//! Checks what kernels have left in the runtime's own memory, so that no wrong value can corrupt the host.

use offload_descriptor::{CaptureId, Role};
use offload_jit::{Capture, MadeRows, Scalar, View};

use super::{Bound, Routed, Writes};
use crate::capture::layout::Form;
use crate::reason::Reason;
use crate::validity::Validity;

impl Bound<'_> {
    /// Fails unless the commit would leave valid values, and each owner once. Plain numbers are not looked at.
    #[inline]
    pub(crate) fn check_results(&self) -> Result<(), Reason> {
        for (id, Routed { capture, validity, .. }) in self.written() {
            let is_possible = match capture.view {
                View::Owners(_) => self.sources(id).is_some(),
                View::Appended { .. } | View::Collected { .. } => self.added_elements(id).is_some(),
                View::Made { rows, .. } => self
                    .made_extents(id)
                    .is_some_and(|extents| rows.is_none_or(|rows| self.row_lengths(rows, &extents).is_some())),
                _ => true,
            };
            if !is_possible || validity.as_ref().is_some_and(|validity| !self.has_valid_values(id, validity)) {
                return Err(Reason::InvalidResult(self.name(id)));
            }
        }
        Ok(())
    }

    /// For each owner, the one whose value it gets. `None` unless that is a permutation within each group.
    pub(super) fn sources(&self, capture: CaptureId) -> Option<Vec<usize>> {
        let Routed { capture: Capture { view: View::Owners(owners), .. }, owners: routes, .. } =
            &self.layouts.captures[capture]
        else {
            return None;
        };
        let mut sources = Vec::new();
        for (at, owner) in owners.iter().enumerate() {
            let source = self.stored(capture, at, Scalar::U8).unwrap_or(at);
            let is_alike =
                owners.get(source)?.group == owner.group && routes[source].layout.size == routes[at].layout.size;
            if !is_alike || sources.contains(&source) {
                return None;
            }
            sources.push(source);
        }
        Some(sources)
    }

    /// How many elements a vector gets. `None` if there was no room for so many.
    pub(super) fn added_elements(&self, id: CaptureId) -> Option<usize> {
        let Routed { capture, element_bytes, .. } = &self.layouts.captures[id];
        let (View::Appended { count, .. } | View::Collected { count }) = capture.view else { return None };
        let capacity = self.staged(id).map_or(0, |staging| staging.memory().bytes).checked_div(*element_bytes)?;
        let count = count.map_or(capacity, |count| self.stored(count, 0, Scalar::U64).unwrap_or(0));
        (count <= capacity).then_some(count)
    }

    /// The capture that says how many elements a vector gets, and the bytes of one, if that depends on data.
    pub(crate) fn count_of(&self, id: CaptureId) -> Option<(CaptureId, usize)> {
        let Routed { capture, element_bytes, .. } = &self.layouts.captures[id];
        let (View::Appended { count, .. } | View::Collected { count }) = capture.view else { return None };
        count.map(|count| (count, *element_bytes))
    }

    /// Of a grid or of rows that the commit makes. `None` unless the memory holds just so many plain elements.
    pub(super) fn made_extents(&self, id: CaptureId) -> Option<Vec<usize>> {
        let Routed { capture, route, .. } = &self.layouts.captures[id];
        let View::Made { extents, .. } = capture.view else { return None };
        let (rank, element) = match &route.layout.form {
            Form::Grid { grid, element, make: Some(_), .. } => (grid.rank, &**element),
            _ => (2, route.layout.vector_element()?.vector_element()?),
        };
        let extents: Vec<usize> = (0..rank).map(|at| self.stored(extents, at, Scalar::U64)).collect::<Option<_>>()?;
        let bytes = extents.iter().try_fold(element.size, |bytes, &extent| bytes.checked_mul(extent))?;
        let is_modest = extents
            .iter()
            .try_fold(1_u32, |all, &extent| all.checked_mul(u32::try_from(extent.max(1)).ok()?))
            .is_some();
        let fits = bytes == self.staged(id).map_or(0, |staging| staging.memory().bytes) && (bytes > 0 || is_modest);
        (fits && element.is_plain()).then_some(extents)
    }

    /// Of rows that the commit makes. `None` unless they fit into a table with these extents.
    pub(super) fn row_lengths(&self, rows: MadeRows, extents: &[usize]) -> Option<Vec<usize>> {
        let count = self.stored(rows.count, 0, Scalar::U64).filter(|&count| count <= extents[0])?;
        (0..count).map(|at| self.stored(rows.lengths, at, Scalar::U64).filter(|&length| length <= extents[1])).collect()
    }

    pub(crate) fn is_vector_of_numbers(&self, id: CaptureId) -> bool {
        let element = self.layouts.captures[id].route.layout.vector_element();
        element.is_some_and(|element| matches!(element.form, Form::Scalar(_) | Form::Wide(Scalar::U64 | Scalar::I64)))
    }

    /// Of the elements that such a vector gets.
    pub(super) fn added_bytes(&self, id: CaptureId) -> Option<usize> {
        Some(self.added_elements(id)? * self.count_of(id)?.1)
    }

    /// Covers what is staged. A device's copies into the program's own memory are checked as they arrive.
    fn has_valid_values(&self, id: CaptureId, validity: &Validity) -> bool {
        let Routed { capture, route, role, element_bytes, .. } = &self.layouts.captures[id];
        // SAFETY: each use gives it bytes of the runtime's own, which are zero, a kernel's or copies of valid values.
        let admits = |start: *mut u8, bytes| unsafe { validity.admits(start, bytes) };
        match (&capture.view, *role, self.staged(id)) {
            _ if self.is_left_out(id) => true,
            (View::Direct, Role::Output { .. }, None) => {
                let room = self.direct(route);
                admits(room.address, room.bytes)
            }
            (View::Made { .. }, _, Some(staging)) => admits(staging.memory().address, staging.memory().bytes),
            (View::Table, _, Some(staging)) if staging.memory().writes == Writes::Staged => {
                let mut are_valid = true;
                staging.for_each_run(self.table(id), |_, packed, bytes| are_valid &= admits(packed, bytes));
                are_valid
            }
            (View::Appended { .. } | View::Collected { .. }, _, Some(staging)) => {
                self.added_elements(id).is_some_and(|count| admits(staging.memory().address, count * element_bytes))
            }
            _ => true,
        }
    }

    /// A number that the region left for the commit.
    fn stored(&self, capture: CaptureId, at: usize, ty: Scalar) -> Option<usize> {
        Some(self.staged(capture)?.memory().read(at as u64 * ty.bytes(), ty)?.bits() as usize)
    }
}
