//! The shared library, through its C interface. It reads the environment once, so each test has a process of its own.

use std::ffi::{CStr, c_char, c_int};
use std::process::Command;
use std::ptr::null;
use std::sync::LazyLock;
use std::{env, fs, slice, thread};

use libloading::Library;
use tempfile::NamedTempFile;

const IS_CHILD: &str = "OFFLOAD_SIM_TEST_CHILD";
const HOST: usize = 1;
const DEVICE: usize = 2;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let path = env::current_exe().unwrap().with_file_name(libloading::library_filename("offload_sim"));
    // SAFETY: the simulator has no initialisers.
    unsafe { Library::new(path) }.unwrap()
});

/// Calls an entry point, whose signature is inferred from the arguments, and gives its status.
macro_rules! status {
    (@inferred $argument:expr) => { _ };
    ($name:ident($($argument:expr),*)) => {{
        let name = stringify!($name).as_bytes();
        // SAFETY: the tests pass arguments with the types and the extents that cuda.h asks for.
        let function = unsafe { LIBRARY.get::<unsafe extern "C" fn($(status!(@inferred $argument)),*) -> c_int>(name) };
        // SAFETY: likewise.
        unsafe { function.unwrap()($($argument),*) }
    }};
}

macro_rules! succeed {
    ($($name:ident($($argument:expr),*);)*) => {$(
        assert_eq!(status!($name($($argument),*)), 0, stringify!($name));
    )*};
}

/// Runs the calling test again with these variables, where `body` runs. Then gives the report to `inspect`.
fn in_child(variables: &[(&str, &str)], body: fn(), inspect: fn(&str)) {
    if env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let report = NamedTempFile::new().unwrap();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env(IS_CHILD, "1");
    let output = child.env("OFFLOAD_SIM_REPORT", report.path()).envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    inspect(&fs::read_to_string(report).unwrap());
}

fn no_report(report: &str) {
    assert_eq!(report, "");
}

/// Three calls.
fn enter_context() {
    let mut context = 0usize;
    succeed! {
        cuInit(0);
        cuDevicePrimaryCtxRetain(&raw mut context, 0);
        cuCtxPushCurrent_v2(context);
    }
}

#[test]
fn presents_h100s() {
    let body = || {
        let (mut version, mut count, mut name, mut bytes) = (0, 0, [1u8; 12], 0usize);
        succeed! {
            cuDriverGetVersion(&raw mut version);
            cuInit(0);
            cuDeviceGetCount(&raw mut count);
            cuDeviceGetName(name.as_mut_ptr(), 12, 2);
            cuDeviceTotalMem_v2(&raw mut bytes, 1);
        }
        assert_eq!((version, count, &name, bytes), (13_000, 3, b"NVIDIA H100\0", 4096));
        for (attribute, expected) in [(75, 9), (76, 0), (16, 132), (1, 1024), (97, 232_448)] {
            let mut value = -1;
            succeed!(cuDeviceGetAttribute(&raw mut value, attribute, 0););
            assert_eq!(value, expected);
        }
        assert_eq!(status!(cuGetExportTable(null::<u8>(), null::<u8>())), 801);

        let mut text = null::<c_char>();
        succeed!(cuGetErrorName(700, &raw mut text););
        // SAFETY: the call gave a static string.
        assert_eq!(unsafe { CStr::from_ptr(text) }, c"CUDA_ERROR_ILLEGAL_ADDRESS");
    };
    in_child(&[("OFFLOAD_SIM_DEVICES", "3"), ("OFFLOAD_SIM_MEMORY", "4096")], body, no_report);
}

#[test]
fn no_devices() {
    in_child(&[("OFFLOAD_SIM_DEVICES", "0")], || assert_eq!(status!(cuInit(0)), 100), no_report);
}

