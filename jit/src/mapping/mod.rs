//! Cuts a schedule into host loops and kernels, and gives each kernel's parallel loops to blocks and threads.

pub mod boxes;
mod cpu_sizes;
mod fitted;
mod gpu_sizes;
mod kernel;
mod movement;
mod patterns;

pub use fitted::{choose_for_fused_rows, extent};
pub use kernel::{Block, Kernel, MAX_PARTIALS, Method, Part, Reduction, Strip, Teamwork, Total, WARP_TILE, outer_loop};
pub use movement::{Movement, Step};

use crate::decline::{Cause, Result};
use crate::ir::{Poly, VarId};
use crate::program::KernelId;
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::Scop;
use crate::target::{Processor, TargetInfo};
use offload_descriptor::{IndexVec, Sizes};

const MAX_AXES: usize = 3;

pub struct Mapping {
    pub kernels: IndexVec<KernelId, Kernel>,
    /// The rows of its loops speak of a kernel's host values, as counters 0, 1 and so on.
    pub host: Tree<KernelId>,
}

pub fn map(scop: &Scop<'_>, schedule: Tree, target: &TargetInfo) -> Result<Mapping> {
    let mut mapper = Mapper { scop, target, kernels: IndexVec::new() };
    let host = mapper.host_tree(schedule, &[]);
    let count = mapper.kernels.len();
    // A CPU ignores the sizes that the user sets.
    if let Processor::Gpu(_) = target.processor
        && let Some(&kernel) = scop.region.options.kernels.keys().find(|&&kernel| kernel as usize >= count)
    {
        return Err(Cause::Sizes { kernel, problem: format!("the region has {count} kernels, numbered from 0") }.into());
    }
    Ok(Mapping { kernels: mapper.kernels, host })
}

/// `wanted`: what the user has set, which a CPU ignores.
pub fn choose_sizes(scop: &Scop<'_>, kernel: &mut Kernel, wanted: &Sizes, target: &TargetInfo) {
    match &target.processor {
        Processor::Gpu(gpu) => gpu_sizes::choose(scop, kernel, wanted, gpu, &target.switches),
        Processor::Cpu(cpu) => cpu_sizes::choose(scop, kernel, cpu),
    }
}

/// Gives a kernel these reductions, and the sizes that they need.
pub fn add_reductions(scop: &Scop<'_>, kernel: &mut Kernel, reductions: Vec<Reduction>, processor: &Processor) {
    kernel.reductions.extend(reductions);
    match processor {
        Processor::Gpu(gpu) => gpu_sizes::choose_for_reductions(scop, kernel, gpu),
        Processor::Cpu(_) => cpu_sizes::choose_for_reductions(scop, kernel),
    }
}

struct Mapper<'a> {
    scop: &'a Scop<'a>,
    target: &'a TargetInfo,
    kernels: IndexVec<KernelId, Kernel>,
}

impl Mapper<'_> {
    fn host_tree(&mut self, tree: Tree, host: &[Member]) -> Tree<KernelId> {
        let (mut parts, mut sequential) = (Vec::new(), Vec::new());
        for part in tree.into_parts() {
            let needs_kernels = self.has_parallel_loop(&part, host) || fitted::has_long_inner_chain(self.scop, &part);
            let (true, Tree::Band(members, child)) = (needs_kernels, part.clone()) else {
                sequential.push(part);
                continue;
            };
            parts.extend(self.kernel(host, Vec::new(), Tree::sequence(std::mem::take(&mut sequential))));
            parts.extend(self.band(members, *child, host));
        }
        parts.extend(self.kernel(host, Vec::new(), Tree::sequence(sequential)));
        Tree::sequence(parts)
    }

    fn band(&mut self, mut members: Vec<Member>, child: Tree, host: &[Member]) -> Option<Tree<KernelId>> {
        if !self.is_parallel(&members[0], host) {
            let outer = members.remove(0);
            let inner = self.host_tree(Tree::band(members, child), &[host, &[outer]].concat());
            let rows =
                inner.statements().into_iter().map(|kernel| (kernel, Poly::counter(VarId::new(host.len())))).collect();
            return Some(Tree::band(vec![Member { rows, freedom: Freedom::Ordered }], inner));
        }
        let leading = members.iter().take_while(|member| member.is_parallel()).count();
        let mut candidates: Vec<usize> = (0..leading).filter(|&at| self.is_parallel(&members[at], host)).collect();
        let whole = Tree::band(members.clone(), child.clone());
        let movement = Movement::new(self.scop, host, &whole);
        let x = candidates.iter().copied().max_by_key(|&at| movement.merit_as_x(&members[at]))?;
        candidates.retain(|&at| at != x);
        // The longest of the others, innermost first.
        candidates
            .sort_by_key(|&at| patterns::fixed_extent(self.scop, &members[at]).map_or(i128::MIN, |extent| -extent));
        candidates.truncate(MAX_AXES - 1);
        candidates.sort_by(|first, second| second.cmp(first));
        candidates.insert(0, x);
        let rest =
            members.iter().enumerate().filter(|(at, _)| !candidates.contains(at)).map(|(_, member)| member.clone());
        let body = Tree::band(rest.collect(), child);
        self.kernel(host, candidates.iter().map(|&at| members[at].clone()).collect(), body)
    }

    /// A loop that the loops around it pin to one value is no use to threads.
    fn is_parallel(&self, member: &Member, host: &[Member]) -> bool {
        member.is_parallel()
            && member.rows.keys().any(|&statement| movement::is_free(self.scop, statement, host, member))
    }

    fn has_parallel_loop(&self, tree: &Tree, host: &[Member]) -> bool {
        match tree {
            Tree::Leaf(_) => false,
            Tree::Sequence(children) => children.iter().any(|child| self.has_parallel_loop(child, host)),
            Tree::Band(members, child) => {
                let rest = Tree::band(members[1..].to_vec(), (**child).clone());
                self.is_parallel(&members[0], host) || self.has_parallel_loop(&rest, &[host, &members[..1]].concat())
            }
        }
    }

    fn kernel(&mut self, host: &[Member], axes: Vec<Member>, body: Tree) -> Option<Tree<KernelId>> {
        if body.statements().is_empty() {
            return None;
        }
        let mut kernel = Kernel::new(host, axes, body);
        let wanted = self.scop.region.options.sizes_of(self.kernels.len() as u32);
        choose_sizes(self.scop, &mut kernel, &wanted, self.target);
        Some(Tree::Leaf(self.kernels.push(kernel)))
    }
}

impl Mapping {
    /// The order in which the launches, their tiles, the tiles' points and the points' statements run.
    pub fn as_schedule(&self) -> Result<Tree> {
        self.expanded(&self.host, 0)
    }

    fn expanded(&self, host: &Tree<KernelId>, depth: usize) -> Result<Tree> {
        match host {
            Tree::Leaf(id) => self.kernels[*id].as_schedule(),
            Tree::Sequence(children) => {
                let children = children.iter().map(|child| self.expanded(child, depth));
                Ok(Tree::sequence(children.collect::<Result<Vec<_>>>()?))
            }
            Tree::Band(members, child) => {
                let loops = self.kernels[child.statements()[0]].host[depth..depth + members.len()].to_vec();
                Ok(Tree::band(loops, self.expanded(child, depth + members.len())?))
            }
        }
    }
}
