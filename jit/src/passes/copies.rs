//! Has the threads of a GPU's block copy a tile in rounds. A tile in the interior skips the tests.
//!
//! ```text
//! copy tile from a[e] where e < n       if first + 1023 < n {
//!                                           for round { tile[…] = at[0]; at = &at[distance] }
//!                                       } else {
//!                                           for round { tile[…] = e < n ? a[e] : 0 }
//!                                       }
//! ```

use crate::ir::{Const, Op, Scalar};
use crate::kir::{Access, Direction, Element, Expr, Function, Index, Stmt, Term, Tile, TileCopy, Type};
use crate::program::Binary;

pub fn run(function: &mut Function) {
    function.rewrite(|function, stmt| match stmt {
        Stmt::Copy(copy) => vec![versioned(function, &copy)],
        _ => vec![stmt],
    });
}

fn versioned(function: &mut Function, copy: &TileCopy) -> Stmt {
    let has_several_rounds = function.buffers[copy.tile.buffer].length() > function.threads.into();
    if has_several_rounds
        && !matches!(copy.wanted, Index::Const(_))
        && let Some(is_interior) = throughout(&copy.wanted, &copy.tile)
    {
        let then = by_pointer(function, copy).unwrap_or_else(|| vec![by_subscripts(function, copy, &Index::TRUE)]);
        let otherwise = vec![by_subscripts(function, copy, &copy.wanted)];
        return Stmt::If { condition: Expr::Test(is_interior), then, otherwise };
    }
    by_subscripts(function, copy, &copy.wanted)
}

/// The rest of a tile that is read is zeroed, since the GPU's compiler may read ahead of a condition.
fn by_subscripts(function: &mut Function, copy: &TileCopy, wanted: &Index) -> Stmt {
    let zero = Expr::Const(Const::zero(function.buffers[copy.tile.buffer].ty));
    copy.tile.for_each_cell(function, &vec![0; copy.tile.dims.len()], |_, own, _| {
        if copy.direction == Direction::In && *wanted != Index::TRUE {
            let value = Expr::choice(Expr::Test(wanted.clone()), Expr::Load(copy.home.clone()), zero);
            return vec![Stmt::Store { to: own, value }];
        }
        Stmt::when(wanted.clone(), vec![Stmt::transfer(copy.direction, own, copy.home.clone())])
    })
}

/// Copies the whole tile with a running pointer, if each round moves every thread on by the same number of rows.
fn by_pointer(function: &mut Function, copy: &TileCopy) -> Option<Vec<Stmt>> {
    let (dims, threads) = (&copy.tile.dims, i128::from(function.threads));
    let outer = dims.iter().position(|dim| dim.size > 1).unwrap_or(0);
    let row: i128 = dims[outer + 1..].iter().map(|dim| dim.size).product();
    let [offset] = &copy.home.subscripts[..] else { return None };
    if threads % row != 0 {
        return None;
    }
    let cell = dims[outer].cell;
    let in_next_round = offset.at(cell, &(Index::from(cell) + threads / row * dims[outer].step));

    let access = if copy.direction == Direction::In { Access::Read } else { Access::Write };
    let (pointer, behind) = function.new_pointer("at", function.buffers[copy.home.buffer].ty);
    let distance = function.new_var("distance", Type::Index);
    let rounds = copy.tile.for_each_cell(function, &vec![0; dims.len()], |_, own, round| {
        let start = vec![
            Stmt::Assign { var: pointer, value: Expr::Address(copy.home.clone(), access) },
            Stmt::Assign { var: distance, value: Expr::Index(in_next_round - offset.clone()) },
        ];
        vec![
            Stmt::only_if(Expr::compare(Op::Eq, round, Expr::integer(Scalar::U32, 0)), start),
            Stmt::transfer(copy.direction, own, Element::at(behind, 0)),
            Stmt::Assign { var: pointer, value: Expr::Address(Element::at(behind, distance), access) },
        ]
    });
    Some(vec![
        Stmt::Mutable { var: pointer, value: Expr::Address(Element::at(copy.home.buffer, 0), access) },
        Stmt::Mutable { var: distance, value: Expr::Index(0.into()) },
        rounds,
    ])
}

/// A condition under which `wanted` holds for every element of the tile, if it is a conjunction of linear bounds.
fn throughout(wanted: &Index, tile: &Tile) -> Option<Index> {
    match wanted {
        _ if !tile.dims.iter().any(|dim| wanted.uses(dim.cell)) => Some(wanted.clone()),
        Index::Binary(Binary::And, first, second) => Some(throughout(first, tile)?.and(throughout(second, tile)?)),
        Index::Binary(Binary::Le | Binary::Lt, left, right) => {
            let mut at_worst_corner = wanted.clone();
            for dim in &tile.dims {
                let slope = left.slope(Term::Var(dim.cell))? - right.slope(Term::Var(dim.cell))?;
                at_worst_corner = at_worst_corner.at(dim.cell, &if slope > 0 { dim.last() } else { dim.first.clone() });
            }
            Some(at_worst_corner)
        }
        _ => None,
    }
}