#[test]
fn launch_on_a_stream_with_pinned_memory_and_events() {
    let body = || {
        let ptx = c".version 9.0\n.target sm_90\n.entry add(.param .u8 amount, .param .u64 to) {
            .reg .b32 %r; .reg .b64 %a;
            ld.param.u8 %r, [amount]; ld.param.u64 %a, [to]; red.global.add.u32 [%a], %r;
        }";
        let (mut module, mut kernel, mut stream, mut start, mut end) = (0usize, 0usize, 0usize, 0usize, 0usize);
        let (mut pinned, mut first, mut second, mut milliseconds) = (null::<u32>(), 0u64, 0u64, -1f32);
        let amount = 3u8;
        enter_context();
        succeed! {
            cuModuleLoadData(&raw mut module, ptx.as_ptr());
            cuModuleGetFunction(&raw mut kernel, module, c"add".as_ptr());
            cuStreamCreate(&raw mut stream, 1);
            cuEventCreate(&raw mut start, 0);
            cuEventCreate(&raw mut end, 0);
            cuMemAllocHost_v2(&raw mut pinned, 8usize);
            cuMemAlloc_v2(&raw mut first, 8usize);
            cuMemAlloc_v2(&raw mut second, 8usize);
        }
        let arguments = [&raw const amount, (&raw const first).cast()];
        succeed! {
            cuMemsetD32Async(first, 100, 2usize, stream);
            cuEventRecord(start, stream);
            cuLaunchKernel(kernel, 2, 1, 1, 5, 1, 1, 0, stream, arguments.as_ptr(), null::<u8>());
            cuEventRecord(end, stream);
            cuMemcpyDtoDAsync_v2(second, first, 8usize, stream);
            cuMemcpyDtoHAsync_v2(pinned, second, 8usize, stream);
            cuStreamSynchronize(stream);
            cuEventElapsedTime(&raw mut milliseconds, start, end);
        }
        // SAFETY: the copy filled these eight bytes.
        assert_eq!(unsafe { slice::from_raw_parts(pinned, 2) }, [130, 100]);
        assert!(milliseconds >= 0.);
        succeed! {
            cuMemFreeHost(pinned);
            cuStreamDestroy_v2(stream);
        }
        assert_eq!(status!(cuStreamSynchronize(stream)), 400);
    };
    in_child(&[], body, |report| {
        let lines: Vec<_> = report.lines().collect();
        assert_eq!(lines.len(), 2, "{report}");
        assert!(lines[0].starts_with(r#"{"kernel": "add", "grid": [2, 1, 1], "block": [5, 1, 1]"#), "{report}");
        assert!(lines[1].starts_with(r#"{"error": "cuStreamSynchronize: the Stream handle"#), "{report}");
    });
}

#[test]
fn pinned_memory_is_the_devices_until_the_host_waits() {
    let body = || {
        let (mut device, mut pinned) = (0u64, std::ptr::null_mut::<u32>());
        enter_context();
        succeed! {
            cuMemAlloc_v2(&raw mut device, 4usize);
            cuMemAllocHost_v2(&raw mut pinned, 4usize);
            cuMemsetD32Async(device, 7, 1usize, 0usize);
            cuMemcpyDtoHAsync_v2(pinned, device, 4usize, 0usize);
        }
        // SAFETY: the allocation holds one word, whose lower half the simulator has spoilt.
        assert_eq!(unsafe { pinned.cast::<u16>().read() }, 0xa5a5);
        succeed! {
            cuStreamSynchronize(0usize);
            cuMemcpyHtoDAsync_v2(device, pinned, 4usize, 0usize);
        }
        // SAFETY: the copy has filled the word.
        assert_eq!(unsafe { pinned.replace(8) }, 7);
        assert_eq!(status!(cuStreamSynchronize(0usize)), 1);
    };
    in_child(&[], body, |report| assert!(report.contains("the host changed the source"), "{report}"));
}

#[test]
fn presents_the_device_and_the_driver_that_it_is_told_to() {
    let body = || {
        let (mut version, mut context) = (0, 0usize);
        succeed! {
            cuDriverGetVersion(&raw mut version);
            cuInit(0);
            cuDevicePrimaryCtxRetain(&raw mut context, 1);
        }
        assert_eq!((version, status!(cuDevicePrimaryCtxRetain(&raw mut context, 2))), (12_040, 46));
        for (attribute, expected) in [(75, 8), (76, 9), (17, 1)] {
            let mut value = -1;
            succeed!(cuDeviceGetAttribute(&raw mut value, attribute, 0););
            assert_eq!(value, expected);
        }
    };
    let variables = [
        ("OFFLOAD_SIM_DEVICES", "3"),
        ("OFFLOAD_SIM_BUSY", "0, 2"),
        ("OFFLOAD_SIM_ARCH", "SM_89"),
        ("OFFLOAD_SIM_CUDA", "12.4"),
        ("OFFLOAD_SIM_WATCHDOG_MS", "2000"),
    ];
    in_child(&variables, body, no_report);
}

#[test]
fn pitched_copies() {
    let body = || {
        // The fields of `CUDA_MEMCPY2D` all take eight bytes: x, y, type, host, device, array and pitch of each side.
        let describe = |from: [usize; 7], to: [usize; 7]| [&from[..], &to, &[2, 2]].concat();
        let (source, mut back, mut device) = ([1u8, 2, 3, 4, 5, 6, 7, 8, 9], [0u8; 5], 0usize);
        enter_context();
        succeed!(cuMemAlloc_v2(&raw mut device, 6usize););
        let on_device = |pitch| [0, 0, DEVICE, 0, device, 0, pitch];
        let inward = describe([1, 1, HOST, source.as_ptr() as usize, 0, 0, 3], on_device(4));
        let outward = describe(on_device(4), [0, 0, HOST, back.as_mut_ptr() as usize, 0, 0, 3]);
        succeed! {
            cuMemcpy2D_v2(inward.as_ptr());
            cuMemcpy2DAsync_v2(outward.as_ptr(), 0usize);
        }
        assert_eq!(back, [5, 6, 0, 8, 9]);
        let too_narrow = describe(on_device(1), on_device(4));
        assert_eq!(status!(cuMemcpy2D_v2(too_narrow.as_ptr())), 1);
    };
    in_child(&[], body, |report| assert_eq!(report, "{\"error\": \"cuMemcpy2D_v2: invalid argument: pitch\"}\n"));
}

#[test]
fn chosen_copy_fails_half_way() {
    let body = || {
        let (mut device, mut host) = (0u64, [0u8; 4]);
        enter_context();
        succeed! {
            cuMemAlloc_v2(&raw mut device, 4usize);
            cuMemsetD8_v2(device, 7u8, 4usize);
        }
        assert_eq!(status!(cuMemcpyDtoH_v2(host.as_mut_ptr(), device, 4usize)), 999);
        assert_eq!(host, [0xa5, 0xa5, 0, 0]);
        succeed!(cuMemcpyDtoH_v2(host.as_mut_ptr(), device, 4usize););
        assert_eq!(host, [7; 4]);
    };
    in_child(&[("OFFLOAD_SIM_FAIL", "6")], body, no_report);
}
