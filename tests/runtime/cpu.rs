//! The CPU target's own promises. PolyBench and the generated programs check its results.

use offload::{Resident, offload};
use support::{Child, compare};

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
fn blocks_run_in_the_callers_pool() {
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
