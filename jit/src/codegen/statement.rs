//! Prints one instance of a statement.

use super::operations::constant;
use super::point::LONGEST_UNROLLED;
use super::printer::Printer;
use super::writer::bare;
use crate::ir::{self, ArrayId, Element, For, Inst, LabelId, Op, Operand, Scalar, VarId};
use crate::program::{Argument, Expr};
use crate::scop::StmtId;
use std::collections::{BTreeMap, BTreeSet};

/// Stops a loop that has run out of fuel, or whose result no longer matters because some thread has failed.
const BURN: &str = "if (--*fuel < 0 || ((*fuel & 1023) == 0 && *(volatile u32*)flag != 0)) *failed = true;
if (*failed) atomicOr(flag, 1u);
return !*failed;";

/// A word is zero, or holds its owner and in its low bit whether that wrote, or says that several have read.
const CLAIM: &str = "const u64 mine = (owner + 1) << 1, several = ~1ull;
for (u64 seen = 0;;) {
    const bool is_mine = seen == 0 || (seen & ~1ull) == mine;
    if (!is_mine && (writes || (seen & 1))) return false;
    const u64 found = atomicCAS(word, seen, is_mine ? seen | mine | writes : several);
    if (found == seen) return true;
    seen = found;
}";

/// What the printer must know of a body's variables.
#[derive(Default)]
struct Scope {
    /// Set more than once, or read outside the block that sets them.
    hoisted: BTreeSet<VarId>,
    reads: BTreeMap<VarId, usize>,
    /// Nameless values with one reader, which become a part of its expression unless an effect comes first.
    pending: Vec<(VarId, String)>,
    labels: BTreeMap<LabelId, usize>,
    /// On a CPU: a failed check ends the block.
    exits: bool,
}

impl Scope {
    fn survey(&mut self, body: &[Inst], visible: &mut Vec<VarId>, set: &mut BTreeSet<VarId>) {
        let outer = visible.len();
        for inst in body {
            for var in inst.reads() {
                *self.reads.entry(var).or_default() += 1;
                self.hoisted.extend((!visible.contains(&var)).then_some(var));
            }
            self.hoisted.extend(inst.defines().filter(|&var| !set.insert(var)));
            visible.extend(inst.defines());
            inst.bodies().into_iter().for_each(|inside| self.survey(inside, visible, set));
            if matches!(inst, Inst::For(_)) {
                visible.pop();
            }
        }
        visible.truncate(outer);
    }
}

impl Printer<'_, '_> {
    pub(super) fn statement(&mut self, id: StmtId, counters: &[Expr]) {
        let (statement, region) = (&self.scop.statements[id], &self.scop.region);
        self.out.open("");
        for (&counter, value) in statement.counters.iter().zip(counters) {
            let line = format!("const idx {} = {};", self.unit.var(counter), self.index(value));
            self.out.line(line);
        }
        let mut scope = Scope { exits: self.exits_at_a_failure(id), ..Scope::default() };
        scope.survey(&statement.body, &mut Vec::new(), &mut BTreeSet::new());
        for &var in &scope.hoisted {
            self.out.line(format!("{} {} = 0;", region.vars[var].ty, self.unit.var(var)));
        }
        let arrays: BTreeSet<ArrayId> =
            ir::collect(&statement.body, |inst| inst.element().map(|element| element.array));
        for array in arrays.into_iter().filter(|array| !self.unit.homes.of.contains_key(array)) {
            let length = region.fixed_length(array).unwrap_or(0).max(1);
            self.out.line(format!(
                "{} {}[{length}];",
                self.unit.storage_type(region.arrays[array].ty, length, false),
                self.unit.array(array)
            ));
        }
        if ir::any(&statement.body, &Inst::is_uncounted_loop) {
            self.arguments.insert(Argument::Fuel);
            self.out.line("i32 fuel = full_tank;");
        }
        self.instructions(&statement.body, &mut scope);
        self.out.close();
    }

