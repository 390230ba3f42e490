//! The C entry points, as `cuda.h` declares them. Their callers keep that header's contracts, which is what the
//! safety comments here rely on.

#![allow(non_snake_case, reason = "the driver's own names")]

mod contexts;
mod copies;
mod devices;
mod graphs;
mod in_flight;
mod memory;
mod modules;
mod streams;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::driver::{Driver, Settings};
use crate::error::{Error, Status};

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new(Settings::from_environment())));

/// A pointer to where a result goes, which may be null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Defines entry points whose bodies have the locked driver under the first name and give a `Result<(), Error>`.
/// `else` adds a statement that runs when the call was chosen to fail.
macro_rules! entry_points {
    ($driver:ident; $(fn $name:ident($($argument:ident: $type:ty),*) $body:block $(else $on_failure:block)?)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $crate::error::Status {
            let work = |$driver: &mut $crate::driver::Driver| -> Result<(), $crate::error::Error> { $body };
            let outcome = $crate::api::DRIVER.lock().call(stringify!($name), |driver| {
                work(driver)?;
                $crate::api::in_flight::finish(driver)
            });
            $(if let Err($crate::error::Error::Injected(_)) = outcome $on_failure)?
            $crate::api::status_of(outcome)
        }
    )*};
}
use entry_points;

fn status_of(outcome: Result<(), Error>) -> Status {
    outcome.map_or_else(|error| error.status(), |()| Status::Success)
}

fn give<T>(out: Out<T>, value: T) -> Result<(), Error> {
    out.ok_or(Error::BadArgument("the pointer for the result is null"))?.write(value);
    Ok(())
}

/// For the results that a caller may decline.
fn offer<T>(out: Out<T>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// # Safety
/// `start` is null, or its bytes are readable up to a NUL.
unsafe fn until_nul<'a>(start: *const c_char) -> Result<&'a [u8], Error> {
    if start.is_null() {
        return Err(Error::BadArgument("a name or an image is null"));
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(start) }.to_bytes())
}
