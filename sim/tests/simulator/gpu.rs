//! A driver of one test's own, with a current context and a report.

use std::fs;

use bytemuck::Pod;
use offload_sim::{Counters, Driver, Error, Handle, Settings, Shape};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::nvrtc;

pub struct Gpu {
    pub driver: Driver,
    report: NamedTempFile,
}

pub fn line(blocks: u32, threads: u32) -> Shape {
    Shape { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
}

impl Gpu {
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn with(settings: Settings) -> Self {
        let report = NamedTempFile::new().unwrap();
        let mut driver = Driver::new(Settings { report: Some(report.path().to_owned()), ..settings });
        driver.init().unwrap();
        let context = driver.retain_context(0).unwrap();
        driver.push_context(context).unwrap();
        Self { driver, report }
    }

    /// The kernel `k` of some CUDA C, in which `KERNEL` stands for its declaration up to the name.
    pub fn compile(&mut self, source: &str) -> Handle {
        let ptx = nvrtc::ptx(&format!("#define KERNEL extern \"C\" __global__ void k\n{source}"));
        self.load(&ptx).unwrap_or_else(|error| panic!("{error}, in\n{ptx}"))
    }

    pub fn load(&mut self, ptx: &str) -> Result<Handle, Error> {
        let module = self.driver.call("cuModuleLoadData", |driver| driver.load_module(ptx.as_bytes()))?;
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

/// Runs a kernel whose one parameter is an array of `length` zeros, and gives the array.
pub fn output_of<T: Pod>(source: &str, shape: Shape, length: usize) -> Vec<T> {
    let mut gpu = Gpu::new();
    let (kernel, out) = (gpu.compile(source), gpu.upload(&vec![T::zeroed(); length]));
    gpu.launch(kernel, shape, &[out]);
    gpu.download(out, length)
}
