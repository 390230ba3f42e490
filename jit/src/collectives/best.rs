//! Variables that keep the best item so far: `if x[i] > best { best = x[i]; place = i }`, and all that means the same.
//!
//! No one spelling is looked for. The iteration is worked out for each way in which an item's *key* can compare with the kept
//! one's. It must either leave all variables alone, or give them values that do not depend on their old ones.

use super::Subject;
use crate::ir::{self, Const, Inst, Mentions, Name, Op, Operand, Region, Scalar, VarId, Writer};
use crate::iteration::{Influence, Iteration, Term, TermId};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

/// The most conditions, such as filters, that may decide over an item beside its key.
const MOST_CONDITIONS: usize = 4;
const MOST_INSTRUCTIONS_OF_A_KEY: usize = 256;

pub struct Best {
    /// The first is no `bool` that only says whether an item is kept.
    pub vars: Vec<VarId>,
    pub rule: Rule,
    /// The variables, and all that depends on them.
    pub influenced: BTreeSet<Name>,
    /// Whether anything but the variables themselves needs the best item so far.
    pub is_observed: bool,
    /// A float that is no number would be taken. That is not associative, so there must be none.
    pub takes_unordered: bool,
    /// The first item is taken whatever its key, which must then be a number.
    pub takes_any_first: bool,
    iteration: Iteration,
    key: TermId,
}

/// Which items replace the kept one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    takes_greater: bool,
    takes_equal: bool,
}

/// A `bool`, and the value that it has while no item is kept.
type Emptiness = (VarId, bool);

