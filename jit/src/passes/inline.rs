//! Makes an intermediate result with one reader a part of that reader's expression, unless an effect comes between them.
//!
//! ```text
//! let v1 = x[i]
//! let v2 = mul(2.0, v1)
//! y[i] = v2                         y[i] = mul(2.0, x[i])
//! ```

use crate::kir::{self, Access, Expr, Function, Name, Stmt, VarId};
use std::collections::BTreeMap;

pub fn run(function: &mut Function) {
    function.change_body(|function, body| inline(function, body));
}

fn inline(function: &Function, body: Vec<Stmt>) -> Vec<Stmt> {
    let reads = count_reads(&body);
    let mut done = Vec::new();
    // The values whose reader has not come yet.
    let mut waiting: Vec<(VarId, Expr)> = Vec::new();
    for mut stmt in body {
        let is_pure = stmt.exprs().into_iter().all(|expr| !expr.any(&|part| part.may_fail() || writes(part)));
        let can_be_passed = match &stmt {
            // Only the compiler's own variables are ever declared again, which would hide them from a waiting value.
            Stmt::Let { var, value } if matches!(function.vars[*var].name, Name::Own(_)) => {
                !value.any(&writes) && !waiting.iter().any(|(_, other)| other.uses(*var))
            }
            Stmt::Let { value, .. } | Stmt::Check(value) | Stmt::Require(value) => !value.any(&writes),
            _ => false,
        };
        // A loop's condition is evaluated again after the loop's effects.
        if !matches!(stmt, Stmt::While { .. }) {
            for expr in stmt.exprs_mut() {
                substitute(expr, &mut waiting);
            }
        }
        match stmt {
            Stmt::Let { var, value }
                if is_pure && function.vars[var].name == Name::Temporary && reads.get(&var) == Some(&1) =>
            {
                waiting.push((var, value));
            }
            _ if can_be_passed => done.push(stmt),
            _ => {
                done.extend(waiting.drain(..).map(|(var, value)| Stmt::Let { var, value }));
                for inside in stmt.bodies_mut() {
                    *inside = inline(function, std::mem::take(inside));
                }
                done.push(stmt);
            }
        }
    }
    done.extend(waiting.into_iter().map(|(var, value)| Stmt::Let { var, value }));
    done
}

fn writes(expr: &Expr) -> bool {
    matches!(expr.access(), Some((_, Access::Write)))
}

/// An index cannot hold an expression, so a read in one counts as two.
fn count_reads(body: &[Stmt]) -> BTreeMap<VarId, usize> {
    let mut reads = BTreeMap::new();
    kir::walk_exprs(body, &mut |expr| {
        if let Expr::Var(var) = expr {
            *reads.entry(*var).or_default() += 1;
        }
    });
    for var in kir::vars_in_indices(body) {
        *reads.entry(var).or_default() += 2;
    }
    reads
}

fn substitute(expr: &mut Expr, waiting: &mut Vec<(VarId, Expr)>) {
    if let Expr::Var(var) = expr
        && let Some(position) = waiting.iter().rposition(|(own, _)| own == var)
    {
        *expr = waiting.remove(position).1;
        return;
    }
    for part in expr.exprs_mut() {
        substitute(part, waiting);
    }
}
