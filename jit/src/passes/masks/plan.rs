//! Cuts a point's code into what all lanes do together, and the segments without loops between those.
//!
//! Each branch around a loop becomes a jump. A lane that has jumped waits until the others come to the end of that block.

use crate::ir::{Op, Scalar};
use crate::kir::{self, Access, BufferId, Element, Expr, For, Function, Index, LabelId, Space, Stmt, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

/// The most scalars of an array that each lane may keep.
const LONGEST_ARRAY: i128 = 16;

pub(super) enum Node {
    /// It is the same for all lanes, and harmless if none runs.
    Common(Stmt),
    /// A load that is the same for all lanes. It is made only if some lane runs.
    Load(VarId, Expr),
    Segment(Vec<Step>),
    /// Finds out whether any lane runs. As a part of a segment, that would keep the C compiler from vectorising it.
    Count,
    /// A load from a place that depends on each lane's data. The lanes make it one after another.
    Gather(Stmt),
    /// It ends early once no lane runs. Its own body is empty.
    For(For, Vec<Node>),
    /// It goes on for as long as some lane runs.
    Repeat {
        fuel: Option<VarId>,
        body: Vec<Node>,
    },
}

pub(super) enum Step {
    /// Code without long loops, for the lanes that run.
    Masked(Vec<Stmt>),
    /// The lanes that wait for the end of this block run again.
    Resume(LabelId),
}

pub(super) struct Plan {
    pub nodes: Vec<Node>,
    /// The arrays that each point has for itself.
    pub arrays: BTreeSet<BufferId>,
    /// Those that a loop's points take turns with, and so are declared around it.
    pub outer_arrays: BTreeSet<BufferId>,
    /// Indices that follow from the point, in order. Each segment works them out again, so that it knows its strides.
    pub derived: Vec<(VarId, Expr)>,
    /// The widest type that the loops compute in.
    pub word: Scalar,
}

impl Plan {
    /// `None` if a long loop would touch memory in another place for each lane.
    pub fn new(function: &mut Function, each: &For) -> Option<Self> {
        let is_own = |buffer: &BufferId| {
            let own = &function.buffers[*buffer];
            own.space == Space::Private && !own.is_per_point
        };
        let accesses = kir::accesses(&each.body);
        let arrays: BTreeSet<BufferId> = accesses.iter().map(|(buffer, _)| *buffer).filter(is_own).collect();
        let is_short = |&array: &BufferId| matches!(function.buffers[array].dims[..], [] | [..=LONGEST_ARRAY]);
        let written = accesses.iter().filter(|(_, access)| *access == Access::Write);
        let written = written.map(|(buffer, _)| function.buffers[*buffer].space).collect();

        let (mut declarations, mut fuels, mut outer_arrays) =
            (BTreeMap::<VarId, usize>::new(), BTreeSet::new(), arrays.clone());
        let (mut assigned, mut word) = (BTreeSet::new(), Scalar::I32);
        kir::walk(&each.body, &mut |stmt| {
            stmt.declares().iter().for_each(|&var| *declarations.entry(var).or_default() += 1);
            match stmt {
                Stmt::While { fuel, .. } => fuels.extend(*fuel),
                Stmt::Declare { buffer, .. } => _ = outer_arrays.remove(buffer),
                Stmt::Assign { var, .. } => _ = assigned.insert(*var),
                _ => {}
            }
            let is_wide =
                |expr: &Expr| matches!(expr, Expr::Op { ty, .. } | Expr::Checked { ty, .. } if ty.bits() == 64);
            if stmt.is_long_loop() && kir::any_expr(slice::from_ref(stmt), &is_wide) {
                word = Scalar::I64;
            }
        });
        if !arrays.iter().all(is_short) || assigned.iter().any(|var| !declarations.contains_key(var)) {
            return None;
        }
        // A variable counts as one for each lane until its only declaration shows it to be common.
        let varying = declarations.keys().copied().chain([each.counter]).collect();
        declarations.retain(|_, count| *count == 1);
        let mut planner = Planner {
            function,
            arrays: &arrays,
            written,
            declared_once: declarations.into_keys().collect(),
            fuels,
            varying,
            regular: [each.counter].into(),
            derived: Vec::new(),
            nodes: Vec::new(),
            pending: Vec::new(),
            is_in_loop: false,
        };
        planner.statements(each.body.clone())?;
        planner.end_segment(false);
        let Planner { nodes, derived, .. } = planner;
        Some(Self { nodes, arrays, outer_arrays, derived, word })
    }
}

/// Whether it is a load whose subscript is tested, which no vector loop would make.
pub(super) fn is_gather(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let { value: Expr::Load(from), .. } | Stmt::Assign { value: Expr::Load(from), .. } if from.in_range.is_some())
}

struct Planner<'a> {
    function: &'a mut Function,
    arrays: &'a BTreeSet<BufferId>,
    written: Vec<Space>,
    declared_once: BTreeSet<VarId>,
    /// The lanes of a group share theirs.
    fuels: BTreeSet<VarId>,
    varying: BTreeSet<VarId>,
    /// Of those, the point and what is derived from it.
    regular: BTreeSet<VarId>,
    derived: Vec<(VarId, Expr)>,
    nodes: Vec<Node>,
    /// The segment so far. What is common may go ahead of it.
    pending: Vec<Step>,
    is_in_loop: bool,
}

