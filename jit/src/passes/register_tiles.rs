//! Runs a CPU's points a few rows and columns at a time, in step, on copies of their variables that the C compiler can
//! keep in vector registers.
//!
//! ```text
//! points in launch {                for x += 16 { for y += 6 {
//!     for k { sum = … }                 if all four corners have work {
//! }                                         kept[row][column] = sum
//!                                           for k { for row #unroll { for column #vector { kept[row][column] = … } } }
//!                                           sum = kept[row][column]
//!                                       } else { … by rows, by columns, or one point at a time }
//!                                   } }
//! ```
//!
//! Where a loop's ends differ from row to row, as in a triangle, the rows run in step over the iterations that all have.

use crate::kir::{
    self, Buffer, BufferId, Direction, Element, Expr, For, Function, Hint, Index, Role, Stmt, Type, VarId, Which,
};
use crate::program::Binary;
use std::collections::{BTreeMap, BTreeSet};

pub fn run(function: &mut Function) {
    let Some(shape) = function.register_tile else { return };
    function.rewrite(|function, stmt| match stmt {
        Stmt::Scope { role: Role::Points(Which::InLaunch(has_work)), body } if has_instances(&body) => {
            vec![over_the_tile(function, &has_work, &body, shape.map(i128::from))]
        }
        _ => vec![stmt],
    });
}

/// The x or the y axis.
struct Side {
    point: VarId,
    origin: Index,
    tile: i128,
    last: Index,
}

/// Some columns and rows of points, from `corner` on.
#[derive(Clone, Copy)]
struct Patch {
    corner: [VarId; 2],
    size: [i128; 2],
}

struct Tiler<'a> {
    function: &'a mut Function,
    sides: [Side; 2],
    has_work: &'a Index,
    /// What one point runs.
    body: &'a [Stmt],
}

fn over_the_tile(function: &mut Function, has_work: &Index, body: &[Stmt], size: [i128; 2]) -> Stmt {
    let sides = [0, 1].map(|number| match function.axes.get(number) {
        Some(axis) => {
            Side { point: axis.point, origin: axis.origin.into(), tile: axis.tile.into(), last: axis.last.into() }
        }
        None => Side { point: function.new_var("only_row", Type::Index), origin: 0.into(), tile: 1, last: 0.into() },
    });
    // A tile is one point deep along z.
    let mut stmts: Vec<Stmt> =
        function.axes.iter().skip(2).map(|axis| Stmt::let_index(axis.point, axis.origin)).collect();
    let corner = ["x", "y"].map(|name| function.new_var(name, Type::Index));
    let mut tiler = Tiler { function, sides, has_work, body };
    let [along_x, along_y] = [0, 1].map(|axis| {
        let Side { origin, tile, .. } = &tiler.sides[axis];
        For { step: size[axis].into(), ..tiler.along(axis, corner[axis], origin.clone(), *tile) }
    });
    let patch = Patch { corner, size };
    let at_an_edge = if size[1] > 1 { tiler.by_rows_or_columns(patch) } else { tiler.point_by_point(patch) };
    let whole_or_not = tiler.whole_or_else(patch, at_an_edge);
    stmts.push(along_x.around(vec![along_y.around(vec![whole_or_not])]));
    Role::Plain.around(stmts)
}

