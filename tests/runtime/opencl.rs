//! The OpenCL target, on PoCL and on Oclgrind. `data/fake_opencl.c` turns PoCL's device into poorer ones.

use offload::{Resident, offload};
use std::fs;
use std::process::Command;
use support::{Child, compare, observe, outside_children};

const POCL: &str = "portable";
const OCLGRIND: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";

pub(crate) fn on_pocl() -> Child {
    Child::on("opencl").env("OFFLOAD_OPENCL_DEVICE", POCL)
}

fn on_oclgrind(child: Child) -> Child {
    child.env("OFFLOAD_OPENCL_DEVICE", "oclgrind").env("OCL_ICD_VENDORS", OCLGRIND).env("OCLGRIND_DATA_RACES", "1")
}

fn faked(fakes: &[(&str, &str)]) -> Child {
    let child = on_pocl();
    let (source, library) = (child.path("fake.c"), child.path("libfake.so"));
    outside_children(|| {
        fs::write(&source, include_str!("data/fake_opencl.c")).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o"])
            .arg(&library)
            .arg(&source)
            .args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]);
        assert!(cc.status().unwrap().success());
    });
    fakes.iter().fold(child.env("OPENCL_DYLIB_PATH", library), |child, (name, value)| child.env(name, value))
}

/// A GPU machine need have neither PoCL nor Oclgrind.
macro_rules! only_with_simulators {
    () => {
        if support::on_real_gpu() {
            return;
        }
    };
}

fn ramp(count: usize) -> Vec<f32> {
    (0..count).map(|at| 0.1 + at as f32 / 7.0).collect()
}

fn doubled_integers() {
    let mut values: Vec<u32> = (0..100).collect();
    compare!([values] { for at in 0..values.len() { values[at] *= 2; } }).unwrap();
}

fn shifted_singles() {
    let mut values = ramp(100);
    compare!([values] { for at in 0..values.len() { values[at] = values[at] * 1.1 + 0.3; } }).unwrap();
}

fn product(n: usize) {
    let (a, b, mut c) = (ramp(n * n), ramp(n * n), vec![0.0_f32; n * n]);
    compare!([c] { for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * b[k * n + j]; } } } }).unwrap();
}

fn sum_and_histogram() {
    let (values, mut sum, mut counts) = (Vec::from_iter((0..3000_u32).map(|at| at * 7 % 251)), 0_u32, [0_u32; 251]);
    compare!([sum, counts] { for at in 0..values.len() { sum += values[at]; counts[values[at] as usize] += 1; } })
        .unwrap();
}

#[test]
fn a_second_process_takes_the_kernels_and_the_self_test_from_the_cache() {
    only_with_simulators!();
    let child = faked(&[]);
    let cold = child.run(shifted_singles);
    cold.assert_ran_on("opencl");
    assert!(
        cold.call().device.as_ref().unwrap().contains("Portable Computing Language") && cold.call().kernel_ms > 0.0
    );
    let warm = child.env("FAKE_PRELUDE", "#error nothing compiles").run(shifted_singles);
    warm.assert_ran_on("opencl");
    assert_eq!((cold.call().cache(), warm.call().cache()), ("miss", "disk"));
}

#[test]
fn only_the_touched_part_of_an_array_is_on_the_device() {
    only_with_simulators!();
    let run = on_pocl().run(|| {
        let (mut grid, width) = (ramp(400 * 300), 300);
        compare!([grid] { for y in 200..260 { for x in 17..40 { grid[y * width + x] += 1.0; } } }).unwrap();
    });
    run.assert_ran_on("opencl");
    assert_eq!((run.call().bytes_to_device, run.call().bytes_to_host), (60 * 23 * 4, 60 * 23 * 4));
}

