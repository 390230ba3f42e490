//! Constant bank 0 on sm_90: what the driver tells a kernel about its launch, and then the kernel's parameters.

use crate::exec::Shape;
use crate::ir::Space;

/// Where the parameters start.
pub const PARAMETERS: usize = 0x210;

const BLOCK_SIZE: usize = 0x0;
const GRID_SIZE: usize = 0xc;
const SHARED_WINDOW: usize = 0x18;
const LOCAL_WINDOW: usize = 0x20;
const STACK_TOP: usize = 0x28;
const DYNAMIC_SHARED_BYTES: usize = 0x2c;
/// Says how to cache global accesses, which changes no value.
const ACCESS_DESCRIPTOR: usize = 0x208;

/// The words that the simulator knows, by their offsets. A read of any other is reported as uninitialised.
pub fn driver_words(shape: &Shape, stack_bytes: u32) -> impl Iterator<Item = (usize, u32)> {
    let halves = |value: u64| vec![value as u32, (value >> 32) as u32];
    let window = |space: Space| halves(space.window().unwrap_or(0));
    let runs = [
        (BLOCK_SIZE, shape.block.to_vec()),
        (GRID_SIZE, shape.grid.to_vec()),
        (SHARED_WINDOW, window(Space::Shared)),
        (LOCAL_WINDOW, window(Space::Local)),
        (STACK_TOP, vec![stack_bytes]),
        (DYNAMIC_SHARED_BYTES, vec![shape.shared_bytes]),
        (ACCESS_DESCRIPTOR, halves(0)),
    ];
    runs.into_iter().flat_map(|(start, words)| (start..).step_by(size_of::<u32>()).zip(words))
}
