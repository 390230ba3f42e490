//! A warm `auto` beside the bare loop and the `cpu` target, from 10 to 10⁸ elements: `cargo bench --bench auto -- [PLOT.svg]`.
//!
//! Run it with no GPU to see what the choice itself costs. Each time is the median of nine processes' best of three.

use std::env;
use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use offload::offload;
use plotters::prelude::*;
use support::Child;

/// Each in a process of its own: where an array lies changes its speed for as long as it lives.
const ROUNDS: usize = 9;
const ELEMENTS_PER_ROUND: usize = if cfg!(debug_assertions) { 10_000 } else { 20_000_000 };
const LARGEST: usize = if cfg!(debug_assertions) { 10_000 } else { 100_000_000 };

#[inline(never)]
fn auto(a: f32, x: &[f32], y: &mut [f32]) {
    offload! {
        for i in 0..x.len() {
            y[i] += a * x[i];
        }
    }
}

#[inline(never)]
fn plain(a: f32, x: &[f32], y: &mut [f32]) {
    for i in 0..x.len() {
        y[i] += a * x[i];
    }
}

/// Nanoseconds for one call.
struct Row {
    elements: usize,
    plain: f64,
    auto: f64,
    cpu: f64,
}

impl Row {
    /// The nanoseconds of the bare loop and of the region.
    fn measure(elements: usize) -> [f64; 2] {
        let (x, mut y) = (vec![1.0; elements], vec![1.0; elements]);
        let calls = ELEMENTS_PER_ROUND.div_ceil(elements).min(100_000);
        let mut time = |axpy: fn(f32, &[f32], &mut [f32])| {
            let started = Instant::now();
            (0..calls).for_each(|_| axpy(0.5, black_box(&x), black_box(&mut y)));
            started.elapsed().as_nanos() as f64 / calls as f64
        };
        // The first calls of a size try the other targets.
        (0..if calls < 4 { 4 } else { 1 }).for_each(|_| _ = time(auto));
        // A shared machine has slow spells, which should not fall on one side.
        (0..3).fold([f64::INFINITY; 2], |best, _| [best[0].min(time(plain)), best[1].min(time(auto))])
    }

    fn allowed(&self) -> f64 {
        let better = self.plain.min(self.cpu);
        (1.25 * better).max(better + 30.0)
    }
}

/// Time for each element against the number of elements, both on logarithmic scales.
fn plot(rows: &[Row], file: &str) -> Result<(), Box<dyn Error>> {
    let area = SVGBackend::new(file, (640, 380)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(50)
        .build_cartesian_2d((10.0..LARGEST as f64).log_scale(), (0.03..30.0).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_label_formatter(&|elements| format!("{elements:.0e}"))
        .x_desc("elements")
        .y_desc("ns for each element")
        .draw()?;
    let mut curve = |name: &str, colour: RGBColor, time: fn(&Row) -> f64| {
        let points = rows.iter().map(|row| (row.elements as f64, time(row) / row.elements as f64));
        let series = chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
        series.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2)));
        Ok::<_, Box<dyn Error>>(())
    };
    curve("the better plus 25% or 30 ns", RGBColor(170, 170, 170), Row::allowed)?;
    curve("bare loop", RGBColor(70, 130, 180), |row| row.plain)?;
    curve("cpu", RGBColor(46, 139, 87), |row| row.cpu)?;
    curve("auto", RGBColor(210, 105, 30), |row| row.auto)?;
    chart.configure_series_labels().position(SeriesLabelPosition::UpperRight).background_style(WHITE).draw()?;
    Ok(area.present()?)
}

fn main() {
    let sizes = (1..=8).flat_map(|power| [1, 3].map(|digit| digit * 10_usize.pow(power)));
    let sizes: Vec<usize> = sizes.filter(|&elements| elements <= LARGEST).collect();
    let round = |child: &Child| {
        let run = child.run(|| {
            // SAFETY: the process has one thread. A trace would slow the calls that are being timed.
            unsafe { env::remove_var("OFFLOAD_TRACE") };
            assert_eq!(offload::warm_up(|| auto(0.0, &[], &mut [])).ready, 1);
            // The machine is slower for a while after a process has started.
            let started = Instant::now();
            while started.elapsed().as_millis() < 500 {}
            sizes.iter().map(|&elements| Row::measure(elements)).collect::<Vec<_>>()
        });
        run.value
    };
    let children = ["auto", "cpu"].map(Child::on);
    let rounds = [(); ROUNDS].map(|()| children.each_ref().map(round));
    let row = |(at, &elements): (usize, &usize)| {
        let median = |child: usize, column: usize| {
            let mut times = rounds.each_ref().map(|round| round[child][at][column]);
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        };
        Row { elements, plain: median(0, 0), auto: median(0, 1), cpu: median(1, 1) }
    };
    let rows: Vec<Row> = sizes.iter().enumerate().map(row).collect();
    println!("| elements | bare loop, ns | cpu, ns | auto, ns | within 25% or 30 ns |\n|--:|--:|--:|--:|---|");
    for row @ Row { elements, plain, auto, cpu } in &rows {
        println!(
            "| {elements} | {plain:.0} | {cpu:.0} | {auto:.0} | {} |",
            if *auto <= row.allowed() { "yes" } else { "no" }
        );
    }
    if let Some(file) = env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        plot(&rows, &file).expect("writing the plot");
    }
}
