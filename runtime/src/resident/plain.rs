//! Without the engine there is no device, so the host's copy of an array is the only one.

use std::ops::Range;

pub(super) struct Mirror;

impl Mirror {
    /// # Safety
    /// It asks for nothing, unlike the engine's.
    pub(super) unsafe fn new(_: *mut u8, _: usize) -> Self {
        Self
    }

    pub(super) fn fetch(&self, _: Range<usize>) {}

    pub(super) fn hand_to_host(&mut self, _: Range<usize>) {}
}

#[cfg(feature = "cust")]
pub(super) mod cust {
    use std::fmt;

    use cust::memory::{DeviceBuffer, DeviceCopy};

    use crate::resident::Resident;

    /// Why the GPU could not be used.
    #[derive(Clone, Debug)]
    pub struct DeviceError(());

    impl fmt::Display for DeviceError {
        fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str(env!("OFFLOAD_WHY_PLAIN"))
        }
    }

    impl std::error::Error for DeviceError {}

    impl<T: DeviceCopy> Resident<T> {
        /// Takes over a buffer where it lies.
        ///
        /// # Errors
        /// Always, since this build has no GPU.
        pub fn from_device_buffer(_: DeviceBuffer<T>) -> Result<Self, DeviceError>
        where
            T: Default,
        {
            Err(DeviceError(()))
        }

        /// Hands the device's copy to the application.
        ///
        /// # Errors
        /// Always, since this build has no GPU.
        pub fn into_device_buffer(self) -> Result<DeviceBuffer<T>, DeviceError> {
            Err(DeviceError(()))
        }
    }
}
