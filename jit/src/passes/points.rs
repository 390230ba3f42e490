//! Has a GPU's thread loop over its points, and gives each of those its own copy of the variables.
//!
//! ```text
//! per_point sum: f32                private sum: f32[4]
//! active points {                   for r < 4 #unroll {
//!                                       let t0 = o0 + thread.x + r * 16
//!     sum = …                           if is_active[r] { sum[r] = … }
//! }                                 }
//! ```

use crate::kir::{self, Builtin, Element, Expr, For, Function, Hint, Index, Role, Stmt, Type, VarId, Which};
use crate::program::Binary;

pub fn run(function: &mut Function) {
    let count = i128::from(function.points_per_thread());
    let repeat = function.new_var("r", Type::Index);
    // Variables that outlive the loop stay in registers only if it is unrolled.
    let hint = if function.activity.is_some() { Hint::UnrollAll } else { Hint::Unroll(1) };
    function.rewrite(|function, stmt| {
        let Stmt::Scope { role: Role::Points(which), body } = stmt else { return vec![stmt] };
        let body = only(function, which, body);
        if count == 1 {
            return body;
        }
        vec![For::below(repeat, count).hinted(hint).around([coordinates(function, repeat), body].concat())]
    });

    if count > 1 {
        kir::walk_elements_mut(&mut function.body, &mut |element| {
            if function.buffers[element.buffer].is_per_point {
                element.subscripts.insert(0, repeat.into());
            }
        });
    }
    for buffer in function.buffers.iter_mut().filter(|buffer| buffer.is_per_point) {
        buffer.is_per_point = false;
        if count > 1 {
            buffer.dims.insert(0, count);
        }
    }
}

fn only(function: &Function, which: Which, body: Vec<Stmt>) -> Vec<Stmt> {
    match (which, function.activity) {
        (Which::InLaunch(condition), _) => Stmt::when(function.point_in_range(0), Stmt::when(condition, body)),
        (Which::Active, Some(activity)) => vec![Stmt::only_if(Expr::Load(Element::new(activity.is_active, [])), body)],
        (Which::Active | Which::All, _) => body,
    }
}

/// Declares the point along each axis on which a thread has several. They lie a block's width apart, x fastest.
fn coordinates(function: &Function, repeat: VarId) -> Vec<Stmt> {
    let mut stmts = Vec::new();
    let mut inner_points = 1;
    for (number, axis) in function.axes.iter().enumerate().filter(|(_, axis)| axis.repeats() > 1) {
        let repeats = i128::from(axis.repeats());
        let along = Index::binary(Binary::Rem, Index::binary(Binary::Div, repeat, inner_points), repeats);
        let point = Index::from(axis.origin) + Builtin::Thread(number) + along * i128::from(axis.threads);
        stmts.push(Stmt::let_index(axis.point, point));
        inner_points *= repeats;
    }
    stmts
}
