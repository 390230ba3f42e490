//! A warm `auto` beside the bare loop and the `cpu` target, from 10 to 10⁸ elements: `cargo bench --bench auto -- [PLOT.svg]`.
//!
//! Run it with no GPU to see what the choice itself costs. Each time is a median of nine.

use std::fmt::Write;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use offload::offload;

const ROUNDS: usize = 9;
const ELEMENTS_PER_ROUND: usize = if cfg!(debug_assertions) { 10_000 } else { 50_000_000 };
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
        let calls = ELEMENTS_PER_ROUND.div_ceil(elements).min(200_000);
        let mut time = |axpy: fn(f32, &[f32], &mut [f32])| {
            let started = Instant::now();
            (0..calls).for_each(|_| axpy(0.5, black_box(&x), black_box(&mut y)));
            started.elapsed().as_nanos() as f64 / calls as f64
        };
        time(auto);
        let rounds = [(); ROUNDS].map(|()| [time(plain), time(auto)]);
        [0, 1].map(|which| {
            let mut times = rounds.map(|round| round[which]);
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        })
    }

    fn allowed(&self) -> f64 {
        let better = self.plain.min(self.cpu);
        (1.25 * better).max(better + 30.0)
    }
}

/// Time for each element against the number of elements, both on logarithmic scales.
fn plot(rows: &[Row]) -> Result<String, std::fmt::Error> {
    let x = |elements: f64| 70.0 + 78.0 * (elements.log10() - 1.0);
    let y = |time: f64| 300.0 - 120.0 * (time.log10() + 1.3);
    let mut svg = String::new();
    writeln!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" font-family="sans-serif" font-size="13">"#
    )?;
    writeln!(svg, r#"<rect width="640" height="350" fill="white"/>"#)?;
    for (power, label) in (1..).zip(["10", "10²", "10³", "10⁴", "10⁵", "10⁶", "10⁷", "10⁸"]) {
        let at = x(10_f64.powi(power));
        writeln!(
            svg,
            r#"<path d="M{at} 20V300" stroke="gainsboro"/><text x="{at}" y="318" text-anchor="middle">{label}</text>"#
        )?;
    }
    for time in [0.1, 0.3, 1.0, 3.0, 10.0] {
        let at = y(time).round();
        writeln!(
            svg,
            r#"<path d="M70 {at}H616" stroke="gainsboro"/><text x="62" y="{at}" dy="4" text-anchor="end">{time}</text>"#
        )?;
    }
    writeln!(svg, r#"<text x="343" y="340" text-anchor="middle">elements</text>"#)?;
    writeln!(
        svg,
        r#"<text transform="translate(22 160) rotate(-90)" text-anchor="middle">ns for each element</text>"#
    )?;
    let mut curve = |line: u32, name: &str, colour: &str, time: fn(&Row) -> f64| {
        let point = |row: &Row| format!("{:.1},{:.1}", x(row.elements as f64), y(time(row) / row.elements as f64));
        let points = rows.iter().map(point).collect::<Vec<_>>().join(" ");
        writeln!(svg, r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>"#)?;
        writeln!(svg, r#"<text x="390" y="{}" fill="{colour}">{name}</text>"#, 44 + 18 * line)
    };
    curve(0, "the better plus 25% or 30 ns", "darkgray", Row::allowed)?;
    curve(1, "auto", "chocolate", |row| row.auto)?;
    curve(2, "bare loop", "steelblue", |row| row.plain)?;
    curve(3, "cpu", "seagreen", |row| row.cpu.min(10.0 * row.elements as f64))?;
    Ok(svg + "</svg>\n")
}

fn main() {
    let sizes = (1..=8).flat_map(|power| [1, 3].map(|digit| digit * 10_usize.pow(power)));
    let sizes: Vec<usize> = sizes.filter(|&elements| elements <= LARGEST).collect();
    let [chosen, named] = ["auto", "cpu"].map(|target| {
        // A trace would slow the calls that are being timed.
        let run = support::Child::on(target).env("OFFLOAD_TRACE", "").run(|| {
            offload::warm_up(|| auto(0.0, &[], &mut []));
            sizes.iter().map(|&elements| Row::measure(elements)).collect::<Vec<_>>()
        });
        run.value
    });
    let row =
        |((&elements, [plain, auto]), [_, cpu]): ((&usize, [f64; 2]), [f64; 2])| Row { elements, plain, auto, cpu };
    let rows: Vec<Row> = sizes.iter().zip(chosen).zip(named).map(row).collect();
    println!("| elements | bare loop, ns | cpu, ns | auto, ns | within 25% or 30 ns |\n|--:|--:|--:|--:|---|");
    for row @ Row { elements, plain, auto, cpu } in &rows {
        println!(
            "| {elements} | {plain:.0} | {cpu:.0} | {auto:.0} | {} |",
            if *auto <= row.allowed() { "yes" } else { "no" }
        );
    }
    if let Some(file) = env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        fs::write(file, plot(&rows).expect("writing to a string")).expect("writing the plot");
    }
}
