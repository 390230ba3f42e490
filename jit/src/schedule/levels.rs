//! Schedules the pieces of a statement that was cut at pivots. isl would give each piece a launch; here all those
//! whose turn has come share one, in the loops as written.

use super::{Freedom, Member, Tree, among, with_parallelism};
use crate::decline::Result;
use crate::ir::Poly;
use crate::isl::UnionMap;
use crate::scop::{Node, Scop, StmtId};

/// `None` unless the node is a nest of such pieces, whose inner loops are all parallel within each level.
pub fn of_pieces(scop: &Scop<'_>, node: &Node, dependences: &UnionMap) -> Result<Option<Tree>> {
    let mut waiting = Node::statements(std::slice::from_ref(node));
    let counters = &scop.statements[waiting[0]].counters;
    let (Tree::Band(outer, _), Node::Loop { counter, .. }) = (Tree::original(std::slice::from_ref(node)), node) else {
        return Ok(None);
    };
    if !waiting.iter().all(|at| scop.pieces.contains(at) && scop.statements[*at].counters == *counters) {
        return Ok(None);
    }
    let inner: Vec<_> = counters.iter().skip_while(|each| *each != counter).skip(1).collect();
    let (outer, open) = with_parallelism(scop, outer, among(scop, dependences, &waiting)?)?;
    let mut levels = Vec::new();
    while !waiting.is_empty() {
        let blocked = among(scop, &open, &waiting)?.range()?;
        let mut ready: Vec<StmtId> = Vec::new();
        for &statement in &waiting {
            ready.extend(blocked.is_disjoint(&scop.domain(&[statement])?)?.then_some(statement));
        }
        if ready.is_empty() {
            return Ok(None);
        }
        waiting.retain(|statement| !ready.contains(statement));
        let member = |&&counter: &&_| Member {
            rows: ready.iter().map(|&at| (at, Poly::counter(counter))).collect(),
            freedom: Freedom::Parallel,
        };
        levels.push(Tree::band(
            inner.iter().map(member).collect(),
            Tree::sequence(ready.iter().copied().map(Tree::Leaf)),
        ));
    }
    Ok(Some(Tree::band(outer, Tree::sequence(levels))))
}
