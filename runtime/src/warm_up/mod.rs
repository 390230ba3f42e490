//! Compiles regions ahead of their use.
//!
//! A region's types are known only where it is called, so a warm-up is a rehearsal: the application calls its regions,
//! on data as small as it likes.

#[cfg_attr(not(engine), path = "plain.rs")]
mod rehearsal;

use std::fmt;

pub(crate) use rehearsal::*;

/// What came of a warm-up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WarmUp {
    /// How many regions have kernels. A generic region counts once for each set of types.
    pub ready: usize,
    /// For each of the others, its place in the source and why it has none.
    pub refusals: Vec<String>,
}

/// Why a warm-up for a named architecture did not start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarmUpError {
    /// The name is not of the form `sm_90`.
    Architecture(String),
    /// The disk cache is switched off, or its folder cannot be used.
    NoDiskCache,
}

impl fmt::Display for WarmUpError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Architecture(name) => {
                write!(out, "`{name}` is not the name of a GPU architecture, such as `sm_80` or `sm_90`")
            }
            Self::NoDiskCache => {
                out.write_str("there is no disk cache to fill; set OFFLOAD_CACHE_DIR to a folder that is yours alone")
            }
        }
    }
}

impl std::error::Error for WarmUpError {}

/// Runs `rehearsal`, and compiles and loads each region that any thread calls meanwhile, however small the call.
///
/// The calls still run, each where it would have run anyway. Under [`Target::Plain`](crate::Target::Plain) nothing is
/// compiled.
///
/// ```
/// fn scale(values: &mut [f32]) {
///     offload::offload! {
///         for i in 0..values.len() {
///             values[i] *= 2.0;
///         }
///     }
/// }
///
/// for refusal in offload::warm_up(|| scale(&mut [])).refusals {
///     eprintln!("{refusal}");
/// }
/// ```
pub fn warm_up(rehearsal: impl FnOnce()) -> WarmUp {
    for_this_machine(rehearsal)
}

/// Like [`warm_up`], but fills the disk cache for a GPU architecture such as `sm_90`. It needs NVRTC, and no GPU.
///
/// A machine with such a GPU can then run the regions from a copy of the cache, without NVRTC. NVRTC 12 is preferred,
/// since what NVRTC 13 makes needs driver 580 or newer there.
///
/// # Errors
/// If the name is not that of an architecture, or there is no disk cache. `rehearsal` is not run then.
pub fn warm_up_for(architecture: &str, rehearsal: impl FnOnce()) -> Result<WarmUp, WarmUpError> {
    for_architecture(architecture, rehearsal)
}
