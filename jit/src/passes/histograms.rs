//! Lets a CPU's block count into its own copy of each histogram, and add that to the real one once.
//!
//! ```text
//!                                   let bins = has_bins ? own_bins : counts
//! for tiles {                       for tiles {
//!     update counts[k] by add x         bins[k] = add(bins[k], x)
//! }                                 }
//!                                   for bin { atomic_add(counts[bin], bins[bin]) }
//! ```
//!
//! If a histogram is too large for that, the first block takes all tiles and counts in place.

use super::atomics::{check_sign, empty_bin, has_counted};
use crate::ir::Op;
use crate::kir::{
    self, Access, Buffer, BufferId, Builtin, Element, Expr, For, Function, Hint, Histogram, Index, LoopKind, Space,
    Stmt, Term, Type, Update, VarId,
};
use crate::program::Binary;
use std::collections::BTreeMap;

/// With a larger histogram, atomics would be slower than one block alone.
const MAX_BINS: i128 = 1 << 14;

pub fn run(function: &mut Function) {
    let histograms = function.histograms();
    if histograms.is_empty() {
        return;
    }
    let has_bins = function.new_var("has_bins", Type::BOOL);
    let all_fit = histograms.iter().fold(Index::TRUE, |all, (_, each)| all.and(each.length.clone().at_most(MAX_BINS)));
    let (mut before, mut after) = (vec![Stmt::Let { var: has_bins, value: Expr::Test(all_fit) }], Vec::new());
    let mut bins_of = BTreeMap::new();
    for (reduction, histogram) in &histograms {
        let bins = declare_bins(function, histogram, has_bins, &mut before);
        after.push(add_to_histogram(function, histogram, bins, has_bins));
        bins_of.insert(*reduction, bins);
    }
    function.rewrite(|function, stmt| match stmt {
        Stmt::Update(update) => count(function, &update, bins_of[&update.reduction]),
        // Such a loop is never vectorised, and its few instructions are no more than those that repeat it.
        Stmt::For(each) if each.kind == LoopKind::Serial && !kir::any(&each.body, &Stmt::is_long_loop) => {
            vec![Stmt::For(each.hinted(Hint::Unroll(4)).into())]
        }
        _ => vec![stmt],
    });
    function.surround_tiles(before, after);
    leave_all_to_the_first_block_unless(function, has_bins);
}

/// Returns the buffer in which the block counts.
fn declare_bins(function: &mut Function, histogram: &Histogram, has_bins: VarId, stmts: &mut Vec<Stmt>) -> BufferId {
    let ty = function.buffers[histogram.buffer].ty;
    let own =
        function.buffers.push(Buffer::new("own_bins".into(), ty, Space::Shared { alignment: None }, vec![MAX_BINS]));
    let (pointer, bins) = function.new_pointer("bins", ty);
    let start_of = |buffer| Expr::Address(Element::at(buffer, 0), Access::Write);
    stmts.push(Stmt::declare(own));
    stmts.push(Stmt::Let {
        var: pointer,
        value: Expr::choice(has_bins.into(), start_of(own), start_of(histogram.buffer)),
    });

    let bin = function.new_var("bin", Type::Index);
    let clear = Stmt::Store { to: Element::at(own, bin), value: empty_bin(ty) };
    stmts.push(Stmt::only_if(has_bins.into(), vec![For::below(bin, histogram.length.clone()).around(vec![clear])]));
    bins
}

fn count(function: &Function, update: &Update, bins: BufferId) -> Vec<Stmt> {
    let ty = function.buffers[bins].ty;
    let bin = Element { buffer: bins, ..update.to.clone() };
    let sum = Expr::operation(Op::Add, vec![Expr::Load(bin.clone()), update.value.into()], ty, update.is_checked);
    let mut stmts = Vec::new();
    if update.is_checked {
        stmts.extend(check_sign(update.value, ty));
    }
    stmts.push(Stmt::Store { to: bin, value: sum });
    stmts
}

fn add_to_histogram(function: &mut Function, histogram: &Histogram, bins: BufferId, has_bins: VarId) -> Stmt {
    let ty = function.buffers[bins].ty;
    let (bin, count) = (function.new_var("bin", Type::Index), function.new_var("count", ty));
    let old = Expr::Atomic { op: Op::Add, element: Element::at(histogram.buffer, bin), value: Expr::Var(count).into() };
    let add = Stmt::Evaluate(if histogram.is_checked {
        Expr::Checked { op: Op::Add, args: vec![old, count.into()], ty }
    } else {
        old
    });
    let body = vec![
        Stmt::Let { var: count, value: Expr::Load(Element::at(bins, bin)) },
        Stmt::only_if(has_counted(count, ty), vec![add]),
    ];
    Stmt::only_if(has_bins.into(), vec![For::below(bin, histogram.length.clone()).around(body)])
}

fn leave_all_to_the_first_block_unless(function: &mut Function, has_bins: VarId) {
    let Some(position) = function.position_of_tiles() else { return };
    let mut tiles = vec![function.body.remove(position)];
    let one_block = |term: Term| match term {
        Term::Builtin(Builtin::Blocks(_)) => Some(Index::select(has_bins.into(), Index::Symbol(term), 1.into())),
        _ => None,
    };
    kir::walk_mut(&mut tiles, &mut |stmt| {
        if let Stmt::For(each) = stmt
            && matches!(each.kind, LoopKind::Tiles { .. })
        {
            each.step = each.step.substituted(&one_block);
        }
    });
    let is_first_along = |axis| Index::binary(Binary::Eq, Builtin::Block(axis), 0);
    let is_first = (0..function.axes.len()).map(is_first_along).fold(Index::TRUE, Index::and);
    function.body.insert(position, Stmt::only_if(Expr::Test(Index::binary(Binary::Or, has_bins, is_first)), tiles));
}
