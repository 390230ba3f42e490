//! What one iteration of a loop does, found without isl: its values as formulas, and which of them depend on which.

mod influence;
mod linear;
mod scalars;
mod terms;

pub use influence::Influence;
pub use linear::Linear;
pub use scalars::{InVariables, stored_scalars};
pub use terms::{Term, TermId, Terms};

use crate::ir::{self, ArrayId, Inst, Name, Op, Operand, Region, Use, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// One iteration, run on symbols.
pub struct Iteration {
    pub terms: Terms,
    /// In the order of the body.
    pub accesses: Vec<Access>,
    /// What may panic, without what the same path has been through before.
    pub failures: Vec<Failure>,
    /// Of the variables that the body sets, at its end.
    ends: BTreeMap<VarId, TermId>,
}

pub struct Access {
    pub array: ArrayId,
    pub index: Vec<TermId>,
    pub writes: bool,
    pub is_in_inner_loop: bool,
    /// Whether each iteration runs it exactly once.
    pub is_sure: bool,
}

pub struct Failure {
    /// The conditions on the way there, and their values.
    pub path: Vec<(TermId, bool)>,
    /// A condition that must hold, or a checked operation.
    pub term: TermId,
}

/// The variables whose values pass from one iteration of a loop to the next. `shared`: what outlasts the loop.
pub fn carried(body: &[Inst], shared: &BTreeSet<Name>) -> BTreeSet<VarId> {
    let mut vars = ir::assigned(body);
    vars.retain(|&var| shared.contains(&Name::Var(var)) && ir::first_use(body, var) != Some(Use::Set));
    vars
}

impl Iteration {
    pub fn new(region: &Region, body: &[Inst], counter: Option<VarId>) -> Self {
        let iteration =
            Self { terms: Terms::default(), accesses: Vec::new(), failures: Vec::new(), ends: BTreeMap::new() };
        let mut runner = Runner {
            region,
            counter,
            assigned: ir::assigned(body),
            written: ir::written(body),
            iteration,
            state: State { values: BTreeMap::new(), passed: BTreeSet::new(), is_reached: true },
            path: Vec::new(),
            inner_loops: 0,
            may_have_left: false,
        };
        runner.run(body);
        let ends = runner.assigned.clone().into_iter().map(|var| (var, runner.value(&var.into()))).collect();
        Self { ends, ..runner.iteration }
    }

    /// What a variable that the body sets holds when the next iteration starts.
    pub fn end_of(&self, var: VarId) -> TermId {
        self.ends[&var]
    }

    pub fn accesses_to(&self, array: ArrayId) -> impl Iterator<Item = &Access> + Clone {
        self.accesses.iter().filter(move |access| access.array == array)
    }

    /// Whether no two iterations have the same subscripts.
    pub fn is_own(&self, index: &[TermId]) -> bool {
        let moves = |&subscript: &TermId| {
            let varying = self.terms.linear(subscript).varying(&self.terms);
            varying.is_exact && varying.parts.len() == 1 && varying.of_counter(&self.terms) != 0
        };
        index.iter().any(moves)
    }

    /// Whether each load of the array gets what that held before the loop.
    pub fn reads_old_values(&self, array: ArrayId) -> bool {
        let accesses = self.accesses_to(array);
        let Some(first) = accesses.clone().next() else { return true };
        accesses.clone().is_sorted_by_key(|access| access.writes)
            && self.is_own(&first.index)
            && accesses.into_iter().all(|access| access.index == first.index && !access.is_in_inner_loop)
    }
}

struct Runner<'a> {
    region: &'a Region,
    counter: Option<VarId>,
    assigned: BTreeSet<VarId>,
    written: BTreeSet<ArrayId>,
    iteration: Iteration,
    state: State,
    path: Vec<(TermId, bool)>,
    inner_loops: usize,
    may_have_left: bool,
}

/// What differs between two branches.
#[derive(Clone)]
struct State {
    values: BTreeMap<VarId, TermId>,
    /// The terms of the failures so far.
    passed: BTreeSet<TermId>,
    is_reached: bool,
}

