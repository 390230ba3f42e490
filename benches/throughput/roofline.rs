//! Each kernel's arithmetic intensity under an H100's roof.

use crate::measure::Way;
use crate::results::Row;
use crate::worker::Sample;
use plotters::prelude::*;
use std::error::Error;
use std::path::Path;

/// An H100 SXM's nominal peaks without tensor cores, in GB/s and GFLOP/s.
const BANDWIDTH: f64 = 3350.0;
const PEAKS: [(&str, f64); 2] = [("f64", 34_000.0), ("f32", 67_000.0)];
const SECTOR_BYTES: f64 = 32.0;
const INTENSITIES: [f64; 2] = [0.01, 2000.0];

/// Operations for each byte, and GFLOP/s. With no times, the point lies on the lower roof: it is a bound.
fn point(sample: &Sample) -> (f64, f64) {
    if let Some(times) = sample.times {
        return (sample.flops / sample.bytes as f64, sample.flops / times.kernel_ms / 1e6);
    }
    let intensity = sample.flops / (sample.counters.map_or(0, |it| it.global_sectors) as f64 * SECTOR_BYTES);
    (intensity, PEAKS[0].1.min(intensity * BANDWIDTH))
}

pub fn draw(rows: &[Row], file: &Path) -> Result<(), Box<dyn Error>> {
    let (title, bytes) = match support::on_real_gpu() {
        true => ("Measured kernels, under an H100's nominal roof", "byte of input and output"),
        false => ("Bounds from the simulator's counters: not measured on hardware", "byte of global sectors"),
    };
    let area = SVGBackend::new(file, (960, 640)).into_drawing_area();
    area.fill(&WHITE)?;
    let [least, most] = INTENSITIES;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(70)
        .build_cartesian_2d((least..most).log_scale(), (0.1..1e5).log_scale())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc(format!("operations for each {bytes}"))
        .y_desc("GFLOP/s")
        .draw()?;
    for (name, peak) in PEAKS {
        chart.draw_series(LineSeries::new(
            [(least, least * BANDWIDTH), (peak / BANDWIDTH, peak), (most, peak)],
            BLACK,
        ))?;
        chart.draw_series([Text::new(name, (most / 2.0, peak), ("sans-serif", 12))])?;
    }
    let samples = rows.iter().filter_map(|row| Some((&row.case.name, row.samples.get(&Way::Offload)?)));
    chart.draw_series(samples.filter(|(_, sample)| sample.flops > 0.0).map(|(name, sample)| {
        let font = ("sans-serif", 11).into_font().transform(FontTransform::Rotate90);
        EmptyElement::at(point(sample)) + Circle::new((0, 0), 3, BLUE.filled()) + Text::new(name.clone(), (4, 8), font)
    }))?;
    Ok(area.present()?)
}
