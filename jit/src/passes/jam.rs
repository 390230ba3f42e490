//! Runs a thread's points in step as far as their control flow is the same, so that they share their loads.
//!
//! ```text
//! active points {                   for k {
//!     for k { instance }                active points { instance }
//! }                                 }
//! ```

use crate::kir::{self, Expr, Function, Index, Role, Stmt, VarId, Which};

pub fn run(function: &mut Function) {
    let varying: Vec<VarId> = function.axes.iter().filter(|axis| axis.repeats() > 1).map(|axis| axis.point).collect();
    if varying.is_empty() {
        return;
    }
    function.rewrite(|_, stmt| match stmt {
        Stmt::Scope { role: Role::Points(Which::Active), body }
            if has_instances(&body) && !body.iter().all(is_instance) =>
        {
            push_inwards(body, &varying, &mut |stmt| Role::Points(Which::Active).around(vec![stmt]))
        }
        _ => vec![stmt],
    });
}

fn is_instance(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Scope { role: Role::Instance(_), .. })
}

/// Whether `body` runs any of the region's statements, and does not only load or store registers.
pub(super) fn has_instances(body: &[Stmt]) -> bool {
    kir::any(body, &is_instance)
}

/// Keeps the loops and conditions that do not depend on `varying`, and has `for_each_point` wrap all else.
pub(super) fn push_inwards(
    body: Vec<Stmt>,
    varying: &[VarId],
    for_each_point: &mut dyn FnMut(Stmt) -> Stmt,
) -> Vec<Stmt> {
    let is_common = |index: &Index| !varying.iter().any(|&point| index.uses(point));
    let mut jammed = Vec::new();
    for mut stmt in body {
        let has_common_control = match &stmt {
            Stmt::For(each) => [&each.first, &each.condition, &each.step].into_iter().all(is_common),
            Stmt::If { condition: Expr::Test(condition), .. } => is_common(condition),
            _ => false,
        };
        if has_common_control {
            for inside in stmt.bodies_mut() {
                *inside = push_inwards(std::mem::take(inside), varying, for_each_point);
            }
            jammed.push(stmt);
        } else {
            jammed.push(for_each_point(stmt));
        }
    }
    jammed
}
