//! What the file tests and the `corpus` example share: named targets, and all that a compile puts out.

use offload_descriptor::CaptureId;
use offload_jit::program::Captures;
use offload_jit::target::{Cpu, Dialect, Gpu, Processor, Quirks, Switches, TargetInfo};
use offload_jit::{Const, Fit, RegionIr, Scalar};
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

/// The compiler's recursion follows the nesting of the region.
const STACK_BYTES: usize = 256 << 20;
const MULTIPROCESSORS: u32 = 132;

/// A call in which each length and each integer is this.
struct AllOf(u64);

impl Captures for AllOf {
    fn length(&self, _: CaptureId) -> u64 {
        self.0
    }

    fn read(&self, _: CaptureId, _: u64, ty: Scalar) -> Option<Const> {
        Some(Const::integer(ty, self.0.into()))
    }
}

/// `fitted:4096` is the GPU with a fit to a call whose sizes are all 4096.
pub fn target(name: &str, region: &RegionIr) -> TargetInfo {
    if let Some(size) = name.strip_prefix("fitted:") {
        let mut target = target("gpu", region);
        let general = offload_jit::compile_ir(region.clone(), &target, &Default::default(), None);
        let call = AllOf(size.parse().expect("a size"));
        target.fit = general.ok().map(|general| Fit::new(&general, &call, None, MULTIPROCESSORS));
        return target;
    }
    let gpu = |switches| TargetInfo::cuda(48 << 10, [i32::MAX as u32, 65535, 65535], switches);
    match name {
        "gpu" => gpu(Switches::GPU),
        "wide_warps" => {
            let mut target = gpu(Switches::GPU);
            if let Processor::Gpu(gpu) = &mut target.processor {
                gpu.warp = 64;
            }
            target
        }
        "opencl" => {
            let Processor::Gpu(usual) = gpu(Switches::GPU).processor else { unreachable!() };
            let small = Gpu { warp: 8, max_threads: 64, shared_bytes: 8 << 10, quirks: Quirks::default(), ..usual };
            TargetInfo::gpu(small, Dialect::OpenCl, Switches::GPU)
        }
        "ppcg" => gpu(Switches::PPCG),
        "cpu" => TargetInfo::cpu(Cpu::new(32, 512 << 10), Switches::CPU),
        _ => panic!("no target is named {name}"),
    }
}

/// The name and text of each dump, in order. Then `source` and `program`, or else `declined`.
pub fn outputs(region: &RegionIr, target: &TargetInfo) -> Vec<(String, String)> {
    let mut outputs = Vec::new();
    let mut keep = |name: &str, text: String| outputs.push((name.to_owned(), text));
    let compile = || offload_jit::compile_ir(region.clone(), target, &Default::default(), Some(&mut keep));
    let outcome = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, compile);
        worker.expect("starting a thread").join()
    });
    match outcome {
        Ok(Ok(mut program)) => {
            outputs.push(("source".into(), std::mem::take(&mut program.source)));
            outputs.push(("program".into(), format!("{program:#?}\n")));
        }
        Ok(Err(decline)) => outputs.push(("declined".into(), format!("{decline}\n"))),
        Err(_) => outputs.push(("declined".into(), "bug in offload: the compiler panicked\n".into())),
    }
    outputs
}

/// The files in a folder, by name.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}
