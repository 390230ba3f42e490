//! `cargo offload doctor`.

use crate::error::{Error, Result};
use crate::isl;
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
    let has_opencl_gpu = opencl(out)?;
    finding(out, "C compiler", machine::c_compiler().as_ref().cloned(), "OFFLOAD_CC, or else `cc` in PATH")?;
    match machine::cache_dir() {
        Some(folder) => writeln!(out, "ok       cache: {}", folder.display())?,
        None => writeln!(out, "off      cache: every process compiles its regions again")?,
    }
    isl::builds().iter().try_for_each(|build| isl_build(out, build))?;
    // With a GPU of CUDA's, `auto` takes no other.
    let can_use_a_gpu = if machine.gpus.is_ok() { machine.nvrtc.is_ok() } else { has_opencl_gpu };
    if can_use_a_gpu { Ok(()) } else { Err(Error::NoGpu) }
}

/// Returns whether there is a GPU.
fn opencl(out: &mut impl Write) -> Result<bool> {
    let devices = machine::opencl_devices()
        .or_else(|problem| writeln!(out, "missing  OpenCL: {problem}").map(|()| Vec::new()))?;
    for device in &devices {
        let lack = if device.has_f64 { "" } else { "; it has no f64" };
        let kind = if device.is_gpu { "" } else { "; it is no GPU, so only OFFLOAD_TARGET=opencl takes it" };
        writeln!(out, "ok       OpenCL {}{lack}{kind}", device.name)?;
    }
    Ok(devices.iter().any(|device| device.is_gpu))
}

fn isl_build(out: &mut impl Write, build: &isl::Build) -> Result {
    let faults = [
        build.has_slow_integers.then_some("its slowest integers, so regions take longer to analyse"),
        build.is_for_one_cpu.then_some("the instructions of this CPU, so the program may crash on an older one"),
    ];
    let (faults, folder) = (faults.into_iter().flatten().collect::<Vec<_>>(), build.folder.display());
    if faults.is_empty() {
        return Ok(writeln!(out, "ok       isl in {folder}: quick, and for any CPU")?);
    }
    writeln!(out, "poor     isl in {folder}: it was built with {}", faults.join(", and with "))?;
    Ok(writeln!(out, "           to mend that, run: {}", build.remedy())?)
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
