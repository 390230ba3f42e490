//! Spells out the tests of subscripts and of fuel, for a thread that carries on after a failure.
//!
//! ```text
//! let x = a[i].if(i < n)            check i < n
//!                                   let x = i < n ? a[i] : 0
//! b[j].if(j < m) = x                if j < m { b[j] = x } else { check false }
//! while go burning fuel { … }       while go && burn(fuel) { … }
//! ```

use crate::ir::Const;
use crate::kir::{Expr, Function, Stmt, Type};

pub fn run(function: &mut Function) {
    function.rewrite(|function, mut stmt| {
        if let Stmt::While { condition, fuel, .. } = &mut stmt
            && let Some(fuel) = fuel.take()
        {
            *condition = both(condition.clone(), Expr::Burn(fuel));
        }
        match stmt.take_range_test() {
            Some(test) => tested(function, stmt, test),
            None => vec![stmt],
        }
    });
}

fn tested(function: &Function, mut stmt: Stmt, test: Expr) -> Vec<Stmt> {
    if let Stmt::Let { value, .. } | Stmt::Assign { value, .. } = &mut stmt
        && let Type::Scalar(ty) = value.ty(function)
    {
        *value = Expr::choice(test.clone(), value.clone(), Expr::Const(Const::zero(ty)));
        return vec![Stmt::Check(test), stmt];
    }
    vec![Stmt::If { condition: test, then: vec![stmt], otherwise: vec![Stmt::Check(Expr::Const(false.into()))] }]
}

fn both(first: Expr, second: Expr) -> Expr {
    match first {
        Expr::Const(holds) if holds == true.into() => second,
        Expr::All(parts) => Expr::All([parts, vec![second]].concat()),
        _ => Expr::All(vec![first, second]),
    }
}
