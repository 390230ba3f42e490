//! NVRTC's C functions, loaded at run time, behind safe wrappers.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr;

use libloading::Library;

use super::NvrtcError;

/// `nvrtcResult`, as a number: newer versions add values.
type Status = u32;
type Handle = *mut c_void;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, &mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> Status;

pub(super) struct Api {
    version: unsafe extern "C" fn(&mut c_int, &mut c_int) -> Status,
    error_string: unsafe extern "C" fn(Status) -> *const c_char,
    architecture_count: unsafe extern "C" fn(&mut c_int) -> Status,
    architectures: unsafe extern "C" fn(*mut c_int) -> Status,
    create: unsafe extern "C" fn(&mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> Status,
    destroy: unsafe extern "C" fn(&mut Handle) -> Status,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> Status,
    log: (GetSize, GetBytes),
    ptx: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
}

/// Loads one of NVRTC's libraries for the rest of the process.
pub(super) fn preload(library: &Path) -> Result<ManuallyDrop<Library>, libloading::Error> {
    // SAFETY: the initialisers of NVRTC's libraries ask nothing of the process that loads them.
    unsafe { Library::new(library) }.map(ManuallyDrop::new)
}

impl Api {
    pub(super) fn open(library: &Path) -> Result<Self, libloading::Error> {
        let library = preload(library)?;
        // SAFETY: the signatures are those of nvrtc.h, and the library is never unloaded.
        unsafe {
            Ok(Self {
                version: *library.get(b"nvrtcVersion")?,
                error_string: *library.get(b"nvrtcGetErrorString")?,
                architecture_count: *library.get(b"nvrtcGetNumSupportedArchs")?,
                architectures: *library.get(b"nvrtcGetSupportedArchs")?,
                create: *library.get(b"nvrtcCreateProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                log: (*library.get(b"nvrtcGetProgramLogSize")?, *library.get(b"nvrtcGetProgramLog")?),
                ptx: (*library.get(b"nvrtcGetPTXSize")?, *library.get(b"nvrtcGetPTX")?),
                cubin: (*library.get(b"nvrtcGetCUBINSize")?, *library.get(b"nvrtcGetCUBIN")?),
            })
        }
    }

    pub(super) fn version(&self) -> Result<(u32, u32), NvrtcError> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the call writes only to the two references.
        self.check("nvrtcVersion", unsafe { (self.version)(&mut major, &mut minor) })?;
        Ok((major.unsigned_abs(), minor.unsigned_abs()))
    }

    /// The numbers in the `sm_XX` that this version compiles for.
    pub(super) fn architectures(&self) -> Result<Vec<u32>, NvrtcError> {
        let mut count = 0;
        // SAFETY: the call writes only to `count`.
        self.check("nvrtcGetNumSupportedArchs", unsafe { (self.architecture_count)(&mut count) })?;
        let mut numbers = vec![0; count.unsigned_abs() as usize];
        // SAFETY: the call writes `count` numbers.
        self.check("nvrtcGetSupportedArchs", unsafe { (self.architectures)(numbers.as_mut_ptr()) })?;
        Ok(numbers.into_iter().map(c_int::unsigned_abs).collect())
    }

    pub(super) fn create_program(&self, source: &CStr) -> Result<Program<'_>, NvrtcError> {
        let (mut handle, name, no_headers) = (ptr::null_mut(), c"offload.cu", ptr::null());
        // SAFETY: both strings end with a NUL and are copied by the call.
        let status = unsafe { (self.create)(&mut handle, source.as_ptr(), name.as_ptr(), 0, no_headers, no_headers) };
        self.check("nvrtcCreateProgram", status).map(|()| Program { api: self, handle })
    }

    fn check(&self, call: &'static str, status: Status) -> Result<(), NvrtcError> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: NVRTC returns a static string for every number, unknown ones included.
        let name = unsafe { CStr::from_ptr((self.error_string)(status)) };
        Err(NvrtcError::Call { call, status: name.to_string_lossy().into_owned() })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Output {
    Log,
    Ptx,
    Cubin,
}

pub(super) struct Program<'a> {
    api: &'a Api,
    handle: Handle,
}

impl Program<'_> {
    pub(super) fn compile(&self, flags: &[CString]) -> Result<(), NvrtcError> {
        let flags: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        // SAFETY: the program is alive, and the array holds that many strings.
        let status = unsafe { (self.api.compile)(self.handle, flags.len() as c_int, flags.as_ptr()) };
        self.api.check("nvrtcCompileProgram", status)
    }

    /// The log and the PTX come with their final NUL.
    pub(super) fn output(&self, output: Output) -> Result<Vec<u8>, NvrtcError> {
        let (call, (get_size, get_bytes)) = match output {
            Output::Log => ("nvrtcGetProgramLog", self.api.log),
            Output::Ptx => ("nvrtcGetPTX", self.api.ptx),
            Output::Cubin => ("nvrtcGetCUBIN", self.api.cubin),
        };
        let mut size = 0;
        // SAFETY: the program is alive, and the call writes only to `size`.
        self.api.check(call, unsafe { get_size(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: the call writes `size` bytes.
            self.api.check(call, unsafe { get_bytes(self.handle, bytes.as_mut_ptr()) })?;
        }
        Ok(bytes)
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is alive until here.
        unsafe { (self.api.destroy)(&mut self.handle) };
    }
}
