//! The polyhedral model of a region: statements with their domains, their order, and the elements they touch.

mod locals;
mod pivots;
mod references;
mod rematerialise;
mod searches;
mod statements;
mod updates;
mod views;

pub use updates::Update;

use crate::decline::Result;
use crate::facts::Facts;
use crate::ir::{self, AccessId, ArrayId, Condition, Independence, Inst, Poly, Region, VarId};
use crate::isl::{self, Isl, Set, UnionMap, UnionSet};
use crate::program::{Expr, Symbol};
use crate::symbolic::{Context, Tables};
use crate::target::Switches;
use offload_descriptor::{IndexVec, SpanId, ids};
use std::collections::{BTreeMap, BTreeSet};

ids! {
    /// A piece of a loop body that is scheduled as a whole.
    StmtId,
    /// One way to split an array's subscripts into dimensions.
    ViewId,
}

pub struct Scop<'isl> {
    pub isl: &'isl Isl,
    /// Its body has moved into the statements.
    pub region: Region,
    pub tables: Tables,
    pub statements: IndexVec<StmtId, Statement>,
    /// The order as written. A statement that is not in it never runs.
    pub order: Vec<Node>,
    pub views: IndexVec<ViewId, View>,
    /// Absent for an array that lives inside one statement.
    pub references: BTreeMap<AccessId, Reference>,
    /// The arrays in which iterations of independent loops make their claims.
    pub shadows: BTreeSet<ArrayId>,
    /// The statements that came from cutting one at pivots.
    pub pieces: BTreeSet<StmtId>,
    /// Whether a loop has been blocked. Its reads then go to arrays that only the blocked form fills.
    pub has_histories: bool,
    /// For reports: the name and the place of the loop with each counter.
    pub loops: BTreeMap<VarId, (String, SpanId)>,
}

pub struct Statement {
    pub counters: Vec<VarId>,
    /// Counters of loops as written that have made way for others, with their values in terms of those.
    pub derived: Vec<(VarId, Poly)>,
    /// `Stmt[counters]`: the instances that run.
    pub domain: Set,
    pub body: Vec<Inst>,
    /// In the order of the body.
    pub accesses: Vec<AccessId>,
    pub updates: Vec<Update>,
    /// The user vouches that instances which differ only in the last counter do not conflict.
    pub independence: Option<Independence>,
    /// It is the whole body of a search, so the instances after one that finds something need not run.
    pub is_search: bool,
}

#[derive(Clone, Debug)]
pub enum Node {
    Statement(StmtId),
    Loop { counter: VarId, reversed: bool, body: Vec<Node> },
}

/// Two references meet in the same element only if their subscripts are equal, provided that they share a view.
#[derive(Clone, Debug)]
pub struct View {
    pub array: ArrayId,
    /// The loops for each iteration of which a local array has a copy. They come first among the subscripts.
    pub expansion: Vec<VarId>,
    pub dims: Vec<Dim>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dim {
    /// Which of the array's own subscripts this is a part of.
    pub source: usize,
    pub stride: Poly,
}

pub struct Reference {
    pub statement: StmtId,
    pub view: ViewId,
    /// Affine, or unknown.
    pub subscripts: Vec<Option<Poly>>,
    pub kind: Kind,
    /// `Stmt[i] -> View[x]`: the elements that an instance may touch.
    pub elements: UnionMap,
    /// `Stmt[i] -> View[x]`. For a read: less what the instance has written before. For a write: what it surely writes.
    pub effect: UnionMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
}

impl<'isl> Scop<'isl> {
    pub fn new(isl: &'isl Isl, mut region: Region, mut tables: Tables, switches: &Switches) -> Result<Self> {
        let loops = ir::collect(&region.body, |inst| {
            let Inst::For(repeat) = inst else { return None };
            Some((repeat.counter, (region.name_of_loop(repeat).unwrap_or_default().into(), repeat.span)))
        });
        tables.wide_loops = statements::wide_loops(&region, &tables);
        searches::add_exits(&mut region, &tables, switches);
        rematerialise::sink_into_loops(&mut region, &mut tables);
        let reads = ir::updates::reads(&region.body);
        let (mut drafts, order) = statements::form(&mut region, &tables)?;
        let expansions =
            locals::share_between_statements(&mut region, &mut tables, &mut drafts, &reads, switches.frame_bytes);
        let claimed = |inst: &Inst| if let Inst::Claim { shadow, .. } = inst { Some(shadow.array) } else { None };
        let shadows = drafts.iter().flat_map(|draft| ir::collect::<_, Vec<_>, _>(&draft.body, claimed)).collect();
        let (statements, views, references, pieces) = Default::default();
        let mut scop = Self {
            isl,
            region,
            tables,
            statements,
            order,
            views,
            references,
            shadows,
            pieces,
            has_histories: false,
            loops,
        };
        for statements::Draft { context, mut body, independence, is_search } in drafts {
            let tuple = tuple(scop.statements.next_idx(), &context.counters);
            let domain = isl.set(&format!("{tuple} : {}", scop.constraints(&context)))?.coalesce()?;
            scop.statements.push(Statement {
                counters: context.counters,
                derived: Vec::new(),
                domain,
                updates: updates::of_elements(&mut body, &reads),
                body,
                accesses: Vec::new(),
                independence,
                is_search,
            });
        }
        let mut placements = views::choose(&mut scop, &expansions)?;
        if switches.cut_at_pivots {
            pivots::split(&mut scop, &mut placements)?;
        }
        for statement in scop.live_statements() {
            scop.add_references(statement, &placements)?;
        }
        Ok(scop)
    }

