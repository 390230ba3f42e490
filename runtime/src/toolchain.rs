//! The system's C compiler: C in, a shared library out.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::{fs, io};

use once_cell::sync::OnceCell;

use crate::settings::Config;

/// The compilers for other processors name the tuning and the instruction set together.
const FOR_THIS_CPU: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

/// Under these, floating-point arithmetic rounds as Rust's does, also where `cc` has fast mathematics on by default.
/// The OpenMP flag only enables vectorisation hints.
const FLAGS: [&str; 11] = [
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-O3",
    FOR_THIS_CPU,
    "-shared",
    "-fPIC",
    "-w",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-strict-aliasing",
    "-fopenmp-simd",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ToolchainError {
    #[error("no C compiler was found as `{0}`; install gcc or clang, or set OFFLOAD_CC to one")]
    NotFound(String),
    #[error("the C compiler could not be run, or its files could not be written ({0})")]
    Io(String),
    #[error("the C compiler rejected the kernel:\n{0}")]
    Rejected(String),
    #[error("the compiled kernel could not be loaded ({0})")]
    Load(String),
}

pub(crate) fn flags(may_fuse: bool) -> Vec<String> {
    let contraction = if may_fuse { "-ffp-contract=fast" } else { "-ffp-contract=off" };
    let extra = Config::current().c_flags.iter().map(String::as_str);
    FLAGS.into_iter().chain([contraction]).chain(extra).map(String::from).collect()
}

/// A failure is not kept.
pub(crate) fn version() -> Result<&'static String, ToolchainError> {
    static VERSION: OnceCell<String> = OnceCell::new();
    VERSION.get_or_try_init(|| run(["--version"]).map(|output| String::from_utf8_lossy(&output).into()))
}

/// Some compilers cannot tell what CPU they run on, and then make code for any of its kind.
pub(crate) fn compile(source: &str, flags: &[String]) -> Result<Vec<u8>, ToolchainError> {
    match compile_once(source, flags) {
        Err(ToolchainError::Rejected(_)) => {
            let portable: Vec<String> = flags.iter().filter(|flag| *flag != FOR_THIS_CPU).cloned().collect();
            compile_once(source, &portable)
        }
        outcome => outcome,
    }
}

fn compile_once(source: &str, flags: &[String]) -> Result<Vec<u8>, ToolchainError> {
    let io = |error: io::Error| ToolchainError::Io(error.to_string());
    let folder = tempfile::tempdir().map_err(io)?;
    let [input, output] = ["kernels.c", "kernels.so"].map(|name| folder.path().join(name));
    fs::write(&input, source).map_err(io)?;
    run(flags.iter().map(OsStr::new).chain([input.as_ref(), "-o".as_ref(), output.as_ref(), "-lm".as_ref()]))?;
    fs::read(output).map_err(io)
}

fn run(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>, ToolchainError> {
    let compiler = &Config::current().c_compiler;
    let output =
        Command::new(compiler).args(args).stdin(Stdio::null()).output().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ToolchainError::NotFound(compiler.display().to_string()),
            _ => ToolchainError::Io(error.to_string()),
        })?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(ToolchainError::Rejected(String::from_utf8_lossy(&output.stderr).into()))
    }
}
