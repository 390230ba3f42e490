//! A first guess at which numbers are invariant or affine, for the choices that must precede the symbolic pass:
//! the length of a buffer must be worked out before any loop, and a loop is best given an affine bound.

use super::value::Number;
use super::{Lowerer, Result};
use crate::ir::{ArrayId, BufferId, Element, Inst, Op, Operand, ParamId, Poly, Scalar, Storage, VarId};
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

    pub fn note_counter(&mut self, counter: VarId) {
        self.polys.insert(counter, Poly::counter(counter));
    }

    pub fn note_upper_bound(&mut self, number: &Number, bound: Number) {
        if let Operand::Var(var) = number.operand {
            self.upper_bounds.insert(var, bound);
        }
    }

    pub fn note_operation(&mut self, var: VarId, op: Op, args: &[&Number]) {
        self.origins.insert(var, Origin::Operation(op, args.iter().map(|&arg| arg.clone()).collect()));
        let Some(polys) = args.iter().map(|arg| self.poly(&arg.operand)).collect::<Option<Vec<Poly>>>() else { return };
        let on_integers = args[0].ty.is_integer();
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
        if let Some(index) = index.filter(|_| is_captured) {
            let poly = self.invariants.leaf(Leaf::Load(from.array, index));
            self.invariants.polys.insert(var, poly);
            self.invariants.origins.insert(var, Origin::Load(from.clone()));
        }
    }

    pub(super) fn is_affine(&mut self, number: &Number) -> bool {
        self.invariants.poly(&number.operand).is_some_and(|poly| is_affine(&poly))
    }

    /// The same number, computed in the prologue, if it is invariant.
    pub(super) fn hoisted(&mut self, number: &Number) -> Option<Number> {
        self.invariants.poly(&number.operand).filter(Poly::is_invariant)?;
        let code = std::mem::replace(&mut self.code, std::mem::take(&mut self.invariants.prologue));
        let hoisted = self.recomputed(&number.operand, number.ty);
        self.invariants.prologue = std::mem::replace(&mut self.code, code);
        hoisted
    }

    /// Counters cancel in an invariant, as in `(i + 1) * m - i * m`, so each can be taken as zero.
    fn recomputed(&mut self, operand: &Operand, ty: Scalar) -> Option<Number> {
        let Operand::Var(var) = *operand else { return Some(Number { operand: operand.clone(), ty }) };
        if self.invariants.polys.get(&var) == Some(&Poly::counter(var)) {
            return Some(super::emit::integer(ty, 0));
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
                Some(Number { operand: Operand::Var(var), ty })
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
            (Op::Sub, [x, y]) if accept(self, y) => self.bound(x, accept).map(|x| self.excess(&x, y)),
            _ => None,
        }
    }

    pub(super) fn affine_bound(&mut self, number: &Number) -> Option<Number> {
        self.bound(number, Self::is_affine)
    }

    /// A length for a buffer that must hold `count` elements.
    pub(super) fn capacity(&mut self, count: &Number) -> Result<Number> {
        match self.bound(count, Self::is_invariant).and_then(|bound| self.hoisted(&bound)) {
            Some(capacity) => Ok(capacity),
            None => self.unsupported("a `Vec` whose length is not known before the region"),
        }
    }

    pub(super) fn is_invariant(&mut self, number: &Number) -> bool {
        self.invariants.poly(&number.operand).is_some_and(|poly| poly.is_invariant())
    }
}
