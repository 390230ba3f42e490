//! Has a GPU's thread loop over its points, and gives each of those its own copy of the variables.
//!
//! ```text
//! per_point sum: f32                private sum: f32[8]
//! points in launch {                for group < 2 #vector { for lane < 4 #vector {
//!                                       let t0 = o0 + (group * 16 + thread.x) * 4 + lane
//!     sum = …                           if t0 <= last0 { sum[group * 4 + lane] = … }
//! }                                 } }
//! ```

use crate::kir::{self, For, Function, Hint, Index, Role, Stmt, Type, VarId, Which};

/// `most_in_step`: the most statements and expressions that running the points in step may make.
pub fn run(function: &mut Function, most_in_step: usize) {
    let count = i128::from(function.points_per_thread());
    let hint = hint(function, most_in_step);
    let (loops, coordinates) = loops_and_coordinates(function);
    function.rewrite(|function, stmt| {
        let Stmt::Scope { role: Role::Points(which), body } = stmt else { return vec![stmt] };
        let body = match which {
            Which::InLaunch(condition) => Stmt::when(function.point_in_range(0).and(condition), body),
            Which::All => body,
        };
        let around = |inside, &(counter, count)| vec![For::lanes(counter, count).hinted(hint).around(inside)];
        loops.iter().fold([coordinates.clone(), body].concat(), around)
    });

    let number = loops.iter().rfold(Index::Const(0), |outer, &(counter, count)| outer * count + counter);
    kir::walk_elements_mut(&mut function.body, &mut |element| {
        if count > 1 && function.buffers[element.buffer].is_per_point {
            element.subscripts.insert(0, number.clone());
        }
    });
    for buffer in function.buffers.iter_mut().filter(|buffer| buffer.is_per_point) {
        buffer.is_per_point = false;
        if count > 1 {
            buffer.dims.insert(0, count);
        }
    }
}

fn hint(function: &Function, most_in_step: usize) -> Hint {
    let mut size = 0;
    kir::walk(&function.body, &mut |stmt| {
        if let Stmt::Scope { role: Role::Points(_), body } = stmt {
            size += kir::size(body);
        }
    });
    if (size as u64).saturating_mul(function.points_per_thread()) <= most_in_step as u64 {
        Hint::Vector
    } else if function.buffers.iter().any(|buffer| buffer.is_per_point) {
        // Variables that outlive the loop stay in registers only if it is unrolled.
        Hint::UnrollAll
    } else {
        Hint::Unroll(1)
    }
}

/// The counter and length of each loop, innermost first. Also declares the point along each axis on which a thread has
/// several.
fn loops_and_coordinates(function: &mut Function) -> (Vec<(VarId, i128)>, Vec<Stmt>) {
    let (mut loops, mut coordinates) = (Vec::new(), Vec::new());
    for axis in function.axes.clone().into_iter().filter(|axis| axis.repeats() > 1) {
        let [lane, group] = [("lane", axis.run), ("group", axis.repeats() / axis.run)].map(|(name, count)| {
            if count == 1 {
                return Index::Const(0);
            }
            let counter = function.new_var(name, Type::Index);
            loops.push((counter, count.into()));
            counter.into()
        });
        let run = group * i128::from(axis.threads) + Index::Symbol(axis.thread);
        coordinates.push(Stmt::let_index(axis.point, Index::from(axis.origin) + run * i128::from(axis.run) + lane));
    }
    (loops, coordinates)
}
