//! Runs a loop that carries totals or a best item in chunks, side by side: reduce, then scan.
//!
//! ```text
//! for i < n {                       for chunk { total = 0; for i in chunk { total += x[i] }; sums[chunk] = total }
//!     total += x[i]                 starts = the scan of sums
//!     y[i] = total                  for chunk {
//! }                                     total = starts[chunk]; for i in chunk { total += x[i]; y[i] = total }
//!                                   }
//! ```
//!
//! The first pass wraps. The last is the body as written from the true values, so it fails wherever the plain loop panics.
//! If nothing needs the values on the way, the first pass runs the whole body and is the only one.

use super::best::Best;
use super::chunks::{self, Chunks, Combiner, Table};
use super::cursors::{self, Cursor};
use super::masks::{self, Masks};
use super::summaries::Carry;
use super::totals::Total;
use super::{Expansion, Subject};
use crate::ir::{self, For, Independence, Inst, Name, Op, Operand, Region, VarId, Writer};
use crate::iteration::{Influence, Iteration};
use crate::target::Switches;
use std::collections::BTreeSet;

/// Each level is one more pass over the data.
const MOST_LEVELS: usize = 3;

pub struct Scan<'a> {
    subject: Subject<'a>,
    iteration: Iteration,
    influence: Influence,
    /// The carries of each level depend only on those of earlier levels.
    levels: Vec<Vec<Carry>>,
    cursors: Vec<Cursor>,
    /// The variables that outlast the loop, but that each iteration sets before it reads them.
    reused: Vec<VarId>,
    is_one_pass: bool,
}

/// What the passes for one level have found for each chunk.
struct Scanned<'a> {
    combiner: Combiner<'a>,
    summaries: Table,
    starts: Table,
}

impl<'a> Scan<'a> {
    /// `carried`: the variables that pass values between iterations.
    pub fn new(region: &Region, subject: Subject<'a>, carried: &BTreeSet<VarId>) -> Option<Self> {
        let (body, written) = (&subject.repeat.body, subject.written());
        let iteration = Iteration::new(region, body, Some(subject.repeat.counter));
        let mut unseen = written.clone();
        unseen.retain(|&array| iteration.reads_old_values(array) || cursors::is_read_ahead(subject, &iteration, array));
        let influence = Influence::new(body, unseen.clone());
        let needed = influence.upstream(carried.iter().copied().map(Name::Var));
        if written.iter().any(|&array| needed.contains(&Name::Array(array))) {
            return None;
        }

        let carries = carries(region, (subject, &influence), carried)?;
        let mut cursors = Vec::new();
        for &array in &written {
            // Only a cursor checks that its stores stay behind the loads.
            let is_seen_rightly = !unseen.contains(&array) || iteration.reads_old_values(array);
            match Cursor::new(subject, &iteration, array, &carries) {
                Some(cursor) => cursors.push(cursor),
                None if is_seen_rightly && cursors::has_own_elements(&iteration, array) => {}
                None => return None,
            }
        }
        let is_one_pass = carries.iter().all(|carry| !is_observed(region, subject, &influence, carry));
        let mut reused = &ir::assigned(body) - carried;
        reused.retain(|&var| subject.shared.contains(&Name::Var(var)));
        let (levels, reused) = (levels(carries, &influence)?, reused.into_iter().collect());
        Some(Self { subject, iteration, influence, levels, cursors, reused, is_one_pass })
    }

