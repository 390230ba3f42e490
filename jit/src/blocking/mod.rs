//! Blocks the sequential loop of an elimination, such as LU, Cholesky, a triangular solve or Floyd-Warshall.
//!
//! In such a loop each instance writes at a *position* of its own. All that it reads from other positions lies in the
//! pivot's row or column. So a strip of steps runs in three stages:
//!
//! 1. One block runs the strip for the positions on the diagonal, where the pivots are.
//! 2. A block for each other tile of the strip's rows and columns, the *panels*, does the same.
//! 3. All other positions run the whole strip at once, which is a product of matrices.
//!
//! Each position still sees its steps in order. Before a step, the owners of the pivot's row and column write their values
//! to a *history*, from which all others read. So each read gets the value that it got as written.

mod histories;
mod positions;

use crate::ast::{self, MappedKernel, Section, Sweep};
use crate::bounds::Extremes;
use crate::decline::Result;
use crate::ir::{self, Inst};
use crate::isl::UnionSet;
use crate::mapping::{self, Block, Kernel, Mapping, Part, Strip};
use crate::program::{Binary, Expr};
use crate::promotion::{self, Home, Homes};
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::{Scop, StmtId, ViewId};
use crate::target::{Processor, TargetInfo};
pub use histories::History;
use offload_descriptor::Sizes;
use positions::Positions;
use std::collections::BTreeMap;

/// The steps of a strip, for one axis and for two. A GPU's block has a thread for each position of a tile.
const LENGTHS_ON_A_GPU: [u32; 2] = [128, 32];
const LENGTHS_ON_A_CPU: [u32; 2] = [128, 64];
const LENGTH_IF_EAGER: u32 = 4;
/// A shorter loop is not worth the stages.
const LEAST_STRIPS: u64 = 4;
const MOST_STATEMENTS: usize = 12;

pub struct Blocking {
    pub length: u32,
    /// The first and last step.
    pub steps: [Expr; 2],
    /// The first and last position along any axis.
    pub positions: [Expr; 2],
    /// For each view that is written, the element at `Symbol::Point`. No other thread touches it.
    pub own_elements: BTreeMap<ViewId, Vec<Expr>>,
    /// What a block of the first two stages does in one step.
    pub rounds: Vec<Round>,
    pub products: Vec<Product>,
}

/// The threads write the histories, wait for one another, and run the sweeps.
pub struct Round {
    pub histories: Vec<History>,
    pub sweeps: Vec<Sweep>,
}

/// A kernel of the third stage. Its expressions have the first step of the strip as `Symbol::Host(0)`.
pub struct Product {
    pub kernel: MappedKernel,
    pub is_launched: Expr,
    pub ranges: Vec<Expr>,
}

impl Blocking {
    pub fn axes(&self) -> usize {
        self.rounds[0].sweeps[0].kernel.kernel.axes.len()
    }

    pub fn histories(&self) -> impl Iterator<Item = &History> {
        self.rounds.iter().flat_map(|round| &round.histories)
    }

    pub fn threads(&self) -> u32 {
        self.length.pow(self.axes() as u32)
    }

    /// The start of the first strip, or of the first tile along an axis.
    pub fn aligned(&self, first: &Expr) -> Expr {
        Expr::binary(Binary::Floor, first.clone(), i128::from(self.length)) * i128::from(self.length)
    }
}

