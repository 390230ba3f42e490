//! What the expansion of `offload!` uses to learn types from rustc and to point at the user's data.

mod pointer;
mod probe;
mod shape;
mod slot;

pub use pointer::{Exclusive, Output, PassedMut, PassedRef, Unbound, exclusive, shared};
pub use probe::{Gate, owner};
pub use shape::{Binding, Full, Leaf, Level, Shape, field, record};
pub use slot::{Captured, Slot, mark, mark_ref};
