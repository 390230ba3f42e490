//! The results as text. A figure that is missing leaves its cell empty.

use crate::measure::Way::{self, Offload, Plain, PpcgStrategy, Rayon};
use crate::results::Row;
use crate::worker::{Sample, Times};

/// A column's title, its decimal places, and its figure.
type Column = (&'static str, usize, fn(&Row) -> Option<f64>);

const TIMES: [Column; 9] = [
    ("plain ms", 2, |row| Some(row.times(Plain)?.call_ms)),
    ("rayon ms", 2, |row| Some(row.times(Rayon)?.call_ms)),
    ("call ms", 2, |row| Some(row.times(Offload)?.call_ms)),
    ("kernel ms", 3, |row| Some(row.times(Offload)?.kernel_ms)),
    ("GB/s", 1, |row| Some(row.samples.get(&Offload)?.bytes as f64 / row.times(Offload)?.kernel_ms / 1e6)),
    ("GFLOP/s", 1, |row| Some(row.samples.get(&Offload)?.flops / row.times(Offload)?.kernel_ms / 1e6)),
    ("kernel ms, PPCG's strategy", 3, |row| Some(row.times(PpcgStrategy)?.kernel_ms)),
    ("cold start ms", 0, |row| Some(row.times(Offload)?.start_ms)),
    ("cached start ms", 1, |row| row.samples.get(&Offload)?.cached_start_ms),
];

const COUNTERS: [Column; 7] = [
    ("launches", 0, |row| row.launches(Offload)),
    ("with PPCG's strategy", 0, |row| row.launches(PpcgStrategy)),
    ("global sectors", 0, |row| row.sectors(Offload)),
    ("with PPCG's strategy", 0, |row| row.sectors(PpcgStrategy)),
    ("instructions", 0, |row| Some(row.samples.get(&Offload)?.counters?.instructions as f64)),
    ("registers", 0, |row| Some(row.samples.get(&Offload)?.registers.into())),
    ("spilled bytes", 0, |row| Some(row.samples.get(&Offload)?.spill_bytes.into())),
];

impl Row {
    fn times(&self, way: Way) -> Option<Times> {
        self.samples.get(&way)?.times
    }

    fn launches(&self, way: Way) -> Option<f64> {
        Some(self.samples.get(&way)?.launches as f64)
    }

    fn sectors(&self, way: Way) -> Option<f64> {
        Some(self.samples.get(&way)?.counters?.global_sectors as f64)
    }
}

pub fn in_brief(sample: &Sample) -> String {
    let launches = sample.launches;
    match (sample.times, sample.counters) {
        (Some(times), _) if launches == 0 => format!("call {:.2} ms", times.call_ms),
        (Some(Times { call_ms, kernel_ms, .. }), _) => {
            format!("call {call_ms:.2} ms, kernels {kernel_ms:.3} ms, launches: {launches}")
        }
        (_, Some(counters)) if launches > 0 => format!("sectors: {}, launches: {launches}", counters.global_sectors),
        _ => "ran".into(),
    }
}

pub fn times(rows: &[Row]) -> String {
    let device = rows.iter().find_map(|row| row.samples.get(&Offload)?.device.as_deref());
    [
        markdown(rows, &TIMES),
        device.map(|device| format!("\nOn {device}.\n")).unwrap_or_default(),
        mean(rows, "speed-up over the plain loop, with copies", |row| {
            Some(row.times(Plain)?.call_ms / row.times(Offload)?.call_ms)
        }),
        mean(rows, "kernels' speed-up over PPCG's strategy", |row| {
            Some(row.times(PpcgStrategy)?.kernel_ms / row.times(Offload)?.kernel_ms)
        }),
    ]
    .concat()
}

pub fn counters(rows: &[Row]) -> String {
    [
        markdown(rows, &COUNTERS),
        "\nThese are the simulator's counters, not measurements of a GPU.\n".into(),
        mean(rows, "launches over those of PPCG's strategy", |row| {
            Some(row.launches(Offload)? / row.launches(PpcgStrategy)?)
        }),
        mean(rows, "sectors over those of PPCG's strategy", |row| {
            Some(row.sectors(Offload)? / row.sectors(PpcgStrategy)?)
        }),
    ]
    .concat()
}

/// In the form of `tests/polybench/data/counters.tsv`.
pub fn recorded(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let (launches, sectors) = (row.launches(Offload)?, row.sectors(Offload)?);
        let (baseline_launches, baseline_sectors) = (row.launches(PpcgStrategy)?, row.sectors(PpcgStrategy)?);
        Some(format!("{}\t{launches}\t{baseline_launches}\t{sectors}\t{baseline_sectors}\n", row.case.name))
    };
    let lines: String = rows.iter().filter(|row| row.case.is_polybench()).filter_map(line).collect();
    format!("kernel\tlaunches\tbaseline_launches\tsectors\tbaseline_sectors\n{lines}")
}

fn markdown(rows: &[Row], columns: &[Column]) -> String {
    let titles: Vec<&str> = columns.iter().map(|column| column.0).collect();
    let mut text = format!("| kernel | {} |\n|---|{}\n", titles.join(" | "), "--:|".repeat(columns.len()));
    for row in rows {
        let cell = |&(_, places, figure): &Column| figure(row).map(|it| format!("{it:.places$}")).unwrap_or_default();
        text += &format!("| {} | {} |\n", row.case.name, columns.iter().map(cell).collect::<Vec<_>>().join(" | "));
    }
    text
}

fn mean(rows: &[Row], what: &str, ratio: fn(&Row) -> Option<f64>) -> String {
    let logs: Vec<f64> = rows.iter().filter(|row| row.case.is_polybench()).filter_map(ratio).map(f64::ln).collect();
    if logs.is_empty() {
        return String::new();
    }
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    format!("Geometric mean of the {what}, for {} of PolyBench's kernels: {mean:.3}\n", logs.len())
}