impl Planner<'_> {
    fn statements(&mut self, body: Vec<Stmt>) -> Option<()> {
        body.into_iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: Stmt) -> Option<()> {
        let own = slice::from_ref(&stmt);
        let touches_memory = || kir::accesses(own).iter().any(|(buffer, _)| !self.arrays.contains(buffer));
        if !(kir::any(own, &Stmt::is_long_loop) || kir::any(own, &is_gather) || self.is_in_loop && touches_memory()) {
            self.simple(stmt);
            return Some(());
        }
        match stmt {
            Stmt::Scope { body, .. } => self.statements(body)?,
            Stmt::Block { label, body } => {
                self.statements(body)?;
                self.pending.push(Step::Resume(label));
            }
            Stmt::If { condition, then, otherwise } => {
                let (second, end) = (self.function.new_label(), self.function.new_label());
                self.leave_unless(condition, second);
                self.statements(then)?;
                self.masked(Stmt::Break(end));
                self.pending.push(Step::Resume(second));
                self.statements(otherwise)?;
                self.pending.push(Step::Resume(end));
            }
            Stmt::For(each) => self.for_loop(*each)?,
            Stmt::While { condition, fuel, body } => self.repeat(condition, fuel, body)?,
            Stmt::Let { var, value: Expr::Load(from) }
                if self.declared_once.contains(&var) && self.is_common(&from) =>
            {
                self.end_segment(true);
                self.varying.remove(&var);
                self.nodes.push(Node::Load(var, Expr::Load(from)));
            }
            _ if is_gather(&stmt) && !self.is_in_loop => {
                self.end_segment(false);
                self.nodes.push(Node::Gather(stmt));
            }
            _ => return None,
        }
        Some(())
    }

    fn simple(&mut self, stmt: Stmt) {
        let is_harmless =
            |value: &Expr| value.is_pure() && !value.any(&|part| part.element().is_some() || part.divides_integers());
        let is_common = match &stmt {
            Stmt::Let { var, value } => {
                self.declared_once.contains(var) && is_harmless(value) && value.vars().is_disjoint(&self.varying)
            }
            Stmt::Mutable { var, .. } => self.fuels.contains(var),
            _ => false,
        };
        let is_regular = |value: &Expr| value.vars().intersection(&self.varying).all(|var| self.regular.contains(var));
        match stmt {
            _ if is_common => {
                stmt.declares().iter().for_each(|var| _ = self.varying.remove(var));
                self.nodes.push(Node::Common(stmt));
            }
            Stmt::Let { var, value: value @ Expr::Index(_) }
                if self.declared_once.contains(&var) && is_harmless(&value) && is_regular(&value) =>
            {
                self.regular.insert(var);
                self.derived.push((var, value));
            }
            _ => self.masked(stmt),
        }
    }

    fn for_loop(&mut self, mut each: For) -> Option<()> {
        let (counter, body) = (each.counter, std::mem::take(&mut each.body));
        let bounds = Stmt::For(each.clone().into()).vars();
        if !(self.declared_once.contains(&counter)
            && bounds.iter().all(|var| *var == counter || !self.varying.contains(var)))
        {
            self.masked(Stmt::Mutable { var: counter, value: Expr::Index(each.first) });
            let step = Stmt::Assign { var: counter, value: Expr::Index(Index::from(counter) + each.step) };
            return self.repeat(Expr::Test(each.condition), None, [body, vec![step]].concat());
        }
        self.varying.remove(&counter);
        let body = self.loop_body(|this| this.statements(body))?;
        self.nodes.push(Node::For(each, body));
        Some(())
    }

    fn repeat(&mut self, condition: Expr, fuel: Option<VarId>, body: Vec<Stmt>) -> Option<()> {
        let end = self.function.new_label();
        let body = self.loop_body(|this| {
            this.leave_unless(condition, end);
            this.statements(body)
        })?;
        self.nodes.push(Node::Repeat { fuel, body });
        self.pending.push(Step::Resume(end));
        Some(())
    }

    /// The lanes that run are counted before the loop, and at the end of each iteration.
    fn loop_body(&mut self, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<Vec<Node>> {
        self.end_segment(true);
        let (around, was_in_loop) = (std::mem::take(&mut self.nodes), std::mem::replace(&mut self.is_in_loop, true));
        write(self)?;
        self.end_segment(true);
        self.is_in_loop = was_in_loop;
        Some(std::mem::replace(&mut self.nodes, around))
    }

    fn leave_unless(&mut self, condition: Expr, label: LabelId) {
        if condition != Expr::Const(true.into()) {
            self.masked(Stmt::only_if(Expr::op(Op::Not, [condition], Scalar::Bool), vec![Stmt::Break(label)]));
        }
    }

    fn masked(&mut self, stmt: Stmt) {
        match self.pending.last_mut() {
            Some(Step::Masked(stmts)) => stmts.push(stmt),
            _ => self.pending.push(Step::Masked(vec![stmt])),
        }
    }

    /// Within a loop, no lane has changed since the last count unless there are steps.
    fn end_segment(&mut self, counts: bool) {
        let has_steps = !self.pending.is_empty();
        if has_steps {
            self.nodes.push(Node::Segment(std::mem::take(&mut self.pending)));
        }
        if counts && (has_steps || !self.is_in_loop) {
            self.nodes.push(Node::Count);
        }
    }

    fn is_common(&self, element: &Element) -> bool {
        let buffer = &self.function.buffers[element.buffer];
        let is_shared = matches!(buffer.space, Space::Behind(_)) && !self.written.contains(&buffer.space);
        is_shared && Expr::Load(element.clone()).vars().is_disjoint(&self.varying)
    }
}
