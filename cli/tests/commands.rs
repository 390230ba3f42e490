//! Each command as a user runs it. Run with `scripts/on-sim`.
#![allow(clippy::needless_range_loop, reason = "regions are written with subscripts")]

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Whether it succeeded, and what it printed.
fn offload(folder: &Path, variables: &[(&str, &str)], arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-offload"));
    command.arg("offload").args(arguments).current_dir(folder).env("OFFLOAD_CACHE_DIR", folder.join("cache"));
    let output = command.envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// Has a command run `program`, below.
fn on_program(folder: &Path, variables: &[(&str, &str)], command: &[&str]) -> String {
    let own = env::current_exe().unwrap();
    let arguments = [command, &["--exec", own.to_str().unwrap(), "--", "--ignored", "--exact", "program"]].concat();
    let (succeeded, text) = offload(folder, variables, &arguments);
    assert!(succeeded, "{text}");
    text
}

#[test]
#[ignore = "the other tests run it"]
fn program() {
    let mut values = vec![1.0_f32; 1000];
    for _ in 0..3 {
        offload::offload! { for i in 0..values.len() { values[i] *= 2.0; } }
    }
    assert_eq!(values, [8.0; 1000]);
}

#[test]
fn doctor_names_what_it_finds_and_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, text) = offload(folder.path(), &[("OFFLOAD_SIM_DEVICES", "2")], &["doctor"]);
    assert!(succeeded && text.contains("ok       GPU 1") && text.contains("libnvrtc.so"), "{text}");
    let (succeeded, text) = offload(folder.path(), &[("OFFLOAD_NVRTC", "."), ("OFFLOAD_CC", "./absent")], &["doctor"]);
    assert!(!succeeded && text.contains("pip install") && text.contains("missing  C compiler"), "{text}");
}

#[test]
fn explain_needs_no_nvrtc() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        on_program(folder.path(), &[("OFFLOAD_NVRTC", "."), ("OFFLOAD_TARGET", "auto")], &["explain", "--source"]);
    for words in ["`i` along x", "`values`: 4000 bytes in, 4000 bytes out", "__global__", "too few to repay"] {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
}

#[test]
fn profile_counts_calls_and_clearing_its_cache_spares_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let text = on_program(folder.path(), &[("OFFLOAD_TARGET", "cuda")], &["profile"]);
    let row = text.lines().find(|line| line.contains("commands.rs")).expect(&text);
    assert_eq!(row.split_whitespace().skip(1).take(2).collect::<Vec<_>>(), ["cuda", "3"]);
    let [.., offloaded, as_written, speed_up] = row.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{row}") };
    assert!(offloaded.parse::<f64>().is_ok() && as_written.parse::<f64>().is_ok() && speed_up.ends_with('x'), "{text}");
    let timeline: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("offload-timeline.json")).unwrap()).unwrap();
    assert_eq!(timeline["traceEvents"].as_array().unwrap().len(), 3 + 2, "three runs, an analysis and a compile");

    let (cache, other) =
        (|action| offload(folder.path(), &[], &["cache", action]).1, folder.path().join("cache/v1/notes.txt"));
    fs::write(&other, "").unwrap();
    assert_eq!(
        cache("list").lines().count(),
        3,
        "the region, its kernels, and the verdict of the call that ran both ways"
    );
    assert!(
        cache("clear").starts_with("Removed 3 entries") && cache("size").starts_with("0 entries") && other.exists()
    );
}

#[test]
fn verify_fails_on_a_difference_and_only_then() {
    let folder = tempfile::tempdir().unwrap();
    let text = on_program(folder.path(), &[("OFFLOAD_TARGET", "cuda")], &["verify"]);
    assert!(text.lines().any(|line| line.starts_with("same") && line.ends_with("3 of 3 calls verified")), "{text}");
    let text = on_program(folder.path(), &[("OFFLOAD_TARGET", "auto")], &["verify"]);
    assert!(text.contains("unverified") && text.contains("too few") && text.contains("none was verified"), "{text}");

    // The program itself passes, since it gets the result as written. The second time, the verdict is in the cache.
    let own = env::current_exe().unwrap();
    let arguments = ["verify", "--exec", own.to_str().unwrap(), "--", "--ignored", "--exact", "program"];
    for _ in 0..2 {
        let (succeeded, text) =
            offload(folder.path(), &[("OFFLOAD_TARGET", "cuda"), ("OFFLOAD_SIM_GARBLE", "0")], &arguments);
        assert!(!succeeded && text.contains("1 passed"), "{text}");
        assert!(text.contains("1 of 3 calls verified; `values[0]` is 0.0 on cuda, but 2.0 as written"), "{text}");
    }
    assert!(offload(folder.path(), &[], &["cache", "list"]).1.contains(".verdict"));
    offload(folder.path(), &[], &["cache", "clear"]);
    assert!(offload(folder.path(), &[], &["cache", "size"]).1.starts_with("0 entries"));
}

