//! How a region sees a resident array.

use std::ptr::NonNull;

use offload_jit::{Class, Pointer};

use super::Resident;
use crate::capture::layout::{Form, Layout, Located};
use crate::capture::resolution::classified;
use crate::capture::walk::Holder;
use crate::capture::{Level, Shape, reach};

classified!([T] Resident<T> => Class::Buffer,);

impl<T> Holder<reach::Slices> for Resident<T> {
    type Target = [T];
}

// SAFETY: a resident array points to a slice, and its binding names the mirror that guards it.
unsafe impl<L: Level, T: Shape<L::Inner>> Shape<L> for Resident<T> {
    fn layout() -> Layout {
        let follow = |address: *mut u8, _| {
            // SAFETY: a `Follow` is given a live value.
            let this = unsafe { &*address.cast::<Self>() };
            Located { mirror: Some(NonNull::from(&this.mirror)), ..Located::new(this.mirror.host(), this.len(), true) }
        };
        let target = <[T] as Shape<L>>::layout().into();
        Layout {
            size: size_of::<Self>(),
            form: Form::Pointer { kind: Pointer::Resident, target, follow, vector: None },
        }
    }
}
