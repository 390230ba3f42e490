//! A driver of one test's own, with a current context and a report.

use std::fmt::Debug;
use std::fs;

use bytemuck::Pod;
use offload_sim::{Code, Counters, Driver, Error, Handle, Settings, Shape};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::nvrtc::{DISASSEMBLER, NVRTC_12, NVRTC_13, Nvrtc};

pub struct Gpu {
    pub driver: Driver,
    pub code: Code,
    pub nvrtc: &'static Nvrtc,
    report: NamedTempFile,
}

pub fn line(blocks: u32, threads: u32) -> Shape {
    Shape { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
}

impl Gpu {
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn running(code: Code) -> Self {
        Self::with(Settings { code, ..Settings::default() })
    }

    /// One for the PTX, and one for the machine code of each assembler. Each says what it is as it is taken.
    pub fn each_way() -> impl Iterator<Item = Self> {
        let ways = [(Code::Ptx, &*NVRTC_13), (Code::Cubin, &*NVRTC_13), (Code::Cubin, &*NVRTC_12)];
        ways.into_iter().map(|(code, nvrtc)| {
            println!("the {} of NVRTC {}:", code.name(), nvrtc.version);
            Self { nvrtc, ..Self::running(code) }
        })
    }

    pub fn with(settings: Settings) -> Self {
        let (report, code, disassembler) = (NamedTempFile::new().unwrap(), settings.code, DISASSEMBLER.clone());
        let mut driver = Driver::new(Settings { report: Some(report.path().to_owned()), disassembler, ..settings });
        driver.init().unwrap();
        let context = driver.retain_context(0).unwrap();
        driver.push_context(context).unwrap();
        Self { driver, code, nvrtc: &NVRTC_13, report }
    }

    /// The kernel `k` of some CUDA C, in which `KERNEL` stands for its declaration up to the name.
    pub fn compile(&mut self, source: &str) -> Handle {
        let compiled = self.nvrtc.compile(&format!("#define KERNEL extern \"C\" __global__ void k\n{source}"), 90);
        let image = if self.code == Code::Ptx { compiled.ptx.as_bytes() } else { &compiled.cubin };
        self.load(image).unwrap_or_else(|error| panic!("{error}, in\n{source}"))
    }

    pub fn load(&mut self, image: impl AsRef<[u8]>) -> Result<Handle, Error> {
        let module = self.driver.call("cuModuleLoadData", |driver| driver.load_module(image.as_ref()))?;
        self.driver.function(module, "k")
    }

    pub fn allocate<T>(&mut self, count: usize) -> u64 {
        self.driver.allocate(count * size_of::<T>()).unwrap()
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        let address = self.allocate::<T>(values.len());
        self.driver.copy_to_device(address, bytemuck::cast_slice(values)).unwrap();
        address
    }

    pub fn download<T: Pod>(&mut self, address: u64, count: usize) -> Vec<T> {
        let bytes = self.driver.copy_to_host(address, count * size_of::<T>()).unwrap();
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    pub fn try_launch(&mut self, kernel: Handle, shape: Shape, arguments: &[u64]) -> Result<Counters, Error> {
        self.driver.call("cuLaunchKernel", |driver| {
            driver.launch(kernel, shape, |index, bytes| {
                bytes.copy_from_slice(&arguments[index].to_le_bytes()[..bytes.len()]);
                Ok(())
            })
        })
    }

    pub fn launch(&mut self, kernel: Handle, shape: Shape, arguments: &[u64]) -> Counters {
        self.try_launch(kernel, shape, arguments).unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    pub fn assert_one_mistake(&self, words: &str) {
        let report = self.report();
        let mistakes: Vec<_> = report.iter().filter_map(|line| line["error"].as_str()).collect();
        assert!(matches!(mistakes[..], [mistake] if mistake.contains(words)), "{mistakes:?} should say {words:?}");
    }

    pub fn report(&self) -> Vec<Value> {
        fs::read_to_string(&self.report).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Runs a kernel whose one parameter is an array of `length` zeros, and gives the array, which is the same each way.
pub fn output_of<T: Pod + Debug + PartialEq>(source: &str, shape: Shape, length: usize) -> Vec<T> {
    let run = |mut gpu: Gpu| {
        let (kernel, out) = (gpu.compile(source), gpu.upload(&vec![T::zeroed(); length]));
        gpu.launch(kernel, shape, &[out]);
        gpu.download(out, length)
    };
    let same = |first, other| {
        assert_eq!(other, first, "the machine code differs from the PTX");
        first
    };
    Gpu::each_way().map(run).reduce(same).unwrap()
}
