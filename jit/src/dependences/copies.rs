//! Local arrays that stand in for another array in some iterations, and the statements that copy between the two.

use crate::decline::Result;
use crate::ir::{self, AccessId, Element, Inst, Poly, Scalar, VarId};
use crate::isl::{self, UnionMap};
use crate::schedule::{Freedom, Member};
use crate::scop::{Kind, Node, Reference, Scop, Statement, StmtId, View, ViewId, counter_list};
use crate::symbolic::Access;

/// `Stmt[i] -> [counters]`.
pub fn iteration_of(scop: &Scop<'_>, counters: &[VarId], statements: &[StmtId]) -> Result<UnionMap> {
    let member = |&counter| Member {
        rows: statements.iter().map(|&at| (at, Poly::counter(counter))).collect(),
        freedom: Freedom::Ordered,
    };
    let members: Vec<Member> = counters.iter().map(member).collect();
    Member::values(&members.iter().collect::<Vec<_>>(), statements, scop)
}

/// `Stmt[i] -> Stmt[j]`: the pairs in one iteration of these loops.
pub fn together(scop: &Scop<'_>, counters: &[VarId], statements: &[StmtId]) -> Result<UnionMap> {
    let iteration = iteration_of(scop, counters, statements)?;
    Ok(iteration.copy()?.apply_range(iteration.reverse()?)?)
}

/// Makes these accesses of a view use a new local array, which has a copy for each iteration of the loops `counters`.
pub fn redirect(scop: &mut Scop<'_>, view: ViewId, counters: &[VarId], accesses: &[AccessId]) -> Result<ViewId> {
    let View { array: original, expansion, dims } = scop.views[view].clone();
    let ir::Array { name, ty, .. } = scop.region.arrays[original].clone();
    let array = scop.region.new_local_array(&name, ty, scop.region.extents_of(original));
    let cells = isl::list((0..dims.len()).map(|dim| format!("x{dim}")));
    let local = scop.views.push(View { array, expansion: counters.to_vec(), dims });
    let subscripts =
        |counters: &[VarId]| [counter_list(counters), cells.clone()].join(", ").trim_matches([',', ' ']).to_owned();
    for access in accesses {
        let statement = scop.references[access].statement;
        let (tuple, from, to) = (scop.tuple(statement), subscripts(&expansion), subscripts(counters));
        let moved =
            scop.isl.map(&format!("[{tuple} -> V{}[{from}]] -> [{tuple} -> V{}[{to}]]", view.raw(), local.raw()))?;
        ir::walk_mut(&mut scop.statements[statement].body, &mut |inst| {
            inst.element_mut().into_iter().filter(|at| at.access == Some(*access)).for_each(|at| at.array = array)
        });
        if let Some(reference) = scop.references.get_mut(access) {
            reference.view = local;
            reference
                .subscripts
                .splice(..expansion.len(), counters.iter().map(|&counter| Some(Poly::counter(counter))));
            reference.elements = reference.elements.copy()?.wrap()?.apply(moved.copy()?)?.unwrap()?;
            reference.effect = reference.effect.copy()?.wrap()?.apply(moved)?.unwrap()?;
        }
    }
    Ok(local)
}

/// Makes the statement `to[x] = from[x]` in the loops `counters`, unless it would never run. See [`OverCells::new`].
pub fn statement(
    scop: &mut Scop<'_>,
    [from, to]: [ViewId; 2],
    counters: &[VarId],
    model: StmtId,
    elements: UnionMap,
) -> Result<Option<Node>> {
    let Some(copy) = OverCells::new(scop, from.min(to), counters, model, elements)? else { return Ok(None) };
    let (from, to) = (copy.element(scop, from, Kind::Read)?, copy.element(scop, to, Kind::Write)?);
    let var = scop.region.new_var("", scop.region.arrays[to.array].ty);
    Ok(Some(copy.with_body(scop, vec![Inst::Load { var, from }, Inst::Store { to, value: ir::Operand::Var(var) }])))
}

