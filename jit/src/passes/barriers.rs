//! Puts a barrier wherever one thread of a block may touch what another has touched before, and one of them writes.
//!
//! ```text
//! for chunks {                      for chunks {
//!     copy tile from a                  copy tile from a
//!                                       barrier
//!     active points { … tile[…] }       active points { … tile[…] }
//!                                       barrier
//! }                                 }
//! ```
//!
//! Points do not depend on one another, so the work that threads do for their own points needs no barrier within itself.
//! A conflict has a copy or a cooperative step on at least one side. The end of a launch always gets a barrier.

use crate::kir::{self, Access, BufferId, Builtin, Expr, For, Function, Index, LoopKind, Role, Space, Stmt};
use crate::program::Binary;
use std::collections::BTreeSet;

pub fn run(function: &mut Function) {
    function.change_body(|function, mut body| {
        place(function, &mut body);
        body
    });
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    /// Of each thread, for its own points.
    Own,
    Cooperative,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    buffer: BufferId,
    access: Access,
    work: Work,
}

type Touches = BTreeSet<Touch>;

/// What some code does to memory, as far as the code around it must know.
#[derive(Default)]
struct Summary {
    /// What it may touch before its first barrier.
    at_start: Touches,
    /// What it may touch after its last barrier.
    at_end: Touches,
    /// Whether every path through it passes a barrier.
    always_waits: bool,
}

impl Summary {
    fn without_barrier(touches: Touches) -> Self {
        Self { at_start: touches.clone(), at_end: touches, always_waits: false }
    }

    fn append(&mut self, next: Self) {
        if !self.always_waits {
            self.at_start.extend(next.at_start);
        }
        if next.always_waits {
            self.append_barrier();
        }
        self.at_end.extend(next.at_end);
    }

    fn append_barrier(&mut self) {
        self.at_end.clear();
        self.always_waits = true;
    }
}

/// The buffers in which something of `earlier` must be over before something of `later` starts.
fn conflicts(earlier: &Touches, later: &Touches) -> Vec<BufferId> {
    let is_conflict = |first: &Touch, second: &Touch| {
        first.buffer == second.buffer
            && [first.access, second.access].contains(&Access::Write)
            && [first.work, second.work].contains(&Work::Cooperative)
    };
    earlier
        .iter()
        .filter(|first| later.iter().any(|second| is_conflict(first, second)))
        .map(|touch| touch.buffer)
        .collect()
}

fn place(function: &Function, body: &mut Vec<Stmt>) -> Summary {
    let mut so_far = Summary::default();
    for mut stmt in std::mem::take(body) {
        if stmt == Stmt::Barrier {
            body.push(stmt);
            so_far.append_barrier();
            continue;
        }
        let is_launch = matches!(stmt, Stmt::Scope { role: Role::Launch, .. });
        let next = place_inside(function, &mut stmt);
        if !conflicts(&so_far.at_end, &next.at_start).is_empty() {
            body.push(Stmt::Barrier);
            so_far.append_barrier();
        }
        body.push(stmt);
        so_far.append(next);
        if is_launch {
            body.push(Stmt::Barrier);
            so_far.append_barrier();
        }
    }
    so_far
}

fn place_inside(function: &Function, stmt: &mut Stmt) -> Summary {
    if !kir::any(std::slice::from_ref(stmt), &is_cooperative) {
        return Summary::without_barrier(touches(function, std::slice::from_ref(stmt), Work::Own));
    }
    match stmt {
        Stmt::Copy(copy) => {
            let (on_tile, on_home) = match copy.direction {
                kir::Direction::In => (Access::Write, Access::Read),
                kir::Direction::Out => (Access::Read, Access::Write),
            };
            let mut touches =
                Touches::from([Touch { buffer: copy.tile.buffer, access: on_tile, work: Work::Cooperative }]);
            if copy.is_written {
                touches.insert(Touch { buffer: copy.home.buffer, access: on_home, work: Work::Cooperative });
            }
            Summary::without_barrier(touches)
        }
        Stmt::Scope { role: role @ (Role::Cooperative | Role::Launch), body } => {
            *role = Role::Plain;
            Summary::without_barrier(touches(function, body, Work::Cooperative))
        }
        Stmt::For(each) => place_in_loop(function, each),
        _ => {
            // The verifier sees to it that a condition around a barrier reads no memory.
            let mut any_path = Summary::default();
            for inside in stmt.bodies_mut() {
                let path = place(function, inside);
                any_path.at_start.extend(path.at_start);
                any_path.at_end.extend(path.at_end);
            }
            any_path
        }
    }
}

fn is_cooperative(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Copy(_) | Stmt::Scope { role: Role::Cooperative | Role::Launch, .. })
}

fn place_in_loop(function: &Function, each: &mut For) -> Summary {
    // The loop may not run at all.
    let mut summary = Summary { always_waits: false, ..place(function, &mut each.body) };
    let between_iterations = conflicts(&summary.at_end, &summary.at_start);
    let is_shared = |buffer: &BufferId| matches!(function.buffers[*buffer].space, Space::Shared { .. });
    match each.kind {
        // The innermost loop over tiles waits for the others too.
        LoopKind::Tiles { axis: 0 } if between_iterations.iter().any(is_shared) => {
            each.body.push(Stmt::only_if(Expr::Test(takes_several_tiles(function)), vec![Stmt::Barrier]));
        }
        LoopKind::Tiles { .. } => {}
        _ if between_iterations.is_empty() => {}
        _ => {
            each.body.push(Stmt::Barrier);
            summary.at_end.clear();
        }
    }
    summary
}

/// Whether the grid is too small to give each block at most one tile.
fn takes_several_tiles(function: &Function) -> Index {
    let mut along_any = Index::Const(0);
    for (number, axis) in function.axes.iter().enumerate() {
        let covered = Index::from(Builtin::Blocks(number)) * i128::from(axis.tile);
        along_any = Index::binary(Binary::Or, along_any, covered.at_most(Index::from(axis.last) - axis.first));
    }
    along_any
}

fn touches(function: &Function, body: &[Stmt], work: Work) -> Touches {
    let mut accesses = kir::accesses(body);
    accesses.retain(|(buffer, _)| function.buffers[*buffer].space != Space::Private);
    accesses.into_iter().map(|(buffer, access)| Touch { buffer, access, work }).collect()
}