    fn instructions(&mut self, body: &[Inst], scope: &mut Scope) {
        let mut rest = body;
        while let [first, after @ ..] = rest {
            rest = if self.reduced_update(rest, scope) {
                &rest[3..]
            } else {
                self.instruction(first, scope);
                after
            };
        }
        self.flush(scope);
    }

    /// Prints the load, operation and store at the start of `code`, if they are part of a reduction.
    fn reduced_update(&mut self, code: &[Inst], scope: &mut Scope) -> bool {
        let [Inst::Load { from, .. }, Inst::Set { op, args, checked, .. }, Inst::Store { to, .. }, ..] = code else {
            return false;
        };
        let Some(load) = from.access.filter(|load| self.totals.contains_key(load) || self.atomics.contains_key(load))
        else {
            return false;
        };
        let (ty, value) = (self.scop.region.arrays[to.array].ty, self.operand(&args[1], scope));
        self.open(String::new(), scope);
        self.out.line(format!("const {ty} value = {};", bare(&value)));
        if let Some(lanes) = self.totals.get(&load).cloned() {
            self.accumulate(&lanes, ty);
        } else {
            let (place, test) = self.place(to, scope);
            self.written.insert(to.array);
            test.iter().for_each(|test| self.out.open(format!("if (!({test})) failed = true; else")));
            self.atomic_update(load, (*op, *checked, ty), &place);
            test.iter().for_each(|_| self.out.close());
        }
        self.out.close();
        true
    }

    fn instruction(&mut self, inst: &Inst, scope: &mut Scope) {
        match inst {
            Inst::Set { var, op: Op::Rem, args, checked: false, .. }
                if self.scop.strategy.is_cpu()
                    && matches!((self.type_of(&args[0]), &args[1]), (Scalar::U64, Operand::Param(_))) =>
            {
                let [value, length] = [0, 1].map(|at| self.operand(&args[at], scope));
                self.set(*var, format!("on_ring({value}, {length})"), scope);
            }
            Inst::Set { var, op, args, checked, .. } => {
                let args: Vec<(String, Scalar)> =
                    args.iter().map(|arg| (self.operand(arg, scope), self.type_of(arg))).collect();
                let value = self.unit.helpers.operation(*op, &args, self.scop.region.vars[*var].ty, *checked);
                self.arguments.extend(checked.then_some(Argument::Flag));
                self.set(*var, value, scope);
            }
            Inst::Load { var, from } => {
                let value = self.guarded(from, scope, |place| place.into());
                self.set(*var, value, scope);
            }
            Inst::Store { to, value } => {
                let (value, (place, test)) = (self.operand(value, scope), self.place(to, scope));
                self.written.insert(to.array);
                if self.is_dry_run && self.unit.homes.of.get(&to.array).is_some_and(|home| home.memory().is_some()) {
                    self.effect(format!("(void){value};"), scope);
                    test.iter().for_each(|test| self.out.line(format!("failed |= !({test});")));
                } else if let Some(test) = test {
                    // Named first, so that its checks run whether or not the store does.
                    self.flush(scope);
                    let ty = self.scop.region.arrays[to.array].ty;
                    self.out.line(format!(
                        "{{ const {ty} value = {}; if ({test}) {place} = value; else failed = true; }}",
                        bare(&value)
                    ));
                } else if let Some((name, view, subscripts)) = to.access.and_then(|at| self.echoes.get(&at).cloned()) {
                    self.flush(scope);
                    let (ty, home) = (self.scop.region.arrays[to.array].ty, self.in_view(view, &subscripts));
                    self.out.line(format!(
                        "{{ const {ty} value = {}; {place} = value; if (&{place} == &{home}) {name}{} = value; }}",
                        bare(&value),
                        self.point
                    ));
                } else {
                    self.effect(format!("{place} = {};", bare(&value)), scope);
                }
            }
            Inst::Check { holds, .. } => {
                let holds = self.operand(holds, scope);
                let line = if scope.exits { format!("REQUIRE({holds});") } else { format!("failed |= !{holds};") };
                self.arguments.insert(Argument::Flag);
                self.out.line(line);
            }
            Inst::Claim { granted, shadow, owner, writes } => {
                let claim =
                    self.unit.helpers.define("bool", "claim".into(), "u64* word, u64 owner, bool writes", CLAIM);
                let owner = self.operand(owner, scope);
                let value = self.guarded(shadow, scope, |place| format!("{claim}(&{place}, {owner}, {writes})"));
                self.written.insert(shadow.array);
                self.flush(scope);
                self.declare(*granted, &value, scope);
            }
            Inst::If { condition, then, otherwise } => {
                let head = format!("if ({})", bare(&self.operand(condition, scope)));
                self.open(head, scope);
                self.instructions(then, scope);
                if !otherwise.is_empty() {
                    self.out.otherwise();
                    self.instructions(otherwise, scope);
                }
                self.out.close();
            }
            Inst::For(repeat) => self.for_loop(repeat, scope),
            Inst::Loop { body, .. } => {
                let head = format!("while ({})", self.burn(scope));
                self.open(head, scope);
                self.instructions(body, scope);
                self.out.close();
            }
            Inst::Block { label, body } => {
                // A statement may be printed several times in one function.
                self.label_count += 1;
                scope.labels.insert(*label, self.label_count);
                self.open(String::new(), scope);
                self.instructions(body, scope);
                self.out.close();
                self.out.line(format!("end{}:;", scope.labels[label]));
            }
            Inst::Break(label) => self.effect(format!("goto end{};", scope.labels[label]), scope),
        }
    }

