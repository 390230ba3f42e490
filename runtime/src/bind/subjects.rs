//! Finds all plain data that a block could change, for verification. It goes by types, and not by what the kernels
//! write, so it also sees a write that the lowering missed.

use std::panic::{self, AssertUnwindSafe};

use offload_descriptor::{OuterId, Role};
use offload_jit::{Flavour, Kind, Pointer};

use super::snapshot::{Array, Contents, Live, Snapshot};
use super::table::Table;
use super::trial::{Pending, Tail, Trial};
use super::{Bound, Layouts};
use crate::capture::Unbound;
use crate::capture::layout::{Access, Form, Layout, Located, Record, RecordKind};
use crate::reason::Reason;
use crate::validity;

/// What the block as written has left in one of its outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Left {
    pub(crate) output: OuterId,
    /// Null if the block has not assigned it.
    pub(crate) address: *const u8,
}

/// The values of one call that outlast its block, and that the block could change.
#[derive(Debug)]
pub(crate) struct Subjects {
    layouts: &'static Layouts,
    /// Where each is, both before and after the block.
    borrowed: Vec<(OuterId, Located, &'static Layout)>,
}

impl Subjects {
    /// `layouts` must be those of `bound`.
    pub(crate) fn new(layouts: &'static Layouts, bound: &Bound) -> Self {
        let mut borrowed = Vec::new();
        for (id, own) in layouts.uses.iter_enumerated() {
            if !own.may_change || own.may_vanish || matches!(own.role, Role::Output { .. }) {
                continue;
            }
            let (at, layout) = (bound.root(id), &layouts.roots.layouts[id]);
            borrowed.push(match (&bound.outers[id.index()], &layout.form) {
                (Unbound::Reborrowed(_), Form::Pointer { follow, target, .. }) => {
                    // SAFETY: the copy of the `&mut` is live now, though not after the block.
                    (id, unsafe { at.follow(*follow) }, &**target)
                }
                (Unbound::Reborrowed(_), _) => continue,
                (Unbound::At(_), _) => (id, at, layout),
            });
        }
        Self { layouts, borrowed }
    }

    /// The size of a snapshot, but for what the region makes.
    pub(crate) fn bytes(&self, _: &Bound) -> u64 {
        let mut total = 0_u64;
        let mut count = |_: &str, live: Live| total = total.saturating_add(live.bytes());
        for &(_, at, layout) in &self.borrowed {
            // SAFETY: the values are borrowed while the call is bound.
            unsafe { Walk::new(&Pending::default(), &mut count).value("", at, layout) };
        }
        total
    }

    /// What the kernels of a trial have done, as if it had been committed. Their results must have been checked.
    pub(crate) fn after_kernels(&self, trial: &Trial) -> Result<Snapshot, Reason> {
        let (bound, pending) = (trial.bound, trial.pending());
        // SAFETY: the values are borrowed while the call is bound.
        let mut snapshot = unsafe { self.snapshot(&pending) }?;
        for (id, own) in self.layouts.uses.iter_enumerated() {
            let (Role::Output { written }, false) = (own.role, own.may_vanish) else { continue };
            // SAFETY: a flag's room is a byte that starts as zero.
            let is_assigned = written.is_none_or(|flag| unsafe { validity::read(bound.root(flag).address, 1) } != 0);
            let room = is_assigned.then(|| bound.root(id));
            // SAFETY: the room of an output is zeroed, and no pointer in it is followed.
            snapshot.push((id, unsafe { contents(room, &self.layouts.roots.layouts[id], &pending, Holds::Room) }?));
        }
        Ok(snapshot)
    }

