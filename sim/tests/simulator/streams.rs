//! Work on two streams that touches the same bytes needs a wait between them.

use offload_sim::{Driver, Error, Handle};

use crate::gpu::{Gpu, line};

const BLOCKING: u32 = 0;
const NON_BLOCKING: u32 = 1;

/// Fills the first of two words on one stream, calls `wait`, and has a kernel on another stream read a word.
fn fill_then_read(flags: [Option<u32>; 2], word: u64, wait: fn(&mut Driver, [Handle; 2])) -> Result<(), Error> {
    let mut gpu = Gpu::new();
    let kernel = gpu.compile("KERNEL(int* out, const int* in) { *out = *in; }");
    let (out, data) = (gpu.allocate::<i32>(1), gpu.upload(&[0, 0]));
    let driver = &mut gpu.driver;
    let streams = flags.map(|flags| flags.map_or(Handle::NULL, |flags| driver.create_stream(flags).unwrap()));
    driver.on_stream(streams[0], |driver| driver.fill(data, [1; 4], 1)).unwrap();
    wait(driver, streams);
    let arguments = |index: usize, bytes: &mut [u8]| {
        bytes.copy_from_slice(&[out, data + 4 * word][index].to_le_bytes());
        Ok(())
    };
    driver.on_stream(streams[1], |driver| driver.launch(kernel, line(1, 1), arguments).map(drop))
}

#[test]
fn only_the_default_stream_and_blocking_ones_wait_unasked() {
    for (flags, is_ordered) in [
        ([None, None], true),
        ([None, Some(BLOCKING)], true),
        ([Some(BLOCKING), None], true),
        ([Some(BLOCKING), Some(BLOCKING)], false),
        ([None, Some(NON_BLOCKING)], false),
        ([Some(NON_BLOCKING), None], false),
    ] {
        let outcome = fill_then_read(flags, 0, |_, _| {});
        assert!(if is_ordered { outcome.is_ok() } else { matches!(outcome, Err(Error::MissingWait(_))) }, "{flags:?}");
    }
}

#[test]
fn other_bytes_need_no_wait() {
    assert_eq!(fill_then_read([Some(NON_BLOCKING); 2], 1, |_, _| {}), Ok(()));
}

#[test]
fn each_kind_of_wait_orders_the_work_if_it_names_the_right_stream() {
    fn recorded(driver: &mut Driver, stream: Handle) -> Handle {
        let event = driver.create_event().unwrap();
        driver.record_event(event, stream).map(|()| event).unwrap()
    }

    type Wait = fn(&mut Driver, [Handle; 2]);
    let waits: [(Wait, bool); 6] = [
        (|driver, _| driver.wait_for_device().unwrap(), true),
        (|driver, [first, _]| driver.wait_for_stream(first).unwrap(), true),
        (|driver, [_, second]| driver.wait_for_stream(second).unwrap(), false),
        (
            |driver, [first, _]| {
                let event = recorded(driver, first);
                driver.wait_for_event(event).unwrap();
            },
            true,
        ),
        (
            |driver, [first, second]| {
                let event = recorded(driver, first);
                driver.make_stream_wait(second, event).unwrap();
            },
            true,
        ),
        (
            |driver, [first, second]| {
                let event = recorded(driver, second);
                driver.make_stream_wait(first, event).unwrap();
            },
            false,
        ),
    ];
    for (number, (wait, is_enough)) in waits.into_iter().enumerate() {
        assert_eq!(fill_then_read([Some(NON_BLOCKING); 2], 0, wait).is_ok(), is_enough, "wait {number}");
    }
}