impl Best {
    /// The group that `seed` belongs to, among the `carried` variables of a loop.
    pub fn new(
        region: &Region,
        (subject, influence): (Subject<'_>, &Influence),
        seed: VarId,
        carried: &BTreeSet<VarId>,
    ) -> Option<Self> {
        let among = |names: BTreeSet<Name>| -> BTreeSet<VarId> {
            carried.iter().copied().filter(|&var| names.contains(&Name::Var(var))).collect()
        };
        let mut flags = among(influence.upstream([Name::Var(seed)]));
        flags.retain(|&var| region.vars[var].ty == Scalar::Bool);
        let flags = flags.iter().flat_map(|&flag| [Some((flag, false)), Some((flag, true))]).chain([None]);
        // The variables that only follow the choice are left to a later pass if they do not fit.
        let groups = [among(influence.downstream([Name::Var(seed)])), among(influence.cycle(seed))];
        groups.iter().find_map(|group| {
            flags.clone().find_map(|emptiness| Self::of_group(region, (subject, influence), group, emptiness))
        })
    }

    fn of_group(
        region: &Region,
        (subject, influence): (Subject<'_>, &Influence),
        group: &BTreeSet<VarId>,
        emptiness: Option<Emptiness>,
    ) -> Option<Self> {
        let flag = emptiness.map(|(flag, _)| flag);
        let values: Vec<VarId> = group.iter().copied().filter(|&var| Some(var) != flag).collect();
        let vars: Vec<VarId> = values.iter().copied().chain(flag).collect();
        let influenced = influence.downstream(vars.iter().copied().map(Name::Var));
        let (body, counter) = innermost_around(subject.repeat, &vars);
        if values.is_empty() || ir::breaks_out(body) || influenced.iter().any(|name| matches!(name, Name::Label(_))) {
            return None;
        }
        let iteration = Iteration::new(region, body, counter);
        let judge = Judge { iteration: &iteration, influenced: &influenced, values: &values, emptiness };
        let (key, verdict) = judge.keys().into_iter().find_map(|keys| Some((keys.kept, judge.verdict(keys)?)))?;

        let (assigned, written) = (ir::assigned(slice::from_ref(subject.inst)), ir::written(&subject.repeat.body));
        let is_of_the_loop = |term: &Term| match term {
            Term::Start(var) => !values.contains(var),
            Term::Load { array, .. } => written.contains(array),
            other => other.varies() || other.var().is_some_and(|var| assigned.contains(&var)),
        };
        if iteration.terms.any(key, is_of_the_loop) || !iteration.terms.is_shorter_than(key, MOST_INSTRUCTIONS_OF_A_KEY)
        {
            return None;
        }
        let escaping = &Mentions::of(&subject.repeat.body).shared_by(body, region) | subject.shared;
        let is_own = |name: &Name| matches!(name, Name::Var(var) if vars.contains(var));
        Some(Self {
            is_observed: verdict.may_fail || !influenced.intersection(&escaping).all(is_own),
            takes_any_first: emptiness.is_some() && iteration.terms.ty(key).is_float(),
            takes_unordered: verdict.takes_unordered,
            rule: verdict.rule?,
            vars,
            influenced,
            iteration,
            key,
        })
    }

    pub fn key_type(&self) -> Scalar {
        self.iteration.terms.ty(self.key)
    }

    /// The key of the item that the variables hold.
    pub fn write_key(&self, writer: &mut Writer<'_>) -> Operand {
        self.iteration.terms.write(self.key, writer, &|term| Operand::Var(term.var().expect("only variables vary")))
    }
}

impl Rule {
    /// Whether the `later` key replaces the `earlier`.
    pub fn write(self, earlier: &Operand, later: &Operand, writer: &mut Writer<'_>) -> Operand {
        let (less, greater) = if self.takes_greater { (earlier, later) } else { (later, earlier) };
        writer.test(if self.takes_equal { Op::Le } else { Op::Lt }, less, greater)
    }
}

/// The body and the counter of the innermost loop that holds all uses of these variables.
fn innermost_around<'a>(repeat: &'a ir::For, vars: &[VarId]) -> (&'a [Inst], Option<VarId>) {
    let uses = |inst: &Inst| inst.reads().chain(inst.defines()).any(|var| vars.contains(&var));
    let (mut innermost, mut list) = ((&repeat.body[..], Some(repeat.counter)), &repeat.body[..]);
    loop {
        let users: Vec<&Inst> = list.iter().filter(|inst| ir::any(slice::from_ref(inst), &uses)).collect();
        let [only] = users[..] else { return innermost };
        let bodies: Vec<&Vec<Inst>> = only.bodies().into_iter().filter(|inside| ir::any(inside, &uses)).collect();
        let (&[inside], false) = (&bodies[..], uses(only)) else { return innermost };
        if matches!(only, Inst::For(_) | Inst::Loop { .. }) {
            innermost = (inside, only.defines());
        }
        list = inside;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Keys {
    kept: TermId,
    item: TermId,
}

/// All that decides what an iteration does.
#[derive(Clone, Copy)]
struct Case<'a> {
    keys: Keys,
    /// Of the item's key against the kept one. `None` if either is no number.
    order: Option<Ordering>,
    is_empty: bool,
    conditions: &'a BTreeMap<TermId, bool>,
}

/// Why a value cannot be worked out in some case.
enum Stuck {
    /// It depends on this condition, which does not depend on the kept item.
    On(TermId),
    Hopeless,
}

#[derive(Default)]
struct Verdict {
    rule: Option<Rule>,
    takes_unordered: bool,
    /// Whether it may depend on the kept item that the iteration panics.
    may_fail: bool,
}

struct Judge<'a> {
    iteration: &'a Iteration,
    influenced: &'a BTreeSet<Name>,
    values: &'a [VarId],
    emptiness: Option<Emptiness>,
}

impl Judge<'_> {
    fn depends_on_kept(&self, id: TermId) -> bool {
        self.iteration.terms.any(id, |term| term.var().is_some_and(|var| self.influenced.contains(&Name::Var(var))))
    }

