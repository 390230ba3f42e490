//! Lengths and numbers that are read in a few instructions, since every call of a small loop does so.

use offload_descriptor::CaptureId;
use offload_jit::{Scalar, View};

use super::Layouts;
use crate::capture::Unbound;
use crate::capture::layout::{Form, Hop, Located};

/// The way to a slice's length or to a whole `usize` or the like. No resident array holds either.
#[derive(Debug)]
pub(crate) struct Peek {
    outer: usize,
    hops: Box<[Hop]>,
    is_length: bool,
}

impl Layouts {
    /// Without a type, the capture's length. `None` where it takes a whole [`super::Bound`] to find the value.
    pub(crate) fn peek(&self, capture: CaptureId, scalar: Option<Scalar>) -> Option<Peek> {
        let routed = &self.captures[capture];
        let is_word =
            |ty: Scalar| matches!(routed.route.layout.form, Form::Scalar(own) if own == ty && ty.bits() == 64);
        (routed.capture.view == View::Direct && scalar.is_none_or(is_word)).then(|| Peek {
            outer: routed.route.root.index(),
            hops: routed.route.hops.clone().into(),
            is_length: scalar.is_none(),
        })
    }
}

impl Peek {
    /// `None` if the way starts at a constant.
    ///
    /// # Safety
    /// The outers must be live, and have the types of the layouts that this was made from.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, outers: &[Unbound]) -> Option<u64> {
        // Only these two, which stay in registers.
        let Located { mut address, mut length, .. } = outers.get(self.outer)?.located();
        for hop in &self.hops {
            // SAFETY: the caller's promise; each hop was taken from the layout of the value that it is given.
            unsafe {
                match *hop {
                    Hop::Follow(follow) => Located { address, length, .. } = follow(address, false),
                    Hop::Offset(bytes) => address = address.add(bytes),
                    Hop::Find(find) => address = find(address).cast_mut(),
                    Hop::IntoVariant(_) | Hop::IntoObject(..) => return None,
                }
            }
        }
        // SAFETY: the way ends at a scalar of this size.
        Some(if self.is_length { length as u64 } else { unsafe { address.cast::<u64>().read_unaligned() } })
    }
}
