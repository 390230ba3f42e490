//! Writes a plan as loops over lanes. What passes from one segment to another is kept in arrays with an element for each lane.

use super::plan::{Node, Plan, Step, is_gather};
use super::{LANES, blends, has_vector_form};
use crate::ir::{Const, Op, Scalar};
use crate::kir::{
    self, Buffer, BufferId, Contents, Element, Expr, For, Function, Hint, Index, LabelId, Space, Stmt, Type, VarId,
};
use crate::target::Cpu;
use std::collections::{BTreeMap, BTreeSet};

/// The states of a lane. Any other is that of one that waits for the end of a block.
const RUNS: i128 = 0;
const HAS_NO_POINT: i128 = -1;

/// A variable or an array of a point's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Own {
    Var(VarId),
    Array(BufferId),
}

struct Writer<'a> {
    function: &'a mut Function,
    cpu: &'a Cpu,
    counter: VarId,
    group: VarId,
    lane: VarId,
    word: Scalar,
    /// The current lane's, and where those of all are kept.
    state: VarId,
    states: BufferId,
    /// Not zero if some lane ran at the last count.
    any_runs: VarId,
    kept: BTreeMap<Own, BufferId>,
    derived: Vec<(VarId, Expr)>,
}

/// The code for one group of points, which starts at `group` and has none beyond `last`.
pub(super) fn write(
    function: &mut Function,
    plan: Plan,
    (counter, group): (VarId, VarId),
    last: &Index,
    cpu: &Cpu,
) -> Vec<Stmt> {
    let (word, mut kept) = (plan.word, BTreeMap::new());
    for own in shared_by_steps(function, &plan) {
        let (name, ty, length) = match own {
            Own::Var(var) => (function.vars[var].name.clone(), function.vars[var].ty.scalar(), 1),
            Own::Array(array) => {
                (function.buffers[array].name.clone(), function.buffers[array].ty, function.buffers[array].length())
            }
        };
        // One narrow type in a loop would narrow all its vectors.
        let ty = if ty.bits() < 32 { word } else { ty };
        kept.insert(own, function.buffers.push(Buffer::new(name, ty, Space::Private, vec![length, LANES])));
    }
    let mut writer = Writer {
        lane: function.new_var("lane", Type::Index),
        state: function.new_var("state", word),
        states: function.buffers.push(Buffer::new("states".into(), word, Space::Private, vec![LANES])),
        any_runs: function.new_var("any_runs", word),
        function,
        cpu,
        counter,
        group,
        word,
        kept,
        derived: plan.derived,
    };
    let buffers = writer.kept.values().chain([&writer.states]);
    let mut stmts: Vec<Stmt> = buffers.map(|&buffer| Stmt::Declare { buffer, contents: Contents::Zeros }).collect();
    let has_point = Expr::Test((Index::from(group) + writer.lane).at_most(last.clone()));
    let value = Expr::choice(has_point, writer.number(RUNS), writer.number(HAS_NO_POINT));
    stmts.push(
        For::lanes(writer.lane, LANES).around(vec![Stmt::Store { to: Element::at(writer.states, writer.lane), value }]),
    );
    stmts.push(Stmt::Mutable { var: writer.any_runs, value: writer.number(1) });
    stmts.extend(writer.nodes(plan.nodes));
    stmts
}

/// What one step declares and another uses.
fn shared_by_steps(function: &Function, plan: &Plan) -> BTreeSet<Own> {
    fn visit(nodes: &[Node], step: &mut dyn FnMut(&[Stmt])) {
        for node in nodes {
            match node {
                Node::Gather(stmt) => step(std::slice::from_ref(stmt)),
                Node::Segment(steps) => {
                    steps.iter().for_each(|own| {
                        if let Step::Masked(stmts) = own {
                            step(stmts)
                        }
                    });
                }
                Node::For(_, body) | Node::Repeat { body, .. } => visit(body, step),
                Node::Common(_) | Node::Load(..) | Node::Count => {}
            }
        }
    }
    let mut declared: BTreeSet<Own> = plan.outer_arrays.iter().copied().map(Own::Array).collect();
    let mut steps_that_use = BTreeMap::<Own, usize>::new();
    visit(&plan.nodes, &mut |stmts| {
        declared.extend(stmts.iter().filter_map(declared_by));
        uses(function, stmts).into_keys().for_each(|own| *steps_that_use.entry(own).or_default() += 1);
    });
    // The C compiler may not run lanes together that take turns with one array.
    let is_outer = |own: &Own| matches!(own, Own::Array(array) if plan.outer_arrays.contains(array));
    declared.retain(|own| steps_that_use.get(own).is_some_and(|&count| count > 1 || is_outer(own)));
    declared.retain(|own| !matches!(own, Own::Array(array) if !plan.arrays.contains(array)));
    declared
}

fn declared_by(stmt: &Stmt) -> Option<Own> {
    match stmt {
        Stmt::Let { var, .. } | Stmt::Mutable { var, .. } => Some(Own::Var(*var)),
        Stmt::Declare { buffer, .. } => Some(Own::Array(*buffer)),
        _ => None,
    }
}