/// A new statement with loops of its own over the cells of an array.
pub struct OverCells {
    pub statement: StmtId,
    cells: Vec<VarId>,
    model: AccessId,
}

impl OverCells {
    /// `elements`: `[counters] -> View[x]`, for the loops around it. Reports name the place of `model`.
    pub fn new(
        scop: &mut Scop<'_>,
        view: ViewId,
        counters: &[VarId],
        model: StmtId,
        elements: UnionMap,
    ) -> Result<Option<Self>> {
        let cells: Vec<VarId> =
            scop.views[view].dims.iter().map(|_| scop.region.new_var("cell", Scalar::I64)).collect();
        let (statement, own_counters) = (scop.statements.next_idx(), [counters, &cells].concat());
        let element = counter_list(&[&scop.views[view].expansion[..], &cells].concat());
        let (iteration, instance) = (counter_list(counters), counter_list(&own_counters));
        let as_instance = format!("[[{iteration}] -> V{}[{element}]] -> S{}[{instance}]", view.raw(), statement.raw());
        let Some(domain) = isl::parts(&elements.wrap()?.apply(scop.isl.map(&as_instance)?)?)?.pop() else {
            return Ok(None);
        };
        // The mapping takes a loop of which it knows nothing for a long one.
        let extents = scop.region.extents_of(scop.views[view].array);
        for (&cell, extent) in cells.iter().zip(&extents).filter(|_| cells.len() == extents.len()) {
            let length = match extent {
                ir::Operand::Const(length) => length.as_integer().into(),
                ir::Operand::Param(length) => Poly::param(*length),
                _ => continue,
            };
            scop.tables.add_counter(cell, 0.into(), length - Poly::from(1));
        }
        scop.statements.push(Statement {
            counters: own_counters,
            derived: Vec::new(),
            domain: domain.coalesce()?,
            body: Vec::new(),
            accesses: Vec::new(),
            updates: Vec::new(),
            independence: None,
            is_search: false,
        });
        Ok(Some(Self { statement, cells, model: scop.statements[model].accesses[0] }))
    }

    /// Adds an access to the current cell. They must be added in the order of the body.
    pub fn element(&self, scop: &mut Scop<'_>, view: ViewId, kind: Kind) -> Result<Element> {
        let (View { array, expansion, .. }, statement) = (scop.views[view].clone(), self.statement);
        let access = scop.tables.accesses.push(Access { checked: false, ..scop.tables.accesses[self.model].clone() });
        let subscripts = expansion.iter().chain(&self.cells).map(|&counter| Some(Poly::counter(counter))).collect();
        let location = (view, subscripts);
        let elements = scop.relation(statement, &location, &[], "true")?;
        let reference = Reference { statement, view, subscripts: location.1, kind, effect: elements.copy()?, elements };
        scop.references.insert(access, reference);
        scop.statements[statement].accesses.push(access);
        Ok(Element { array, index: Vec::new(), span: scop.tables.accesses[access].span, access: Some(access) })
    }

    pub fn with_body(self, scop: &mut Scop<'_>, body: Vec<Inst>) -> Node {
        scop.statements[self.statement].body = body;
        let around = |inner, &counter| Node::Loop { counter, reversed: false, body: vec![inner] };
        self.cells.iter().rfold(Node::Statement(self.statement), around)
    }
}

/// The body of the innermost of the loops `path`.
pub fn body_of<'a>(nodes: &'a mut Vec<Node>, path: &[VarId]) -> &'a mut Vec<Node> {
    let position =
        nodes.iter().position(|node| matches!(node, Node::Loop { counter, .. } if Some(counter) == path.first()));
    match position {
        Some(position) => match &mut nodes[position] {
            Node::Loop { body, .. } => body_of(body, &path[1..]),
            Node::Statement(_) => unreachable!("the position is that of a loop"),
        },
        None => nodes,
    }
}
