//! The words of each kind of reason. `UPDATE_EXPECT=1` refreshes them.

use std::io::ErrorKind;
use std::time::Duration;

use offload_jit::program::{Ability, Objection};
use offload_jit::{Cause, Obstacle, Scalar};

use super::refusals;
use crate::driver::DriverError;
use crate::nvrtc::NvrtcError;
use crate::reason::Reason;
use crate::source::Source;
use crate::toolchain::ToolchainError;

fn one_of_each() -> impl Iterator<Item = Reason> {
    let (slow, quick) = (Duration::from_millis(3), Duration::from_millis(1));
    let causes = [
        Cause::Unsupported("`println!`".into()),
        Cause::Type { name: "names".into(), ty: "HashMap".into(), obstacle: Obstacle::Standard },
        Cause::Type { name: "points".into(), ty: "Point".into(), obstacle: Obstacle::Underived },
        Cause::Type { name: "scene".into(), ty: "Scene".into(), obstacle: Obstacle::Use },
        Cause::Type { name: "tree.left".into(), ty: "Node".into(), obstacle: Obstacle::Recursive },
        Cause::Limit { what: "statements".into(), limit: 100 },
        Cause::TooComplex,
        Cause::Sizes { kernel: 2, problem: "the region has 1 kernels, numbered from 0".into() },
        Cause::Bug("a broken invariant".into()),
    ];
    let objections = [
        Objection::Bounds,
        Objection::Arithmetic,
        Objection::Assertion,
        Objection::Assumption,
        Objection::RowsOverlap("a".into()),
        Objection::TooLarge,
    ];
    let no_compiler = || Reason::from(ToolchainError::NotFound("cc".into()));
    let others = [
        Reason::Asked,
        Reason::TooSmall { operations: 200 },
        Reason::NotYetWorthCompiling { operations: 200_000 },
        Reason::Compiling,
        Reason::Slower { gpu: slow, plain: quick },
        Reason::SlowerOnCpu { cpu: slow, plain: quick },
        Reason::KeepsReplaying,
        Reason::NotParallel,
        Reason::BehindDeref("guard".into()),
        Reason::Names,
        Reason::TooRagged("rows".into()),
        Reason::NotExclusive("a".into()),
        Reason::Overlap("a".into(), "b".into()),
        Reason::BadMatrix("m".into(), "has a shape and strides that do not fit its slice"),
        Reason::InvalidResult("a".into()),
        Reason::Differed("`a[3]` is 1.0 on cuda, but 2.0 as written"),
        Reason::NoMemory(1 << 40).not_verified(),
        Reason::CheckFailed,
        Reason::DeviceLacks(Ability::Division(Scalar::F32)),
        Reason::SmallGroups { allowed: 8, least: 16 },
        Reason::NoThread(ErrorKind::OutOfMemory),
        Reason::NoMemory(1 << 40),
        DriverError::NoDevice.into(),
        NvrtcError::NotFound { package: "nvidia-cuda-nvrtc-cu12", looked: vec!["/opt/cuda/lib64".into()] }.into(),
        no_compiler(),
        Reason::NeitherTarget(Box::new(DriverError::NoDevice.into()), no_compiler().into()),
    ];
    let declined = causes.into_iter().map(|cause| Reason::Declined(cause.into()));
    declined.chain(objections.map(|objection| Reason::Guard(objection, None))).chain(others)
}

#[test]
fn each_kind_of_reason_has_its_words() {
    static SITE: Source = Source::new("src/absent.rs", 7, &[]);
    let reports = one_of_each().map(|reason| refusals::refused(&SITE, &reason));
    let text: String =
        reports.map(|report| format!("{:?}\n{report}\n\n", report.refusal.as_ref().unwrap().kind)).collect();
    // The bundle for GPU machines has no source tree.
    if support::on_real_gpu() {
        assert_eq!(text, include_str!("reasons.txt"));
    } else {
        expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/src/explain/reasons.txt")].assert_eq(&text);
    }
}
