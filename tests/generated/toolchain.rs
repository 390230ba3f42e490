//! Builds batches with rustc alone, against the libraries that Cargo built for this test.

use crate::batch::Batch;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const CRATES: [&str; 3] = ["offload", "support", "fastrand"];

pub struct Toolchain {
    library_arguments: Vec<String>,
}

impl Toolchain {
    /// Asks Cargo, since the target folder may hold the same library with other features or from older sources.
    pub fn find() -> Self {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit());
        cargo.args(["test", "--quiet", "--offline", "--no-run", "--test", "generated"]);
        cargo.arg("--message-format=json-render-diagnostics");
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        // The features of this build, or Cargo would make another.
        let features = [
            ("cust", cfg!(feature = "cust")),
            ("glam,image,itertools,nalgebra,ndarray,num-complex,rand_distr", cfg!(feature = "ndarray")),
        ];
        cargo.args(features.into_iter().filter(|(_, is_on)| *is_on).map(|(names, _)| format!("--features={names}")));
        let output = cargo.output().expect("starting Cargo");
        assert!(output.status.success(), "{cargo:?} failed");
        let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        let library_arguments = messages.flat_map(|message| arguments_for(&message.expect("Cargo's JSON"))).collect();
        Self { library_arguments }
    }

    /// The diagnostics of rustc or of a compiler that takes its arguments.
    pub fn check(&self, compiler: &str, source: &Path) -> Vec<Value> {
        let mut command = Command::new(compiler);
        command
            .args(["--edition=2024", "--emit=metadata", "--error-format=json", "--out-dir"])
            .arg(source.with_file_name(""));
        let output = command.args(&self.library_arguments).arg(source).output().expect("starting the compiler");
        serde_json::Deserializer::from_slice(&output.stderr)
            .into_iter()
            .map(|message| message.expect("a diagnostic"))
            .collect()
    }

    /// The binary, or rustc's errors.
    pub fn build(&self, batch: &Batch, folder: &Path) -> Result<PathBuf, String> {
        let binary = folder.join(batch.name());
        let checks = format!("-Coverflow-checks={}", !batch.programs[0].wraps);
        let sources = tempfile::tempdir().expect("creating a temporary folder");
        for program in &batch.programs {
            fs::write(sources.path().join(program.file_name()), &program.source).expect("writing a source");
        }
        self.compile(&batch.source(), &sources.path().join("batch.rs"), &binary, &[&checks]).map(|()| binary)
    }

    /// The text is at `source` only meanwhile.
    pub fn compile(&self, text: &str, source: &Path, output: &Path, flags: &[&str]) -> Result<(), String> {
        fs::write(source, text).expect("writing a source");
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        // Lints would refuse the divisions by zero and the overflows that rustc can see.
        rustc.args(["--edition=2024", "--cap-lints=allow", "-Ccodegen-units=1", "-Cstrip=symbols"]).args(flags);
        let ran = rustc.args(&self.library_arguments).arg(source).arg("-o").arg(output).output();
        let ran = ran.expect("starting rustc");
        fs::remove_file(source).expect("removing a source");
        if ran.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&ran.stderr).into()) }
    }
}

fn arguments_for(message: &Value) -> Vec<String> {
    let list = |key: &str| message[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut arguments: Vec<_> = list("linked_paths").map(|path| format!("-L{path}")).collect();
    let name = message["target"]["name"].as_str().filter(|name| CRATES.contains(name));
    if let Some((name, library)) = name.zip(list("filenames").find(|file| file.ends_with(".rlib"))) {
        let folder = Path::new(library).with_file_name("");
        arguments.extend([format!("--extern={name}={library}"), format!("-Ldependency={}", folder.display())]);
    }
    arguments
}
