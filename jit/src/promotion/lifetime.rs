//! Finds the loops within one iteration of which each element of a local array is used.

use crate::decline::Result;
use crate::isl::{self, UnionMap};
use crate::mapping::{Kernel, Mapping, outer_loop};
use crate::program::KernelId;
use crate::schedule::{Member, Tree};
use crate::scop::{Reference, Scop, StmtId};
use std::collections::BTreeSet;

/// Which dimensions tell apart elements that are alive together: those of the expansion, then the array's own as one.
pub struct Kept {
    pub copies: Vec<bool>,
    pub whole: bool,
}

pub struct Lifetime<'a> {
    scop: &'a Scop<'a>,
    users: Vec<StmtId>,
    /// `Element[copy, x] -> Stmt[i]`. Where the references are not alike, `x` is left out.
    used_by: UnionMap,
    copies: usize,
    dims: usize,
}

impl<'a> Lifetime<'a> {
    pub fn new(scop: &'a Scop<'a>, references: &[&Reference]) -> Result<Self> {
        let users: BTreeSet<StmtId> = references.iter().map(|reference| reference.statement).collect();
        let view = &scop.views[references[0].view];
        let is_uniform = references.iter().all(|at| at.view == references[0].view && at.affine_subscripts().is_some());
        let (copies, dims) = (view.expansion.len(), if is_uniform { view.dims.len() } else { 0 });
        let cells = |count: usize| isl::list((0..count).map(|dim| format!("x{dim}")));
        let views: BTreeSet<_> =
            references.iter().map(|reference| (reference.view, reference.subscripts.len())).collect();
        let projection = scop.isl.union(views.into_iter().map(|(view, all)| {
            scop.isl.map(&format!("V{}[{}] -> [{}]", view.raw(), cells(all), cells(copies + dims)))
        }))?;
        let used_by = scop.elements(references.iter().copied())?.apply_range(projection)?.reverse()?;
        Ok(Self { scop, users: users.into_iter().collect(), used_by, copies, dims })
    }

    fn holds_for(&self, member: &Member) -> Result<bool> {
        let has_all = self.users.iter().all(|user| member.rows.contains_key(user));
        Ok(has_all
            && self
                .used_by
                .copy()?
                .apply_range(Member::values(&[member], &self.users, self.scop)?)?
                .is_single_valued()?)
    }

    /// The longest start of `members` for which it holds.
    fn leading<'m>(&self, members: impl IntoIterator<Item = &'m Member>) -> Result<Vec<&'m Member>> {
        let mut found = Vec::new();
        for member in members {
            if !self.holds_for(member)? {
                break;
            }
            found.push(member);
        }
        Ok(found)
    }

    /// The host's loops; and, if each element belongs to one point of one kernel, the loops down into its thread.
    #[expect(clippy::type_complexity, reason = "used once")]
    pub fn loops<'m>(&self, mapping: &'m Mapping) -> Result<(Vec<&'m Member>, Option<(KernelId, Vec<&'m Member>)>)> {
        let Some((id, kernel)) =
            mapping.kernels.iter_enumerated().find(|(_, kernel)| kernel.statements.contains(&self.users[0]))
        else {
            return Ok((Vec::new(), None));
        };
        let is_alone = self.users.iter().all(|user| kernel.statements.contains(user));
        let axes = kernel.axes.iter().map(|axis| &axis.member);
        let all = self.leading(kernel.host.iter().chain(axes.chain(self.inner_loops(kernel)).filter(|_| is_alone)))?;
        let host = all[..all.len().min(kernel.host.len())].to_vec();
        Ok((host, (is_alone && all.len() >= kernel.host.len() + kernel.axes.len()).then_some((id, all))))
    }

    /// The loops of a thread that hold all users.
    fn inner_loops<'m>(&self, kernel: &'m Kernel) -> Vec<&'m Member> {
        let holding = |trees: &'m [Tree]| {
            trees.iter().find(|tree| {
                outer_loop(tree).is_some_and(|outer| self.users.iter().all(|user| outer.rows.contains_key(user)))
            })
        };
        let (mut loops, mut next) = (Vec::new(), holding(&kernel.phases));
        while let Some(Tree::Band(members, child)) = next {
            loops.extend(members);
            next = holding(if let Tree::Sequence(children) = &**child {
                children
            } else {
                std::slice::from_ref(&**child)
            });
        }
        loops
    }

    pub fn kept_dims(&self, loops: &[&Member]) -> Result<Kept> {
        let when = self.used_by.copy()?.apply_range(Member::values(loops, &self.users, self.scop)?)?;
        let distances = when.copy()?.apply_range(when.reverse()?)?.deltas()?;
        let cells = isl::list((0..self.copies + self.dims).map(|dim| format!("x{dim}")));
        let differs =
            |dim: usize| Ok(!distances.is_subset(&self.scop.isl.union_set(&format!("[{cells}] : x{dim} = 0"))?)?);
        let differs = (0..self.copies + self.dims).map(differs).collect::<Result<Vec<bool>>>()?;
        Ok(Kept {
            copies: differs[..self.copies].to_vec(),
            whole: self.dims == 0 || differs[self.copies..].contains(&true),
        })
    }
}
