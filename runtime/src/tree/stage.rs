//! One call of a tree: each leaf runs where it is quickest, and the whole is committed or replayed.

use std::time::Instant;

use offload_descriptor::CaptureId;
use offload_jit::program::{Allocation, Captures, Memory};
use offload_jit::segments::{LeafId, Location, Stage};
use offload_jit::{Const, Program, Scalar};

use super::{Ready, ReadyLeaf};
use crate::bind::{Bound, Data, SharedData};
use crate::choice::{GPU, LeafRun};
use crate::fits::Patience;
use crate::kernels::Versions;
use crate::on_gpu::Job;
use crate::prepared::{Prepared, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::{cpu, on_gpu};

/// Under `auto`, a call is given up once its loops have had this many iterations, if those had fewer operations on average.
/// The host's code and the start of a leaf then take longer than the loop as written.
const ITERATIONS_ON_TRUST: u64 = 256;
const LEAST_OPERATIONS_PER_ITERATION: u64 = 2000;

/// What is known of a run beside its outcome.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) has_used_gpu: bool,
    /// The leaf that has failed, if a wrong guess may be why.
    pub(crate) suspect: Option<&'static Versions>,
}

struct Run<'a> {
    ready: &'a mut Ready,
    shared: &'a SharedData<'a>,
    patience: Patience,
    record: &'a mut Record,
    findings: &'a mut Findings,
    iterations: u64,
    operations: u64,
}

impl Ready {
    /// Does all of the call's work, or leaves it to the loop as written. A call that `Waits` has its target named.
    pub(crate) fn run(
        &mut self,
        bound: &Bound,
        patience: Patience,
        findings: &mut Findings,
        record: &mut Record,
    ) -> Result<(), Reason> {
        let segments = &self.tree.segments;
        let shared = SharedData::new(bound, segments.captures)?;
        let mut run = Run { ready: self, shared: &shared, patience, record, findings, iterations: 0, operations: 0 };
        let outcome = segments.run(&mut run).and_then(|()| shared.commit()).inspect_err(|_| shared.undo());
        record.bytes_to_host += shared.fetched_bytes();
        record.schedule_hash = Some(self.schedule_hash());
        outcome
    }
}

impl Stage for Run<'_> {
    type Stop = Reason;

    const FAILED_CHECK: Reason = Reason::CheckFailed;

    fn length(&self, capture: CaptureId) -> u64 {
        self.data().length(capture)
    }

    fn load(&mut self, from: Location, ty: Scalar) -> Result<Const, Reason> {
        self.shared.load(Location { capture: self.shared.home(from.capture), ..from }, ty)
    }

    fn store(&mut self, to: Location, value: Const) -> Result<(), Reason> {
        self.shared.store(Location { capture: self.shared.home(to.capture), ..to }, value)
    }

    fn swap(&mut self, captures: [CaptureId; 2]) {
        self.shared.swap(captures);
    }

    fn run(&mut self, id: LeafId, is_repeated: bool) -> Result<(), Reason> {
        let leaf = &self.ready.leaf(id, self.record)?;
        let outcome = match (leaf.on_gpu, leaf.on_cpu) {
            (Some(on_gpu), Some(on_cpu)) => self.on_the_quicker((id, leaf), (on_gpu, on_cpu), is_repeated),
            (Some(on_gpu), None) => self.on_gpu(leaf, on_gpu),
            (None, Some(on_cpu)) => self.on_cpu(on_cpu),
            (None, None) => Err(Reason::bug("a leaf has no kernels")),
        };
        if outcome.as_ref().is_err_and(|reason| leaf.version.may_have_guessed_wrong(reason)) {
            self.findings.suspect = Some(&self.ready.tree.leaves[id].versions);
        }
        outcome
    }

    /// A leaf whose guards fail is narrow too, since its inner loops may do without them.
    fn is_narrow(&mut self, id: LeafId) -> Result<bool, Reason> {
        let ReadyLeaf { on_gpu, on_cpu, .. } = self.ready.leaf(id, self.record)?;
        let on_cpu = || on_cpu.map_or(Ok(false), |executable| executable.is_narrow(self.data()));
        match on_gpu.map_or_else(on_cpu, |executable| executable.is_narrow(self.data())) {
            Err(Reason::Guard(..)) => Ok(true),
            outcome => outcome,
        }
    }

    fn iterate(&mut self) -> Result<(), Reason> {
        self.iterations += 1;
        let is_fine = self.operations / self.iterations < LEAST_OPERATIONS_PER_ITERATION;
        if self.patience == Patience::GoesOn && self.iterations > ITERATIONS_ON_TRUST && is_fine {
            return Err(Reason::TooFine);
        }
        Ok(())
    }
}

