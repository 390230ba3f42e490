//! Why a call runs as written.

use std::time::Duration;

use offload_descriptor::SpanId;
use offload_jit::inquest::Failure;
use offload_jit::program::{Ability, Objection};
use offload_jit::{Cause, Decline};

use crate::driver::DriverError;
use crate::nvrtc::NvrtcError;
use crate::toolchain::ToolchainError;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("the target is set to `plain`")]
    Asked,
    #[error("about {operations} operations are too few to repay a launch; OFFLOAD_TARGET=cuda overrides this")]
    TooSmall { operations: u64 },
    #[error(
        "about {operations} operations are too few to repay starting the GPU and compiling, until the region has \
         been called more often; `offload::warm_up` or OFFLOAD_TARGET=cuda overrides this"
    )]
    NotYetWorthCompiling { operations: u64 },
    #[error("the region is being compiled in the background; `offload::warm_up` does that ahead of use")]
    Compiling,
    #[error(
        "the GPU would take about {gpu:.1?} and the loop as written {plain:.1?}; data that stays in an \
         `offload::Resident` need not be copied, and OFFLOAD_TARGET=cuda overrides this"
    )]
    Slower { gpu: Duration, plain: Duration },
    #[error("the region's last calls all had to be run again as written, so it is tried less often")]
    KeepsReplaying,
    #[error("the region's last calls all failed on the GPU, so that is tried less often")]
    GpuKeepsFailing,
    #[error(
        "a loop that must run in order has many iterations with little work in each; OFFLOAD_TARGET=cpu overrides this"
    )]
    TooFine,
    #[error("no loop of the region is parallel: each iteration depends on an earlier one")]
    NotParallel,
    #[error("`{0}` is reached through a `Deref` that may have effects; borrow it in a `let` before the region")]
    BehindDeref(String),
    #[error(
        "a constant is changed, or is spelt like a variable in a pattern, or a macro has put two variables of one \
         name into the region; use a variable, or rename one of them"
    )]
    Names,
    #[error("the rows of `{0}` differ too much in length to be padded; keep them in one `Vec`, with their starts")]
    TooRagged(String),
    #[error(transparent)]
    Declined(#[from] Decline),
    #[error("{0}")]
    Guard(Objection, Option<SpanId>),
    #[error("the region may write to `{0}`, but holds only a shared borrow of it; name it through a `&mut`")]
    NotExclusive(String),
    #[error("the region writes to `{0}`, which shares memory with `{1}`; use one name for both")]
    Overlap(String, String),
    #[error("the `Matrix` `{0}` {1}; mend it, or index its slice")]
    BadMatrix(String, &'static str),
    #[error(
        "the kernels gave `{0}` a value that it cannot have, so the loop ran again as written; the GPU, its driver or \
         offload is at fault"
    )]
    InvalidResult(String),
    #[error(
        "verification has found that {0}; please report that, and run `cargo offload cache clear` to have \
         the kernels tried again"
    )]
    Differed(&'static str),
    #[error("the call could not be verified: {0}")]
    NotVerified(Box<Reason>),
    #[error("a check failed in a kernel, so the loop ran again as written")]
    CheckFailed,
    /// The same, once an inquest has found the check.
    #[error("a check failed in a kernel, so the loop ran again as written: {0}")]
    Failed(Box<Failure>),
    #[error("no thread could be started for the compiler ({0})")]
    NoThread(std::io::ErrorKind),
    #[error("the process is too near its limit on memory to compile the region; raise `ulimit -v` or `ulimit -d`")]
    NoAddressSpace,
    #[error("compiling the region took over {0:?} of CPU time and was given up")]
    Overran(Duration),
    #[error("this thread flushes subnormal numbers to zero or rounds in one direction, and a GPU's kernels would not")]
    FloatMode,
    #[error(transparent)]
    Driver(#[from] DriverError),
    #[error(transparent)]
    Nvrtc(#[from] NvrtcError),
    #[error(
        "the driver refuses this region's kernels in the cache, which a newer NVRTC may have made: {0}. To compile them \
         again: {1}"
    )]
    CacheRefused(DriverError, NvrtcError),
    #[error(
        "each GPU thread would need {bytes} bytes for the region's local arrays, and the limit is {limit}; make them \
         smaller, or use a `Vec`"
    )]
    LargeFrame { bytes: u32, limit: u32 },
    #[error(
        "one launch would take about {0:.1?}, and a GPU that drives a display is lost to the process if one runs too \
         long; work in smaller pieces, or choose another GPU with OFFLOAD_DEVICE"
    )]
    Watchdog(Duration),
    #[error("the region needs {0}, which the OpenCL device lacks; use another device, or OFFLOAD_TARGET=cpu")]
    DeviceLacks(Ability),
    #[error(
        "the OpenCL device allows only {allowed} threads in a group, and kernels need {least}; use another device, or \
         OFFLOAD_TARGET=cpu"
    )]
    SmallGroups { allowed: u32, least: u32 },
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    #[error("{0}. And for the CPU: {1}")]
    NeitherTarget(Box<Reason>, Box<Reason>),
    #[error("{0} bytes of memory could not be had for the region's temporary arrays and copies")]
    NoMemory(u64),
    #[error(
        "the CPU's kernels would take about {cpu:.1?} and the loop as written {plain:.1?}; OFFLOAD_TARGET=cpu overrides this"
    )]
    SlowerOnCpu { cpu: Duration, plain: Duration },
}

