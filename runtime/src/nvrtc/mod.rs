//! NVIDIA's run-time compiler: CUDA C in, cubin and PTX out.

mod api;
mod hazards;
mod resources;
mod search;
#[cfg(test)]
mod tests;

use std::ffi::CString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use api::{Api, Output};
use hazards::Hazard;
pub(crate) use hazards::SOURCE as HAZARD_SEARCH;
pub(crate) use resources::{Resources, resources};
use search::{Place, Search};

/// The CUDA major versions that are supported, best first, each with the lowest compute capability it compiles for.
const MAJORS: [(u32, (u32, u32)); 2] = [(13, (7, 5)), (12, (5, 0))];

/// The highest compute capability that any NVRTC 12 compiles for.
const LAST_IN_CUDA_12: (u32, u32) = (12, 1);

/// The first NVRTC with a cache of its own, for which it would open the driver. Older ones reject `--no-cache`.
const FIRST_WITH_CACHE: (u32, u32) = (12, 9);

pub(crate) const FIXED_FLAGS: [&str; 5] =
    ["--prec-div=true", "--prec-sqrt=true", "--ftz=false", "--device-int128", "--ptxas-options=-v"];

/// A loaded NVRTC. It is never unloaded, and threads may compile with it at once.
pub(crate) struct Nvrtc {
    api: Api,
    version: (u32, u32),
    /// The number in the `sm_90` that it compiles for: the GPU's own, or the newest before it that this NVRTC knows.
    architecture: u32,
    pub(crate) file: PathBuf,
}

