//! The cost model behind `auto`: whether a region is worth compiling, and where each call is quickest.

mod backoff;
mod history;
mod leaves;
pub(crate) mod model;
mod small;

use std::time::Duration;

use offload_jit::Estimate;
use parking_lot::Mutex;

use crate::bind::Layouts;
use crate::rates;
use crate::reason::Reason;
use crate::settings::Target;
use backoff::Backoff;
use history::{History, Size};
pub(crate) use leaves::{LeafChooser, LeafRun, pays_to_share};
pub(crate) use model::{CpuOverhead, Demand};
use small::SmallSizes;

/// To the cost model, the GPU is one target, whether CUDA or OpenCL leads to it.
pub(crate) const GPU: Target = Target::Cuda;

/// Fewer operations take the host about as long as the shortest call on a GPU.
const LEAST_OPERATIONS: u64 = 50_000;
/// Fewer resident bytes are fetched in about that time.
const LEAST_STRANDED_BYTES: u64 = 100_000;
/// Nanoseconds. A call that would take this long as written waits for the compiler for half of that time. A shorter one
/// waits for a sixteenth, which is enough for kernels from the disk.
const WORTH_WAITING: f64 = 5e8;
/// Nanoseconds. The longest wait that rests on a guess about the data.
const LONGEST_WAIT_ON_A_GUESS: f64 = 1e9;
/// Nanoseconds. No kernels come in less.
const SHORTEST_WAIT: f64 = 2e6;
/// Nanoseconds. A region that has taken this long over all its calls is compiled in the background.
const WORTH_COMPILING: f64 = 1e8;
/// Nanoseconds. To weigh and time a call adds much to one that is shorter than this.
const WORTH_WEIGHING: f64 = 1e4;
/// How many calls a copy to a resident array is expected to serve.
const RESIDENT_USES: f64 = 16.0;

/// What is known of a call without the compiler.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub(crate) operations: u64,
    /// Those that run whatever the data is.
    pub(crate) sure_operations: u64,
    /// Of resident arrays, which the loop as written would first have to fetch.
    pub(crate) stranded_bytes: u64,
}

impl Work {
    pub(crate) fn is_small(self) -> bool {
        self.operations < LEAST_OPERATIONS && self.stranded_bytes < LEAST_STRANDED_BYTES
    }

    fn size(self) -> Size {
        Size::of(self.operations)
    }
}

/// What has been learnt of one region.
#[derive(Debug)]
pub(crate) struct Chooser {
    pub(crate) small: SmallSizes,
    /// For failures that any target would have.
    pub(crate) backoff: Backoff,
    /// For those of the GPU alone, under `auto`. The CPU takes the calls that it skips.
    pub(crate) gpu_backoff: Backoff,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    history: History,
    /// Nanoseconds in the loop as written.
    spent_plain: f64,
    /// The latest calls on the GPU that all had to send resident arrays: host code keeps changing them.
    resident_sends: u32,
}

impl Chooser {
    pub(crate) fn new(estimate: &Estimate, layouts: &Layouts) -> Self {
        Self {
            small: SmallSizes::new(estimate, layouts),
            backoff: Backoff::default(),
            gpu_backoff: Backoff::default(),
            state: Mutex::default(),
        }
    }

    /// Fails unless the region should get kernels. Otherwise, how long this call may wait for them, if at all.
    pub(crate) fn patience(&self, work: Work) -> Result<Option<Duration>, Reason> {
        let state = self.state.lock();
        let expected = state.plain_time(work);
        if state.spent_plain + expected < WORTH_COMPILING {
            return Err(Reason::NotYetWorthCompiling { operations: work.operations });
        }
        let wait = if expected < WORTH_WAITING {
            expected / 16.0
        } else {
            let sure = expected * work.sure_operations as f64 / work.operations.max(1) as f64;
            (expected / 2.0).min(LONGEST_WAIT_ON_A_GUESS).max(sure / 2.0)
        };
        Ok((wait >= SHORTEST_WAIT).then(|| Duration::from_nanos(wait as u64)))
    }

