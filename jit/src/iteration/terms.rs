//! The values in one iteration of a loop, as formulas. Equal formulas have one number.

use crate::ir::{ArrayId, Op, Operand, Scalar, VarId, Writer};
use offload_descriptor::{IndexVec, ids};
use std::collections::{BTreeMap, BTreeSet};

ids! {
    /// A formula. Its parts have lower numbers.
    TermId,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// A constant, a length, or a variable that the loop does not set.
    Fixed(Operand),
    Counter,
    /// What a variable holds when the iteration starts.
    Start(VarId),
    Op {
        op: Op,
        args: Vec<TermId>,
        checked: bool,
    },
    /// From an array that the loop does not write.
    Load {
        array: ArrayId,
        index: Vec<TermId>,
    },
    /// A condition, and the value if that holds and if it does not.
    Choice([TermId; 3]),
    InnerCounter {
        var: VarId,
        bounds: Vec<TermId>,
    },
    /// Some value of a variable, as after an inner loop or a load of what the loop writes.
    Unknown {
        var: VarId,
        number: usize,
    },
}

#[derive(Default)]
pub struct Terms {
    list: IndexVec<TermId, (Term, Scalar)>,
    ids: BTreeMap<(Term, Scalar), TermId>,
}

impl Term {
    pub fn parts(&self) -> &[TermId] {
        match self {
            Self::Op { args: parts, .. }
            | Self::Load { index: parts, .. }
            | Self::InnerCounter { bounds: parts, .. } => parts,
            Self::Choice(parts) => parts,
            Self::Fixed(_) | Self::Counter | Self::Start(_) | Self::Unknown { .. } => &[],
        }
    }

    /// The variable that it stands for, if it is no formula of others.
    pub fn var(&self) -> Option<VarId> {
        match *self {
            Self::Fixed(Operand::Var(var))
            | Self::Start(var)
            | Self::InnerCounter { var, .. }
            | Self::Unknown { var, .. } => Some(var),
            _ => None,
        }
    }

    /// Whether it differs between iterations even if its parts do not.
    pub fn varies(&self) -> bool {
        matches!(self, Self::Counter | Self::Start(_) | Self::InnerCounter { .. } | Self::Unknown { .. })
    }
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.list[id].0
    }
}

impl Terms {
    pub(super) fn intern(&mut self, term: Term, ty: Scalar) -> TermId {
        *self.ids.entry((term, ty)).or_insert_with_key(|entry| self.list.push(entry.clone()))
    }

    pub(super) fn choice(&mut self, condition: TermId, then: TermId, otherwise: TermId) -> TermId {
        if then == otherwise { then } else { self.intern(Term::Choice([condition, then, otherwise]), self.ty(then)) }
    }

    pub(super) fn count(&self) -> usize {
        self.list.len()
    }

    pub fn ty(&self, id: TermId) -> Scalar {
        self.list[id].1
    }

    /// A term and all that it is made of.
    pub fn within(&self, id: TermId) -> BTreeSet<TermId> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![id]);
        while let Some(next) = waiting.pop() {
            if found.insert(next) {
                waiting.extend(self[next].parts());
            }
        }
        found
    }

    /// Whether the term, or anything that it is made of, passes `test`.
    pub fn any(&self, id: TermId, test: impl Fn(&Term) -> bool) -> bool {
        self.within(id).into_iter().any(|part| test(&self[part]))
    }

    pub fn is_invariant(&self, id: TermId) -> bool {
        !self.any(id, Term::varies)
    }

    /// Writes the code that works a term out. `varying` gives the value of each part that [`Term::varies`].
    pub fn write(&self, id: TermId, writer: &mut Writer<'_>, varying: &dyn Fn(&Term) -> Operand) -> Operand {
        self.write_unless_known(id, writer, varying, &mut BTreeMap::new())
    }

    fn write_unless_known(
        &self,
        id: TermId,
        writer: &mut Writer<'_>,
        varying: &dyn Fn(&Term) -> Operand,
        known: &mut BTreeMap<TermId, Operand>,
    ) -> Operand {
        if let Some(value) = known.get(&id) {
            return value.clone();
        }
        let mut all = |parts: &[TermId]| -> Vec<Operand> {
            parts.iter().map(|&part| self.write_unless_known(part, writer, varying, known)).collect()
        };
        let value = match &self[id] {
            Term::Fixed(operand) => operand.clone(),
            Term::Op { op, args, checked } => {
                let args = all(args);
                // The branch that has kept a division safe is not a part of its term.
                let is_division = matches!(op, Op::Div | Op::Rem) && op.may_panic(self.ty(id));
                writer.op(*op, &args.iter().collect::<Vec<_>>(), self.ty(id), *checked || is_division)
            }
            Term::Load { array, index } => {
                let index = all(index);
                writer.load(*array, &index)
            }
            &Term::Choice([condition, then, otherwise]) => {
                let (condition, chosen) = (all(&[condition]).remove(0), writer.region.new_var("", self.ty(id)));
                let [then, otherwise] = [then, otherwise].map(|arm| {
                    writer.apart(|writer| {
                        let value = self.write_unless_known(arm, writer, varying, &mut known.clone());
                        writer.set(chosen, &value);
                    })
                });
                writer.branch(&condition, then, otherwise);
                writer.get(chosen)
            }
            other => varying(other),
        };
        known.insert(id, value.clone());
        value
    }

    /// Whether [`Self::write`] writes at most so many instructions. Each arm of a choice gets its own.
    pub fn is_shorter_than(&self, id: TermId, most: usize) -> bool {
        let parts = self.within(id);
        let choices = parts.iter().filter(|&&part| matches!(self[part], Term::Choice(_))).count();
        parts.len().saturating_mul(1 << choices.min(16)) <= most
    }
}
