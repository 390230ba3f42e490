//! Shows that a total of narrow terms cannot overflow, from the number of its terms. Bytes summed into a `u32` are an example.

use super::{Evaluator, Interval, Value};
use crate::ir::{self, CheckKind, Inst, Op, Operand, Poly, VarId};
use offload_descriptor::SpanId;
use std::collections::BTreeMap;

/// A guard that allowed fewer terms than this would fail for most calls.
const FEWEST_GUARDED_TERMS: i128 = 1 << 10;

/// The totals of the innermost loop, each under the variable that its addition or subtraction sets.
pub(super) type Totals = BTreeMap<VarId, Total>;

/// A variable that the loops around its one update change in no other way.
pub(super) struct Total {
    /// Before those loops.
    start: Interval,
    /// The update runs at most so often.
    terms: Poly,
    /// Which of the operation's two arguments is the term.
    term_at: usize,
}

/// `result = total + term; total = result`, or the same with a subtraction.
struct Update {
    total: VarId,
    result: VarId,
    term_at: usize,
}

impl Evaluator<'_> {
    /// For a loop that is about to run `body` at most `trips` times.
    pub(super) fn totals_of(&self, body: &[Inst], trips: &Poly) -> Totals {
        let (mut updates, mut definitions) = (self.updates_in(body), BTreeMap::<VarId, usize>::new());
        ir::walk(body, &mut |inst| {
            updates.extend(inst.bodies().into_iter().flat_map(|inside| self.updates_in(inside)));
            inst.defines().into_iter().for_each(|var| *definitions.entry(var).or_default() += 1);
        });
        let total_of = |Update { total, result, term_at }: Update| {
            let (start, terms) = match (self.state.current.get(&total), self.totals.get(&result)) {
                (Some(known), _) => (known.range, trips.clone()),
                (None, Some(outer)) if trips.is_invariant() => (outer.start, outer.terms.clone() * trips),
                _ => return None,
            };
            terms.is_small().then_some((result, Total { start, terms, term_at }))
        };
        updates.into_iter().filter(|update| definitions[&update.total] == 1).filter_map(total_of).collect()
    }

    /// Those that stand wholly in `body` itself, so that their parts run equally often.
    fn updates_in(&self, body: &[Inst]) -> Vec<Update> {
        let (mut copied_from, mut operations, mut updates) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for inst in body {
            let Inst::Set { var, op, args, checked, .. } = inst else { continue };
            let is_set_once = !self.mutable.contains(var);
            match (op, &args[..]) {
                (Op::Copy, &[Operand::Var(source)]) if is_set_once => _ = copied_from.insert(*var, source),
                (Op::Add | Op::Sub, _) if is_set_once && *checked => _ = operations.insert(*var, (*op, args)),
                (Op::Copy, &[Operand::Var(result)]) => {
                    let Some(&(op, args)) = operations.get(&result) else { continue };
                    let is_total = |arg: &Operand| {
                        arg.as_var().is_some_and(|own| own == *var || copied_from.get(&own) == Some(var))
                    };
                    let total_at = args.iter().position(is_total).filter(|&at| op == Op::Add || at == 0);
                    updates.extend(total_at.map(|at| Update { total: *var, result, term_at: 1 - at }));
                }
                _ => {}
            }
        }
        updates
    }

    /// Whether the operation that sets `result` updates a total which stays within its type.
    ///
    /// More terms need not overflow. So only a fitted program has a guard on their number, and the general one keeps its check.
    pub(super) fn total_fits(&mut self, result: VarId, op: Op, args: &[Value], span: SpanId) -> bool {
        let Some(Total { start, terms, term_at }) = self.totals.get(&result) else { return false };
        let (term, limits) = (args[*term_at].range, Interval::of(self.region.vars[result].ty));
        let (rise, fall) = if op == Op::Sub { (-term.low, term.high) } else { (term.high, -term.low) };
        let rooms = [(limits.high - start.high, rise), (start.low - limits.low, fall)];
        let most_terms = rooms.into_iter().filter(|&(_, step)| step > 0).map(|(room, step)| room / step).min();
        let Some(most_terms) = most_terms else { return true };
        let spare = -terms.clone() + most_terms;
        if self.proves(&spare) {
            return true;
        }
        if most_terms < FEWEST_GUARDED_TERMS || spare.as_constant().is_some() {
            return false;
        }
        self.tables.has_guardable_checks = true;
        self.guards_all_paths() && self.require(&[spare], CheckKind::Arithmetic, span)
    }
}
