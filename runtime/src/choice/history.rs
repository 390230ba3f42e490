//! How one region's observed times differ from the model's, for each target and size. Times are nanoseconds.

use std::collections::{BTreeMap, BTreeSet};

use crate::settings::Target;

/// A loser is tried again once the winner has had this many times the loser's time, so that costs 2% at most.
const RETRY_AFTER: f64 = 50.0;
/// A target that is expected to lose by more than this factor is not tried.
const HOPELESS: f64 = 8.0;
/// One that is expected to lose by less than this is tried at a size as soon as the winner has been timed there.
const CLOSE: f64 = 2.0;
/// So is the plain loop, whose model may be far out, if it has never been timed and should take less than this.
const BRIEF: f64 = 5e6;
/// The plain loop is timed at a size after so many calls on a target that may be losing to it, whatever the model
/// says. A GPU gets more, since the plain loop's call may then take a thousand times as long.
const CALLS_ON_TRUST: [(Target, u32); 2] = [(Target::Cpu, 6), (super::GPU, 64)];
/// A target's first call at a size may spend this much on what later calls find ready.
const FIRST_CALL: f64 = 5e6;
/// An excess over the model of less than this may be a fixed cost, such as waking threads.
const FIXED_COST: f64 = 1e6;
/// A target that has led so many calls in a row has seen off any that could win.
const SETTLED: u32 = 256;

/// Calls whose operations are within a factor of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size(u32);

impl Size {
    pub(super) fn of(operations: u64) -> Self {
        Self(operations.max(1).ilog2())
    }
}

#[derive(Debug, Default)]
pub(super) struct History {
    corrections: BTreeMap<(Target, Size), Correction>,
    contests: BTreeMap<Size, Contest>,
}

#[derive(Clone, Copy, Debug)]
struct Correction {
    /// Observed time over modelled time.
    ratio: f64,
    modelled: f64,
}

/// The choices that were made at one size.
#[derive(Debug, Default)]
struct Contest {
    leader: Option<Target>,
    /// The calls in a row that it has led.
    wins: u32,
    chosen: BTreeSet<Target>,
    /// The winner's time since a loser was last tried.
    unchallenged: f64,
    /// The other targets' calls, and their time, since the plain loop last ran.
    calls_since_plain: u32,
    time_since_plain: f64,
}

impl History {
    /// Observed time over modelled time, judged from the nearest size that has been timed.
    pub(super) fn correction(&self, target: Target, size: Size) -> Option<f64> {
        let known = self.corrections.range((target, Size(0))..=(target, Size(u32::MAX)));
        let (&(_, other), &Correction { ratio, modelled }) = known.min_by_key(|((_, at), _)| at.0.abs_diff(size.0))?;
        let may_be_fixed = target != Target::Plain && (0.0..FIXED_COST).contains(&((ratio - 1.0) * modelled));
        let growth = f64::from(size.0.saturating_sub(other.0)).exp2();
        Some(if may_be_fixed { 1.0 + (ratio - 1.0) / growth } else { ratio })
    }

    pub(super) fn observe(&mut self, target: Target, size: Size, modelled: f64, observed: f64) {
        let ratio = |time: f64| time / modelled.max(1.0);
        let ratio = match self.corrections.get(&(target, size)).map(|known| known.ratio) {
            None if target == Target::Plain => ratio(observed),
            None => ratio(observed.min(modelled).max(observed - FIRST_CALL)),
            // Disturbances only ever add time, so a far quicker call is believed at once.
            Some(known) if ratio(observed) < 0.5 * known => ratio(observed),
            Some(known) => 0.75 * known + 0.25 * ratio(observed).min(8.0 * known),
        };
        self.corrections.insert((target, size), Correction { ratio, modelled });
    }

    /// The target that has been expected to win all the latest calls of this size.
    pub(super) fn settled_on(&self, size: Size) -> Option<Target> {
        self.contests.get(&size).filter(|contest| contest.wins >= SETTLED)?.leader
    }

    /// The target with the least expected time, and now and then the runner-up, lest a wrong figure last for ever.
    /// The plain loop cannot take less than `least_plain`.
    pub(super) fn choose(&mut self, size: Size, candidates: &mut [(Target, f64)], least_plain: f64) -> Target {
        candidates.sort_by(|(_, x), (_, y)| x.total_cmp(y));
        let &mut [(best, least), (second, next), ..] = candidates else {
            return candidates.first().map_or(Target::Plain, |&(only, _)| only);
        };
        let is_a_guess = second == Target::Plain && next < BRIEF && self.correction(second, size).is_none();
        let is_timed = |target| self.corrections.contains_key(&(target, size));
        let contest = self.contests.entry(size).or_default();
        let is_new = is_timed(best) && !is_timed(second) && !contest.chosen.contains(&second);
        let is_due = contest.unchallenged >= RETRY_AFTER * next && next <= HOPELESS * least;
        let tries_second = is_due || (is_new && (next <= CLOSE * least || is_a_guess));
        let plain =
            candidates.iter().find(|(target, _)| *target == Target::Plain).map_or(f64::INFINITY, |&(_, time)| time);
        let may_be_losing = best != Target::Plain && is_timed(best) && least > least_plain;
        let target = if may_be_losing && contest.owes_plain_a_call(best, plain, is_timed(Target::Plain)) {
            Target::Plain
        } else if tries_second {
            second
        } else {
            best
        };
        contest.unchallenged = if target == second { 0.0 } else { contest.unchallenged + least };
        (contest.calls_since_plain, contest.time_since_plain) = match target {
            Target::Plain => (0, 0.0),
            _ => (contest.calls_since_plain.saturating_add(1), contest.time_since_plain + least),
        };
        contest.wins = if contest.leader.replace(best) == Some(best) { contest.wins.saturating_add(1) } else { 1 };
        contest.chosen.insert(target);
        target
    }
}

