//! Which variables and arrays a piece of a region has in common with the rest.

use crate::ir::{self, ArrayId, Inst, LabelId, Region, VarId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Var(VarId),
    Array(ArrayId),
    Label(LabelId),
}

/// How often the whole region names each variable and array.
#[derive(Clone, Debug, Default)]
pub struct Mentions(BTreeMap<Name, usize>);

impl Mentions {
    pub fn of(body: &[Inst]) -> Self {
        let mut counts = BTreeMap::new();
        ir::walk(body, &mut |inst| {
            let array = inst.element().map(|element| Name::Array(element.array));
            for name in inst.reads().chain(inst.defines()).map(Name::Var).chain(array) {
                *counts.entry(name).or_default() += 1;
            }
        });
        Self(counts)
    }

    /// Notes that some code of the region has made way for other code.
    pub fn replace(&mut self, old: &[Inst], new: &[Inst]) {
        Self::of(new).0.into_iter().for_each(|(name, count)| *self.0.entry(name).or_default() += count);
        Self::of(old).0.into_iter().for_each(|(name, count)| *self.0.entry(name).or_default() -= count);
    }

    /// What `part` names that outlasts it: captured arrays, and all that other code of the region names too.
    pub fn shared_by(&self, part: &[Inst], region: &Region) -> BTreeSet<Name> {
        let is_shared = |&(name, count): &(Name, usize)| {
            matches!(name, Name::Array(array) if !region.is_local(array))
                || self.0.get(&name).is_some_and(|&all| all > count)
        };
        Self::of(part).0.into_iter().filter(is_shared).map(|(name, _)| name).collect()
    }
}

/// What happens first to a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// On some path.
    Read,
    /// On every path.
    Set,
}

pub fn first_use(body: &[Inst], var: VarId) -> Option<Use> {
    let mut may_have_left = false;
    body.iter().find_map(|inst| {
        let inside: Vec<Option<Use>> = inst.bodies().into_iter().map(|inside| first_use(inside, var)).collect();
        if inst.reads().any(|read| read == var) || inside.contains(&Some(Use::Read)) {
            return Some(Use::Read);
        }
        let sets = inst.defines() == Some(var)
            || (!matches!(inst, Inst::For(_)) && !inside.is_empty() && !inside.contains(&None));
        may_have_left |= ir::breaks_out(std::slice::from_ref(inst));
        (sets && !may_have_left).then_some(Use::Set)
    })
}