    /// Takes what the call would ask of each target that there is. Fails if the call should run as written.
    pub(crate) fn choose(
        &self,
        work: Work,
        demand: Option<&Demand>,
        cpu: Option<CpuOverhead>,
    ) -> Result<Target, Reason> {
        let mut state = self.state.lock();
        let corrected =
            |target: Target, modelled: f64| modelled * state.history.correction(target, work.size()).unwrap_or(1.0);
        // What is sent for every call also comes back after every call.
        let share = if state.resident_sends > 1 { 2.0 } else { 1.0 / RESIDENT_USES };
        let on_gpu =
            |demand: &Demand| demand.time(work.operations) + share * rates::BUS.nanoseconds(demand.resident_bytes);
        let gpu = demand.map_or(f64::INFINITY, |demand| corrected(GPU, on_gpu(demand)));
        let cpu = cpu.map_or(f64::INFINITY, |overhead| {
            let fetching = rates::BUS.nanoseconds(work.stranded_bytes);
            corrected(Target::Cpu, overhead.time(work.operations)) + model::CPU_PREPARATION + fetching
        });
        let plain = state.plain_time(work);
        let least_plain =
            model::QUICKEST_OPERATION * work.sure_operations as f64 + rates::BUS.nanoseconds(work.stranded_bytes);
        let mut candidates = [(Target::Plain, plain), (GPU, gpu), (Target::Cpu, cpu)];
        let target = state.history.choose(work.size(), &mut candidates, least_plain);
        let [gpu, cpu, plain] = [gpu, cpu, plain].map(|time| Duration::from_nanos(time as u64));
        match target {
            Target::Plain if demand.is_some() => Err(Reason::Slower { gpu, plain }),
            Target::Plain => Err(Reason::SlowerOnCpu { cpu, plain }),
            _ => Ok(target),
        }
    }

    pub(crate) fn plain_time(&self, work: Work) -> Duration {
        Duration::from_nanos(self.state.lock().plain_time(work) as u64)
    }

    /// Verification leaves resident arrays on the host. That they must be sent again says nothing of the program.
    pub(crate) fn forget_resident_sends(&self) {
        self.state.lock().resident_sends = 0;
    }

    /// Whether calls of this size need not be weighed again.
    pub(crate) fn stays_plain(&self, work: Work) -> bool {
        let state = self.state.lock();
        state.history.settled_on(work.size()) == Some(Target::Plain) && state.plain_time(work) < WORTH_WEIGHING
    }

    pub(crate) fn observe_cpu(&self, work: Work, overhead: CpuOverhead, time: Duration) {
        if work.stranded_bytes == 0 {
            self.state.lock().history.observe(
                Target::Cpu,
                work.size(),
                overhead.time(work.operations),
                time.as_nanos() as f64,
            );
        }
    }

    pub(crate) fn observe_gpu(&self, work: Work, demand: &Demand, time: Duration) {
        let modelled = demand.time(work.operations) + rates::BUS.nanoseconds(demand.resident_bytes);
        let mut state = self.state.lock();
        state.history.observe(GPU, work.size(), modelled, time.as_nanos() as f64);
        state.resident_sends = if demand.resident_bytes > 0 { state.resident_sends.saturating_add(1) } else { 0 };
    }

    pub(crate) fn observe_plain(&self, work: Work, time: Duration) {
        let mut state = self.state.lock();
        state.spent_plain += time.as_nanos() as f64;
        // A fetch would hide the loop's own time.
        if work.stranded_bytes == 0 {
            rates::HOST.observe(work.operations, time);
            state.history.observe(Target::Plain, work.size(), work.operations as f64, time.as_nanos() as f64);
        }
    }
}

impl State {
    fn plain_time(&self, work: Work) -> f64 {
        let own_rate = self.history.correction(Target::Plain, work.size());
        let looping =
            own_rate.map_or_else(|| rates::HOST.nanoseconds(work.operations), |rate| rate * work.operations as f64);
        looping + rates::BUS.nanoseconds(work.stranded_bytes)
    }
}