impl Runner<'_> {
    fn value(&mut self, operand: &Operand) -> TermId {
        let term = match *operand {
            Operand::Var(var) if self.state.values.contains_key(&var) => return self.state.values[&var],
            Operand::Var(var) if self.counter == Some(var) => Term::Counter,
            Operand::Var(var) if self.assigned.contains(&var) => Term::Start(var),
            _ => Term::Fixed(operand.clone()),
        };
        self.iteration.terms.intern(term, self.region.type_of(operand))
    }

    fn run(&mut self, body: &[Inst]) {
        for inst in body {
            let operands: Vec<TermId> = inst.operands().into_iter().map(|operand| self.value(operand)).collect();
            if let Some(element) = inst.element() {
                self.iteration.accesses.push(Access {
                    array: element.array,
                    index: operands[..element.index.len()].to_vec(),
                    writes: inst.written().is_some(),
                    is_in_inner_loop: self.inner_loops > 0,
                    is_sure: self.path.is_empty() && self.inner_loops == 0 && !self.may_have_left,
                });
            }
            match *inst {
                Inst::Set { var, op, checked, .. } => self.set(var, op, operands, checked),
                Inst::Load { var, ref from } if !self.written.contains(&from.array) => {
                    self.define(var, Term::Load { array: from.array, index: operands });
                }
                Inst::Load { var, .. } | Inst::Claim { granted: var, .. } => self.forget([var]),
                Inst::Store { .. } => {}
                Inst::Check { .. } => self.may_fail(operands[0]),
                Inst::If { ref then, ref otherwise, .. } => self.branch(operands[0], then, otherwise),
                Inst::Block { label, ref body } if !ir::exits(body).contains(&label) => self.run(body),
                Inst::Block { .. } | Inst::For(_) | Inst::Loop { .. } => self.compound(inst, &operands),
                Inst::Break(_) => (self.state.is_reached, self.may_have_left) = (false, true),
            }
        }
    }

    fn set(&mut self, var: VarId, op: Op, args: Vec<TermId>, checked: bool) {
        let value = match (op, &args[..]) {
            (Op::Copy, &[source]) => source,
            (Op::Select, &[condition, then, otherwise]) => self.iteration.terms.choice(condition, then, otherwise),
            _ => self.iteration.terms.intern(Term::Op { op, args, checked }, self.region.vars[var].ty),
        };
        self.state.values.insert(var, value);
        if checked {
            self.may_fail(value);
        }
    }

    fn define(&mut self, var: VarId, term: Term) {
        let value = self.iteration.terms.intern(term, self.region.vars[var].ty);
        self.state.values.insert(var, value);
    }

    fn forget(&mut self, vars: impl IntoIterator<Item = VarId>) {
        for var in vars {
            self.define(var, Term::Unknown { var, number: self.iteration.terms.count() });
        }
    }

    fn may_fail(&mut self, term: TermId) {
        if self.state.passed.insert(term) {
            self.iteration.failures.push(Failure { path: self.path.clone(), term });
        }
    }

    fn branch(&mut self, condition: TermId, then: &[Inst], otherwise: &[Inst]) {
        let before = self.state.clone();
        let [after_then, after_otherwise] = [(true, then), (false, otherwise)].map(|(holds, body)| {
            self.path.push((condition, holds));
            self.run(body);
            self.path.pop();
            std::mem::replace(&mut self.state, before.clone())
        });
        if !(after_then.is_reached && after_otherwise.is_reached) {
            self.state = if after_then.is_reached { after_then } else { after_otherwise };
            return;
        }
        for var in &ir::assigned(then) | &ir::assigned(otherwise) {
            let unchanged = self.value(&var.into());
            let [first, second] =
                [&after_then, &after_otherwise].map(|after| after.values.get(&var).copied().unwrap_or(unchanged));
            self.state.values.insert(var, self.iteration.terms.choice(condition, first, second));
        }
    }

    /// An inner loop, or a block that may be left early. Nothing is known of what it sets.
    fn compound(&mut self, inst: &Inst, bounds: &[TermId]) {
        let (assigned, before) = (ir::assigned(std::slice::from_ref(inst)), self.state.clone());
        let is_loop = usize::from(!matches!(inst, Inst::Block { .. }));
        if is_loop == 1 {
            self.forget(assigned.iter().copied());
        }
        if let Inst::For(repeat) = inst {
            self.define(repeat.counter, Term::InnerCounter { var: repeat.counter, bounds: bounds.to_vec() });
        }
        self.inner_loops += is_loop;
        inst.bodies().into_iter().for_each(|body| self.run(body));
        self.inner_loops -= is_loop;
        self.state = before;
        self.forget(assigned);
    }
}
