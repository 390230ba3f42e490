//! What an H100 SXM says about itself.

use super::Driver;
use crate::error::Error;
use crate::limits;

/// Higher numbers are taken to be mistakes.
const LAST_ATTRIBUTE: i32 = 147;
const EXCLUSIVE_PROCESS: u32 = 3;

impl Driver {
    pub(crate) fn device_name(&self, ordinal: i32) -> Result<&'static str, Error> {
        self.device(ordinal).map(|_| "NVIDIA H100 80GB HBM3 (simulated)")
    }

    pub(crate) fn driver_version(&self) -> i32 {
        let (major, minor) = self.settings.cuda;
        (1000 * major + 10 * minor) as i32
    }

    pub(crate) fn total_memory(&self, ordinal: i32) -> Result<u64, Error> {
        self.device(ordinal).map(|_| self.settings.memory_bytes)
    }

    /// The numbers are those of `CUdevice_attribute`. Features that the simulator lacks are zero.
    pub(crate) fn device_attribute(&self, attribute: i32, ordinal: i32) -> Result<i32, Error> {
        let device = self.device(ordinal)? as u32;
        let value = match attribute {
            1 => limits::BLOCK_THREADS,
            2..=4 => limits::BLOCK[attribute as usize - 2],
            5..=7 => limits::GRID[attribute as usize - 5],
            8 => limits::DEFAULT_SHARED_BYTES,
            9 => 64 << 10, // constant memory
            10 => 32,      // warp size
            11 => limits::COPY_PITCH as u32,
            12 | 82 => limits::MULTIPROCESSOR_REGISTERS,
            13 => limits::CLOCK_KILOHERTZ,
            14 => 512,         // texture alignment
            15 | 31 | 41 => 1, // overlapped copies, concurrent kernels, unified addressing
            16 => limits::MULTIPROCESSORS,
            17 => self.settings.watchdog.is_some().into(),
            20 => {
                if self.settings.busy.is_empty() {
                    0
                } else {
                    EXCLUSIVE_PROCESS
                }
            } // compute mode
            33 => device + 1, // PCI bus
            36 => 2_619_000,  // memory clock, kHz
            37 => 5120,       // memory bus, bits
            38 => 50 << 20,   // L2 cache
            39 => limits::MULTIPROCESSOR_THREADS,
            40 => 3, // copy engines
            75 => self.settings.architecture / 10,
            76 => self.settings.architecture % 10,
            81 => 228 << 10, // shared memory of a multiprocessor
            87 => 2,         // speed of single over double precision
            97 => limits::OPT_IN_SHARED_BYTES,
            106 => 32,   // blocks of a multiprocessor
            111 => 1024, // shared memory that the system takes from each block
            _ if (1..=LAST_ATTRIBUTE).contains(&attribute) => 0,
            _ => return Err(Error::BadArgument("attribute")),
        };
        Ok(value as i32)
    }
}
