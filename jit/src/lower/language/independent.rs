//! Makes a loop marked `#[independent]` verify that claim as it runs, for each captured array that it writes.

use super::Lowerer;
use crate::ir::{self, Independence, Inst, Writer};

/// Runs on the finished code: a `Vec` that the region returns is not known to be captured before then.
pub(super) fn add_claims(lowerer: &mut Lowerer<'_>) {
    let region = &mut lowerer.region;
    lowerer.code = ir::rewrite(std::mem::take(&mut lowerer.code), &mut |inst| match inst {
        Inst::For(repeat) if matches!(repeat.independence, Some(Independence::Verified(_))) => {
            let mut arrays = ir::written(&repeat.body);
            arrays.retain(|&array| !region.is_local(array) && !region.extents_of(array).is_empty());
            let mut writer = Writer::new(region, repeat.span);
            writer.verified_loop(*repeat, arrays);
            writer.code
        }
        other => vec![other],
    });
}
