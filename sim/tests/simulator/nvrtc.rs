//! The real NVRTC and disassembler, from where the scripts install them.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::ptr;
use std::sync::LazyLock;

use libloading::Library;

type Program = *mut c_void;

pub static NVRTC_13: LazyLock<Nvrtc> = LazyLock::new(|| Nvrtc::open("13", "13.0"));
pub static NVRTC_12: LazyLock<Nvrtc> = LazyLock::new(|| Nvrtc::open("12", "12.9"));
pub static DISASSEMBLER: LazyLock<PathBuf> = LazyLock::new(|| install("install-nvdisasm", &[]));

pub struct Nvrtc {
    pub version: &'static str,
    library: Library,
    /// NVRTC finds its builtins only if they are loaded already.
    _builtins: Library,
}

pub struct Compiled {
    pub ptx: String,
    pub cubin: Vec<u8>,
}

fn install(script: &str, arguments: &[&str]) -> PathBuf {
    let mut command = Command::new(format!("{}/../scripts/{script}", env!("CARGO_MANIFEST_DIR")));
    let output = command.args(arguments).stderr(Stdio::inherit()).output().expect("the script starts");
    assert!(output.status.success(), "these tests need what scripts/{script} installs, and it failed");
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// Calls a function of NVRTC, and gives its status.
macro_rules! nvrtc {
    ($nvrtc:ident.$name:ident($($value:expr => $type:ty),*)) => {{
        let name = stringify!($name).as_bytes();
        // SAFETY: the signature is the one in nvrtc.h.
        let function = unsafe { $nvrtc.library.get::<unsafe extern "C" fn($($type),*) -> c_int>(name) };
        // SAFETY: the arguments are live strings, a live program, or buffers of the size that NVRTC asked for.
        unsafe { function.unwrap()($($value),*) }
    }};
}

impl Nvrtc {
    fn open(major: &str, version: &'static str) -> Self {
        let folder = install("install-nvrtc", &[version]);
        // SAFETY: NVRTC's initialisers ask nothing of the process.
        let open = |name: String| unsafe { Library::new(folder.join(name)) }.unwrap();
        let builtins = open(format!("libnvrtc-builtins.so.{version}"));
        Self { version, library: open(format!("libnvrtc.so.{major}")), _builtins: builtins }
    }

    pub fn compile(&self, source: &str, architecture: u32) -> Compiled {
        let source = CString::new(source).unwrap();
        let architecture = CString::new(format!("-arch=sm_{architecture}")).unwrap();
        let flags = [&architecture, c"--fmad=false", c"--device-int128", c"--no-cache"].map(|flag| flag.as_ptr());
        let mut program: Program = ptr::null_mut();
        let created = nvrtc!(self.nvrtcCreateProgram(
            &mut program => &mut Program, source.as_ptr() => *const c_char, ptr::null() => *const c_char, 0 => c_int,
            ptr::null() => *const c_void, ptr::null() => *const c_void
        ));
        assert_eq!(created, 0);
        let status = nvrtc!(self.nvrtcCompileProgram(
            program => Program, flags.len() as c_int => c_int, flags.as_ptr() => *const *const c_char
        ));
        macro_rules! output {
            ($size:ident, $contents:ident) => {{
                let mut size = 0;
                assert_eq!(nvrtc!(self.$size(program => Program, &mut size => &mut usize)), 0);
                let mut bytes = vec![0; size];
                assert_eq!(nvrtc!(self.$contents(program => Program, bytes.as_mut_ptr() => *mut u8)), 0);
                bytes
            }};
        }
        let text = |bytes| String::from_utf8(bytes).unwrap().trim_end_matches('\0').to_owned();
        assert_eq!(status, 0, "{}", text(output!(nvrtcGetProgramLogSize, nvrtcGetProgramLog)));
        let (ptx, cubin) = (text(output!(nvrtcGetPTXSize, nvrtcGetPTX)), output!(nvrtcGetCUBINSize, nvrtcGetCUBIN));
        assert_eq!(nvrtc!(self.nvrtcDestroyProgram(&mut program => &mut Program)), 0);
        Compiled { ptx, cubin }
    }
}