impl Tiler<'_> {
    /// A loop over `count` values from `first` on, as far as they lie in the launch.
    fn along(&self, axis: usize, counter: VarId, first: Index, count: i128) -> For {
        let is_within_count = Index::binary(Binary::Lt, counter, first.clone() + count);
        For::new(counter, first, is_within_count.and(Index::from(counter).at_most(self.sides[axis].last.clone())), 1)
    }

    fn whole_or_else(&mut self, patch: Patch, otherwise: Stmt) -> Stmt {
        let ([x, y], [columns, rows]) = (patch.corner, patch.size);
        // The points with work are convex, so the corners tell.
        let corners = BTreeSet::from([[0, 0], [0, rows - 1], [columns - 1, 0], [columns - 1, rows - 1]]);
        let mut is_whole = Index::TRUE;
        for [right, down] in corners {
            let (t0, t1) = (Index::from(x) + right, Index::from(y) + down);
            let has_work = self.has_work.at(self.sides[0].point, &t0).at(self.sides[1].point, &t1);
            let in_launch = t0.at_most(self.sides[0].last.clone()).and(t1.at_most(self.sides[1].last.clone()));
            is_whole = is_whole.and(in_launch.and(has_work));
        }
        Stmt::If { condition: Expr::Test(is_whole), then: vec![self.in_registers(patch)], otherwise: vec![otherwise] }
    }

    /// One point alone would wait for each result.
    fn by_rows_or_columns(&mut self, patch: Patch) -> Stmt {
        let ([x, y], [columns, rows]) = (patch.corner, patch.size);
        let (own_x, own_y) = (self.function.new_var("x", Type::Index), self.function.new_var("y", Type::Index));
        let [row, column] =
            [Patch { corner: [x, own_y], size: [columns, 1] }, Patch { corner: [own_x, y], size: [1, rows] }]
                .map(|part| self.whole_or_else(part, self.point_by_point(part)));
        let last_x = &self.sides[0].last;
        Stmt::If {
            condition: Expr::Test((Index::from(x) + (columns - 1)).at_most(last_x.clone())),
            then: vec![self.along(1, own_y, y.into(), rows).around(vec![row])],
            otherwise: vec![For::new(own_x, x, Index::from(own_x).at_most(last_x.clone()), 1).around(vec![column])],
        }
    }

    fn point_by_point(&self, Patch { corner, size }: Patch) -> Stmt {
        let [along_x, along_y] =
            [0, 1].map(|axis| self.along(axis, self.sides[axis].point, corner[axis].into(), size[axis]));
        along_y.around(vec![along_x.around(Stmt::when(self.has_work.clone(), self.body.to_vec()))])
    }

    fn in_registers(&mut self, patch: Patch) -> Stmt {
        let [columns, rows] = patch.size;
        let lanes = Lanes {
            patch,
            points: self.sides.each_ref().map(|side| side.point),
            offsets: ["column", "row"].map(|name| self.function.new_var(name, Type::Index)),
        };
        let mut kept = BTreeMap::new();
        for (id, buffer) in
            self.function.buffers.clone().into_iter_enumerated().filter(|(_, buffer)| buffer.is_per_point)
        {
            let dims = [&buffer.dims[..], &[rows, columns]].concat();
            kept.insert(id, self.function.buffers.push(Buffer { dims, is_per_point: false, ..buffer }));
        }
        let mut body = self.body.to_vec();
        kir::walk_elements_mut(&mut body, &mut |element| {
            if let Some(&copy) = kept.get(&element.buffer) {
                *element = lanes.in_copy(copy, element);
            }
        });

        let mut stmts: Vec<Stmt> = kept.values().copied().map(Stmt::declare).collect();
        stmts.extend(kept.iter().map(|(&own, &copy)| lanes.transfer(self.function, Direction::In, own, copy)));
        stmts.extend(lanes.in_step(self.function, body));
        stmts.extend(kept.iter().map(|(&own, &copy)| lanes.transfer(self.function, Direction::Out, own, copy)));
        Role::Lanes(columns as u32).around(stmts)
    }
}

/// A patch whose columns are the lanes of a few vectors.
struct Lanes {
    patch: Patch,
    points: [VarId; 2],
    /// The column and the row of the current point.
    offsets: [VarId; 2],
}

impl Lanes {
    /// Keeps the loops and conditions that all points have in common, and runs all else for each point.
    fn in_step(&self, function: &mut Function, body: Vec<Stmt>) -> Vec<Stmt> {
        let mut jammed = Vec::new();
        for mut stmt in body {
            match &stmt {
                _ if has_common_control(&stmt, &self.points) => {
                    for inside in stmt.bodies_mut() {
                        *inside = self.in_step(function, std::mem::take(inside));
                    }
                    jammed.push(stmt);
                }
                Stmt::For(each) if has_common_control(&stmt, &self.points[..1]) && each.last().is_some() => {
                    jammed.push(self.with_ragged_ends(function, each));
                }
                _ => jammed.push(self.for_each_row(self.along_a_row(stmt))),
            }
        }
        jammed
    }

