//! A region together with its kernels for each target, which are made when they are first needed.

use once_cell::sync::OnceCell;

use crate::backend::Backend;
use crate::key::Origin;
use crate::reason::Reason;
use crate::region::Region;
use crate::report::{Record, log};
use crate::{cpu, cuda};

#[derive(Debug)]
pub(crate) struct Instance {
    pub(crate) region: Region,
    pub(crate) on_cuda: OnTarget<cuda::Architecture>,
    pub(crate) on_cpu: OnTarget<cpu::Machine>,
}

impl Instance {
    pub(crate) fn new(region: Region) -> Self {
        Self { region, on_cuda: OnTarget(OnceCell::new()), on_cpu: OnTarget(OnceCell::new()) }
    }

    pub(crate) fn cuda(&self, record: &mut Record) -> Result<&cuda::Executable, Reason> {
        self.on_cuda.get(&self.region, record)
    }

    pub(crate) fn cpu(&self, record: &mut Record) -> Result<&cpu::Executable, Reason> {
        self.on_cpu.get(&self.region, record)
    }
}

#[derive(Debug)]
pub(crate) struct OnTarget<B: Backend>(OnceCell<Result<B::Executable, Reason>>);

impl<B: Backend> OnTarget<B> {
    /// The first caller makes the kernels while others at this site wait. A failure is final.
    fn get(&self, region: &Region, record: &mut Record) -> Result<&B::Executable, Reason> {
        let made = self.0.get_or_init(|| {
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

    /// Whether the making has ended, well or badly.
    pub(crate) fn is_settled(&self) -> bool {
        self.0.get().is_some()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.0.get().is_some_and(Result::is_err)
    }
}
