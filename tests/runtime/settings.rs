//! Settings, by builder and by environment.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use offload::{Settings, SettingsError, Target, offload};
use support::{Child, catch, on_real_gpu, outside_children};

use crate::regions::{ramp, scale, scale_slice};

#[test]
fn values_take_any_case_and_stray_spaces() {
    Child::on(" CuDa\t").run(|| scale(40)).assert_ran_on("cuda");
    Child::on("PLAIN ").run(|| scale(40)).assert_plain_because("set to `plain`");
    assert!(Child::on("auto").env("OFFLOAD_LOG", " Yes ").run(|| scale(40)).stderr.contains("too few"));
}

#[test]
fn wrong_value_is_named_with_the_choices() {
    const COMPLAINT: &str = "OFFLOAD_TARGET is `tpu`, but must be one of auto, cuda, gpu, opencl, cpu, plain, off";
    let run = Child::on("tpu").run(|| {
        assert_eq!(Settings::new().install().unwrap_err().to_string(), COMPLAINT);
        (40..42).for_each(scale);
    });
    assert_eq!(run.stderr, format!("offload: {COMPLAINT}; it is ignored\n"));
    run.assert_plain_because("too few");
}

#[test]
fn builder_works_once_and_yields_to_the_environment() {
    let work = || {
        Settings::new().target(Target::Cuda).disk_cache(false).install().unwrap();
        scale(40);
        assert_eq!(Settings::new().install(), Err(SettingsError::TooLate));
    };
    let unset = Child::on("");
    unset.run(work).assert_ran_on("cuda");
    assert!(!unset.cache_dir().exists());
    Child::on("plain").run(work).assert_ran_on("plain");
}

#[test]
fn strict_mode_panics_with_the_reason_before_anything_changes() {
    let strict = Child::on("cuda").env("OFFLOAD_STRICT", "1");
    strict.clone().without_nvrtc().run(|| {
        let mut values = ramp(40);
        assert!(catch(|| scale_slice(&mut values)).unwrap_err().message.contains("NVRTC"));
        let unsupported = catch(|| offload! { for i in 0..1 { values[i] = 1.0; println!(); } });
        assert!(unsupported.unwrap_err().message.contains("does not support"));
        assert_eq!(values, ramp(40));
    });
    strict.run(|| scale(40)).assert_ran_on("cuda");
    strict.env("OFFLOAD_TARGET", "auto").run(|| scale(40)).assert_plain_because("too few");
}

#[test]
fn device_follows_the_local_rank_unless_it_is_set() {
    if on_real_gpu() {
        return;
    }
    let child = Child::on("cuda").env("OFFLOAD_SIM_DEVICES", "4").env("SLURM_LOCALID", "6");
    let under_mpi = child.clone().env("OMPI_COMM_WORLD_LOCAL_RANK", "3");
    for (child, number) in [(child.clone(), 2), (under_mpi.clone(), 3), (under_mpi.env("OFFLOAD_DEVICE", "1"), 1)] {
        let run = child.run(|| scale(40));
        run.assert_ran_on("cuda");
        assert!(run.call().device.as_ref().unwrap().starts_with(&format!("GPU {number},")));
    }
    child.env("OFFLOAD_DEVICE", "4").run(|| scale(40)).assert_plain_because("sees 4");
}

#[test]
fn common_spellings_are_understood() {
    Child::on("gpu")
        .env("OFFLOAD_POOL_LIMIT", "1.5G")
        .run(|| Settings::new().install().map(|()| scale(40)).unwrap())
        .assert_ran_on("cuda");
    Child::on("off").run(|| scale(40)).assert_plain_because("set to `plain`");
    let uncached = Child::on("cpu").env("OFFLOAD_CACHE", "off");
    uncached.run(|| scale(40)).assert_ran_on("cpu");
    assert!(!uncached.cache_dir().exists());
}

#[test]
fn a_tilde_is_the_home_folder() {
    let child = Child::on("cpu");
    child.clone().env("HOME", child.path("home")).env("OFFLOAD_CACHE_DIR", "~/kernels").run(|| scale(40));
    assert!(child.path("home/kernels/v1").exists());
}

#[test]
fn the_c_compiler_may_have_arguments_unless_it_names_a_file() {
    let child = Child::on("cpu").env("OFFLOAD_CACHE", "memory");
    let spaced = child.path("my cc's name");
    outside_children(|| {
        fs::write(&spaced, "#!/bin/sh\nexec cc \"$@\"\n").unwrap();
        fs::set_permissions(&spaced, Permissions::from_mode(0o700)).unwrap();
    });
    let quoted = format!("env \"{}\" -O1", spaced.display());
    for command in ["env cc", spaced.to_str().unwrap(), &quoted] {
        child.clone().env("OFFLOAD_CC", command).run(|| scale(40)).assert_ran_on("cpu");
    }
    let mistake = child.env("OFFLOAD_CC", "'cc").run(|| Settings::new().install().unwrap_err().to_string()).value;
    assert_eq!(mistake, "OFFLOAD_CC is `'cc`, but must be a command whose quotes are closed");
}
