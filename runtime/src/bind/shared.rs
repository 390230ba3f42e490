//! The data of a call that runs as a tree. It stays on the processor whose leaf has last written it.
//!
//! Leaves, fetches and the host's code all change the program's memory before the call is sure to succeed. So what they may
//! overwrite is saved first, and is put back for a replay.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use offload_descriptor::{CaptureId, IndexVec};
use offload_jit::program::{Captures, Rows};
use offload_jit::segments::Location;
use offload_jit::{Const, Scalar};
use rangemap::RangeSet;

use super::{Bound, HostMemory, Writes};
use crate::driver::{DevicePtr, DriverError};
use crate::gpu::{Buffer, Current};
use crate::mirror::Mirror;
use crate::reason::Reason;
use crate::room::Room;
use crate::validity::Validity;

pub(crate) struct SharedData<'call> {
    pub(super) bound: &'call Bound<'call>,
    /// Each is filled when its capture is first needed.
    slots: IndexVec<CaptureId, OnceCell<Slot<'call>>>,
    /// For each capture of a leaf, the one whose slot it stands for. The methods here take the latter.
    homes: IndexVec<CaptureId, Cell<CaptureId>>,
    fetched_bytes: Cell<u64>,
}

struct Slot<'call> {
    host: HostMemory<'call>,
    /// It is idle if the capture is a resident array, which has its own.
    mirror: Mirror,
    /// The memory of a capture that the tree has added.
    _room: Option<Room>,
    saved: RefCell<(RangeSet<usize>, Vec<Saved>)>,
}

/// What some bytes of a capture held before the call.
enum Saved {
    OnHost(Range<usize>, Room),
    /// Of a resident array, with its address.
    OnDevice(Range<usize>, Buffer, DevicePtr),
}

impl<'call> SharedData<'call> {
    /// `captures`: how many there are with those that the tree adds.
    pub(crate) fn new(bound: &'call Bound<'call>, captures: usize) -> Result<Self, Reason> {
        bound.check_reads().and_then(|()| bound.check_writes())?;
        let (slots, homes) = (0..captures).map(|capture| (OnceCell::new(), Cell::new(CaptureId::new(capture)))).unzip();
        Ok(Self { bound, slots, homes, fetched_bytes: Cell::new(0) })
    }

    pub(crate) fn home(&self, capture: CaptureId) -> CaptureId {
        self.homes[capture].get()
    }

    pub(crate) fn swap(&self, [first, second]: [CaptureId; 2]) {
        self.homes[first].swap(&self.homes[second]);
    }

    pub(crate) fn fetched_bytes(&self) -> u64 {
        self.fetched_bytes.get()
    }

    fn is_the_regions(&self, capture: CaptureId) -> bool {
        capture.index() < self.bound.layouts.captures.len()
    }

