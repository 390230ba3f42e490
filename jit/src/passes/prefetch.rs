//! Loads the next chunk's tiles into registers while the block works on this chunk.
//!
//! ```text
//!                                   next = a[first …]
//! for chunks k {                    for chunks k {
//!     copy tile from a[k …]             tile[side] = next
//!     barrier                           barrier
//!                                       if k + 16 <= last { next = a[k + 16 …] }
//!     … tile …                          … tile[side] …
//!     barrier
//! }                                 }
//! ```
//!
//! If there is room, the tiles get two sides that the chunks take in turn, which saves the second barrier.

use super::copies::{Rounds, loaded};
use crate::kir::{
    self, Buffer, BufferId, Direction, Element, Expr, For, Function, Index, LoopKind, Space, Stmt, Term, TileCopy, Type,
};
use crate::program::Binary;

/// What one thread may hold for the next chunk.
const MOST_BYTES: i128 = 256;
/// The second side of a tile starts at a multiple of this many elements, which keeps its vectors aligned.
const SIDE_UNIT: i128 = 16;

pub fn run(function: &mut Function) {
    function.rewrite(|function, stmt| match stmt {
        Stmt::For(chunks) if matches!(chunks.kind, LoopKind::Chunks { .. }) => pipelined(function, *chunks),
        _ => vec![stmt],
    });
}

fn pipelined(function: &mut Function, mut chunks: For) -> Vec<Stmt> {
    let Some(barrier) = chunks.body.iter().position(|stmt| *stmt == Stmt::Barrier) else {
        return vec![Stmt::For(chunks.into())];
    };
    let next_chunk = Index::from(chunks.counter) + chunks.step.clone();
    let (mut before, mut ahead, mut tiles, mut room) = (Vec::new(), Vec::new(), Vec::new(), MOST_BYTES);
    for position in 0..barrier {
        let Stmt::Copy(copy) = chunks.body[position].clone() else { continue };
        let (rounds, ty) = (Rounds::new(function, &copy), function.buffers[copy.tile.buffer].ty);
        let bytes = rounds.elements_of_a_thread() * i128::from(ty.bytes().max(4));
        if copy.direction == Direction::Out || bytes > room || !is_ready_early(&copy, &chunks) {
            continue;
        }
        room -= bytes;
        let next =
            function.buffers.push(Buffer::new("next".into(), ty, Space::Private, vec![rounds.elements_of_a_thread()]));
        // The last round may leave some of it unset.
        before.push(Stmt::Declare { buffer: next, contents: kir::Contents::Zeros });
        before.push(fetch(function, rounds, &in_chunk(&copy, &chunks, &chunks.first), next));
        ahead.push(fetch(function, rounds, &in_chunk(&copy, &chunks, &next_chunk), next));
        chunks.body[position] = rounds.each_element(function, &copy, |_, own, number| {
            vec![Stmt::transfer(Direction::In, own, Element::at(next, number))]
        });
        tiles.push(copy.tile.buffer);
    }
    if tiles.is_empty() {
        return vec![Stmt::For(chunks.into())];
    }
    let has_next = chunks.condition.at(chunks.counter, &next_chunk);
    chunks.body.splice(barrier + 1..barrier + 1, Stmt::when(has_next, ahead));
    let after = if take_turns(function, &mut chunks, &tiles) { vec![Stmt::Barrier] } else { Vec::new() };
    [before, vec![Stmt::For(chunks.into())], after].concat()
}

/// Whether no chunk changes what the next one copies in. Only the tile's own references can touch its elements.
fn is_ready_early(copy: &TileCopy, chunks: &For) -> bool {
    let is_stored = |stmt: &Stmt| matches!(stmt, Stmt::Copy(other) if other.direction == Direction::Out && other.tile.buffer == copy.tile.buffer);
    let moves_on = |dim: &kir::TileDim| match (dim.first.slope(Term::Var(chunks.counter)), &chunks.step) {
        (Some(slope), Index::Const(size)) => slope.abs() * size > (dim.size - 1) * dim.step,
        _ => false,
    };
    !chunks.body.iter().any(is_stored) || copy.tile.dims.iter().any(moves_on)
}

fn in_chunk(copy: &TileCopy, chunks: &For, start: &Index) -> TileCopy {
    let mut moved = copy.clone();
    let corner = moved.tile.dims.iter_mut().map(|dim| &mut dim.first);
    for index in corner.chain([&mut moved.wanted]).chain(&mut moved.home.subscripts) {
        *index = index.at(chunks.counter, start);
    }
    moved
}

fn fetch(function: &mut Function, rounds: Rounds, copy: &TileCopy, next: BufferId) -> Stmt {
    rounds.each_element(function, copy, |function, _, number| {
        vec![Stmt::Store { to: Element::at(next, number), value: loaded(function, copy) }]
    })
}

/// Gives the tiles two sides and drops the barrier at the end of a chunk, if only they need it. Returns whether it did.
fn take_turns(function: &mut Function, chunks: &mut For, tiles: &[BufferId]) -> bool {
    let side_length = |buffer: &Buffer| (buffer.length() + SIDE_UNIT - 1) / SIDE_UNIT * SIDE_UNIT;
    let bytes = |buffer: &Buffer| side_length(buffer) * i128::from(buffer.ty.bytes());
    let shared = function.buffers.iter().filter(|buffer| matches!(buffer.space, Space::Shared { .. }));
    let needed: i128 = shared.chain(tiles.iter().map(|&tile| &function.buffers[tile])).map(bytes).sum();
    let has_other_copies = kir::any(&chunks.body, &|stmt| matches!(stmt, Stmt::Copy(_)));
    if has_other_copies || needed > function.shared_budget.into() || chunks.body.last() != Some(&Stmt::Barrier) {
        return false;
    }
    chunks.body.pop();
    let side = function.new_var("side", Type::U32);
    let chunks_done =
        Index::binary(Binary::Div, Index::from(chunks.counter) - chunks.first.clone(), chunks.step.clone());
    let parity = Expr::op(
        crate::ir::Op::And,
        [Expr::Index(chunks_done).converted(Type::U32), Expr::integer(crate::ir::Scalar::U32, 1)],
        crate::ir::Scalar::U32,
    );
    chunks.body.insert(0, Stmt::Let { var: side, value: parity });
    kir::walk_elements_mut(&mut chunks.body, &mut |element| {
        if tiles.contains(&element.buffer) {
            let offset = Index::from(side) * side_length(&function.buffers[element.buffer]);
            element.subscripts[0] = element.subscripts[0].clone() + offset;
        }
    });
    for &tile in tiles {
        function.buffers[tile].dims = vec![2 * side_length(&function.buffers[tile])];
    }
    true
}