#[test]
fn verify_gives_its_arguments_to_cargo_run_or_cargo_test() {
    let folder = tempfile::tempdir().unwrap();
    let cargo =
        |arguments: &[&str]| offload(folder.path(), &[("CARGO", "echo")], &[&["verify", "--"], arguments].concat()).1;
    assert!(cargo(&["--release"]).starts_with("run --release\n"));
    assert!(cargo(&["test", "--release"]).starts_with("test --release\n"));
}

#[test]
fn a_failing_program_fails_the_command() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(offload(folder.path(), &[], &["explain", "--exec", "false"]), (false, "No region was called.\n".into()));
}

#[test]
fn bake_writes_a_file_that_needs_no_compilers_and_keeps_it_after_a_failure() {
    let (folder, own) = (tempfile::tempdir().unwrap(), env::current_exe().unwrap());
    let level = if cfg!(target_arch = "x86_64") { "X86_64" } else { "armv8-a" };
    let text = on_program(folder.path(), &[], &["bake", "--for", &format!("sm_90, {level}")]);
    assert_eq!(text.lines().filter(|line| line.starts_with("baked ")).count(), 2, "{text}");

    let bake = |variables: &[_], target, test| {
        let program = ["--exec", own.to_str().unwrap(), "--", "--ignored", "--exact", test];
        offload(folder.path(), variables, &[&["bake", "--for", target], &program[..]].concat())
    };
    let (succeeded, text) = bake(&[], "pentium", "program");
    assert!(!succeeded && text.contains("for pentium: that is no GPU architecture"), "{text}");
    let (succeeded, text) = bake(&[("OFFLOAD_NVRTC", ".")], "sm_80", "program");
    assert!(!succeeded && text.contains("failed  ") && text.contains("NVRTC"), "{text}");
    assert!(!bake(&[], "sm_90", "no_such_test").0);

    for target in ["cuda", "cpu"] {
        let deployed = [
            ("OFFLOAD_BAKED", "kernels.baked"),
            ("OFFLOAD_TARGET", target),
            ("OFFLOAD_STRICT", "1"),
            ("OFFLOAD_CACHE", "off"),
            ("OFFLOAD_NVRTC", "."),
            ("OFFLOAD_CC", "./absent"),
        ];
        let text = on_program(folder.path(), &deployed, &["verify"]);
        assert!(text.contains("3 of 3 calls verified"), "{text}");
    }
}

#[test]
fn doctor_lists_opencl_and_says_how_to_mend_a_poor_isl() {
    let folder = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    write("Cargo.toml", "[package]\nname = 'user'\nedition = '2024'\n[workspace]");
    write("src/lib.rs", "");
    for (profile, flags, header) in [
        ("debug", "-O2", "#define USE_SMALL_INT_OPT /**/"),
        ("release", "-O3 -march=native", "/* #undef USE_SMALL_INT_OPT */"),
    ] {
        write(&format!("target/{profile}/build/isl-rs-1/out/isl/Makefile"), &format!("CC = gcc\nCFLAGS = {flags}\n"));
        write(&format!("target/{profile}/build/isl-rs-1/out/isl/isl_config.h"), header);
    }
    let text = offload(folder.path(), &[("CARGO_TARGET_DIR", "target")], &["doctor"]).1;
    let expected = [
        "Portable Computing Language",
        "debug: quick, and for any CPU",
        "release: it was built with its slowest integers",
        "the instructions of this CPU",
        "cargo clean -p isl-rs --profile release",
    ];
    expected.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in {text}"));
}
