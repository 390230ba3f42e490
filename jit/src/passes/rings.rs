//! Spares a CPU the division in `x % n` where `n` is a size. Neighbours on a ring are mostly in range already.
//!
//! ```text
//! let i = rem(x, n)                 let i = x < n ? x : x - n < n ? x - n : rem(x, n)
//! ```

use crate::ir::{Op, Scalar};
use crate::kir::{Expr, Function, Stmt, VarId};

pub fn run(function: &mut Function) {
    function.rewrite(|function, mut stmt| {
        let (Stmt::Let { value, .. } | Stmt::Assign { value, .. }) = &mut stmt else { return vec![stmt] };
        let Expr::Op { op: Op::Rem, args, ty: Scalar::U64 } = value else { return vec![stmt] };
        let &[ref dividend, Expr::Var(length)] = &args[..] else { return vec![stmt] };
        if function.vars[length].argument.is_none() {
            return vec![stmt];
        }
        let place = function.new_var("place", Scalar::U64);
        let declaration = Stmt::Let { var: place, value: dividend.clone() };
        *value = on_ring(place, length);
        vec![declaration, stmt]
    });
}

fn on_ring(place: VarId, length: VarId) -> Expr {
    let by_length = |op| Expr::op(op, [place.into(), length.into()], Scalar::U64);
    let if_in_range =
        |value: Expr, otherwise| Expr::choice(Expr::compare(Op::Lt, value.clone(), length), value, otherwise);
    if_in_range(place.into(), if_in_range(by_length(Op::Sub), by_length(Op::Rem)))
}
