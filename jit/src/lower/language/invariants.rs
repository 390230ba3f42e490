//! A first guess at which numbers are invariant or affine, for the choices that must precede the symbolic pass:
//! the length of a buffer must be worked out before any loop, and a loop is best given an affine bound.
//!
//! The guess takes wrapping arithmetic for exact, so what relies on it is checked as the region runs.

use super::emit::{integer, size};
use super::value::Number;
use super::{Lowerer, Result};
use crate::ir::{ArrayId, BufferId, CheckKind, Element, Inst, Op, Operand, ParamId, Poly, Scalar, Storage, VarId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Invariants {
    /// Code that runs before the region's own.
    pub prologue: Vec<Inst>,
    /// The prologue reads these, which is right only if the region does not write them.
    pub assumed_unwritten: BTreeSet<BufferId>,
    origins: BTreeMap<VarId, Origin>,
    /// Here a parameter is an index into `leaves`, and a counter is anything affine.
    polys: BTreeMap<VarId, Poly>,
    leaves: BTreeMap<Leaf, ParamId>,
    upper_bounds: BTreeMap<VarId, Number>,
    /// The numbers whose bounds are far too high for a loop to run up to.
    loosely_bound: BTreeSet<VarId>,
    /// The sums, differences, products and casts that may have wrapped.
    wrapping: BTreeSet<VarId>,
    /// The numbers that are worked out from a counter, though that may cancel.
    from_counters: BTreeSet<VarId>,
    /// Of those, the ones in which something that varies may have wrapped on the way.
    doubtful: BTreeSet<VarId>,
    /// The numbers and variables that depend on an element which differs from one iteration to another.
    from_data: BTreeSet<VarId>,
}

#[derive(Clone)]
enum Origin {
    Operation(Op, Vec<Number>),
    Load(Element),
}

/// An invariant that is not a sum or a product.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Leaf {
    Operand(Operand),
    Operation(Op, Vec<Poly>),
    Load(ArrayId, Vec<Poly>),
}

fn is_among(number: &Number, vars: &BTreeSet<VarId>) -> bool {
    matches!(number.operand, Operand::Var(var) if vars.contains(&var))
}

fn is_affine(poly: &Poly) -> bool {
    poly.split_invariant().0.degree() <= 1
}

impl Invariants {
    fn leaf(&mut self, leaf: Leaf) -> Poly {
        let next = ParamId::new(self.leaves.len());
        Poly::param(*self.leaves.entry(leaf).or_insert(next))
    }

    fn poly(&mut self, operand: &Operand) -> Option<Poly> {
        match operand {
            Operand::Var(var) => self.polys.get(var).cloned(),
            Operand::Const(value) if !value.ty.is_float() => Some(value.as_integer().into()),
            other => Some(self.leaf(Leaf::Operand(other.clone()))),
        }
    }

    pub fn is_from_data(&self, number: &Number) -> bool {
        is_among(number, &self.from_data)
    }

    /// Notes that a variable gets its value from these.
    pub fn note_sources(&mut self, var: VarId, sources: &[&Number]) {
        if sources.iter().any(|source| self.is_from_data(source)) {
            self.from_data.insert(var);
        }
    }

    pub fn note_counter(&mut self, counter: VarId) {
        self.polys.insert(counter, Poly::counter(counter));
        self.from_counters.insert(counter);
    }

    /// For the result of an unchecked operation that cannot wrap.
    pub fn note_exact(&mut self, number: &Number) {
        if let Operand::Var(var) = number.operand {
            self.wrapping.remove(&var);
        }
    }

    pub fn note_upper_bound(&mut self, number: &Number, bound: Number) {
        if let Operand::Var(var) = number.operand {
            self.upper_bounds.insert(var, bound);
        }
    }

    pub fn note_loose_bound(&mut self, number: &Number, bound: Number) {
        self.note_upper_bound(number, bound);
        if let Operand::Var(var) = number.operand {
            self.loosely_bound.insert(var);
        }
    }

