//! Presents the caller's data as the contiguous memories that the compiler asked for, and takes results back.
//!
//! What is not contiguous is packed into staging, but only once the call has chosen to leave the host. The lowering
//! never follows a pointer in an output, so zeroed room is never taken for one. `docs/internals/safety.md` numbers the invariants
//! that the comments cite.

mod commit;
mod data;
mod matrices;
mod memory;
mod peek;
mod results;
mod route;
mod shared;
mod snapshot;
mod staging;
mod subjects;
mod table;
mod trial;
mod uses;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use offload_descriptor::{CaptureId, IndexVec, OuterId, Role};
use offload_jit::program::Captures;
use offload_jit::{Capture, Const, Scalar, TypedRegion, View};

use crate::capture::Unbound;
use crate::capture::layout::{Form, Located, Strided};
use crate::capture::link::Roots;
use crate::mirror::Mirror;
use crate::reason::Reason;
use crate::validity::Validity;
pub(crate) use data::Data;
use matrices::Matrix;
pub(crate) use memory::{HostMemory, Writes};
pub(crate) use peek::Peek;
use route::Route;
pub(crate) use shared::SharedData;
pub(crate) use snapshot::{Array, Contents, Snapshot};
use staging::Staging;
pub(crate) use subjects::{Left, Subjects};
pub(crate) use table::RowsApart;
use table::Table;
pub(crate) use trial::Trial;
use uses::Use;

/// How to find each capture of one site.
#[derive(Debug)]
pub(crate) struct Layouts {
    captures: IndexVec<CaptureId, Routed>,
    roots: Roots,
    matrices: Vec<Matrix>,
    uses: IndexVec<OuterId, Use>,
}

#[derive(Debug)]
struct Routed {
    capture: Capture,
    route: Route,
    /// The values of [`View::Owners`].
    owners: Vec<Route>,
    /// Of its root. That of a constant is `Shared`.
    role: Role,
    /// Of its elements, if the region writes them and some bytes make none.
    validity: Option<Arc<Validity>>,
    /// Of an element that the region adds to a `Vec`, as a device sees it.
    element_bytes: usize,
    /// Its number among the matrices.
    matrix: Option<usize>,
}

impl Layouts {
    pub(crate) fn new(
        captures: &IndexVec<CaptureId, Capture>,
        roots: Roots,
        typed: &TypedRegion,
    ) -> Result<Self, Reason> {
        let (outers, mut uses) = (&typed.region.code.outers, uses::all(typed, &roots));
        let routed = |capture: &Capture| {
            let owners = if let View::Owners(owners) = &capture.view { &owners[..] } else { &[] };
            let owners = owners.iter().map(|owner| Route::new(&owner.path, &roots, outers)).collect::<Option<_>>()?;
            let route = Route::new(&capture.path, &roots, outers)?;
            let role = outers.get(route.root).map_or(Role::Shared, |outer| outer.role);
            let gets_values = capture.is_written && !matches!(capture.view, View::Count | View::Owners(_));
            let element = route.layout.element();
            let validity = if gets_values { Validity::of(&element.packed()).map(Arc::new) } else { None };
            let element_bytes = route.layout.vector_element().map_or(0, |element| element.packed().size);
            let mut capture = capture.clone();
            // The compiler takes these for plain memory, but they must be gathered first.
            if capture.view == View::Direct && (element.needs_packing() || route.may_be_absent()) {
                capture.view = View::Table;
            }
            Some(Routed { route, owners, role, validity, element_bytes, matrix: None, capture })
        };
        let captures: Option<IndexVec<_, _>> = captures.iter().map(routed).collect();
        let mut captures = captures.ok_or_else(|| Reason::bug("a capture's path does not fit its type"))?;
        for routed in captures.iter().filter(|routed| routed.capture.is_written) {
            routed.check_permission(&uses)?;
        }
        // Verification cannot see an output that only the commit puts together.
        for routed in captures.iter().filter(|routed| matches!(routed.capture.view, View::Made { .. })) {
            uses[routed.route.root].may_vanish = true;
        }
        let matrices = matrices::all(&captures, &roots, outers)?;
        for routed in &mut captures {
            routed.matrix = matrices.iter().position(|matrix| matrix.path == routed.capture.path);
        }
        Ok(Self { captures, roots, matrices, uses })
    }
}

