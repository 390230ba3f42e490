//! Finds neighbouring statements that gain nothing from being scheduled apart, so that isl sees fewer.

use super::{Member, Tree};
use crate::decline::Result;
use crate::isl::UnionMap;
use crate::scop::{Node, Scop, StmtId, counter_list};
use std::collections::BTreeMap;

/// For each statement that isl schedules, those that run with it, itself first.
pub struct Groups(BTreeMap<StmtId, Vec<StmtId>>);

impl Groups {
    /// `dependences`: `Stmt[i] -> Stmt[j]`.
    pub fn new(scop: &Scop<'_>, dependences: &UnionMap) -> Result<Self> {
        let mut groups = Self(BTreeMap::new());
        groups.find(scop, &scop.order, dependences)?;
        Ok(groups)
    }

    fn find(&mut self, scop: &Scop<'_>, nodes: &[Node], dependences: &UnionMap) -> Result<()> {
        let mut current: Option<StmtId> = None;
        for node in nodes {
            current = match (node, current) {
                (Node::Loop { body, .. }, _) => self.find(scop, body, dependences).map(|()| None)?,
                (&Node::Statement(next), Some(leader))
                    if belong_together(scop, &self.0[&leader], next, dependences)? =>
                {
                    self.0.entry(leader).or_default().push(next);
                    current
                }
                (&Node::Statement(next), _) => {
                    self.0.insert(next, vec![next]);
                    Some(next)
                }
            };
        }
        Ok(())
    }

    /// The order as written, of the leaders.
    pub fn order(&self, scop: &Scop<'_>) -> Vec<Node> {
        let mut order = scop.order.clone();
        Node::retain(&mut order, &|statement| self.0.contains_key(&statement));
        order
    }

    /// The dependences between the leaders' instances that stand for `dependences`.
    pub fn contract(&self, scop: &Scop<'_>, dependences: &UnionMap) -> Result<UnionMap> {
        if self.0.values().all(|group| group.len() == 1) {
            return Ok(dependences.copy()?);
        }
        let pairs = self.0.iter().flat_map(|(&leader, group)| group.iter().map(move |&member| (member, leader)));
        let to_leader =
            scop.isl
                .union(pairs.map(|(member, leader)| {
                    scop.isl.map(&format!("{} -> {}", scop.tuple(member), scop.tuple(leader)))
                }))?;
        let contracted = dependences.copy()?.apply_domain(to_leader.copy()?)?.apply_range(to_leader.copy()?)?;
        Ok(contracted.subtract(to_leader.range()?.identity()?)?)
    }

    /// Puts each group in the place of its leader.
    pub fn expand(&self, tree: Tree) -> Tree {
        match tree {
            Tree::Leaf(leader) => Tree::sequence(self.0[&leader].iter().copied().map(Tree::Leaf)),
            Tree::Sequence(children) => Tree::sequence(children.into_iter().map(|child| self.expand(child))),
            Tree::Band(members, child) => {
                let widen = |Member { rows, freedom }: Member| {
                    let rows = rows
                        .iter()
                        .flat_map(|(leader, row)| self.0[leader].iter().map(|&member| (member, row.clone())));
                    Member { rows: rows.collect(), freedom }
                };
                Tree::band(members.into_iter().map(widen).collect(), self.expand(*child))
            }
        }
    }
}

/// True if they form a recurrence of their innermost loop, or if the only dependences among them in that loop pass a
/// value along within each iteration.
fn belong_together(scop: &Scop<'_>, group: &[StmtId], next: StmtId, dependences: &UnionMap) -> Result<bool> {
    let (first, second) = (&scop.statements[group[0]], &scop.statements[next]);
    let same_domain = || first.domain.copy()?.reset_tuple_id()?.is_equal(&second.domain.copy()?.reset_tuple_id()?);
    if first.counters != second.counters || !same_domain()? {
        return Ok(false);
    }
    let outer = &counter_list(&first.counters[..first.counters.len().saturating_sub(1)]);
    let last = if first.counters.is_empty() {
        ""
    } else if outer.is_empty() {
        "other"
    } else {
        ", other"
    };
    let in_loop = |from: &[StmtId], to: &[StmtId]| -> Result<UnionMap> {
        let pairs = from
            .iter()
            .flat_map(|&from| to.iter().map(move |to| format!("{} -> S{}[{outer}{last}]", scop.tuple(from), to.raw())));
        Ok(scop.isl.map(&pairs.collect::<Vec<_>>().join("; "))?.intersect(dependences.copy()?)?)
    };
    let forward = in_loop(group, &[next])?;
    if forward.is_empty()? {
        return Ok(false);
    }
    if !in_loop(&[next], group)?.is_empty()? {
        return Ok(true);
    }
    let all = [group, &[next]].concat();
    let same_iteration =
        all.iter().flat_map(|&from| all.iter().map(move |&to| format!("{} -> {}", scop.tuple(from), scop.tuple(to))));
    let among = super::among(scop, dependences, &all)?;
    Ok(among.is_subset(&scop.isl.map(&same_iteration.collect::<Vec<_>>().join("; "))?)?)
}