/// All that the statements name, and whether they may change it.
fn uses(function: &Function, stmts: &[Stmt]) -> BTreeMap<Own, bool> {
    let mut found = BTreeMap::<Own, bool>::new();
    let mut note = |own: Own, changes: bool| *found.entry(own).or_default() |= changes;
    stmts.iter().filter_map(declared_by).for_each(|own| note(own, true));
    kir::walk(stmts, &mut |stmt| {
        stmt.vars().into_iter().for_each(|var| note(Own::Var(var), false));
        if let Stmt::Assign { var, .. } = stmt {
            note(Own::Var(*var), true);
        }
    });
    for (buffer, access) in kir::accesses(stmts) {
        note(Own::Array(buffer), access == kir::Access::Write);
        // The point picks the copy of such a buffer.
        if function.buffers[buffer].is_per_point {
            function.axes.iter().for_each(|axis| note(Own::Var(axis.point), false));
        }
    }
    found
}

impl Writer<'_> {
    fn number(&self, value: i128) -> Expr {
        Expr::integer(self.word, value)
    }

    fn waiting_for(&self, label: LabelId) -> Expr {
        self.number(label.index() as i128 + 1)
    }

    fn nodes(&mut self, nodes: Vec<Node>) -> Vec<Stmt> {
        let some_run = Expr::compare(Op::Ne, self.any_runs, self.number(0));
        let mut stmts = Vec::new();
        for node in nodes {
            match node {
                Node::Common(stmt) => stmts.push(stmt),
                Node::Load(var, value) => {
                    let zero = Expr::Const(Const::zero(self.function.vars[var].ty.scalar()));
                    stmts.push(Stmt::Mutable { var, value: zero });
                    stmts.push(Stmt::only_if(some_run.clone(), vec![Stmt::Assign { var, value }]));
                }
                Node::Segment(steps) => stmts.push(self.segment(steps)),
                Node::Gather(load) => stmts.push(self.segment(vec![Step::Masked(vec![load])])),
                Node::Count => {
                    let state = Expr::Load(Element::at(self.states, self.lane));
                    let runs = Expr::compare(Op::Eq, state, self.number(RUNS)).converted(self.word);
                    let value = Expr::op(Op::Or, [self.any_runs.into(), runs], self.word);
                    stmts.push(Stmt::Assign { var: self.any_runs, value: self.number(0) });
                    stmts.push(
                        For::lanes(self.lane, LANES)
                            .hinted(Hint::Unroll(1))
                            .around(vec![Stmt::Assign { var: self.any_runs, value }]),
                    );
                }
                Node::For(each, body) => {
                    let label = self.function.new_label();
                    let end =
                        Stmt::If { condition: some_run.clone(), then: Vec::new(), otherwise: vec![Stmt::Break(label)] };
                    let body = [vec![end], self.nodes(body)].concat();
                    stmts.push(Stmt::Block { label, body: vec![each.around(body)] });
                }
                Node::Repeat { fuel, body } => {
                    stmts.push(Stmt::While { condition: some_run.clone(), fuel, body: self.nodes(body) });
                }
            }
        }
        stmts
    }

    /// A loop over the lanes. Each fetches all that it keeps first, so that only variables change under its mask.
    fn segment(&mut self, steps: Vec<Step>) -> Stmt {
        let own_state = Element::at(self.states, self.lane);
        let mut before = vec![
            Stmt::let_index(self.counter, Index::from(self.group) + self.lane),
            Stmt::Mutable { var: self.state, value: Expr::Load(own_state.clone()) },
        ];
        let (mut used, mut work) = (BTreeMap::<Own, bool>::new(), Vec::new());
        for step in steps {
            work.push(match step {
                Step::Masked(stmts) => {
                    uses(self.function, &stmts)
                        .into_iter()
                        .for_each(|(own, changes)| *used.entry(own).or_default() |= changes);
                    self.masked(stmts)
                }
                Step::Resume(label) => {
                    let resume = Stmt::Assign { var: self.state, value: self.number(RUNS) };
                    Stmt::only_if(Expr::compare(Op::Eq, self.state, self.waiting_for(label)), vec![resume])
                }
            });
        }
        before.extend(self.derivations(&used));
        let changes_state = kir::any(&work, &|stmt| matches!(stmt, Stmt::Assign { var, .. } if *var == self.state));
        let mut after = Vec::from_iter(changes_state.then(|| Stmt::Store { to: own_state, value: self.state.into() }));
        for (own, changes) in used {
            let Some(&kept) = self.kept.get(&own) else { continue };
            let (fetch, keep) = self.transfers(own, kept, &mut work);
            before.extend(fetch);
            after.extend(keep.into_iter().filter(|_| changes));
        }
        let is_scalar = kir::any(&work, &|stmt| matches!(stmt, Stmt::Update(_)) || is_gather(stmt))
            || kir::any_expr(&work, &|expr| !has_vector_form(self.function, expr, self.cpu));
        let (hint, work) = match is_scalar {
            true => (Hint::None, work),
            false => (Hint::Vector, blends::without_branches(self.function, self.word, work)),
        };
        For::lanes(self.lane, LANES).hinted(hint).around([before, work, after].concat())
    }

    /// Declares the derived indices that some code uses.
    fn derivations(&self, used: &BTreeMap<Own, bool>) -> Vec<Stmt> {
        let (mut needed, mut stmts) = (BTreeSet::new(), Vec::new());
        for (var, value) in self.derived.iter().rev() {
            if used.contains_key(&Own::Var(*var)) || needed.contains(var) {
                needed.extend(value.vars());
                stmts.insert(0, Stmt::Let { var: *var, value: value.clone() });
            }
        }
        stmts
    }

    /// The statements that declare and fetch something of the lane's, and those that put it back.
    fn transfers(&mut self, own: Own, kept: BufferId, work: &mut [Stmt]) -> (Vec<Stmt>, Vec<Stmt>) {
        let (lane, stored) = (self.lane, Type::from(self.function.buffers[kept].ty));
        let place = |number: i128| Element::new(kept, [number.into(), lane.into()]);
        let as_type = |value: Expr, from: Type, to: Type| if from == to { value } else { value.converted(to) };
        match own {
            Own::Var(var) => {
                let var = self.widened(var, stored, work).unwrap_or(var);
                let ty = self.function.vars[var].ty;
                let fetch = Stmt::Mutable { var, value: as_type(Expr::Load(place(0)), stored, ty) };
                (vec![fetch], vec![Stmt::Store { to: place(0), value: as_type(var.into(), ty, stored) }])
            }
            Own::Array(array) => {
                let (buffer, ty) = (&self.function.buffers[array], self.function.buffers[array].ty.into());
                let element = |number: i128| Element::new(array, buffer.dims.iter().map(|_| number.into()));
                let fetch =
                    |number| Stmt::Store { to: element(number), value: as_type(Expr::Load(place(number)), stored, ty) };
                let keep =
                    |number| Stmt::Store { to: place(number), value: as_type(Expr::Load(element(number)), ty, stored) };
                let fetches = std::iter::once(Stmt::declare(array)).chain((0..buffer.length()).map(fetch));
                (fetches.collect(), (0..buffer.length()).map(keep).collect())
            }
        }
    }

    /// Puts a variable of the wider type in the place of a narrow one, where only expressions read that.
    fn widened(&mut self, narrow: VarId, wide: Type, work: &mut [Stmt]) -> Option<VarId> {
        let ty = self.function.vars[narrow].ty;
        // A load or a checked operation must stay the whole value of its statement.
        let names_it = |stmt: &Stmt| match stmt {
            Stmt::Update(own) => own.value == narrow,
            Stmt::Assign { var, value } => *var == narrow && (value.may_fail() || value.element().is_some()),
            _ => stmt.declares().contains(&narrow),
        };
        if ty.scalar().bits() >= 32 || kir::vars_in_indices(work).contains(&narrow) || kir::any(work, &names_it) {
            return None;
        }
        let own = self.function.new_var(self.function.vars[narrow].name.clone(), wide);
        kir::walk_mut(work, &mut |stmt| {
            for expr in stmt.exprs_mut() {
                expr.walk_mut(&mut |part| {
                    if *part == Expr::Var(narrow) {
                        *part = Expr::Var(own).converted(ty);
                    }
                });
            }
            if let Stmt::Assign { var, value } = stmt
                && *var == narrow
            {
                (*var, *value) = (own, value.clone().converted(wide));
            }
        });
        Some(own)
    }

    /// A jump out of the step makes the lane wait.
    fn masked(&mut self, stmts: Vec<Stmt>) -> Stmt {
        let (end, mut inner_labels) = (self.function.new_label(), BTreeSet::new());
        kir::walk(&stmts, &mut |stmt| {
            if let Stmt::Block { label, .. } = stmt {
                inner_labels.insert(*label);
            }
        });
        let is_kept = |stmt: &Stmt| declared_by(stmt).is_some_and(|own| self.kept.contains_key(&own));
        let undeclared = stmts.into_iter().filter_map(|stmt| match stmt {
            _ if !is_kept(&stmt) => Some(stmt),
            Stmt::Let { var, value } | Stmt::Mutable { var, value } => Some(Stmt::Assign { var, value }),
            _ => None,
        });
        let body = kir::rewrite(undeclared.collect(), &mut |stmt| match stmt {
            Stmt::Break(label) if !inner_labels.contains(&label) => {
                vec![Stmt::Assign { var: self.state, value: self.waiting_for(label) }, Stmt::Break(end)]
            }
            other => vec![other],
        });
        Stmt::only_if(Expr::compare(Op::Eq, self.state, self.number(RUNS)), vec![Stmt::Block { label: end, body }])
    }
}
