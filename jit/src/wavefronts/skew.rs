//! Skews the axes of a wavefront, so that it can be cut into boxes.

use crate::decline::Result;
use crate::ir::Poly;
use crate::isl::{self, UnionMap};
use crate::mapping::{self, Kernel};
use crate::schedule::{self, Freedom, Member};
use crate::scop::{Scop, StmtId};

/// Axes with the same points in each step as the kernels' own, along which no dependence leads backwards.
pub fn axes(
    scop: &Scop<'_>,
    kernels: &[&Kernel],
    steps: &Member,
    constraints: &UnionMap,
) -> Result<Option<Vec<Member>>> {
    let statements: Vec<StmtId> = steps.rows.keys().copied().collect();
    let axes = kernels[0].axes.len();
    let along = |axis: usize| {
        let own = |kernel: &&Kernel| kernel.axes[axis].member.only(&kernel.statements, Freedom::Parallel).rows;
        Member { rows: kernels.iter().flat_map(own).collect(), freedom: Freedom::Parallel }
    };
    // With one axis, the last member repeats it and gets no weight.
    let members = [steps.clone(), along(0), along(axes - 1)];
    let places = Member::values(&members.each_ref(), &statements, scop)?;
    let distances =
        schedule::among(scop, constraints, &statements)?.apply_domain(places.copy()?)?.apply_range(places)?;
    let Some(distances) = isl::parts(&distances.deltas()?.coalesce()?)?.pop() else { return Ok(None) };

    let of_y = if axes == 2 { -2..=2 } else { 0..=0 };
    let of_axes = of_y.flat_map(|y| (-2..=2).map(move |x| [x, y])).filter(|weights| *weights != [0, 0]);
    let mut candidates: Vec<[i128; 3]> = of_axes.flat_map(|[x, y]| [[0, x, y], [1, x, y]]).collect();
    let combined = |weights: &[i128; 3]| {
        let term = |at: &StmtId, (member, &weight): (&Member, &i128)| member.rows[at].clone() * weight;
        let row = |at: &StmtId| members.iter().zip(weights).fold(Poly::from(0), |sum, each| sum + &term(at, each));
        Member { rows: statements.iter().map(|at| (*at, row(at))).collect(), freedom: Freedom::Parallel }
    };
    // The shortest axes are the least skewed.
    candidates.sort_by_cached_key(|weights| mapping::extent(scop, &combined(weights)));
    let mut forwards: Vec<[i128; 3]> = Vec::new();
    for weights @ [of_step, x, y] in candidates {
        if !distances.is_disjoint(&scop.isl.set(&format!("[h, x, y] : {of_step} * h + {x} * x + {y} * y < 0"))?)? {
            continue;
        }
        if axes == 1 && x.abs() == 1 {
            return Ok(Some(vec![combined(&weights)]));
        }
        if let Some(other) = forwards.iter().find(|other| (other[1] * y - other[2] * x).abs() == 1) {
            return Ok(Some(vec![combined(&weights), combined(other)]));
        }
        forwards.push(weights);
    }
    Ok(None)
}