    pub fn write(&self, region: &mut Region, switches: &Switches) -> Expansion {
        let writer = &mut Writer::new(region, self.subject.repeat.span);
        let lengths: Vec<u32> = switches.chunk_lengths.into_iter().filter(|&length| length > 0).collect();
        let trips = writer.trips(self.subject.repeat);
        let last_values = Table::new("last_values", &self.reused_values(), &Operand::size(1), writer);
        let suits_masks = switches.counts_in_masks && !self.is_one_pass && !self.subject.has_inner_loops();
        let counts = match &self.levels[..] {
            [only] if suits_masks => masks::counts(only, &self.iteration),
            _ => None,
        };
        let results = match counts {
            Some(counts) => self.by_masks(counts, (&trips, &lengths), &last_values, writer),
            None => self.by_chunks((&trips, &lengths), &last_values, writer),
        };

        self.levels.iter().zip(results).for_each(|(carries, all)| set_variables(carries, &all, writer));
        let has_run = writer.test(Op::Lt, &Operand::size(0), &trips);
        writer.when(&has_run, |writer| {
            let values = last_values.load(&Operand::size(0), writer);
            self.reused.iter().zip(values).for_each(|(&var, value)| writer.set(var, &value));
        });
        let assumes_numbers =
            |carry: &Carry| matches!(carry, Carry::Best(best) if best.takes_unordered || best.takes_unseen);
        let is_a_guess = !self.cursors.is_empty() || self.levels.iter().flatten().any(assumes_numbers);
        Expansion { code: std::mem::take(&mut writer.code), is_a_guess }
    }

