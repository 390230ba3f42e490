//! Cuts a schedule into host loops and kernels, and gives each kernel's parallel loops to blocks and threads.

mod cpu_sizes;
mod movement;
mod sizes;

pub use movement::{Movement, Step};

use crate::decline::{Cause, Result};
use crate::input::{Strategy, Target};
use crate::ir::{Poly, VarId};
use crate::isl::UnionSet;
use crate::program::{Expr, KernelId, Symbol};
use crate::reduction::Reduction;
use crate::schedule::{Member, Tree};
use crate::scop::{Scop, StmtId};
use offload_descriptor::IndexVec;

const MAX_AXES: usize = 3;
/// The most blocks of a kernel with a reduction, each of which leaves a partial result.
pub const MAX_PARTIALS: u32 = 1024;

pub struct Mapping {
    pub kernels: IndexVec<KernelId, Kernel>,
    /// The rows of its loops speak of a kernel's host values, as counters 0, 1 and so on.
    pub host: Tree<KernelId>,
}

pub struct Kernel {
    pub statements: Vec<StmtId>,
    /// The sequential loops around the launch.
    pub host: Vec<Member>,
    /// The parallel loops that threads share out, x first. A value for each is a point.
    pub axes: Vec<Axis>,
    /// What each point runs, in order.
    pub phases: Vec<Tree>,
    /// How many iterations of a phase's outer loop go with one filling of shared memory.
    pub chunk: u32,
    pub shared_budget: u32,
    /// The user chose some size, so the kernel must be launched as it is.
    pub has_set_sizes: bool,
    /// The user chose its tile, block or grid.
    pub has_set_shape: bool,
    pub reductions: Vec<Reduction>,
    /// On a CPU: how many points along x and y keep their variables in registers together.
    pub in_registers: Option<[u32; 2]>,
}

pub struct Axis {
    pub member: Member,
    /// Points that a block covers at a time.
    pub tile: u32,
    pub threads: u32,
    pub max_blocks: u32,
}

/// Which instances of a launch are meant.
#[derive(Clone, Copy)]
pub enum Part {
    Launch,
    /// Those of the tile at `Symbol::Origin`.
    Block,
    /// Those of `Symbol::Point`.
    Point,
    /// Those of `Symbol::Point` with any x.
    Row,
}

pub fn map(scop: &Scop<'_>, schedule: Tree, target: &Target) -> Result<Mapping> {
    let mut mapper = Mapper { scop, target, kernels: IndexVec::new() };
    let host = mapper.host_tree(schedule, &[]);
    let count = mapper.kernels.len();
    if let Some(&kernel) =
        scop.region.options.kernels.keys().find(|&&kernel| kernel as usize >= count && !scop.strategy.is_cpu())
    {
        return Err(Cause::Sizes { kernel, problem: format!("the region has {count} kernels, numbered from 0") }.into());
    }
    Ok(Mapping { kernels: mapper.kernels, host })
}

struct Mapper<'a> {
    scop: &'a Scop<'a>,
    target: &'a Target,
    kernels: IndexVec<KernelId, Kernel>,
}

impl Mapper<'_> {
    fn host_tree(&mut self, tree: Tree, host: &[Member]) -> Tree<KernelId> {
        let (mut parts, mut sequential) = (Vec::new(), Vec::new());
        for part in tree.into_parts() {
            let (true, Tree::Band(members, child)) = (self.has_parallel_loop(&part, host), part.clone()) else {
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
            return Some(Tree::band(vec![Member { rows, parallel: false }], inner));
        }
        let leading = members.iter().take_while(|member| member.parallel).count();
        let mut candidates: Vec<usize> = (0..leading).filter(|&at| self.is_parallel(&members[at], host)).collect();
        let whole = Tree::band(members.clone(), child.clone());
        let movement = Movement::new(self.scop, host, &whole);
        let x = candidates.iter().copied().max_by_key(|&at| movement.merit_as_x(&members[at]))?;
        candidates.retain(|&at| at != x);
        // The longest of the others, innermost first.
        candidates.sort_by_key(|&at| sizes::fixed_extent(self.scop, &members[at]).map_or(i128::MIN, |extent| -extent));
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
        member.parallel && member.rows.keys().any(|&statement| movement::is_free(self.scop, statement, host, member))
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
        let statements = Some(body.statements()).filter(|statements| !statements.is_empty())?;
        let axes = axes.into_iter().map(|member| Axis { member, tile: 1, threads: 1, max_blocks: 1 }).collect();
        // On a CPU each phase is a pass over the tile, and statements without loops need only one.
        let is_one_pass =
            self.scop.strategy.is_cpu() && statements.iter().all(|&statement| body.rows_of(statement).is_empty());
        let (host, phases) = (host.to_vec(), if is_one_pass { vec![body] } else { body.into_parts() });
        let mut kernel = Kernel {
            statements,
            host,
            axes,
            phases,
            chunk: 0,
            shared_budget: 0,
            has_set_sizes: false,
            has_set_shape: false,
            reductions: Vec::new(),
            in_registers: None,
        };
        let wanted = self.scop.region.options.sizes_of(self.kernels.len() as u32);
        match self.scop.strategy {
            Strategy::Cpu { vector_bytes, cache_bytes } => {
                cpu_sizes::choose(self.scop, &mut kernel, vector_bytes, cache_bytes)
            }
            _ => sizes::choose(self.scop, &mut kernel, &wanted, self.target),
        }
        Some(Tree::Leaf(self.kernels.push(kernel)))
    }
}

