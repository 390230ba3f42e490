//! How fast the simulator runs typical kernels, with every check on: `cargo bench -p offload-sim`.

#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/simulator/gpu.rs"]
mod gpu;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../tests/simulator/nvrtc.rs"]
mod nvrtc;

use std::time::Instant;

use gpu::{Gpu, line};
use offload_sim::{Code, Shape};

const ELEMENTS: usize = 1 << 20;
const ROUNDS: usize = 7;

struct Workload {
    name: &'static str,
    /// Its parameters are an output, two inputs of `ELEMENTS` doubles or floats, and `size`.
    source: &'static str,
    shape: Shape,
    size: u64,
    launches: u32,
}

fn workloads() -> [Workload; 7] {
    const AXPY: &str = "KERNEL(double* c, const double* a, const double* b, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) c[i] = 2 * a[i] + b[i];
    }";
    const DIRECT_PRODUCT: &str = "KERNEL(double* c, const double* a, const double* b, int n) {
        int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
        double sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] = sum;
    }";
    const STENCIL: &str = "KERNEL(double* c, const double* a, const double* b, long long n) {
        long long j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y, at = i * n + j;
        if (i > 0 && j > 0 && i < n - 1 && j < n - 1)
            c[at] = 0.2 * (a[at] + a[at - 1] + a[at + 1] + a[at - n] + a[at + n]);
    }";
    const MATH: &str = "KERNEL(double* c, const double* a, const double* b, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        c[i] = exp(a[i]) * sin(b[i] * i) + pow(a[i], b[i]);
    }";
    const RECURRENCE: &str = "KERNEL(double* c, const double* a, const double* b, int n) {
        double x = 0;
        for (int i = 0; i < n; i++) c[i] = x = x * 0.5 + a[i];
    }";
    let square = |side: u32| Shape { grid: [side / 16, side / 16, 1], block: [16, 16, 1], shared_bytes: 0 };
    let once = |name, source, shape, size| Workload { name, source, shape, size, launches: 1 };
    [
        once("tiled matrix product", include_str!("../tests/simulator/gemm.cu"), square(160), 160),
        once("direct matrix product", DIRECT_PRODUCT, square(160), 160),
        once("five-point stencil", STENCIL, square(1024), 1024),
        once("axpy", AXPY, line(4096, 256), 1 << 20),
        once("exp, sin and pow", MATH, line(512, 256), 0),
        once("one thread, long loop", RECURRENCE, line(1, 1), 1 << 20),
        Workload { launches: 10_000, ..once("launches of one warp", AXPY, line(1, 32), 32) },
    ]
}

fn main() {
    println!("{:<24}{:<6}{:>30}{:>20}", "workload", "code", "M thread-instructions/s", "µs a launch");
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f64> = (0..ELEMENTS).map(|_| f64::from(random.f32())).collect();
    let runs = [Code::Ptx, Code::Cubin].into_iter().flat_map(|code| workloads().map(|workload| (code, workload)));
    for (code, Workload { name, source, shape, size, launches }) in runs {
        let mut gpu = Gpu::running(code);
        let kernel = gpu.compile(source);
        let arguments = [gpu.allocate::<f64>(ELEMENTS), gpu.upload(&values), gpu.upload(&values), size];
        let mut instructions = 0;
        let mut seconds = [(); ROUNDS].map(|()| {
            let start = Instant::now();
            (0..launches).for_each(|_| instructions = gpu.launch(kernel, shape, &arguments).thread_instructions);
            start.elapsed().as_secs_f64() / f64::from(launches)
        });
        seconds.sort_by(f64::total_cmp);
        let median = seconds[ROUNDS / 2];
        println!("{name:<24}{:<6}{:>30.0}{:>20.1}", code.name(), instructions as f64 / median / 1e6, median * 1e6);
    }
}
