//! The disk cache, across processes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, thread};

use offload::{WarmUpError, offload};
use support::{Child, on_real_gpu, outside_children};

use crate::application::{has_loaded, warnings_of};
use crate::regions::{double, larger_magnitude, ramp, scale};

fn files(cache: &Path) -> Vec<PathBuf> {
    let folders = fs::read_dir(cache).into_iter().flatten().map(|folder| folder.unwrap().path());
    let mut files: Vec<_> =
        folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|file| file.unwrap().path()).collect();
    files.sort();
    files
}

fn both() {
    scale(40);
    double(40);
}

#[test]
fn second_process_needs_neither_isl_nor_nvrtc() {
    let child = Child::on("cuda");
    let first = child.run(both);
    let second = child.without_nvrtc().run(both);
    second.assert_ran_on("cuda");
    for (cold, warm) in first.calls.iter().zip(&second.calls) {
        assert_eq!([cold.cache(), warm.cache()], ["miss", "disk"]);
        assert_eq!((warm.analysis_ms, warm.compile_ms, &warm.schedule_hash), (0.0, 0.0, &cold.schedule_hash));
    }
}

#[test]
fn body_type_and_option_miss_but_names_share_a_module() {
    let run = Child::on("cuda").run(|| {
        let (mut x, mut y, mut narrow) = (ramp(9), ramp(9), vec![1.0_f32; 9]);
        offload! { for i in 0..9 { x[i] += 1.0; } }
        offload! { for i in 0..9 { x[i] -= 1.0; } }
        offload! { for i in 0..9 { narrow[i] += 1.0; } }
        offload! { #![reassociate] for i in 0..9 { x[i] += 1.0; } }
        offload! { for j in 0..9 { y[j] += 1.0; } }
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.calls.iter().map(|call| call.compile_ms > 0.0).collect::<Vec<_>>(), [true, true, true, true, false]);
    assert_eq!(run.calls[0].schedule_hash, run.calls[4].schedule_hash);
}

#[test]
fn refusal_is_cached() {
    let child = Child::on("cuda");
    let no_such_kernel = || {
        let mut values = ramp(5000);
        offload! { #![kernel(7, block(32))] for i in 0..5000 { values[i] += 1.0; } }
    };
    let (first, second) = (child.run(no_such_kernel), child.without_nvrtc().run(no_such_kernel));
    second.assert_plain_because(first.call().reason());
    assert_eq!([first.call().cache(), second.call().cache()], ["miss", "disk"]);
}

#[test]
fn damaged_or_vanished_entry_is_a_miss_and_is_mended() {
    let child = Child::on("cuda");
    child.run(|| scale(40));
    let damages: [fn(&Path, Vec<u8>); 3] = [
        |file, bytes| fs::write(file, &bytes[..bytes.len() / 2]).unwrap(),
        |file, mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(file, bytes).unwrap();
        },
        |file, _| fs::remove_file(file).unwrap(),
    ];
    for (entry, damage) in (0..2).flat_map(|entry| damages.map(|damage| (entry, damage))) {
        outside_children(|| {
            let files = files(&child.cache_dir());
            assert_eq!(files.len(), 2);
            damage(&files[entry], fs::read(&files[entry]).unwrap());
        });
        let run = child.run(|| scale(40));
        run.assert_ran_on("cuda");
        assert_eq!(run.misses(), 1);
    }
    assert_eq!(child.run(|| scale(40)).call().cache(), "disk");
}

const FILE_SIZE_LIMIT: &str = "OFFLOAD_TEST_FILE_SIZE_LIMIT";

fn limit_file_size(bytes: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    setrlimit(Resource::Fsize, Rlimit { current: Some(bytes), ..getrlimit(Resource::Fsize) }).unwrap();
}

#[test]
fn racing_processes_give_right_answers_although_some_cannot_write() {
    const NAME: &str = "cache::racing_processes_give_right_answers_although_some_cannot_write";
    if let Ok(limit) = env::var(FILE_SIZE_LIMIT) {
        limit_file_size(limit.parse().unwrap());
        return both();
    }
    let child = Child::on("cuda");
    outside_children(|| {
        let race = |limit: u64| {
            let mut racer = Command::new(env::current_exe().unwrap());
            racer.args([NAME, "--exact"]).env(FILE_SIZE_LIMIT, limit.to_string()).stdout(Stdio::null());
            racer.env("OFFLOAD_TARGET", "cuda").env("OFFLOAD_STRICT", "1").env("OFFLOAD_CACHE_DIR", child.cache_dir());
            (limit, racer.status().unwrap())
        };
        // One goes first, so that at least one surely has something to write.
        assert!(race(100).1.success());
        let limits = [100, 2000, 1 << 30, 1 << 30].repeat(4);
        thread::scope(|scope| {
            let racers: Vec<_> = limits.iter().map(|&limit| scope.spawn(move || race(limit))).collect();
            for (limit, status) in racers.into_iter().map(|racer| racer.join().unwrap()) {
                assert!(status.success(), "{status} with a limit of {limit}");
            }
        });
    });
    let after = child.without_nvrtc().run(both);
    after.assert_ran_on("cuda");
}

#[test]
fn unusable_folder_costs_speed_and_one_warning() {
    let child = Child::on("cuda");
    outside_children(|| {
        fs::write(child.path("file"), "").unwrap();
        fs::create_dir(child.path("open")).unwrap();
        fs::set_permissions(child.path("open"), Permissions::from_mode(0o777)).unwrap();
    });
    let homeless = child.clone().env("OFFLOAD_CACHE_DIR", "").env("XDG_CACHE_HOME", "").env("HOME", child.path("file"));
    let open = child.clone().env("OFFLOAD_CACHE_DIR", child.path("open"));
    for (child, complaint) in [(homeless, "cannot write"), (open, "other users can write")] {
        let run = child.run(|| warnings_of(both));
        run.assert_ran_on("cuda");
        assert!(matches!(&run.value[..], [only] if only.contains(complaint)), "{:?}", run.value);
    }
    assert_eq!(fs::read_dir(child.path("open")).unwrap().count(), 0);
}

#[test]
fn full_disk_costs_speed_and_leaves_no_litter() {
    // The simulator hands machine code to the disassembler in a file.
    let child = Child::on("cuda").with_ptx();
    let run = child.run(|| {
        // SAFETY: ignoring a signal runs no code. Writes past the limit then fail, as they do on a full disk.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        limit_file_size(2000);
        warnings_of(|| scale(40))
    });
    run.assert_ran_on("cuda");
    assert!(matches!(&run.value[..], [only] if only.contains("cannot write")), "{:?}", run.value);
    assert!(files(&child.cache_dir()).iter().all(|file| file.extension().is_some_and(|end| end == "region")));
}

#[test]
fn cache_can_be_limited_or_kept_in_memory() {
    let in_memory = Child::on("cuda").env("OFFLOAD_CACHE", "memory");
    assert_eq!(in_memory.run(|| [both(), both()]).misses(), 2);
    assert!(!in_memory.cache_dir().exists());

    let bytes =
        |child: &Child| files(&child.cache_dir()).iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    let (unlimited, limited) = (Child::on("cuda"), Child::on("cuda"));
    unlimited.run(both);
    let limit = bytes(&unlimited) * 3 / 4;
    limited.clone().env("OFFLOAD_CACHE_LIMIT", limit.to_string()).run(both).assert_ran_on("cuda");
    assert!((1..=limit).contains(&bytes(&limited)));
}

#[test]
fn machine_without_a_gpu_fills_the_cache_for_one_without_nvrtc() {
    if on_real_gpu() {
        return;
    }
    let child = Child::on("cuda");
    let builder = child.clone().env("OFFLOAD_TARGET", "auto").env("OFFLOAD_SIM_DEVICES", "0");
    builder.run(|| {
        assert_eq!(offload::warm_up_for("hopper", both), Err(WarmUpError::Architecture("hopper".into())));
        assert_eq!(offload::warm_up_for("sm_80", || double(1)).unwrap().ready, 1);
        assert_eq!(offload::warm_up_for("sm_90", || scale(0)).unwrap().ready, 1);
        assert!(cfg!(feature = "cust") || !has_loaded("libcuda"));
    });
    let run = child.without_nvrtc().run(both);
    assert_eq!([&run.calls[0].target, run.calls[0].cache()], ["cuda", "disk"]);
    assert!(run.calls[1].reason().contains("NVRTC"), "an entry for another GPU was used");
}

/// `data/cache-v1` was filled and tuned by the first release. Its cubins for this region give the wrong answer.
#[test]
fn a_folder_of_the_first_release_opens_but_its_kernels_are_not_run() {
    if on_real_gpu() {
        return;
    }
    let (child, released) = (Child::on("cuda"), files(Path::new("tests/runtime/data/cache-v1")));
    outside_children(|| {
        fs::create_dir_all(child.cache_dir().join("v1")).unwrap();
        for file in &released {
            let copy = child.cache_dir().join("v1").join(file.file_name().unwrap());
            fs::copy(file, &copy).and_then(|_| fs::set_permissions(copy, Permissions::from_mode(0o600))).unwrap();
        }
    });
    let runs = [child.clone(), child.clone().env("OFFLOAD_TUNE", "1")]
        .map(|child| child.run(|| warnings_of(larger_magnitude)));
    runs.iter().for_each(|run| run.assert_ran_on("cuda"));
    assert_eq!(
        runs.map(|run| (run.call().cache().to_owned(), run.value.len())),
        [("miss".into(), 0), ("disk".into(), 0)]
    );
    let names = |files: &[PathBuf]| files.iter().map(|file| file.file_name().unwrap().to_owned()).collect::<Vec<_>>();
    let kept = names(&files(&child.cache_dir()));
    assert!(released.len() == 11 && names(&released).iter().all(|name| kept.contains(name)));
}