    /// What the block as written has done.
    ///
    /// # Safety
    /// The block of this call must just have ended, and `outputs` must be where it left values of those types.
    pub(crate) unsafe fn after_block(&self, outputs: impl Iterator<Item = Left>) -> Result<Snapshot, Reason> {
        let nothing = Pending::default();
        // SAFETY: the block has moved none of the values (invariant 12).
        let mut snapshot = unsafe { self.snapshot(&nothing) }?;
        for Left { output, address } in outputs.filter(|left| !self.layouts.uses[left.output].may_vanish) {
            let at = (!address.is_null()).then(|| Located::new(address.cast_mut(), 1, false));
            // SAFETY: the caller's promise, and the block has not moved the value since.
            snapshot
                .push((output, unsafe { contents(at, &self.layouts.roots.layouts[output], &nothing, Holds::Value) }?));
        }
        Ok(snapshot)
    }

    /// # Safety
    /// The values must be live, and no one may write to them meanwhile.
    unsafe fn snapshot(&self, pending: &Pending) -> Result<Snapshot, Reason> {
        // SAFETY: the caller's promise.
        let copy = |&(id, at, layout)| Ok((id, unsafe { contents(Some(at), layout, pending, Holds::Value) }?));
        self.borrowed.iter().map(copy).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Value,
    /// The room of an output, whose vectors have not been made yet.
    Room,
}

/// # Safety
/// As for [`Walk::value`].
unsafe fn contents(
    at: Option<Located>,
    layout: &'static Layout,
    pending: &Pending,
    holds: Holds,
) -> Result<Contents, Reason> {
    let Some(at) = at else { return Ok(Contents::Unassigned) };
    let mut arrays = Vec::new();
    let mut copy = |fields: &str, live: Live| arrays.push(Array::copy(fields, &live));
    // SAFETY: the caller's promise.
    unsafe { Walk { holds, ..Walk::new(pending, &mut copy) }.value("", at, layout) };
    arrays.into_iter().collect::<Result<_, _>>().map(Contents::Arrays)
}

/// Visits each array in a value, with the fields that lead to it.
struct Walk<'a> {
    pending: &'a Pending,
    holds: Holds,
    /// The walk is inside a swapped value, of which no part is swapped too.
    is_redirected: bool,
    visit: &'a mut dyn FnMut(&str, Live),
}

impl<'a> Walk<'a> {
    fn new(pending: &'a Pending, visit: &'a mut dyn FnMut(&str, Live)) -> Self {
        Self { pending, holds: Holds::Value, is_redirected: false, visit }
    }

    /// # Safety
    /// `at` must be a live value with this layout, or if the walk holds a room, zeroed room for one.
    unsafe fn value(&mut self, fields: &str, mut at: Located, layout: &'static Layout) {
        if at.access == Access::Frozen {
            return;
        }
        let was_redirected = self.is_redirected;
        if let Some(address) = self.replacement(at, layout).filter(|_| !was_redirected) {
            (at.address, self.is_redirected) = (address, true);
        }
        at.access = Access::Read;
        // SAFETY: the caller's promise; a replacement is a live value of the same type.
        unsafe {
            match &layout.form {
                _ if layout.is_plain() => (self.visit)(fields, Live::single(at, layout)),
                _ if layout.is_flat() => {}
                Form::Record(record) => self.record(fields, at, record, layout.size),
                Form::Pointer { .. } => self.pointer(fields, at, layout),
                _ if self.holds == Holds::Room => {}
                Form::Grid { .. } => self.grid(fields, at, layout),
                _ => self.rows(fields, at, layout, None),
            }
        }
        self.is_redirected = was_redirected;
    }

    /// Where the value is that a pending swap would put here.
    fn replacement(&self, at: Located, layout: &Layout) -> Option<*mut u8> {
        let start = at.address.addr();
        let mut moves = self.pending.moves.iter().filter(|_| layout.size > 0);
        let (owner, source) = moves.find(|(owner, _)| owner.start <= start && start + layout.size <= owner.end)?;
        Some(source.wrapping_add(start - owner.start))
    }

