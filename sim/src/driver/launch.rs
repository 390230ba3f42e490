//! Launches, and the limits that they must keep.

use super::objects::Function;
use super::{Driver, Handle};
use crate::error::{Error, LaunchProblem};
use crate::exec::{Counters, Shape};
use crate::{limits, report};

impl Driver {
    /// `cuLaunchKernel`. `argument` is called with the index of each parameter and the bytes to fill for it.
    pub fn launch(
        &mut self,
        function: Handle,
        shape: Shape,
        mut argument: impl FnMut(usize, &mut [u8]) -> Result<(), Error>,
    ) -> Result<Counters, Error> {
        let device = self.current_device()?;
        let function = self.objects.functions.get(device, function)?;
        let kernel = &function.kernel;
        check_limits(function, &shape).map_err(|problem| Error::Launch(kernel.name.clone(), problem))?;
        let mut arguments = vec![0; kernel.parameter_bytes() as usize];
        for (index, range) in kernel.parameters.iter().enumerate() {
            argument(index, &mut arguments[range.start as usize..range.end as usize])?;
        }
        let counters = self.machine.run(kernel, &shape, &arguments, &mut self.heap, device).map_err(|fault| {
            let is_sticky = fault.kind.is_sticky();
            let error = Error::Fault(fault);
            self.devices[device].sticky = is_sticky.then(|| error.status());
            error
        })?;
        if let Some(path) = &self.settings.report {
            report::launch(path, &kernel.name, &shape, &counters);
        }
        Ok(counters)
    }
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
    } else if shape.shared_bytes > function.max_dynamic_shared_bytes {
        Err(LaunchProblem::SharedMemory { asked: shape.shared_bytes, allowed: function.max_dynamic_shared_bytes })
    } else if kernel.parameter_bytes() > limits::PARAMETER_BYTES {
        Err(LaunchProblem::Parameters(kernel.parameter_bytes()))
    } else {
        Ok(())
    }
}
