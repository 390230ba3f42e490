//! Cuts a statement's domain at a pivot.
//!
//! In `for k { for i { a[i] = f(a[i], a[k]) } }` the iteration `i = k` changes what the others read, so `i` is not
//! parallel. The iterations before it are, and so are those after it, once they are statements of their own.

use super::views::Placements;
use super::{Node, Scop, Statement, StmtId, Update};
use crate::decline::Result;
use crate::ir::{self, Atom, Poly, VarId};
use crate::program::Symbol;
use std::collections::{BTreeMap, BTreeSet};

/// Two pivots make nine pieces.
const MAX_PIVOTS: usize = 2;
const MAX_STATEMENTS: usize = 24;

pub fn split(scop: &mut Scop<'_>, placements: &mut Placements) -> Result<()> {
    for statement in scop.statements.indices().collect::<Vec<_>>() {
        let mut pieces = vec![scop.statements[statement].domain.copy()?];
        for (outer, inner) in pivots(scop, statement, placements).into_iter().take(MAX_PIVOTS) {
            let (tuple, outer, inner) = (scop.tuple(statement), Symbol::Counter(outer), Symbol::Counter(inner));
            let mut cut = Vec::new();
            for (piece, sign) in pieces.iter().flat_map(|piece| ["<", "=", ">"].map(|sign| (piece, sign))) {
                cut.push(piece.copy()?.intersect(scop.isl.set(&format!("{tuple} : {inner} {sign} {outer}"))?)?);
            }
            if !cut.iter().try_fold(false, |any, piece| piece.is_empty().map(|is_empty| any || is_empty))? {
                pieces = cut;
            }
        }
        if pieces.len() == 1 || scop.statements.len() + pieces.len() > MAX_STATEMENTS {
            continue;
        }
        let mut nodes = Vec::new();
        for piece in pieces {
            let id = scop.statements.next_idx();
            let copy = duplicate(scop, statement, piece.set_tuple_name(&format!("S{}", id.raw()))?, placements);
            nodes.push(Node::Statement(scop.statements.push(copy)));
        }
        replace(&mut scop.order, statement, &nodes);
        scop.pieces.extend(Node::statements(&nodes));
    }
    Ok(())
}

/// The pairs of an outer counter that a read uses, and the inner one that a write uses in the same place.
fn pivots(scop: &Scop<'_>, statement: StmtId, placements: &Placements) -> BTreeSet<(VarId, VarId)> {
    let Statement { counters, body, independence, .. } = &scop.statements[statement];
    let accesses: Vec<_> =
        ir::collect(body, |inst| Some((placements.get(&inst.element()?.access?)?, inst.written().is_some())));
    let depth = |subscript: &Option<Poly>| match subscript.as_ref()?.as_atom()? {
        Atom::Counter(counter) => counters.iter().position(|own| own == counter),
        _ => None,
    };
    let mut found = BTreeSet::new();
    for ((view, written), _) in accesses.iter().filter(|(_, writes)| *writes && independence.is_none()) {
        for ((_, read), _) in accesses.iter().filter(|((other, _), writes)| other == view && !writes) {
            let pairs = read.iter().zip(written).filter_map(|(read, written)| depth(read).zip(depth(written)));
            let is_pivot = |&(outer, inner): &(usize, usize)| {
                outer < inner && !written.iter().flatten().any(|at| at.uses(counters[outer]))
            };
            found.extend(pairs.filter(is_pivot).map(|(outer, inner)| (counters[outer], counters[inner])));
        }
    }
    found
}

/// The same code with accesses of its own.
fn duplicate(
    scop: &mut Scop<'_>,
    statement: StmtId,
    domain: crate::isl::Set,
    placements: &mut Placements,
) -> Statement {
    let Statement { counters, body, updates, .. } = &scop.statements[statement];
    let (mut body, mut renamed) = (body.clone(), BTreeMap::new());
    ir::walk_mut(&mut body, &mut |inst| {
        if let Some(access) = inst.element_mut().and_then(|element| element.access.as_mut()) {
            let copy = scop.tables.accesses.push(scop.tables.accesses[*access].clone());
            placements.extend(placements.get(access).cloned().map(|place| (copy, place)));
            renamed.insert(std::mem::replace(access, copy), copy);
        }
    });
    let updates =
        updates.iter().map(|update| Update { load: renamed[&update.load], store: renamed[&update.store], ..*update });
    Statement {
        derived: Vec::new(),
        counters: counters.clone(),
        domain,
        body,
        accesses: Vec::new(),
        updates: updates.collect(),
        independence: None,
        is_search: false,
    }
}

fn replace(nodes: &mut Vec<Node>, statement: StmtId, pieces: &[Node]) {
    for mut node in std::mem::take(nodes) {
        if let Node::Loop { body, .. } = &mut node {
            replace(body, statement, pieces);
        }
        if matches!(node, Node::Statement(id) if id == statement) {
            nodes.extend_from_slice(pieces)
        } else {
            nodes.push(node)
        }
    }
}
