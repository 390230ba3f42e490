//! Programs of several crates, which rustc builds here one by one.

use crate::toolchain::Toolchain;
use std::process::Command;
use std::time::Duration;

const LIBRARY: &str = "
    #[derive(Clone, Copy, offload::Element)]
    pub struct Point { pub x: f32, pub y: f32 }

    #[offload::device]
    impl Point {
        pub fn weight(&self) -> f32 { scaled(self.x) + self.y }
    }

    #[offload::device]
    fn scaled(x: f32) -> f32 { FACTOR * x }
";

const PROGRAM: &str = "
    fn main() {
        let points = vec![library::Point { x: 1.0, y: 0.5 }; 100];
        let weights: Vec<f32> = offload::offload! { points.iter().map(|point| point.weight()).collect() };
        print!(\"{}\", weights[99]);
    }
";

#[test]
fn an_edit_to_a_private_callee_in_another_crate_misses_the_cache() {
    // A GPU machine may have no rustc.
    if support::on_real_gpu() {
        return;
    }
    let (toolchain, folder) = (Toolchain::find(), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    let run = |factor: &str| {
        let library = path("liblibrary.rlib");
        toolchain
            .compile(&LIBRARY.replace("FACTOR", factor), &path("library.rs"), &library, &["--crate-type=lib"])
            .unwrap();
        let linked = format!("--extern=library={}", library.display());
        toolchain.compile(PROGRAM, &path("program.rs"), &path("program"), &[&linked]).unwrap();
        let (mut command, records) = (Command::new(path("program")), tempfile::tempdir().unwrap());
        command.env("OFFLOAD_TARGET", "cpu").env("OFFLOAD_CACHE_DIR", path("cache"));
        let finished = support::watch(&mut command, records.path(), Duration::from_secs(180));
        finished.activity.assert_ran_on("cpu");
        format!("{} from {}", finished.stdout, finished.activity.call().cache())
    };
    assert_eq!(["2.0", "3.0", "2.0"].map(run), ["2.5 from miss", "3.5 from miss", "2.5 from disk"]);
}

const HASH_LIBRARY: &str = "
    #[offload::device]
    pub fn mixed(key: u32) -> u32 { (key ^ 0x5bd1_e995) * 0x0100_0193 }
";

const HASH_PROGRAM: &str = "
    fn main() {
        let keys: Vec<u32> = (0..100).collect();
        let hash = || offload::offload! { keys.iter().map(|&key| library::mixed(key) + 0xf000_0000).collect::<Vec<u32>>() };
        print!(\"{:?}\", std::panic::catch_unwind(hash).ok().map(|hashes| hashes[99]));
    }
";

#[test]
fn a_kernel_wraps_only_where_its_own_crate_does() {
    if support::on_real_gpu() {
        return;
    }
    let (toolchain, folder) = (Toolchain::find(), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    let run = |[of_library, of_program]: [&str; 2]| {
        let library = path("liblibrary.rlib");
        toolchain.compile(HASH_LIBRARY, &path("library.rs"), &library, &["--crate-type=lib", of_library]).unwrap();
        let linked = format!("--extern=library={}", library.display());
        toolchain.compile(HASH_PROGRAM, &path("program.rs"), &path("program"), &[&linked, of_program]).unwrap();
        let (mut command, records) = (Command::new(path("program")), tempfile::tempdir().unwrap());
        command.env("OFFLOAD_TARGET", "cpu").env("OFFLOAD_CACHE_DIR", path("cache"));
        let finished = support::watch(&mut command, records.path(), Duration::from_secs(180));
        format!("{} on {}", finished.stdout, finished.activity.call().target)
    };
    let hash = (99_u32 ^ 0x5bd1_e995).wrapping_mul(0x0100_0193).wrapping_add(0xf000_0000);
    let (checks, wraps) = ("-Coverflow-checks=on", "-Cdebug-assertions=off");
    assert_eq!(run([wraps, wraps]), format!("Some({hash}) on cpu"));
    assert_eq!([[checks, wraps], [wraps, checks]].map(run), ["None on plain"; 2]);
}
