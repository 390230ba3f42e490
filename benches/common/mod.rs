//! The command line and the statistics of the benchmarks.

use crate::suite::reference;

/// Without the flags that Cargo adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect()
}

/// The kernels that are named, or else all.
pub fn kernels(named: Vec<String>) -> Vec<String> {
    if named.is_empty() { reference::kernel_names().map(String::from).collect() } else { named }
}

/// Of an even number of samples, the mean of the middle two.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.0
}
