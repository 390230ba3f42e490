//! Schedule trees as plain data, which later stages can take apart without isl.

use crate::decline::{Decline, Result};
use crate::ir::Poly;
use crate::isl::{self, Isl, UnionMap, UnionSet};
use crate::program::Expr;
use crate::scop::{Node, Scop, StmtId};
use isl_rs::{MultiUnionPwAff, Schedule};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub enum Tree<Id = StmtId> {
    Leaf(Id),
    Sequence(Vec<Tree<Id>>),
    /// Loops, outermost first.
    Band(Vec<Member<Id>>, Box<Tree<Id>>),
}

/// One loop of a schedule.
#[derive(Clone, Debug)]
pub struct Member<Id = StmtId> {
    /// For each statement below, the loop's value as a function of the statement's counters.
    pub rows: BTreeMap<Id, Poly>,
    pub freedom: Freedom,
}

/// How a loop stands to the dependences that the bands above its own leave open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    /// One of them may lead backwards along it, if an earlier loop of the band leads forwards.
    Ordered,
    /// None leads backwards along it. Such loops of one band may be interchanged and tiled.
    Permutable,
    /// None joins two of its values.
    Parallel,
}

impl Tree {
    /// The order as written, with no loop known to be parallel.
    pub fn original(nodes: &[Node]) -> Self {
        Self::sequence(nodes.iter().map(|node| match node {
            Node::Statement(statement) => Self::Leaf(*statement),
            Node::Loop { counter, reversed, body } => {
                let row = Poly::counter(*counter) * if *reversed { -1 } else { 1 };
                let rows = Node::statements(body).into_iter().map(|statement| (statement, row.clone())).collect();
                Self::band(vec![Member { rows, freedom: Freedom::Ordered }], Self::original(body))
            }
        }))
    }

    /// Tiles the first loops of the outermost band: a new band steps through boxes of these sizes, and the old one runs
    /// within a box.
    pub fn tiled(self, sizes: &[u32]) -> Result<Self> {
        if sizes.is_empty() {
            return Ok(self);
        }
        let members = match &self {
            // Nothing leads backwards along a band's first loop.
            Self::Band(members, _) => {
                members.get(..sizes.len()).filter(|members| members[1..].iter().all(Member::is_permutable))
            }
            _ => None,
        };
        let members = members.ok_or_else(|| Decline::bug("loops that are not permutable are tiled"))?;
        let over_tiles = |(member, &size): (&Member, &u32)| Member {
            rows: member.rows.iter().map(|(&statement, row)| (statement, row.floor(size.into()))).collect(),
            freedom: member.freedom,
        };
        Ok(Self::band(members.iter().zip(sizes).map(over_tiles).collect(), self))
    }
}

impl<Id: Copy + Ord> Tree<Id> {
    /// Flattens nested sequences and drops empty ones.
    pub fn sequence(children: impl IntoIterator<Item = Self>) -> Self {
        let children: Vec<Self> = children.into_iter().flat_map(Self::into_parts).collect();
        <[Self; 1]>::try_from(children).map_or_else(Self::Sequence, |[only]| only)
    }

    pub fn band(members: Vec<Member<Id>>, child: Self) -> Self {
        if members.is_empty() || child.statements().is_empty() { child } else { Self::Band(members, child.into()) }
    }

    /// The children of a sequence; any other tree is its own only part.
    pub fn into_parts(self) -> Vec<Self> {
        if let Self::Sequence(children) = self { children } else { vec![self] }
    }

    pub fn statements(&self) -> Vec<Id> {
        match self {
            Self::Leaf(statement) => vec![*statement],
            Self::Sequence(children) => children.iter().flat_map(Self::statements).collect(),
            Self::Band(_, child) => child.statements(),
        }
    }

    /// The rows of the loops around a statement, outermost first.
    pub fn rows_of(&self, statement: Id) -> Vec<Poly> {
        match self {
            Self::Leaf(_) => Vec::new(),
            Self::Sequence(children) => children.iter().flat_map(|child| child.rows_of(statement)).collect(),
            Self::Band(members, child) => members
                .iter()
                .filter_map(|member| member.rows.get(&statement).cloned())
                .chain(child.rows_of(statement))
                .collect(),
        }
    }

    /// `instances`: a subset of `Stmt[i]` for the statements of this tree. `tuple` spells a statement.
    pub fn to_isl(&self, isl: &Isl, instances: &UnionSet, tuple: &dyn Fn(Id) -> String) -> Result<Schedule> {
        Ok(match self {
            Self::Leaf(statement) => {
                let space = isl.set(&tuple(*statement))?.get_space()?;
                Schedule::from_domain(UnionSet::from_set(instances.extract_set(space)?)?)?
            }
            Self::Sequence(children) => {
                let mut children = children.iter().map(|child| child.to_isl(isl, instances, tuple));
                let first = children.next().ok_or_else(|| Decline::bug("an empty schedule"))??;
                children.try_fold(first, |all, child| Ok::<_, Decline>(all.sequence(child?)?))?
            }
            Self::Band(members, child) => {
                let functions: Vec<String> = members.iter().map(|member| member.text(tuple)).collect();
                let (child, functions) = (child.to_isl(isl, instances, tuple)?, isl.functions(&functions)?);
                let functions = functions.align_params(child.get_domain()?.get_space()?)?;
                child.align_params(functions.get_space()?.params()?)?.insert_partial_schedule(functions)?
            }
        })
    }
}

impl<Id: Copy> Member<Id> {
    pub fn is_parallel(&self) -> bool {
        self.freedom == Freedom::Parallel
    }

    pub fn is_permutable(&self) -> bool {
        self.freedom >= Freedom::Permutable
    }

    fn text(&self, tuple: &dyn Fn(Id) -> String) -> String {
        let rows = self.rows.iter().map(|(&statement, row)| format!("{} -> [({})]", tuple(statement), Expr::from(row)));
        rows.collect::<Vec<_>>().join("; ")
    }
}

impl Member {
    /// The same loop around some of its statements.
    pub fn only(&self, statements: &[StmtId], freedom: Freedom) -> Self {
        Self { rows: statements.iter().map(|statement| (*statement, self.rows[statement].clone())).collect(), freedom }
    }

    /// `Stmt[i] -> [value]`.
    pub fn function(&self, scop: &Scop<'_>) -> Result<MultiUnionPwAff> {
        scop.isl.functions(&[self.text(&|statement| scop.tuple(statement))])
    }

    /// `Stmt[i] -> [values]` for these statements.
    pub fn values(members: &[&Self], statements: &[StmtId], scop: &Scop<'_>) -> Result<UnionMap> {
        let entry = |&statement: &StmtId| {
            let values = isl::list(members.iter().map(|member| format!("({})", Expr::from(&member.rows[&statement]))));
            format!("{} -> [{values}]", scop.tuple(statement))
        };
        scop.isl.map(&statements.iter().map(entry).collect::<Vec<_>>().join("; "))
    }
}
