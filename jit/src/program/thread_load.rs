//! Estimates, launch by launch, how much of a call falls to one thread of a GPU. That decides how long the call takes.

use super::{Command, Executor, Interpreter, KernelId, Launch, MemoryId, Step};
use crate::ir::Scalar;
use offload_descriptor::IndexVec;
use std::convert::Infallible;
use std::slice;

/// Estimated operations.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadLoad {
    /// Of one thread, in the longest launch.
    pub longest_launch: f64,
    /// Of the busiest thread of each launch, added up.
    one_after_another: f64,
    /// Of all threads in all launches.
    all_threads: f64,
    /// Of one point of each launch, added up. No number of threads makes the call shorter than that.
    longest_path: f64,
    /// Of the launches that have one point.
    pub alone: f64,
}

impl ThreadLoad {
    /// How many threads are at work on average over the call's time. One long launch of one thread brings that near
    /// to one, however wide the others are.
    pub fn busy_threads(self) -> f64 {
        (self.all_threads / self.one_after_another).max(1.0)
    }

    /// The same if there were a thread for each point.
    pub fn width(self) -> f64 {
        (self.all_threads / self.longest_path).max(1.0)
    }

    /// Of all threads in the launches that have several points.
    pub fn shared(self) -> f64 {
        self.all_threads - self.alone
    }

    /// The load without the launches that have one point.
    pub fn of_shared_launches(self) -> Self {
        let [one_after_another, all_threads, longest_path] =
            [self.one_after_another, self.all_threads, self.longest_path].map(|operations| operations - self.alone);
        Self { one_after_another, all_threads, longest_path, alone: 0.0, ..self }
    }
}

impl Interpreter<'_> {
    /// `threads_at_once`: how many the GPU runs side by side.
    pub fn thread_load(self, threads_at_once: u64) -> ThreadLoad {
        let mut points: IndexVec<KernelId, f64> = self.program.kernels.iter().map(|_| 0.0).collect();
        for step in &self.program.host {
            self.sample(general_form(step), |launch, times| points[launch.kernel] += times * launch.points as f64);
        }
        let operations_of_point = |id: KernelId| {
            let operations = self.values.evaluate(&self.program.kernels[id].operations);
            operations.map_or(f64::INFINITY, |operations| operations as f64 / points[id])
        };

        let mut load = ThreadLoad::default();
        for step in &self.program.host {
            let chosen = self.survey_of(slice::from_ref(step), &[]);
            let threads = threads_at_once.min(chosen.most_threads).max(1);
            let mut total = 0.0;
            self.sample(general_form(step), |launch, times| {
                let of_point = operations_of_point(launch.kernel);
                let length = of_point * launch.points.div_ceil(threads) as f64;
                load.longest_launch = load.longest_launch.max(length);
                load.all_threads += times * of_point * launch.points as f64;
                load.longest_path += times * of_point;
                load.alone += if launch.points == 1 { times * of_point } else { 0.0 };
                total += times * length;
            });
            // A variant does the same work in fewer launches.
            load.longest_launch = load.longest_launch.max(total / chosen.launches.max(1.0));
            load.one_after_another += total;
        }
        load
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
