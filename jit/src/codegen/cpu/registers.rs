//! The variables that each point of a tile has, and small tiles of points that keep theirs in vector registers.

use crate::codegen::Compiled;
use crate::codegen::printer::Printer;
use crate::ir::Scalar;
use crate::program::{Code, Expr, Symbol};

/// Picks a point's variable, for one, two and three axes.
const IN_TILE: [&str; 3] = ["[t0 - o0]", "[t1 - o1][t0 - o0]", "[t2 - o2][t1 - o1][t0 - o0]"];

impl<'a> Printer<'a, '_> {
    pub(super) fn declare_for_each_point(&mut self, kernel: &Compiled<'a>) {
        let axes = &kernel.mapped.axes;
        self.point = IN_TILE[axes.len() - 1];
        let rows: String = axes.iter().rev().skip(1).map(|axis| format!("[{}]", axis.tile)).collect();
        let points: i128 = axes.iter().map(|axis| i128::from(axis.tile)).product();
        for variable in self.point_variables(kernel) {
            let inner = variable.length.map_or(String::new(), |length| format!("[{length}]"));
            self.in_workspace(
                variable.ty,
                &variable.name,
                &(rows.clone() + &inner),
                points * variable.length.unwrap_or(1),
            );
        }
    }

    /// Runs `body` for each point of the tile that has work, if the kernel promotes elements to registers.
    pub(super) fn over_tile(&mut self, kernel: &Compiled<'a>, body: impl FnOnce(&mut Self)) {
        if kernel.promotion.registers.is_empty() {
            return;
        }
        for (at, axis) in kernel.mapped.axes.iter().enumerate().rev() {
            self.out
                .open(format!("for (idx t{at} = o{at}; t{at} < o{at} + {} && t{at} <= last{at}; ++t{at})", axis.tile));
        }
        self.when(&kernel.ast.has_work, body);
        kernel.mapped.axes.iter().for_each(|_| self.out.close());
    }

    /// Runs a chunk for `columns` by `rows` points at a time. The columns are the inner loop, a few vectors wide.
    pub(super) fn register_tiles(&mut self, kernel: &Compiled<'a>, code: &[Code], [columns, rows]: [u32; 2]) {
        let (axes, in_tile) = (&kernel.mapped.axes, self.point);
        self.out.open("");
        if axes.len() == 1 {
            self.out.line("const idx o1 = 0, last1 = 0;");
        }
        if axes.len() == 3 {
            self.out.line("const idx t2 = o2;");
        }
        self.out.open(format!("for (idx x = o0; x < o0 + {} && x <= last0; x += {columns})", axes[0].tile));
        self.out.open(format!(
            "for (idx y = o1; y < o1 + {} && y <= last1; y += {rows})",
            axes.get(1).map_or(1, |axis| axis.tile)
        ));
        // The points with work are convex, so the corners tell.
        let corners = [[0, 0], [0, rows - 1], [columns - 1, 0], [columns - 1, rows - 1]].map(|[right, down]| {
            format!(
                "({{ const idx t0 = x + {right}, t1 = y + {down}; t0 <= last0 && t1 <= last1 && {}; }})",
                self.index_atom(&kernel.ast.has_work)
            )
        });
        self.out.open(format!("if ({})", corners.join(" && ")));
        let variables: Vec<(Scalar, String, String)> = (self.point_variables(kernel).into_iter())
            .map(|variable| {
                (variable.ty, variable.name, variable.length.map_or(String::new(), |length| format!("[{length}]")))
            })
            .collect();
        let each_point = |this: &mut Self, body: &mut dyn FnMut(&mut Self)| {
            this.out.line(format!("#pragma GCC unroll {rows}"));
            this.out.open(format!("for (idx row = 0; row < {rows}; ++row)"));
            this.out.line("#pragma omp simd reduction(|: failed)");
            this.out.open(format!("for (idx column = 0; column < {columns}; ++column)"));
            this.out.line("const idx t0 = x + column, t1 = y + row;");
            body(this);
            this.out.close();
            this.out.close();
        };
        let copy = |this: &mut Self, inwards: bool| {
            for (_, name, inner) in &variables {
                let (kept, own) = (format!("{name}_kept{in_tile}"), format!("{name}[row][column]"));
                let (to, from) = if inwards { (own, kept) } else { (kept, own) };
                let line = match &**inner {
                    "" => format!("{to} = {from};"),
                    "[1]" => format!("{to}[0] = {from}[0];"),
                    _ => format!("__builtin_memcpy({to}, {from}, sizeof {to});"),
                };
                each_point(this, &mut |this| this.out.line(&line));
            }
        };
        variables.iter().for_each(|(_, name, _)| self.out.line(format!("const __auto_type {name}_kept = {name};")));
        variables.iter().for_each(|(ty, name, inner)| self.out.line(format!("{ty} {name}[{rows}][{columns}]{inner};")));
        self.point = "[row][column]";
        copy(self, true);
        let varies = |expr: &Expr| expr.mentions(|symbol| matches!(symbol, Symbol::Point(0 | 1)));
        self.code(code, &|step| step.control_is(varies), &mut |this, step| {
            each_point(this, &mut |this| this.thread_code(std::slice::from_ref(step)))
        });
        copy(self, false);
        self.point = in_tile;
        self.out.otherwise();
        self.out.open(format!("for (idx t1 = y; t1 < y + {rows} && t1 <= last1; ++t1)"));
        self.out.open(format!("for (idx t0 = x; t0 < x + {columns} && t0 <= last0; ++t0)"));
        self.when(&kernel.ast.has_work, |this| this.thread_code(code));
        (0..6).for_each(|_| self.out.close());
    }
}
