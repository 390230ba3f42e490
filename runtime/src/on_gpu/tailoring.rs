//! What sets a program apart from a region's general one.

use offload_descriptor::Sizes;
use offload_jit::{Fit, TargetInfo};

pub(super) enum Tailoring<'a> {
    None,
    /// These take the place of the region's own.
    Sizes(&'a Sizes),
    Fit(Fit),
    Windows,
}

impl Tailoring<'_> {
    pub(super) fn sizes(&self) -> Option<&Sizes> {
        if let Self::Sizes(sizes) = self { Some(sizes) } else { None }
    }

    pub(super) fn of(&self, general: TargetInfo) -> TargetInfo {
        match self {
            Self::None | Self::Sizes(_) => general,
            Self::Fit(fit) => TargetInfo { fit: Some(fit.clone()), ..general },
            Self::Windows => general.with_windows(),
        }
    }
}
