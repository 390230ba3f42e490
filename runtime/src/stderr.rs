//! The one way in which the library prints.

use std::fmt::Arguments;
use std::io::{self, Write};

/// Unlike `eprintln!`, this does not panic when stderr is closed.
pub(crate) fn line(message: Arguments) {
    let _ = io::stderr().write_all(format!("offload: {message}\n").as_bytes());
}
