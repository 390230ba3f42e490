//! Autotuning. Which sizes win depends on the clock, and nothing here does.

use offload::{Resident, offload};
use support::Child;

/// The region changes its arrays in place, so a timing on the real data would show.
fn bits() -> Vec<u32> {
    let n = 40;
    let start: Vec<f32> = (0..n * n).map(|at| 1.0 / (at + 3) as f32).collect();
    let (mut on_host, mut resident) = (start.clone(), Resident::from(start));
    for _ in 0..2 {
        offload! {
            for i in 0..n {
                for j in 1..n {
                    on_host[i * n + j] = 0.3 * on_host[i * n + j] + resident[i * n + j];
                    resident[i * n + j] += on_host[i * n + j] + i as f32;
                }
            }
        }
    }
    on_host.iter().chain(resident.iter()).map(|value| value.to_bits()).collect()
}

#[test]
fn tuning_keeps_the_bits_and_its_winner() {
    let plain = Child::on("plain").run(bits).value;
    let child = Child::on("cuda").env("OFFLOAD_TUNE", "1").env("OFFLOAD_LOG", "1");
    let first = child.run(bits);
    let second = child.without_nvrtc().run(bits);
    for run in [&first, &second] {
        run.assert_ran_on("cuda");
        assert_eq!(run.value, plain);
        assert!(run.calls.iter().all(|call| call.launches == 1 && call.schedule_hash == first.calls[0].schedule_hash));
    }
    let timings = [&first, &second].map(|run| run.stderr.matches("tuning:").count());
    assert_eq!(timings, [5, 0], "the compiler's sizes and four others, once:\n{}", first.stderr);
}