    fn for_loop(&mut self, repeat: &For, scope: &mut Scope) {
        let (name, ty) = (self.unit.var(repeat.counter), self.scop.region.vars[repeat.counter].ty);
        if let (Some(_), Operand::Index(first, _), Operand::Index(last, _)) =
            (repeat.context, &repeat.start, &repeat.end)
        {
            let is_long = (last.clone() - first).as_constant().is_some_and(|distance| distance >= LONGEST_UNROLLED);
            let [first, last] = [first, last].map(|bound| self.index(&bound.into()));
            let (from, test, step) =
                if repeat.reversed { (last, format!(">= {first}"), "--") } else { (first, format!("<= {last}"), "++") };
            self.flush(scope);
            if is_long {
                self.limit_unrolling();
            }
            self.open(format!("for (idx {name} = {from}; {name} {test}; {step}{name})"), scope);
            self.instructions(&repeat.body, scope);
            return self.out.close();
        }
        let [start, end] = [&repeat.start, &repeat.end].map(|bound| self.operand(bound, scope));
        self.open(String::new(), scope);
        self.out.line(format!("const {ty} start = {}, end = {};", bare(&start), bare(&end)));
        // Fuel runs out long before the count could wrap.
        let (test, last) = if repeat.inclusive { ("<=", "(u64)end") } else { ("<", "(u64)end - 1") };
        let burn = self.burn(scope);
        self.out.open(format!(
            "for (u64 done = 0; start {test} end && done {test} (u64)end - (u64)start && {burn}; ++done)"
        ));
        let value =
            if repeat.reversed { format!("({ty})({last} - done)") } else { format!("({ty})((u64)start + done)") };
        self.declare(repeat.counter, &value, scope);
        self.instructions(&repeat.body, scope);
        self.out.close();
        self.out.close();
    }

    fn burn(&mut self, scope: &Scope) -> String {
        self.arguments.insert(Argument::Flag);
        if scope.exits {
            return "({ REQUIRE(--fuel >= 0); true; })".into();
        }
        format!(
            "{}(&fuel, &failed, flag)",
            self.unit.helpers.define("bool", "burn".into(), "i32* fuel, verdict* failed, u32* flag", BURN)
        )
    }

