//! Chooses the order in which statement instances run.

mod fuse;
mod group;
mod levels;
mod read;
#[cfg(test)]
mod tests;
mod tree;
mod verify;

pub use tree::{Freedom, Member, Tree};
pub use verify::{is_valid, verify};

use crate::decline::{Cause, Decline, Result};
use crate::isl::UnionMap;
use crate::scop::{Node, Scop, StmtId};
use crate::target::Switches;
use isl_rs::ScheduleConstraints;

/// isl's scheduler takes cubic time, so it gets at most this many statements at once.
const MAX_TOGETHER: usize = 24;

/// Lets isl fuse, split, skew and interchange loops to bring parallel ones outermost.
///
/// `dependences`: `Stmt[i] -> Stmt[j]`, the pairs whose order must be kept.
pub fn compute(scop: &Scop<'_>, dependences: &UnionMap, switches: &Switches) -> Result<Tree> {
    let groups = group::Groups::new(scop, dependences)?;
    let tree = in_batches(scop, &groups.order(scop), &groups.contract(scop, dependences)?)?;
    let tree = groups.expand(tree);
    if switches.fuse_neighbours { fuse::neighbours(scop, tree, dependences) } else { Ok(tree) }
}

/// Schedules runs of neighbouring nodes together. A loop with too many statements keeps its place.
fn in_batches(scop: &Scop<'_>, mut nodes: &[Node], dependences: &UnionMap) -> Result<Tree> {
    let mut parts = Vec::new();
    while let [first, others @ ..] = nodes {
        if let Some(tree) = levels::of_pieces(scop, first, dependences)? {
            parts.push(tree);
            nodes = others;
            continue;
        }
        let fits = |count: usize| {
            let has_pieces =
                |node: &Node| Node::statements(std::slice::from_ref(node)).iter().any(|at| scop.pieces.contains(at));
            let statements = Node::statements(&nodes[..count]);
            // A search can stop early only in a kernel of its own.
            let crowds_a_search = count > 1 && statements.iter().any(|&at| scop.statements[at].is_search);
            statements.len() <= MAX_TOGETHER && !nodes[1..count].iter().any(has_pieces) && !crowds_a_search
        };
        let fitting = (1..=nodes.len()).take_while(|&count| fits(count)).count();
        let (batch, rest) = nodes.split_at(fitting.max(1));
        let statements = Node::statements(batch);
        let among = among(scop, dependences, &statements)?;
        parts.push(match (first, Tree::original(batch)) {
            (Node::Loop { body, .. }, Tree::Band(members, _)) if fitting == 0 => {
                let (members, open) = with_parallelism(scop, members, among)?;
                nested(members, in_batches(scop, body, &open)?)
            }
            _ => by_isl(scop, &statements, among)?,
        });
        nodes = rest;
    }
    Ok(Tree::sequence(parts))
}

fn by_isl(scop: &Scop<'_>, statements: &[StmtId], dependences: UnionMap) -> Result<Tree> {
    if statements.is_empty() {
        return Ok(Tree::sequence([]));
    }
    let constraints = ScheduleConstraints::on_domain(scop.domain(statements)?)?;
    let constraints = constraints.set_validity(dependences.copy()?)?.set_coincidence(dependences.copy()?)?;
    // The scheduler works on rational relaxations, and now and then finds no way to order what is in order.
    let schedule =
        constraints.set_proximity(dependences)?.compute_schedule().map_err(|_| Decline::from(Cause::TooComplex))?;
    read::tree(scop, &schedule.get_root()?)
}

/// The order as written, with its parallel loops marked.
pub fn keep_order(scop: &Scop<'_>, dependences: &UnionMap) -> Result<Tree> {
    mark(scop, Tree::original(&scop.order), dependences)
}

fn mark(scop: &Scop<'_>, tree: Tree, dependences: &UnionMap) -> Result<Tree> {
    Ok(match tree {
        Tree::Leaf(_) => tree,
        Tree::Sequence(children) => {
            Tree::Sequence(children.into_iter().map(|child| mark(scop, child, dependences)).collect::<Result<_>>()?)
        }
        Tree::Band(members, child) => {
            let (members, open) = with_parallelism(scop, members, among(scop, dependences, &child.statements())?)?;
            nested(members, mark(scop, *child, &open)?)
        }
    })
}

/// For a band of one loop as written. Also returns the dependences that the loop leaves open.
fn with_parallelism(scop: &Scop<'_>, mut members: Vec<Member>, mut open: UnionMap) -> Result<(Vec<Member>, UnionMap)> {
    for member in &mut members {
        let level = open.copy()?.eq_at_multi_union_pw_aff(member.function(scop)?)?;
        member.freedom = if open.is_subset(&level)? { Freedom::Parallel } else { Freedom::Permutable };
        open = level;
    }
    Ok((members, open))
}

/// Parallel loops share a band with the loops directly inside them.
fn nested(mut members: Vec<Member>, child: Tree) -> Tree {
    match child {
        Tree::Band(inner, child) if members.iter().all(Member::is_parallel) => {
            members.extend(inner);
            Tree::Band(members, child)
        }
        child => Tree::band(members, child),
    }
}

/// The dependences with both ends in these statements.
pub fn among(scop: &Scop<'_>, dependences: &UnionMap, statements: &[StmtId]) -> Result<UnionMap> {
    let instances = scop.domain(statements)?.universe()?;
    Ok(dependences.copy()?.intersect_domain(instances.copy()?)?.intersect_range(instances)?)
}