    /// For a loop whose ends depend on the row: each row's first iterations, those that all rows have, and each row's last.
    fn with_ragged_ends(&self, function: &mut Function, each: &For) -> Stmt {
        let last = each.last().expect("the loop has a plain bound");
        let over_rows = |end: &Index, op: Binary| {
            let rows =
                (0..self.patch.size[1]).map(|row| end.at(self.points[1], &(Index::from(self.patch.corner[1]) + row)));
            let extreme = |all: Index, own: Index| Index::binary(op, all, own);
            if end.uses(self.points[1]) { rows.reduce(extreme).expect("a patch has rows") } else { end.clone() }
        };
        let [start, end] = ["start_of_all", "end_of_all"].map(|name| function.new_var(name, Type::Index));
        let part = |first: Index, last: Index, body: Vec<Stmt>| {
            For::new(each.counter, first, Index::from(each.counter).at_most(last), 1).around(body)
        };
        let row_by_row = |first, last| self.for_each_row(self.along_a_row(part(first, last, each.body.clone())));
        let mut stmts = vec![
            Stmt::let_index(start, over_rows(&each.first, Binary::Max)),
            Stmt::let_index(end, Index::binary(Binary::Max, over_rows(&last, Binary::Min), Index::from(start) - 1)),
        ];
        if each.first.uses(self.points[1]) {
            stmts
                .push(row_by_row(each.first.clone(), Index::binary(Binary::Min, last.clone(), Index::from(start) - 1)));
        }
        stmts.push(part(start.into(), end.into(), self.in_step(function, each.body.clone())));
        if last.uses(self.points[1]) {
            stmts.push(row_by_row(Index::from(end) + 1, last));
        }
        Role::Plain.around(stmts)
    }

    /// Runs the points of one row in step.
    fn along_a_row(&self, mut stmt: Stmt) -> Stmt {
        if !has_common_control(&stmt, &self.points[..1]) {
            return self.for_each_column(stmt);
        }
        for inside in stmt.bodies_mut() {
            *inside = std::mem::take(inside).into_iter().map(|own| self.along_a_row(own)).collect();
        }
        stmt
    }

    fn for_each_point(&self, stmt: Stmt) -> Stmt {
        self.for_each_row(self.for_each_column(stmt))
    }

    fn for_each_row(&self, stmt: Stmt) -> Stmt {
        let rows = self.patch.size[1];
        For::below(self.offsets[1], rows).hinted(Hint::Unroll(rows as u32)).around(vec![self.point_along(1), stmt])
    }

    fn for_each_column(&self, stmt: Stmt) -> Stmt {
        let columns = self.patch.size[0];
        let hint = if columns > 1 { Hint::Vector } else { Hint::None };
        For::below(self.offsets[0], columns).hinted(hint).around(vec![self.point_along(0), stmt])
    }

    fn point_along(&self, axis: usize) -> Stmt {
        Stmt::let_index(self.points[axis], Index::from(self.patch.corner[axis]) + self.offsets[axis])
    }

    /// The current point's `element`, in the copy of its variable.
    fn in_copy(&self, copy: BufferId, element: &Element) -> Element {
        let [column, row] = self.offsets;
        let subscripts = [element.subscripts.clone(), vec![row.into(), column.into()]].concat();
        Element { buffer: copy, subscripts, in_range: element.in_range.clone() }
    }

    fn transfer(&self, function: &mut Function, direction: Direction, own: BufferId, copy: BufferId) -> Stmt {
        let Buffer { ty, dims, .. } = function.buffers[own].clone();
        let counters: Vec<VarId> = dims.iter().map(|_| function.new_var("element", Type::Index)).collect();
        let element = Element::new(own, counters.iter().map(|&counter| counter.into()));
        let mut transfer = Stmt::transfer(direction, self.in_copy(copy, &element), element);
        if ty.is_float()
            && let Stmt::Store { value, .. } = &mut transfer
        {
            // gcc would make a `memcpy` of a bare copy, in halves of vectors that go through the stack.
            *value = Expr::Opaque(value.clone().into());
        }
        let over_elements = |inner, (counter, length)| For::below(counter, length).around(vec![inner]);
        counters.into_iter().zip(dims).rfold(self.for_each_point(transfer), over_elements)
    }
}

/// Whether `body` runs any of the region's statements, and does not only load or store registers.
fn has_instances(body: &[Stmt]) -> bool {
    kir::any(body, &|stmt| matches!(stmt, Stmt::Scope { role: Role::Instance(_), .. }))
}

/// Whether the statement is a loop or a test that goes the same way whatever the `varying` variables are.
fn has_common_control(stmt: &Stmt, varying: &[VarId]) -> bool {
    let is_common = |index: &Index| !varying.iter().any(|&point| index.uses(point));
    match stmt {
        Stmt::For(each) => [&each.first, &each.condition, &each.step].into_iter().all(is_common),
        Stmt::If { condition: Expr::Test(condition), .. } => is_common(condition),
        _ => false,
    }
}
