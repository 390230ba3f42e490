//! Runs a launch: one block after another, and within a block one warp after another, from barrier to barrier.

mod access;
mod async_copy;
mod block;
mod collective;
mod convergence;
mod counters;
mod paths;
mod registers;
mod spaces;
mod warp;

pub use counters::Counters;

use self::block::Warps;
use self::spaces::Spaces;
use crate::cubin::bank;
use crate::error::{Fault, FaultKind};
use crate::ir::{Code, Kernel, LANES};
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
}

/// All indices within these extents, x fastest.
fn indices([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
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
    /// `threadIdx` of each thread.
    threads: &'a [[u32; 3]],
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
        fill_parameters(parameters, kernel, shape, arguments);
        shared.resize_with(kernel.shared.len().max(shared.len()), Buffer::default);
        clock.start_launch(shape.block_threads().div_ceil(LANES as u32) as usize);

        let spaces = Spaces { kernel, heap, device, shared, parameters, clock };
        let counters =
            Counters { shared_bytes: (kernel.static_shared_bytes + shape.shared_bytes).into(), ..Counters::default() };
        let threads: Vec<_> = indices(shape.block).collect();
        let mut context = Context { kernel, shape, threads: &threads, block_index: [0; 3], spaces, counters };
        for block in indices(shape.grid) {
            context.block_index = block;
            context.spaces.start_block(shape.shared_bytes);
            warps.run_block(&mut context).map_err(|ThreadFault { thread, line, kind }| {
                let thread = threads[thread as usize];
                Box::new(Fault { kernel: kernel.name.clone(), code: kernel.code, block, thread, line, kind })
            })?;
        }
        Ok(context.counters)
    }
}

fn fill_parameters(space: &mut Buffer, kernel: &Kernel, shape: &Shape, arguments: &[u8]) {
    let first = kernel.parameters.first().map_or(0, |first| first.start as usize);
    match kernel.code {
        Code::Ptx => space.reset(arguments.len()),
        Code::Cubin => {
            // Machine code may load a narrow last parameter as a whole word.
            space.reset(arguments.len().max(bank::PARAMETERS).next_multiple_of(size_of::<u64>()));
            space.overwrite(bank::PARAMETERS..space.len()).fill(0);
            for (offset, word) in bank::driver_words(shape, kernel.local_bytes) {
                space.overwrite(offset..offset + size_of::<u32>()).copy_from_slice(&word.to_le_bytes());
            }
        }
    }
    space.overwrite(first..arguments.len()).copy_from_slice(&arguments[first..]);
}
