//! Variables that keep the best item so far: `if x[i] > best { best = x[i]; place = i }`, and all that means the same.
//!
//! No one spelling is looked for. The iteration is worked out for each way in which an item's *key* can compare with the kept
//! one's. It must either leave all variables alone, or give them values that do not depend on their old ones.
//! A second key may break the ties of the first, as in a comparison of tuples.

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
    rule: Rule,
    /// The variables, and all that depends on them.
    pub influenced: BTreeSet<Name>,
    /// Whether anything but the variables themselves needs the best item so far.
    pub is_observed: bool,
    /// A float that is no number would be taken. That is not associative, so there must be none.
    pub takes_unordered: bool,
    /// An item may be taken without a look at one of its keys, which must then be a number.
    pub takes_unseen: bool,
    iteration: Iteration,
    /// Of the kept item. Each breaks the ties of those before it.
    keys: Vec<TermId>,
}

/// Which items replace the kept one.
#[derive(Clone, PartialEq, Eq)]
struct Rule {
    /// For each key.
    takes_greater: Vec<bool>,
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
        let (keys, verdict) =
            judge.keys().into_iter().find_map(|keys| judge.verdict(&keys).map(|verdict| (keys, verdict)))?;
        let keys: Vec<TermId> = keys.iter().map(|key| key.kept).collect();

        let (assigned, written) = (ir::assigned(slice::from_ref(subject.inst)), ir::written(&subject.repeat.body));
        let is_of_the_loop = |term: &Term| match term {
            Term::Start(var) => !values.contains(var),
            Term::Load { array, .. } => written.contains(array),
            other => other.varies() || other.var().is_some_and(|var| assigned.contains(&var)),
        };
        let terms = &iteration.terms;
        if keys
            .iter()
            .any(|&key| terms.any(key, is_of_the_loop) || !terms.is_shorter_than(key, MOST_INSTRUCTIONS_OF_A_KEY))
        {
            return None;
        }
        let escaping = &Mentions::of(&subject.repeat.body).shared_by(body, region) | subject.shared;
        let is_own = |name: &Name| matches!(name, Name::Var(var) if vars.contains(var));
        Some(Self {
            is_observed: verdict.may_fail || !influenced.intersection(&escaping).all(is_own),
            takes_unseen: (emptiness.is_some() || keys.len() > 1) && keys.iter().any(|&key| terms.ty(key).is_float()),
            takes_unordered: verdict.takes_unordered,
            rule: verdict.rule?,
            vars,
            influenced,
            iteration,
            keys,
        })
    }

    pub fn key_types(&self) -> impl Iterator<Item = Scalar> {
        self.keys.iter().map(|&key| self.iteration.terms.ty(key))
    }

    /// The keys of the item that the variables hold.
    pub fn write_keys(&self, writer: &mut Writer<'_>) -> Vec<Operand> {
        let now = |term: &Term| Operand::Var(term.var().expect("only variables vary"));
        self.keys.iter().map(|&key| self.iteration.terms.write(key, writer, &now)).collect()
    }

    /// Whether an item with the `later` keys replaces one with the `earlier`.
    pub fn write_rule(&self, earlier: &[Operand], later: &[Operand], writer: &mut Writer<'_>) -> Operand {
        let keys = self.rule.takes_greater.iter().zip(earlier.iter().zip(later));
        keys.rev().fold(self.rule.takes_equal.into(), |on_a_tie: Operand, (&takes_greater, (earlier, later))| {
            let (less, greater) = if takes_greater { (earlier, later) } else { (later, earlier) };
            let (is_tie, is_better) = (writer.test(Op::Eq, less, greater), writer.test(Op::Lt, less, greater));
            writer.select(&is_tie, &on_a_tie, &is_better)
        })
    }
}