    /// The pairs that the iteration compares.
    fn keys(&self) -> BTreeSet<Keys> {
        let terms = &self.iteration.terms;
        let compared = |id: TermId| {
            let Term::Op { op: Op::Lt | Op::Le, args, .. } = &terms[id] else { return None };
            match [args[0], args[1]].map(|side| self.depends_on_kept(side)) {
                [true, false] => Some(Keys { kept: args[0], item: args[1] }),
                [false, true] => Some(Keys { kept: args[1], item: args[0] }),
                _ => None,
            }
        };
        terms.within(self.iteration.end_of(self.values[0])).into_iter().filter_map(compared).collect()
    }

    fn verdict(&self, keys: Keys) -> Option<Verdict> {
        let (mut verdict, mut open) = (Verdict::default(), vec![BTreeMap::new()]);
        while let Some(conditions) = open.pop() {
            match self.judge(Case { keys, order: None, is_empty: false, conditions: &conditions }, &mut verdict) {
                Ok(()) => {}
                Err(Stuck::On(condition)) if conditions.len() < MOST_CONDITIONS => {
                    let with = |holds: bool| conditions.clone().into_iter().chain([(condition, holds)]).collect();
                    open.extend([with(false), with(true)]);
                }
                Err(_) => return None,
            }
        }
        Some(verdict).filter(|verdict| verdict.rule.is_some())
    }

    /// Goes through all cases with these conditions.
    fn judge(&self, base: Case<'_>, verdict: &mut Verdict) -> Result<(), Stuck> {
        let with_order = |order| Case { order, ..base };
        let ordered = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(Some).map(with_order);
        let unordered = self.iteration.terms.ty(base.keys.kept).is_float().then(|| with_order(None));
        let empty = ordered.iter().chain(&unordered).filter(|_| self.emptiness.is_some());
        let empty: Vec<Case> = empty.map(|&case| Case { is_empty: true, ..case }).collect();
        let all_taken = |cases: &[Case]| cases.iter().map(|&case| self.taken(case)).collect::<Result<Vec<_>, _>>();
        let (if_ordered, if_empty) = (all_taken(&ordered)?, all_taken(&empty)?);
        let if_unordered = unordered.map_or(Ok(None), |case| self.taken(case))?;
        verdict.takes_unordered |= if_unordered.is_some();
        verdict.may_fail |= ordered.iter().chain(&empty).any(|&case| self.may_fail(case));

        let Some(item) = if_ordered.iter().chain(&if_empty).flatten().next() else { return Ok(()) };
        let rule = Rule { takes_greater: if_ordered[2].is_some(), takes_equal: if_ordered[1].is_some() };
        let is_sound = if_ordered[0].is_some() != rule.takes_greater
            && if_ordered.iter().flatten().all(|other| other == item)
            && if_empty.iter().all(|other| other.as_ref() == Some(item))
            && self.becomes(base.keys.kept, base.keys.item, item)
            && *verdict.rule.get_or_insert(rule) == rule;
        if is_sound { Ok(()) } else { Err(Stuck::Hopeless) }
    }

    /// The new values of the variables, or `None` if all keep their old ones.
    fn taken(&self, case: Case<'_>) -> Result<Option<Vec<TermId>>, Stuck> {
        let ends = self.values.iter().map(|&var| self.chosen(self.iteration.end_of(var), case));
        let ends = ends.collect::<Result<Vec<_>, _>>()?;
        let are_kept = ends.iter().zip(self.values).all(|(&end, &var)| self.iteration.terms[end] == Term::Start(var));
        if !are_kept && ends.iter().any(|&end| self.depends_on_kept(end)) {
            return Err(Stuck::Hopeless);
        }
        if let Some((flag, if_empty)) = self.emptiness
            && (self.holds(self.iteration.end_of(flag), case)? == if_empty) != (are_kept && case.is_empty)
        {
            return Err(Stuck::Hopeless);
        }
        Ok((!are_kept).then_some(ends))
    }

