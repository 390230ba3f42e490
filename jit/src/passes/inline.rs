//! Makes an intermediate result with one reader a part of that reader's expression, unless an effect comes between them.
//!
//! ```text
//! let v1 = x[i]
//! let v2 = mul(2.0, v1)
//! y[i] = v2                         y[i] = mul(2.0, x[i])
//! ```

use crate::kir::{self, Access, Expr, Function, Name, Stmt, VarId};
use std::collections::{BTreeMap, BTreeSet};

pub fn run(function: &mut Function) {
    function.change_body(|function, body| inline(function, body));
}

fn inline(function: &Function, body: Vec<Stmt>) -> Vec<Stmt> {
    let reads = count_reads(&body);
    let mut done = Vec::new();
    let mut waiting = Waiting::default();
    for mut stmt in body {
        let can_be_passed = match &stmt {
            // A variable that is declared again would hide the one that a waiting value reads.
            Stmt::Let { var, value } => !value.any(&writes) && !waiting.inputs.contains(var),
            Stmt::Check(holds) | Stmt::Require(holds) => !holds.any(&writes),
            _ => false,
        };
        let mut can_wait = false;
        if let Stmt::Let { var, value } = &stmt {
            let is_read_once = function.vars[*var].name == Name::Temporary && reads.get(var) == Some(&1);
            can_wait = can_be_passed && is_read_once && !value.any(&Expr::may_fail);
            if can_wait {
                waiting.inputs.extend(value.vars());
            }
        }
        // A loop's condition is evaluated again after the loop's effects.
        if !matches!(stmt, Stmt::While { .. }) {
            for expr in stmt.exprs_mut() {
                waiting.substitute(expr);
            }
        }
        match stmt {
            Stmt::Let { var, value } if can_wait => waiting.values.push((var, value)),
            _ if can_be_passed => done.push(stmt),
            _ => {
                done.extend(std::mem::take(&mut waiting).into_declarations());
                for inside in stmt.bodies_mut() {
                    *inside = inline(function, std::mem::take(inside));
                }
                done.push(stmt);
            }
        }
    }
    done.extend(waiting.into_declarations());
    done
}

/// The intermediate results whose reader has not come yet.
#[derive(Default)]
struct Waiting {
    values: Vec<(VarId, Expr)>,
    /// At least the variables that those read.
    inputs: BTreeSet<VarId>,
}

impl Waiting {
    fn substitute(&mut self, expr: &mut Expr) {
        if let Expr::Var(var) = expr
            && let Some(position) = self.values.iter().rposition(|(own, _)| own == var)
        {
            *expr = self.values.remove(position).1;
            return;
        }
        for part in expr.exprs_mut() {
            self.substitute(part);
        }
    }

    fn into_declarations(self) -> impl Iterator<Item = Stmt> {
        self.values.into_iter().map(|(var, value)| Stmt::Let { var, value })
    }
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
