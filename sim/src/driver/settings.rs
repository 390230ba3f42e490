//! What the environment can choose.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::Status;
use crate::ir::Code;
use crate::{limits, report};

/// How a [`Driver`](super::Driver) is set up. The default is one H100 that takes PTX and never fails, and no report.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `OFFLOAD_SIM_CODE`: which form of a module is accepted.
    pub code: Code,
    /// `OFFLOAD_SIM_NVDISASM`: NVIDIA's disassembler, which a cubin needs.
    pub disassembler: PathBuf,
    /// `OFFLOAD_SIM_REPORT`: the file that gets a line for each launch and each mistake.
    pub report: Option<PathBuf>,
    /// `OFFLOAD_SIM_FAIL`: the call that fails, counted from 1.
    pub failing_call: Option<u64>,
    /// `OFFLOAD_SIM_FAIL_WITH`: the status that it gives, in place of the usual one.
    pub failure: Option<Status>,
    /// `OFFLOAD_SIM_GARBLE`: the byte that every copy to the host is filled with, in place of the device's.
    pub garble: Option<u8>,
    /// `OFFLOAD_SIM_MEMORY`: the memory of each device.
    pub memory_bytes: u64,
    /// `OFFLOAD_SIM_DEVICES`: how many devices there are.
    pub devices: usize,
    /// `OFFLOAD_SIM_BUSY`: the devices that other processes hold in exclusive mode.
    pub busy: Vec<usize>,
    /// `OFFLOAD_SIM_ARCH`: the number in `sm_90`.
    pub architecture: u32,
    /// `OFFLOAD_SIM_CUDA`: the newest CUDA that the driver supports, major and minor.
    pub cuda: (u32, u32),
    /// `OFFLOAD_SIM_WATCHDOG_MS`: the longest that a launch may take, as on a GPU that drives a display.
    pub watchdog: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            code: Code::Ptx,
            disassembler: "nvdisasm".into(),
            report: None,
            failing_call: None,
            failure: None,
            garble: None,
            memory_bytes: limits::MEMORY_BYTES,
            devices: 1,
            busy: Vec::new(),
            architecture: limits::ARCHITECTURE,
            cuda: limits::CUDA,
            watchdog: None,
        }
    }
}

impl Settings {
    pub(crate) fn from_environment() -> Self {
        let default = Self::default();
        let code = |word: &str| [Code::Ptx, Code::Cubin].into_iter().find(|code| code.name() == word);
        let version = |word: &str| word.split_once('.').and_then(|(major, minor)| number(major).zip(number(minor)));
        Self {
            code: read("OFFLOAD_SIM_CODE", "cubin or ptx", code).unwrap_or(default.code),
            disassembler: path("OFFLOAD_SIM_NVDISASM").unwrap_or(default.disassembler),
            report: path("OFFLOAD_SIM_REPORT"),
            failing_call: read("OFFLOAD_SIM_FAIL", "a number", number),
            failure: read("OFFLOAD_SIM_FAIL_WITH", "a known status", |word| Status::numbered(number(word)?)),
            garble: read("OFFLOAD_SIM_GARBLE", "a number up to 255", number),
            memory_bytes: read("OFFLOAD_SIM_MEMORY", "a number", number).unwrap_or(default.memory_bytes),
            devices: read("OFFLOAD_SIM_DEVICES", "a number up to 255", number::<u8>)
                .map_or(default.devices, usize::from),
            busy: read("OFFLOAD_SIM_BUSY", "numbers with commas", |list| list.split(',').map(number).collect())
                .unwrap_or(default.busy),
            architecture: read("OFFLOAD_SIM_ARCH", "a name such as sm_90", |word| {
                number(word.trim_start_matches("sm_"))
            })
            .unwrap_or(default.architecture),
            cuda: read("OFFLOAD_SIM_CUDA", "a version such as 12.4", version).unwrap_or(default.cuda),
            watchdog: read("OFFLOAD_SIM_WATCHDOG_MS", "a number", number).map(Duration::from_millis),
        }
    }

    /// The newest `.version` of PTX that this driver's assembler reads.
    pub(crate) fn ptx_version(&self) -> (u32, u32) {
        match self.cuda {
            // CUDA 12.6 brought no new PTX, so later versions of 12 are one behind.
            (12, minor @ 6..) => (8, minor - 1),
            (major, minor) => (major.saturating_sub(4), minor),
        }
    }
}

fn path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.trim().parse().ok()
}

fn read<T>(variable: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = env::var(variable).ok().filter(|text| !text.trim().is_empty())?;
    let value = parse(&text.trim().to_ascii_lowercase());
    if value.is_none() {
        report::warn(&format!("ignoring {variable}={text}: it must be {expected}"));
    }
    value
}