impl<'a> Run<'a> {
    fn data(&self) -> Data<'a> {
        Data::Leaf(self.shared)
    }

    fn on_the_quicker(
        &mut self,
        (id, leaf): (LeafId, &ReadyLeaf),
        (on_gpu, on_cpu): (&'static on_gpu::Executable, &'static cpu::Executable),
        is_repeated: bool,
    ) -> Result<(), Reason> {
        let (data, chooser) = (self.data(), &self.ready.tree.leaves[id].chooser);
        let (_, plan) = on_cpu.plans.get(&on_cpu.program, data)?;
        let mirrors = captures(&on_cpu.program, &plan.allocations.raw).filter_map(|(capture, _)| data.mirror(capture));
        let run = LeafRun {
            operations: plan.operations,
            demand: on_gpu.demand(data)?,
            overhead: on_cpu.overhead(data)?,
            stranded_bytes: mirrors.map(|mirror| mirror.bytes_missing_on_host() as u64).sum(),
            is_repeated,
        };
        let (target, started) = (chooser.choose(&run), Instant::now());
        match target {
            GPU => self.on_gpu(leaf, on_gpu)?,
            _ => self.on_cpu(on_cpu)?,
        }
        chooser.observe(&run, target, started.elapsed());
        Ok(())
    }

    fn on_gpu(&mut self, leaf: &ReadyLeaf, executable: &'static on_gpu::Executable) -> Result<(), Reason> {
        let general = Job::new(&leaf.version.unit, executable, self.data())?;
        let quicker = general.quicker(self.patience, self.record);
        let job = quicker.as_deref().unwrap_or(&general);
        let driver = executable.gpu.enter()?;
        for (capture, allocation) in captures(&job.executable.program, &job.call.plan.allocations.raw) {
            self.shared.save(self.shared.home(capture), &hull(&allocation.copy_out), Some(&driver))?;
        }
        self.operations = self.operations.saturating_add(job.call.plan.operations);
        self.findings.has_used_gpu = true;
        let was_fitted = self.record.is_fitted;
        let outcome = job.run(self.record);
        self.record.is_fitted |= was_fitted;
        outcome
    }

    fn on_cpu(&mut self, executable: &'static cpu::Executable) -> Result<(), Reason> {
        let call = Prepared::new(&executable.program, &executable.plans, self.data())?;
        for (capture, allocation) in captures(&executable.program, &call.plan.allocations.raw) {
            self.shared
                .fetch(self.shared.home(capture), allocation.bytes.start as usize..allocation.bytes.end as usize)?;
            self.shared.save(self.shared.home(capture), &hull(&allocation.copy_out), None)?;
        }
        self.operations = self.operations.saturating_add(call.plan.operations);
        executable.run(&call, call.plan.operations, self.record)
    }
}

/// The captures that a program has memories for, with a call's use of each.
fn captures<'a>(
    program: &'a Program,
    allocations: &'a [Allocation],
) -> impl Iterator<Item = (CaptureId, &'a Allocation)> {
    program.memories.iter().zip(allocations).filter_map(|(memory, allocation)| match *memory {
        Memory::Capture { capture, .. } => Some((capture, allocation)),
        Memory::Scratch { .. } => None,
    })
}
