//! Confirms that a schedule keeps every dependence, and that each of its loops is as free as it is said to be.

use super::{Freedom, Tree, among};
use crate::decline::{Decline, Result};
use crate::isl::UnionMap;
use crate::scop::Scop;

/// `dependences`: `Stmt[i] -> Stmt[j]`, all between statements of the tree.
pub fn verify(scop: &Scop<'_>, tree: &Tree, dependences: &UnionMap) -> Result<()> {
    let mut first_fault = None;
    find_faults(scop, tree, dependences, &mut |fault| _ = first_fault.get_or_insert(fault))?;
    first_fault.map_or(Ok(()), |fault| Err(Decline::bug(format!("the schedule {fault}"))))
}

/// For a schedule that is only proposed. Dependences with an end outside the tree do not count.
pub fn is_valid(scop: &Scop<'_>, tree: &Tree, dependences: &UnionMap) -> Result<bool> {
    let mut is_valid = true;
    find_faults(scop, tree, &among(scop, dependences, &tree.statements())?, &mut |_| is_valid = false)?;
    Ok(is_valid)
}

fn find_faults(
    scop: &Scop<'_>,
    tree: &Tree,
    dependences: &UnionMap,
    report: &mut dyn FnMut(&'static str),
) -> Result<()> {
    let must_be_empty = |pairs: UnionMap, fault: &'static str, report: &mut dyn FnMut(&'static str)| {
        if !pairs.is_empty()? {
            report(fault);
        }
        Ok(())
    };
    match tree {
        Tree::Leaf(_) => must_be_empty(dependences.copy()?, "leaves two dependent instances unordered", report),
        Tree::Sequence(children) => {
            let mut earlier = scop.isl.union_set("")?;
            for child in children {
                let statements = child.statements();
                let own = scop.domain(&statements)?.universe()?;
                let backwards = dependences.copy()?.intersect_domain(own.copy()?)?.intersect_range(earlier.copy()?)?;
                must_be_empty(backwards, "runs a statement after one that depends on it", report)?;
                find_faults(scop, child, &among(scop, dependences, &statements)?, report)?;
                earlier = earlier.union(own)?;
            }
            Ok(())
        }
        Tree::Band(members, child) => {
            let mut open = dependences.copy()?;
            for member in members {
                let function = member.function(scop)?;
                let (pairs, fault) = match member.freedom {
                    Freedom::Ordered => (&open, "reverses a dependence"),
                    _ => (dependences, "calls a loop permutable along which a dependence leads backwards"),
                };
                must_be_empty(pairs.copy()?.lex_gt_at_multi_union_pw_aff(function.copy()?)?, fault, report)?;
                if member.is_parallel() {
                    let carried = dependences.copy()?.lex_lt_at_multi_union_pw_aff(function)?;
                    must_be_empty(carried, "calls a loop parallel that carries a dependence", report)?;
                } else {
                    open = open.eq_at_multi_union_pw_aff(function)?;
                }
            }
            find_faults(scop, child, &open, report)
        }
    }
}
