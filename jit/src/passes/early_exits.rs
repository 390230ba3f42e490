//! Lets a failed check end a CPU's block at once. That is quicker where the code would not be vectorised anyway.
//!
//! ```text
//! irregular instance {              irregular instance {
//!     check ok                          require ok
//!     let x = a[i].if(i < n)            require i < n
//!                                       let x = a[i]
//! }                                 }
//! ```

use crate::ir::{Op, Scalar};
use crate::kir::{self, Expr, Flow, Function, Role, Stmt};

pub fn run(function: &mut Function) {
    search(&mut function.body);
}

fn search(body: &mut [Stmt]) {
    for stmt in body {
        match stmt {
            Stmt::Scope { role: Role::Lanes(_), .. } => {}
            Stmt::Scope { role: Role::Instance(Flow::Irregular), body } => {
                *body = kir::rewrite(std::mem::take(body), &mut with_exits);
            }
            _ => stmt.bodies_mut().into_iter().for_each(|inside| search(inside)),
        }
    }
}

fn with_exits(mut stmt: Stmt) -> Vec<Stmt> {
    if let Some(test) = stmt.take_range_test() {
        return vec![Stmt::Require(test), stmt];
    }
    match stmt {
        Stmt::Check(holds) => vec![Stmt::Require(holds)],
        Stmt::While { condition, fuel: Some(fuel), body } => {
            let number = |value| Expr::integer(Scalar::I32, value);
            let burn = Stmt::Assign { var: fuel, value: Expr::op(Op::Sub, [fuel.into(), number(1)], Scalar::I32) };
            let has_fuel = Stmt::Require(Expr::compare(Op::Le, number(0), fuel));
            vec![Stmt::While { condition, fuel: None, body: [vec![burn, has_fuel], body].concat() }]
        }
        _ => vec![stmt],
    }
}
