//! Expands the outermost loops whose iterations need one another into several loops that are parallel.
//!
//! The expansions are code of the region like any other, so each is written once for all targets. Some rest on a *guess*,
//! which they check as they run.

mod best;
mod chunks;
mod crossings;
mod cursors;
mod masks;
mod recurrences;
mod scans;
mod scatters;
pub mod searches;
mod summaries;
mod totals;

use crate::decline::Result;
use crate::interrupt::Interrupt;
use crate::ir::{self, BufferId, For, Inst, Mentions, Name, Region, VarId};
use crate::iteration::{self, InVariables, Iteration};
use crate::target::Switches;
use scans::Scan;
use std::collections::BTreeSet;
use std::slice;

/// The code that takes the place of a loop.
struct Expansion {
    code: Vec<Inst>,
    is_a_guess: bool,
}

/// A loop that runs to its end.
#[derive(Clone, Copy)]
struct Subject<'a> {
    inst: &'a Inst,
    repeat: &'a For,
    /// What outlasts it.
    shared: &'a BTreeSet<Name>,
}

/// Returns whether any expansion is a guess.
pub fn expand(region: &mut Region, switches: &Switches, interrupt: &Interrupt) -> Result<bool> {
    let unknown_stores = scatters::unknown_stores(region, interrupt)?;
    let body = std::mem::take(&mut region.body);
    let (mut mentions, mut invariants) = (Mentions::of(&body), Invariants::new(region, &body));
    let (mut expanded, mut has_guessed) = (Vec::new(), false);
    for (inst, unknown_stores) in body.into_iter().zip(unknown_stores) {
        interrupt.check()?;
        let shared = mentions.shared_by(slice::from_ref(&inst), region);
        // The sizes of the new arrays follow from the bounds.
        let subject = Subject::new(&inst, &shared).filter(|_| inst.reads().all(|var| invariants.vars.contains(&var)));
        let expansion = subject.and_then(|subject| {
            let allowed = |expansion: &Expansion| switches.guesses || !expansion.is_a_guess;
            let scan = |region: &mut Region| as_scan(region, subject, |scan, region| scan.write(region, switches));
            region
                .attempt(|region| scan(region).filter(allowed))
                .or_else(|| region.attempt(|region| scatters::expand(region, subject, &unknown_stores, switches)))
                .or_else(|| region.attempt(|region| crossings::split(region, subject).filter(|_| switches.guesses)))
        });
        invariants.pass(&inst, region);
        match expansion {
            Some(Expansion { code, is_a_guess }) => {
                mentions.replace(slice::from_ref(&inst), &code);
                expanded.extend(code);
                has_guessed |= is_a_guess;
            }
            None => expanded.push(inst),
        }
    }
    region.body = expanded;
    Ok(has_guessed)
}

/// Whether a loop would become a scan or a search, if it were an outermost one.
pub fn would_expand(region: &mut Region, inst: &Inst, shared: &BTreeSet<Name>) -> bool {
    let mut would = false;
    region.attempt(|region| {
        let nothing = |_: &Scan<'_>, _: &mut Region| Expansion { code: Vec::new(), is_a_guess: false };
        would = match Subject::new(inst, shared) {
            Some(subject) => as_scan(region, subject, nothing).is_some(),
            None => searches::expand(region, inst, shared).is_some(),
        };
        None::<()>
    });
    would
}

