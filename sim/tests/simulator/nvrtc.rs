//! The real NVRTC, from the folder that `scripts/install-nvrtc` names.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::process::{Command, Stdio};
use std::ptr;
use std::sync::LazyLock;

use libloading::Library;

type Program = *mut c_void;

/// NVRTC finds its builtins only if they are loaded already.
static LIBRARIES: LazyLock<[Library; 2]> = LazyLock::new(|| {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/install-nvrtc");
    let output = Command::new(script).stderr(Stdio::inherit()).output().expect("scripts/install-nvrtc starts");
    assert!(output.status.success(), "these tests need NVRTC, and scripts/install-nvrtc could not install it");
    let folder = String::from_utf8(output.stdout).unwrap();
    // SAFETY: NVRTC's initialisers ask nothing of the process.
    let open = |name| unsafe { Library::new(Path::new(folder.trim_end()).join(name)) }.unwrap();
    ["libnvrtc-builtins.so.13.0", "libnvrtc.so.13"].map(open)
});

/// Calls a function of NVRTC, and gives its status.
macro_rules! nvrtc {
    ($name:ident($($value:expr => $type:ty),*)) => {{
        let name = stringify!($name).as_bytes();
        // SAFETY: the signature is the one in nvrtc.h.
        let function = unsafe { LIBRARIES[1].get::<unsafe extern "C" fn($($type),*) -> c_int>(name) };
        // SAFETY: the arguments are live strings, a live program, or buffers of the size that NVRTC asked for.
        unsafe { function.unwrap()($($value),*) }
    }};
}

pub fn ptx(source: &str) -> String {
    let source = CString::new(source).unwrap();
    let flags = [c"-arch=compute_90", c"--fmad=false", c"--device-int128", c"--no-cache"].map(|flag| flag.as_ptr());
    let mut program: Program = ptr::null_mut();
    let created = nvrtc!(nvrtcCreateProgram(
        &mut program => &mut Program, source.as_ptr() => *const c_char, ptr::null() => *const c_char, 0 => c_int,
        ptr::null() => *const c_void, ptr::null() => *const c_void
    ));
    assert_eq!(created, 0);
    let status = nvrtc!(nvrtcCompileProgram(
        program => Program, flags.len() as c_int => c_int, flags.as_ptr() => *const *const c_char
    ));
    macro_rules! text {
        ($size:ident, $contents:ident) => {{
            let mut size = 0;
            assert_eq!(nvrtc!($size(program => Program, &mut size => &mut usize)), 0);
            let mut bytes = vec![0; size];
            assert_eq!(nvrtc!($contents(program => Program, bytes.as_mut_ptr() => *mut u8)), 0);
            String::from_utf8(bytes).unwrap().trim_end_matches('\0').to_owned()
        }};
    }
    assert_eq!(status, 0, "{}", text!(nvrtcGetProgramLogSize, nvrtcGetProgramLog));
    let ptx = text!(nvrtcGetPTXSize, nvrtcGetPTX);
    assert_eq!(nvrtc!(nvrtcDestroyProgram(&mut program => &mut Program)), 0);
    ptx
}
