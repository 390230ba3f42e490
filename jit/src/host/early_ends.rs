//! Runs a very wide launch in growing pieces, so that a failed check or a search's hit ends it soon.

use super::kernels::Kernels;
use crate::decline::Result;
use crate::ir::{Op, Poly, Scalar};
use crate::mapped::{LONG, Mapped};
use crate::mapping::{Block, Kernel, Method};
use crate::program::{Action, Binary, Expr, KernelId, MemoryId, Pieces, Step, Symbol};
use crate::promotion::Home;
use crate::reduction;
use crate::scop::{Node, Scop};

/// A GPU's first piece has about this many threads, which fill a large one.
const FIRST_THREADS: u64 = 1 << 18;
/// A CPU's has this many points, which take some microseconds.
const FIRST_POINTS: u64 = 1 << 15;

/// `launches` gives the steps for one call. `args` are those of the whole launch.
pub fn steps(
    scop: &Scop<'_>,
    mapped: &Mapped,
    kernels: &Kernels,
    (id, args): (KernelId, &[Expr]),
    launches: &dyn Fn(&[Expr]) -> Vec<Step>,
) -> Result<Vec<Step>> {
    let (kernel, whole) = (&mapped.kernels[id].kernel, launches(args));
    let Some(outermost) = kernel.axes.len().checked_sub(1).filter(|_| kernel.may_end_early) else { return Ok(whole) };
    let hits = hits_of_search(scop, mapped, kernel);
    // A CPU polls between blocks, which are short unless a reduction limits their number.
    let needs_polls = kernels.have_checks() && (kernel.block == Block::Threads || !kernel.reductions.is_empty());
    if (hits.is_empty() && !needs_polls) || !reduction::may_be_cut(scop, kernel, outermost)? {
        return Ok(whole);
    }

    let extent = |axis: usize| Expr::binary(Binary::Max, args[2 * axis + 1].clone() - args[2 * axis].clone() + 1, 1);
    let first_points =
        if kernel.block == Block::Threads { FIRST_THREADS * kernel.points_per_thread() } else { FIRST_POINTS };
    let rows = (0..outermost).fold(Expr::Const(first_points.into()), |rows, axis| rows.div_ceil(extent(axis)));
    // A block takes whole tiles, whatever the launch's last point.
    let length = rows.next_multiple_of(kernel.axes[outermost].tile);
    let mut pays = Expr::binary(Binary::Lt, length.clone(), extent(outermost));
    if hits.is_empty() {
        pays = pays.and(Expr::Const(LONG).at_most(kernels.of_mapping(id).operations.clone()));
    }

    let mut body = launches(&[&args[..2 * outermost], &Pieces::ends(0)].concat());
    body.push(Step::Do(Action::ReadFlag));
    if !hits.is_empty() {
        let if_hit =
            |then, memory| vec![Step::ReadBack(memory, Scalar::Bool), Step::when(Symbol::ReadBack.into(), then)];
        body.extend(hits.into_iter().fold(vec![Step::Break], if_hit));
    }
    let (first, last) = (args[2 * outermost].clone(), args[2 * outermost + 1].clone());
    let pieces = Pieces { depth: 0, first, last, length, most_length: extent(outermost), body };
    Ok(vec![Step::rather(pays, vec![Step::Pieces(pieces.into())], whole)])
}

/// The memories whose `bool`s, once all are true, make the rest of the launch needless. Empty unless it only searches.
fn hits_of_search(scop: &Scop<'_>, mapped: &Mapped, kernel: &Kernel) -> Vec<MemoryId> {
    if !kernel.statements.iter().all(|&statement| scop.statements[statement].is_search) {
        return Vec::new();
    }
    let mut hits = Vec::new();
    for reduction in &kernel.reductions {
        let array = scop.views[reduction.view(scop)].array;
        match (&reduction.method, reduction.updates[0].op, &mapped.homes.of[&array]) {
            (Method::Whole(_), Op::Or, &Home::Global(memory, _)) => hits.push(memory),
            // The least position is in the first piece that has a hit.
            (Method::Whole(_), Op::Min, _) if pieces_keep_order(scop, kernel) => {}
            _ => return Vec::new(),
        }
    }
    hits
}

fn pieces_keep_order(scop: &Scop<'_>, kernel: &Kernel) -> bool {
    let (&[statement], Some(axis)) = (&kernel.statements[..], kernel.axes.last()) else { return false };
    scop.order.iter().any(|node| {
        matches!(node, Node::Loop { counter, reversed: false, .. } if axis.member.rows[&statement] == Poly::counter(*counter))
    })
}
