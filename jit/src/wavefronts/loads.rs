//! Decides which cells of a tile a box loads.
//!
//! It needs those that it reads before it writes them. For a stencil that is a jagged rim, whose test would take longer than
//! the box's work. Any simple set around it will do, unless another box of the front writes in that.

use crate::ast;
use crate::decline::Result;
use crate::mapping::{Kernel, Part};
use crate::program::{Expr, Symbol};
use crate::promotion::{self, Home, Homes, Tile};
use crate::schedule::Member;
use crate::scop::{Reference, Scop};

/// Of a set that is simple enough.
const MOST_PIECES: i32 = 6;

/// False if no simple set is found. `whole` is the loop as one kernel, whose chunks are of `steps`.
pub fn simplify(
    scop: &Scop<'_>,
    (whole, steps): (&Kernel, &Member),
    tile: &mut Tile,
    homes: &mut Homes,
) -> Result<bool> {
    if tile.loaded.n_basic_set()? <= MOST_PIECES {
        return Ok(true);
    }
    let references: Vec<&Reference> = tile.accesses.iter().map(|access| &scop.references[access]).collect();
    let in_box = whole.instances(scop, &whole.statements, Part::Block, Some(steps))?;
    let touched = |instances| promotion::touched(scop, &references, instances);
    let (Some(by_box), Some(by_loop)) = (touched(&in_box)?, touched(&scop.domain(&whole.statements)?)?) else {
        return Ok(false);
    };
    let around = ast::hull(by_box)?.intersect(by_loop)?.coalesce()?;
    if around.n_basic_set()? > MOST_PIECES {
        return Ok(false);
    }
    for write in references.iter().filter(|reference| reference.is_write()) {
        let others = scop.isl.union_set(&in_the_same_front(scop, (whole, steps), write))?.subtract(in_box.copy()?)?;
        let written = scop.elements([*write])?.intersect_domain(others)?.range()?;
        if !written.extract_set(around.get_space()?)?.is_disjoint(&around)? {
            return Ok(false);
        }
    }
    tile.loaded = promotion::at_cell(scop, tile.view, around)?;
    if let Home::Captured(memory) | Home::Global(memory, _) = homes.of[&scop.views[tile.view].array] {
        homes.memories[memory].define();
    }
    Ok(true)
}

/// The instances of a write whose boxes have the same sum of numbers as that at `Symbol::Origin` and `Symbol::Chunk`.
fn in_the_same_front(scop: &Scop<'_>, (whole, steps): (&Kernel, &Member), write: &Reference) -> String {
    let axes = (0..).zip(&whole.axes).map(|(number, axis)| (&axis.member, Symbol::Origin(number), axis.tile));
    let distance = |(member, start, size): (&Member, Symbol, u32)| {
        format!("floor(({} - {start}) / {size})", Expr::from(&member.rows[&write.statement]))
    };
    let distances: Vec<String> = axes.chain([(steps, Symbol::Chunk, whole.chunk)]).map(distance).collect();
    format!("{} : {} = 0", scop.tuple(write.statement), distances.join(" + "))
}
