//! Decides where data lives while a kernel runs: in registers, in shared memory, or in global memory.

mod groups;
mod homes;
mod lifetime;
mod registers;
mod shared;

pub use homes::{Home, Homes, Layout, homes, keep_all_copies};

use crate::decline::Result;
use crate::dependences;
use crate::ir::{AccessId, Scalar};
use crate::isl::{self, Set, UnionMap, UnionSet};
use crate::mapping::{Block, Kernel};
use crate::program::{Expr, Symbol};
use crate::scop::{Kind, Reference, Scop, ViewId};
use crate::target::Switches;
use isl_rs::{DimType, UnionAccessInfo};

#[derive(Default)]
pub struct Promotion {
    pub registers: Vec<Register>,
    /// For each phase.
    pub tiles: Vec<Vec<Tile>>,
}

/// The one element that some references touch for a point, and that no other point touches.
pub struct Register {
    pub view: ViewId,
    pub accesses: Vec<AccessId>,
    pub subscripts: Vec<Expr>,
    /// Stores that may hit the same element. They go to memory, and to the register too when they do.
    pub echoed: Vec<AccessId>,
    /// The points that read it before they write it.
    pub loaded: Set,
    pub stored: Set,
}

/// A box of elements in shared memory, for one block and one chunk.
pub struct Tile {
    pub view: ViewId,
    pub accesses: Vec<AccessId>,
    pub dims: Vec<TileDim>,
    /// The dimension along which the tile's rows run.
    pub contiguous: usize,
    /// Unused elements at the end of each row, which keep a column out of one bank.
    pub padding: i128,
    /// With `Symbol::Cell` as the subscripts: the elements that are read before they are written.
    pub loaded: Set,
    pub stored: Set,
    /// Whether any phase of the kernel may write an element that the tile holds.
    pub is_written: bool,
}

/// Holds the subscripts `first + step * n` for `n` below `size`.
#[derive(Clone)]
pub struct TileDim {
    pub first: Expr,
    pub step: i128,
    pub size: i128,
}

impl Tile {
    pub fn scalar(&self, scop: &Scop<'_>) -> Scalar {
        scop.region.arrays[scop.views[self.view].array].ty
    }

    pub fn length(&self) -> i128 {
        self.dims
            .iter()
            .enumerate()
            .map(|(at, dim)| dim.size + if at == self.contiguous { self.padding } else { 0 })
            .product()
    }

    /// Whether it gets contents before its phase runs. One that is only surely written does not.
    pub fn is_filled(&self, scop: &Scop<'_>) -> bool {
        !self.loaded.plain_is_empty().unwrap_or(false)
            || self.accesses.iter().any(|access| !scop.references[access].is_write())
    }

    pub fn bytes(&self, scop: &Scop<'_>) -> i128 {
        // Rounded up to what alignment may add.
        (self.length() * i128::from(self.scalar(scop).bytes()) + 15) / 16 * 16
    }
}

pub fn promote(scop: &Scop<'_>, kernel: &Kernel, homes: &Homes, switches: &Switches) -> Result<Promotion> {
    let mut groups = groups::of_kernel(scop, kernel, homes)?;
    let registers = match kernel.block {
        Block::Threads | Block::Points | Block::RegisterTiles(_) => {
            registers::take(scop, kernel, &mut groups, switches)?
        }
        Block::Loops => Vec::new(),
    };
    Ok(Promotion { registers, tiles: shared::tiles(scop, kernel, &groups, switches)? })
}

/// See [`shared::of_a_box`].
pub fn tiles_of_a_box(scop: &Scop<'_>, kernel: &Kernel, homes: &Homes) -> Result<Option<Vec<Tile>>> {
    shared::of_a_box(scop, kernel, &groups::of_kernel(scop, kernel, homes)?)
}

/// `View[x]`, for some instances: all that the references touch, what must be loaded for them, and what they may write.
struct Footprints {
    touched: Set,
    loaded: Set,
    stored: Set,
}

/// `View[x]`: what the references touch in these instances, if anything.
pub fn touched(scop: &Scop<'_>, references: &[&Reference], instances: &UnionSet) -> Result<Option<Set>> {
    let elements = scop.elements(references.iter().copied())?.intersect_domain(instances.copy()?)?.range()?;
    Ok(isl::parts(&elements.coalesce()?)?.pop())
}

/// Whether `Symbol::Cell` is one of these elements.
pub fn at_cell(scop: &Scop<'_>, view: ViewId, elements: Set) -> Result<Set> {
    let cells = (0..elements.dim(DimType::Set)? as u32).map(|dim| format!("({})", Symbol::Cell(dim)));
    Ok(elements.intersect(scop.isl.set(&format!("V{}[{}]", view.raw(), isl::list(cells)))?)?.params()?)
}

impl Footprints {
    fn new(scop: &Scop<'_>, references: &[&Reference], instances: &UnionSet, touched: Set) -> Result<Self> {
        let here = |relation: UnionMap| relation.intersect_domain(instances.copy()?);
        let as_set = |relation: UnionMap| relation.range()?.extract_set(touched.get_space()?)?.coalesce();
        if !references.iter().any(|reference| reference.is_write()) {
            return Ok(Self { loaded: touched.copy()?, stored: Set::empty(touched.get_space()?)?, touched });
        }
        let writes = here(scop.elements(references.iter().copied().filter(|reference| reference.is_write()))?)?;
        let sure = here(scop.effects(references.iter().copied(), Kind::Write)?)?;
        let reads = here(scop.effects(references.iter().copied(), Kind::Read)?)?;
        let info = UnionAccessInfo::from_sink(reads)?.set_must_source(sure.copy()?)?;
        let exposed =
            info.set_schedule(dependences::order_of(scop, references)?)?.compute_flow()?.get_may_no_source()?;
        // What is stored although the data may keep it from being written must be loaded first.
        let unsure = writes.copy()?.subtract(sure)?;
        Ok(Self { loaded: as_set(exposed.union(unsure)?)?, stored: as_set(writes)?, touched })
    }
}
