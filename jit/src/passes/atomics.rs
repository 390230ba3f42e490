//! Makes a GPU's remaining updates atomic. A block counts into a copy of a small histogram, and adds that up once.
//!
//! ```text
//!                                   shared bins: u32[4096]
//!                                   cooperative { … bins[bin] = 0 }
//! for tiles {                       for tiles {
//!     update counts[k] by add x         if n <= 4096 { atomic_add(bins[k], x) } else { atomic_add(counts[k], x) }
//! }                                 }
//!                                   cooperative { … atomic_add(counts[bin], bins[bin]) }
//! ```

use crate::ir::{Op, Partial, Scalar, Takes};
use crate::kir::{
    Buffer, BufferId, Element, Expr, For, Function, Histogram, Index, Reduction, ReductionId, Role, Space, Stmt, Type,
    Update, VarId,
};
use crate::program::Binary;
use std::collections::BTreeMap;

/// The shared memory that the atomic reductions of one kernel divide among them, unless that is over half of a block's.
const BINS_BYTES: u64 = 16 << 10;

/// A block's copy of a histogram.
struct Bins {
    reduction: ReductionId,
    histogram: Histogram,
    buffer: BufferId,
    /// Whether the histogram fits.
    in_use: Index,
}

/// `shared_bytes`: what a block has, or zero if its kernel is to have no tiles.
pub fn run(function: &mut Function, shared_bytes: u32) {
    let all_bins =
        bins(function, if shared_bytes == 0 { BINS_BYTES } else { BINS_BYTES.min(u64::from(shared_bytes) / 2) });
    function.rewrite(|function, stmt| {
        let Stmt::Update(update) = stmt else { return vec![stmt] };
        let direct = atomically(function, &update);
        let Some(bins) = all_bins.get(&update.reduction) else { return direct };
        let to = Element { buffer: bins.buffer, ..update.to.clone() };
        let staged = atomically(function, &Update { to, ..*update });
        vec![Stmt::If { condition: Expr::Test(bins.in_use.clone()), then: staged, otherwise: direct }]
    });

    let (mut before, mut after) = (Vec::new(), Vec::new());
    for bins in all_bins.values() {
        before.push(Stmt::declare(bins.buffer));
        before.push(clear(function, bins));
        after.push(add_to_histogram(function, bins));
    }
    function.surround_tiles(before, after);
}

fn bins(function: &mut Function, bytes: u64) -> BTreeMap<ReductionId, Bins> {
    let atomic = function.reductions.iter().filter(|reduction| matches!(reduction, Reduction::Atomic(_))).count();
    let mut all = BTreeMap::new();
    for (reduction, histogram) in function.histograms() {
        let ty = function.buffers[histogram.buffer].ty;
        let capacity = i128::from((bytes / atomic as u64 / ty.bytes()).max(1));
        let buffer =
            function.buffers.push(Buffer::new("bins".into(), ty, Space::Shared { alignment: None }, vec![capacity]));
        let in_use = histogram.length.clone().at_most(capacity);
        all.insert(reduction, Bins { reduction, histogram, buffer, in_use });
    }
    all
}

fn atomically(function: &Function, update: &Update) -> Vec<Stmt> {
    let (ty, value) = (function.buffers[update.to.buffer].ty, Expr::Var(update.value));
    let old = Expr::Atomic { op: update.op, element: update.to.clone(), value: value.clone().into() };
    if !update.is_checked {
        return vec![Stmt::Evaluate(old)];
    }
    let mut stmts = Vec::from_iter(check_sign(update.value, ty));
    stmts.push(Stmt::Evaluate(Expr::Checked { op: update.op, args: vec![old, value], ty }));
    stmts
}

/// While all values have one sign, every order of the updates overflows or none does.
pub(super) fn check_sign(value: VarId, ty: Scalar) -> Option<Stmt> {
    ty.is_signed().then(|| Stmt::Check(Expr::compare(Op::Le, Expr::integer(ty, 0), value)))
}

/// What leaves any total as it is.
pub(super) fn empty_bin(ty: Scalar) -> Expr {
    Expr::Const(Partial { op: Op::Add, checked: false, takes: Takes::All }.identity(ty))
}

pub(super) fn has_counted(bin: VarId, ty: Scalar) -> Expr {
    if !ty.is_float() {
        return Expr::compare(Op::Ne, bin, empty_bin(ty));
    }
    // The two zeros of a float are equal.
    let word = if ty == Scalar::F32 { Scalar::U32 } else { Scalar::U64 };
    let [bits, of_empty] = [bin.into(), empty_bin(ty)].map(|value| Expr::op(Op::Bitcast, [value], word));
    Expr::compare(Op::Ne, bits, of_empty)
}

fn clear(function: &mut Function, bins: &Bins) -> Stmt {
    let bin = function.new_var("bin", Type::Index);
    let zero = empty_bin(function.buffers[bins.buffer].ty);
    for_each_bin(function, bins, bin, vec![Stmt::Store { to: Element::at(bins.buffer, bin), value: zero }])
}

fn add_to_histogram(function: &mut Function, bins: &Bins) -> Stmt {
    let ty = function.buffers[bins.buffer].ty;
    let (bin, value) = (function.new_var("bin", Type::Index), function.new_var("count", ty));
    let (to, is_checked) = (Element::at(bins.histogram.buffer, bin), bins.histogram.is_checked);
    let add = atomically(function, &Update { reduction: bins.reduction, to, op: Op::Add, is_checked, value });
    let body = vec![
        Stmt::Let { var: value, value: Expr::Load(Element::at(bins.buffer, bin)) },
        Stmt::only_if(has_counted(value, ty), add),
    ];
    for_each_bin(function, bins, bin, body)
}

fn for_each_bin(function: &Function, bins: &Bins, bin: VarId, body: Vec<Stmt>) -> Stmt {
    let condition = bins.in_use.clone().and(Index::binary(Binary::Lt, bin, bins.histogram.length.clone()));
    Role::Cooperative.around(vec![For::new(bin, function.thread, condition, i128::from(function.threads)).around(body)])
}
