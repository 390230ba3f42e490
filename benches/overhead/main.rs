//! What the runtime itself costs: `scripts/on-sim cargo bench --bench overhead`.
//!
//! The driver is one that does nothing, built here with `cc`. Only NVRTC is real. Each figure is a median.

#[path = "../common/idle_driver.rs"]
mod idle_driver;

use std::hint::black_box;
use std::time::Instant;

use offload::{Resident, Settings, Target, offload};

const ROUNDS: usize = 199;
const STARTS: usize = 9;
/// Few enough that most rounds are not interrupted on a busy machine.
const CALLS: u32 = 2000;

type Gemm = fn(&[f32], &[f32], &mut [f32], usize, usize, usize);

/// Defines a function as a region, and again as a plain block.
macro_rules! both {
    ($region:ident, $plain:ident, ($($parameters:tt)*) { $($body:tt)* }) => {
        #[inline(never)]
        fn $region($($parameters)*) {
            offload! { $($body)* }
        }

        #[inline(never)]
        fn $plain($($parameters)*) { $($body)* }
    };
}

both!(axpy, plain_axpy, (a: f32, x: &[f32], y: &mut [f32]) {
    for i in 0..x.len() {
        y[i] += a * x[i];
    }
});

both!(gemm, plain_gemm, (a: &[f32], b: &[f32], c: &mut [f32], n: usize, m: usize, p: usize) {
    for i in 0..n {
        for j in 0..m {
            for k in 0..p {
                c[i * m + j] += a[i * p + k] * b[k * m + j];
            }
        }
    }
});

#[inline(never)]
fn resident_axpy(a: f32, x: &Resident<f32>, y: &mut Resident<f32>) {
    offload! {
        for i in 0..x.len() {
            y[i] += a * x[i];
        }
    }
}

#[inline(never)]
fn resident_gemm(a: &Resident<f32>, b: &Resident<f32>, c: &mut Resident<f32>, n: usize) {
    offload! {
        for i in 0..n {
            for j in 0..n {
                for k in 0..n {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
}

fn median(sample: impl FnMut() -> f64) -> f64 {
    median_of(ROUNDS, sample)
}

fn median_of(count: usize, sample: impl FnMut() -> f64) -> f64 {
    let mut samples: Vec<f64> = std::iter::repeat_with(sample).take(count).collect();
    samples.sort_by(f64::total_cmp);
    samples[count / 2]
}

fn nanoseconds(mut call: impl FnMut(u32)) -> f64 {
    let started = Instant::now();
    (0..CALLS).for_each(&mut call);
    started.elapsed().as_nanos() as f64 / f64::from(CALLS)
}

/// Strict, so that no figure can come from a call that stayed plain by accident.
fn install(target: Target) {
    // SAFETY: the process has one thread.
    unsafe { std::env::remove_var("OFFLOAD_TRACE") };
    Settings::new().target(target).strict(true).install().expect("no region has run");
}

/// The machine is slower for a while after a process has started.
fn settle() {
    let started = Instant::now();
    while started.elapsed().as_secs() < 1 {}
}

fn staying_plain() -> [f64; 2] {
    install(Target::Auto);
    settle();
    let (x, mut y) = ([1.0; 4], [0.0; 4]);
    let mut of_axpy = |axpy: fn(f32, &[f32], &mut [f32])| nanoseconds(|_| axpy(0.5, black_box(&x), black_box(&mut y)));
    let vector = median(|| of_axpy(axpy) - of_axpy(plain_axpy));
    let mut of_gemm = |gemm: Gemm| {
        nanoseconds(|_| gemm(black_box(&x), &x, black_box(&mut y), black_box(2), black_box(2), black_box(2)))
    };
    [vector, median(|| of_gemm(gemm) - of_gemm(plain_gemm))]
}

fn launching() -> [f64; 4] {
    install(Target::Cuda);
    settle();
    let [x, mut y] = [(); 2].map(|()| Resident::from(vec![1.0; 4096]));
    let mut on_host = [vec![1.0; 64], vec![1.0; 64]];
    let [host_x, host_y] = &mut on_host;
    [
        median(|| nanoseconds(|_| resident_axpy(0.5, &x, &mut y))),
        median(|| nanoseconds(|_| resident_gemm(&x, &x, &mut y, black_box(64)))),
        median(|| nanoseconds(|_| axpy(0.5, host_x, host_y))),
        median(|| nanoseconds(|call| resident_axpy(call as f32, &x, &mut y))),
    ]
}

/// Milliseconds for the first call of a region, once another region has started the driver.
fn first_call() -> f64 {
    install(Target::Cuda);
    let (x, mut y) = ([1.0; 4], [0.0; 4]);
    axpy(0.5, &x, &mut y);
    let started = Instant::now();
    gemm(&x, &x, &mut y, 2, 2, 2);
    started.elapsed().as_secs_f64() * 1e3
}

fn main() {
    let child = idle_driver::child("");
    let [plain_vector, plain_matrix] = child.run(staying_plain).value;
    let [vector, matrix, slices, changing] = child.run(launching).value;
    child.run(first_call);
    let cached = child.without_nvrtc();
    let start = median_of(STARTS, || cached.run(first_call).value);
    println!("| what | cost |\n|---|--:|");
    println!("| Added to an axpy that stays plain | {plain_vector:.0} ns |");
    println!("| Added to a matrix product that stays plain | {plain_matrix:.0} ns |");
    println!("| Warm launch of axpy on resident arrays | {vector:.0} ns |");
    println!("| Warm launch of a matrix product on resident arrays | {matrix:.0} ns |");
    println!("| Warm launch of axpy on slices, with its three copies | {slices:.0} ns |");
    println!("| Warm launch of axpy on resident arrays, with a new factor each time | {changing:.0} ns |");
    println!("| First call of a matrix product, from the disk cache | {start:.2} ms |");
}