/// Where the code that NVRTC makes will run.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Destination {
    pub(crate) capability: (u32, u32),
    /// As `1000 * major + 10 * minor`. `None` if the code is for another machine.
    pub(crate) driver_version: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Compiled {
    pub(crate) cubin: Vec<u8>,
    /// Ends with a NUL.
    pub(crate) ptx: Vec<u8>,
    pub(crate) log: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NvrtcError {
    #[error("the NVIDIA driver predates CUDA 12; install version 525 or newer")]
    DriverTooOld,
    #[error("the GPU has compute capability {0}.{1}, and CUDA 12 needs 5.0 or higher")]
    DeviceTooOld(u32, u32),
    #[error(
        "no usable NVRTC (NVIDIA's run-time compiler) was found; install it with `pip install --upgrade '{package}'`, \
         or set OFFLOAD_NVRTC to its file or folder. Looked in: {}",
        looked.join("; ")
    )]
    NotFound { package: &'static str, looked: Vec<String> },
    #[error("NVRTC failed in {call} with {status}")]
    Call { call: &'static str, status: String },
    #[error("NVRTC rejected the kernel with {status}:\n{log}")]
    Rejected { status: String, log: String },
    #[error("the kernel has {0}, which NVIDIA's compiler gets wrong, and no safe form was found for it")]
    Unsafe(Hazard),
    #[error("bug in offload: a kernel's source or flags hold a NUL")]
    Nul,
}

impl Nvrtc {
    /// Finds an NVRTC whose code this driver loads on this GPU.
    pub(crate) fn load(destination: Destination) -> Result<Self, NvrtcError> {
        Self::load_from(&Search::from_environment(), destination)
    }

    /// Where [`Self::load`] looks, in order.
    pub(crate) fn places() -> Vec<String> {
        Search::from_environment().places().iter().map(Place::to_string).collect()
    }

    fn load_from(search: &Search, destination: Destination) -> Result<Self, NvrtcError> {
        let (majors, places) = (suitable_majors(destination)?, search.places());
        let wanted = architecture(destination.capability);
        let mut libraries: Vec<PathBuf> = places.iter().flat_map(|place| place.libraries(&majors)).collect();
        if destination.driver_version.is_none() {
            // The best major version wins wherever it lies, since the other machine's driver may load no other.
            libraries =
                majors.iter().flat_map(|&major| places.iter().flat_map(move |at| at.libraries(&[major]))).collect();
        }
        let mut older: Option<Self> = None;
        for nvrtc in libraries.iter().filter_map(|library| Self::open(library, &majors, destination).ok()) {
            if nvrtc.architecture == wanted {
                return Ok(nvrtc);
            }
            older = older.filter(|older| older.version >= nvrtc.version).or(Some(nvrtc));
        }
        older.ok_or_else(|| {
            let looked = places.iter().map(|place| Self::objections_at(place, &majors, destination)).collect();
            let best = if destination.capability > LAST_IN_CUDA_12 { majors.iter().max() } else { majors.first() };
            NvrtcError::NotFound { package: package(best.copied().unwrap_or_default()), looked }
        })
    }

    /// Names a place, and says what is wrong with each NVRTC there, whatever its version.
    fn objections_at(place: &Place, majors: &[u32], destination: Destination) -> String {
        let libraries = place.libraries(&MAJORS.map(|(major, _)| major)).into_iter();
        // The system's loader can only be asked by trying, so its failures to find a library say nothing.
        let present = libraries.filter(|library| *place != Place::SystemLoader || Api::open(library).is_ok());
        let objections: Vec<String> =
            present.filter_map(|library| Self::open(&library, majors, destination).err()).collect();
        if objections.is_empty() { place.to_string() } else { format!("{place} ({})", objections.join(", ")) }
    }

    /// Opens one library, or says why it will not do.
    fn open(library: &Path, majors: &[u32], destination: Destination) -> Result<Self, String> {
        let api = Api::open(library).map_err(|error| error.to_string())?;
        let version @ (major, minor) = api.version().map_err(|error| error.to_string())?;
        if let Some(driver) = destination.driver_version.filter(|driver| driver / 1000 < major) {
            let (driver_major, driver_minor) = (driver / 1000, driver % 1000 / 10);
            return Err(format!(
                "NVRTC {major}.{minor} needs a driver for CUDA {major}, and this one is for {driver_major}.{driver_minor}"
            ));
        }
        let wanted = architecture(destination.capability);
        // This machine's driver can assemble the PTX of an older architecture for its GPU.
        let serves = |&known: &u32| known == wanted || (known < wanted && destination.driver_version.is_some());
        let known = api.architectures().map_err(|error| error.to_string())?.into_iter().filter(serves).max();
        let Some(architecture) = known.filter(|_| majors.contains(&major)) else {
            return Err(format!("NVRTC {major}.{minor} does not know sm_{wanted}"));
        };
        // NVRTC asks the system's loader for its builtins by name, which misses them unless they are loaded already.
        let builtins = crate::os::library_file("nvrtc-builtins", format_args!("{major}.{minor}"));
        let real_path = library.canonicalize().unwrap_or_else(|_| library.to_owned());
        api::preload(&real_path.with_file_name(&builtins))
            .or_else(|_| api::preload(Path::new(&builtins)))
            .map_err(|error| error.to_string())?;
        Ok(Self { api, version, architecture, file: library.into() })
    }

    pub(crate) fn version(&self) -> (u32, u32) {
        self.version
    }

    /// What to tell a user whose GPU is newer than this NVRTC.
    pub(crate) fn advice_for(&self, capability: (u32, u32)) -> Option<String> {
        let ((major, minor), wanted) = (self.version, architecture(capability));
        (self.architecture < wanted).then(|| {
            format!(
                "NVRTC {major}.{minor} does not know sm_{wanted}, so kernels are made for sm_{}, and the driver may have to \
                 assemble them again; upgrade it with `pip install --upgrade '{}'`",
                self.architecture,
                package(MAJORS[0].0)
            )
        })
    }

    /// Unless `may_fuse`, floating-point arithmetic rounds as Rust's does.
    pub(crate) fn flags(&self, may_fuse: bool) -> Vec<String> {
        let mut flags = vec![format!("-arch=sm_{}", self.architecture), format!("--fmad={may_fuse}")];
        flags.extend(FIXED_FLAGS.map(String::from));
        if self.version >= FIRST_WITH_CACHE {
            flags.push("--no-cache".into());
        }
        flags
    }

    /// Never gives code in which the assembler is known to make a mistake.
    pub(crate) fn compile(&self, source: &str, flags: &[String]) -> Result<Compiled, NvrtcError> {
        let direct = self.compile_once(source, flags)?;
        if hazards::suspect(&String::from_utf8_lossy(&direct.ptx)).is_none() {
            return Ok(direct);
        }
        let guarded = self.compile_once(source, &[flags, &[hazards::REMEDY.into()]].concat())?;
        hazards::find(&String::from_utf8_lossy(&guarded.ptx))
            .map_or(Ok(guarded), |hazard| Err(NvrtcError::Unsafe(hazard)))
    }

    fn compile_once(&self, source: &str, flags: &[String]) -> Result<Compiled, NvrtcError> {
        let terminate = |text: &str| CString::new(text).map_err(|_| NvrtcError::Nul);
        let flags = flags.iter().map(|flag| terminate(flag)).collect::<Result<Vec<_>, _>>()?;
        let program = self.api.create_program(&terminate(source)?)?;
        let outcome = program.compile(&flags);
        let log = String::from_utf8_lossy(&program.output(Output::Log)?).trim_end_matches(['\0', '\n']).to_owned();
        match outcome {
            Ok(()) => Ok(Compiled { cubin: program.output(Output::Cubin)?, ptx: program.output(Output::Ptx)?, log }),
            Err(NvrtcError::Call { status, .. }) => Err(NvrtcError::Rejected { status, log }),
            Err(other) => Err(other),
        }
    }
}

/// Best first, and never empty. A driver loads the cubins of its own major version and of older ones, so the oldest is
/// best for a driver that is not known.
fn suitable_majors(Destination { capability, driver_version }: Destination) -> Result<Vec<u32>, NvrtcError> {
    let is_loadable = |&(major, _): &(u32, _)| driver_version.is_none_or(|version| major <= version / 1000);
    let loadable: Vec<_> = MAJORS.into_iter().filter(is_loadable).collect();
    if loadable.is_empty() {
        return Err(NvrtcError::DriverTooOld);
    }
    let mut majors: Vec<_> =
        loadable.iter().filter(|(_, lowest)| *lowest <= capability).map(|(major, _)| *major).collect();
    if driver_version.is_none() {
        majors.reverse();
    }
    if majors.is_empty() { Err(NvrtcError::DeviceTooOld(capability.0, capability.1)) } else { Ok(majors) }
}

/// What to ask pip for.
fn package(major: u32) -> &'static str {
    if major == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc==13.*" }
}

/// The number in `sm_90`.
fn architecture((major, minor): (u32, u32)) -> u32 {
    10 * major + minor
}
