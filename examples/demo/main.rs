//! Runs three regions as plain loops, then on the CPU target and on the GPU: with an empty cache, from the cache,
//! and on the GPU with tuned kernels.
//!
//! `scripts/demo [INPUT.png [OUTPUT.png]]` starts it.

mod picture;
mod regions;

use picture::Picture;
use std::env;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;
use support::{Child, Run};

/// A region's result as bytes, and the milliseconds that it took.
type Timed = (Vec<u8>, f64);

fn main() -> ExitCode {
    demo().map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("demo: {error}");
        ExitCode::FAILURE
    })
}

fn demo() -> Result<(), String> {
    let mut arguments = env::args_os().skip(1);
    let (input, output) = (arguments.next(), arguments.next().unwrap_or("embossed.png".into()));
    let picture = match input {
        Some(path) => Picture::read(path.as_ref()).map_err(|error| format!("{}: {error}", path.display()))?,
        None => Picture::ripples(640, 480),
    };
    let Picture { width, height, .. } = picture;

    // The simulator is far slower than any GPU, so it gets less to do. So does a build without optimisation.
    let (large, small) = (if cfg!(debug_assertions) { (128, 20) } else { (1024, 200) }, (128, 20));
    let (_, equal_on_cpu) = show("cpu", large, &picture);
    let (embossed, equal_on_gpu) = show("cuda", if support::on_real_gpu() { large } else { small }, &picture);

    let (embossed, output) = (Picture { width, height, pixels: embossed.as_chunks().0.to_vec() }, Path::new(&output));
    embossed.write(output).map_err(|error| format!("{}: {error}", output.display()))?;
    println!("Wrote {}", output.display());
    if equal_on_cpu && equal_on_gpu { Ok(()) } else { Err("a result differs from the plain loop's".into()) }
}

/// Returns the filtered picture, and whether every result equals the plain loop's.
fn show(target: &str, (n, steps): (usize, usize), picture: &Picture) -> (Vec<u8>, bool) {
    // The library reads its settings once, so each run is a process of its own. Those on the target share a cache.
    let run = |child: &Child| child.run(|| run_regions(n, steps, picture));
    let (plain, device) = (run(&Child::on("plain")), Child::on(target));
    let mut starts = vec![("cold", run(&device)), ("cached", run(&device))];
    if target == "cuda" {
        let device = device.env("OFFLOAD_TUNE", "1");
        starts.extend([("tuning", run(&device)), ("tuned", run(&device))]);
    }
    let (last_start, last) = &starts[starts.len() - 1];

    let titles = [
        format!("Matrix product, {n} x {n}"),
        format!("Heat stencil, {n} x {n}, {steps} steps"),
        format!("Emboss filter, {} x {} pixels", picture.width, picture.height),
    ];
    let mut all_equal = true;
    for (region, title) in titles.iter().enumerate() {
        let equal = starts.iter().all(|(_, run)| run.value[region].0 == plain.value[region].0);
        println!("{title}");
        report(region, &plain, &starts);
        if target == "cpu" || support::on_real_gpu() {
            let speed_up = plain.value[region].1 / last.value[region].1;
            println!("  speed-up      {speed_up:8.1} times, at the {last_start} start");
        }
        println!("  result        {}\n", if equal { "equals the plain loop's, bit for bit" } else { "DIFFERS" });
        all_equal &= equal;
    }
    let [.., (embossed, _)] = &last.value;
    (embossed.clone(), all_equal)
}

fn run_regions(n: usize, steps: usize, picture: &Picture) -> [Timed; 3] {
    let mut rng = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| (0..n * n).map(|_| rng.f32()).collect::<Vec<_>>());
    let mut plate: Vec<f64> = (0..n * n).map(|_| 100.0 * rng.f64()).collect();

    let (product, product_ms) = timed(|| regions::matrix_product(&a, &b, n));
    let ((), heat_ms) = timed(|| regions::diffuse(&mut plate, n, steps));
    let (relief, filter_ms) = timed(|| regions::emboss(&picture.pixels, picture.width, picture.height));
    [
        (product.into_iter().flat_map(f32::to_le_bytes).collect(), product_ms),
        (plate.into_iter().flat_map(f64::to_le_bytes).collect(), heat_ms),
        (relief.into_flattened(), filter_ms),
    ]
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), 1e3 * start.elapsed().as_secs_f64())
}

fn report(region: usize, plain: &Run<[Timed; 3]>, starts: &[(&str, Run<[Timed; 3]>)]) {
    let (_, cold) = &starts[0];
    let call = &cold.calls[region];
    match &call.reason {
        Some(reason) => println!("  target        {}: {reason}", call.target),
        None => {
            let device = call.device.as_deref().unwrap_or_default();
            println!("  target        {} ({device}), launches: {}", call.target, call.launches);
        }
    }
    if let Some(launch) = cold.launches.first() {
        println!("  simulated     {}", if launch.code == "cubin" { "the machine code for sm_90" } else { "the PTX" });
    }
    println!("  plain loop    {:8.1} ms", plain.value[region].1);
    for (start, run) in starts {
        let (call, total) = (&run.calls[region], run.value[region].1);
        let parts = format!(
            "analysis {:.0} ms, compile {:.0} ms, run {:.1} ms",
            call.analysis_ms, call.compile_ms, call.run_ms
        );
        println!("  {:14}{total:8.1} ms  ({parts}; cache: {})", format!("{start} start"), call.cache());
    }
}
