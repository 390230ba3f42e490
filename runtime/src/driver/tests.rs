//! These need a driver and NVRTC: run them under `scripts/on-sim`, or on a GPU.

use std::thread;

use super::*;
use crate::nvrtc::{Destination, Nvrtc};

const FIRST: DeviceChoice = DeviceChoice::Number(0);

fn with_context(test: impl FnOnce(&dyn Driver)) {
    let driver = open(FIRST).unwrap_or_else(|error| panic!("{error} (or run this under scripts/on-sim)"));
    driver.push_context().unwrap();
    test(&*driver);
    driver.pop_context().unwrap();
}

fn upload(driver: &dyn Driver, bytes: &[u8]) -> DevicePtr {
    let ptr = driver.allocate(bytes.len()).unwrap();
    // SAFETY: the pointer and the length are one slice's.
    unsafe { driver.copy_in(ptr, bytes.as_ptr(), bytes.len()) }.and_then(|()| driver.wait()).unwrap();
    ptr
}

fn download(driver: &dyn Driver, ptr: DevicePtr, length: usize) -> Vec<u8> {
    let mut bytes = vec![0xee; length];
    // SAFETY: the pointer and the length are one vector's.
    unsafe { driver.copy_out(bytes.as_mut_ptr(), ptr, length) }.unwrap();
    bytes
}

fn entry(name: &str) -> Entry<'_> {
    Entry { name, addresses: vec![0], threads: 32 }
}

fn load_affine_kernel(driver: &dyn Driver) -> (ModuleHandle, FunctionHandle) {
    let source = r#"extern "C" __global__ void affine(unsigned char* x, unsigned char scale, long long shift) {
        unsigned i = blockIdx.y * blockDim.x + threadIdx.x;
        x[i] = x[i] * scale + shift;
    }"#;
    let CudaVersions { driver_version, compute_capability } = driver.info().cuda().unwrap();
    let nvrtc =
        Nvrtc::load(Destination { capability: compute_capability, driver_version: Some(driver_version) }).unwrap();
    let compiled = nvrtc.compile(source, &nvrtc.flags(false)).unwrap();
    let module = driver.load(&compiled.cubin).or_else(|_| driver.load(&compiled.ptx)).unwrap();
    (module, driver.function(module, &entry("affine")).unwrap())
}

#[test]
fn describes_the_device() {
    with_context(|driver| {
        let info = driver.info();
        assert!(!info.name.is_empty() && info.multiprocessors > 0, "{info:?}");
        let cuda = info.cuda().unwrap();
        assert!(cuda.driver_version >= 12000 && cuda.compute_capability >= (5, 0), "{info:?}");
        assert_eq!(info.max_grid, [i32::MAX as u32, 65535, 65535]);
        assert_eq!(info.max_shared_per_block, 48 * 1024);
    });
}

#[test]
fn copies_and_zeroes() {
    with_context(|driver| {
        let ptr = upload(driver, &[1, 2, 3, 4, 5]);
        driver.zero(ptr.offset(1), 2).unwrap();
        assert_eq!(download(driver, ptr, 5), [1, 0, 0, 4, 5]);
        driver.free(ptr).unwrap();
    });
}

#[test]
fn copies_rows_and_nothing_between_them() {
    with_context(|driver| {
        let rows = Rows { width_bytes: 2, count: 3, device_pitch: 3, host_pitch: 4 };
        let ptr = upload(driver, &[0; 8]);
        let source = [1, 2, 9, 9, 3, 4, 9, 9, 5, 6];
        // SAFETY: the last row ends with the array.
        unsafe { driver.copy_in_rows(ptr, source.as_ptr(), rows) }.unwrap();
        assert_eq!(download(driver, ptr, 8), [1, 2, 0, 3, 4, 0, 5, 6]);

        let mut host = [7; 10];
        driver.copy_out_rows(&mut host, ptr, rows).unwrap();
        assert_eq!(host, [1, 2, 7, 7, 3, 4, 7, 7, 5, 6]);
        assert!(matches!(driver.copy_out_rows(&mut host[..9], ptr, rows), Err(DriverError::Misuse(_))));
    });
}

#[test]
fn copies_rows_further_apart_than_the_driver_allows() {
    with_context(|driver| {
        let host_pitch = driver.info().max_pitch as usize + 1;
        let rows = Rows { width_bytes: 2, count: 2, device_pitch: 2, host_pitch };
        let (source, destination) = (upload(driver, &[1, 2, 3, 4]), upload(driver, &[0; 4]));
        // Only the two pages that are touched take memory.
        let mut host = vec![0; host_pitch + 2];
        driver.copy_out_rows(&mut host, source, rows).unwrap();
        assert_eq!([&host[..2], &host[host_pitch..]], [[1, 2], [3, 4]]);
        // SAFETY: the last row ends with the vector.
        unsafe { driver.copy_in_rows(destination, host.as_ptr(), rows) }.unwrap();
        assert_eq!(download(driver, destination, 4), [1, 2, 3, 4]);
    });
}

