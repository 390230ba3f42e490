//! Keeps the GPU's compiler from unrolling all of a long loop. NVRTC does that to any fixed loop over a private array,
//! and can take minutes over the result.
//!
//! ```text
//! for i = 0; i <= 999 { … }         for i = 0; i <= 999 #unroll(4) { … }
//! ```

use crate::kir::{self, For, Function, Hint, Index, LoopKind, Stmt};

const LONGEST_UNROLLED: i128 = 128;

pub fn run(function: &mut Function) {
    kir::walk_mut(&mut function.body, &mut |stmt| {
        if let Stmt::For(each) = stmt
            && each.hint == Hint::None
            && is_surely_long(each)
        {
            each.hint = Hint::Unroll(4);
        }
    });
}

fn is_surely_long(each: &For) -> bool {
    if let LoopKind::Fixed { trips } = each.kind {
        return trips > LONGEST_UNROLLED;
    }
    let far = each.first.clone() + each.step.clone() * LONGEST_UNROLLED;
    each.condition.at(each.counter, &far) == Index::TRUE
}
