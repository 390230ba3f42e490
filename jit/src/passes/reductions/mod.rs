//! Gives each thread its own accumulators for a total, and combines them at the end.
//!
//! ```text
//! for tiles {                       let mut total = 0
//!     update sum[0] by add x        for tiles { total = add(total, x) }
//! }                                 … the block's threads combine their totals …
//!                                   scratch[block] = total
//! ```
//!
//! A new function, the second stage, combines what the blocks have left and updates `sum[0]`. A row's total needs no
//! second stage: one warp or one block runs along the row, and its first thread updates the element.

mod accumulators;

use crate::ir::Op;
use crate::kir::{
    self, Buffer, BufferId, Builtin, Element, Expr, For, Function, Index, LoopKind, Module, Purpose, Reduction,
    ReductionId, Role, Space, Stmt, Type, VarId,
};
use crate::program::Binary;
use accumulators::Accumulators;
use std::collections::BTreeMap;

/// What a block is made of.
#[derive(Clone, Copy)]
pub enum Team {
    OneThread,
    /// Whole warps of so many threads each. A second stage has `threads` in all.
    Warps {
        warp: u32,
        threads: u32,
    },
}

/// A total for the whole launch. Partial result `n` of block `b` goes to `of_blocks[n * blocks + b]`.
struct Whole {
    accumulators: Accumulators,
    of_blocks: BufferId,
    blocks: u32,
}

pub fn run(module: &mut Module, team: Team) {
    let second_stages: Vec<Function> = module.functions.iter().filter_map(|first| second_stage(first, team)).collect();
    for function in &mut module.functions {
        first_stage(function, team);
    }
    module.functions.extend(second_stages);
}

fn whole_totals(function: &mut Function) -> BTreeMap<ReductionId, Whole> {
    let mut found = BTreeMap::new();
    for (id, reduction) in function.reductions.clone().into_iter_enumerated() {
        if let Reduction::Whole { total, of_blocks, blocks } = reduction {
            found.insert(id, Whole { accumulators: Accumulators::new(function, total), of_blocks, blocks });
        }
    }
    found
}

fn row_totals(function: &mut Function) -> BTreeMap<ReductionId, Accumulators> {
    let mut found = BTreeMap::new();
    for (id, reduction) in function.reductions.clone().into_iter_enumerated() {
        if let Reduction::Rows(total) = reduction {
            found.insert(id, Accumulators::new(function, total));
        }
    }
    found
}

fn first_stage(function: &mut Function, team: Team) {
    let wholes = whole_totals(function);
    let rows = row_totals(function);
    if wholes.is_empty() && rows.is_empty() {
        return;
    }
    function.rewrite(|function, stmt| match &stmt {
        Stmt::Update(update) => {
            let whole = wholes.get(&update.reduction).map(|whole| &whole.accumulators);
            whole.or(rows.get(&update.reduction)).map_or_else(|| vec![stmt.clone()], |own| own.take(update.value))
        }
        Stmt::For(each) if each.kind == (LoopKind::Tiles { axis: 0 }) => along_rows(function, &rows, stmt, team),
        _ => vec![stmt],
    });
    if wholes.is_empty() {
        return;
    }
    let wholes: Vec<Whole> = wholes.into_values().collect();
    let start = function.position_of_tiles().unwrap_or(0);
    function.body.splice(start..start, wholes.iter().flat_map(|whole| whole.accumulators.declare()));
    let stores = wholes.iter().flat_map(|whole| store_for_second_stage(function, whole)).collect();
    let end = combine_in_block(function, &accumulators_of(&wholes), team, stores);
    function.body.extend(end);
}

/// The loop along x, between the start and the end of the totals of its rows.
fn along_rows(
    function: &mut Function,
    rows: &BTreeMap<ReductionId, Accumulators>,
    tiles: Stmt,
    team: Team,
) -> Vec<Stmt> {
    let is_updated = |row: &&Accumulators| {
        kir::any(
            std::slice::from_ref(&tiles),
            &|stmt| matches!(stmt, Stmt::Assign { var, .. } if row.vars().any(|own| own == *var)),
        )
    };
    let rows: Vec<&Accumulators> = rows.values().filter(is_updated).collect();
    let mut stmts: Vec<Stmt> = rows.iter().flat_map(|row| row.declare()).collect();
    stmts.push(tiles);
    if matches!(team, Team::Warps { warp, .. } if function.axes[0].threads > warp) && !rows.is_empty() {
        let updates = rows.iter().flat_map(|row| row.update_the_element()).collect();
        stmts.extend(combine_in_block(function, &rows, team, updates));
        // The block may go on to another row.
        stmts.push(Stmt::Barrier);
        return stmts;
    }
    for row in rows {
        if let Team::Warps { warp, .. } = team {
            stmts.extend(row.combine_in_warp(warp));
        }
        let is_first = Index::binary(Binary::Eq, Builtin::Thread(0), 0);
        stmts.extend(Stmt::when(is_first.and(function.point_in_range(1)), row.update_the_element()));
    }
    stmts
}

