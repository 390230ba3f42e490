//! The application's own cust buffers and stream.

use cust::prelude::*;
use offload::Resident;
use support::on_cuda;

use crate::regions::{bump, bumped, ramp};

#[test]
fn region_works_on_the_applications_buffer_and_stream() {
    let run = on_cuda(|| {
        let _context = cust::quick_init().unwrap();
        let stream = Stream::new(StreamFlags::NON_BLOCKING, None).unwrap();
        let buffer = DeviceBuffer::from_slice(&ramp(100)).unwrap();
        let address = buffer.as_device_ptr();

        let mut level = Resident::from_device_buffer(buffer).unwrap();
        offload::with_stream(&stream, || bump(&mut level));
        level.range_mut(..1)[0] = -1.0;
        let buffer = level.into_device_buffer().unwrap();

        let mut expected = bumped(&ramp(100));
        expected[0] = -1.0;
        assert_eq!((buffer.as_device_ptr(), buffer.as_host_vec().unwrap()), (address, expected));
    });
    run.assert_ran_on("cuda");
    assert_eq!(run.call().bytes_to_device + run.call().bytes_to_host, 0);
}
