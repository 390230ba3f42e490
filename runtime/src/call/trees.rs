//! Decides whether a call runs as a tree of leaves, and tries that.

use offload_jit::segments::Gains;

use super::{Call, Done, Weighed};
use crate::bind::{Bound, Data};
use crate::choice::{self, CpuOverhead};
use crate::fits::Patience;
use crate::gpu::Gpu;
use crate::kernels::{Version, Versions};
use crate::reason::Reason;
use crate::report::Record;
use crate::settings::Target;
use crate::tree::{Findings, Tree};
use crate::verdicts::Kernels;

impl Call {
    /// `None` if the call is left to the region as one program. See [`Self::try_once`] for `suspect`.
    #[inline(never)]
    pub(super) fn try_tree(
        &self,
        tree: &'static Tree,
        bound: &Bound,
        weighed: Option<Weighed>,
        suspect: &mut Option<&'static Versions>,
        record: &mut Record,
    ) -> Result<Option<Done>, Reason> {
        if !self.prefers_tree(tree.gains(), bound, weighed, record)? {
            return Ok(None);
        }
        if let Some(weighed) = weighed.filter(|_| !tree.is_settled()) {
            tree.ask_for(self.end_of_patience(weighed)?, record)?;
        }
        let (chooser, work) = (&self.region().chooser, weighed.map(|weighed| weighed.work));
        let ready = tree.ready(self.config.target, record).inspect_err(|reason| self.region().warn_once(reason));
        let Some(mut ready) = ready.ok().filter(|ready| work.is_none() || ready.is_parallel()) else { return Ok(None) };
        // To the cost model a tree is one more way to use the CPU, which is tried once and then judged by its own times.
        if let Some(work) = work {
            chooser.choose(work, None, Some(CpuOverhead::default()))?;
            if ready.has_gpu() && chooser.gpu_backoff.skips_this_call() {
                ready.spare_the_gpu();
            }
        }

        let patience = if work.is_some() { Patience::GoesOn } else { Patience::Waits };
        let target = if ready.has_gpu() { Gpu::target() } else { Target::Cpu };
        let (kernels, mut findings) = (Kernels { target, schedule_hash: ready.schedule_hash() }, Findings::default());
        let outcome =
            self.attempt(bound, kernels, work, record, |record| ready.run(bound, patience, &mut findings, record));
        *suspect = findings.suspect;
        let Some(work) = work else { return outcome.map(Some) };
        match &outcome {
            Err(reason) if reason.is_about_the_gpu() => chooser.gpu_backoff.failed(),
            _ if findings.has_used_gpu => chooser.gpu_backoff.succeeded(),
            _ => {}
        }
        let done = outcome?;
        chooser.observe_cpu(work, CpuOverhead::default(), record.run);
        Ok(Some(Done { target: if findings.has_used_gpu { Gpu::target() } else { Target::Cpu }, ..done }))
    }

    /// Unless the tree is always better, that shows in what the region as one program would do with this call.
    fn prefers_tree(
        &self,
        gains: Gains,
        bound: &Bound,
        weighed: Option<Weighed>,
        record: &mut Record,
    ) -> Result<bool, Reason> {
        if gains.always {
            return Ok(true);
        }
        let (version @ Version { unit, on_gpu, on_cpu }, data) = (self.version, Data::Whole(bound));
        let mut is_narrow = Err(Reason::Asked);
        if self.config.target != Target::Cpu {
            if let Some(weighed) = weighed.filter(|_| !on_gpu.is_settled()) {
                on_gpu.ask_for(unit, self.end_of_patience(weighed)?, record)?;
            }
            let executable = version.gpu(record);
            if let (Some(Weighed { work, .. }), Ok(executable), true) = (weighed, &executable, gains.by_sharing)
                && let (Ok(demand), Ok(load)) = (executable.demand(data), executable.thread_load(data))
                && choice::pays_to_share(work, demand, load)
            {
                return Ok(true);
            }
            is_narrow = executable.and_then(|executable| executable.is_narrow(data));
        }
        let has_no_gpu = is_narrow.as_ref().is_err_and(|reason| weighed.is_some() && reason.is_about_the_gpu());
        if self.config.target == Target::Cpu || has_no_gpu {
            if let Some(weighed) = weighed.filter(|_| !on_cpu.is_settled()) {
                on_cpu.ask_for(unit, self.end_of_patience(weighed)?, record)?;
            }
            is_narrow = version.cpu(record).and_then(|executable| executable.is_narrow(data));
        }
        Ok(match is_narrow {
            Ok(is_narrow) => is_narrow && gains.if_narrow,
            Err(Reason::NotParallel) => gains.if_narrow,
            Err(reason) => reason.is_about_complexity(),
        })
    }
}