    /// What holds of a context's counters, in isl's syntax.
    pub fn constraints(&self, context: &Context) -> String {
        condition_text(&self.tables.constraints(context))
    }

    /// What is sure of an expression over parameters and counters.
    pub fn facts(&self, expr: &Expr) -> Facts {
        Facts::of(expr, &|symbol| {
            if let Symbol::Param(param) = symbol { self.tables.params.facts(param) } else { Facts::UNKNOWN }
        })
    }

    /// Whether a statement may panic or hang.
    pub fn may_fail(&self, statement: StmtId) -> bool {
        let is_checked = |inst: &Inst| {
            inst.element().and_then(|element| element.access).is_some_and(|access| self.tables.accesses[access].checked)
        };
        ir::any(&self.statements[statement].body, &|inst| {
            matches!(inst, Inst::Set { checked: true, .. } | Inst::Check { .. } | Inst::Loop { .. }) || is_checked(inst)
        })
    }

    /// `S3[i0, i5]`.
    pub fn tuple(&self, statement: StmtId) -> String {
        tuple(statement, &self.statements[statement].counters)
    }

    pub fn live_statements(&self) -> Vec<StmtId> {
        Node::statements(&self.order)
    }

    /// `Stmt[i]`: the instances of these statements.
    pub fn domain(&self, statements: &[StmtId]) -> Result<UnionSet> {
        let mut domains = statements.iter().map(|&statement| &self.statements[statement].domain);
        domains.try_fold(self.isl.union_set("")?, |all, domain| Ok(all.union(UnionSet::from_set(domain.copy()?)?)?))
    }

    pub fn references_in(&self, statements: &[StmtId]) -> Vec<(AccessId, &Reference)> {
        let accesses = statements.iter().flat_map(|&statement| &self.statements[statement].accesses);
        accesses.map(|access| (*access, &self.references[access])).collect()
    }

    pub fn array_of(&self, reference: &Reference) -> ArrayId {
        self.views[reference.view].array
    }

    /// The references of these statements, grouped by array.
    pub fn references_by_array(&self, statements: &[StmtId]) -> BTreeMap<ArrayId, Vec<(AccessId, &Reference)>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (access, reference) in self.references_in(statements) {
            groups.entry(self.array_of(reference)).or_default().push((access, reference));
        }
        groups
    }