    /// Returns the summary of the whole loop for each level. `lengths`: of the chunks, and of the groups of those.
    fn by_chunks(
        &self,
        (trips, lengths): (&Operand, &[u32]),
        last_values: &Table,
        writer: &mut Writer<'_>,
    ) -> Vec<Vec<Operand>> {
        let chunks = Chunks::new(trips, if self.subject.has_inner_loops() { 1 } else { lengths[0] }, writer);
        let (mut scanned, mut results) = (Vec::<Scanned<'_>>::new(), Vec::new());
        let start_chunk = |earlier: &[Scanned<'_>], chunk: &Operand, writer: &mut Writer<'_>| {
            earlier
                .iter()
                .for_each(|level| set_variables(level.combiner.carries, &level.starts.load(chunk, writer), writer));
        };
        for carries in &self.levels {
            let (combiner, first) =
                (Combiner { carries, is_checked: self.is_one_pass }, before_the_loop(carries, writer));
            let [summaries, starts] =
                ["summaries", "starts"].map(|name| Table::filled(name, &first, &chunks.count, writer));
            let level = Scanned { combiner, summaries, starts };
            self.pass(&chunks, writer, |writer, chunk| {
                start_chunk(&scanned, chunk, writer);
                self.summarise(&level, &first, (&chunks, chunk), writer);
                if self.is_one_pass {
                    self.keep_if_last((&chunks, chunk), last_values, writer);
                }
            });
            let summary = |chunk: &Operand, writer: &mut Writer<'_>| level.summaries.load(chunk, writer);
            let starts = (!self.is_one_pass).then_some(&level.starts);
            results.push(level.combiner.scan((&summary, &chunks.count), (&first, starts), &lengths[1..], writer));
            scanned.push(level);
        }
        if !self.is_one_pass {
            self.last_pass(&chunks, last_values, writer, |writer, chunk| {
                start_chunk(&scanned, chunk, writer);
                scanned.iter().map(|level| level.summaries.load(chunk, writer)).collect()
            });
        }
        results
    }

    /// As [`Self::by_chunks`], for one level of these counts.
    fn by_masks(
        &self,
        counts: Vec<(VarId, Op)>,
        (trips, lengths): (&Operand, &[u32]),
        last_values: &Table,
        writer: &mut Writer<'_>,
    ) -> Vec<Vec<Operand>> {
        let (carries, chunks) = (&self.levels[0], Chunks::new(trips, lengths[0].min(masks::BITS), writer));
        let cycles = counts.iter().flat_map(|&(var, _)| self.influence.cycle(var)).collect();
        let needed = self.influence.upstream(counts.iter().map(|&(var, _)| Name::Var(var)));
        let (masks, first) = (Masks::new(counts, &chunks, writer), before_the_loop(carries, writer));
        self.pass(&chunks, writer, |writer, chunk| {
            masks.fill((&chunks, chunk), &cycles, writer, |writer, position| {
                self.iteration_at(position, Influence::slice(&self.subject.repeat.body, &needed), writer);
            });
        });
        let (combiner, starts) =
            (Combiner { carries, is_checked: false }, Table::filled("starts", &first, &chunks.count, writer));
        let summary = |chunk: &Operand, writer: &mut Writer<'_>| masks.summary(chunk, writer);
        let all = combiner.scan((&summary, &chunks.count), (&first, Some(&starts)), &lengths[1..], writer);
        self.last_pass(&Chunks::new(trips, 1, writer), last_values, writer, |writer, position| {
            let (chunk, in_chunk) = chunks.locate(position, writer);
            let (start, [before, own]) = (starts.load(&chunk, writer), masks.around(&chunk, &in_chunk, writer));
            set_variables(carries, &combiner.combine(&start, &before, writer), writer);
            vec![own]
        });
        vec![all]
    }

    /// A loop over the chunks with variables of its own.
    fn pass<'w>(
        &self,
        chunks: &Chunks,
        writer: &'w mut Writer<'_>,
        of_chunk: impl FnOnce(&mut Writer<'_>, &Operand),
    ) -> Option<&'w mut For> {
        let pass = writer.apart(|writer| _ = chunks.for_each(writer, of_chunk));
        let own = &ir::written(&self.subject.repeat.body) - &self.subject.written();
        let kept = (&ir::written(&pass) - &own).into_iter().map(Name::Array).collect();
        let pass = writer.region.fresh_copy(&pass, &kept);
        writer.code.extend(pass);
        if let Some(Inst::For(repeat)) = writer.code.last_mut() { Some(repeat) } else { None }
    }

    fn summarise(&self, level: &Scanned<'_>, first: &[Operand], at: (&Chunks, &Operand), writer: &mut Writer<'_>) {
        let (carries, whole) = (level.combiner.carries, &self.subject.repeat.body);
        let needed = self.influence.upstream(carries.iter().flat_map(Carry::vars).copied().map(Name::Var));
        let mut body = if self.is_one_pass { whole.clone() } else { Influence::slice(whole, &needed) };
        let firsts = chunks::parts(carries, first, writer);
        let start = |(carry, first): (&Carry, &[Operand])| {
            carry.start_run((first, self.is_one_pass), (&mut body, &self.influence), writer)
        };
        let runs: Vec<Option<VarId>> = carries.iter().zip(firsts).map(start).collect();
        self.iterations(at, body, writer);
        let summary: Vec<Operand> =
            carries.iter().zip(runs).flat_map(|(carry, run)| carry.end_run(run, writer)).collect();
        level.summaries.store(at.1, &summary, writer);
    }

    /// The body as written. `start` gives the variables their true values, and returns the chunk's summary for each level.
    fn last_pass(
        &self,
        chunks: &Chunks,
        last_values: &Table,
        writer: &mut Writer<'_>,
        start: impl FnOnce(&mut Writer<'_>, &Operand) -> Vec<Vec<Operand>>,
    ) {
        let mut body = self.subject.repeat.body.clone();
        self.cursors.iter().for_each(|cursor| cursor.read_from_a_copy(&mut body, self.subject, writer));
        let pass = self.pass(chunks, writer, |writer, chunk| {
            for (carries, summary) in self.levels.iter().zip(start(writer, chunk)) {
                for (carry, change) in carries.iter().zip(chunks::parts(carries, &summary, writer)) {
                    for cursor in self.cursors.iter().filter(|cursor| carry.vars() == [cursor.var]) {
                        cursor.keep_to_the_chunk(&mut body, &change[0], &self.iteration, writer);
                    }
                }
            }
            self.iterations((chunks, chunk), body, writer);
            self.keep_if_last((chunks, chunk), last_values, writer);
        });
        if let Some(pass) = pass.filter(|_| !self.cursors.is_empty()) {
            pass.independence = Some(Independence::Arranged(self.cursors.iter().map(|cursor| cursor.array).collect()));
        }
    }

    fn reused_values(&self) -> Vec<Operand> {
        self.reused.iter().copied().map(Operand::Var).collect()
    }

    fn keep_if_last(&self, (chunks, chunk): (&Chunks, &Operand), last_values: &Table, writer: &mut Writer<'_>) {
        if !self.reused.is_empty() {
            let next = writer.exact(Op::Add, chunk, &Operand::size(1));
            let is_last = writer.test(Op::Le, &chunks.count, &next);
            writer.when(&is_last, |writer| last_values.store(&Operand::size(0), &self.reused_values(), writer));
        }
    }

    fn iterations(&self, (chunks, chunk): (&Chunks, &Operand), body: Vec<Inst>, writer: &mut Writer<'_>) {
        let name = writer.region.vars[self.subject.repeat.counter].name.clone();
        chunks
            .for_each_position((chunk, &name), writer, |writer, position, _| self.iteration_at(position, body, writer));
    }

    fn iteration_at(&self, position: &Operand, body: Vec<Inst>, writer: &mut Writer<'_>) {
        let counter = writer.counter_at(self.subject.repeat, position);
        writer.set(self.subject.repeat.counter, &counter);
        writer.code.extend(body);
    }
}

/// The summary that stands for all before the loop.
fn before_the_loop(carries: &[Carry], writer: &mut Writer<'_>) -> Vec<Operand> {
    carries
        .iter()
        .flat_map(|carry| carry.with_values(carry.vars().iter().map(|&var| writer.get(var)).collect()))
        .collect()
}

fn set_variables(carries: &[Carry], summary: &[Operand], writer: &mut Writer<'_>) {
    for (carry, values) in carries.iter().zip(chunks::parts(carries, summary, writer)) {
        carry.vars().iter().zip(values).for_each(|(&var, value)| writer.set(var, value));
    }
}

/// `None` unless each variable is a total or a part of a best item.
fn carries(
    region: &Region,
    (subject, influence): (Subject<'_>, &Influence),
    carried: &BTreeSet<VarId>,
) -> Option<Vec<Carry>> {
    let (mut totals, mut others) = (Vec::new(), Vec::new());
    for &var in carried {
        match Total::new(region, (&subject.repeat.body, influence), var, carried) {
            Some(total) => totals.push(total),
            None => others.push(var),
        }
    }
    let (mut carries, mut taken) = (Vec::new(), BTreeSet::new());
    for seed in others {
        if !taken.contains(&seed) {
            let best = Best::new(region, (subject, influence), seed, carried)?;
            best.vars.iter().all(|&var| taken.insert(var)).then_some(())?;
            carries.push(Carry::Best(best.into()));
        }
    }
    carries.extend(totals.into_iter().filter(|total| !taken.contains(&total.var)).map(Carry::Total));
    Some(carries)
}

fn levels(mut left: Vec<Carry>, influence: &Influence) -> Option<Vec<Vec<Carry>>> {
    let mut levels = Vec::new();
    while !left.is_empty() {
        let waiting: Vec<VarId> = left.iter().flat_map(Carry::vars).copied().collect();
        let is_ready = |carry: &Carry| {
            let needed = influence.upstream(carry.vars().iter().copied().map(Name::Var));
            waiting.iter().all(|var| carry.vars().contains(var) || !needed.contains(&Name::Var(*var)))
        };
        let (ready, later): (Vec<Carry>, Vec<Carry>) = left.into_iter().partition(is_ready);
        if ready.is_empty() || levels.len() == MOST_LEVELS {
            return None;
        }
        levels.push(ready);
        left = later;
    }
    Some(levels).filter(|levels| !levels.is_empty())
}

/// Whether any result or panic depends on the values that the variables have on the way.
fn is_observed(region: &Region, subject: Subject<'_>, influence: &Influence, carry: &Carry) -> bool {
    match carry {
        Carry::Best(best) => best.is_observed,
        Carry::Total(total) => {
            let influenced = influence.downstream([Name::Var(total.var)]);
            influenced.intersection(subject.shared).any(|&name| name != Name::Var(total.var))
                || influence.decide_a_failure(&influenced, &total.cycle)
                || (total.is_checked() && !total.overflows_in_any_grouping(region))
        }
    }
}
