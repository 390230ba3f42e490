//! No call waits long for a compiler, whatever that does.

use std::hint::black_box;
use std::time::Duration;
use std::{fs, thread};

use offload::{offload, warm_up};
use support::{Child, compare, observe, outside_children};

use crate::cpu::with_wrapper;
use crate::regions::{double, scale, scale_slice};

/// A compiler that tells its version, and does this in the place of a compile. It leaves a line in `runs` for each.
fn compiler_that(script: &str) -> Child {
    with_wrapper(&format!(r#"case "$*" in --version) exec cc "$@";; esac; echo >> "${{0%/*}}/runs"; {script}"#))
}

#[test]
fn a_compiler_that_hangs_is_given_up_for_this_process_only() {
    let child = compiler_that(r#"test -e "${0%/*}/mended" && exec cc "$@"; exec sleep 600"#);
    child.run(|| (scale(100), double(100))).assert_plain_because("did nothing for");
    outside_children(|| {
        assert_eq!(fs::read_to_string(child.path("runs")).unwrap().lines().count(), 1);
        fs::write(child.path("mended"), "").unwrap();
    });
    child.run(|| scale(100)).assert_ran_on("cpu");
}

#[test]
fn under_auto_a_long_call_does_not_wait_for_it() {
    let child = compiler_that("exec sleep 600").env("OFFLOAD_TARGET", "auto").without_nvrtc();
    let run = child.run(|| {
        let (rounds, mut values) = (black_box(0), vec![1.0_f32; 1_000_000]);
        // The cost model takes the branch, and so expects many seconds.
        offload! { for value in values.iter_mut() { if *value < rounds as f32 { for _ in 0..10_000 { *value *= 0.5; } } } }
    });
    run.assert_plain_because("in the background");
}

#[test]
fn a_library_that_is_cut_short_is_neither_loaded_nor_kept() {
    let cuts =
        r#"cc "$@"; test -e "${0%/*}/mended" && exit; while [ "$1" != -o ]; do shift; done; truncate -s 4096 "$2""#;
    let child = compiler_that(cuts);
    child.run(|| scale(100)).assert_plain_because("cut short");
    outside_children(|| fs::write(child.path("mended"), "").unwrap());
    child.run(|| scale(100)).assert_ran_on("cpu");
}

#[test]
fn an_exit_during_a_compile_leaves_nothing_behind() {
    let child = compiler_that("exec sleep 600").env("OFFLOAD_TARGET", "auto").without_nvrtc();
    let (folder, runs) = (child.path("temporary"), child.path("runs"));
    fs::create_dir_all(&folder).unwrap();
    child.env("TMPDIR", &folder).run(|| {
        while !runs.exists() {
            scale_slice(&mut vec![0.0; 100_000]);
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    });
    let is_empty = |_| {
        thread::sleep(Duration::from_millis(100));
        fs::read_dir(&folder).unwrap().count() == 0
    };
    assert!((0..600).any(is_empty));
}

#[test]
fn conditions_that_only_cut_up_the_domain_become_data() {
    let run = Child::on("cpu").run(|| {
        let mut values = vec![1_u32; 500];
        compare!([values] {
            for i in 0..values.len() {
                if i % 2 == 0 { continue; }
                if i % 3 == 0 { continue; }
                if i % 5 == 0 { continue; }
                if i % 7 == 0 { continue; }
                if i % 11 == 0 { continue; }
                if i % 13 == 0 { continue; }
                if i % 17 == 0 { continue; }
                if i % 19 == 0 { continue; }
                for round in 0..64 { values[i] = values[i].wrapping_mul(31) ^ round; }
            }
        })
        .unwrap();
    });
    run.assert_ran_on("cpu");
}

#[test]
fn a_slow_scheduler_gives_way_to_the_order_as_written() {
    let run = Child::on("cpu").run(|| {
        let (mut a, mut b, mut c) = ([1; 40], [2; 40], vec![[3; 40], [4; 40]]);
        compare!([a, b, c] {
            for _ in 0..3 {
                std::mem::swap(&mut a, &mut b);
                c.swap(0, 1);
                (a, c[0]) = (c[0], a);
                a[0] += 1;
            }
        })
        .unwrap();
    });
    run.assert_ran_on("cpu");
}

#[test]
fn the_size_of_kernels_has_a_limit_and_the_refusal_is_kept() {
    let child = Child::on("cpu");
    let work = || {
        let mut values = [1.0_f32; 3];
        offload! {
            let once = |x: f32| x * x + 1.0;
            let four = |x| once(x + 1.0) - once(x * 0.7) + once(x - 3.0) * once(x * 0.1);
            let sixteen = |x| four(x + 1.0) - four(x * 0.7) + four(x - 3.0) * four(x * 0.1);
            let many = |x| sixteen(x + 1.0) - sixteen(x * 0.7) + sixteen(x - 3.0) * sixteen(x * 0.1);
            let more = |x| many(x + 1.0) - many(x * 0.7) + many(x - 3.0) * many(x * 0.1);
            let most = |x| more(x + 1.0) - more(x * 0.7) + more(x - 3.0) * more(x * 0.1);
            for value in &mut values { *value = most(most(most(*value))); }
        }
    };
    let runs = [child.run(work), child.run(work)];
    runs.iter().for_each(|run| run.assert_plain_because("operands in one kernel"));
    assert_eq!([runs[0].call().cache(), runs[1].call().cache()], ["miss", "disk"]);
}

#[test]
fn a_search_is_not_weighed_at_its_full_length() {
    let run = Child::on("auto").run(|| {
        let n = black_box(1_u64 << 39);
        offload! { (2..n).all(|divisor| n % divisor != 0) }
    });
    run.assert_plain_because("too few to repay starting");
}

#[test]
fn the_launches_of_a_tiny_stencil_count_against_it() {
    #[allow(clippy::manual_memcpy, reason = "a stencil as people write it")]
    fn diffuse(steps: usize) {
        let (mut level, mut next) = (vec![1.0_f64; black_box(6)], vec![0.0; 6]);
        // Without a loop in a kernel, all steps would be one launch.
        let width = black_box(3);
        offload! {
            for _ in 0..steps {
                for i in 0..=level.len() - width { next[i + 1] = level[i..i + width].iter().sum::<f64>() * 0.333; }
                for i in 1..level.len() - 1 { level[i] = next[i]; }
            }
        }
    }
    let run = Child::on("auto").without_nvrtc().run(|| {
        assert_eq!(warm_up(|| diffuse(0)).ready, 1);
        observe(|| diffuse(100_000)).1
    });
    run.value.assert_plain_because("the CPU's kernels would take");
}
