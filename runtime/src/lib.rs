//! Runs ordinary Rust loops as CUDA kernels, or on the CPU's cores, with the same bits and the same panics.
//!
//! ```
//! let (x, mut y) = (vec![1.0_f32; 1000], vec![2.0_f32; 1000]);
//! offload::offload! {
//!     for i in 0..y.len() {
//!         y[i] += 3.0 * x[i];
//!     }
//! }
//! assert_eq!(y[999], 5.0);
//! ```
//!
//! | to | use |
//! |---|---|
//! | run a block of loops wherever it is quickest | [`offload!`] |
//! | call your own functions there, and use your own types | [`macro@device`], [`closure!`], [`Element`], [`Matrix`] |
//! | keep an array on the GPU between regions | [`Resident`] |
//! | compile before the first call | [`warm_up()`], [`warm_up_for`] |
//! | learn what becomes of a region, and why | [`explain()`], or `OFFLOAD_LOG=1` |
//! | check the kernels against the loops as written | [`Settings::verify`], or `OFFLOAD_VERIFY=1` |
//! | choose a target, a GPU or a cache folder | [`Settings`] |
//!
//! The manual is in the package's `docs` folder; start with `guide.md`.

// For the macros' expansions, which name the library.
extern crate self as offload;

mod backend;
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
mod execute;
pub mod explain;
mod fits;
mod gpu;
mod instance;
mod kernels;
mod key;
pub mod machine;
mod mirror;
mod nvrtc;
#[allow(missing_docs, reason = "only expansions use it")]
mod observer;
mod os;
mod outcome;
mod plan;
mod prepared;
mod rates;
mod reason;
mod region;
mod report;
mod resident;
mod room;
mod settings;
#[allow(missing_docs, reason = "only expansions use it")]
mod site;
mod source;
mod stderr;
mod task;
mod toolchain;
mod tree;
mod unit;
mod validity;
mod verdicts;
mod verify;
mod warm_up;
mod watch;

pub use capture::Matrix;
#[cfg(feature = "cust")]
pub use driver::with_stream;
pub use explain::explain;
pub use offload_macros::{Element, closure, device};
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

/// The pages that have examples.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/language.md")]
    struct Language;
    #[doc = include_str!("../../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../../docs/runtime.md")]
    struct Runtime;
    #[doc = include_str!("../../docs/settings.md")]
    struct Settings;
}

/// The temporaries of a region's last expression follow the caller's edition, translated or not.
///
/// ```edition2021
/// let values = vec![1, 2, 3];
/// assert_eq!(offload::offload! { values.to_vec().iter() }.sum::<i32>(), 6);
/// assert_eq!(offload::offload! { print!(""); values.to_vec().iter() }.sum::<i32>(), 6);
/// let extended = offload::offload! { (1, &values.to_vec()) };
/// assert_eq!(*extended.1, values);
/// ```
///
/// ```edition2024
/// let values = vec![1, 2, 3];
/// assert_eq!(offload::offload! { let cell = std::cell::RefCell::new(values); cell.borrow().len() }, 3);
/// ```
#[cfg(doctest)]
struct TailTemporaries;

/// What the macros' expansions use. It is not part of the library's interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Call, Ran};
    pub use crate::capture::*;
    pub use crate::observer::{Assigned, depart, finish};
    pub use crate::site::Site;
    pub use inventory;
    pub use offload_macros::region;
}
