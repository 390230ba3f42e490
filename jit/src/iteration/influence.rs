//! Which values in a loop's body may depend on which, by data or by control, in any number of iterations.

use crate::ir::{self, ArrayId, Inst, Name, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

type Edges = BTreeMap<Name, BTreeSet<Name>>;

/// An array counts as one value. A label stands for whether a `Break` goes there.
#[derive(Default)]
pub struct Influence {
    sources: Edges,
    targets: Edges,
    /// Those of the sources that decide whether a value is set at all.
    controls: Edges,
    /// What it depends on whether each instruction that may fail does, with the variable that it sets.
    failures: Vec<(Option<VarId>, Vec<Name>)>,
    /// The loop writes these, but its loads do not see that.
    unseen: BTreeSet<ArrayId>,
}

impl Influence {
    /// `unseen`: the arrays whose loads get only what was there before the loop.
    pub fn new(body: &[Inst], unseen: BTreeSet<ArrayId>) -> Self {
        let mut influence = Self { unseen, ..Self::default() };
        with_control(body, &[], &mut |inst, control| influence.add(inst, control));
        influence
    }

    fn add(&mut self, inst: &Inst, control: &[Name]) {
        let sources: Vec<Name> = self.inputs(inst).chain(control.iter().copied()).collect();
        if let Some(target) = target(inst) {
            self.sources.entry(target).or_default().extend(&sources);
            self.controls.entry(target).or_default().extend(control);
            sources.iter().for_each(|source| _ = self.targets.entry(*source).or_default().insert(target));
        }
        // A loop fails by never ending.
        if inst.may_fail() || matches!(inst, Inst::Loop { .. }) {
            self.failures.push((inst.defines(), sources));
        }
    }

    fn inputs(&self, inst: &Inst) -> impl Iterator<Item = Name> {
        let loaded =
            inst.element().filter(|at| !matches!(inst, Inst::Store { .. }) && !self.unseen.contains(&at.array));
        inst.reads().map(Name::Var).chain(loaded.map(|element| Name::Array(element.array)))
    }

    /// These, and all that they depend on.
    pub fn upstream(&self, names: impl IntoIterator<Item = Name>) -> BTreeSet<Name> {
        reached(&self.sources, names)
    }

    /// These, and all that depends on them.
    pub fn downstream(&self, names: impl IntoIterator<Item = Name>) -> BTreeSet<Name> {
        reached(&self.targets, names)
    }

    /// The variable, and all that its next value passes through on the way from its last.
    pub fn cycle(&self, var: VarId) -> BTreeSet<Name> {
        &self.upstream([Name::Var(var)]) & &self.downstream([Name::Var(var)])
    }

    /// Whether some of these decide whether others of them are set.
    pub fn control_one_another(&self, names: &BTreeSet<Name>) -> bool {
        names.iter().filter_map(|name| self.controls.get(name)).any(|control| !control.is_disjoint(names))
    }

    /// Whether it depends on `names` whether the body panics, other than in an operation that sets one of `excused`.
    pub fn decide_a_failure(&self, names: &BTreeSet<Name>, excused: &BTreeSet<Name>) -> bool {
        let others = self.failures.iter().filter(|(var, _)| var.is_none_or(|var| !excused.contains(&Name::Var(var))));
        others.flat_map(|(_, sources)| sources).any(|source| names.contains(source))
    }

    /// The part of the body that works out `needed`, which must hold all that is upstream of it.
    pub fn slice(body: &[Inst], needed: &BTreeSet<Name>) -> Vec<Inst> {
        ir::rewrite(body.to_vec(), &mut |inst| {
            let has_rest = inst.bodies().iter().any(|inside| !inside.is_empty());
            let is_needed = inst.bodies().is_empty() && target(&inst).is_some_and(|target| needed.contains(&target));
            Vec::from_iter((has_rest || is_needed).then_some(inst))
        })
    }

    /// The body without all that depends on `tainted`, which must hold all that is downstream of it.
    pub fn without(&self, body: &[Inst], tainted: &BTreeSet<Name>) -> Vec<Inst> {
        let mut kept = Vec::new();
        for inst in body {
            let may_leave_by_taint =
                ir::exits(slice::from_ref(inst)).into_iter().any(|label| tainted.contains(&Name::Label(label)));
            let is_tainted = self.inputs(inst).chain(target(inst)).any(|name| tainted.contains(&name))
                || (may_leave_by_taint && matches!(inst, Inst::For(_) | Inst::Loop { .. }));
            if !is_tainted {
                let mut inst = inst.clone();
                inst.bodies_mut().into_iter().for_each(|inside| *inside = self.without(inside, tainted));
                kept.push(inst);
            }
            if may_leave_by_taint {
                break;
            }
        }
        kept
    }
}

fn target(inst: &Inst) -> Option<Name> {
    match inst {
        Inst::Break(label) => Some(Name::Label(*label)),
        Inst::Store { to, .. } => Some(Name::Array(to.array)),
        _ => inst.defines().map(Name::Var),
    }
}

/// Visits each instruction with all that decides whether, and how often, it runs.
fn with_control(body: &[Inst], outer: &[Name], visit: &mut dyn FnMut(&Inst, &[Name])) {
    let mut control = outer.to_vec();
    for inst in body {
        let exits = ir::exits(slice::from_ref(inst)).into_iter().map(Name::Label);
        let (before, after) = (control.len(), control.len() + exits.len());
        control.extend(exits);
        // A loop's jumps also decide over its own later iterations.
        let own = &control[..if matches!(inst, Inst::For(_) | Inst::Loop { .. }) { after } else { before }];
        visit(inst, own);
        for inside in inst.bodies() {
            with_control(inside, &own.iter().copied().chain(inst.reads().map(Name::Var)).collect::<Vec<_>>(), visit);
        }
    }
}

fn reached(edges: &Edges, from: impl IntoIterator<Item = Name>) -> BTreeSet<Name> {
    let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(from));
    while let Some(next) = waiting.pop() {
        if found.insert(next) {
            waiting.extend(edges.get(&next).into_iter().flatten());
        }
    }
    found
}
