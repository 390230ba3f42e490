//! How far a reference moves through memory when one loop of a schedule takes a step.
//!
//! This only steers choices, so it is approximate: it ignores roundings and the shapes of domains.

use crate::bounds;
use crate::ir::{Poly, VarId};
use crate::program::Expr;
use crate::schedule::{Member, Tree};
use crate::scop::{Reference, Scop, StmtId};

/// Neighbouring threads that are at most this many elements apart still share most of their sectors.
const NEAR: f64 = 4.0;
const TINY: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Stays,
    Near,
    Far,
}

pub struct Movement<'a> {
    scop: &'a Scop<'a>,
    host: &'a [Member],
    tree: &'a Tree,
}

impl<'a> Movement<'a> {
    /// For the statements of `tree`, which lies inside the loops `host`.
    pub fn new(scop: &'a Scop<'a>, host: &'a [Member], tree: &'a Tree) -> Self {
        Self { scop, host, tree }
    }

    /// `member` is one of the tree's loops.
    pub fn step(&self, reference: &Reference, member: &Member) -> Step {
        match self.distance(reference, member).map(f64::abs) {
            _ if reference.affine_subscripts().is_none() => Step::Near,
            Some(..TINY) => Step::Stays,
            Some(..=NEAR) => Step::Near,
            _ => Step::Far,
        }
    }

    /// In elements, unless that depends on a size or on the data.
    pub fn distance(&self, reference: &Reference, member: &Member) -> Option<f64> {
        let (scop, statement) = (self.scop, reference.statement);
        let counters = &scop.statements[statement].counters;
        let others: Vec<Poly> = self.tree.rows_of(statement);
        let Some(direction) = direction(counters, &rows(self.host, statement), &member.rows[&statement], &others)
        else {
            return Some(0.0);
        };
        let view = &scop.views[reference.view];
        let sources = view.dims.last().map_or(0, |dim| dim.source + 1);
        let strides = view.dims.iter().map(|dim| bounds::step_of(scop, view.array, dim.source, sources) * &dim.stride);
        // The copies of an expanded scalar lie side by side along its innermost loop.
        let expansion =
            (1..=view.expansion.len()).map(|count| (count == reference.subscripts.len()).then_some(1.into()));
        let mut elements = 0.0;
        for (subscript, stride) in reference.subscripts.iter().zip(expansion.chain(strides.map(Some))) {
            let change: f64 =
                coefficients(subscript.as_ref()?, counters).iter().zip(&direction).map(|(x, y)| x * y).sum();
            match stride {
                _ if change.abs() < TINY => {}
                Some(Expr::Const(stride)) => elements += change * stride as f64,
                _ => return None,
            }
        }
        Some(elements)
    }

    /// Higher if a warp along this loop touches fewer sectors. Writes count for more, since reads have a cache.
    pub fn merit_as_x(&self, member: &Member) -> i64 {
        let scop = self.scop;
        let merits = scop.references_in(&self.tree.statements()).into_iter().map(|(_, reference)| {
            let merit = match self.step(reference, member) {
                Step::Near => 2,
                Step::Stays => 1,
                Step::Far => -2,
            };
            let weight = match () {
                _ if scop.region.is_local(scop.array_of(reference)) => 1,
                _ if reference.is_write() => 6,
                _ => 4,
            };
            merit * weight * scop.statements[reference.statement].counters.len().pow(2) as i64
        });
        merits.sum()
    }
}

/// Whether the loop can take several values for the statement while the `host` loops stand still.
pub fn is_free(scop: &Scop<'_>, statement: StmtId, host: &[Member], member: &Member) -> bool {
    direction(&scop.statements[statement].counters, &rows(host, statement), &member.rows[&statement], &[]).is_some()
}

fn rows(members: &[Member], statement: StmtId) -> Vec<Poly> {
    members.iter().map(|member| member.rows[&statement].clone()).collect()
}

fn coefficients(poly: &Poly, counters: &[VarId]) -> Vec<f64> {
    let of = |&counter: &VarId| match poly.coefficient(counter) {
        0 if poly.uses(counter) => 0.5,
        coefficient => coefficient as f64,
    };
    counters.iter().map(of).collect()
}

/// A change of the counters that adds one to `moved`, leaves `fixed` alone, and as many of `others` as it can.
fn direction(counters: &[VarId], fixed: &[Poly], moved: &Poly, others: &[Poly]) -> Option<Vec<f64>> {
    // Gauss-Jordan elimination; each equation ends with its right-hand side.
    let mut solved: Vec<(usize, Vec<f64>)> = Vec::new();
    for (at, row) in fixed.iter().chain([moved]).chain(others).enumerate() {
        let mut equation = coefficients(row, counters);
        equation.push(f64::from(at == fixed.len()));
        let eliminate = |from: &mut Vec<f64>, pivot: usize, by: &[f64]| {
            let factor = from[pivot];
            from.iter_mut().zip(by).for_each(|(x, y)| *x -= factor * y);
        };
        solved.iter().for_each(|(pivot, by)| eliminate(&mut equation, *pivot, by));
        match equation[..counters.len()].iter().rposition(|x| x.abs() > TINY) {
            Some(pivot) => {
                let equation: Vec<f64> = equation.iter().map(|x| x / equation[pivot]).collect();
                solved.iter_mut().for_each(|(_, earlier)| eliminate(earlier, pivot, &equation));
                solved.push((pivot, equation));
            }
            None if at == fixed.len() => return None,
            None => {}
        }
    }
    let mut change = vec![0.0; counters.len()];
    solved.iter().for_each(|(pivot, equation)| change[*pivot] = equation[counters.len()]);
    Some(change)
}
