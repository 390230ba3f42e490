//! Finds a home for each array, and shrinks the local ones to what is alive at one time.

use crate::bounds::{self, End, Extremes};
use crate::decline::Result;
use crate::ir::{AccessId, ArrayId, BufferId, Condition, Poly};
use crate::isl::{self, UnionMap};
use crate::mapping::{Kernel, MAX_PARTIALS, Mapping, outer_loop};
use crate::program::{Binary, Expr, KernelId, Memory, MemoryId};
use crate::reduction::Method;
use crate::schedule::{Member, Tree};
use crate::scop::{Reference, Scop, StmtId};
use crate::symbolic::Context;
use offload_descriptor::IndexVec;
use std::collections::{BTreeMap, BTreeSet};

/// The most that one array may take in each thread.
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

/// Row-major, of the dimensions that are left.
pub struct Layout {
    /// For each loop of the expansion that is kept: its first value and how many it has.
    pub copies: Vec<Option<[Expr; 2]>>,
    /// Whether the array's own dimensions are kept.
    pub whole: bool,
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
    for array in scop.references_by_array(&statements).into_keys().collect::<Vec<_>>() {
        if let Some(&memory) = captured.get(&scop.region.arrays[array].buffer) {
            homes.of.insert(array, Home::Captured(memory));
            continue;
        }
        let (accesses, references): (Vec<AccessId>, Vec<&Reference>) =
            scop.references_by_array(&statements).remove(&array).unwrap_or_default().into_iter().unzip();
        let writes = scop.elements(references.iter().copied().filter(|reference| reference.is_write()))?;
        let zeroed = accesses.iter().any(|access| live_in.contains(access))
            || !writes.is_subset(&scop.effects(references.iter().copied(), crate::scop::Kind::Write)?)?;
        // The CUDA compiler may load such an element ahead of the loop that first stores it.
        let is_updated_in_place = mapping.kernels.iter().any(|kernel| {
            [true, false].iter().all(|&writes| {
                references.iter().any(|at| at.is_write() == writes && kernel.statements.contains(&at.statement))
            })
        });
        let lifetime = Lifetime::new(scop, &references)?;
        let bytes = i128::from(scop.region.arrays[array].ty.bytes());
        let (host, within_point) = lifetime.loops(mapping)?;
        let private = within_point.filter(|_| !scop.shadows.contains(&array));
        let private = private
            .map(|(kernel, loops)| Ok::<_, crate::Decline>((kernel, lifetime.kept_dims(&loops)?)))
            .transpose()?;
        let in_global = lifetime.kept_dims(&host)?;
        let view = references[0].view;
        if let Some((kernel, kept)) = private
            && let (layout, Expr::Const(length)) = layout(scop, extremes, view, &kept)?
            && fits_a_thread(scop, &mapping.kernels[kernel], length * bytes, zeroed)
        {
            homes.of.insert(array, Home::Private { layout, length, zeroed });
            continue;
        }
        let (layout, length) = layout(scop, extremes, view, &in_global)?;
        let zeroed = zeroed || is_updated_in_place;
        homes.of.insert(
            array,
            Home::Global(homes.memories.push(Memory::Scratch { bytes: length * bytes, zeroed }), layout),
        );
    }
    for (id, kernel) in mapping.kernels.iter_enumerated() {
        for (number, reduction) in kernel.reductions.iter().enumerate() {
            if let Method::Whole(total) = &reduction.method {
                let bytes = (total.lanes.len() * size_of::<u64>()) as i128 * i128::from(MAX_PARTIALS);
                homes
                    .partials
                    .insert((id, number), homes.memories.push(Memory::Scratch { bytes: bytes.into(), zeroed: false }));
            }
        }
    }
    Ok(homes)
}

fn fits_a_thread(scop: &Scop<'_>, kernel: &Kernel, bytes: i128, zeroed: bool) -> bool {
    let has_loops = kernel.phases.iter().any(|phase| outer_loop(phase).is_some());
    match scop.strategy.is_cpu() {
        // A workspace is not cleared between tiles.
        true if has_loops && !kernel.axes.is_empty() => {
            !zeroed && bytes * i128::from(kernel.points_per_thread()) <= MAX_WORKSPACE_BYTES
        }
        true => bytes <= MAX_PRIVATE_BYTES,
        false => bytes * i128::from(kernel.points_per_thread().min(64)) <= MAX_PRIVATE_BYTES,
    }
}

/// Which dimensions tell apart elements that are alive together: those of the expansion, then the array's own as one.
struct Kept {
    copies: Vec<bool>,
    whole: bool,
}

/// Also returns the number of scalars.
fn layout(
    scop: &mut Scop<'_>,
    extremes: &mut Extremes,
    view: crate::scop::ViewId,
    kept: &Kept,
) -> Result<(Layout, Expr)> {
    let crate::scop::View { array, expansion, .. } = scop.views[view].clone();
    let context = Context { counters: expansion.clone(), condition: Condition::TRUE, exact: true };
    let mut length = if kept.whole { bounds::product(&scop.region.extents_of(array)) } else { 1.into() };
    let mut copies = Vec::new();
    for (counter, &is_kept) in expansion.into_iter().map(Poly::counter).zip(&kept.copies) {
        let range = scop.tables.range(&counter);
        copies.push(match is_kept {
            false => None,
            true if range.high - range.low < MAX_PRIVATE_BYTES => {
                Some([range.low.into(), (range.high - range.low + 1).into()])
            }
            true => {
                let [first, last] = [
                    extremes.bound(scop, &context, &counter, End::Least)?,
                    extremes.bound(scop, &context, &counter, End::Greatest)?,
                ];
                let count = Expr::select(
                    extremes.runs(scop, &context)?,
                    Expr::binary(Binary::Max, last - first.clone() + 1, 0),
                    0.into(),
                );
                Some([bounds::shared(scop, first), bounds::shared(scop, count)])
            }
        });
        if let Some(Some([_, count])) = copies.last() {
            length = length * count.clone();
        }
    }
    Ok((Layout { copies, whole: kept.whole }, length))
}