/// Whether one thread is likely to be left with all of a loop that has no long loops in it.
pub fn is_sequential(region: &mut Region, inst: &Inst, shared: &BTreeSet<Name>) -> bool {
    let Some(Subject { repeat, .. }) = Subject::new(inst, shared) else {
        return ir::any(slice::from_ref(inst), &|inst| matches!(inst, Inst::Loop { .. }))
            || matches!(inst, Inst::For(_) | Inst::Block { .. }) && ir::any(slice::from_ref(inst), &leaves_its_loop);
    };
    let iteration = Iteration::new(region, &repeat.body, Some(repeat.counter));
    let is_shifted = |store: &iteration::Access| {
        iteration.is_own(&store.index) && iteration.accesses_to(store.array).any(|other| other.index != store.index)
    };
    let mut has_recurrence = iteration.accesses.iter().filter(|access| access.writes).any(is_shifted);
    region.attempt(|region| {
        let scalars = iteration::stored_scalars(region, inst, shared);
        let promoted = InVariables::new(region, (inst, repeat.span), &scalars, shared);
        let body = promoted.repeat.bodies()[0];
        has_recurrence |= !totals::are_reductions(region, body, &iteration::carried(body, &promoted.shared));
        None::<()>
    });
    has_recurrence && !would_expand(region, inst, shared)
}

fn leaves_its_loop(inst: &Inst) -> bool {
    matches!(inst, Inst::For(repeat) if ir::breaks_out(&repeat.body))
}

fn as_scan(
    region: &mut Region,
    Subject { inst, repeat, shared }: Subject<'_>,
    write: impl FnOnce(&Scan<'_>, &mut Region) -> Expansion,
) -> Option<Expansion> {
    let scalars = iteration::stored_scalars(region, inst, shared);
    let mut promoted = InVariables::new(region, (inst, repeat.span), &scalars, shared);
    let has_recurrences = recurrences::into_variables(region, &mut promoted);
    let subject = Subject::new(&promoted.repeat, &promoted.shared)?;
    let carried = iteration::carried(&subject.repeat.body, subject.shared);
    if !has_recurrences && totals::are_reductions(region, &subject.repeat.body, &carried) {
        return None;
    }
    let Expansion { code, is_a_guess } = write(&Scan::new(region, subject, &carried)?, region);
    Some(Expansion { code: promoted.around(code), is_a_guess })
}

impl<'a> Subject<'a> {
    fn new(inst: &'a Inst, shared: &'a BTreeSet<Name>) -> Option<Self> {
        let Inst::For(repeat) = inst else { return None };
        let is_plain = repeat.until.is_none() && !ir::breaks_out(&repeat.body) && !has_independence(inst);
        (is_plain && inst.is_long_loop()).then_some(Self { inst, repeat, shared })
    }

    /// The arrays that it writes, and that outlast it.
    fn written(self) -> BTreeSet<ir::ArrayId> {
        let mut written = ir::written(&self.repeat.body);
        written.retain(|&array| self.shared.contains(&Name::Array(array)));
        written
    }

    fn has_inner_loops(self) -> bool {
        ir::any(&self.repeat.body, &Inst::is_long_loop)
    }
}

/// The user has said how such a loop is to be shared out.
fn has_independence(inst: &Inst) -> bool {
    ir::any(slice::from_ref(inst), &|inst| matches!(inst, Inst::For(repeat) if repeat.independence.is_some()))
}

/// The variables whose values the host can work out before any kernel runs, at some point outside all loops.
struct Invariants {
    vars: BTreeSet<VarId>,
    written: BTreeSet<BufferId>,
}

impl Invariants {
    fn new(region: &Region, body: &[Inst]) -> Self {
        Self { vars: BTreeSet::new(), written: ir::written(body).iter().map(|&at| region.arrays[at].buffer).collect() }
    }

    fn pass(&mut self, inst: &Inst, region: &Region) {
        let is_invariant = inst.reads().all(|var| self.vars.contains(&var))
            && match inst {
                Inst::Set { .. } => true,
                Inst::Load { from, .. } => {
                    !region.is_local(from.array) && !self.written.contains(&region.arrays[from.array].buffer)
                }
                _ => false,
            };
        ir::assigned(slice::from_ref(inst)).iter().for_each(|var| _ = self.vars.remove(var));
        self.vars.extend(inst.defines().filter(|_| is_invariant));
    }
}