impl Routed {
    /// The expansion borrows with `&` what it does not see written. Such a borrow is written through only where the
    /// block itself could have taken `&mut`.
    fn check_permission(&self, uses: &IndexVec<OuterId, Use>) -> Result<(), Reason> {
        let may_change = |route: &Route| uses.iter().any(|own| own.may_change && own.place.meets(&route.place));
        if matches!(self.role, Role::Output { .. }) || self.owners.iter().chain([&self.route]).all(may_change) {
            Ok(())
        } else {
            Err(Reason::NotExclusive(self.capture.name.clone()))
        }
    }
}

/// The captures of one call.
pub(crate) struct Bound<'call> {
    outers: &'call [Unbound],
    layouts: &'call Layouts,
    /// The elements of each matrix. After an error, all of them count as empty.
    matrices: Result<Vec<Strided>, Box<Reason>>,
    staging: OnceCell<IndexVec<CaptureId, OnceCell<Staging>>>,
    /// Why a value that was asked for could not be read.
    unreadable: Cell<Option<Box<Reason>>>,
    /// See [`Trial`].
    is_on_trial: Cell<bool>,
}

impl<'call> Bound<'call> {
    /// # Safety
    /// The outers must have the types that `layouts` was made from, and be borrowed for `'call`.
    #[inline]
    pub(crate) unsafe fn new(outers: &'call [Unbound], layouts: &'call Layouts) -> Self {
        let mut bound = Self {
            outers,
            layouts,
            matrices: Ok(Vec::new()),
            staging: OnceCell::new(),
            unreadable: Cell::new(None),
            is_on_trial: Cell::new(false),
        };
        if !layouts.matrices.is_empty() {
            // SAFETY: the roots are live, and no other route has been walked (invariant 8).
            let survey = |matrix: &Matrix| unsafe { matrix.survey(|root| bound.root(root)) }.map_err(Box::new);
            bound.matrices = layouts.matrices.iter().map(survey).collect();
        }
        bound
    }

    /// The same captures without all that a failed run has left in the runtime's own memory, for another run.
    pub(crate) fn afresh(&self) -> Self {
        for (_, Routed { capture, route, role, .. }) in self.written() {
            if capture.view == View::Direct && matches!(role, Role::Output { .. }) {
                let room = self.direct(route);
                // SAFETY: an output's room is the expansion's own, and started as zeros.
                unsafe { room.address.write_bytes(0, room.bytes) };
            }
        }
        // SAFETY: this was made from the same.
        unsafe { Self::new(self.outers, self.layouts) }
    }

    /// Fails if a value that was asked for is not what the loop would read.
    pub(crate) fn check_reads(&self) -> Result<(), Reason> {
        if let Err(reason) = &self.matrices {
            return Err((**reason).clone());
        }
        self.unreadable.take().map_or(Ok(()), |reason| Err(*reason))
    }

