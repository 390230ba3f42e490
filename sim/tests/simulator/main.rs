//! CUDA C goes through the real NVRTC and the simulator, and the outcome is compared with Rust's.

mod checks;
mod counters;
mod driver;
mod entry_points;
mod expressions;
mod floats;
mod gpu;
mod integers;
mod kernels;
mod machine_code;
mod math;
mod nvrtc;
mod streams;
