//! The syntax tree that offload's macros hand to its compiler.
//!
//! A descriptor has resolved names but no types: it refers to slots, which rustc fills.
//! It is a crate of its own so that the macros do not link isl.
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "most nodes mirror Rust's grammar")]

mod mentions;
pub mod methods;
mod options;
mod syntax;

pub use index_vec::{self, IndexVec};
pub use mentions::{Mention, Part, Usage};
pub use options::{Options, Sizes};
pub use syntax::*;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Declares typed indices.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $crate::index_vec::define_index_type! { $(#[$doc])* pub struct $name = u32; }
    )*};
}

ids! {
    /// A variable, constant or field path from outside the region.
    OuterId,
    /// A piece of the host's data that the compiled region uses.
    CaptureId,
    /// Code that `break`, `continue` or `return` can leave.
    ExitId,
    /// A variable bound inside the region.
    LocalId,
    /// A type that rustc infers.
    SlotId,
    /// A place in the user's source.
    SpanId,
}

/// Where a piece of syntax starts. Kept apart from the tree, so that moving code does not miss the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The bytes that a macro embeds in the user's program.
pub fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    postcard::to_allocvec(value).expect("descriptors hold only types that postcard can write")
}

/// Reads what [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