    /// What the elements that a device writes to a capture must satisfy.
    pub(crate) fn validity(&self, capture: CaptureId) -> Option<&'call Arc<Validity>> {
        self.layouts.captures[capture].validity.as_ref()
    }

    /// The mirror of a resident array.
    pub(crate) fn mirror(&self, capture: CaptureId) -> Option<&Mirror> {
        let Routed { capture, route, .. } = &self.layouts.captures[capture];
        (capture.view == View::Direct).then(|| self.direct(route).mirror)?
    }

    /// Whether a CPU's kernels may store straight into the program's own memory.
    pub(crate) fn may_be_written_in_place(&self, capture: CaptureId) -> bool {
        let Routed { capture, role, .. } = &self.layouts.captures[capture];
        matches!(capture.view, View::Direct | View::Table) && !matches!(role, Role::Output { .. })
    }

    pub(crate) fn name(&self, capture: CaptureId) -> String {
        self.layouts.captures[capture].capture.name.clone()
    }

    #[inline(always)]
    fn root(&self, root: OuterId) -> Located {
        match self.outers.get(root.index()) {
            Some(outer) => outer.located(),
            None => self.layouts.roots.constants[root.index() - self.outers.len()].located(),
        }
    }

    #[inline(always)]
    fn locate(&self, route: &Route) -> Located {
        // SAFETY: `new` was promised that the root is live, and the module's note covers outputs.
        unsafe { route.walk(self.root(route.root)) }
    }

    #[inline]
    fn table(&self, capture: CaptureId) -> Table<'_> {
        let Routed { route, matrix, .. } = &self.layouts.captures[capture];
        let surveyed = matrix.and_then(|number| self.matrices.as_ref().ok()?.get(number));
        // SAFETY: the value is borrowed for the call, and only the end of the commit moves any.
        unsafe { Table::new(self.locate(route), &route.layout, surveyed) }
    }

    /// The bytes of the value at the end of a route.
    #[inline(always)]
    fn direct(&self, route: &Route) -> HostMemory<'_> {
        let at = self.locate(route);
        let bytes =
            if let Form::Slice(element) = &route.layout.form { at.length * element.size } else { route.layout.size };
        // SAFETY: the value is borrowed for the call, and the mirror is a part of it.
        unsafe {
            HostMemory {
                mirror: at.mirror.map(|mirror| mirror.as_ref()),
                ..HostMemory::new(at.address, bytes, at.is_writable())
            }
        }
    }

    /// The data of a capture. Where the region makes that, `bytes` says how much room it needs.
    #[inline(always)]
    pub(crate) fn memory(
        &self,
        capture: CaptureId,
        bytes: impl FnOnce() -> Option<u64>,
    ) -> Result<HostMemory<'_>, Reason> {
        let routed = &self.layouts.captures[capture];
        if routed.capture.view != View::Direct {
            return self.stage(capture, bytes);
        }
        let memory = self.direct(&routed.route);
        let is_output = matches!(routed.role, Role::Output { .. });
        Ok(if is_output && memory.is_writable() { HostMemory { writes: Writes::Staged, ..memory } } else { memory })
    }

    #[inline(never)]
    fn stage(&self, capture: CaptureId, bytes: impl FnOnce() -> Option<u64>) -> Result<HostMemory<'_>, Reason> {
        let routed = &self.layouts.captures[capture];
        let all = self.staging.get_or_init(|| self.layouts.captures.iter().map(|_| OnceCell::new()).collect());
        let staging = match all[capture].get() {
            Some(staging) => staging,
            None => {
                let is_room = matches!(routed.role, Role::Output { .. });
                let staging =
                    Staging::new(self.table(capture), &routed.capture, &routed.route.layout, is_room, bytes())?;
                all[capture].get_or_init(|| staging)
            }
        };
        Ok(staging.memory())
    }

    /// Where the rows of a table lie. `None` once they have been packed, since the commit would copy those back.
    pub(crate) fn rows_apart(&self, table: CaptureId) -> Option<RowsApart> {
        let View::RowsApart(rank) = self.layouts.captures.get(table + 1)?.capture.view else { return None };
        let is_packed = self.layouts.captures[table].capture.is_written && self.staged(table).is_some();
        if is_packed { None } else { self.table(table).rows_apart(rank) }
    }

    /// Whether the capture is an output that this run has not assigned.
    fn is_left_out(&self, capture: CaptureId) -> bool {
        let Role::Output { written: Some(flag) } = self.layouts.captures[capture].role else { return false };
        // SAFETY: a flag's room is a byte that starts as zero.
        unsafe { crate::validity::read(self.root(flag).address, 1) == 0 }
    }

    fn staged(&self, capture: CaptureId) -> Option<&Staging> {
        self.staging.get()?[capture].get()
    }
}

impl Captures for Bound<'_> {
    #[inline]
    fn length(&self, id: CaptureId) -> u64 {
        let Routed { capture, route, .. } = &self.layouts.captures[id];
        match capture.view {
            View::Extent(dimension) => self.table(id).extent(dimension) as u64,
            View::Order => self.table(id).order(),
            View::EvenRows(dimension) => self.table(id).has_even_rows(dimension).into(),
            // The capture of the table itself comes just before.
            View::RowsApart(_) => self.rows_apart(CaptureId::new(id.index() - 1)).map_or(0, |rows| rows.step as u64),
            _ => self.locate(route).length as u64,
        }
    }

    #[inline]
    fn read(&self, id: CaptureId, byte: u64, ty: Scalar) -> Option<Const> {
        let Routed { capture, route, .. } = &self.layouts.captures[id];
        let failed = |reason: Reason| self.unreadable.set(Some(reason.into()));
        match capture.view {
            View::Direct => {
                let memory = self.direct(route);
                if let Some(mirror) = memory.mirror {
                    let bytes = byte as usize..(byte as usize).saturating_add(ty.bytes() as usize);
                    mirror.try_fetch(bytes).map_err(|error| failed(error.into())).ok()?;
                }
                memory.read(byte, ty)
            }
            // `grid[0].len()` is a common size, and a small loop must not pay for packing.
            View::Lengths(1) => {
                let row = self.table(id).row(usize::try_from(byte / ty.bytes()).ok()?)?;
                Some(Const::from_bits(ty, row.extent(0) as u64))
            }
            _ => self.memory(id, || Some(0)).map_err(failed).ok()?.read(byte, ty),
        }
    }
}
