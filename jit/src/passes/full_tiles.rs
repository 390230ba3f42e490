//! Gives a full tile in a full chunk a version of its loop that has no tests, and is unrolled.
//!
//! ```text
//! for chunks k {                    for chunks k {
//!     for c = first; c <= last {        if all_active && first == k && k + 15 <= last {
//!         active points { … }               for step < 16 #unroll { let c = k + step; all points { … } }
//!     }                                 } else {
//! }                                         for c = first; c <= last #unroll(1) { active points { … } }
//!                                       }
//!                                   }
//! ```

use crate::kir::{self, Activity, Expr, For, Function, Hint, Index, LoopKind, Role, Stmt, Type, VarId, Which};
use crate::program::Binary;

/// Of statements and expressions after unrolling. The GPU's compiler takes many seconds over more.
const MOST_UNROLLED: u64 = 40_000;

pub fn run(function: &mut Function) {
    let Some(activity) = function.activity else { return };
    function.rewrite(|function, mut stmt| {
        if let Stmt::For(chunks) = &mut stmt
            && let LoopKind::Chunks { size } = chunks.kind
        {
            for inside in &mut chunks.body {
                if let Stmt::For(each) = inside
                    && each.step == Index::Const(1)
                    && kir::size(&each.body) as u64 * u64::from(size) * function.points_per_thread() <= MOST_UNROLLED
                {
                    *inside = versioned(function, activity, each, chunks.counter, size.into());
                }
            }
        }
        vec![stmt]
    });
}

fn versioned(function: &mut Function, activity: Activity, each: &For, chunk: VarId, size: i128) -> Stmt {
    let starts_with_the_chunk = Index::binary(Binary::Eq, each.first.clone(), chunk);
    let reaches_its_end = each.condition.at(each.counter, &(Index::from(chunk) + (size - 1)));
    let is_full =
        Expr::All(vec![activity.all_are_active.into(), Expr::Test(starts_with_the_chunk.and(reaches_its_end))]);

    let step = function.new_var("step", Type::Index);
    let mut untested = each.body.clone();
    kir::walk_mut(&mut untested, &mut |stmt| {
        if let Stmt::Scope { role: Role::Points(which @ Which::Active), .. } = stmt {
            *which = Which::All;
        }
    });
    untested.insert(0, Stmt::let_index(each.counter, Index::from(chunk) + step));
    Stmt::If {
        condition: is_full,
        then: vec![For::below(step, size).hinted(Hint::UnrollAll).around(untested)],
        otherwise: vec![Stmt::For(each.clone().hinted(Hint::Unroll(1)).into())],
    }
}
