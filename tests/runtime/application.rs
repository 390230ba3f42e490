//! What an application does beside its regions: it calls the driver itself, and listens to `tracing`.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Debug;
use std::ptr;
use std::sync::{LazyLock, Mutex};

use libloading::Library;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

static DRIVER: LazyLock<Library> = LazyLock::new(|| {
    // SAFETY: the driver's initialisers ask nothing of the process.
    unsafe { Library::new("libcuda.so.1") }.expect("run this under scripts/on-sim")
});

/// Calls an entry point, and gives its status.
macro_rules! driver {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        // SAFETY: each use spells out the signature in cuda.h, and passes live references.
        unsafe { DRIVER.get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name).as_bytes()).unwrap()($($argument),*) }
    }};
}

/// Whether a call that cannot fail by itself does.
pub fn next_call_fails() -> bool {
    driver!(cuDriverGetVersion(&mut 0 => &mut i32)) != 0
}

pub fn current_context() -> usize {
    let mut context = 0;
    assert_eq!(driver!(cuInit(0 => u32)) + driver!(cuCtxGetCurrent(&mut context => &mut usize)), 0);
    context
}

/// Makes the primary context of this GPU current.
pub fn use_device(number: i32) {
    let mut context = 0;
    assert_eq!(driver!(cuInit(0 => u32)), 0);
    assert_eq!(driver!(cuDevicePrimaryCtxRetain(&mut context => &mut usize, number => i32)), 0);
    assert_eq!(driver!(cuCtxSetCurrent(context => usize)), 0);
}

pub fn device_bytes_in_use() -> usize {
    use_device(0);
    let (mut free, mut total) = (0, 0);
    assert_eq!(driver!(cuMemGetInfo_v2(&mut free => &mut usize, &mut total => &mut usize)), 0);
    total - free
}

/// Runs a kernel that traps, which ends the GPU's use for the whole process.
pub fn lose_device() {
    const PTX: &CStr = c".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry fail()\n{\ntrap;\n}\n";
    use_device(0);
    let (mut module, mut kernel) = (0, 0);
    assert_eq!(driver!(cuModuleLoadData(&mut module => &mut usize, PTX.as_ptr() => *const c_char)), 0);
    let name = c"fail".as_ptr();
    assert_eq!(driver!(cuModuleGetFunction(&mut kernel => &mut usize, module => usize, name => *const c_char)), 0);
    let none = ptr::null();
    driver!(cuLaunchKernel(
        kernel => usize, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 1 => u32, 0 => u32, 0 => usize,
        none => *const c_void, none => *const c_void
    ));
    assert_ne!(driver!(cuCtxSynchronize()), 0);
}

/// Whether work that is left on the default stream is still unfinished after `region`, as the simulator tells.
pub fn default_stream_is_unordered_with_regions(region: impl FnOnce()) -> bool {
    const NON_BLOCKING: u32 = 1;
    use_device(0);
    let (mut word, mut stream) = (0, 0);
    assert_eq!(driver!(cuMemAlloc_v2(&mut word => &mut u64, 4 => usize)), 0);
    assert_eq!(driver!(cuStreamCreate(&mut stream => &mut usize, NON_BLOCKING => u32)), 0);
    let fill = |stream| driver!(cuMemsetD8Async(word => u64, 1 => u8, 4 => usize, stream => usize));
    assert_eq!(fill(0), 0);
    region();
    fill(stream) != 0
}

pub fn has_loaded(library: &str) -> bool {
    std::fs::read_to_string("/proc/self/maps").unwrap().contains(library)
}

/// Runs `work`, once in a process, and returns the warnings that went to `tracing`.
pub fn warnings_of(work: impl FnOnce()) -> Vec<String> {
    tracing::subscriber::set_global_default(Listener).unwrap();
    work();
    WARNINGS.lock().unwrap().clone()
}

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata) -> bool {
        *metadata.level() == Level::WARN
    }

    fn event(&self, event: &Event) {
        event.record(&mut |_: &tracing::field::Field, text: &dyn Debug| {
            WARNINGS.lock().unwrap().push(format!("{text:?}"))
        });
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[test]
fn a_library_that_does_not_ask_for_offloading_gets_it_from_the_application() {
    let run = support::on_cuda(offload_test_library::example);
    run.assert_parallel();
    assert_eq!(run.value, 2016.0);
}