    /// `Stmt[i] -> View[x]`: what these references may touch.
    pub fn elements<'a>(&self, references: impl IntoIterator<Item = &'a Reference>) -> Result<UnionMap> {
        self.union_of(references, |reference| &reference.elements)
    }

    /// `Stmt[i] -> View[x]`: the [`Reference::effect`] of those that are of this kind.
    pub fn effects<'a>(&self, references: impl IntoIterator<Item = &'a Reference>, kind: Kind) -> Result<UnionMap> {
        let chosen = references.into_iter().filter(|reference| reference.kind == kind);
        self.union_of(chosen, |reference| &reference.effect)
    }

    /// Not coalesced: a stencil's reads would merge into a diamond, which takes the scheduler far longer.
    fn union_of<'a>(
        &self,
        references: impl IntoIterator<Item = &'a Reference>,
        part: fn(&Reference) -> &UnionMap,
    ) -> Result<UnionMap> {
        let mut distinct: Vec<&Reference> = Vec::new();
        for reference in references {
            let is_alike = |other: &&&Reference| {
                other.statement == reference.statement && other.subscripts == reference.subscripts
            };
            let alike = distinct.iter().find(is_alike);
            if !alike.map_or(Ok(false), |other| part(reference).is_subset(part(other)))? {
                distinct.push(reference);
            }
        }
        self.isl.union(distinct.into_iter().map(|reference| Ok(part(reference).copy()?)))
    }
}

impl Statement {
    pub fn is_independent(&self) -> bool {
        self.independence.is_some() && !self.stays_in_order()
    }

    /// Whether its accumulations are not to be shared out.
    pub fn stays_in_order(&self) -> bool {
        matches!(self.independence, Some(Independence::InOrder))
    }

    /// Whether a rewrite has packed many iterations into each instance, as into a chunk of a scan.
    pub fn is_coarse(&self) -> bool {
        matches!(self.independence, Some(Independence::Arranged(_)))
            && ir::any(&self.body, &|inst| matches!(inst, Inst::For(_)))
    }

    pub fn has_loops(&self) -> bool {
        ir::any(&self.body, &|inst| matches!(inst, Inst::For(_) | Inst::Loop { .. }))
    }
}

impl Node {
    pub fn statements(nodes: &[Self]) -> Vec<StmtId> {
        let inside = |node: &Self| match node {
            Self::Statement(statement) => vec![*statement],
            Self::Loop { body, .. } => Self::statements(body),
        };
        nodes.iter().flat_map(inside).collect()
    }

    /// Drops the other statements, and the loops that are then empty.
    pub fn retain(nodes: &mut Vec<Self>, keep: &dyn Fn(StmtId) -> bool) {
        nodes.retain_mut(|node| match node {
            Self::Statement(statement) => keep(*statement),
            Self::Loop { body, .. } => {
                Self::retain(body, keep);
                !body.is_empty()
            }
        });
    }
}

impl Reference {
    pub fn is_write(&self) -> bool {
        self.kind == Kind::Write
    }

    /// Whether the two touch elements so close together that they may share a tile.
    pub fn is_near(&self, other: &Self) -> bool {
        const MAX_OFFSET: i128 = 8;
        let is_near = |(x, y): (&Option<Poly>, &Option<Poly>)| {
            let offset = x.clone().zip(y.as_ref()).and_then(|(x, y)| (x - y).as_constant());
            offset.is_some_and(|offset| offset.abs() <= MAX_OFFSET)
        };
        self.view == other.view && self.subscripts.iter().zip(&other.subscripts).all(is_near)
    }

    pub fn affine_subscripts(&self) -> Option<Vec<&Poly>> {
        self.subscripts.iter().map(Option::as_ref).collect()
    }
}

pub fn counter_list(counters: &[VarId]) -> String {
    isl::list(counters.iter().map(|&counter| Symbol::Counter(counter)))
}

fn tuple(statement: StmtId, counters: &[VarId]) -> String {
    format!("S{}[{}]", statement.raw(), counter_list(counters))
}

pub fn condition_text(condition: &Condition) -> String {
    let joined = |parts: &[Condition], word: &str| parts.iter().map(condition_text).collect::<Vec<_>>().join(word);
    match condition {
        Condition::NonNegative(poly) => format!("{} >= 0", Expr::from(poly)),
        Condition::All(parts) if parts.is_empty() => "true".into(),
        Condition::Any(parts) if parts.is_empty() => "false".into(),
        Condition::All(parts) => format!("({})", joined(parts, " and ")),
        Condition::Any(parts) => format!("({})", joined(parts, " or ")),
    }
}