fn store_for_second_stage(function: &mut Function, whole: &Whole) -> Vec<Stmt> {
    let along =
        |axis: usize, inner: Index| Index::from(Builtin::Block(axis)) + Index::from(Builtin::Blocks(axis)) * inner;
    let block = along(0, along(1, Builtin::Block(2).into()));
    let mut stmts = Vec::new();
    for (number, var) in (0..).zip(whole.accumulators.vars()) {
        let slot = function.new_var("slot", Type::U32);
        stmts.push(Stmt::Let { var: slot, value: Expr::Count(block.clone() + number * i128::from(whole.blocks)) });
        stmts.push(Stmt::Store { to: Element::at(whole.of_blocks, slot), value: var.into() });
    }
    stmts
}

fn accumulators_of(wholes: &[Whole]) -> Vec<&Accumulators> {
    wholes.iter().map(|whole| &whole.accumulators).collect()
}

/// Runs `then` in the block's first thread, with the whole block's results in that thread's accumulators.
fn combine_in_block(function: &mut Function, totals: &[&Accumulators], team: Team, then: Vec<Stmt>) -> Vec<Stmt> {
    let Team::Warps { warp, .. } = team else { return then };
    let (thread, warps) = (function.thread, i128::from(function.threads / warp));
    let is_zero = |number: Index| Expr::compare(Op::Eq, Expr::Count(number), Expr::integer(crate::ir::Scalar::U32, 0));
    let (own_warp, other_warp) = (function.new_var("warp", Type::U32), function.new_var("other", Type::U32));
    let (mut stmts, mut from_other_warp) = (Vec::new(), Vec::new());
    for accumulators in totals {
        stmts.extend(accumulators.combine_in_warp(warp));
        let mut of_other_warp = Vec::new();
        for var in accumulators.vars() {
            let space = Space::Shared { alignment: None };
            let of_warps = function.buffers.push(Buffer::new("of_warps".into(), accumulators.ty, space, vec![warps]));
            let store = vec![
                Stmt::Let { var: own_warp, value: Expr::Count(Index::binary(Binary::Div, thread, i128::from(warp))) },
                Stmt::Store { to: Element::at(of_warps, own_warp), value: var.into() },
            ];
            let is_first_of_warp = is_zero(Index::binary(Binary::Rem, thread, i128::from(warp)));
            stmts.push(Stmt::declare(of_warps));
            stmts.push(Role::Cooperative.around(vec![Stmt::only_if(is_first_of_warp, store)]));
            of_other_warp.push(Expr::Load(Element::at(of_warps, other_warp)));
        }
        from_other_warp.extend(accumulators.combine(of_other_warp));
    }
    let other_warps = For { first: 1.into(), ..For::below(other_warp, warps) }.around(from_other_warp);
    let in_first_thread = Stmt::only_if(is_zero(thread.into()), [vec![other_warps], then].concat());
    stmts.push(Role::Cooperative.around(vec![in_first_thread]));
    stmts
}

/// One block, which takes the same call as the first stage.
fn second_stage(first: &Function, team: Team) -> Option<Function> {
    let Purpose::Kernel(kernel) = first.purpose else { return None };
    if !first.reductions.iter().any(|reduction| matches!(reduction, Reduction::Whole { .. })) {
        return None;
    }
    let mut function = Function { purpose: Purpose::SecondStage(kernel), body: Vec::new(), ..first.clone() };
    let wholes: Vec<Whole> = whole_totals(&mut function).into_values().collect();
    let mut body = Vec::new();
    let first_block = match team {
        Team::OneThread => Index::Const(0),
        Team::Warps { threads, .. } => {
            function.threads = threads;
            body.push(Stmt::Let { var: function.thread, value: Expr::Count(Builtin::Thread(0).into()) });
            function.thread.into()
        }
    };
    body.extend(wholes.iter().flat_map(|whole| whole.accumulators.declare()));

    let (blocks, block) = (function.new_var("blocks", Type::Index), function.new_var("block", Type::Index));
    body.push(Stmt::let_index(blocks, blocks_of_launch(&first.axes)));
    let own_blocks =
        For::new(block, first_block, Index::binary(Binary::Lt, block, blocks), i128::from(function.threads));
    body.push(own_blocks.around(wholes.iter().flat_map(|whole| take_from_block(whole, block)).collect()));

    let updates = wholes.iter().flat_map(|whole| whole.accumulators.update_the_element()).collect();
    body.extend(combine_in_block(&mut function, &accumulators_of(&wholes), team, updates));
    Some(Function { body, axes: Vec::new(), reductions: Default::default(), ..function })
}

/// As the host works it out for a launch.
fn blocks_of_launch(axes: &[kir::Axis]) -> Index {
    let mut blocks = Index::Const(1);
    for axis in axes {
        let tiles = Index::binary(Binary::Div, Index::from(axis.last) - axis.first, i128::from(axis.tile)) + 1;
        blocks = blocks * Index::binary(Binary::Min, i128::from(axis.max_blocks), tiles);
    }
    blocks
}

fn take_from_block(whole: &Whole, block: VarId) -> Vec<Stmt> {
    let slots = (0..).map(|number| Index::from(block) + number * i128::from(whole.blocks));
    whole.accumulators.combine(slots.map(|slot| Expr::Load(Element::at(whole.of_blocks, slot))))
}