impl Contest {
    /// `plain`: its expected time.
    fn owes_plain_a_call(&self, leader: Target, plain: f64, is_plain_timed: bool) -> bool {
        if is_plain_timed || self.chosen.contains(&Target::Plain) {
            return self.time_since_plain >= RETRY_AFTER * plain;
        }
        let trust_is_used_up = |&(target, calls): &(Target, u32)| target == leader && self.calls_since_plain >= calls;
        self.time_since_plain >= 2.0 * plain || CALLS_ON_TRUST.iter().any(trust_is_used_up)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Target::{Cpu, Cuda, Plain};

    /// The targets of 1000 calls, where the model says 1 ms for plain and 0.1 ms for the GPU.
    fn choices(actual: impl Fn(Target, usize) -> f64) -> Vec<Target> {
        let (mut history, size) = (History::default(), Size::of(1 << 20));
        let modelled = |target| if target == Plain { 1e6 } else { 1e5 };
        let call = |number| {
            let expected = |target| (target, modelled(target) * history.correction(target, size).unwrap_or(1.0));
            let mut candidates = [Plain, Cuda].map(expected);
            let target = history.choose(size, &mut candidates, 0.0);
            history.observe(target, size, modelled(target), actual(target, number));
            target
        };
        (0..1000).map(call).collect()
    }

    fn on_gpu(choices: &[Target]) -> usize {
        choices.iter().filter(|&&target| target == Cuda).count()
    }

    #[test]
    fn gpu_that_is_slower_than_modelled_is_left() {
        assert_eq!(on_gpu(&choices(|target, _| if target == Plain { 1e6 } else { 1e8 })), 1);
        assert!(on_gpu(&choices(|target, _| if target == Plain { 1e6 } else { 2e6 })) < 20);
    }

    #[test]
    fn slow_first_call_and_one_disturbance_change_nothing() {
        let actual = |target, number| match target {
            Cuda if number % 500 == 0 => 4e6,
            Cuda => 5e4,
            _ => 1e6,
        };
        assert!(on_gpu(&choices(actual)) >= 995);
    }

    #[test]
    fn gpu_that_was_busy_is_taken_up_again() {
        let choices = choices(|target, number| match target {
            Cuda if number < 100 => 3e6,
            Cuda => 1e5,
            _ => 1e6,
        });
        assert!(on_gpu(&choices[50..100]) <= 1);
        assert!(on_gpu(&choices[400..]) >= 598);
    }

    #[test]
    fn plain_loop_that_is_far_quicker_than_modelled_is_found_at_once() {
        assert!(on_gpu(&choices(|target, _| if target == Plain { 1e3 } else { 1e5 })) <= 2);
    }

    /// How many of 100 calls run as written, where the model gives that a minute and the CPU's kernels take a second.
    fn long_calls_as_written(plain: f64, least_plain: f64) -> usize {
        let (mut history, size) = (History::default(), Size::of(1 << 36));
        let modelled = |target| if target == Plain { 6e10 } else { 1e9 };
        let call = |_: &usize| {
            let mut candidates =
                [Plain, Cpu].map(|each| (each, modelled(each) * history.correction(each, size).unwrap_or(1.0)));
            let target = history.choose(size, &mut candidates, least_plain);
            history.observe(target, size, modelled(target), if target == Plain { plain } else { 1e9 });
            target == Plain
        };
        (0..100).filter(call).count()
    }

    #[test]
    fn long_calls_find_out_a_target_that_loses() {
        assert!(long_calls_as_written(1e8, 0.0) >= 90);
        assert_eq!(long_calls_as_written(6e10, 0.0), 1);
        assert_eq!(long_calls_as_written(6e10, 3e9), 0);
    }

    #[test]
    fn only_a_long_excess_is_expected_to_grow_with_the_size() {
        for (modelled, expected) in [(1e3, 2.0), (1e9, 5.0)] {
            let mut history = History::default();
            (0..100).for_each(|_| history.observe(Cuda, Size(10), modelled, 5.0 * modelled));
            assert!((history.correction(Cuda, Size(12)).unwrap() - expected).abs() < 1e-6);
        }
    }

    #[test]
    fn nearest_size_stands_in_for_an_unknown_one() {
        let mut history = History::default();
        history.observe(Plain, Size(10), 100.0, 200.0);
        history.observe(Plain, Size(20), 100.0, 300.0);
        assert_eq!([12, 19].map(|size| history.correction(Plain, Size(size))), [Some(2.0), Some(3.0)]);
        assert_eq!(history.correction(Cuda, Size(10)), None);
    }
}
