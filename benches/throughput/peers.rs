//! cuBLAS, a device copy, CuPy and Numba on the same GPU, where Python has them.

use crate::micro;
use serde::{Deserialize, Serialize};
use std::process::{Command, Stdio};

#[derive(Serialize, Deserialize)]
pub struct Peer {
    name: String,
    kernel_ms: f64,
}

pub fn run(dataset: &str) -> Vec<Peer> {
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("peers.py"), &micro::side(dataset).to_string()]).stderr(Stdio::inherit());
    let output = python.output().map(|output| output.stdout).unwrap_or_default();
    serde_json::Deserializer::from_slice(&output).into_iter().map_while(Result::ok).collect()
}

pub fn print(peers: &[Peer]) {
    if peers.is_empty() {
        return println!("\ncuBLAS, the device copy, CuPy and Numba did not run: they need a GPU, and CuPy or Numba.");
    }
    println!("\n| peer | kernel ms |\n|---|--:|");
    peers.iter().for_each(|Peer { name, kernel_ms }| println!("| {name} | {kernel_ms:.3} |"));
}
