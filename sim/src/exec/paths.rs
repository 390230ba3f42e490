//! Where the lanes of a diverged warp are.

use crate::ir::{BlockId, Mask};

/// Lanes that are about to run the same block.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub block: BlockId,
    pub lanes: Mask,
}

/// At most one path for each block, the lowest block last.
#[derive(Debug, Default)]
pub struct Paths(Vec<Path>);

impl Paths {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, block: BlockId, lanes: Mask) {
        match self.0.binary_search_by(|path| block.cmp(&path.block)) {
            _ if lanes == 0 => {}
            Ok(index) => self.0[index].lanes |= lanes,
            Err(index) => self.0.insert(index, Path { block, lanes }),
        }
    }

    pub fn lowest(&self) -> Option<Path> {
        self.0.last().copied()
    }

    /// Removes all paths, the lowest last.
    pub fn drain(&mut self) -> impl Iterator<Item = Path> {
        self.0.drain(..)
    }

    pub fn take_lowest(&mut self, is_ready: impl Fn(&Path) -> bool) -> Option<Path> {
        self.0.iter().rposition(is_ready).map(|index| self.0.remove(index))
    }
}
