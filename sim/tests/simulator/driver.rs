//! The rules of the driver's calls.

use std::thread;

use offload_sim::{Driver, Error, Settings, Status};

use crate::gpu::{Gpu, line};

#[track_caller]
fn caught<T>(gpu: &mut Gpu, status: Status, words: &str, call: impl FnOnce(&mut Driver) -> Result<T, Error>) {
    assert_eq!(gpu.driver.call("call", call).err().map(|error| error.status()), Some(status));
    gpu.assert_one_mistake(words);
}

#[test]
fn call_after_the_context_is_popped() {
    let mut gpu = Gpu::new();
    gpu.driver.pop_context().unwrap();
    caught(&mut gpu, Status::InvalidContext, "no current context", |driver| driver.allocate(4));
}

#[test]
fn call_from_a_thread_without_a_context() {
    let mut gpu = Gpu::new();
    thread::scope(|scope| {
        scope.spawn(|| caught(&mut gpu, Status::InvalidContext, "no current context", |driver| driver.allocate(4)));
    });
    assert!(gpu.driver.allocate(4).is_ok());
}

#[test]
fn call_before_init() {
    assert_eq!(Driver::new(Settings::default()).retain_context(0), Err(Error::NotInitialised));
}

#[test]
fn last_release_destroys_the_allocations() {
    let mut gpu = Gpu::new();
    let address = gpu.upload(&[1u8]);
    gpu.driver.release_context(0).unwrap();
    gpu.driver.retain_context(0).unwrap();
    caught(&mut gpu, Status::InvalidValue, "not the start of a live allocation", |driver| driver.free(address));
}

#[test]
fn copy_of_uninitialised_memory_to_the_host() {
    let mut gpu = Gpu::new();
    let (first, second) = (gpu.allocate::<u8>(200), gpu.upload(&[9u8; 200]));
    gpu.driver.fill(first, [1, 2], 65).unwrap();
    gpu.driver.copy_on_device(second + 1, first, 131).unwrap();
    assert_eq!(gpu.download::<u8>(second + 129, 2), [1, 2]);
    let words = format!("uninitialised memory at {:#x}", second + 131);
    caught(&mut gpu, Status::InvalidValue, &words, |driver| driver.copy_to_host(second, 200).map(drop));
}

#[test]
fn wrong_copies_and_allocations() {
    type Call = fn(&mut Driver, u64) -> Result<(), Error>;
    let calls: [(Call, &str); 7] = [
        (|driver, address| driver.copy_to_device(address + 1, &[0; 8]), "out of bounds"),
        (|driver, address| driver.copy_to_host(address - 1, 2).map(drop), "out of bounds"),
        (|driver, address| driver.fill(address, [0; 4], 3), "out of bounds"),
        (|driver, address| driver.fill(address + 2, [0; 4], 1), "misaligned"),
        (|driver, address| driver.copy_on_device(address + 2, address, 4), "overlap"),
        (|driver, address| driver.free(address).and_then(|()| driver.free(address)), "not the start"),
        (|driver, _| driver.allocate(0).map(drop), "zero bytes"),
    ];
    for (call, words) in calls {
        let mut gpu = Gpu::new();
        let address = gpu.upload(&[0u8; 8]);
        caught(&mut gpu, Status::InvalidValue, words, |driver| call(driver, address));
    }
}

#[test]
fn kernel_of_an_unloaded_module() {
    let mut gpu = Gpu::new();
    let module = gpu.driver.load_module(b".version 9.0\n.target sm_90\n.entry k() { ret; }").unwrap();
    let kernel = gpu.driver.function(module, "k").unwrap();
    gpu.driver.unload_module(module).unwrap();
    assert_eq!(gpu.try_launch(kernel, line(1, 1), &[]).unwrap_err().status(), Status::InvalidHandle);
    gpu.assert_one_mistake("Function handle");
}

#[test]
fn kernel_that_touches_another_devices_memory() {
    let mut gpu = Gpu::with(Settings { devices: 2, ..Settings::default() });
    let on_first = gpu.upload(&[0u32]);
    let second = gpu.driver.retain_context(1).unwrap();
    gpu.driver.push_context(second).unwrap();
    let kernel = gpu.compile("KERNEL(int* data) { *data = 1; }");
    assert_eq!(gpu.try_launch(kernel, line(1, 1), &[on_first]).unwrap_err().status(), Status::IllegalAddress);
    gpu.driver.pop_context().unwrap();
    assert_eq!(gpu.download::<u32>(on_first, 1), [0]);
}

#[test]
fn refusals_that_a_correct_program_meets_are_not_mistakes() {
    let mut gpu = Gpu::with(Settings { memory_bytes: 100, failing_call: Some(3), ..Settings::default() });
    let taken = gpu.allocate::<u8>(60);
    assert_eq!(gpu.load("\x7fELF\x02\x01").unwrap_err().status(), Status::NoBinaryForGpu);
    assert_eq!(gpu.driver.call("cuMemAlloc_v2", |driver| driver.allocate(41)), Err(Error::OutOfMemory));
    assert_eq!(gpu.driver.call("cuMemFree_v2", |driver| driver.free(taken)), Err(Error::Injected(Status::Unknown)));
    assert_eq!(gpu.driver.call("cuMemFree_v2", |driver| driver.free(taken)), Ok(()));
    assert!(gpu.driver.allocate(100).is_ok());
    assert!(gpu.report().is_empty());
}
