//! The streams of rand's seeded generators.

use crate::on_both;
use rand::distr::Uniform;
use rand::rngs::{SmallRng, StdRng};
use rand::{Rng, RngCore, SeedableRng};
use rand_distr::{Distribution, Normal, StandardNormal};
use support::compare;

/// Compares what the expression draws from each of many generators.
macro_rules! draws {
    ($generator:ident, |$rng:ident, $seed:ident| $draws:expr) => {
        compare!([] {
            (0..200_u64).map(|$seed| { let mut $rng = $generator::seed_from_u64($seed); $draws }).collect::<Vec<_>>()
        })
        .unwrap()
    };
}

#[test]
fn a_small_generator_gives_the_crates_streams() {
    let run = on_both(|| {
        draws!(SmallRng, |rng, seed| {
            let small: (u8, u16, u32, i32, bool) =
                (rng.random(), rng.random(), rng.random(), rng.random(), rng.random());
            (
                small,
                rng.random::<u64>(),
                rng.random::<i64>(),
                rng.random::<f32>(),
                rng.random::<f64>(),
                rng.random_bool(seed as f64 / 199.0),
            )
        });
        draws!(SmallRng, |rng, seed| {
            let small = (
                rng.random_range(3..9_u8),
                rng.random_range(0..=u16::MAX),
                rng.random_range(-5..=5),
                rng.random_range(i32::MIN..=i32::MAX),
            );
            let large = (
                rng.random_range(0..3_000_000_000_u32),
                rng.random_range(1..u64::MAX / 3 * 2),
                rng.random_range(-9..=seed as i64),
            );
            let sizes = (rng.random_range(0_usize..1 << (seed % 40)), rng.random_range(0..=seed as usize));
            (small, large, sizes, rng.random_range(-1.0..2.5_f32), rng.random_range(0.1..=0.7_f64), rng.next_u32())
        });
    });
    run.assert_parallel();
}

#[test]
fn the_standard_generator_gives_the_crates_stream_across_its_blocks() {
    let run = on_both(|| {
        draws!(StdRng, |rng, seed| (0..seed % 70)
            .fold(u64::from(rng.next_u32()), |all, _| all.rotate_left(1) ^ rng.next_u64()));
    });
    run.assert_parallel();
}

#[test]
fn the_callers_small_generators_go_on_where_the_region_left_them() {
    let run = on_both(|| {
        let mut generators: Vec<SmallRng> = (0..200).map(SmallRng::seed_from_u64).collect();
        compare!([generators] { generators.iter_mut().map(|rng| rng.random_range(0..6)).collect::<Vec<u32>>() })
            .unwrap();
    });
    run.assert_parallel();
}

/// The tails take logarithms, whose last bits are open, so the draws are compared as `f32`s.
#[test]
fn normal_draws_follow_the_crates() {
    let run = on_both(|| {
        let outside = Normal::new(1.0_f64, 2.0).unwrap();
        draws!(SmallRng, |rng, seed| {
            let inside = Normal::new(seed as f32, 0.5).unwrap();
            let farthest = (0..200).map(|_| rng.sample::<f64, _>(StandardNormal).abs()).fold(0.0, f64::max);
            (farthest as f32, outside.sample(&mut rng) as f32, rng.sample(inside), rng.next_u32())
        });
    });
    run.assert_parallel();
}

#[test]
fn uniform_draws_follow_the_crates() {
    let run = on_both(|| {
        let (unit, die) = (Uniform::new(-1.0_f64, 1.0).unwrap(), Uniform::new_inclusive(1, 6).unwrap());
        draws!(SmallRng, |rng, seed| {
            let (closed, open) = (
                Uniform::new_inclusive(0.1, seed as f32 + 0.7).unwrap(),
                Uniform::new(0.5, seed as f64 + 0.9).unwrap(),
            );
            let (large, huge) =
                (Uniform::new(seed as u32, 3_000_000_000).unwrap(), Uniform::new(seed, u64::MAX / 3 * 2).unwrap());
            let all = Uniform::new_inclusive(i64::MIN, i64::MAX).unwrap();
            let reals = (unit.sample(&mut rng), rng.sample(closed), open.sample(&mut rng));
            (reals, die.sample(&mut rng), rng.sample(large), rng.sample(huge), rng.sample(all), rng.next_u32())
        });
    });
    run.assert_parallel();
}
