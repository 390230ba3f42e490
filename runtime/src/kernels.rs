//! A region together with its kernels for each target, which are made when they are first needed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::backend::Backend;
use crate::key::Origin;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, log};
use crate::task::{self, Awaited};
use crate::{cpu, cuda};

#[derive(Debug)]
pub(crate) struct Instance {
    pub(crate) region: Region,
    pub(crate) on_cuda: OnTarget<cuda::Architecture>,
    pub(crate) on_cpu: OnTarget<cpu::Machine>,
}

impl Instance {
    pub(crate) fn new(region: Region) -> Self {
        Self { region, on_cuda: OnTarget::new(), on_cpu: OnTarget::new() }
    }

    pub(crate) fn cuda(&self, record: &mut Record) -> Result<&cuda::Executable, Reason> {
        self.on_cuda.get(&self.region, record)
    }

    pub(crate) fn cpu(&self, record: &mut Record) -> Result<&cpu::Executable, Reason> {
        self.on_cpu.get(&self.region, record)
    }
}

#[derive(Debug)]
pub(crate) struct OnTarget<B: Backend> {
    made: OnceCell<Result<B::Executable, Reason>>,
    is_in_background: AtomicBool,
    /// Of the making in the background.
    record: Awaited<Record>,
}

impl<B: Backend + 'static> OnTarget<B> {
    fn new() -> Self {
        Self { made: OnceCell::new(), is_in_background: AtomicBool::new(false), record: Awaited::default() }
    }

    /// Has the kernels made in the background, and waits for that until the deadline, if there is one.
    pub(crate) fn ask_for(
        &'static self,
        region: &'static Region,
        deadline: Option<Instant>,
        record: &mut Record,
    ) -> Result<(), Reason> {
        /// The application's own threads are busy meanwhile, so compiles that nobody waits for take one core in turn.
        static TURN: Mutex<()> = Mutex::new(());
        let is_first = !self.is_in_background.swap(true, Ordering::Relaxed);
        if is_first {
            task::in_background(move || {
                let _turn = deadline.is_none().then(|| TURN.lock());
                let mut record = Record::default();
                let _ = self.get(region, &mut record);
                self.record.set(record);
            })
            .inspect_err(|_| self.is_in_background.store(false, Ordering::Relaxed))?;
        }
        if !deadline.is_some_and(|deadline| self.record.comes_by(deadline)) {
            return Err(Reason::Compiling);
        }
        if is_first {
            self.record.with(|making| record.add_making(making));
        }
        Ok(())
    }

    /// The first caller makes the kernels while others at this site wait. A failure is final.
    fn get(&self, region: &Region, record: &mut Record) -> Result<&B::Executable, Reason> {
        let made = self.made.get_or_init(|| {
            let made = B::executable(region, record);
            log::compiled(region.site, record);
            made
        });
        if matches!(made, Ok(_) | Err(Reason::Declined(_) | Reason::NotParallel)) {
            record.fetched_from(Origin::Memory);
        }
        let executable = made.as_ref().map_err(Reason::clone)?;
        B::identify(executable, record);
        Ok(executable)
    }

    /// `None` until the making has ended.
    pub(crate) fn made(&self) -> Option<&Result<B::Executable, Reason>> {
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
