//! `cargo offload doctor`.

use crate::error::{Error, Result};
use offload::machine::{self, Machine};
use std::io::Write;

pub fn run(out: &mut impl Write) -> Result {
    let machine = Machine::inspect();
    let driver = machine.gpus.as_ref().map(|gpus| format!("for CUDA up to {}", dotted(gpus[0].cuda_version)));
    finding(out, "driver", driver, "libcuda.so.1 in LD_LIBRARY_PATH and the system's library folders")?;
    for (number, gpu) in machine.gpus.iter().flatten().enumerate() {
        writeln!(out, "ok       GPU {number}: {}, compute capability {}", gpu.name, dotted(gpu.compute_capability))?;
    }
    let nvrtc = machine.nvrtc.as_ref().map(|nvrtc| format!("{} at {}", dotted(nvrtc.version), nvrtc.file.display()));
    let places = machine.nvrtc_places.join("; ");
    finding(
        out,
        "NVRTC",
        nvrtc,
        &format!("it in {places} (toolkits, conda and pip's wheels are listed if they exist)"),
    )?;
    finding(out, "C compiler", machine::c_compiler().as_ref().cloned(), "OFFLOAD_CC, or else `cc` in PATH")?;
    match machine::cache_dir() {
        Some(folder) => writeln!(out, "ok       cache: {}", folder.display())?,
        None => writeln!(out, "off      cache: every process compiles its regions again")?,
    }
    if machine.gpus.is_ok() && machine.nvrtc.is_ok() { Ok(()) } else { Err(Error::NoGpu) }
}

fn finding(out: &mut impl Write, name: &str, found: std::result::Result<String, &String>, search: &str) -> Result {
    match found {
        Ok(what) => writeln!(out, "ok       {name}: {what}")?,
        Err(problem) => writeln!(out, "missing  {name}: {problem}")?,
    }
    Ok(writeln!(out, "           looked for {search}")?)
}

fn dotted((major, minor): (u32, u32)) -> String {
    format!("{major}.{minor}")
}
