//! Where one leaf of a tree is quickest. Times are nanoseconds.

use std::time::Duration;

use offload_jit::program::ThreadLoad;
use parking_lot::Mutex;

use super::history::{History, Size};
use super::{CpuOverhead, Demand, GPU, RESIDENT_USES, Work};
use crate::rates;
use crate::settings::Target;

/// One run of a leaf.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LeafRun {
    pub(crate) operations: u64,
    pub(crate) demand: Demand,
    pub(crate) overhead: CpuOverhead,
    /// What the CPU would first have to fetch.
    pub(crate) stranded_bytes: u64,
    /// Whether it lies in a loop, whose later iterations find the data where this one has brought it.
    pub(crate) is_repeated: bool,
}

/// What has been learnt of one leaf.
#[derive(Debug, Default)]
pub(crate) struct LeafChooser(Mutex<History>);

impl LeafRun {
    /// With this share of the time that it takes to bring the data there.
    fn time(&self, target: Target, share: f64) -> f64 {
        let Demand { bytes, resident_bytes, .. } = self.demand;
        let (own, moved) = match target {
            GPU => (Demand { bytes: 0, ..self.demand }.time(self.operations), bytes + resident_bytes),
            _ => (self.overhead.time(self.operations), self.stranded_bytes),
        };
        own + share * rates::BUS.nanoseconds(moved)
    }
}

impl LeafChooser {
    pub(crate) fn choose(&self, run: &LeafRun) -> Target {
        let (mut history, size) = (self.0.lock(), Size::of(run.operations));
        let share = if run.is_repeated { 1.0 / RESIDENT_USES } else { 1.0 };
        let expected = |target| (target, run.time(target, share) * history.correction(target, size).unwrap_or(1.0));
        let mut candidates = [GPU, Target::Cpu].map(expected);
        history.choose(size, &mut candidates, f64::INFINITY)
    }

    pub(crate) fn observe(&self, run: &LeafRun, target: Target, time: Duration) {
        self.0.lock().observe(target, Size::of(run.operations), run.time(target, 1.0), time.as_nanos() as f64);
    }
}

/// Whether the launches of one thread hold a call up on the GPU, which would beat the CPU at all the others.
pub(crate) fn pays_to_share(work: Work, demand: Demand, load: ThreadLoad) -> bool {
    let (operations, busy_threads) = (load.shared() as u64, load.of_shared_launches().busy_threads());
    let rest = Demand { busy_threads, ..demand }.time(operations);
    let on_cpu = CpuOverhead::default().time(operations) + rates::BUS.nanoseconds(work.stranded_bytes);
    rest < on_cpu && super::model::OPERATION * load.alone > rest
}