    pub fn note_operation(&mut self, var: VarId, op: Op, args: &[&Number], ty: Scalar, checked: bool) {
        self.origins.insert(var, Origin::Operation(op, args.iter().map(|&arg| arg.clone()).collect()));
        self.note_sources(var, args);
        if args.iter().any(|arg| is_among(arg, &self.loosely_bound)) {
            self.loosely_bound.insert(var);
        }
        let from = args[0].ty;
        let widens = op == Op::Cast && ty.is_integer() && ty.holds(from.least()) && ty.holds(from.greatest());
        let may_wrap = op.fails_on_overflow() && !checked && !widens;
        if may_wrap {
            self.wrapping.insert(var);
        }
        if args.iter().any(|arg| is_among(arg, &self.from_counters)) {
            self.from_counters.insert(var);
            if may_wrap || args.iter().any(|arg| is_among(arg, &self.doubtful)) {
                self.doubtful.insert(var);
            }
        }
        let Some(polys) = args.iter().map(|arg| self.poly(&arg.operand)).collect::<Option<Vec<Poly>>>() else { return };
        let on_integers = from.is_integer() && ty.is_integer();
        let poly = match (op, &polys[..]) {
            (Op::Add, [x, y]) if on_integers => x.clone() + y,
            (Op::Sub, [x, y]) if on_integers => x.clone() - y,
            (Op::Mul, [x, y]) if on_integers => x.clone() * y,
            (Op::Copy | Op::Cast, [x]) if on_integers => x.clone(),
            _ if polys.iter().all(Poly::is_invariant) => self.leaf(Leaf::Operation(op, polys)),
            (Op::Min | Op::Max, [x, y]) if is_affine(x) && is_affine(y) => Poly::counter(var),
            (Op::Div | Op::Rem, [x, y]) if is_affine(x) && y.as_constant().is_some() => Poly::counter(var),
            _ => return,
        };
        if poly.is_small() {
            self.polys.insert(var, poly);
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn note_load(&mut self, var: VarId, from: &Element) {
        let is_captured = self.region.buffers[self.region.arrays[from.array].buffer].storage != Storage::Local;
        let index: Option<Vec<Poly>> =
            from.index.iter().map(|at| self.invariants.poly(at).filter(Poly::is_invariant)).collect();
        if index.is_none() {
            self.invariants.from_data.insert(var);
        }
        if let Some(index) = index.filter(|_| is_captured) {
            let poly = self.invariants.leaf(Leaf::Load(from.array, index));
            self.invariants.polys.insert(var, poly);
            self.invariants.origins.insert(var, Origin::Load(from.clone()));
            for vars in [&mut self.invariants.from_counters, &mut self.invariants.doubtful] {
                if from.index.iter().any(|at| matches!(at, Operand::Var(at) if vars.contains(at))) {
                    vars.insert(var);
                }
            }
        }
    }

    pub fn is_affine(&mut self, number: &Number) -> bool {
        self.invariants.poly(&number.operand).is_some_and(|poly| is_affine(&poly))
    }

    /// The same number, computed in the prologue, if it is invariant.
    fn hoisted(&mut self, number: &Number) -> Option<Number> {
        self.invariants.poly(&number.operand).filter(Poly::is_invariant)?;
        let hoisted = self.in_prologue(|this| this.recomputed(&number.operand, number.ty))?;
        if is_among(number, &self.invariants.from_counters) {
            self.check_that(number, Op::Eq, &hoisted, CheckKind::Assumption);
            // The check above does not run in a loop whose count is negative.
            self.in_prologue(|this| this.check_that(&hoisted, Op::Le, &size(i64::MAX as u64), CheckKind::Assumption));
        }
        Some(hoisted)
    }

    pub(super) fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let code = std::mem::replace(&mut self.code, std::mem::take(&mut self.invariants.prologue));
        let result = write(self);
        self.invariants.prologue = std::mem::replace(&mut self.code, code);
        result
    }

    /// Counters cancel in an invariant, as in `(i + 1) * m - i * m`, so each can be taken as zero.
    fn recomputed(&mut self, operand: &Operand, ty: Scalar) -> Option<Number> {
        let Operand::Var(var) = *operand else { return Some(Number::new(operand.clone(), ty)) };
        if self.invariants.polys.get(&var) == Some(&Poly::counter(var)) {
            return Some(integer(ty, 0));
        }
        match self.invariants.origins.get(&var)?.clone() {
            Origin::Operation(op, args) => {
                let args: Vec<Number> =
                    args.iter().map(|arg| self.recomputed(&arg.operand, arg.ty)).collect::<Option<_>>()?;
                Some(self.emit(op, &args.iter().collect::<Vec<_>>(), ty, false))
            }
            Origin::Load(from) => {
                let index = from
                    .index
                    .iter()
                    .map(|at| Some(self.recomputed(at, Scalar::U64)?.operand))
                    .collect::<Option<_>>()?;
                let (var, from) = (self.region.new_var("", ty), Element { index, ..from });
                self.invariants.assumed_unwritten.insert(self.region.arrays[from.array].buffer);
                self.note_load(var, &from);
                self.code.push(Inst::Load { var, from });
                Some(Number::new(Operand::Var(var), ty))
            }
        }
    }

    /// A number that passes `accept` and is not below `number`, a size.
    fn bound(&mut self, number: &Number, accept: fn(&mut Self, &Number) -> bool) -> Option<Number> {
        if accept(self, number) {
            return Some(number.clone());
        }
        let Operand::Var(var) = number.operand else { return None };
        if let Some(bound) = self.invariants.upper_bounds.get(&var) {
            return Some(bound.clone());
        }
        let Origin::Operation(op, args) = self.invariants.origins.get(&var)?.clone() else { return None };
        match (op, &args[..]) {
            (Op::Min, [x, y]) => match (self.bound(x, accept), self.bound(y, accept)) {
                (Some(x), Some(y)) => Some(self.apply(Op::Min, &x, &y)),
                (x, y) => x.or(y),
            },
            (Op::Add | Op::Max | Op::Div, [x, y])
                if accept(self, y) && (op != Op::Div || y.as_constant().is_some()) =>
            {
                let x = self.bound(x, accept)?;
                Some(self.apply(op, &x, y))
            }
            // A difference that wraps is larger than any bound on its parts.
            (Op::Sub, [x, y]) if !self.invariants.wrapping.contains(&var) && accept(self, y) => {
                self.bound(x, accept).map(|x| self.excess(&x, y))
            }
            _ => None,
        }
    }

    pub(super) fn affine_bound(&mut self, number: &Number) -> Option<Number> {
        if is_among(number, &self.invariants.loosely_bound) { None } else { self.bound(number, Self::is_affine) }
    }

    /// A length for a buffer that must hold `count` elements.
    pub fn capacity(&mut self, count: &Number) -> Result<Number> {
        match self.bound(count, Self::is_invariant).and_then(|bound| self.hoisted(&bound)) {
            Some(capacity) => Ok(capacity),
            None => self.unsupported("a `Vec` whose length is not known before the region"),
        }
    }

    pub fn is_invariant(&mut self, number: &Number) -> bool {
        self.invariants.poly(&number.operand).is_some_and(|poly| poly.is_invariant())
    }

    /// As [`Self::is_invariant`], for a number that no check could catch varying.
    pub(super) fn is_surely_invariant(&mut self, number: &Number) -> bool {
        self.is_invariant(number) && !is_among(number, &self.invariants.doubtful)
    }

    /// A guess at whether two numbers are equal.
    pub(super) fn look_equal(&mut self, first: &Number, second: &Number) -> bool {
        let [first, second] = [first, second].map(|number| self.invariants.poly(&number.operand));
        first.is_some() && first == second
    }
}
