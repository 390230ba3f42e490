//! Kernels that a program takes along. The tests of `cargo offload` cover the command that drives this.

use offload::Settings;
use std::fs;
use support::{Child, compare, outside_children};

const LEVEL: &str = if cfg!(target_arch = "x86_64") { "x86-64-v2" } else { "armv8-a" };

/// A plain loop, one with rows that a CPU's fit uses where they lie, and a loop that the host runs around its leaves.
fn program() {
    let mut values = vec![1.5_f32; 1000];
    compare!([values] { for at in 0..values.len() { values[at] *= at as f32; } }).unwrap();
    let mut rows = vec![vec![2.0_f32; 40]; 30];
    compare!([rows] { for y in 0..rows.len() { for x in 0..rows[y].len() { rows[y][x] += 1.0; } } }).unwrap();
    let mut largest = f32::INFINITY;
    compare!([values, largest] {
        while largest > 100.0 {
            largest = 0.0;
            for at in 0..values.len() {
                values[at] *= 0.5;
                largest = largest.max(values[at]);
            }
        }
    })
    .unwrap();
}

fn other_region() {
    let mut values = vec![3_u8; 1000];
    compare!([values] { for at in 0..values.len() { values[at] ^= at as u8; } }).unwrap();
}

/// Returns the file.
fn bake(fit: &str) -> std::path::PathBuf {
    let oven = Child::on("auto").env("OFFLOAD_FIT", fit);
    let capability = offload::machine::Machine::inspect().gpus.unwrap()[0].compute_capability;
    let targets = format!("sm_{}0, {LEVEL}", capability.0);
    oven.clone().env("OFFLOAD_BAKE", oven.path("")).env("OFFLOAD_BAKE_FOR", targets).run(program);
    oven.path("kernels")
}

fn without_compilers(target: &str) -> Child {
    Child::on(target).without_nvrtc().env("OFFLOAD_CC", "no-such-compiler")
}

#[test]
fn a_baked_program_needs_no_compiler_and_no_cache() {
    let file = bake("large");
    for target in ["cuda", "cpu"] {
        let loaded = without_compilers(target).env("OFFLOAD_BAKED", &file).run(program);
        let embedded = without_compilers(target).env("OFFLOAD_CACHE", "off").run(|| {
            Settings::new().baked(fs::read(&file).unwrap().leak()).install().unwrap();
            program();
        });
        let named_in_code = without_compilers(target).run(|| {
            Settings::new().baked_file(&file).install().unwrap();
            program();
        });
        for run in [loaded, embedded, named_in_code] {
            run.assert_ran_on(target);
            assert_eq!((run.misses(), &*run.stderr), (0, ""));
        }
    }

    let unrehearsed = without_compilers("cpu").env("OFFLOAD_BAKED", &file).run(other_region);
    unrehearsed.assert_plain_because("no C compiler");
    assert!(
        unrehearsed.stderr.contains("the baked kernels have none for tests/runtime/baked.rs:"),
        "{}",
        unrehearsed.stderr
    );

    let with_compiler = Child::on("cpu");
    let damaged = with_compiler.path("damaged");
    outside_children(|| fs::write(&damaged, &fs::read(&file).unwrap()[1..]).unwrap());
    for (path, words) in [(damaged, "are damaged"), (with_compiler.path("absent"), "cannot be read")] {
        let run = with_compiler.clone().env("OFFLOAD_BAKED", path).run(other_region);
        run.assert_ran_on("cpu");
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
}

#[test]
fn fitted_kernels_are_baked_too() {
    let file = bake("always");
    for target in ["cuda", "cpu"] {
        let run = without_compilers(target).env("OFFLOAD_BAKED", &file).env("OFFLOAD_FIT", "always").run(program);
        run.assert_ran_on(target);
        assert!(run.calls[1].fitted, "{:?}", run.calls[1]);
    }
}