#[test]
fn launches_with_narrow_and_wide_arguments() {
    with_context(|driver| {
        let (_, kernel) = load_affine_kernel(driver);
        let ptr = upload(driver, &[1, 2, 3, 4, 5, 6]);
        driver.launch(kernel, [1, 2, 1], [3, 1, 1], &[ptr.0, 10, -1i64 as u64]).unwrap();
        driver.wait().unwrap();
        assert_eq!(download(driver, ptr, 6), [9, 19, 29, 39, 49, 59]);
    });
}

#[test]
fn empty_work_succeeds() {
    with_context(|driver| {
        let ptr = upload(driver, &[]);
        driver.zero(ptr, 0).unwrap();
        driver.launch(load_affine_kernel(driver).1, [1, 0, 1], [32, 1, 1], &[ptr.0, 1, 1]).unwrap();
        driver.copy_out_rows(&mut [], ptr, Rows { width_bytes: 4, count: 0, device_pitch: 4, host_pitch: 4 }).unwrap();
        assert!(download(driver, ptr, 0).is_empty());
        driver.free(ptr).unwrap();
        driver.wait().unwrap();
    });
}

#[test]
fn refusals_leave_the_device_usable() {
    with_context(|driver| {
        let too_big = driver.allocate(1 << 50).unwrap_err();
        assert!(too_big.is_out_of_memory() && !too_big.is_sticky(), "{too_big}");
        assert!(!driver.load(b"not a module").unwrap_err().is_sticky());
        let (module, kernel) = load_affine_kernel(driver);
        assert!(!driver.function(module, &entry("absent")).unwrap_err().is_sticky());
        assert!(matches!(driver.launch(kernel, [1; 3], [1; 3], &[0; 513]), Err(DriverError::Misuse(_))));
        assert_eq!(download(driver, upload(driver, &[8]), 1), [8]);
    });
}

#[test]
fn context_is_current_only_between_push_and_pop() {
    let driver = open(FIRST).unwrap();
    let no_context = |result| matches!(result, Err(DriverError::Call { status: 201, .. }));
    let visit = || {
        assert!(no_context(driver.allocate(1)));
        driver.push_context().unwrap();
        driver.free(driver.allocate(1).unwrap()).unwrap();
        driver.pop_context().unwrap();
        assert!(no_context(driver.allocate(1)));
    };
    visit();
    thread::scope(|scope| scope.spawn(visit).join().unwrap());
}

#[test]
fn opening_keeps_the_current_context() {
    with_context(|driver| {
        open(FIRST).unwrap();
        driver.free(driver.allocate(1).unwrap()).unwrap();
    });
}

#[test]
fn ranks_share_the_devices_but_a_number_must_exist() {
    assert_eq!([0, 3, 5].map(|rank| DeviceChoice::LocalRank(rank).among(4).unwrap()[0]), [0, 3, 1]);
    assert_eq!(
        [DeviceChoice::LocalRank(1), DeviceChoice::Number(1)].map(|it| it.among(3).unwrap()),
        [&[1, 2, 0][..], &[1]]
    );
    assert_eq!(DeviceChoice::Number(4).among(4), Err(DriverError::NoSuchDevice { number: 4, count: 4 }));
}

#[test]
fn absent_or_wrong_library_says_what_to_install() {
    let error = |library| loaded::LoadedDriver::open(library, FIRST).err().unwrap();
    assert!(error("libcuda-absent.so.1").to_string().contains("install the driver"));
    assert_eq!(error("libm.so.6"), DriverError::MissingSymbol("cuInit"));
}

#[test]
fn statuses_are_explained_and_classified() {
    let error = |status| DriverError::from_status("cuInit", status);
    for (status, advice) in [(34, "stub"), (100, "CUDA_VISIBLE_DEVICES"), (803, "reboot"), (12345, "error 12345")] {
        assert!(error(status).to_string().contains(advice), "{}", error(status));
    }
    assert!([4, 226, 700, 702, 710, 714, 719, 721, 810, 911].map(error).iter().all(DriverError::is_sticky));
    assert!(![1, 2, 222, 701].map(error).iter().any(DriverError::is_sticky));
}