/// If it succeeds, the section's reads go to the histories, and its own kernels can no longer be used.
pub fn block(
    scop: &mut Scop<'_>,
    extremes: &mut Extremes,
    (mapping, section): (&Mapping, &Section),
    homes: &mut Homes,
    target: &TargetInfo,
) -> Result<Option<Blocking>> {
    let (lengths, is_eager) = match (&target.processor, &target.fit) {
        (Processor::Gpu(gpu), Some(fit)) => {
            let ([line, side], bits) = (LENGTHS_ON_A_GPU, gpu.max_threads.ilog2());
            ([line.min(1 << bits), side.min(1 << (bits / 2))], fit.is_eager)
        }
        (Processor::Cpu(cpu), _) if target.switches.grows_for_speed => (LENGTHS_ON_A_CPU, cpu.is_eager),
        _ => return Ok(None),
    };
    let kernels: Vec<&Kernel> = section.kernels.iter().map(|&id| &mapping.kernels[id]).collect();
    // The order of a step. A kernel with no loops gives the same if it runs statement by statement.
    let statements: Vec<StmtId> = kernels.iter().flat_map(|kernel| kernel.statements.clone()).collect();
    let is_simple = |kernel: &&Kernel| kernel.host.len() == 1 && kernel.reductions.is_empty() && !kernel.has_loops();
    if !kernels.iter().all(is_simple) || statements.len() > MOST_STATEMENTS || !are_plain(scop, homes, &statements) {
        return Ok(None);
    }
    let steps = kernels[0].host[0].only(&statements, Freedom::Permutable);
    let Some(positions) = Positions::find(scop, &steps, &statements) else { return Ok(None) };
    let length = if is_eager { LENGTH_IF_EAGER } else { lengths[positions.axes.len() - 1] };
    let is_long = is_eager || mapping::extent(scop, &steps) >= LEAST_STRIPS * u64::from(length);
    if !is_long || !positions.have_owners_in_reach(scop, &steps, length)? {
        return Ok(None);
    }
    let product_of = |statements: &[StmtId]| {
        let member = steps.only(statements, Freedom::Permutable);
        let body = Tree::band(vec![member.clone()], Tree::sequence(statements.iter().copied().map(Tree::Leaf)));
        Kernel { strip: Some(Strip { member, length }), ..Kernel::new(&[], positions.axes_of(statements), body) }
    };
    let groups = with_common_positions(scop, &statements, &product_of)?;
    if groups.is_empty() {
        return Ok(None);
    }

    scop.has_histories = true;
    for &view in positions.placements.keys() {
        promotion::keep_all_copies(scop, extremes, homes, view)?;
    }
    let sweep_of = |statement: StmtId| {
        let step = steps.only(&[statement], Freedom::Ordered);
        let mut sweep = Kernel::new(&[step], positions.axes_of(&[statement]), Tree::Leaf(statement));
        if let Processor::Cpu(_) = target.processor {
            sweep.block = Block::Loops;
            sweep.axes.iter_mut().for_each(|axis| axis.tile = length);
        }
        sweep
    };
    let (range, all_steps) = (positions.range(scop)?, ast::range_of_loop(scop, &steps, &statements)?);
    let extents = histories::extents(&target.processor, positions.axes.len(), (&all_steps, length), &range);
    let mut rounds = Vec::new();
    for (histories, statements) in histories::redirect(scop, homes, &positions, &statements, &sweep_of, &extents)? {
        let sweeps = statements.into_iter().map(|statement| Sweep::new(scop, sweep_of(statement)));
        rounds.push(Round { histories, sweeps: sweeps.collect::<Result<_>>()? });
    }
    let mut products = Vec::new();
    for group in groups {
        let mut kernel = product_of(&group);
        mapping::choose_sizes(scop, &mut kernel, &Sizes::default(), target);
        let kernel = MappedKernel::promoted(scop, kernel, homes, &target.switches)?;
        let (is_launched, ranges) = (ast::is_launched(scop, &kernel.kernel)?, ast::axis_ranges(scop, &kernel.kernel)?);
        products.push(Product { kernel, is_launched, ranges });
    }
    Ok(Some(Blocking {
        length,
        steps: all_steps,
        positions: range,
        own_elements: positions.placements.keys().map(|&view| (view, positions.subscripts_at_point(view))).collect(),
        rounds,
        products,
    }))
}

/// Whether the statements have no loops, and all arrays that they write are in global memory, and touched in one view at
/// subscripts that are sure to be in range.
fn are_plain(scop: &Scop<'_>, homes: &Homes, statements: &[StmtId]) -> bool {
    let is_irregular = |inst: &Inst| matches!(inst, Inst::For(_) | Inst::Loop { .. } | Inst::Claim { .. });
    let is_straight =
        |at: &StmtId| !scop.statements[*at].is_independent() && !ir::any(&scop.statements[*at].body, &is_irregular);
    statements.iter().all(is_straight)
        && scop.references_by_array(statements).into_iter().all(|(array, references)| {
            let is_plain = references.iter().all(|(access, at)| {
                at.view == references[0].1.view
                    && at.affine_subscripts().is_some()
                    && !scop.tables.accesses[*access].checked
            });
            let is_written = references.iter().any(|(_, at)| at.is_write());
            !is_written || (is_plain && !matches!(homes.of[&array], Home::Private { .. }))
        })
}

/// The statements that have instances in the third stage, in groups such that no two groups share a position.
fn with_common_positions(
    scop: &Scop<'_>,
    statements: &[StmtId],
    product_of: &dyn Fn(&[StmtId]) -> Kernel,
) -> Result<Vec<Vec<StmtId>>> {
    let mut groups: Vec<(Vec<StmtId>, UnionSet)> = Vec::new();
    for &statement in statements {
        let (kernel, own) = (product_of(&[statement]), [statement]);
        let axes: Vec<&Member> = kernel.axes.iter().map(|axis| &axis.member).collect();
        let mut positions =
            kernel.instances(scop, &own, Part::Launch, None)?.apply(Member::values(&axes, &own, scop)?)?;
        if positions.is_empty()? {
            continue;
        }
        let mut members = vec![statement];
        for (others, their_positions) in std::mem::take(&mut groups) {
            if their_positions.is_disjoint(&positions)? {
                groups.push((others, their_positions));
            } else {
                members.extend(others);
                positions = positions.union(their_positions)?;
            }
        }
        groups.push((statements.iter().copied().filter(|at| members.contains(at)).collect(), positions));
    }
    Ok(groups.into_iter().map(|(members, _)| members).collect())
}