    /// # Safety
    /// As for [`Self::value`].
    unsafe fn record(&mut self, fields: &str, at: Located, record: &'static Record, size: usize) {
        match record.kind {
            // Which fields an enum has may change, and an iterator is gone after the block.
            _ if record.make.is_some() => return,
            RecordKind::Builtin(Kind::Items(_)) => return,
            RecordKind::Named { ref facts, .. } if self.holds == Holds::Room || facts.is_only_local => return,
            _ => {}
        }
        let own_bytes = at.address.addr()..at.address.addr() + size;
        let Pending { moves, tails } = self.pending;
        let is_half_committed = tails.iter().any(|tail| own_bytes.contains(&tail.vector))
            || (!self.is_redirected && moves.iter().any(|(owner, _)| own_bytes.contains(&owner.start)));
        for field in &record.fields {
            let is_matrix = field.name == offload_jit::Record::GRID;
            // A `Matrix` would answer from its fields as they are, and not as the commit would leave them.
            if is_matrix && is_half_committed {
                continue;
            }
            let fields = if is_matrix { fields.into() } else { format!("{fields}.{}", field.name) };
            // SAFETY: the caller's promise, and the field is the record's own.
            unsafe {
                let address =
                    field.find.map_or(at.address.wrapping_add(field.offset), |find| find(at.address).cast_mut());
                self.value(&fields, Located { address, ..at }, &field.layout);
            }
        }
    }

    /// # Safety
    /// As for [`Self::value`].
    unsafe fn pointer(&mut self, fields: &str, at: Located, layout: &'static Layout) {
        let Form::Pointer { follow, target, vector, .. } = &layout.form else { return };
        let tail = self.pending.tails.iter().find(|tail| vector.is_some() && tail.vector == at.address.addr()).copied();
        // SAFETY: the caller's promise. A room is not followed, and nothing is read of a slice with no elements.
        unsafe {
            match (self.holds, vector) {
                (Holds::Room, None) => {}
                (Holds::Room, Some(_)) => self.rows(fields, Located { length: 0, ..at }, target, tail),
                (Holds::Value, None) => self.value(fields, at.follow(*follow), target),
                (Holds::Value, Some(_)) => self.rows(fields, at.follow(*follow), target, tail),
            }
        }
    }

    /// # Safety
    /// `at` must be a live slice or array with this layout.
    unsafe fn rows(&mut self, fields: &str, at: Located, layout: &'static Layout, tail: Option<Tail>) {
        if let Some(element) = element_of_rows(layout) {
            // SAFETY: the caller's promise, which covers the mirror too.
            let (table, mirror) = unsafe { (Table::new(at, layout, None), at.mirror.map(|mirror| mirror.as_ref())) };
            (self.visit)(fields, Live::table(table, element, mirror, tail));
        }
    }

    /// # Safety
    /// `at` must be a live grid with this layout.
    unsafe fn grid(&mut self, fields: &str, at: Located, layout: &'static Layout) {
        let Form::Grid { grid, element, find, .. } = &layout.form else { return };
        // SAFETY: the caller's promise. A `Matrix` is asked through `&self`, and so frees nothing.
        let found = panic::catch_unwind(AssertUnwindSafe(|| unsafe { at.elements(*find) }));
        let Ok(Some(strided)) = found else { return };
        if element.is_plain() && (strided.is_writable || grid.flavour == Flavour::Matrix) {
            // SAFETY: the grid is live, and has just said where its elements are.
            let table = unsafe { Table::new(at, layout, Some(&strided)) };
            (self.visit)(fields, Live::table(table, element, None, None));
        }
    }
}

/// The plain element of a slice or array, or of its rows if those can change and lie on the host.
fn element_of_rows(layout: &Layout) -> Option<&Layout> {
    let (Form::Slice(element) | Form::Array(element, _)) = &layout.form else { return None };
    match &element.form {
        Form::Pointer { kind: Pointer::Vec | Pointer::Box | Pointer::Mutable, target, .. } => element_of_rows(target),
        _ => element.is_plain().then_some(element),
    }
}
