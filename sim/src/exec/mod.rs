//! Runs a launch: one block after another, and within a block one warp after another, from barrier to barrier.

mod access;
mod async_copy;
mod block;
mod collective;
mod counters;
mod paths;
mod registers;
mod spaces;
mod warp;

pub use counters::Counters;

use self::block::Warps;
use self::spaces::Spaces;
use crate::error::{Fault, FaultKind};
use crate::ir::{Kernel, LANES};
use crate::memory::{Buffer, Clock, Heap};

/// The extents of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
}

impl Shape {
    pub(crate) fn block_threads(&self) -> u32 {
        self.block.into_iter().fold(1, u32::saturating_mul)
    }

    /// `threadIdx` of the thread with this linear index.
    fn thread_at(&self, index: u32) -> [u32; 3] {
        let [width, height, _] = self.block;
        [index % width, index / width % height, index / width / height]
    }
}

/// What outlives a launch: the clock, which the heap's shadow refers to, and storage that is dear to allocate.
#[derive(Debug, Default)]
pub struct Machine {
    clock: Clock,
    warps: Warps,
    shared: Vec<Buffer>,
    parameters: Buffer,
}

/// What the warps of a running block have in common.
struct Context<'a> {
    kernel: &'a Kernel,
    shape: &'a Shape,
    block_index: [u32; 3],
    spaces: Spaces<'a>,
    counters: Counters,
}

/// A fault, as far as a warp knows it.
#[derive(Debug)]
struct LaneFault {
    lane: usize,
    kind: FaultKind,
}

/// A fault, as far as a block knows it.
#[derive(Debug)]
struct ThreadFault {
    thread: u32,
    line: u32,
    kind: FaultKind,
}

impl LaneFault {
    fn at(self, warp: u32, line: u32) -> ThreadFault {
        ThreadFault { thread: warp * LANES as u32 + self.lane as u32, line, kind: self.kind }
    }
}

impl Machine {
    /// The shape is within the device's limits, and `arguments` fills the kernel's parameter space.
    pub fn run(
        &mut self,
        kernel: &Kernel,
        shape: &Shape,
        arguments: &[u8],
        heap: &mut Heap,
        device: usize,
    ) -> Result<Counters, Box<Fault>> {
        let Self { clock, warps, shared, parameters } = self;
        parameters.reset(arguments.len());
        parameters.overwrite(0..arguments.len()).copy_from_slice(arguments);
        shared.resize_with(kernel.shared.len().max(shared.len()), Buffer::default);
        clock.start_launch(shape.block_threads().div_ceil(LANES as u32) as usize);

        let spaces = Spaces { kernel, heap, device, shared, parameters, clock };
        let counters =
            Counters { shared_bytes: (kernel.static_shared_bytes + shape.shared_bytes).into(), ..Counters::default() };
        let mut context = Context { kernel, shape, block_index: [0; 3], spaces, counters };
        let [width, height, depth] = shape.grid;
        for block in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
            context.block_index = block;
            context.spaces.start_block(shape.shared_bytes);
            warps.run_block(&mut context).map_err(|ThreadFault { thread, line, kind }| {
                Box::new(Fault { kernel: kernel.name.clone(), block, thread: shape.thread_at(thread), line, kind })
            })?;
        }
        Ok(context.counters)
    }
}
