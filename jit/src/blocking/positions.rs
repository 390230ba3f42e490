//! Gives each element and each instance of a blocked loop a position, so that the pivots of step `h` lie at `h`.

use crate::decline::Result;
use crate::ir::{AccessId, Poly};
use crate::isl;
use crate::program::{Expr, Symbol};
use crate::schedule::{Freedom, Member};
use crate::scop::{Reference, Scop, StmtId, ViewId};
use std::collections::BTreeMap;

pub struct Positions {
    /// Where each statement writes, x first.
    pub axes: Vec<Member>,
    /// For each view that is written, the subscript that gives its position along each axis.
    pub placements: BTreeMap<ViewId, Vec<usize>>,
    /// A position is `sign * subscript + offset`.
    pub sign: i128,
    pub offset: Poly,
    pub pivot_reads: BTreeMap<AccessId, PivotRead>,
}

/// A read of what another position writes.
pub struct PivotRead {
    /// Along this axis the element's position is the step.
    pub axis: usize,
    /// Its position along the other axis, or along the same if there is no other.
    pub across: Poly,
}

impl Positions {
    /// `None` unless the loop has the form that the parent module describes.
    pub fn find(scop: &Scop<'_>, steps: &Member, statements: &[StmtId]) -> Option<Self> {
        let references = scop.references_in(statements);
        let placements = placements(scop, &references)?;
        let placed = |reference: &Reference| -> Option<Vec<Poly>> {
            placements.get(&reference.view)?.iter().map(|&dim| reference.subscripts[dim].clone()).collect()
        };
        let (mut own, mut foreign) = (BTreeMap::new(), Vec::new());
        for &statement in statements {
            let references = scop.references_in(&[statement]);
            let first_write = references.iter().position(|(_, reference)| reference.is_write())?;
            let position = placed(references[first_write].1)?;
            for (number, &(access, reference)) in references.iter().enumerate() {
                match placed(reference) {
                    // After a store, a read might see what its own instance has written.
                    Some(other) if other != position && number >= first_write => return None,
                    Some(other) if other != position => foreign.push((access, &steps.rows[&statement], other)),
                    _ => {}
                }
            }
            own.insert(statement, position);
        }

        let (_, step, subscripts) = foreign.first()?;
        let ways = subscripts
            .iter()
            .flat_map(|subscript| [1, -1].map(|sign| (sign, (*step).clone() - subscript.clone() * sign)));
        ways.filter(|(_, offset)| offset.is_invariant()).find_map(|(sign, offset)| {
            let position = |subscript: &Poly| subscript.clone() * sign + &offset;
            let pivot_read = |(access, step, subscripts): &(AccessId, &Poly, Vec<Poly>)| {
                let axis = subscripts.iter().position(|subscript| position(subscript) == **step)?;
                Some((*access, PivotRead { axis, across: position(&subscripts[subscripts.len() - 1 - axis]) }))
            };
            let pivot_reads = foreign.iter().map(pivot_read).collect::<Option<_>>()?;
            let rows = |axis: usize| own.iter().map(|(&statement, at)| (statement, position(&at[axis]))).collect();
            let axes =
                (0..subscripts.len()).map(|axis| Member { rows: rows(axis), freedom: Freedom::Parallel }).collect();
            Some(Self { axes, placements: placements.clone(), sign, offset: offset.clone(), pivot_reads })
        })
    }

    pub fn axes_of(&self, statements: &[StmtId]) -> Vec<Member> {
        self.axes.iter().map(|axis| axis.only(statements, Freedom::Parallel)).collect()
    }

    /// The subscripts of the element that lies at `Symbol::Point`, in a view that is written.
    pub fn subscripts_at_point(&self, view: ViewId) -> Vec<Expr> {
        let placement = &self.placements[&view];
        let dims = placement.iter().max().map_or(0, |last| last + 1);
        let axes = (0..dims).filter_map(|dim| placement.iter().position(|&own| own == dim));
        axes.map(|axis| self.subscript_along(axis)).collect()
    }

    pub fn subscript_along(&self, axis: usize) -> Expr {
        (Expr::from(Symbol::Point(axis as u32)) - &self.offset) * self.sign
    }

    /// Whether each block of the panels needs only its own histories and those of the diagonal.
    pub fn have_owners_in_reach(&self, scop: &Scop<'_>, steps: &Member, length: u32) -> Result<bool> {
        let in_strip = |position: &Poly| format!("{0} <= {1} < {0} + {length}", Symbol::Host(0), Expr::from(position));
        for (access, read) in &self.pivot_reads {
            let statement = scop.references[access].statement;
            let own: Vec<&Poly> = self.axes.iter().map(|axis| &axis.rows[&statement]).collect();
            if *own[own.len() - 1 - read.axis] == read.across {
                continue;
            }
            let in_a_panel = own.iter().map(|position| in_strip(position)).collect::<Vec<_>>().join(" or ");
            let (step, across) = (in_strip(&steps.rows[&statement]), in_strip(&read.across));
            let strays = scop
                .isl
                .union_set(&format!("{} : {step} and ({in_a_panel}) and not ({across})", scop.tuple(statement)))?;
            if !strays.is_disjoint(&scop.domain(&[statement])?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The first and last position that is written or read along any axis. It means nothing if the loop does not run.
    pub fn range(&self, scop: &Scop<'_>) -> Result<[Expr; 2]> {
        let read = self.pivot_reads.iter().map(|(access, read)| (scop.references[access].statement, &read.across));
        let mut all = scop.isl.set("[x] : false")?;
        for (statement, position) in
            self.axes.iter().flat_map(|axis| &axis.rows).map(|(&at, row)| (at, row)).chain(read)
        {
            let member = Member { rows: [(statement, position.clone())].into(), freedom: Freedom::Parallel };
            for values in
                isl::parts(&scop.domain(&[statement])?.apply(Member::values(&[&member], &[statement], scop)?)?)?
            {
                all = all.union(values)?.coalesce()?;
            }
        }
        scop.isl.range(&all, 0)
    }
}

/// The last subscript runs along x, except in a local array that is filled from the transposed position, as the factors of
/// an elimination are. One with a single value for each step lies on the diagonal.
fn placements(scop: &Scop<'_>, references: &[(AccessId, &Reference)]) -> Option<BTreeMap<ViewId, Vec<usize>>> {
    let writes: Vec<&Reference> = references.iter().map(|(_, at)| *at).filter(|at| at.is_write()).collect();
    let axes = writes.iter().map(|write| write.subscripts.len()).max().filter(|axes| (1..=2).contains(axes))?;
    let mut placements = BTreeMap::new();
    for write in &writes {
        let is_local = scop.region.is_local(scop.array_of(write));
        let reads_at = |subscripts: Vec<Option<Poly>>| {
            let mut own = scop.references_in(&[write.statement]).into_iter();
            own.any(|(_, at)| !at.is_write() && at.view != write.view && at.subscripts == subscripts)
        };
        let is_transposed = is_local
            && reads_at(write.subscripts.iter().rev().cloned().collect())
            && !reads_at(write.subscripts.clone());
        let placement = match write.subscripts.len() {
            1 => vec![0; axes],
            2 if is_transposed => vec![0, 1],
            2 => vec![1, 0],
            _ => return None,
        };
        placements.entry(write.view).or_insert(placement);
    }
    Some(placements)
}
