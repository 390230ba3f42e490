//! The host's side of copies to and from pinned memory that it has not waited for yet.
//!
//! A download lands as late as it may, when the host waits. An upload must find its source unchanged then.

use std::{ptr, slice};

use crate::driver::{Driver, HostRow};
use crate::error::Error;

/// Finishes the copies that the host has now waited for.
pub(super) fn finish(driver: &mut Driver) -> Result<(), Error> {
    let mut outcome = Ok(());
    for HostRow { is_destination, address, bytes } in driver.take_finished_copies() {
        if !driver.is_pinned(address, bytes.len()) {
            continue;
        }
        let start = ptr::with_exposed_provenance_mut::<u8>(address);
        // SAFETY: the driver itself holds the pinned memory, and the caller must leave it alone until it has waited.
        unsafe {
            if is_destination {
                start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            } else if slice::from_raw_parts(start, bytes.len()) != bytes {
                outcome = Err(Error::SourceChanged(address));
            }
        }
    }
    outcome
}
