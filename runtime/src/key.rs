//! The names of cached things, and where a call found them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A hash of everything that an entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key(pub(crate) [u8; 32]);

impl Key {
    pub(crate) fn of(parts: &impl Serialize) -> Self {
        Self(blake3::hash(&offload_descriptor::encode(&(env!("CARGO_PKG_VERSION"), parts))).into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from_bytes(self.0).fmt(out)
    }
}

/// Where a call found what it needed, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Memory,
    Disk,
    Miss,
}

impl Origin {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Disk => "disk",
            Self::Miss => "miss",
        }
    }
}
