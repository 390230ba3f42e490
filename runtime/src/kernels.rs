//! A unit's kernels for each target, which are made when they are first needed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use offload_jit::program::Objection;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::backend::Executable;
use crate::compiler::Input;
use crate::key::Origin;
use crate::reason::Reason;
use crate::report::{Record, log};
use crate::task::{self, Awaited};
use crate::unit::Unit;
use crate::{cpu, on_gpu};

/// A unit's kernels that may guess, and those that take their place once a guess has been wrong.
#[derive(Debug)]
pub(crate) struct Versions {
    guessing: Version,
    cautious: Version,
    has_guessed_wrong: AtomicBool,
}

#[derive(Debug)]
pub(crate) struct Version {
    pub(crate) unit: Unit,
    pub(crate) on_gpu: OnTarget<on_gpu::Executable>,
    pub(crate) on_cpu: OnTarget<cpu::Executable>,
}

impl Versions {
    pub(crate) fn new(unit: Unit) -> Self {
        let version = |may_guess| {
            let unit = Unit { input: Input { may_guess, ..unit.input.clone() }, ..unit.clone() };
            Version { unit, on_gpu: OnTarget::new(), on_cpu: OnTarget::new() }
        };
        Self { guessing: version(true), cautious: version(false), has_guessed_wrong: AtomicBool::new(false) }
    }

    #[inline]
    pub(crate) fn current(&self) -> &Version {
        if self.has_guessed_wrong.load(Ordering::Relaxed) { &self.cautious } else { &self.guessing }
    }

    pub(crate) fn note_guess(&self, was_wrong: bool) {
        self.has_guessed_wrong.store(was_wrong, Ordering::Relaxed);
    }
}

impl Version {
    pub(crate) fn gpu(&self, record: &mut Record) -> Result<&on_gpu::Executable, Reason> {
        self.on_gpu.get(&self.unit, record)
    }

    pub(crate) fn cpu(&self, record: &mut Record) -> Result<&cpu::Executable, Reason> {
        self.on_cpu.get(&self.unit, record)
    }

    /// Whether a wrong guess may be why a call has failed.
    pub(crate) fn may_have_guessed_wrong(&self, reason: &Reason) -> bool {
        let on_gpu = self.on_gpu.made().and_then(|made| made.as_ref().ok()).map(|executable| &executable.program);
        let on_cpu = self.on_cpu.made().and_then(|made| made.as_ref().ok()).map(|executable| &executable.program);
        match reason {
            Reason::CheckFailed => on_gpu.into_iter().chain(on_cpu).any(|program| program.checks_a_guess),
            _ => matches!(reason, Reason::Guard(Objection::Guess, _)),
        }
    }
}

#[derive(Debug)]
pub(crate) struct OnTarget<E> {
    made: OnceCell<Result<E, Reason>>,
    is_in_background: AtomicBool,
    /// Of the making in the background.
    record: Awaited<Record>,
}

impl<E: Executable + 'static> OnTarget<E> {
    fn new() -> Self {
        Self { made: OnceCell::new(), is_in_background: AtomicBool::new(false), record: Awaited::default() }
    }

    /// Has the kernels made in the background, and waits for that until the deadline, if there is one.
    pub(crate) fn ask_for(
        &'static self,
        unit: &'static Unit,
        deadline: Option<Instant>,
        record: &mut Record,
    ) -> Result<(), Reason> {
        let is_first = self.start(unit, deadline.is_some())?;
        self.wait(deadline, is_first.then_some(record))
    }

    /// Has the kernels made in the background. Returns whether this call was the first to ask.
    pub(crate) fn start(&'static self, unit: &'static Unit, is_awaited: bool) -> Result<bool, Reason> {
        /// The application's own threads are busy meanwhile, so compiles that nobody waits for take one core in turn.
        static TURN: Mutex<()> = Mutex::new(());
        let is_first = !self.is_in_background.swap(true, Ordering::Relaxed);
        if is_first {
            task::in_background(move || {
                let _turn = (!is_awaited).then(|| TURN.lock());
                let mut record = Record::default();
                let _ = self.get(unit, &mut record);
                self.record.set(record);
            })
            .inspect_err(|_| self.is_in_background.store(false, Ordering::Relaxed))?;
        }
        Ok(is_first)
    }

    /// Fails unless the making ends by the deadline. It then counts as the own of the call with this record.
    pub(crate) fn wait(&self, deadline: Option<Instant>, record: Option<&mut Record>) -> Result<(), Reason> {
        if !deadline.is_some_and(|deadline| self.record.comes_by(deadline)) {
            return Err(Reason::Compiling);
        }
        if let Some(record) = record {
            self.record.with(|making| record.add_making(making));
        }
        Ok(())
    }

    /// The first caller makes the kernels while others at this site wait. A failure is final.
    fn get(&self, unit: &Unit, record: &mut Record) -> Result<&E, Reason> {
        let made = self.made.get_or_init(|| {
            // The log is of this unit alone, although a call may make those of several leaves.
            let earlier = (std::mem::take(&mut record.analysis), std::mem::take(&mut record.compile));
            let made = E::general(unit, record);
            log::compiled(unit.site, record);
            (record.analysis, record.compile) = (earlier.0 + record.analysis, earlier.1 + record.compile);
            made
        });
        if matches!(made, Ok(_) | Err(Reason::Declined(_) | Reason::NotParallel)) {
            record.fetched_from(Origin::Memory);
        }
        let executable = made.as_ref().map_err(Reason::clone)?;
        executable.identify(record);
        Ok(executable)
    }

    /// `None` until the making has ended.
    pub(crate) fn made(&self) -> Option<&Result<E, Reason>> {
        self.made.get()
    }

    /// Whether the making has ended, well or badly.
    pub(crate) fn is_settled(&self) -> bool {
        self.made.get().is_some()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.made.get().is_some_and(Result::is_err)
    }
}
