//! What the macros' expansions use to learn types from rustc and to point at the user's data.

mod device;
mod foreign;
pub(crate) mod layout;
mod library;
pub(crate) mod link;
mod matrix;
mod pointer;
mod probe;
mod records;
mod shape;
mod slot;

pub use device::{Called, Device, Registered};
pub use layout::Layout;
pub use link::{Types, types};
pub use matrix::Matrix;
pub use pointer::{Output, Reborrow, Unbound};
pub use probe::{Compares, Copies, Gate, NumberProbe, owner};
pub use records::{enumeration, field, record};
pub use shape::{Full, Leaf, Level, Shape};
pub use slot::{Described, Slot, any, mark, mark_ref, second};
