//! The arrays that a time loop writes, and the boxes in which a block holds them.

use super::{Size, TiledArray};
use crate::decline::{Decline, Result};
use crate::ir::AccessId;
use crate::isl::{self, Set};
use crate::program::{Expr, Memory, MemoryId, Symbol};
use crate::promotion::{Home, Homes, Tile, TileDim};
use crate::scop::{Reference, Scop, StmtId, ViewId};

/// A dimension with at most this many subscripts is kept whole, as the slots of swapped buffers are.
const MAX_SLOTS: i128 = 4;

/// What the loop does to one array that it writes.
pub struct Usage {
    pub view: ViewId,
    pub accesses: Vec<AccessId>,
    touched: Set,
    /// For each dimension, its constant range if it is kept whole.
    pub slots: Vec<Option<[i128; 2]>>,
}

impl Usage {
    /// The dimensions that are tiled, x first.
    pub fn spatial(&self) -> Vec<usize> {
        (0..self.slots.len()).rev().filter(|&dim| self.slots[dim].is_none()).collect()
    }
}

/// `None` unless every written array is a capture, which is touched in one view at affine subscripts.
pub fn usages(scop: &Scop<'_>, statements: &[StmtId], homes: &Homes) -> Result<Option<Vec<Usage>>> {
    let mut usages = Vec::new();
    for (array, references) in scop.references_by_array(statements) {
        let (view, writes) = (references[0].1.view, references.iter().map(|(_, at)| *at).filter(|at| at.is_write()));
        let Some(written) = isl::parts(&scop.elements(writes)?.range()?)?.pop() else { continue };
        let is_plain = |(_, at): &(AccessId, &Reference)| at.view == view && at.affine_subscripts().is_some();
        if !matches!(homes.of[&array], Home::Captured(_)) || !references.iter().all(is_plain) {
            return Ok(None);
        }
        let touched = scop
            .elements(references.iter().map(|(_, at)| *at))?
            .range()?
            .extract_set(written.get_space()?)?
            .coalesce()?;
        let mut slots = Vec::new();
        for dim in 0..scop.views[view].dims.len() as i32 {
            let [first, last] = [touched.copy()?.dim_min_val(dim)?, touched.copy()?.dim_max_val(dim)?];
            let range = if first.is_int()? && last.is_int()? {
                Some([isl::integer(first)?, isl::integer(last)?])
            } else {
                None
            };
            slots.push(range.filter(|[first, last]| last - first < MAX_SLOTS));
        }
        let accesses = references.iter().map(|(access, _)| *access).collect();
        usages.push(Usage { view, accesses, touched, slots });
    }
    Ok(Some(usages).filter(|usages| !usages.is_empty()))
}

pub fn tiled_array(scop: &Scop<'_>, usage: &Usage, sizes: &[Size], homes: &mut Homes) -> Result<TiledArray> {
    let spatial = usage.spatial();
    let axes: Vec<Option<usize>> =
        (0..usage.slots.len()).map(|dim| spatial.iter().position(|&each| each == dim)).collect();
    let dim = |(axis, slots): (&Option<usize>, &Option<[i128; 2]>)| match (*axis, slots.unwrap_or_default()) {
        (Some(axis), _) => {
            let Size { tile, halo, .. } = sizes[axis];
            TileDim { first: Expr::from(Symbol::Origin(axis as u32)) - halo, step: 1, size: tile + 2 * halo }
        }
        (None, [first, last]) => TileDim { first: first.into(), step: 1, size: last - first + 1 },
    };
    let (dims, nothing) = (axes.iter().zip(&usage.slots).map(dim).collect(), scop.isl.set(": false")?);
    let tile = Tile {
        view: usage.view,
        accesses: usage.accesses.clone(),
        dims,
        padding: 0,
        contiguous: axes.len() - 1,
        loaded: nothing.copy()?,
        stored: nothing,
        is_written: true,
    };
    let Home::Captured(home) = homes.of[&scop.views[usage.view].array] else {
        return Err(Decline::bug("a tiled array is not captured"));
    };
    let touched = (0..axes.len()).map(|dim| scop.isl.range(&usage.touched, dim)).collect::<Result<_>>()?;
    let is_touched = scop.isl.test(usage.touched.copy()?.params()?, &scop.isl.set(" : ")?)?;
    Ok(TiledArray { tile, touched, is_touched, spare: spare_of(home, homes), axes })
}

/// Whole boxes are loaded, so all that the region touches of the array must be on the device.
fn spare_of(home: MemoryId, homes: &mut Homes) -> MemoryId {
    let mut bytes = Expr::Const(0);
    if let Memory::Capture { touches, elements, element_bytes, .. } = &mut homes.memories[home] {
        touches.iter_mut().for_each(|touch| touch.is_live_in = true);
        bytes = elements.clone() * i128::from(*element_bytes);
    }
    *homes.spares.entry(home).or_insert_with(|| homes.memories.push(Memory::Scratch { bytes, zeroed: false }))
}
