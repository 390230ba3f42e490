//! CUDA C goes through the real NVRTC and the simulator, and the outcome is compared with Rust's.

mod counters;
mod gpu;
mod kernels;
mod nvrtc;
