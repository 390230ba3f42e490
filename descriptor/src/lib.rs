//! The syntax tree that offload's macros hand to its compiler.
//!
//! A descriptor has resolved names but no types: it refers to slots, which rustc fills.
//! It is a crate of its own so that the macros do not link isl.
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "most nodes mirror Rust's grammar")]

mod mentions;
pub mod methods;
mod options;
mod parts;
mod syntax;

pub use index_vec::{self, IndexVec};
pub use mentions::{Mention, Part, Usage};
pub use options::{Options, Sizes};
pub use syntax::*;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Declares typed indices.
///
/// Those of `index_vec` would give `usize` more operators, and then `n <= i as _` would not compile in any user's crate.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(u32);

        #[allow(dead_code, missing_docs, reason = "not each index needs each of these")]
        impl $name {
            pub const fn new(index: usize) -> Self {
                assert!(index <= u32::MAX as usize, "bug in offload: an index is too large");
                Self(index as u32)
            }

            pub const fn from_raw(raw: u32) -> Self {
                Self(raw)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }

            pub const fn raw(self) -> u32 {
                self.0
            }
        }

        impl $crate::index_vec::Idx for $name {
            fn from_usize(index: usize) -> Self {
                Self::new(index)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Add<usize> for $name {
            type Output = Self;

            fn add(self, count: usize) -> Self {
                Self::new(self.index() + count)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(out)
            }
        }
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
