//! What a run of many programs comes to.

use crate::execution::{Agreement, Failure, Verdict};
use crate::program::{Kind, Program};
use crate::settings;
use std::collections::BTreeMap;
use std::fmt;
use support::MIN_PARALLELISM;

const FAILURES_SHOWN: usize = 5;
const SEEDS_SHOWN: usize = 6;

/// Shares mean nothing below this many programs, as when one is run again alone.
const SMALLEST_SAMPLE: usize = 50;

pub struct Summary<'a> {
    verdicts: Vec<Verdict<'a>>,
}

impl<'a> Summary<'a> {
    /// One for each generator that wrote any program.
    pub fn of_each_generator(verdicts: Vec<Verdict<'a>>) -> Vec<Self> {
        let (semantics, others): (Vec<_>, Vec<_>) =
            verdicts.into_iter().partition(|(program, _)| program.is_about_semantics());
        [others, semantics]
            .into_iter()
            .filter(|verdicts| !verdicts.is_empty())
            .map(|verdicts| Self { verdicts })
            .collect()
    }

    fn is_about_semantics(&self) -> bool {
        self.verdicts[0].0.is_about_semantics()
    }

    /// Programs about semantics are too small to be judged by their parallelism.
    fn counts_parallelism(&self) -> bool {
        settings::has_counters() && !self.is_about_semantics()
    }

    fn failures(&self) -> impl Iterator<Item = (&Program, &Failure)> {
        self.verdicts.iter().filter_map(|(program, verdict)| Some((*program, verdict.as_ref().err()?)))
    }

    fn count(&self, holds: impl Fn(&Agreement) -> bool) -> usize {
        self.verdicts.iter().filter(|(_, verdict)| verdict.as_ref().is_ok_and(&holds)).count()
    }

    fn plain(&self) -> usize {
        self.count(|agreement| agreement.reason.is_some())
    }

    fn parallel(&self) -> usize {
        self.count(|agreement| agreement.parallelism >= MIN_PARALLELISM)
    }

    fn fitted(&self) -> usize {
        self.count(|agreement| agreement.is_fitted)
    }

    fn panicked(&self) -> usize {
        self.count(|agreement| agreement.panicked)
    }

    /// The greatest time, in words with its seed.
    fn slowest(&self, milliseconds: fn(&Agreement) -> f64) -> String {
        let times = self
            .verdicts
            .iter()
            .filter_map(|(program, verdict)| Some((milliseconds(verdict.as_ref().ok()?), program.seed)));
        let (time, seed) = times.max_by(|(first, _), (second, _)| first.total_cmp(second)).unwrap_or_default();
        format!("{time:6.0} ms (seed {seed})")
    }

    /// The seeds that had each reason, the commonest first.
    fn reasons(&self, of: fn(&Agreement) -> &Option<String>) -> Vec<(String, Vec<u64>)> {
        let mut seeds = BTreeMap::<String, Vec<u64>>::new();
        for (program, verdict) in &self.verdicts {
            if let Ok(Some(reason)) = verdict.as_ref().map(of) {
                // Reasons that differ only in their place or in a variable's number are one.
                let reason = reason.split_once(": ").map_or(reason.as_str(), |(_, cause)| cause);
                seeds.entry(reason.replace(|c: char| c.is_ascii_digit(), "")).or_default().push(program.seed);
            }
        }
        let mut reasons: Vec<_> = seeds.into_iter().collect();
        reasons.sort_by_key(|(_, seeds)| std::cmp::Reverse(seeds.len()));
        reasons
    }

    pub fn assert_passed(&self) {
        let failed: Vec<_> = self.failures().map(|(program, _)| program.seed).collect();
        assert!(failed.is_empty(), "these programs failed: {failed:?}");
        let total = self.verdicts.len();
        if total >= SMALLEST_SAMPLE {
            // The generator of semantics writes much that a region must decline.
            let percent = if self.is_about_semantics() { 50 } else { 20 };
            assert!(self.plain() * 100 < total * percent, "{percent}% or more stayed plain");
            assert!(!self.counts_parallelism() || self.parallel() * 4 > total, "under a quarter ran in parallel");
            assert!(!settings::fits_always() || self.fitted() * 2 > total - self.plain(), "under half were fitted");
            let may_panic = self.verdicts.iter().any(|(program, _)| program.kind == Kind::Loops);
            assert!(!may_panic || self.panicked() > 0, "no input made any program panic");
        }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (program, Failure { cause, details }) in self.failures().take(FAILURES_SHOWN) {
            let checks = if program.wraps { "without" } else { "with" };
            writeln!(out, "{}\nBuilt {checks} overflow checks, it failed: {cause}\n{details}", program.source)?;
            writeln!(out, "To run it alone: {}\n", settings::command_for(program))?;
        }
        if let [(program, Ok(_))] = &self.verdicts[..] {
            writeln!(out, "{}", program.source)?;
        }
        for (program, failure) in self.failures() {
            writeln!(out, "{} {} failed: {}", program.kind.name(), program.seed, failure.cause)?;
        }
        let about = if self.is_about_semantics() { " about semantics" } else { "" };
        writeln!(out, "{} of {} programs{about} agree with the plain loop", self.count(|_| true), self.verdicts.len())?;
        writeln!(out, "{:6} panic on some input", self.panicked())?;
        writeln!(out, "{:6} ran on fitted kernels", self.fitted())?;
        if self.counts_parallelism() {
            writeln!(out, "{:6} ran with a parallelism of {MIN_PARALLELISM} or more", self.parallel())?;
        }
        writeln!(out, "{} was the longest analysis", self.slowest(|agreement| agreement.analysis_ms))?;
        writeln!(out, "{} was the longest with its compile", self.slowest(|agreement| agreement.waiting_ms))?;
        let mut with_reasons = |what: &str, of: fn(&Agreement) -> &Option<String>| {
            writeln!(out, "{:6} {what}", self.count(|agreement| of(agreement).is_some()))?;
            self.reasons(of).into_iter().try_for_each(|(reason, seeds)| {
                writeln!(out, "{:12} {reason} (seeds {:?})", seeds.len(), &seeds[..seeds.len().min(SEEDS_SHOWN)])
            })
        };
        with_reasons("stayed plain", |agreement| &agreement.reason)?;
        with_reasons("kept their general kernels for a reason", |agreement| &agreement.no_variant)?;
        Ok(())
    }
}
