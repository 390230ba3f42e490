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
