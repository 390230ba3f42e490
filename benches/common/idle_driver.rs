//! A driver that does nothing, built here with `cc`.

use std::process::Command;
use std::{env, fs};

use support::{Child, outside_children};

pub fn child(target: &str) -> Child {
    let child = Child::on(target);
    let (source, library) = (child.path("idle_driver.c"), child.path("libcuda.so.1"));
    outside_children(|| {
        fs::write(&source, include_str!("idle_driver.c")).expect("writing the driver's source");
        let built = Command::new("cc").args(["-O2", "-shared", "-fPIC", "-o"]).arg(&library).arg(&source).status();
        assert!(built.expect("starting cc").success());
    });
    let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [library.with_file_name("")].into_iter().chain(env::split_paths(&others));
    child.env("LD_LIBRARY_PATH", env::join_paths(folders).expect("joining folders"))
}
