//! NVIDIA's run-time compiler: CUDA C in, cubin and PTX out.

mod api;
mod resources;
mod search;
#[cfg(test)]
mod tests;

use std::ffi::CString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use api::{Api, Output};
pub(crate) use resources::{Resources, resources};
use search::{Place, Search};

/// The CUDA major versions that are supported, best first, each with the lowest compute capability it compiles for.
const MAJORS: [(u32, (u32, u32)); 2] = [(13, (7, 5)), (12, (5, 0))];

/// A driver version for which every supported NVRTC will do.
pub(crate) const NEWEST_DRIVER: u32 = MAJORS[0].0 * 1000;

/// The first NVRTC with a cache of its own, for which it would open the driver. Older ones reject `--no-cache`.
const FIRST_WITH_CACHE: (u32, u32) = (12, 9);

pub(crate) const FIXED_FLAGS: [&str; 5] =
    ["--prec-div=true", "--prec-sqrt=true", "--ftz=false", "--device-int128", "--ptxas-options=-v"];

/// A loaded NVRTC. It is never unloaded, and threads may compile with it at once.
pub(crate) struct Nvrtc {
    api: Api,
    version: (u32, u32),
    pub(crate) file: PathBuf,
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
        "no usable NVRTC (NVIDIA's run-time compiler) was found; install it with `pip install '{package}'`, \
         or set OFFLOAD_NVRTC to its file or folder. Looked in: {}",
        looked.join("; ")
    )]
    NotFound { package: &'static str, looked: Vec<String> },
    #[error("NVRTC failed in {call} with {status}")]
    Call { call: &'static str, status: String },
    #[error("NVRTC rejected the kernel with {status}:\n{log}")]
    Rejected { status: String, log: String },
    #[error("bug in offload: a kernel's source or flags hold a NUL")]
    Nul,
}

impl Nvrtc {
    /// Finds an NVRTC that knows this GPU and whose cubins this driver loads.
    pub(crate) fn load(driver_version: u32, compute_capability: (u32, u32)) -> Result<Self, NvrtcError> {
        Self::load_from(&Search::from_environment(), driver_version, compute_capability)
    }

    /// Where [`Self::load`] looks, in order.
    pub(crate) fn places() -> Vec<String> {
        Search::from_environment().places().iter().map(Place::to_string).collect()
    }

    fn load_from(search: &Search, driver_version: u32, capability: (u32, u32)) -> Result<Self, NvrtcError> {
        let majors = suitable_majors(driver_version, capability)?;
        let mut looked = Vec::new();
        for place in search.places() {
            let mut objections = Vec::new();
            for library in place.libraries(&majors) {
                match Self::open(&library, &majors, capability) {
                    Ok(nvrtc) => return Ok(nvrtc),
                    Err(objection) => objections.push(objection),
                }
            }
            // The system's loader can only be asked by trying, so its failures say nothing new.
            let plain = objections.is_empty() || place == Place::SystemLoader;
            looked.push(if plain { place.to_string() } else { format!("{place} ({})", objections.join(", ")) });
        }
        let package = if majors[0] == 13 { "nvidia-cuda-nvrtc==13.0.*" } else { "nvidia-cuda-nvrtc-cu12" };
        Err(NvrtcError::NotFound { package, looked })
    }

    /// Opens one library, or says why it will not do.
    fn open(library: &Path, majors: &[u32], capability: (u32, u32)) -> Result<Self, String> {
        let api = Api::open(library).map_err(|error| error.to_string())?;
        let version @ (major, minor) = api.version().map_err(|error| error.to_string())?;
        if !majors.contains(&major) {
            return Err(format!("NVRTC {major}.{minor} does not suit this driver and GPU"));
        }
        let architecture = architecture(capability);
        if !api.architectures().map_err(|error| error.to_string())?.contains(&architecture) {
            return Err(format!("NVRTC {major}.{minor} does not know sm_{architecture}"));
        }
        // NVRTC asks the system's loader for its builtins by name, which misses them unless they are loaded already.
        let builtins = format!("libnvrtc-builtins.so.{major}.{minor}");
        let real_path = library.canonicalize().unwrap_or_else(|_| library.to_owned());
        api::preload(&real_path.with_file_name(&builtins))
            .or_else(|_| api::preload(Path::new(&builtins)))
            .map_err(|error| error.to_string())?;
        Ok(Self { api, version, file: library.into() })
    }

    pub(crate) fn version(&self) -> (u32, u32) {
        self.version
    }

    /// Unless `may_fuse`, floating-point arithmetic rounds as Rust's does.
    pub(crate) fn flags(&self, compute_capability: (u32, u32), may_fuse: bool) -> Vec<String> {
        let mut flags = vec![format!("-arch=sm_{}", architecture(compute_capability)), format!("--fmad={may_fuse}")];
        flags.extend(FIXED_FLAGS.map(String::from));
        if self.version >= FIRST_WITH_CACHE {
            flags.push("--no-cache".into());
        }
        flags
    }

    pub(crate) fn compile(&self, source: &str, flags: &[String]) -> Result<Compiled, NvrtcError> {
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

/// Best first, and never empty. A driver loads the cubins of its own major version and of older ones.
fn suitable_majors(driver_version: u32, capability: (u32, u32)) -> Result<Vec<u32>, NvrtcError> {
    let loadable: Vec<_> = MAJORS.into_iter().filter(|&(major, _)| major <= driver_version / 1000).collect();
    if loadable.is_empty() {
        return Err(NvrtcError::DriverTooOld);
    }
    let majors: Vec<_> = loadable.iter().filter(|(_, lowest)| *lowest <= capability).map(|(major, _)| *major).collect();
    if majors.is_empty() { Err(NvrtcError::DeviceTooOld(capability.0, capability.1)) } else { Ok(majors) }
}

/// The number in `sm_90`.
fn architecture((major, minor): (u32, u32)) -> u32 {
    10 * major + minor
}