impl Mapping {
    /// The order in which the launches, their points and the points' statements run.
    pub fn as_schedule(&self) -> Tree {
        self.expanded(&self.host, 0)
    }

    fn expanded(&self, host: &Tree<KernelId>, depth: usize) -> Tree {
        match host {
            Tree::Leaf(id) => self.kernels[*id].tree_of(&Tree::sequence(self.kernels[*id].phases.clone())),
            Tree::Sequence(children) => Tree::sequence(children.iter().map(|child| self.expanded(child, depth))),
            Tree::Band(members, child) => {
                let loops = self.kernels[child.statements()[0]].host[depth..depth + members.len()].to_vec();
                Tree::band(loops, self.expanded(child, depth + members.len()))
            }
        }
    }
}

impl Kernel {
    pub fn add_reductions(&mut self, scop: &Scop<'_>, reductions: Vec<Reduction>) {
        self.reductions.extend(reductions);
        if scop.strategy.is_cpu() { cpu_sizes::choose_for_reductions(self) } else { sizes::choose_for_reductions(self) }
    }

    /// A phase with the axes around it.
    pub fn tree_of(&self, phase: &Tree) -> Tree {
        Tree::band(self.axes.iter().map(|axis| axis.member.clone()).collect(), phase.clone())
    }

    /// A phase with the axes as its innermost loops, x last.
    pub fn with_axes_inside(&self, phase: &Tree) -> Tree {
        let around = |statements: Tree| {
            let own = statements.statements();
            let member = |axis: &Axis| Member {
                rows: own.iter().map(|at| (*at, axis.member.rows[at].clone())).collect(),
                parallel: true,
            };
            Tree::band(self.axes.iter().rev().map(member).collect(), statements)
        };
        match phase {
            Tree::Leaf(_) => around(phase.clone()),
            Tree::Band(members, child) => Tree::band(members.clone(), self.with_axes_inside(child)),
            Tree::Sequence(children) => {
                let runs = children.chunk_by(|first, second| matches!([first, second], [Tree::Leaf(_), Tree::Leaf(_)]));
                Tree::sequence(runs.map(|run| {
                    if let [only] = run { self.with_axes_inside(only) } else { around(Tree::Sequence(run.to_vec())) }
                }))
            }
        }
    }

    /// The points that each thread takes from a tile, for each axis.
    pub fn repeats(&self) -> Vec<u32> {
        self.axes.iter().map(|axis| axis.tile.div_ceil(axis.threads)).collect()
    }

    pub fn points_per_thread(&self) -> u64 {
        self.repeats().into_iter().map(u64::from).product()
    }

    pub fn threads(&self) -> u32 {
        self.axes.iter().map(|axis| axis.threads).product()
    }

    /// Whether each point runs loops of its own.
    pub fn has_loops(&self) -> bool {
        self.phases.iter().any(|phase| outer_loop(phase).is_some())
    }

    /// `Stmt[i]`: the instances of `statements` in one part of the launch at `Symbol::Host`, and in the chunk at
    /// `Symbol::Chunk` of the loop `chunked`.
    pub fn instances(
        &self,
        scop: &Scop<'_>,
        statements: &[StmtId],
        part: Part,
        chunked: Option<&Member>,
    ) -> Result<UnionSet> {
        let of_statement = |statement: &StmtId| {
            let within = |member: &Member, first: Symbol, count: u32| {
                format!(" and {first} <= {} <= {first} + {}", Expr::from(&member.rows[statement]), count - 1)
            };
            let host = (0..).zip(&self.host).map(|(depth, member)| within(member, Symbol::Host(depth), 1));
            let axes = (0..).zip(&self.axes).map(|(at, axis)| match part {
                Part::Launch => String::new(),
                // The runtime may cut a host loop's launches into strips.
                Part::Block if scop.strategy.is_cpu() && !self.host.is_empty() => {
                    let value = Expr::from(&axis.member.rows[statement]);
                    within(&axis.member, Symbol::Origin(at), axis.tile)
                        + &format!(" and {value} <= {}", Symbol::Last(at))
                }
                Part::Block => within(&axis.member, Symbol::Origin(at), axis.tile),
                Part::Row if at == 0 => String::new(),
                Part::Point | Part::Row => within(&axis.member, Symbol::Point(at), 1),
            });
            let chunk = chunked.map(|member| within(member, Symbol::Chunk, self.chunk));
            format!("{} : true{}", scop.tuple(*statement), host.chain(axes).chain(chunk).collect::<String>())
        };
        let chosen = scop.isl.union_set(&statements.iter().map(of_statement).collect::<Vec<_>>().join("; "))?;
        Ok(chosen.intersect(scop.domain(statements)?)?)
    }
}

/// The loop that a phase starts with.
pub fn outer_loop(phase: &Tree) -> Option<&Member> {
    if let Tree::Band(members, _) = phase { members.first() } else { None }
}