impl Reason {
    pub(crate) const TOO_LARGE: Self = Self::Guard(Objection::TooLarge, None);

    pub(crate) fn bug(what: impl Into<String>) -> Self {
        Decline::bug(what).into()
    }

    /// Unlike its cause it is never about the GPU, so no other target is tried after a run that was taken back.
    pub(crate) fn not_verified(self) -> Self {
        Self::NotVerified(self.into())
    }

    /// For the words of a descriptor that the macro could not translate.
    pub(crate) fn untranslated(blockers: Vec<String>) -> Self {
        let declines = (0..).map(SpanId::new).zip(blockers).map(|(span, what)| Decline::unsupported(what, span));
        Decline::of_all(declines).map_or_else(|| Self::bug("a descriptor has no blocker"), Self::from)
    }

    /// What else keeps the region plain.
    pub(crate) fn others(&self) -> impl Iterator<Item = Self> {
        let others = if let Self::Declined(decline) = self { &decline.others[..] } else { &[] };
        others.iter().cloned().map(Self::from)
    }

    /// Whether staying plain was the wish of the user or of the cost model.
    pub(crate) fn is_a_choice(&self) -> bool {
        use Reason::*;
        matches!(
            self,
            Asked
                | TooSmall { .. }
                | NotYetWorthCompiling { .. }
                | Compiling
                | TooFine
                | Slower { .. }
                | SlowerOnCpu { .. }
        )
    }

    /// Whether something is wrong with the machine or with offload, and not with the region.
    pub(crate) fn is_a_fault(&self) -> bool {
        match self {
            Self::Driver(error) => !matches!(error, DriverError::Forked | DriverError::Exiting),
            Self::NotVerified(cause) => cause.is_a_fault(),
            Self::Nvrtc(_)
            | Self::CacheRefused(..)
            | Self::Toolchain(_)
            | Self::NeitherTarget(..)
            | Self::NoThread(_)
            | Self::NoAddressSpace
            | Self::InvalidResult(_)
            | Self::Declined(Decline { cause: Cause::Bug(_), .. }) => true,
            _ => false,
        }
    }

    /// Whether it concerns the GPU alone, so that the CPU's kernels may still run the call.
    pub(crate) fn is_about_the_gpu(&self) -> bool {
        use Reason::*;
        matches!(
            self,
            Driver(_)
                | Nvrtc(_)
                | CacheRefused(..)
                | LargeFrame { .. }
                | Watchdog(_)
                | FloatMode
                | GpuKeepsFailing
                | DeviceLacks(_)
                | SmallGroups { .. }
        )
    }

    /// Whether the region is too much for a compiler, which its parts need not be.
    pub(crate) fn is_about_complexity(&self) -> bool {
        matches!(
            self,
            Self::Overran(_) | Self::Declined(Decline { cause: Cause::TooComplex | Cause::Limit { .. }, .. })
        )
    }

    /// The piece of the region that is to blame.
    pub(crate) fn span(&self) -> Option<SpanId> {
        match self {
            Self::Declined(Decline { span, .. }) | Self::Guard(_, span) => *span,
            Self::Failed(failure) => Some(failure.span),
            _ => None,
        }
    }
}
