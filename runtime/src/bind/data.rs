//! The data that one program works on.

use std::sync::Arc;

use offload_descriptor::CaptureId;
use offload_jit::program::Captures;
use offload_jit::{Const, Scalar};

use super::{Bound, HostMemory, SharedData};
use crate::mirror::Mirror;
use crate::reason::Reason;
use crate::validity::Validity;

#[derive(Clone, Copy)]
pub(crate) enum Data<'call> {
    /// The program is the whole call, and so ends in the commit.
    Whole(&'call Bound<'call>),
    /// To a leaf, each capture is like a resident array that needs no saving.
    Leaf(&'call SharedData<'call>),
}

impl<'call> Data<'call> {
    /// `None` for a leaf, whose tree checks and commits for it.
    #[inline(always)]
    pub(crate) fn whole(self) -> Option<&'call Bound<'call>> {
        if let Self::Whole(bound) = self { Some(bound) } else { None }
    }

    /// See [`Bound::memory`].
    #[inline(always)]
    pub(crate) fn memory(
        self,
        capture: CaptureId,
        bytes: impl FnOnce() -> Option<u64>,
    ) -> Result<HostMemory<'call>, Reason> {
        match self {
            Self::Whole(bound) => bound.memory(capture, bytes),
            Self::Leaf(shared) => shared.memory(shared.home(capture), bytes),
        }
    }

    pub(crate) fn mirror(self, capture: CaptureId) -> Option<&'call Mirror> {
        match self {
            Self::Whole(bound) => bound.mirror(capture),
            Self::Leaf(shared) => shared.mirror(shared.home(capture)),
        }
    }

    pub(crate) fn validity(self, capture: CaptureId) -> Option<&'call Arc<Validity>> {
        match self {
            Self::Whole(bound) => bound.validity(capture),
            Self::Leaf(shared) => shared.validity(shared.home(capture)),
        }
    }

    #[inline(always)]
    pub(crate) fn check_reads(self) -> Result<(), Reason> {
        self.bound().check_reads()
    }

    /// Of one of the region's own captures.
    pub(crate) fn name(self, capture: CaptureId) -> String {
        self.bound().name(capture)
    }

    #[inline(always)]
    fn bound(self) -> &'call Bound<'call> {
        match self {
            Self::Whole(bound) => bound,
            Self::Leaf(shared) => shared.bound,
        }
    }
}

impl Captures for Data<'_> {
    #[inline]
    fn length(&self, capture: CaptureId) -> u64 {
        self.bound().length(capture)
    }

    #[inline]
    fn read(&self, capture: CaptureId, byte: u64, ty: Scalar) -> Option<Const> {
        match self {
            Self::Whole(bound) => bound.read(capture, byte, ty),
            Self::Leaf(shared) => shared.read(shared.home(capture), byte, ty),
        }
    }
}