    fn place(&mut self, element: &Element, scope: &mut Scope) -> (String, Option<String>) {
        let (place, test) = self.element(element, &mut |this, dim| this.operand(&element.index[dim], scope));
        self.arguments.extend(test.as_ref().map(|_| Argument::Flag));
        match test {
            Some(test) if scope.exits => {
                self.out.line(format!("REQUIRE({test});"));
                (place, None)
            }
            _ => (place, test),
        }
    }

    /// What `read` makes of the element, or zero and a failure if that is out of range.
    fn guarded(&mut self, element: &Element, scope: &mut Scope, read: impl FnOnce(&str) -> String) -> String {
        let (place, test) = self.place(element, scope);
        let Some(test) = test else { return read(&place) };
        self.out.line(format!("failed |= !({test});"));
        format!("({test} ? {} : ({})0)", read(&place), self.scop.region.arrays[element.array].ty)
    }

    fn set(&mut self, var: VarId, value: String, scope: &mut Scope) {
        // Text that sets `failed` may not meet another such in one expression: C leaves their order open.
        let is_inlined = self.scop.region.vars[var].name.is_empty()
            && scope.reads.get(&var) == Some(&1)
            && !value.contains("&failed");
        if scope.hoisted.contains(&var) {
            self.flush(scope);
        } else if is_inlined {
            return scope.pending.push((var, value));
        }
        self.declare(var, &value, scope);
    }

    fn declare(&mut self, var: VarId, value: &str, scope: &Scope) {
        let ty = if scope.hoisted.contains(&var) {
            String::new()
        } else {
            format!("const {} ", self.scop.region.vars[var].ty)
        };
        self.out.line(format!("{ty}{} = {};", self.unit.var(var), bare(value)));
    }

    fn flush(&mut self, scope: &mut Scope) {
        std::mem::take(&mut scope.pending).into_iter().for_each(|(var, value)| self.declare(var, &value, scope));
    }

    fn effect(&mut self, line: String, scope: &mut Scope) {
        self.flush(scope);
        self.out.line(line);
    }

    fn open(&mut self, head: String, scope: &mut Scope) {
        self.flush(scope);
        self.out.open(head);
    }

    /// Text that binds at least as tightly as a cast.
    fn operand(&mut self, operand: &Operand, scope: &mut Scope) -> String {
        match operand {
            Operand::Const(value) => constant(*value),
            Operand::Var(var) => match scope.pending.iter().position(|(pending, _)| pending == var) {
                Some(at) => scope.pending.remove(at).1,
                None => self.unit.var(*var),
            },
            Operand::Param(param) => self.param(*param),
            Operand::Index(poly, ty) if poly.as_atom().is_some_and(ir::Atom::varies) => {
                format!("({ty}){}", self.index_atom(&poly.into()))
            }
            Operand::Index(poly, ty) => {
                let value = format!("({ty})({})", self.wrapped(poly));
                let subtracts = poly.terms().any(|(monomial, coefficient)| coefficient < 0 && !monomial.is_empty());
                if subtracts { self.unit.helpers.marked_as_negation(value, *ty) } else { value }
            }
            Operand::Test(condition) => format!("(bool){}", self.index_atom(&condition.into())),
            Operand::Length(_) => unreachable!("the symbolic pass makes lengths parameters"),
        }
    }

    fn type_of(&self, operand: &Operand) -> Scalar {
        match operand {
            Operand::Const(value) => value.ty,
            Operand::Var(var) => self.scop.region.vars[*var].ty,
            Operand::Param(param) => self.scop.tables.params.list[*param].ty,
            Operand::Index(_, ty) => *ty,
            Operand::Test(_) => Scalar::Bool,
            Operand::Length(_) => Scalar::U64,
        }
    }
}
