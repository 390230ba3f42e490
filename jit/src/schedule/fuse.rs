//! Joins neighbouring parallel nests that isl left apart, where that saves a launch and costs nothing.
//!
//! isl keeps an initialisation out of the loop that follows it, because the band would be deeper without it.

use super::{Freedom, Member, Tree, among};
use crate::decline::{Decline, Result};
use crate::ir::{Atom, Poly};
use crate::isl::UnionMap;
use crate::scop::{Scop, StmtId};

/// How many earlier trees are tried.
const MAX_DISTANCE: usize = 4;

/// `open`: the dependences among the tree's statements that no loop above it carries.
pub fn neighbours(scop: &Scop<'_>, tree: Tree, open: &UnionMap) -> Result<Tree> {
    match tree {
        Tree::Band(members, child) if !members.iter().any(Member::is_parallel) => {
            let open = members.iter().try_fold(open.copy()?, |open, member| {
                Ok::<_, Decline>(open.eq_at_multi_union_pw_aff(member.function(scop)?)?)
            })?;
            Ok(Tree::band(members, neighbours(scop, *child, &open)?))
        }
        Tree::Sequence(children) => {
            let mut done: Vec<Tree> = Vec::new();
            for child in children {
                let next = neighbours(scop, child.clone(), &among(scop, open, &child.statements())?)?;
                place(scop, &mut done, next, open)?;
            }
            Ok(Tree::sequence(done))
        }
        _ => Ok(tree),
    }
}

/// Fuses `next` with the latest tree that takes it, passing those that it does not depend on; or else appends it.
fn place(scop: &Scop<'_>, done: &mut Vec<Tree>, next: Tree, open: &UnionMap) -> Result<()> {
    let sources = open.copy()?.intersect_range(scop.domain(&next.statements())?)?.domain()?;
    for at in (0..done.len()).rev().take(MAX_DISTANCE) {
        if let Some(both) = fused(scop, &done[at], &next, open)? {
            let later = done.split_off(at + 1);
            done.pop();
            place(scop, done, both, open)?;
            done.extend(later);
            return Ok(());
        }
        if !sources.is_disjoint(&scop.domain(&done[at].statements())?)? {
            break;
        }
    }
    done.push(next);
    Ok(())
}

/// Gives a lone statement the loops of a nest, if it lies in them as written. One that hands back a last value does.
fn in_loops_of(scop: &Scop<'_>, nest: &Tree, statement: StmtId) -> Option<Tree> {
    let (members, _) = parallel_part(nest)?;
    let counters = &scop.statements[statement].counters;
    let fits = |row: &Poly| {
        !row.is_invariant()
            && !row.any_atom(|atom| matches!(atom, Atom::Counter(counter) if !counters.contains(counter)))
    };
    let model = nest.statements().into_iter().find(|model| members.iter().all(|member| fits(&member.rows[model])))?;
    let borrowed = members
        .iter()
        .map(|member| Member { rows: [(statement, member.rows[&model].clone())].into(), freedom: Freedom::Parallel });
    Some(Tree::band(borrowed.collect(), Tree::Leaf(statement)))
}

/// The leading parallel loops, and what is inside them.
fn parallel_part(tree: &Tree) -> Option<(&[Member], Tree)> {
    let Tree::Band(members, child) = tree else { return None };
    let (parallel, rest) = members.split_at(members.iter().take_while(|member| member.is_parallel()).count());
    (!parallel.is_empty()).then(|| (parallel, Tree::band(rest.to_vec(), (**child).clone())))
}

fn fused(scop: &Scop<'_>, first: &Tree, second: &Tree, open: &UnionMap) -> Result<Option<Tree>> {
    // A search can stop early only in a kernel of its own.
    if [first, second].into_iter().flat_map(Tree::statements).any(|at| scop.statements[at].is_search) {
        return Ok(None);
    }
    let lifted = if let Tree::Leaf(statement) = second { in_loops_of(scop, first, *statement) } else { None };
    let second = lifted.as_ref().unwrap_or(second);
    let Some(((outer, inside), (other_outer, other_inside))) = parallel_part(first).zip(parallel_part(second)) else {
        return Ok(None);
    };
    let is_light = |tree: &Tree| tree.statements().into_iter().all(|statement| tree.rows_of(statement).is_empty());
    if outer.len() != other_outer.len() || !(is_light(&inside) || is_light(&other_inside)) {
        return Ok(None);
    }
    // Threads with nothing to do in either would be waste.
    let points = |members: &[Member], tree: &Tree| -> Result<_> {
        let statements = tree.statements();
        Ok(scop.domain(&statements)?.apply(Member::values(&members.iter().collect::<Vec<_>>(), &statements, scop)?)?)
    };
    let (own, others) = (points(outer, first)?, points(other_outer, second)?);
    if !own.is_subset(&others)? && !others.is_subset(&own)? {
        return Ok(None);
    }
    let join = |(one, other): (&Member, &Member)| Member {
        rows: one.rows.clone().into_iter().chain(other.rows.clone()).collect(),
        freedom: Freedom::Parallel,
    };
    let members: Vec<Member> = outer.iter().zip(other_outer).map(join).collect();
    let body = Tree::sequence([inside, other_inside]);
    let open = among(scop, open, &body.statements())?;
    for member in &members {
        if !open.is_subset(&open.copy()?.eq_at_multi_union_pw_aff(member.function(scop)?)?)? {
            return Ok(None);
        }
    }
    Ok(Some(Tree::band(members, body)))
}
