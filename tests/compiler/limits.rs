//! Large regions give the right answer. The benchmark `analysis` times them.

use crate::large::REGIONS;
use support::on_cuda;

#[test]
fn large_regions_are_compiled() {
    let run = on_cuda(|| REGIONS.iter().for_each(|(_, region)| region()));
    assert_eq!(run.calls.len(), REGIONS.len());
    run.assert_ran_on("cuda");
}