    fn slot(&self, capture: CaptureId, bytes: impl FnOnce() -> Option<u64>) -> Result<&Slot<'call>, Reason> {
        if let Some(slot) = self.slots[capture].get() {
            return Ok(slot);
        }
        let (host, room) = if self.is_the_regions(capture) {
            (self.bound.memory(capture, bytes)?, None)
        } else {
            let room = Room::zeroed(bytes().ok_or(Reason::TOO_LARGE)?)?;
            // SAFETY: the slot keeps the room for as long as anything can reach the memory.
            let host = unsafe { HostMemory::new(room.address(), room.bytes(), true) };
            (HostMemory { writes: Writes::Staged, ..host }, Some(room))
        };
        // SAFETY: the memory is the call's, and from now on is reached only through this slot.
        let mirror = unsafe { Mirror::new(host.address, host.bytes) };
        Ok(self.slots[capture].get_or_init(|| Slot { host, mirror, _room: room, saved: RefCell::default() }))
    }

    pub(super) fn memory(
        &self,
        capture: CaptureId,
        bytes: impl FnOnce() -> Option<u64>,
    ) -> Result<HostMemory<'_>, Reason> {
        let slot = self.slot(capture, bytes)?;
        let writes = if slot.host.is_writable() { Writes::Staged } else { Writes::Forbidden };
        Ok(HostMemory { writes, mirror: Some(slot.mirror()), ..slot.host })
    }

    /// `None` for a capture that is nowhere but on the host so far.
    pub(super) fn mirror(&self, capture: CaptureId) -> Option<&Mirror> {
        let of_resident = || self.is_the_regions(capture).then(|| self.bound.mirror(capture))?;
        self.slots[capture].get().map(Slot::mirror).or_else(of_resident)
    }

    /// What goes to the runtime's own bytes is checked at the end, when it is known how much of it counts.
    pub(super) fn validity(&self, capture: CaptureId) -> Option<&'call Arc<Validity>> {
        self.slots[capture].get().filter(|slot| slot.host.writes == Writes::InPlace)?;
        self.bound.validity(capture)
    }

    /// For a leaf's parameter.
    pub(super) fn read(&self, capture: CaptureId, byte: u64, ty: Scalar) -> Option<Const> {
        let Some(slot) = self.slots[capture].get() else {
            return self.is_the_regions(capture).then(|| self.bound.read(capture, byte, ty))?;
        };
        let fetched = self.fetch(capture, bytes_of(byte, ty));
        fetched.map_err(|reason| self.bound.unreadable.set(Some(reason.into()))).ok()?;
        slot.host.read(byte, ty)
    }

    /// For the host's code.
    pub(crate) fn load(&self, from: Location, ty: Scalar) -> Result<Const, Reason> {
        let value = self.read(from.capture, from.byte, ty);
        self.bound.check_reads()?;
        Ok(value.unwrap_or(Const::zero(ty)))
    }

    pub(crate) fn store(&self, to: Location, value: Const) -> Result<(), Reason> {
        let (slot, bytes) = (self.slot(to.capture, || Some(to.capture_bytes))?, bytes_of(to.byte, value.ty));
        let rows = Rows { offset: to.byte, width: value.ty.bytes(), count: 1, pitch: 0 };
        if !slot.host.is_writable() {
            return Err(Reason::NotExclusive(self.bound.name(to.capture)));
        }
        slot.host.start_of(rows).ok_or_else(|| Reason::bug("a store reaches outside its capture"))?;
        self.fetch(to.capture, bytes.clone())?;
        self.save(to.capture, &bytes, None)?;
        // SAFETY: the bytes lie in a writable capture, and the compiler found a scalar of this type there.
        unsafe { slot.host.write(rows, &value.bits().to_le_bytes()[..bytes.len()]) };
        slot.mirror().distrust_device(&bytes);
        Ok(())
    }

    /// Brings these bytes up to date on the host.
    pub(crate) fn fetch(&self, capture: CaptureId, bytes: Range<usize>) -> Result<(), Reason> {
        let fetched = self.mirror(capture).map_or(Ok(0), |mirror| mirror.fetch_quietly(bytes))?;
        self.fetched_bytes.set(self.fetched_bytes.get() + fetched as u64);
        Ok(())
    }

    /// Keeps what a replay would need of bytes that are about to be written, by the GPU if there is a `driver`.
    pub(crate) fn save(
        &self,
        capture: CaptureId,
        bytes: &Range<usize>,
        driver: Option<&Current>,
    ) -> Result<(), Reason> {
        let Some(slot) = self.slots[capture].get().filter(|slot| slot.host.writes == Writes::InPlace) else {
            return Ok(());
        };
        let (ranges, pieces) = &mut *slot.saved.borrow_mut();
        for gap in ranges.gaps(bytes).collect::<Vec<_>>() {
            pieces.push(match driver.filter(|_| slot.mirror().has_sole_copy_in(&gap)) {
                Some(driver) => {
                    let (base, copy) =
                        (slot.mirror().send(driver, std::slice::from_ref(&gap), &mut 0)?, driver.buffer(gap.len())?);
                    driver.copy_within(copy.ptr(), base.offset(gap.start), gap.len())?;
                    Saved::OnDevice(gap.clone(), copy, base)
                }
                None => {
                    self.fetch(capture, gap.clone())?;
                    let copy = Room::zeroed(gap.len() as u64)?;
                    // SAFETY: the callers have found the bytes to lie in the capture.
                    unsafe { copy.address().copy_from_nonoverlapping(slot.host.address.add(gap.start), gap.len()) };
                    Saved::OnHost(gap.clone(), copy)
                }
            });
            ranges.insert(gap);
        }
        Ok(())
    }

    /// Brings the results to the host, and commits them. After an error the call must be undone.
    pub(crate) fn commit(&self) -> Result<(), Reason> {
        let on_host = self
            .slots
            .iter_enumerated()
            .filter(|&(id, slot)| self.is_the_regions(id) && slot.get().is_some_and(|slot| slot.host.mirror.is_none()));
        let (vectors, others): (Vec<_>, Vec<_>) =
            on_host.map(|(id, _)| id).partition(|&id| self.bound.count_of(id).is_some());
        others.into_iter().try_for_each(|id| self.fetch(id, 0..usize::MAX))?;
        vectors.into_iter().try_for_each(|id| self.fetch(id, 0..self.bound.added_bytes(id).unwrap_or(0)))?;
        self.bound.check_results()?;
        // SAFETY: the writes were checked at the start, and the host has all that a whole run of the region leaves.
        unsafe { self.bound.commit() };
        Ok(())
    }

    /// Leaves the program's memory as it was before the call.
    pub(crate) fn undo(&self) {
        for slot in self.slots.iter().filter_map(OnceCell::get) {
            slot.saved.take().1.iter().for_each(|saved| slot.restore(saved));
        }
    }
}

impl Slot<'_> {
    fn mirror(&self) -> &Mirror {
        self.host.mirror.unwrap_or(&self.mirror)
    }

    fn restore(&self, saved: &Saved) {
        match saved {
            Saved::OnHost(bytes, copy) => {
                // SAFETY: the capture is exclusive, no kernel is running, and these are the bytes that were there.
                unsafe { self.host.address.add(bytes.start).copy_from_nonoverlapping(copy.address(), bytes.len()) };
                self.mirror().forget_on_device(bytes.clone());
            }
            Saved::OnDevice(bytes, copy, base) => {
                let restore = || -> Result<(), DriverError> {
                    let driver = copy.gpu.enter()?;
                    driver.copy_within(base.offset(bytes.start), copy.ptr(), bytes.len()).and_then(|()| driver.wait())
                };
                let _ = copy.gpu.insist(restore).inspect_err(|error| copy.gpu.give_up(error));
                self.mirror().commit(bytes.clone(), None);
            }
        }
    }
}

fn bytes_of(byte: u64, ty: Scalar) -> Range<usize> {
    byte as usize..(byte as usize).saturating_add(ty.bytes() as usize)
}
