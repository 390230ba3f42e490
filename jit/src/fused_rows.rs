//! Runs several passes over each row in one kernel, as in a softmax or a normalisation.
//!
//! A total over a row ends a kernel, since what follows needs it. But if the rows do not depend on one another, the block
//! that has found the total can go on by itself, and finds the row still in its cache.

use crate::ast;
use crate::decline::Result;
use crate::fit::Fit;
use crate::isl::UnionMap;
use crate::mapping::{self, Kernel, Mapping, Method};
use crate::program::{Binary, Expr, KernelId};
use crate::schedule::{self, Freedom, Member, Tree};
use crate::scop::{Scop, StmtId};
use crate::target::Gpu;

/// A longer row would not stay in the cache.
const LONGEST_ROW: u64 = 1 << 16;
const MOST_KERNELS: usize = 12;

/// Kernels in a row, each of which is a section of its own. The last axis of each runs over the rows.
pub struct FusedRows {
    /// With the first and last value along x, unless the kernel has one point for each row.
    pub passes: Vec<(KernelId, Option<[Expr; 2]>)>,
    pub rows: [Expr; 2],
}

/// Also gives the kernels of each the same sizes. `constraints`: `Stmt[i] -> Stmt[j]`.
pub fn find(
    scop: &Scop<'_>,
    mapping: &mut Mapping,
    constraints: &UnionMap,
    fit: &Fit,
    gpu: &Gpu,
) -> Result<Vec<FusedRows>> {
    let mut runs: Vec<Vec<KernelId>> = vec![Vec::new()];
    for part in mapping.host.clone().into_parts() {
        let run = runs.last().cloned().unwrap_or_default();
        match part {
            Tree::Leaf(id) if is_a_pass(scop, &mapping.kernels[id])? => {
                let longer = [run, vec![id]].concat();
                if longer.len() <= MOST_KERNELS && rows_are_apart(scop, mapping, &longer, constraints)? {
                    runs.pop();
                    runs.push(longer);
                } else {
                    runs.push(vec![id]);
                }
            }
            _ => runs.push(Vec::new()),
        }
    }
    let mut found = Vec::new();
    for run in runs {
        let Some(extents) = extents_if_it_pays(scop, mapping, &run, fit) else { continue };
        let members = mapping.kernels.iter_mut_enumerated().filter(|(id, _)| run.contains(id));
        let mut kernels: Vec<&mut Kernel> = members.map(|(_, kernel)| kernel).collect();
        mapping::choose_for_fused_rows(scop, &mut kernels, extents, fit, gpu);
        found.push(fused(scop, mapping, &run)?);
    }
    Ok(found)
}

fn is_a_pass(scop: &Scop<'_>, kernel: &Kernel) -> Result<bool> {
    let by_rows = kernel.reductions.iter().all(|reduction| matches!(reduction.method, Method::Rows(_)));
    let has_shape = match kernel.axes.len() {
        1 => kernel.reductions.is_empty(),
        2 => by_rows,
        _ => false,
    };
    let is_search = kernel.statements.iter().any(|&statement| scop.statements[statement].is_search);
    let is_simple = has_shape && !kernel.has_loops() && !is_search && kernel.piece_axis.is_none();
    Ok(is_simple && scop.facts(&ast::is_launched(scop, kernel)?).value() == Some(1))
}

fn rows_are_apart(scop: &Scop<'_>, mapping: &Mapping, run: &[KernelId], constraints: &UnionMap) -> Result<bool> {
    let mut along = Member { rows: Default::default(), freedom: Freedom::Parallel };
    for kernel in run.iter().map(|&id| &mapping.kernels[id]) {
        along.rows.extend(kernel.axes[kernel.axes.len() - 1].member.only(&kernel.statements, Freedom::Parallel).rows);
    }
    let statements: Vec<StmtId> = along.rows.keys().copied().collect();
    let open = schedule::among(scop, constraints, &statements)?;
    Ok(open.is_subset(&open.copy()?.eq_at_multi_union_pw_aff(along.function(scop)?)?)?)
}

/// The length of a row and the number of rows, if a total has kept the kernels apart and there are rows for all
/// multiprocessors.
fn extents_if_it_pays(scop: &Scop<'_>, mapping: &Mapping, run: &[KernelId], fit: &Fit) -> Option<[u64; 2]> {
    let planes = || run.iter().map(|&id| &mapping.kernels[id]).filter(|kernel| kernel.axes.len() == 2);
    let [length, rows] =
        [0, 1].map(|axis| planes().map(|kernel| mapping::extent(scop, &kernel.axes[axis].member)).max());
    let (length, rows) = (length?, rows?);
    let fills_the_gpu = fit.is_eager || (length <= LONGEST_ROW && rows >= 2 * u64::from(fit.multiprocessors));
    (run.len() > 1 && fills_the_gpu && planes().any(|kernel| !kernel.reductions.is_empty())).then_some([length, rows])
}

fn fused(scop: &Scop<'_>, mapping: &Mapping, run: &[KernelId]) -> Result<FusedRows> {
    let (mut passes, mut rows) = (Vec::new(), None::<[Expr; 2]>);
    for &id in run {
        let mut ends = ast::axis_ranges(scop, &mapping.kernels[id])?;
        let own = ends.split_off(ends.len() - 2);
        let [first, last] = rows.unwrap_or([own[0].clone(), own[1].clone()]);
        rows =
            Some([Expr::binary(Binary::Min, first, own[0].clone()), Expr::binary(Binary::Max, last, own[1].clone())]);
        passes.push((id, ends.try_into().ok()));
    }
    Ok(FusedRows { passes, rows: rows.unwrap_or([0.into(), 0.into()]) })
}