    /// Follows the choices that lead to some value which depends on the kept item.
    fn chosen(&self, id: TermId, case: Case<'_>) -> Result<TermId, Stuck> {
        match self.iteration.terms[id] {
            Term::Choice([condition, then, otherwise]) if self.depends_on_kept(id) => {
                self.chosen(if self.holds(condition, case)? { then } else { otherwise }, case)
            }
            _ => Ok(id),
        }
    }

    fn holds(&self, id: TermId, case: Case<'_>) -> Result<bool, Stuck> {
        Ok(self.constant(id, case)?.bits() != 0)
    }

    fn constant(&self, id: TermId, case: Case<'_>) -> Result<Const, Stuck> {
        let (terms, Keys { kept, item }) = (&self.iteration.terms, case.keys);
        match (&terms[id], self.emptiness) {
            (&Term::Fixed(Operand::Const(value)), _) => Ok(value),
            (&Term::Start(var), Some((flag, if_empty))) if var == flag => Ok((case.is_empty == if_empty).into()),
            _ if terms.ty(id) == Scalar::Bool && !self.depends_on_kept(id) => {
                case.conditions.get(&id).map(|&holds| holds.into()).ok_or(Stuck::On(id))
            }
            (Term::Op { op: op @ (Op::Lt | Op::Le | Op::Eq | Op::Ne), args, .. }, _)
                if *args == [item, kept] || *args == [kept, item] =>
            {
                let order = case.order.map(|order| if args[0] == item { order } else { order.reverse() });
                let holds = match op {
                    Op::Lt => order.is_some_and(Ordering::is_lt),
                    Op::Le => order.is_some_and(Ordering::is_le),
                    _ => order.is_some_and(Ordering::is_eq) == (*op == Op::Eq),
                };
                Ok(holds.into())
            }
            (Term::Op { op, args, checked }, _) => {
                let args = args.iter().map(|&arg| self.constant(arg, case)).collect::<Result<Vec<_>, _>>()?;
                op.evaluate(&args, terms.ty(id), *checked).ok_or(Stuck::Hopeless)
            }
            (&Term::Choice([condition, then, otherwise]), _) => {
                self.constant(if self.holds(condition, case)? { then } else { otherwise }, case)
            }
            _ => Err(Stuck::Hopeless),
        }
    }

    fn may_fail(&self, case: Case<'_>) -> bool {
        self.iteration.failures.iter().any(|failure| {
            let mut inputs = failure.path.iter().map(|&(condition, _)| condition).chain([failure.term]);
            let is_ruled_out =
                |&(condition, wanted): &(TermId, bool)| self.holds(condition, case).ok() == Some(!wanted);
            let is_operation = matches!(self.iteration.terms[failure.term], Term::Op { checked: true, .. });
            inputs.any(|input| self.depends_on_kept(input))
                && !failure.path.iter().any(is_ruled_out)
                && !self.constant(failure.term, case).is_ok_and(|value| is_operation || value.bits() != 0)
        })
    }

    /// Whether `before` is `after` once the variables have these new values.
    fn becomes(&self, before: TermId, after: TermId, new_values: &[TermId]) -> bool {
        let terms = &self.iteration.terms;
        let is_alike = match (&terms[before], &terms[after]) {
            (Term::Start(var), _) if self.values.contains(var) => {
                return self.values.iter().zip(new_values).any(|pair| pair == (var, &after));
            }
            _ if !self.depends_on_kept(before) => return before == after,
            (Term::Op { op, .. }, Term::Op { op: other, .. }) => op == other && terms.ty(before) == terms.ty(after),
            (Term::Load { array, .. }, Term::Load { array: other, .. }) => array == other,
            (Term::Choice(_), Term::Choice(_)) => true,
            _ => false,
        };
        let mut parts = terms[before].parts().iter().zip(terms[after].parts());
        is_alike
            && terms.is_shorter_than(before, MOST_INSTRUCTIONS_OF_A_KEY)
            && parts.all(|(&before, &after)| self.becomes(before, after, new_values))
    }
}
