//! What the macros' expansions use to learn types from rustc and to point at the user's data.

mod catalogue;
mod device;
mod enrolment;
mod foreign;
pub(crate) mod layout;
mod library;
pub(crate) mod link;
mod long;
mod matrix;
mod objects;
pub(crate) mod packing;
mod passage;
mod pointer;
mod primitives;
mod probe;
mod records;
pub(crate) mod resolution;
mod shape;
mod slot;
mod standard;
mod validity;
mod variants;
pub(crate) mod walk;

pub use catalogue::RegisteredType;
pub use device::{Device, Names, Naming, Registered, SettlingMethods, Wanted, trait_origin, with_parameters};
pub use enrolment::{Compile, Enrolled, NothingToCompile, Shown, enrol, enrol_closure};
pub use layout::Layout;
pub use link::{Types, types};
pub use objects::{Identified, NoObject, objects};
pub use offload_jit::{Origin, Overflow};
pub use passage::{Passage, through};
pub use pointer::{BorrowShared, Output, Reborrow, Unbound, address, frozen_if_temporary};
pub use probe::{Compares, Copies, Gate, owner};
pub use records::{Derived, enumeration, field, record, unless_inside_itself};
pub use resolution::{Implements, Inherent, Lacks, NotInherent, Resolution, Unseen, classes, referent, spy};
pub use shape::{Above, Full, Leaf, Level, Shape};
pub use slot::{Attempt, Described, NeverFails, Slot, any, first, mark, mark_ref, same, second};
pub use variants::variants;
pub use walk::{outcome, reach, tie, walk};

/// Stands before code that only the type checker needs.
pub fn never() -> ! {
    unreachable!("bug in offload: code that is only for the type checker has run")
}
