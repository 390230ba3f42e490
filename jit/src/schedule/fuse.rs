//! Joins neighbouring parallel nests that isl left apart, where that saves a launch and costs nothing.
//!
//! isl keeps an initialisation out of the loop that follows it, because the band would be deeper without it.

use super::{Member, Tree, among};
use crate::decline::Result;
use crate::isl::UnionMap;
use crate::scop::Scop;

/// `open`: the dependences among the tree's statements that no loop above it carries.
pub fn neighbours(scop: &Scop<'_>, tree: Tree, open: &UnionMap) -> Result<Tree> {
    match tree {
        Tree::Band(members, child) if !members.iter().any(|member| member.parallel) => {
            let open = members.iter().try_fold(open.copy()?, |open, member| {
                Ok::<_, crate::Decline>(open.eq_at_multi_union_pw_aff(member.function(scop)?)?)
            })?;
            Ok(Tree::band(members, neighbours(scop, *child, &open)?))
        }
        Tree::Sequence(children) => {
            let mut done: Vec<Tree> = Vec::new();
            for child in children {
                let mut next = neighbours(scop, child.clone(), &among(scop, open, &child.statements())?)?;
                while let Some(both) = done.last().map(|last| fused(scop, last, &next, open)).transpose()?.flatten() {
                    next = both;
                    done.pop();
                }
                done.push(next);
            }
            Ok(Tree::sequence(done))
        }
        _ => Ok(tree),
    }
}

/// The leading parallel loops, and what is inside them.
fn parallel_part(tree: &Tree) -> Option<(&[Member], Tree)> {
    let Tree::Band(members, child) = tree else { return None };
    let (parallel, rest) = members.split_at(members.iter().take_while(|member| member.parallel).count());
    (!parallel.is_empty()).then(|| (parallel, Tree::band(rest.to_vec(), (**child).clone())))
}

fn fused(scop: &Scop<'_>, first: &Tree, second: &Tree, open: &UnionMap) -> Result<Option<Tree>> {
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
        parallel: true,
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
