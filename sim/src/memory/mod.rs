//! Memory that remembers which bytes were written, and who touched them last.

mod buffer;
mod clock;
mod heap;
mod shadow;

pub use buffer::{Buffer, POISON};
pub use clock::Clock;
pub use heap::{Heap, Owner, Touch};

/// The ways to touch memory, as far as races go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A plain load.
    Read,
    /// Any store.
    Write,
    /// `atom` or `red`.
    Atomic,
    /// A volatile, relaxed or acquiring load, which may watch a value that atomics change.
    Poll,
}

impl AccessKind {
    pub(crate) fn is_load(self) -> bool {
        matches!(self, Self::Read | Self::Poll)
    }

    fn conflicts(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::Write, Self::Atomic],
            Self::Write => &[Self::Write, Self::Read, Self::Atomic, Self::Poll],
            Self::Atomic => &[Self::Write, Self::Read],
            Self::Poll => &[Self::Write],
        }
    }
}

impl std::fmt::Display for AccessKind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic",
            Self::Poll => "volatile read",
        })
    }
}
