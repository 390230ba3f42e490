//! Estimates how long the longest launch of a call is, for a GPU that ends those that take too long.

use super::{Command, Executor, Interpreter, KernelId, Launch, MemoryId, Step};
use crate::ir::Scalar;
use offload_descriptor::IndexVec;
use std::convert::Infallible;
use std::slice;

impl Interpreter<'_> {
    /// About how many operations one thread does in the longest launch, if `threads_at_once` run side by side.
    pub fn longest_launch(self, threads_at_once: u64) -> f64 {
        let mut points: IndexVec<KernelId, f64> = self.program.kernels.iter().map(|_| 0.0).collect();
        for step in &self.program.host {
            self.sample(general_form(step), |launch, times| points[launch.kernel] += times * launch.points as f64);
        }
        let operations_of_point = |id: KernelId| {
            let operations = self.values.evaluate(&self.program.kernels[id].operations);
            operations.map_or(f64::INFINITY, |operations| operations as f64 / points[id])
        };

        let mut longest = 0.0_f64;
        for step in &self.program.host {
            let chosen = self.survey_of(slice::from_ref(step), &[]);
            let threads = threads_at_once.min(chosen.most_threads).max(1);
            let mut total = 0.0;
            self.sample(general_form(step), |launch, times| {
                let length = operations_of_point(launch.kernel) * launch.points.div_ceil(threads) as f64;
                longest = longest.max(length);
                total += times * length;
            });
            // A variant does the same work in fewer launches.
            longest = longest.max(total / chosen.launches.max(1.0));
        }
        longest
    }

    fn sample(self, steps: &[Step], visit: impl FnMut(&Launch, f64)) {
        let Ok(()) = self.run_part(steps, &mut Sampler(visit));
    }
}

fn general_form(step: &Step) -> &[Step] {
    if let Step::Choose { general, .. } = step { general } else { slice::from_ref(step) }
}

struct Sampler<Visit>(Visit);

impl<Visit: FnMut(&Launch, f64)> Executor for Sampler<Visit> {
    type Stop = Infallible;

    const SAMPLES: bool = true;

    fn obey(&mut self, command: Command, times: f64) -> Result<(), Infallible> {
        if let Command::Launch(launch) = command {
            self.0(&launch, times);
        }
        Ok(())
    }

    fn read_back(&mut self, _: MemoryId, _: Scalar) -> Result<u64, Infallible> {
        Ok(0)
    }
}