#[test]
fn a_resident_array_stays_on_the_device_and_survives_a_panic() {
    only_with_simulators!();
    let run = on_pocl().run(|| {
        let mut values = Resident::from(vec![1_u32; 500]);
        let add = |values: &mut Resident<u32>, step: u32| offload! { for at in 0..values.len() { values[at] += step * at as u32; } };
        let calls = [1, 2].map(|step| observe(|| add(&mut values, step)).1.call().clone());
        assert!(support::catch(|| add(&mut values, u32::MAX / 100)).is_err() || !cfg!(debug_assertions));
        assert_eq!((values[1], values[499]), (4 + u32::MAX / 100, if cfg!(debug_assertions) { 1498 } else { values[499] }));
        calls.map(|call| (call.target, call.bytes_to_device, call.bytes_to_host))
    });
    assert_eq!(run.value, [("opencl".into(), 2000, 0), ("opencl".into(), 0, 0)]);
}

#[test]
fn data_that_does_not_fit_streams_through_the_device() {
    only_with_simulators!();
    let run = faked(&[("FAKE_MEMORY_BYTES", "3000000")]).run(|| {
        let mut values: Vec<u32> = (0..2_000_000).collect();
        compare!([values] { for at in 0..values.len() { values[at] ^= at as u32 >> 3; } }).unwrap();
    });
    run.assert_ran_on("opencl");
    assert!(run.call().launches > 2, "{:?}", run.call());
}

