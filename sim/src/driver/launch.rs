//! Launches, and the limits that they must keep.

use std::time::Duration;

use super::objects::Function;
use super::{Driver, Handle};
use crate::error::{Error, LaunchProblem};
use crate::exec::{Counters, Shape};
use crate::ir::{Kernel, LANES};
use crate::{limits, report};

impl Driver {
    /// `cuLaunchKernel`. `argument` is called with the index of each parameter and the bytes to fill for it.
    pub fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        argument: impl FnMut(usize, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Counters, Error> {
        self.launch_as(false, function, shape, argument)
    }

    pub(super) fn launch_as(
        &mut self,
        is_in_graph: bool,
        function: Handle,
        shape: Shape,
        mut argument: impl FnMut(usize, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Counters, Error> {
        let device = self.current_device()?;
        let (free_bytes, _) = self.memory_info()?;
        let function = self.objects.functions.get(device, function)?;
        let kernel = &function.kernel;
        check_limits(function, &shape).map_err(|problem| Error::Launch(kernel.name.clone(), problem))?;
        let reserve = &mut self.devices[device].local_reserve_bytes;
        if kernel.local_reserve_bytes() > *reserve + free_bytes {
            return Err(Error::OutOfMemory);
        }
        *reserve = kernel.local_reserve_bytes().max(*reserve);
        let mut arguments = vec![0; kernel.parameter_space_bytes() as usize];
        for (index, range) in kernel.parameters.iter().enumerate() {
            argument(index, &mut arguments[range.start as usize..range.end as usize])?;
        }
        let counters = self.machine.run(kernel, &shape, &arguments, &mut self.heap, device).map_err(|fault| {
            let is_sticky = fault.kind.is_sticky();
            let error = Error::Fault(fault);
            self.devices[device].sticky = is_sticky.then(|| error.status());
            error
        })?;
        if self.settings.watchdog.is_some_and(|limit| least_time(&shape, &counters) > limit) {
            let error = Error::Timeout(kernel.name.clone());
            self.devices[device].sticky = Some(error.status());
            return Err(error);
        }
        if let Some(path) = &self.settings.report {
            report::launch(path, kernel, &shape, is_in_graph, &counters);
        }
        Ok(counters)
    }
}

impl Kernel {
    /// The largest block for which a multiprocessor has registers.
    pub(super) fn threads_that_fit(&self) -> u32 {
        let of_warp = self.hardware_registers.unwrap_or(1).next_multiple_of(limits::REGISTER_GRAIN) * LANES as u32;
        let warps = limits::MULTIPROCESSOR_REGISTERS / limits::QUARTERS / of_warp * limits::QUARTERS;
        limits::BLOCK_THREADS.min(warps * LANES as u32)
    }

    /// The driver sets a frame aside for every thread that the device could hold, whatever the launch.
    fn local_reserve_bytes(&self) -> u64 {
        let threads = limits::MULTIPROCESSORS * limits::MULTIPROCESSOR_THREADS;
        u64::from(self.local_bytes.saturating_sub(limits::DEFAULT_STACK_BYTES)) * u64::from(threads)
    }
}

/// What the launch would take if memory cost nothing: its longest thread, or the issuing of all its instructions.
fn least_time(shape: &Shape, counters: &Counters) -> Duration {
    let blocks = shape.grid.into_iter().fold(1, u32::saturating_mul);
    let issuers = u64::from(blocks.min(limits::MULTIPROCESSORS) * limits::QUARTERS);
    let cycles = (counters.longest_thread * limits::DEPENDENT_CYCLES).max(counters.instructions / issuers);
    Duration::from_millis(cycles) / limits::CLOCK_KILOHERTZ
}

fn check_limits(function: &Function, shape: &Shape) -> Result<(), LaunchProblem> {
    let (kernel, threads) = (&function.kernel, shape.block_threads());
    let fits = |extents: [u32; 3], most: [u32; 3]| (0..3).all(|axis| (1..=most[axis]).contains(&extents[axis]));
    if !fits(shape.grid, limits::GRID) {
        Err(LaunchProblem::Grid(shape.grid))
    } else if !fits(shape.block, limits::BLOCK) || threads > limits::BLOCK_THREADS {
        Err(LaunchProblem::Block(shape.block))
    } else if kernel.max_threads.is_some_and(|most| threads > most)
        || kernel.required_block.is_some_and(|required| shape.block != required)
    {
        Err(LaunchProblem::LaunchBounds(shape.block))
    } else if threads > kernel.threads_that_fit() {
        Err(LaunchProblem::Registers { threads, most: kernel.threads_that_fit() })
    } else if shape.shared_bytes > function.max_dynamic_shared_bytes {
        Err(LaunchProblem::SharedMemory { asked: shape.shared_bytes, allowed: function.max_dynamic_shared_bytes })
    } else if kernel.parameter_bytes() > limits::PARAMETER_BYTES {
        Err(LaunchProblem::Parameters(kernel.parameter_bytes()))
    } else {
        Ok(())
    }
}