/// Finds the loops within one iteration of which each element of a local array is used.
struct Lifetime<'a> {
    scop: &'a Scop<'a>,
    users: Vec<StmtId>,
    /// `Element[copy, x] -> Stmt[i]`. Where the references are not alike, `x` is left out.
    used_by: UnionMap,
    copies: usize,
    dims: usize,
}

impl<'a> Lifetime<'a> {
    fn new(scop: &'a Scop<'a>, references: &[&Reference]) -> Result<Self> {
        let users: BTreeSet<StmtId> = references.iter().map(|reference| reference.statement).collect();
        let view = &scop.views[references[0].view];
        let is_uniform = references.iter().all(|at| at.view == references[0].view && at.affine_subscripts().is_some());
        let (copies, dims) = (view.expansion.len(), if is_uniform { view.dims.len() } else { 0 });
        let cells = |count: usize| isl::list((0..count).map(|dim| format!("x{dim}")));
        let views: BTreeSet<_> =
            references.iter().map(|reference| (reference.view, reference.subscripts.len())).collect();
        let projection = scop.isl.union(views.into_iter().map(|(view, all)| {
            scop.isl.map(&format!("V{}[{}] -> [{}]", view.raw(), cells(all), cells(copies + dims)))
        }))?;
        let used_by = scop.elements(references.iter().copied())?.apply_range(projection)?.reverse()?;
        Ok(Self { scop, users: users.into_iter().collect(), used_by, copies, dims })
    }

    fn holds_for(&self, member: &Member) -> Result<bool> {
        let has_all = self.users.iter().all(|user| member.rows.contains_key(user));
        Ok(has_all
            && self
                .used_by
                .copy()?
                .apply_range(Member::values(&[member], &self.users, self.scop)?)?
                .is_single_valued()?)
    }

    /// The longest start of `members` for which it holds.
    fn leading<'m>(&self, members: impl IntoIterator<Item = &'m Member>) -> Result<Vec<&'m Member>> {
        let mut found = Vec::new();
        for member in members {
            if !self.holds_for(member)? {
                break;
            }
            found.push(member);
        }
        Ok(found)
    }

    /// The host's loops; and, if each element belongs to one point of one kernel, the loops down into its thread.
    #[expect(clippy::type_complexity, reason = "used once")]
    fn loops<'m>(&self, mapping: &'m Mapping) -> Result<(Vec<&'m Member>, Option<(KernelId, Vec<&'m Member>)>)> {
        let Some((id, kernel)) =
            mapping.kernels.iter_enumerated().find(|(_, kernel)| kernel.statements.contains(&self.users[0]))
        else {
            return Ok((Vec::new(), None));
        };
        let is_alone = self.users.iter().all(|user| kernel.statements.contains(user));
        let axes = kernel.axes.iter().map(|axis| &axis.member);
        let all = self.leading(kernel.host.iter().chain(axes.chain(self.inner_loops(kernel)).filter(|_| is_alone)))?;
        let host = all[..all.len().min(kernel.host.len())].to_vec();
        Ok((host, (is_alone && all.len() >= kernel.host.len() + kernel.axes.len()).then_some((id, all))))
    }

    /// The loops of a thread that hold all users.
    fn inner_loops<'m>(&self, kernel: &'m Kernel) -> Vec<&'m Member> {
        let holding = |trees: &'m [Tree]| {
            trees.iter().find(|tree| {
                outer_loop(tree).is_some_and(|outer| self.users.iter().all(|user| outer.rows.contains_key(user)))
            })
        };
        let (mut loops, mut next) = (Vec::new(), holding(&kernel.phases));
        while let Some(Tree::Band(members, child)) = next {
            loops.extend(members);
            next = holding(if let Tree::Sequence(children) = &**child {
                children
            } else {
                std::slice::from_ref(&**child)
            });
        }
        loops
    }

    fn kept_dims(&self, loops: &[&Member]) -> Result<Kept> {
        let when = self.used_by.copy()?.apply_range(Member::values(loops, &self.users, self.scop)?)?;
        let distances = when.copy()?.apply_range(when.reverse()?)?.deltas()?;
        let cells = isl::list((0..self.copies + self.dims).map(|dim| format!("x{dim}")));
        let differs =
            |dim: usize| Ok(!distances.is_subset(&self.scop.isl.union_set(&format!("[{cells}] : x{dim} = 0"))?)?);
        let differs = (0..self.copies + self.dims).map(differs).collect::<Result<Vec<bool>>>()?;
        Ok(Kept {
            copies: differs[..self.copies].to_vec(),
            whole: self.dims == 0 || differs[self.copies..].contains(&true),
        })
    }
}
