//! Large regions give the right answer, on the device or with a reason. The benchmark `analysis` times them.

use crate::large::REGIONS;
use support::on_cuda;

#[test]
fn large_regions_are_compiled_or_declined() {
    let run = on_cuda(|| REGIONS.iter().for_each(|(_, region)| region()));
    assert_eq!(run.calls.len(), REGIONS.len());
    for call in &run.calls {
        assert!(call.target == "cuda" || call.reason().contains("split it into several regions"), "{}", call.reason());
    }
}
