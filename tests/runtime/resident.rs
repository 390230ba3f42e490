//! Arrays that stay on the device.

use offload::{Resident, offload};
use support::{Child, catch, compare, on_cuda};

use crate::regions::{bump, bumped, ramp};

/// The bytes of each fetch by host code, from the log.
fn fetches(log: &str) -> Vec<usize> {
    let lines = log.lines().filter(|line| line.ends_with("came back to the host"));
    lines.map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect()
}

fn logged() -> Child {
    Child::on("cuda").env("OFFLOAD_LOG", "1")
}

#[test]
fn array_moves_once_each_way() {
    let run = logged().run(|| {
        let (mut level, mut expected) = (Resident::from(ramp(500)), ramp(500));
        for _ in 0..5 {
            bump(&mut level);
            expected = bumped(&expected);
            assert_eq!(level.len(), 500);
        }
        assert_eq!(*level, expected);
        assert_eq!(level.into_vec(), expected);
    });
    run.assert_parallel();
    let moved: Vec<_> = run.calls.iter().map(|call| call.bytes_to_device + call.bytes_to_host).collect();
    assert_eq!((moved, fetches(&run.stderr)), (vec![4000, 0, 0, 0, 0], vec![4000]));
}

#[test]
fn ranges_move_alone() {
    let run = logged().run(|| {
        let (mut level, mut expected) = (Resident::from(ramp(500)), bumped(&ramp(500)));
        bump(&mut level);
        assert_eq!(level.range(10..20), &expected[10..20]);
        level.range_mut(15..=24).fill(-1.0);
        expected[15..=24].fill(-1.0);
        bump(&mut level);
        assert_eq!(*level, bumped(&expected));
        assert!(catch(|| level.range(499..501).len()).unwrap_err().message.contains("out of bounds"));
    });
    assert_eq!((run.calls[1].bytes_to_device, fetches(&run.stderr)), (80, vec![80, 40, 4000]));
}

#[test]
fn region_that_reads_one_element_fetches_one() {
    let run = logged().run(|| {
        let (mut level, mut out) = (Resident::from(ramp(500)), vec![0.0; 64]);
        bump(&mut level);
        offload! { for i in 0..64 { out[i] = level[7]; } }
        assert_eq!(out, [bumped(&ramp(500))[7]; 64]);
    });
    run.assert_ran_on("cuda");
    assert!(fetches(&run.stderr).iter().sum::<usize>() <= 8);
}

#[test]
fn panic_leaves_what_the_plain_loop_leaves() {
    let run = on_cuda(|| {
        let (table, mut keys) = (ramp(50), (0..99).map(|i| i % 50).collect::<Vec<usize>>());
        let (mut total, mut expected) = (Resident::from(ramp(99)), ramp(99));
        for bad in [0, 50, 0] {
            keys[61] = bad;
            let offloaded = catch(|| offload! { for i in 0..99 { total[i] += table[keys[i]]; } });
            let plain = catch(|| (0..99).for_each(|i| expected[i] += table[keys[i]]));
            assert_eq!(offloaded.is_ok(), plain.is_ok());
        }
        assert_eq!(*total, expected);
    });
    assert_eq!(run.calls.iter().map(|call| &*call.target).collect::<Vec<_>>(), ["cuda", "plain", "cuda"]);
}

/// Whatever the compiler makes of these, it must not use the host's out-of-date copy.
#[test]
fn arrays_inside_other_captures_are_never_stale() {
    on_cuda(|| {
        let fresh = |length| {
            let mut level = Resident::from(ramp(length));
            bump(&mut level);
            level
        };
        let expected = bumped(&ramp(40));

        let (mut rows, mut sums) = (vec![fresh(40), fresh(40)], vec![0.0; 40]);
        offload! { for i in 0..40 { for r in 0..2 { sums[i] += rows[r][i]; } } }
        assert_eq!(sums, expected.iter().map(|value| value + value).collect::<Vec<_>>());
        rows.iter_mut().for_each(bump);
        offload! { for r in 0..2 { for i in 0..40 { rows[r][i] = rows[r][i] * 1.5 + 1.0; } } }
        bump(&mut rows[1]);
        assert_eq!(*rows[1], bumped(&bumped(&bumped(&expected))));

        let (mut from, mut to) = (fresh(40), fresh(40));
        offload! {
            for _ in 0..3 {
                for i in 0..40 { to[i] = from[i] * 1.5 + 1.0; }
                std::mem::swap(&mut from, &mut to);
            }
        }
        bump(&mut to);
        assert_eq!([&*from, &*to], [&bumped(&bumped(&bumped(&expected))); 2]);
    });
}

#[test]
fn random_histories_match_a_vector() {
    let run = on_cuda(|| {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut level, mut model) = (Resident::from(ramp(96)), ramp(96));
        for step in 0..600 {
            let start = random.usize(..96);
            let (end, value) = (random.usize(start..=96), f64::from(step));
            match random.u8(..7) {
                0 => assert_eq!(level.range(start..end), &model[start..end]),
                1 => [level.range_mut(start..end), &mut model[start..end]].into_iter().for_each(|part| part.reverse()),
                2 => {
                    offload! { for i in start..end { level[i] = value; } }
                    model[start..end].fill(value);
                }
                3 => {
                    offload! { for i in start..end { level[i] += value; } }
                    model[start..end].iter_mut().for_each(|old| *old += value);
                }
                4 => {
                    let (first, last) = (start / 8, end / 8);
                    offload! { for r in first..last { for c in 2..5 { level[r * 8 + c] = value; } } }
                    (first..last).for_each(|r| model[r * 8..][2..5].fill(value));
                }
                5 => {
                    let mut copy = vec![0.0; 96];
                    offload! { for i in start..end { copy[i] = level[i]; } }
                    assert_eq!(copy[start..end], model[start..end]);
                }
                _ if step % 8 == 0 => level = Resident::from(level.into_vec()),
                _ => {}
            }
        }
        assert_eq!(*level, model);
    });
    run.assert_ran_on("cuda");
}

#[test]
fn threads_share_one_array() {
    let run = on_cuda(|| {
        let mut level = Resident::from(ramp(300));
        bump(&mut level);
        let (level, expected) = (&level, &bumped(&ramp(300)));
        std::thread::scope(|scope| {
            for part in 0..6 {
                scope.spawn(move || {
                    let mut copy = vec![0.0; 300];
                    assert_eq!(level.range(part * 50..), &expected[part * 50..]);
                    compare!([copy] { for i in 0..300 { copy[i] = level[i]; } }).unwrap();
                    assert_eq!(&copy, expected);
                });
            }
        });
    });
    run.assert_ran_on("cuda");
}
