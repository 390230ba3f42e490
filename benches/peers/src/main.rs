//! The CPU target beside the plain loop and rayon by hand, in one run:
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --target-dir target -- [WORKLOAD…]`.
//!
//! Put `RUSTFLAGS=-Ctarget-cpu=native` in front to give the Rust versions this CPU's vectors too.

#![allow(clippy::needless_range_loop, reason = "the loops are written as users write them")]

#[macro_use]
mod race;

mod integers;
mod numerics;
mod pictures;
mod product;
mod tables;

use offload::{Settings, Target};
use race::Race;

fn main() {
    Settings::new().target(Target::Cpu).strict(true).install().expect("no region has run");
    let mut race = Race::new(std::env::args().skip(1).collect());
    pictures::run(&mut race);
    integers::run(&mut race);
    numerics::run(&mut race);
    tables::run(&mut race);
    race.sum_up();
    product::run(&race);
}
