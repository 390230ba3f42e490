//! Branches and loops: the contexts they open, and what is still known after them.

use super::{
    Context, Counter, Evaluator, Form, Interval, State, Subscript, Totals, Truth, Value, in_type, short_loops,
};
use crate::ir::{self, CheckKind, Condition, ContextId, For, Inst, LabelId, Op, Operand, Poly, Scalar, VarId};
use offload_descriptor::SpanId;
use std::collections::BTreeMap;

/// The conditions of a longer chain of branches, such as a large `match`, are taken as data.
const MAX_EXACT_CHAIN: usize = 12;

impl Evaluator<'_> {
    /// Evaluates `body` in `context`, after `enter`. Returns its code and the state at its end.
    fn nested(&mut self, context: ContextId, body: Vec<Inst>, enter: impl FnOnce(&mut Self)) -> (Vec<Inst>, State) {
        let (outer_code, outer_state) = (std::mem::take(&mut self.code), self.state.clone());
        self.state.context = context;
        self.facts.push(BTreeMap::new());
        enter(self);
        self.instructions(body);
        self.facts.pop();
        (std::mem::replace(&mut self.code, outer_code), std::mem::replace(&mut self.state, outer_state))
    }

    /// [`Self::nested`] for the body of a loop.
    fn repeated(
        &mut self,
        context: ContextId,
        totals: Totals,
        body: Vec<Inst>,
        enter: impl FnOnce(&mut Self),
    ) -> Vec<Inst> {
        let outer_totals = std::mem::replace(&mut self.totals, totals);
        let (body, _) = self.nested(context, body, enter);
        self.totals = outer_totals;
        body
    }

    fn assume(&mut self, condition: &Condition) {
        match condition {
            Condition::NonNegative(poly) => self.learn(poly),
            Condition::All(parts) => parts.iter().for_each(|part| self.assume(part)),
            Condition::Any(_) => {}
        }
    }

    /// Drops what is known of the variables that `body` sets.
    fn forget(&mut self, assigned: &[VarId]) {
        for var in assigned {
            self.state.current.remove(var);
            self.fixed.remove(var);
        }
    }

    pub(super) fn branch(&mut self, condition: &Operand, then: Vec<Inst>, otherwise: Vec<Inst>) {
        let mut condition = self.value(condition);
        if let Some(constant) = condition.as_constant() {
            return self.instructions(if constant.bits() != 0 { then } else { otherwise });
        }
        let is_long_chain = [&then, &otherwise].into_iter().any(|body| nests_branches(body, MAX_EXACT_CHAIN));
        if is_long_chain || condition.truth.is_too_intricate_under(&self.context().condition) {
            condition.truth = Truth::UNKNOWN;
        }
        let assigned: Vec<VarId> =
            [&then, &otherwise].iter().flat_map(|body| ir::collect::<_, Vec<_>, _>(body, Inst::defines)).collect();
        let Truth { when_true, when_false, exact, .. } = &condition.truth;
        let [(then, after_then, then_breaks), (otherwise, after_otherwise, otherwise_breaks)] =
            [(when_true, then), (when_false, otherwise)].map(|(holds, body)| {
                let context = self.narrowed(holds, *exact);
                let (code, after) = self.nested(context, body, |this| this.assume(holds));
                let breaks = after.context != context || ir::breaks_out(&code);
                (code, after, breaks)
            });
        let operand = if *exact { Operand::Test(when_true.clone()) } else { condition.operand.clone() };
        self.code.push(Inst::If { condition: operand, then, otherwise });
        match (after_then.reachable, after_otherwise.reachable) {
            (true, true) => {
                if then_breaks || otherwise_breaks {
                    self.state.context = self.narrowed(&Condition::TRUE, false);
                }
                self.forget(&assigned);
                self.merge(&condition.truth, after_then.current, &after_otherwise.current);
            }
            (true, false) => {
                self.state = after_then;
                self.assume(when_true);
            }
            (false, _) => {
                self.state = after_otherwise;
                self.assume(when_false);
            }
        }
    }

    fn merge(&mut self, condition: &Truth, then: BTreeMap<VarId, Value>, otherwise: &BTreeMap<VarId, Value>) {
        self.state.current.clear();
        for (var, first) in then {
            let Some(second) = otherwise.get(&var) else { continue };
            let mut merged = Value { range: first.range.hull(second.range), ..Value::unknown(var, first.ty) };
            if first == *second {
                merged = first;
            } else if first.ty == Scalar::Bool {
                merged.truth = Truth::chosen(condition, &first.truth, &second.truth);
                merged = self.with_test(merged);
            }
            self.state.current.insert(var, merged);
        }
    }

    pub(super) fn block(&mut self, label: LabelId, body: Vec<Inst>) {
        let ends_here = |inst: &Inst| matches!(inst, Inst::Break(target) if *target == label);
        if !ir::any(&body, &ends_here) {
            return self.instructions(body);
        }
        let (body, _) = self.nested(self.state.context, body, |_| {});
        self.push_compound(Inst::Block { label, body });
    }

    pub(super) fn endless_loop(&mut self, body: Vec<Inst>, span: SpanId) {
        self.forget(&ir::collect::<_, Vec<_>, _>(&body, Inst::defines));
        let context = self.narrowed(&Condition::TRUE, false);
        let body = self.repeated(context, Totals::new(), body, |_| {});
        self.push_compound(Inst::Loop { body, span });
        self.state.reachable = false;
    }

    /// What follows an instruction that may break out runs only sometimes.
    fn push_compound(&mut self, inst: Inst) {
        self.forget(&ir::collect::<_, Vec<_>, _>(std::slice::from_ref(&inst), Inst::defines));
        if ir::breaks_out(std::slice::from_ref(&inst)) {
            self.state.context = self.narrowed(&Condition::TRUE, false);
        }
        self.code.push(inst);
    }

    pub(super) fn for_loop(&mut self, mut repeat: For) {
        let (start, end) = (self.value(&repeat.start), self.value(&repeat.end));
        let (counter, ty, span) = (repeat.counter, start.ty, repeat.span);
        if let Some((start, end)) = start.as_constant().zip(end.as_constant())
            && !self.context().counters.is_empty()
        {
            self.short_loops.extend(short_loops::counter_values(&repeat, start, end).map(|values| (counter, values)));
        }
        let body = std::mem::take(&mut repeat.body);
        let bounds = self.affine_bounds(&start, &end, &repeat);
        let totals = bounds.as_ref().map(|(_, first, last)| self.totals_of(&body, &(last.clone() - first + 1)));
        self.forget(&ir::collect::<_, Vec<_>, _>(&body, Inst::defines));
        let high = end.range.high - i128::from(!repeat.inclusive);
        let mut value = Value {
            range: Interval { low: start.range.low, high: high.max(start.range.low) },
            ..Value::unknown(counter, ty)
        };
        let Some(((offset, first, last), totals)) = bounds.zip(totals) else {
            let context = self.narrowed(&Condition::TRUE, false);
            let body = self.repeated(context, Totals::new(), body, |this| this.define(counter, value));
            return self
                .push_compound(Inst::For(For { start: start.operand, end: end.operand, body, ..repeat }.into()));
        };

        // The polynomials get a counter of their own, which is a 64-bit index whatever the user's type.
        let index = self.region.new_var(&self.region.vars[counter].name.clone(), Scalar::I64);
        let (low, high) = (self.tables.range(&first).low, self.tables.range(&last).high);
        let range = Interval { low, high: high.max(low) };
        let magnitude = self.tables.magnitude(&first).max(self.tables.magnitude(&last));
        self.tables.counters.insert(index, Counter { first: first.clone(), last: last.clone(), range, magnitude });
        let poly = Poly::counter(index) + &offset.poly;
        value.operand = Operand::Index(poly.clone(), ty);
        value.form = Some(Form { subscript: Subscript { poly: poly.clone(), ..offset }, exact: true });
        if !self.context().exact {
            // After a failed check the polynomial may leave the type, and wrap.
            value.range = Some(self.tables.range(&poly)).filter(|range| range.fits(ty)).unwrap_or(Interval::of(ty));
        }

        let Context { mut counters, condition, exact } = self.context().clone();
        counters.push(index);
        let context =
            self.tables.contexts.push(Context { counters, condition, exact: exact && !ir::breaks_out(&body) });
        let body = self.repeated(context, totals, body, |this| {
            this.learn(&(Poly::counter(index) - &first));
            this.learn(&(last.clone() - Poly::counter(index)));
            if this.context().exact {
                in_type(&poly, ty).iter().for_each(|bound| this.learn(bound));
            }
            this.code.push(Inst::Set {
                var: counter,
                op: Op::Copy,
                args: vec![value.operand.clone()],
                checked: false,
                span,
            });
            this.define(counter, value);
        });
        let (start, end) = (Operand::Index(first, Scalar::I64), Operand::Index(last, Scalar::I64));
        self.push_compound(Inst::For(
            For { counter: index, start, end, inclusive: true, body, context: Some(context), ..repeat }.into(),
        ));
    }

    /// An offset, and the first and last values of the counter less that offset. So `i * m..(i + 1) * m` is affine.
    fn affine_bounds(&mut self, start: &Value, end: &Value, repeat: &For) -> Option<(Subscript, Poly, Poly)> {
        let (from, to) = (start.form.as_ref()?, end.form.as_ref()?);
        let (first, last) = (&from.subscript.poly, to.subscript.poly.clone() - i128::from(!repeat.inclusive));
        let bounds = match (self.tables.affine(first), self.tables.affine(&last)) {
            (Some(first), Some(last)) => (Form::exactly(0.into()).subscript, first, last),
            _ if first.is_linear_in_counters() => {
                (from.subscript.clone(), 0.into(), self.tables.affine(&(last - first))?)
            }
            _ => return None,
        };
        let wrapped = [from, to].into_iter().filter(|form| !form.exact);
        let assumptions: Vec<Poly> = wrapped.flat_map(|form| in_type(&form.subscript.poly, start.ty)).collect();
        self.require(&assumptions, CheckKind::Assumption, repeat.span).then_some(bounds)
    }
}

/// Whether so many branches lie in one another, with no loop between them.
fn nests_branches(body: &[Inst], depth: usize) -> bool {
    let goes_on = |inst: &Inst| {
        matches!(inst, Inst::If { .. }) && inst.bodies().into_iter().any(|inside| nests_branches(inside, depth - 1))
    };
    depth == 0 || body.iter().any(goes_on)
}
