//! Runs ordinary Rust loops on a GPU, or on the CPU's cores, with the same bits and the same panics.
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

// All code is in `offload-core`, so that a library can use the macros without the engine. This crate turns that on.
#[doc(inline)]
pub use offload_core::*;

/// The pages that have examples.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/language.md")]
    struct Language;
    #[doc = include_str!("../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../docs/runtime.md")]
    struct Runtime;
    #[doc = include_str!("../docs/settings.md")]
    struct Settings;
    #[doc = include_str!("../docs/porting.md")]
    struct Porting;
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
