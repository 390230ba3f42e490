//! OpenCL 1.2 as a [`Driver`]. The cl3 crate loads the system's library when it is first needed.

mod buffers;
mod devices;
mod error;
mod queue;

use std::ffi::{CString, c_void};
use std::ptr;

use cl3::program::{CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG};

use super::checked::Checked;
use super::{DeviceChoice, Driver, DriverError};
pub(crate) use devices::{Facts, Wanted, all as devices};
pub(crate) use error::OpenClError;
use error::failed;

/// A device, context, queue, buffer, program, kernel or event: a pointer that only OpenCL follows.
#[derive(Clone, Copy, Debug)]
struct Handle(*mut c_void);

// SAFETY: OpenCL's objects may be used from any thread. The one exception, a kernel's arguments, has a lock.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// A device with its context. Neither is ever released.
#[derive(Debug)]
pub(crate) struct Device {
    pub(crate) facts: Facts,
    context: Handle,
}

/// Whether the device's compiler optimises a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Optimiser {
    On,
    Off,
}

pub(crate) fn open(wanted: Wanted, choice: DeviceChoice) -> Result<Box<dyn Driver>, DriverError> {
    let (number, facts) = devices::choose(devices()?, wanted, choice)?;
    let context = cl3::context::create_context(&[facts.id.0], ptr::null(), None, ptr::null_mut());
    let device = Box::leak(Box::new(Device { context: Handle(context.map_err(failed("clCreateContext"))?), facts }));
    Ok(Box::new(Checked(queue::Queue::open(device, number)?)))
}

impl Device {
    /// What each program is built with. Without `-w`, some compilers print warnings on the host's standard error.
    pub(crate) fn options(&self) -> &'static str {
        if self.facts.offers_exact_division {
            "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            "-cl-std=CL1.2 -w"
        }
    }

    /// Compiles OpenCL C to an image for [`Driver::load`].
    pub(crate) fn compile(&self, source: &str, optimiser: Optimiser) -> Result<Vec<u8>, OpenClError> {
        let program = cl3::program::create_program_with_source(self.context.0, &[source]);
        let program = Handle(program.map_err(failed("clCreateProgramWithSource"))?);
        let binaries = self.build(program, optimiser).and_then(|()| {
            cl3::program::get_program_info(program.0, CL_PROGRAM_BINARIES).map_err(failed("clGetProgramInfo"))
        });
        // SAFETY: the program was made above, and is not used again.
        let _ = unsafe { cl3::program::release_program(program.0) };
        Ok(Vec::<Vec<u8>>::from(binaries?).pop().unwrap_or_default())
    }

    /// The program is never released.
    fn load(&self, image: &[u8]) -> Result<Handle, OpenClError> {
        // SAFETY: the context is this device's, and there is one binary for the one device.
        let program = unsafe { cl3::program::create_program_with_binary(self.context.0, &[self.facts.id.0], &[image]) };
        let program = Handle(program.map_err(failed("clCreateProgramWithBinary"))?);
        self.build(program, Optimiser::On).map(|()| program)
    }

    fn build(&self, program: Handle, optimiser: Optimiser) -> Result<(), OpenClError> {
        let more = if optimiser == Optimiser::Off { " -cl-opt-disable" } else { "" };
        let (options, device) = (CString::new([self.options(), more].concat()).unwrap_or_default(), self.facts.id.0);
        match cl3::program::build_program(program.0, &[device], &options, None, ptr::null_mut()) {
            Err(cl3::error_codes::CL_BUILD_PROGRAM_FAILURE) => {
                let log = cl3::program::get_program_build_info(program.0, device, CL_PROGRAM_BUILD_LOG);
                Err(OpenClError::Rejected(log.map(String::from).unwrap_or_default()))
            }
            outcome => outcome.map_err(failed("clBuildProgram")),
        }
    }
}
