//! The CPU target's own promises. PolyBench and the generated programs check its results.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use offload::{Resident, offload};
use support::{Child, compare, outside_children};

fn scale(count: usize) {
    let mut values = vec![1.5_f32; count];
    compare!([values] {
        for i in 0..values.len() {
            values[i] *= i as f32;
        }
    })
    .unwrap();
}

#[test]
fn without_a_c_compiler_the_reason_says_what_to_install() {
    let run = Child::on("cpu").env("OFFLOAD_CC", "no-such-compiler").run(|| scale(100));
    run.assert_plain_because("install gcc or clang");
}

#[test]
fn any_folder_name_works() {
    let child = Child::on("cpu");
    let folder = child.path("a b; $(c) 'é'");
    std::fs::create_dir_all(&folder).unwrap();
    let run = child.env("TMPDIR", &folder).env("OFFLOAD_CACHE_DIR", folder.join("cache")).run(|| scale(100));
    run.assert_ran_on("cpu");
}

#[test]
fn other_flags_miss_the_cache() {
    let child = Child::on("cpu");
    let caches = [child.clone(), child.clone(), child.env("OFFLOAD_CFLAGS", "-O1")]
        .map(|child| child.run(|| scale(100)).call().cache().to_owned());
    assert_eq!(caches, ["miss", "disk", "miss"]);
}

#[test]
fn a_failed_check_leaves_what_the_plain_loop_leaves() {
    let run = Child::on("cpu").run(|| {
        let (mut counts, mut steps) = (vec![1_u8; 100_000], vec![1_u8; 100_000]);
        steps[60_000] = 255;
        let outcome = compare!([counts] {
            for i in 0..counts.len() {
                counts[i] += steps[i];
            }
        });
        assert_eq!(outcome.is_err(), cfg!(debug_assertions));
    });
    run.assert_plain_because("a check failed");
    assert_eq!(run.call().launches, 1);
}

#[test]
fn the_global_pool_is_not_started() {
    let run = Child::on("cpu").run(|| {
        rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap().install(|| scale(1_000_000));
        // This succeeds only if nothing has started the global pool.
        rayon::ThreadPoolBuilder::new().build_global().is_ok()
    });
    run.assert_ran_on("cpu");
    assert!(run.value);
}

#[test]
fn a_resident_array_is_a_slice_to_it() {
    let run = Child::on("cpu").run(|| {
        let mut values = Resident::from(vec![2.0_f32; 500]);
        offload! {
            for i in 0..values.len() {
                values[i] += i as f32;
            }
        }
        values[499]
    });
    run.assert_ran_on("cpu");
    assert_eq!(run.value, 501.0);
}

#[test]
fn auto_uses_it_where_nvrtc_is_missing() {
    let run = Child::on("auto").without_nvrtc().run(|| {
        assert_eq!(offload::warm_up(|| scale(0)).ready, 1);
        scale(1_000_000);
    });
    assert_eq!(run.calls[1].target, "cpu", "{}", run.calls[1].reason());
}

/// A child whose C compiler is `cc` behind these lines of shell.
pub fn with_wrapper(script: &str) -> Child {
    let child = Child::on("cpu");
    let wrapper = child.path("cc");
    outside_children(|| {
        fs::write(&wrapper, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(&wrapper, Permissions::from_mode(0o700)).unwrap();
    });
    child.env("OFFLOAD_CC", wrapper)
}

#[test]
fn a_compiler_with_fast_mathematics_changes_no_bit() {
    let cancel = || {
        let mut values: Vec<f32> = (1..1000).map(|i| i as f32 / 7.0).collect();
        compare!([values] { for i in 0..values.len() { values[i] = (values[i] + 1e5 - 1e5) / 3.0 * 1e-40; } }).unwrap();
        assert!(std::hint::black_box(f32::MIN_POSITIVE) / 2.0 > 0.0, "loading the kernels switched subnormals off");
    };
    with_wrapper(r#"exec cc -ffast-math "$@""#).run(cancel).assert_ran_on("cpu");
    with_wrapper(r#"exec cc "$@" -ffast-math"#).run(cancel).assert_plain_because("has fast mathematics on");
}

#[test]
fn a_compiler_that_cannot_tell_the_cpu_still_serves() {
    let child = with_wrapper(r#"case "$*" in *=native*) exit 1;; esac; exec cc "$@""#);
    child.run(|| scale(100)).assert_ran_on("cpu");
}

#[test]
fn ranks_share_the_cores_unless_the_user_chooses() {
    let threads = |child: Child| {
        let run = child.run(|| (scale(1_000_000), fs::read_dir("/proc/self/task").unwrap().count()));
        run.assert_ran_on("cpu");
        run.value.1
    };
    let crowded = Child::on("cpu").env("SLURM_STEP_TASKS_PER_NODE", "4096(x2)");
    // A rank's share is one thread here.
    assert_eq!(threads(crowded.clone().env("RAYON_NUM_THREADS", "5")) - threads(crowded), 4);
}