impl Rule {
    /// `orders`: of an item's keys against the kept ones.
    fn takes(&self, orders: &[Option<Ordering>]) -> bool {
        let deciding = orders.iter().zip(&self.takes_greater).find(|(order, _)| **order != Some(Ordering::Equal));
        deciding
            .map_or(self.takes_equal, |(order, takes_greater)| (*order == Some(Ordering::Greater)) == *takes_greater)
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
    keys: &'a [Keys],
    /// Of each of the item's keys against the kept one. `None` if either is no number.
    orders: [Option<Ordering>; 2],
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

    /// The lists of one or two pairs that the iteration compares.
    fn keys(&self) -> Vec<Vec<Keys>> {
        let terms = &self.iteration.terms;
        let compared = |id: TermId| {
            let Term::Op { op: Op::Lt | Op::Le, args, .. } = &terms[id] else { return None };
            match [args[0], args[1]].map(|side| self.depends_on_kept(side)) {
                [true, false] => Some(Keys { kept: args[0], item: args[1] }),
                [false, true] => Some(Keys { kept: args[1], item: args[0] }),
                _ => None,
            }
        };
        let all: BTreeSet<Keys> =
            terms.within(self.iteration.end_of(self.values[0])).into_iter().filter_map(compared).collect();
        let few = all.iter().copied().take(MOST_CONDITIONS);
        let with_second =
            |first: Keys| few.clone().filter(move |second| *second != first).map(move |second| vec![first, second]);
        all.iter().map(|&only| vec![only]).chain(few.clone().flat_map(with_second)).collect()
    }

    fn verdict(&self, keys: &[Keys]) -> Option<Verdict> {
        let (mut verdict, mut open) = (Verdict::default(), vec![BTreeMap::new()]);
        while let Some(conditions) = open.pop() {
            match self.judge(Case { keys, orders: [None; 2], is_empty: false, conditions: &conditions }, &mut verdict) {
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
        const TIE: Option<Ordering> = Some(Ordering::Equal);
        let orders_of = |at: usize| match base.keys.get(at).map(|keys| self.iteration.terms.ty(keys.kept).is_float()) {
            Some(is_float) => [Some(Ordering::Less), TIE, Some(Ordering::Greater)]
                .into_iter()
                .chain(is_float.then_some(None))
                .collect(),
            None => vec![TIE],
        };
        let all =
            orders_of(0).into_iter().flat_map(|first| orders_of(1).into_iter().map(move |second| [first, second]));
        let all: Vec<Case> = all.map(|orders| Case { orders, ..base }).collect();
        let (ordered, unordered): (Vec<Case>, Vec<Case>) = all.iter().partition(|case| !case.orders.contains(&None));
        let empty = all.iter().filter(|_| self.emptiness.is_some());
        let empty: Vec<Case> = empty.map(|&case| Case { is_empty: true, ..case }).collect();
        let all_taken = |cases: &[Case]| cases.iter().map(|&case| self.taken(case)).collect::<Result<Vec<_>, _>>();
        let (if_ordered, if_empty) = (all_taken(&ordered)?, all_taken(&empty)?);
        verdict.takes_unordered |= all_taken(&unordered)?.iter().any(Option::is_some);
        verdict.may_fail |= ordered.iter().chain(&empty).any(|&case| self.may_fail(case));

        let Some(item) = if_ordered.iter().chain(&if_empty).flatten().next() else { return Ok(()) };
        let outcomes = ordered.iter().zip(&if_ordered).map(|(case, taken)| (case.orders, taken.is_some()));
        let is_taken = |orders| outcomes.clone().any(|outcome| outcome == (orders, true));
        let greater = [[Some(Ordering::Greater), TIE], [TIE, Some(Ordering::Greater)]];
        let takes_greater = greater[..base.keys.len()].iter().map(|&orders| is_taken(orders)).collect();
        let rule = Rule { takes_greater, takes_equal: is_taken([TIE; 2]) };
        let is_sound = outcomes.clone().all(|(orders, is_taken)| rule.takes(&orders) == is_taken)
            && if_ordered.iter().flatten().all(|other| other == item)
            && if_empty.iter().all(|other| other.as_ref() == Some(item))
            && base.keys.iter().all(|keys| self.becomes(keys.kept, keys.item, item))
            && *verdict.rule.get_or_insert_with(|| rule.clone()) == rule;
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
        let terms = &self.iteration.terms;
        let order_of = |args: &[TermId]| {
            case.keys.iter().zip(case.orders).find_map(|(&Keys { kept, item }, order)| {
                if args == [item, kept] {
                    Some(order)
                } else {
                    (args == [kept, item]).then(|| order.map(Ordering::reverse))
                }
            })
        };
        match (&terms[id], self.emptiness) {
            (&Term::Fixed(Operand::Const(value)), _) => Ok(value),
            (&Term::Start(var), Some((flag, if_empty))) if var == flag => Ok((case.is_empty == if_empty).into()),
            _ if terms.ty(id) == Scalar::Bool && !self.depends_on_kept(id) => {
                case.conditions.get(&id).map(|&holds| holds.into()).ok_or(Stuck::On(id))
            }
            (Term::Op { op: op @ (Op::Lt | Op::Le | Op::Eq | Op::Ne), args, .. }, _) if order_of(args).is_some() => {
                let order = order_of(args).flatten();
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
