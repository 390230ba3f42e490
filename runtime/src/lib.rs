//! Runs ordinary Rust loops as CUDA kernels, with the same bits and the same panics.

// For the macros' expansions, which name the library.
extern crate self as offload;

mod bind;
mod cache;
#[allow(missing_docs, reason = "only expansions use it")]
mod call;
#[allow(missing_docs, reason = "only expansions use it")]
mod capture;
mod choice;
mod compiler;
mod cpu;
mod cuda;
mod driver;
pub mod explain;
pub mod machine;
mod nvrtc;
mod plan;
mod prepared;
mod reason;
mod report;
mod resident;
mod settings;
#[allow(missing_docs, reason = "only expansions use it")]
mod site;
mod warm_up;

pub use capture::Matrix;
#[cfg(feature = "cust")]
pub use driver::with_stream;
pub use explain::explain;
pub use offload_macros::{Element, device};
#[cfg(feature = "cust")]
pub use resident::DeviceError;
pub use resident::Resident;
pub use settings::{Settings, SettingsError, Target};
pub use warm_up::{WarmUp, WarmUpError, warm_up, warm_up_for};

/// Runs a block of loops on the GPU where that pays, and as written otherwise.
#[macro_export]
macro_rules! offload {
    ($($region:tt)*) => {
        $crate::__private::region! { $crate; $($region)* }
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;

/// What the macros' expansions use. It is not part of the library's interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Call, Ran, never};
    pub use crate::capture::*;
    pub use crate::site::Site;
    pub use inventory;
    pub use offload_macros::region;
}
