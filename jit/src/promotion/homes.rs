//! Finds a home for each array, and shrinks the local ones to what is alive at one time.

use super::lifetime::{Kept, Lifetime};
use crate::bounds::{self, End, Extremes};
use crate::decline::{Decline, Result};
use crate::ir::{AccessId, ArrayId, BufferId, Condition, Poly, VarId};
use crate::mapping::{Block, Kernel, MAX_PARTIALS, Mapping, Method};
use crate::program::{Binary, Expr, KernelId, Memory, MemoryId};
use crate::scop::{Kind, Reference, Scop, ViewId};
use crate::symbolic::Context;
use offload_descriptor::IndexVec;
use std::collections::{BTreeMap, BTreeSet};

/// The most that one array may take in each thread. On a GPU, the most for all the arrays of a kernel.
const MAX_PRIVATE_BYTES: i128 = 4096;

/// The same on a CPU, for all points of a tile.
const MAX_WORKSPACE_BYTES: i128 = 1 << 20;

pub struct Homes {
    /// Absent for an array that lives inside one statement.
    pub of: BTreeMap<ArrayId, Home>,
    pub memories: IndexVec<MemoryId, Memory>,
    /// Where blocks leave their results, for a kernel and the number of one of its reductions.
    pub partials: BTreeMap<(KernelId, usize), MemoryId>,
    /// The second copy of a memory that time tiles alternate with.
    pub spares: BTreeMap<MemoryId, MemoryId>,
}

pub enum Home {
    /// In the device's copy of a capture.
    Captured(MemoryId),
    Global(MemoryId, Layout),
    /// Each point of one kernel has its own.
    Private {
        layout: Layout,
        length: i128,
        zeroed: bool,
    },
}

impl Home {
    pub fn memory(&self) -> Option<MemoryId> {
        match *self {
            Self::Captured(memory) | Self::Global(memory, _) => Some(memory),
            Self::Private { .. } => None,
        }
    }
}

/// Row-major, of the dimensions that are left.
pub struct Layout {
    /// For each loop of the expansion that is kept: its first value and how many it has.
    pub copies: Vec<Option<[Expr; 2]>>,
    /// Whether the array's own dimensions are kept.
    pub whole: bool,
    /// Whether all uses of each element lie in one iteration of all the host's loops around them.
    pub is_transient: bool,
}

impl Layout {
    /// The number of scalars in one copy of the array.
    pub fn own_length(&self, scop: &Scop<'_>, array: ArrayId) -> Expr {
        if self.whole { bounds::product(&scop.region.extents_of(array)) } else { 1.into() }
    }

    /// The number of scalars in all copies.
    pub fn length(&self, scop: &Scop<'_>, array: ArrayId) -> Expr {
        self.copies.iter().flatten().fold(self.own_length(scop, array), |length, [_, count]| length * count.clone())
    }
}

pub fn homes(
    scop: &mut Scop<'_>,
    extremes: &mut Extremes,
    mapping: &Mapping,
    captured: BTreeMap<BufferId, Memory>,
    live_in: &BTreeSet<AccessId>,
) -> Result<Homes> {
    let mut homes =
        Homes { of: BTreeMap::new(), memories: IndexVec::new(), partials: BTreeMap::new(), spares: BTreeMap::new() };
    let captured: BTreeMap<BufferId, MemoryId> =
        captured.into_iter().map(|(buffer, memory)| (buffer, homes.memories.push(memory))).collect();
    let statements = scop.live_statements();
    let mut private_bytes = BTreeMap::<KernelId, i128>::new();
    for array in scop.references_by_array(&statements).into_keys().collect::<Vec<_>>() {
        if let Some(&memory) = captured.get(&scop.region.arrays[array].buffer) {
            homes.of.insert(array, Home::Captured(memory));
            continue;
        }
        let (accesses, references): (Vec<AccessId>, Vec<&Reference>) =
            scop.references_by_array(&statements).remove(&array).unwrap_or_default().into_iter().unzip();
        let writes = scop.elements(references.iter().copied().filter(|reference| reference.is_write()))?;
        let zeroed = accesses.iter().any(|access| live_in.contains(access))
            || !writes.is_subset(&scop.effects(references.iter().copied(), Kind::Write)?)?;
        // The CUDA compiler may load such an element ahead of the loop that first stores it.
        let touches = |kernel: &Kernel, writes: bool| {
            references.iter().any(|at| at.is_write() == writes && kernel.statements.contains(&at.statement))
        };
        let is_updated_in_place = mapping.kernels.iter().any(|kernel| {
            let is_only_reduced =
                kernel.reductions.iter().any(|reduction| scop.views[reduction.view(scop)].array == array);
            touches(kernel, true) && touches(kernel, false) && !is_only_reduced
        });
        let lifetime = Lifetime::new(scop, &references)?;
        let bytes = i128::from(scop.region.arrays[array].ty.bytes());
        let (host, within_point) = lifetime.loops(mapping)?;
        let private = within_point.filter(|_| !scop.shadows.contains(&array));
        let private =
            private.map(|(kernel, loops)| Ok::<_, Decline>((kernel, lifetime.kept_dims(&loops)?))).transpose()?;
        let mut in_global = lifetime.kept_dims(&host)?;
        let view = references[0].view;
        let first_user = mapping.kernels.iter().find(|kernel| kernel.statements.contains(&references[0].statement));
        let is_transient = first_user.is_some_and(|kernel| kernel.host.len() == host.len());
        if let Some((kernel, kept)) = private {
            let (kernel, taken) = (&mapping.kernels[kernel], private_bytes.entry(kernel).or_default());
            let layout = layout(scop, extremes, view, &kept)?;
            if let Expr::Const(length) = layout.length(scop, array)
                && fits_a_thread(kernel, length * bytes, zeroed, taken)
            {
                homes.of.insert(array, Home::Private { layout, length, zeroed });
                continue;
            }
            // A lone thread reuses the memory in its own loops too.
            if kernel.axes.is_empty() {
                in_global = kept;
            }
        }
        let layout = Layout { is_transient, ..layout(scop, extremes, view, &in_global)? };
        let length = layout.length(scop, array);
        let zeroed = (zeroed && !scop.region.filled.contains(&array)) || is_updated_in_place;
        homes.of.insert(
            array,
            Home::Global(homes.memories.push(Memory::Scratch { bytes: length * bytes, zeroed }), layout),
        );
    }
    add_partials(mapping, &mut homes);
    Ok(homes)
}

