//! Confirms that a schedule keeps every dependence, and that its parallel loops are.

use super::{Tree, among};
use crate::decline::{Decline, Result};
use crate::isl::UnionMap;
use crate::scop::Scop;

/// `dependences`: `Stmt[i] -> Stmt[j]`, all between statements of the tree.
pub fn verify(scop: &Scop<'_>, tree: &Tree, dependences: &UnionMap) -> Result<()> {
    let must_be_empty = |pairs: UnionMap, fault: &str| {
        if pairs.is_empty()? { Ok(()) } else { Err(Decline::bug(format!("the schedule {fault}"))) }
    };
    match tree {
        Tree::Leaf(_) => must_be_empty(dependences.copy()?, "leaves two dependent instances unordered"),
        Tree::Sequence(children) => {
            let mut earlier = scop.isl.union_set("")?;
            for child in children {
                let statements = child.statements();
                let own = scop.domain(&statements)?.universe()?;
                let backwards = dependences.copy()?.intersect_domain(own.copy()?)?.intersect_range(earlier.copy()?)?;
                must_be_empty(backwards, "runs a statement after one that depends on it")?;
                verify(scop, child, &among(scop, dependences, &statements)?)?;
                earlier = earlier.union(own)?;
            }
            Ok(())
        }
        Tree::Band(members, child) => {
            let mut open = dependences.copy()?;
            for member in members {
                let function = member.function(scop)?;
                must_be_empty(open.copy()?.lex_gt_at_multi_union_pw_aff(function.copy()?)?, "reverses a dependence")?;
                if member.parallel {
                    let carried = open.copy()?.lex_lt_at_multi_union_pw_aff(function.copy()?)?;
                    must_be_empty(carried, "calls a loop parallel that carries a dependence")?;
                }
                open = open.eq_at_multi_union_pw_aff(function)?;
            }
            verify(scop, child, &open)
        }
    }
}