#[test]
fn a_device_gets_only_the_regions_that_it_computes_exactly() {
    only_with_simulators!();
    let quotients = || {
        let mut values = ramp(100);
        compare!([values] { for at in 0..values.len() { values[at] = values[at].sqrt() / 3.0; } }).unwrap();
    };
    let fused = || {
        let mut values = ramp(100);
        compare!([values] { for at in 0..values.len() { values[at] = values[at].mul_add(1.1, 0.3); } }).unwrap();
    };
    let remainders = || {
        let mut values = ramp(100);
        compare!([values] { for at in 0..values.len() { values[at] %= 0.7; } }).unwrap();
    };
    let doubles = || {
        let mut values = vec![1.5_f64; 100];
        compare!([values] { for at in 0..values.len() { values[at] += 1.0; } }).unwrap();
    };
    let wide_counts = || {
        let (values, mut counts) = (Vec::from_iter((0..3000).map(|at| at % 7_usize)), [0_u64; 7]);
        compare!([counts] { for at in 0..values.len() { counts[values[at]] += 1; } }).unwrap();
    };
    let inexact = "#undef sqrt\n#define sqrt(x) exp(log(x) / 2)\n#undef fma\n#define fma(x, y, z) ((x) * (y) + (z))\n\
                   #undef fmod\n#define fmod(x, y) ((x) - trunc((x) / (y)) * (y))";
    type Refused<'a> = &'a [(fn(), &'a str)];
    let cases: [(_, Refused, fn()); 4] = [
        (("FAKE_WITHOUT", "cl_khr_fp64"), &[(doubles, "exact `f64` arithmetic")], shifted_singles),
        (
            ("FAKE_WITHOUT", "cl_khr_int64_base_atomics"),
            &[(wide_counts, "atomic operations on 64 bits")],
            doubled_integers,
        ),
        (
            ("FAKE_OPTIONS", "-cl-denorms-are-zero"),
            &[(shifted_singles, "`f32` arithmetic with subnormal")],
            doubled_integers,
        ),
        (
            ("FAKE_PRELUDE", inexact),
            &[
                (quotients, "`f32` division and square roots"),
                (fused, "`f32::mul_add`"),
                (remainders, "remainders of `f32`s"),
            ],
            shifted_singles,
        ),
    ];
    for (fake, refused, taken) in cases {
        let run =
            faked(&[fake]).run(|| (Vec::from_iter(refused.iter().map(|(work, _)| observe(work).1)), observe(taken).1));
        run.value.0.iter().zip(refused).for_each(|(calls, (_, words))| calls.assert_plain_because(words));
        run.value.1.assert_ran_on("opencl");
    }
}

#[test]
fn kernels_keep_to_small_groups_and_little_local_memory() {
    only_with_simulators!();
    let small = faked(&[("FAKE_THREADS", "48"), ("FAKE_LOCAL_BYTES", "4096")]);
    let work = || {
        product(37);
        sum_and_histogram();
        let mut values = ramp(3000);
        compare!([values] #![block(512)] { for at in 0..values.len() { values[at] += 1.0; } }).unwrap();
    };
    small.run(work).assert_ran_on("opencl");
    faked(&[("FAKE_THREADS", "8")]).run(doubled_integers).assert_plain_because("allows only 8 threads in a group");
}

#[test]
fn auto_takes_an_opencl_gpu_only_without_cuda_and_never_a_cpu() {
    only_with_simulators!();
    let device_of = |child: Child| {
        let child = child.env("OFFLOAD_TARGET", "auto").env("OFFLOAD_CC", "no-such-compiler");
        let run = child.run(|| {
            let mut states: Vec<u32> = (0..20_000).collect();
            let mut stir = || offload! { for at in 0..states.len() { for _ in 0..500 { states[at] = states[at].wrapping_mul(77) ^ 5; } } };
            offload::warm_up(&mut stir);
            stir();
        });
        run.calls.iter().map(|call| call.target.clone()).find(|target| target != "plain")
    };
    let (as_gpu, without_cuda) = ([("FAKE_TYPE", "4")], |child: Child| child.env("OFFLOAD_SIM_DEVICES", "0"));
    assert_eq!(device_of(without_cuda(faked(&as_gpu))).as_deref(), Some("opencl"));
    assert_eq!(device_of(without_cuda(on_pocl())), None);
    let with_both = faked(&as_gpu).env("OFFLOAD_TARGET", "auto").run(|| offload::warm_up(doubled_integers).ready);
    assert!(
        with_both.value == 1 && with_both.call().device.as_ref().unwrap().starts_with("GPU 0"),
        "{:?}",
        with_both.call()
    );
}

#[test]
fn a_device_that_is_not_there_is_named_with_those_that_are() {
    only_with_simulators!();
    let run = on_pocl().env("OFFLOAD_OPENCL_DEVICE", "7:7").run(doubled_integers);
    run.assert_plain_because("no OpenCL device matches `7:7`");
    run.assert_plain_because("Portable Computing Language");
    let child = on_pocl();
    child
        .clone()
        .env("OCL_ICD_VENDORS", child.path(""))
        .run(doubled_integers)
        .assert_plain_because("OpenCL sees no device");
}

#[test]
fn oclgrind_finds_no_race_in_tiles_and_reductions_unless_the_barriers_are_gone() {
    only_with_simulators!();
    let work = || {
        product(19);
        sum_and_histogram();
    };
    on_oclgrind(Child::on("opencl")).run(work).assert_ran_on("opencl");
    let broken =
        on_oclgrind(faked(&[("FAKE_PRELUDE", "#define barrier(fences) barrier(0)")])).env("OCLGRIND_MAX_ERRORS", "1");
    let run = broken.expecting_simulator_errors().run(|| _ = support::catch(sum_and_histogram));
    assert!(run.errors.iter().any(|error| error.contains("data race")), "{}", run.stderr);
}

#[test]
fn narrow_numbers_that_fill_one_word_are_moved_together() {
    only_with_simulators!();
    let run = on_pocl().env("OFFLOAD_FIT", "always").run(|| {
        let (from, mut to) = (Vec::from_iter(0..4001_u16), vec![0_u16; 4001]);
        compare!([to] { for at in 0..to.len() { to[at] = from[at].leading_zeros() as u16; } }).unwrap();
        let (wide, mut bytes) = (ramp(4000), vec![1_u8; 4000]);
        compare!([bytes] { for at in 0..bytes.len() { bytes[at] ^= wide[at] as u8; } }).unwrap();
    });
    run.assert_ran_on("opencl");
    assert!(run.calls.iter().all(|call| call.fitted), "{:?}", run.calls);
}
