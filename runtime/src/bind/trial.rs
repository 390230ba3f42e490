//! A run of the kernels that is taken back, so that the loop as written can start from the same data.
//!
//! During a trial the commit grows no vector and moves no owner, so nothing is freed and every address stays good.
//! What it would have done is [`Pending`]. Everything else that is written is saved first, and put back at the end.

use std::ops::Range;

use offload_descriptor::{CaptureId, Role};
use offload_jit::View;

use super::{Bound, Routed, Writes};
use crate::mirror::Mirror;
use crate::reason::Reason;
use crate::room::Room;

/// Takes the run back when it is dropped.
pub(crate) struct Trial<'call> {
    pub(super) bound: &'call Bound<'call>,
    /// The old bytes of each piece of [`Bound::for_each_exposed`], one after another.
    saved: Room,
}

/// The part of a commit that a trial leaves out.
#[derive(Default)]
pub(super) struct Pending {
    /// The bytes of each swapped value, and the address of the value that would take its place.
    pub(super) moves: Vec<(Range<usize>, *mut u8)>,
    pub(super) tails: Vec<Tail>,
}

/// The elements that a vector would get.
#[derive(Clone, Copy)]
pub(super) struct Tail {
    pub(super) vector: usize,
    pub(super) elements: *const u8,
    pub(super) count: usize,
    pub(super) drops_old: bool,
}

impl<'call> Trial<'call> {
    /// [`Bound::check_writes`] must have passed.
    pub(crate) fn begin(bound: &'call Bound<'call>) -> Result<Self, Reason> {
        bound.written_mirrors().try_for_each(Mirror::try_fetch_all)?;
        let (saved, mut at) = (Room::zeroed(bound.exposed_bytes())?, 0);
        bound.for_each_exposed(|own, bytes| {
            // SAFETY: the piece is borrowed for the call, and the room was measured for all pieces.
            unsafe { saved.address().add(at).copy_from_nonoverlapping(own, bytes) };
            at += bytes;
        });
        bound.is_on_trial.set(true);
        Ok(Self { bound, saved })
    }

    /// [`Bound::check_results`] must have passed.
    pub(super) fn pending(&self) -> Pending {
        let (bound, mut pending) = (self.bound, Pending::default());
        for (id, Routed { capture, route, owners, .. }) in bound.written() {
            for (owner, source) in owners.iter().zip(bound.sources(id).unwrap_or_default()) {
                pending.moves.push((bound.direct(owner).addresses(), bound.locate(&owners[source]).address));
            }
            if let Some((count, staging)) = bound.added_elements(id).zip(bound.staged(id)) {
                let (vector, elements) = (bound.locate(route).address.addr(), staging.memory().address);
                let drops_old = matches!(capture.view, View::Appended { drops_old: true, .. });
                pending.tails.push(Tail { vector, elements, count, drops_old });
            }
        }
        pending
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let mut at = 0;
        self.bound.for_each_exposed(|own, bytes| {
            // SAFETY: the piece may be written, and has neither moved nor grown since these bytes were saved from it.
            unsafe { own.copy_from_nonoverlapping(self.saved.address().add(at), bytes) };
            at += bytes;
        });
        self.bound.written_mirrors().for_each(Mirror::forget_device);
        self.bound.is_on_trial.set(false);
    }
}

impl Bound<'_> {
    pub(crate) fn is_on_trial(&self) -> bool {
        self.is_on_trial.get()
    }

    /// What a trial would have to save.
    pub(crate) fn exposed_bytes(&self) -> u64 {
        let mut total = 0;
        self.for_each_exposed(|_, bytes| total += bytes as u64);
        total
    }

    /// Visits each piece of the program's own memory that kernels or a trial's commit may write.
    fn for_each_exposed(&self, mut visit: impl FnMut(*mut u8, usize)) {
        for (id, Routed { capture, route, role, .. }) in self.written() {
            match capture.view {
                View::Direct if !matches!(role, Role::Output { .. }) => {
                    let memory = self.direct(route);
                    if memory.writes == Writes::InPlace {
                        visit(memory.address, memory.bytes);
                    }
                }
                View::Table => self.for_each_writable_run(id, &mut visit),
                _ => {}
            }
        }
    }

    fn for_each_writable_run(&self, capture: CaptureId, visit: &mut impl FnMut(*mut u8, usize)) {
        let table = self.table(capture);
        let (extents, element_bytes) = table.shape();
        table.for_each_run(&extents, element_bytes, &mut |run| {
            if run.is_writable {
                visit(run.address, run.count * element_bytes);
            }
        });
    }

    fn written_mirrors(&self) -> impl Iterator<Item = &Mirror> {
        let is_writable = |(_, routed): &(CaptureId, &Routed)| self.locate(&routed.route).is_writable();
        self.written().filter(is_writable).filter_map(|(id, _)| self.mirror(id))
    }
}
