//! The whole interface with offloading off. Run with `cargo test --package offload-test-library`, and no other package.

use offload::explain::RefusalKind;
use offload::{Matrix, Resident, Settings, SettingsError, Target, machine, offload};
use offload_test_library::example;
use std::env;
use std::process::{Command, Output};

const WHY: &str = "built with offloading off";

fn example_with(variable: &str, value: &str) -> Output {
    let arguments = ["--exact", "a_region_gives_its_result", "--nocapture"];
    Command::new(env::current_exe().unwrap()).args(arguments).env(variable, value).output().unwrap()
}

#[test]
fn a_region_gives_its_result() {
    assert_eq!(example(), 2016.0);
}

#[test]
fn a_region_is_a_block() {
    let first_odd = |values: &[u32]| {
        offload! { for &value in values { if value % 2 == 1 { return Some(value); } } }
        None
    };
    assert_eq!(first_odd(&[2, 7, 9]), Some(7));
    assert_eq!(offload! { let cell = std::cell::RefCell::new(vec![1, 2]); cell.borrow().len() }, 2);
}

#[test]
fn explanations_and_rehearsals_say_why() {
    let regions = offload::explain(|| _ = [example(), example()]);
    let [region] = &regions[..] else { panic!("{regions:?}") };
    assert_eq!(region.refusal.as_ref().unwrap().kind, RefusalKind::Machine);
    assert!(region.to_string().contains(WHY) && region.to_string().contains("src/lib.rs:"), "{region}");
    for rehearsed in [offload::warm_up(|| _ = example()), offload::warm_up_for("sm_90", || _ = example()).unwrap()] {
        assert!(rehearsed.ready == 0 && rehearsed.refusals.iter().any(|own| own.contains(WHY)), "{rehearsed:?}");
    }
}

#[test]
fn it_prints_only_when_it_is_asked_to() {
    let printed = |variable, value| String::from_utf8(example_with(variable, value).stderr).unwrap();
    assert_eq!(printed("OFFLOAD_TARGET", "cuda"), "");
    assert!(printed("OFFLOAD_LOG", "1").contains(WHY));
    assert!(printed("OFFLOAD_TARGET", "nowhere").contains("OFFLOAD_TARGET is `nowhere`"));
    assert!(!example_with("OFFLOAD_STRICT", "1").status.success());
}

#[test]
fn the_machine_has_nothing_and_says_why() {
    let problems =
        [machine::Machine::inspect().gpus.err(), machine::c_compiler().err(), machine::opencl_devices().err()];
    assert!(
        problems.iter().all(|problem| problem.as_ref().is_some_and(|problem| problem.contains(WHY))),
        "{problems:?}"
    );
    assert_eq!(machine::cache_dir(), None);
}

#[test]
fn settings_residents_and_matrices_are_there() {
    struct Row(Resident<f32>);

    impl Matrix for Row {
        type Element = f32;

        fn shape(&self) -> [usize; 2] {
            [1, self.0.len()]
        }

        fn as_slice(&self) -> &[f32] {
            &self.0
        }

        fn as_mut_slice(&mut self) -> &mut [f32] {
            &mut self.0
        }
    }

    let mut row = Row(vec![1.0, 2.0].into());
    offload! { row.as_mut_slice()[1] = 5.0; }
    assert_eq!((row.strides(), row.0.range(1..)), ([2, 1], &[5.0][..]));
    assert_eq!(Settings::new().target(Target::OpenCl).baked(b"").install(), Err(SettingsError::TooLate));
}
