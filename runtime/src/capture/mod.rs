//! What the macros' expansions use to learn types from rustc and to point at the user's data.

mod device;
mod foreign;
pub(crate) mod layout;
mod library;
pub(crate) mod link;
mod matrix;
mod passage;
mod pointer;
mod probe;
mod records;
pub(crate) mod resolution;
mod shape;
mod slot;
mod validity;
pub(crate) mod walk;

pub use device::{Device, Names, Naming, Registered, trait_origin};
pub use layout::Layout;
pub use link::{Types, types};
pub use matrix::Matrix;
pub use offload_jit::Origin;
pub use passage::{Passage, through};
pub use pointer::{BorrowShared, Output, Reborrow, Unbound, address, frozen_if_temporary};
pub use probe::{Compares, Copies, Gate, owner};
pub use records::{enumeration, field, record};
pub use resolution::{Implements, Inherent, Lacks, NotInherent, Resolution, Unseen, classes, referent, spy};
pub use shape::{Full, Leaf, Level, Shape};
pub use slot::{Attempt, Described, NeverFails, Slot, any, first, mark, mark_ref, same, second};
pub use walk::{outcome, reach, tie, walk};

/// Stands before code that only the type checker needs.
pub fn never() -> ! {
    unreachable!("bug in offload: code that is only for the type checker has run")
}
