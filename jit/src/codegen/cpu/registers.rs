//! The variables that each point of a tile has, and small tiles of points that keep theirs in vector registers.

use super::boxes::Side;
use crate::codegen::Compiled;
use crate::codegen::point::PointVariable;
use crate::codegen::printer::Printer;
use crate::mapping::Axis;
use crate::program::{Binary, Code, Expr, Symbol};
use std::collections::BTreeSet;

/// Picks a point's variable, for one, two and three axes.
const IN_TILE: [&str; 3] = ["[t0 - o0]", "[t1 - o1][t0 - o0]", "[t2 - o2][t1 - o1][t0 - o0]"];
pub const IN_REGISTERS: &str = "[row][column]";

impl<'a> Printer<'a, '_> {
    pub(super) fn declare_for_each_point(&mut self, kernel: &Compiled<'a>) {
        let axes = &kernel.mapped.axes;
        self.point = IN_TILE[axes.len() - 1];
        let sides: Vec<String> = axes.iter().rev().map(|axis| format!("[{}]", axis.tile)).collect();
        let points: i128 = axes.iter().map(|axis| i128::from(axis.tile)).product();
        for variable in self.point_variables(kernel) {
            // An array's own subscript comes first, so that the points lie side by side.
            let pointee = sides[usize::from(variable.length.is_none())..].concat();
            self.in_workspace(variable.ty, &variable.name, &pointee, points * variable.length.unwrap_or(1));
        }
    }

    /// Runs `body` for each point of the tile that has work, if the kernel promotes elements to registers.
    pub(super) fn over_tile(&mut self, kernel: &Compiled<'a>, body: impl FnOnce(&mut Self)) {
        if kernel.promotion.registers.is_empty() {
            return;
        }
        let side = |(at, axis): (usize, &Axis)| {
            let [counter, first, last] = [Symbol::Point, Symbol::Origin, Symbol::Last].map(|kind| kind(at as u32));
            let last = Expr::binary(Binary::Min, Expr::from(first) + i128::from(axis.tile - 1), last);
            Side { counter, first: first.into(), last, step: 1 }
        };
        let sides: Vec<Side> = kernel.mapped.axes.iter().enumerate().rev().map(side).collect();
        self.in_box(&sides, &kernel.ast.has_work, body);
    }

    /// Runs a chunk for `columns` by `rows` points at a time. The columns are the inner loop, a few vectors wide.
    pub(super) fn register_tiles(&mut self, kernel: &Compiled<'a>, code: &[Code], [columns, rows]: [u32; 2]) {
        let axes = &kernel.mapped.axes;
        self.out.open("");
        if axes.len() == 1 {
            self.out.line("const idx o1 = 0, last1 = 0;");
        }
        if axes.len() == 3 {
            self.out.line("const idx t2 = o2;");
        }
        let height = axes.get(1).map_or(1, |axis| axis.tile);
        self.out.open(format!("for (idx x = o0; x < o0 + {} && x <= last0; x += {columns})", axes[0].tile));
        self.out.open(format!("for (idx y = o1; y < o1 + {height} && y <= last1; y += {rows})"));
        self.whole_or_in_parts(kernel, code, [columns, rows], true);
        (0..3).for_each(|_| self.out.close());
    }

    /// The points from `x` and `y` on. At an edge they go by rows or columns, as one alone would wait for each result.
    fn whole_or_in_parts(&mut self, kernel: &Compiled<'a>, code: &[Code], [columns, rows]: [u32; 2], is_outer: bool) {
        // The points with work are convex, so the corners tell.
        let corners = BTreeSet::from([[0, 0], [0, rows - 1], [columns - 1, 0], [columns - 1, rows - 1]]);
        let has_work = self.index_atom(&kernel.ast.has_work);
        let tests = corners.into_iter().map(|[right, down]| {
            format!("({{ const idx t0 = x + {right}, t1 = y + {down}; t0 <= last0 && t1 <= last1 && {has_work}; }})")
        });
        self.out.open(format!("if ({})", tests.collect::<Vec<_>>().join(" && ")));
        self.in_registers(kernel, code, [columns, rows]);
        self.out.otherwise();
        if is_outer && rows > 1 {
            self.out.open(format!("if (x + {} <= last0)", columns - 1));
            self.out.open(format!("for (idx top = y, y = top; y < top + {rows} && y <= last1; ++y)"));
            self.whole_or_in_parts(kernel, code, [columns, 1], false);
            self.out.close();
            self.out.otherwise();
            self.out.open("for (idx left = x, x = left; x <= last0; ++x)");
            self.whole_or_in_parts(kernel, code, [1, rows], false);
        } else {
            self.out.open(format!("for (idx t1 = y; t1 < y + {rows} && t1 <= last1; ++t1)"));
            self.out.open(format!("for (idx t0 = x; t0 < x + {columns} && t0 <= last0; ++t0)"));
            self.when(&kernel.ast.has_work, |this| this.thread_code(code));
        }
        (0..3).for_each(|_| self.out.close());
    }

    /// Runs these points in step, on copies of their variables that the C compiler can keep in registers.
    fn in_registers(&mut self, kernel: &Compiled<'a>, code: &[Code], [columns, rows]: [u32; 2]) {
        let in_tile = self.point;
        let variables = self.point_variables(kernel);
        let each_point = |this: &mut Self, body: &mut dyn FnMut(&mut Self)| {
            this.out.line(format!("#pragma GCC unroll {rows}"));
            this.out.open(format!("for (idx row = 0; row < {rows}; ++row)"));
            this.vector_loop("column", columns.into(), |this| {
                this.out.line("const idx t0 = x + column, t1 = y + row;");
                body(this);
            });
            this.out.close();
        };
        let copy = |this: &mut Self, inwards: bool| {
            for PointVariable { ty, name, length, .. } in &variables {
                let element = if length.is_some() { "[element]" } else { "" };
                let (kept, own) = (format!("{name}_kept{element}{in_tile}"), format!("{name}{element}{IN_REGISTERS}"));
                let (to, from) = if inwards { (own, kept) } else { (kept, own) };
                // gcc would make a `memcpy` of a bare copy, in halves of vectors that go through the stack.
                let line = if ty.is_float() { format!("{to} = TERM({from});") } else { format!("{to} = {from};") };
                this.out.open(format!("for (idx element = 0; element < {}; ++element)", length.unwrap_or(1)));
                each_point(this, &mut |this| this.out.line(&line));
                this.out.close();
            }
        };
        for PointVariable { ty, name, length, .. } in &variables {
            let elements = length.map_or(String::new(), |length| format!("[{length}]"));
            self.out.line(format!("const __auto_type {name}_kept = {name};"));
            self.out.line(format!("{ty} {name}{elements}[{rows}][{columns}];"));
        }
        self.point = IN_REGISTERS;
        self.start_verdicts(columns.into());
        copy(self, true);
        let varies = |expr: &Expr| expr.mentions(|symbol| matches!(symbol, Symbol::Point(0 | 1)));
        self.code(code, &|step| step.control_is(varies), &mut |this, step| {
            each_point(this, &mut |this| this.thread_code(std::slice::from_ref(step)))
        });
        copy(self, false);
        self.finish_verdicts(columns.into());
        self.point = in_tile;
    }
}
