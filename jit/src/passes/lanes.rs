//! Runs the lanes of a loop in step, statement by statement, as far as they take the same path.
//!
//! ```text
//! for lane < 2 #vector {            let x = a[i]
//!     let x = a[i]                  let y = b[j]
//!     let y = b[j + lane]           let y_2 = b[j + 1]
//!     c[j + lane] = mul(x, y)       c[j] = mul(x, y)
//! }                                 c[j + 1] = mul(x, y_2)
//! ```
//!
//! What is the same in all lanes runs once, and the loads of all are in flight together. Lanes have no memory in common
//! but what they only read, and no variable but accumulators, so the order of their statements does not matter.

use crate::kir::{self, BufferId, Expr, For, Function, Hint, LoopKind, Role, Stmt, VarId};
use std::collections::BTreeMap;

pub fn run(function: &mut Function) {
    function.change_body(|function, mut body| {
        expand(function, &mut body);
        body
    });
}

/// Outer loops go first, so that the lanes of the innermost end up side by side.
fn expand(function: &mut Function, body: &mut [Stmt]) {
    for stmt in body {
        if let Stmt::For(each) = stmt
            && let (Hint::Vector, LoopKind::Fixed { trips }) = (each.hint, each.kind)
        {
            *stmt = Role::Plain.around(in_step(function, each, trips as usize));
        }
        stmt.bodies_mut().into_iter().for_each(|inside| expand(function, inside));
    }
}

fn in_step(function: &mut Function, each: &mut For, count: usize) -> Vec<Stmt> {
    let mut lanes = Lanes { count, vars: BTreeMap::new(), buffers: BTreeMap::new() };
    lanes.add_var(function, each.counter);
    kir::walk(&each.body, &mut |stmt| match stmt {
        Stmt::Declare { buffer, .. } => {
            let copies = (0..count).map(|_| function.buffers.push(function.buffers[*buffer].clone())).collect();
            lanes.buffers.insert(*buffer, copies);
        }
        _ if matches!(stmt, Stmt::Mutable { .. }) || lanes.differs(stmt) => {
            stmt.declares().iter().for_each(|&var| lanes.add_var(function, var));
        }
        _ => {}
    });
    let counters = lanes.vars[&each.counter].iter().zip(0..).map(|(&counter, lane)| Stmt::let_index(counter, lane));
    counters.chain(lanes.statements(std::mem::take(&mut each.body))).collect()
}

struct Lanes {
    count: usize,
    /// Each lane's own copy of what differs between them.
    vars: BTreeMap<VarId, Vec<VarId>>,
    buffers: BTreeMap<BufferId, Vec<BufferId>>,
}

impl Lanes {
    fn add_var(&mut self, function: &mut Function, var: VarId) {
        self.vars.insert(var, (0..self.count).map(|_| function.new_var_like(var)).collect());
    }

    /// Whether the statement itself, leaving out those inside it, may do something else in each lane.
    fn differs(&self, stmt: &Stmt) -> bool {
        let is_own = |expr: &Expr| expr.element().is_some_and(|element| self.buffers.contains_key(&element.buffer));
        matches!(stmt, Stmt::While { .. })
            || stmt.vars().iter().any(|var| self.vars.contains_key(var))
            || stmt.exprs().into_iter().any(|expr| !expr.is_pure() || expr.any(&is_own))
    }

    /// Whether some lanes may leave a block while others go on.
    fn may_part(&self, body: &[Stmt]) -> bool {
        let leaves = |stmt: &Stmt| kir::any(std::slice::from_ref(stmt), &|inner| matches!(inner, Stmt::Break(_)));
        kir::any(body, &|stmt| self.differs(stmt) && leaves(stmt))
    }

    fn statements(&self, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for mut stmt in body {
            let is_common = match &stmt {
                Stmt::Block { body, .. } => !self.may_part(body),
                Stmt::Let { .. } | Stmt::If { .. } | Stmt::For(_) | Stmt::Scope { .. } | Stmt::Break(_) => {
                    !self.differs(&stmt)
                }
                _ => false,
            };
            if !is_common {
                stmts.extend((0..self.count).map(|lane| self.in_lane(stmt.clone(), lane)));
                continue;
            }
            for inside in stmt.bodies_mut() {
                *inside = self.statements(std::mem::take(inside));
            }
            stmts.push(stmt);
        }
        stmts
    }

    fn in_lane(&self, mut stmt: Stmt, lane: usize) -> Stmt {
        let body = std::slice::from_mut(&mut stmt);
        kir::rename(body, &|var| Some(self.vars.get(&var)?[lane]));
        let own = |buffer: &mut BufferId| *buffer = self.buffers.get(buffer).map_or(*buffer, |copies| copies[lane]);
        kir::walk_elements_mut(body, &mut |element| own(&mut element.buffer));
        kir::walk_mut(body, &mut |inner| {
            if let Stmt::Declare { buffer, .. } = inner {
                own(buffer);
            }
        });
        stmt
    }
}
