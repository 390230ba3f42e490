//! What `#![...]` on a region's first lines can set.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// Floating-point operations may be fused and sums reordered.
    pub reassociate: bool,
    /// The loops keep the order in which they are written.
    pub original_order: bool,
    /// Sizes for every kernel of the region.
    pub sizes: Sizes,
    /// Sizes for single kernels, by their number in launch order.
    pub kernels: BTreeMap<u32, Sizes>,
}

/// Lists run x, y, z. A size that is left out is the compiler's to choose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    /// Iterations that one block covers.
    pub tile: Vec<u32>,
    /// Threads of a block.
    pub block: Vec<u32>,
    /// The most blocks to launch.
    pub grid: Vec<u32>,
    /// The most shared memory for a block, in bytes.
    pub shared_memory: Option<u32>,
}

impl Options {
    /// The sizes of one kernel: its own, and the region's where it has none.
    pub fn sizes_of(&self, kernel: u32) -> Sizes {
        let Some(own) = self.kernels.get(&kernel) else { return self.sizes.clone() };
        let or_region = |own: &Vec<u32>, region: &Vec<u32>| if own.is_empty() { region } else { own }.clone();
        Sizes {
            tile: or_region(&own.tile, &self.sizes.tile),
            block: or_region(&own.block, &self.sizes.block),
            grid: or_region(&own.grid, &self.sizes.grid),
            shared_memory: own.shared_memory.or(self.sizes.shared_memory),
        }
    }
}
