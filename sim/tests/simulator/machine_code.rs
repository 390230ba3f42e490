//! What only a cubin shows: the assembler's faults, and the limits that follow from registers and frames.

use std::time::Duration;

use offload_sim::{Code, CubinError, Error, Settings, Status};

use crate::gpu::{Gpu, line};
use crate::nvrtc::{NVRTC_12, NVRTC_13};

const EMPTY_KERNEL: &str = "extern \"C\" __global__ void k(int* out) { *out = 1; }";

/// The results from the PTX, and from the cubins of NVRTC 13.0 and 12.9.
fn results<T: bytemuck::Pod>(source: &str, inputs: &[T]) -> Vec<i32> {
    let run = |mut gpu: Gpu| {
        let (kernel, arrays) = (gpu.compile(source), [gpu.allocate::<i32>(1), gpu.upload(inputs)]);
        gpu.launch(kernel, line(1, 1), &arrays);
        gpu.download(arrays[0], 1)
    };
    Gpu::each_way().flat_map(run).collect()
}

#[test]
fn the_assembler_drops_a_negation_before_two_maxima() {
    let source = "__device__ int larger(int x, int y) { return y > x ? y : x; }
    KERNEL(int* out, const int* in) {
        int a = in[threadIdx.x], b = in[threadIdx.x + 1];
        out[threadIdx.x] = larger(larger(a, int(0 - unsigned(a))), b);
    }";
    assert_eq!(results(source, &[-9, 2]), [9, 2, 2]);
}

#[test]
fn the_assembler_does_not_narrow_a_negation_of_16_bits() {
    let source = "KERNEL(int* out, const short* in) { out[threadIdx.x] = int(short(0 - unsigned(in[threadIdx.x]))); }";
    assert_eq!(results(source, &[i16::MIN]), [-32768, 32768, 32768]);
}

#[test]
fn each_setting_takes_one_form_and_the_report_names_it() {
    let compiled = NVRTC_13.compile(EMPTY_KERNEL, 90);
    let (ptx, cubin) = (compiled.ptx.as_bytes(), &compiled.cubin[..]);
    for (code, taken, refused, status) in
        [(Code::Ptx, ptx, cubin, Status::NoBinaryForGpu), (Code::Cubin, cubin, ptx, Status::JitCompilerNotFound)]
    {
        let mut gpu = Gpu::running(code);
        assert_eq!(gpu.load(refused).unwrap_err().status(), status);
        let (kernel, out) = (gpu.load(taken).unwrap(), gpu.allocate::<i32>(1));
        gpu.launch(kernel, line(1, 1), &[out]);
        assert!(matches!(&gpu.report()[..], [launch] if launch["code"] == code.name()), "{:?}", gpu.report());
    }
}

#[test]
fn an_unknown_instruction_is_an_error() {
    let source = "extern \"C\" __global__ void k() { __nanosleep(5); }";
    let mut gpu = Gpu::running(Code::Cubin);
    assert_eq!(gpu.load(NVRTC_13.compile(source, 90).cubin).unwrap_err().status(), Status::InvalidImage);
    gpu.assert_one_mistake("unknown instruction NANOSLEEP");
}

#[test]
fn a_missing_disassembler_is_named() {
    let settings = Settings { code: Code::Cubin, disassembler: "/absent/nvdisasm".into(), ..Settings::default() };
    let mut driver = offload_sim::Driver::new(settings);
    driver.init().and_then(|()| driver.retain_context(0)).and_then(|context| driver.push_context(context)).unwrap();
    let error = driver.load_module(&NVRTC_13.compile(EMPTY_KERNEL, 90).cubin).unwrap_err();
    assert!(error.to_string().contains("/absent/nvdisasm"), "{error}");
}

#[test]
fn images_for_another_device_or_a_newer_driver_are_refused() {
    let for_ampere = NVRTC_13.compile(EMPTY_KERNEL, 80).cubin;
    assert_eq!(Gpu::running(Code::Cubin).load(for_ampere), Err(CubinError::OtherArchitecture(80).into()));

    let older_driver = |code| Gpu::with(Settings { code, cuda: (12, 4), ..Settings::default() });
    let (newer_minor, newer_major) = (NVRTC_12.compile(EMPTY_KERNEL, 90), NVRTC_13.compile(EMPTY_KERNEL, 90));
    assert!(older_driver(Code::Cubin).load(newer_minor.cubin).is_ok());
    assert_eq!(older_driver(Code::Cubin).load(newer_major.cubin), Err(CubinError::NewerToolkit.into()));
    assert_eq!(older_driver(Code::Ptx).load(newer_minor.ptx).unwrap_err().status(), Status::UnsupportedPtxVersion);
}

#[test]
fn a_block_must_fit_the_registers() {
    let mut gpu = Gpu::running(Code::Cubin);
    let kernel = gpu.compile(
        "KERNEL(volatile float* data) {
            float kept[100];
            for (int i = 0; i < 100; i++) kept[i] = data[threadIdx.x * 100 + i];
            for (int i = 0; i < 100; i++) data[threadIdx.x * 100 + i] = kept[99 - i];
        }",
    );
    let data = gpu.upload(&vec![0f32; 102_400]);
    let [most_threads, registers] = [0, 4].map(|attribute| gpu.driver.function_attribute(kernel, attribute).unwrap());
    assert!((100..=128).contains(&registers) && most_threads == 512, "{registers} registers, {most_threads} threads");
    gpu.launch(kernel, line(1, 512), &[data]);
    assert_eq!(gpu.try_launch(kernel, line(1, 513), &[data]).unwrap_err().status(), Status::LaunchOutOfResources);
}

#[test]
fn a_frame_is_reserved_for_every_thread_of_the_device() {
    let source = "KERNEL(int* out) { int own[2048]; own[*out] = 1; own[threadIdx.x] = 2; *out = own[*out]; }";
    for code in [Code::Ptx, Code::Cubin] {
        let launch = |gibibytes: u64| {
            let mut gpu = Gpu::with(Settings { code, memory_bytes: gibibytes << 30, ..Settings::default() });
            let (kernel, out) = (gpu.compile(source), gpu.upload(&[0]));
            gpu.try_launch(kernel, line(1, 1), &[out]).map(|_| gpu.driver.allocate(512 << 20).map(drop))
        };
        assert_eq!([launch(1), launch(2)], [Err(Error::OutOfMemory), Ok(Err(Error::OutOfMemory))]);
    }
}

#[test]
fn the_watchdog_ends_a_long_launch_and_the_context() {
    let mut gpu = Gpu::with(Settings { watchdog: Some(Duration::from_millis(1)), ..Settings::default() });
    let kernel = gpu.compile("KERNEL(float* x, int steps) { for (int i = 0; i < steps; i++) *x = *x * *x + 1; }");
    let x = gpu.upload(&[0f32]);
    gpu.launch(kernel, line(1, 1), &[x, 10_000]);
    assert_eq!(gpu.try_launch(kernel, line(1, 1), &[x, 1_000_000]).unwrap_err().status(), Status::LaunchTimeout);
    assert_eq!(gpu.driver.allocate(4), Err(Error::Poisoned(Status::LaunchTimeout)));
}