fn add_partials(mapping: &Mapping, homes: &mut Homes) {
    for (id, kernel) in mapping.kernels.iter_enumerated() {
        for (number, reduction) in kernel.reductions.iter().enumerate() {
            if let Method::Whole(total) = &reduction.method {
                let bytes = (total.partials.len() * size_of::<u64>()) as i128 * i128::from(MAX_PARTIALS);
                homes
                    .partials
                    .insert((id, number), homes.memories.push(Memory::Scratch { bytes: bytes.into(), zeroed: false }));
            }
        }
    }
}

/// If it does on a GPU, adds the bytes to those that the kernel has `taken`.
fn fits_a_thread(kernel: &Kernel, bytes: i128, zeroed: bool, taken: &mut i128) -> bool {
    match kernel.block {
        // Scalars live in registers, and take no room in the frame.
        Block::Threads if bytes <= size_of::<u64>() as i128 => true,
        Block::Threads => {
            let total = *taken + bytes * i128::from(kernel.points_per_thread().min(64));
            let fits = total <= MAX_PRIVATE_BYTES;
            if fits {
                *taken = total;
            }
            fits
        }
        // A workspace is not cleared between tiles.
        Block::Loops | Block::RegisterTiles(_) if kernel.has_loops() && !kernel.axes.is_empty() => {
            !zeroed && bytes * i128::from(kernel.points_per_thread()) <= MAX_WORKSPACE_BYTES
        }
        _ => bytes <= MAX_PRIVATE_BYTES,
    }
}

fn layout(scop: &mut Scop<'_>, extremes: &mut Extremes, view: ViewId, kept: &Kept) -> Result<Layout> {
    let (expansion, mut copies) = (scop.views[view].expansion.clone(), Vec::new());
    for (&counter, &is_kept) in expansion.iter().zip(&kept.copies) {
        copies.push(if is_kept { Some(iterations(scop, extremes, &expansion, counter)?) } else { None });
    }
    Ok(Layout { copies, whole: kept.whole, is_transient: false })
}

/// The first value of one loop of a nest, and how many values it may have.
fn iterations(scop: &mut Scop<'_>, extremes: &mut Extremes, nest: &[VarId], counter: VarId) -> Result<[Expr; 2]> {
    let counter = Poly::counter(counter);
    let range = scop.tables.range(&counter);
    if range.high - range.low < MAX_PRIVATE_BYTES {
        return Ok([range.low.into(), (range.high - range.low + 1).into()]);
    }
    let context = Context { counters: nest.to_vec(), condition: Condition::TRUE, exact: true };
    let first = extremes.bound(scop, &context, &counter, End::Least)?;
    let last = extremes.bound(scop, &context, &counter, End::Greatest)?;
    let count = Expr::binary(Binary::Max, last - first.clone() + 1, 0);
    let count = Expr::select(extremes.runs(scop, &context)?, count, 0.into());
    Ok([bounds::shared(scop, first), bounds::shared(scop, count)])
}

/// Gives a local array in global memory a copy for each iteration again, for a mapping that runs those in another order.
pub fn keep_all_copies(scop: &mut Scop<'_>, extremes: &mut Extremes, homes: &mut Homes, view: ViewId) -> Result<()> {
    let (array, copies) = (scop.views[view].array, vec![true; scop.views[view].expansion.len()]);
    if let Some(Home::Global(memory, own)) = homes.of.get_mut(&array)
        && let Memory::Scratch { bytes, .. } = &mut homes.memories[*memory]
    {
        *own = layout(scop, extremes, view, &Kept { copies, whole: true })?;
        *bytes = own.length(scop, array) * i128::from(scop.region.arrays[array].ty.bytes());
    }
    Ok(())
}
