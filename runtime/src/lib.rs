//! The library [offload](https://docs.rs/loop-offload), for crates that other programs depend on.
//!
//! It has the whole interface of `loop-offload`. By itself it builds in seconds, needs no C compiler, and runs each region as
//! written. Once any crate of a program depends on `loop-offload`, the regions of all its crates are offloaded.
//!
//! The macros need the name `offload`:
//!
//! ```toml
//! [dependencies]
//! offload = { package = "offload-core", version = "0.1" }
//! ```

// For the macros' expansions, which name the library.
extern crate self as offload;

pub mod explain;
mod location;
pub mod machine;
mod matrix;
mod resident;
mod settings;
mod stderr;
mod warm_up;
mod watch;

cfg_if::cfg_if! {
    if #[cfg(engine)] {
        mod backend;
        mod bake;
        mod bind;
        mod cache;
        #[allow(missing_docs, reason = "only expansions use it")]
        mod call;
        #[allow(missing_docs, reason = "only expansions use it")]
        mod capture;
        mod choice;
        mod compiler;
        mod cpu;
        mod driver;
        mod execute;
        mod fits;
        mod gpu;
        mod inquests;
        mod instance;
        mod kernels;
        mod key;
        mod mirror;
        mod nvrtc;
        #[allow(missing_docs, reason = "only expansions use it")]
        mod observer;
        mod on_gpu;
        mod os;
        mod outcome;
        mod plan;
        mod prepared;
        mod rates;
        mod reason;
        mod region;
        mod report;
        mod room;
        #[allow(missing_docs, reason = "only expansions use it")]
        mod site;
        mod source;
        mod task;
        mod toolchain;
        mod tree;
        mod unit;
        mod validity;
        mod verdicts;
        mod verify;

        #[cfg(feature = "cust")]
        pub use driver::with_stream;
        pub use offload_macros::{Element, closure, device};
    } else {
        mod plain;

        pub use offload_macros::{PlainElement as Element, plain_closure as closure, plain_device as device};
        #[cfg(feature = "cust")]
        pub use plain::with_stream;
    }
}

pub use explain::explain;
pub use matrix::Matrix;
#[cfg(feature = "cust")]
pub use resident::DeviceError;
pub use resident::Resident;
pub use settings::{Settings, SettingsError, Target};
pub use warm_up::{WarmUp, WarmUpError, warm_up, warm_up_for};

/// Runs a block of loops on the GPU or the CPU's cores where that pays, and as written otherwise.
///
/// The block borrows, panics and gives its value as it would without the macro. Options go on its first lines:
///
/// | option | meaning |
/// |---|---|
/// | `#![reassociate]` | Floating-point sums and products may be reordered and fused. |
/// | `#![original_order]` | The loops stay in the order in which they are written. |
/// | `#![tile(…)]`, `#![block(…)]`, `#![grid(…)]`, `#![shared_memory(…)]` | Sizes on a GPU, for x, y and z. |
/// | `#![kernel(1, tile(…), …)]` | Those sizes for one kernel. |
///
/// ```
/// let values = [3.0_f32, 4.0];
/// let squares = offload::offload! {
///     #![reassociate]
///     values.iter().map(|value| value * value).sum::<f32>()
/// };
/// assert_eq!(squares, 25.0);
/// ```
#[macro_export]
macro_rules! offload {
    ($($region:tt)*) => {
        $crate::__private::region! { $crate; $($region)* }
    };
}

/// What the macros' expansions use. It is not part of the library's interface.
#[doc(hidden)]
pub mod __private {
    cfg_if::cfg_if! {
        if #[cfg(engine)] {
            pub use crate::call::{Call, Ran};
            pub use crate::capture::*;
            pub use crate::observer::{Assigned, depart, finish};
            pub use crate::site::Site;
            pub use inventory;
            pub use offload_macros::region;
        } else {
            pub use crate::plain::ran_as_written;
            pub use offload_macros::plain_region as region;
        }
    }
}
