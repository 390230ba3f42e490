//! The system's C compiler: C in, a shared library out.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use once_cell::sync::OnceCell;

use crate::os::command::{Deadlines, Ending, Running};
use crate::os::{self, limits};
use crate::settings::Config;

const DEADLINES: Deadlines = Deadlines { work: Duration::from_secs(20), idleness: Duration::from_secs(6) };

/// The compilers for other processors name the tuning and the instruction set together.
const FOR_THIS_CPU: &str = if cfg!(target_arch = "x86_64") { "-march=native" } else { "-mcpu=native" };

/// Compilers otherwise keep to half of the widest vectors of x86.
const WIDEST_VECTORS: Option<&str> =
    if cfg!(target_arch = "x86_64") { Some("-mprefer-vector-width=512") } else { None };

/// Under these, floating-point arithmetic rounds as Rust's does, also where `cc` has fast mathematics on by default.
/// The OpenMP flag only enables vectorisation hints.
const FLAGS: [&str; 10] = [
    "-fno-fast-math",
    "-fno-unsafe-math-optimizations",
    "-O3",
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
    #[error("the C compiler took over {0:?} of CPU time and was stopped")]
    Overran(Duration),
    #[error("the C compiler did nothing for {:?}, and this process will not run it again; mend it, or set OFFLOAD_CC to another", DEADLINES.idleness)]
    Hung,
    #[error("the C compiler left a library that is cut short; see that the disk of TMPDIR has room")]
    Truncated,
}

impl From<io::Error> for ToolchainError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// Without a `level` of instructions, the code is for this very CPU.
pub(crate) fn flags(level: Option<&str>, may_fuse: bool) -> Vec<String> {
    let instructions = level.map_or(FOR_THIS_CPU.into(), |level| format!("-march={level}"));
    let contraction = if may_fuse { "-ffp-contract=fast" } else { "-ffp-contract=off" };
    let own = FLAGS.into_iter().chain([&*instructions]).chain(WIDEST_VECTORS).chain([contraction]);
    own.map(String::from).chain(Config::current().c_flags.iter().cloned()).collect()
}

/// A failure is not kept.
pub(crate) fn version() -> Result<&'static String, ToolchainError> {
    static VERSION: OnceCell<String> = OnceCell::new();
    VERSION.get_or_try_init(|| {
        let (_, printed) = run(|_| Ok(vec!["--version".into()]))?;
        Ok(String::from_utf8_lossy(&printed).into())
    })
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
    const OUTPUT: &str = "kernels.so";
    let (finished, _) = run(|folder| {
        let input = folder.join("kernels.c");
        limits::write(&input, source.as_bytes())?;
        Ok(flags
            .iter()
            .map(OsString::from)
            .chain([input.into(), "-o".into(), folder.join(OUTPUT).into(), "-lm".into()])
            .collect())
    })?;
    let library = finished.read(OUTPUT)?;
    if os::is_whole_library(&library) { Ok(library) } else { Err(ToolchainError::Truncated) }
}

/// `prepare` gets a temporary folder, and gives the compiler's arguments. Also returns what the compiler printed.
fn run(prepare: impl FnOnce(&Path) -> io::Result<Vec<OsString>>) -> Result<(Running, Vec<u8>), ToolchainError> {
    static HAS_HUNG: AtomicBool = AtomicBool::new(false);
    if HAS_HUNG.load(Ordering::Relaxed) {
        return Err(ToolchainError::Hung);
    }
    let compiler = &Config::current().c_compiler;
    let mut running = Running::start(|folder| Ok([compiler.clone(), prepare(folder)?].concat()))?;
    match running.wait(DEADLINES)? {
        Ending::Success(printed) => Ok((running, printed)),
        Ending::Failure(errors) => Err(ToolchainError::Rejected(String::from_utf8_lossy(&errors).into())),
        Ending::NotFound => Err(ToolchainError::NotFound(compiler.join(OsStr::new(" ")).display().to_string())),
        Ending::Overran => Err(ToolchainError::Overran(DEADLINES.work)),
        Ending::Hung => {
            HAS_HUNG.store(true, Ordering::Relaxed);
            Err(ToolchainError::Hung)
        }
    }
}
