//! Gives each point of a CPU's tile its own copy of the variables. An array's own subscript comes first, so that the
//! copies of neighbouring points lie side by side.
//!
//! ```text
//! per_point row: f32[3]             shared row: f32[3][24][256]
//! row[i] = …                        row[i][t1 - o1][t0 - o0] = …
//! ```

use crate::kir::{self, Function, Index, Space};

pub fn run(function: &mut Function) {
    let Function { axes, buffers, body, .. } = function;
    kir::walk_elements_mut(body, &mut |element| {
        if buffers[element.buffer].is_per_point {
            element.subscripts.extend(axes.iter().rev().map(|axis| Index::from(axis.point) - axis.origin));
        }
    });
    for buffer in buffers.iter_mut().filter(|buffer| buffer.is_per_point) {
        buffer.dims.extend(axes.iter().rev().map(|axis| i128::from(axis.tile)));
        buffer.space = Space::Shared { alignment: None };
        buffer.is_per_point = false;
    }
}
