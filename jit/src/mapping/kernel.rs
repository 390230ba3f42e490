//! One kernel of a mapping: which loops are the host's, which are shared out, and which each point runs.

use crate::decline::Result;
use crate::ir::{Op, Partial};
use crate::isl::{Set, UnionSet};
use crate::program::{Expr, Symbol};
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::{Scop, StmtId, Update, ViewId};

/// The most blocks of a kernel with a reduction, each of which leaves a partial result.
pub const MAX_PARTIALS: u32 = 1024;

pub struct Kernel {
    pub statements: Vec<StmtId>,
    /// The sequential loops around the launch.
    pub host: Vec<Member>,
    /// In the place of those, for the part of a blocked loop that lies away from the pivots.
    pub strip: Option<Strip>,
    /// The parallel loops that threads share out, x first. A value for each is a point.
    pub axes: Vec<Axis>,
    /// What each point runs, in order.
    pub phases: Vec<Tree>,
    pub block: Block,
    pub teamwork: Teamwork,
    /// How many iterations of a phase's outer loop go with one filling of shared memory.
    pub chunk: u32,
    pub shared_budget: u32,
    /// How many blocks should fit on a multiprocessor, if that matters more or less than the assembler thinks.
    pub resident_blocks: Option<u32>,
    /// The user chose some size, so the kernel must be launched as it is.
    pub has_set_sizes: bool,
    /// The user chose its tile, block or grid.
    pub has_set_shape: bool,
    pub reductions: Vec<Reduction>,
    /// The axis whose first iteration in a launch is `Symbol::PieceStart`, if the kernel runs in pieces that share scratch.
    pub piece_axis: Option<usize>,
    /// Whether the host may cut a launch along the outermost axis, to look for a failure or a hit between the pieces.
    pub may_end_early: bool,
}

/// A launch runs `length` iterations of a loop, from `Symbol::Host(0)` on, for the points that lie among those on no axis.
#[derive(Clone)]
pub struct Strip {
    pub member: Member,
    pub length: u32,
}

/// The threads of a warp along x and y, under [`Teamwork::WarpTiles`].
pub const WARP_TILE: [u32; 2] = [8, 4];

/// How the threads of a GPU's block work together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Teamwork {
    /// Each has its points, and a warp runs along x.
    Even,
    /// Each reads runs of neighbours from the tiles, as vectors.
    Vectors,
    /// The same, and each warp has a compact patch of points.
    WarpTiles,
    /// There are so few points that the block has this many threads in all, of which most only copy. All that the points
    /// read comes through tiles, a chunk ahead.
    Helpers(u32),
}

/// How a block runs the points of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// A GPU's threads share them out.
    Threads,
    /// One thread runs them as its innermost loops.
    Loops,
    /// One thread runs them one after another, each with its own loops innermost.
    Points,
    /// One thread runs so many columns and rows of them at a time, with their variables in registers.
    RegisterTiles([u32; 2]),
}

pub struct Axis {
    pub member: Member,
    /// Points that a block covers at a time.
    pub tile: u32,
    pub threads: u32,
    /// A thread's points lie in runs of so many neighbours, which start at multiples of that.
    pub run: u32,
    pub max_blocks: u32,
}

/// How one kernel runs the updates of an accumulation.
pub struct Reduction {
    pub updates: Vec<Update>,
    pub method: Method,
}

pub enum Method {
    /// One element for the launch: each block leaves a partial result, and a second kernel combines those.
    Whole(Total),
    /// One element for each row of points, along which a warp runs.
    Rows(Total),
    /// Any elements, in an order that differs from run to run.
    Atomic,
}

pub struct Total {
    pub partials: Vec<Partial>,
    pub subscripts: Vec<Expr>,
    /// The launches or rows that have any update.
    pub exists: Set,
}

/// Which instances of a launch are meant.
#[derive(Clone, Copy)]
pub enum Part {
    Launch,
    /// Those from `Symbol::Origin` to `Symbol::Last` along the last axis.
    Piece,
    /// Those of the tile at `Symbol::Origin`.
    Block,
    /// Those of `Symbol::Point`.
    Point,
    /// Those of `Symbol::Point` with any x.
    Row,
}

impl Block {
    pub fn register_tile(self) -> Option<[u32; 2]> {
        if let Self::RegisterTiles(shape) = self { Some(shape) } else { None }
    }
}

impl Axis {
    /// Its sizes are still to be chosen.
    pub fn new(member: Member) -> Self {
        Self { member, tile: 1, threads: 1, run: 1, max_blocks: 1 }
    }
}

impl Reduction {
    /// The view of the array that it updates.
    pub fn view(&self, scop: &Scop<'_>) -> ViewId {
        scop.references[&self.updates[0].store].view
    }

    /// Whether it adds atomically to an array that is one run of scalars, so that a block can count in a copy.
    pub fn is_histogram(&self, scop: &Scop<'_>) -> bool {
        let view = &scop.views[self.view(scop)];
        matches!(self.method, Method::Atomic)
            && self.updates[0].op == Op::Add
            && view.expansion.is_empty()
            && !scop.tables.in_rows.contains_key(&scop.region.arrays[view.array].buffer)
            && scop.region.is_scalar_buffer(scop.region.arrays[view.array].buffer)
    }
}

impl Kernel {
    /// Its sizes are still to be chosen.
    pub fn new(host: &[Member], axes: Vec<Member>, body: Tree) -> Self {
        Self {
            statements: body.statements(),
            host: host.to_vec(),
            strip: None,
            axes: axes.into_iter().map(Axis::new).collect(),
            phases: body.into_parts(),
            block: Block::Threads,
            teamwork: Teamwork::Even,
            chunk: 0,
            shared_budget: 0,
            resident_blocks: None,
            has_set_sizes: false,
            has_set_shape: false,
            reductions: Vec::new(),
            piece_axis: None,
            may_end_early: false,
        }
    }

    /// Whether a statement runs more than once for a point.
    pub fn repeats(&self, scop: &Scop<'_>, phase: &Tree, statement: StmtId) -> bool {
        let around: Vec<Member> = self.host.iter().chain(self.axes.iter().map(|axis| &axis.member)).cloned().collect();
        outer_loop(phase).is_some_and(|outer| super::movement::is_free(scop, statement, &around, outer))
    }

    /// A phase with the axes around it.
    pub fn tree_of(&self, phase: &Tree) -> Tree {
        Tree::band(self.axes.iter().map(|axis| axis.member.clone()).collect(), phase.clone())
    }

    /// The order of one launch: its tiles, their points, and each phase of a point chunk by chunk.
    pub fn as_schedule(&self) -> Result<Tree> {
        let mut phases = Vec::new();
        for phase in &self.phases {
            let chunk = if outer_loop(phase).is_some() { &[self.chunk][..] } else { &[] };
            phases.push(phase.clone().tiled(chunk)?);
        }
        let tiles: Vec<u32> = self.axes.iter().map(|axis| axis.tile).collect();
        self.tree_of(&Tree::sequence(phases)).tiled(&tiles)
    }

    /// A phase with the axes as its innermost loops, x last.
    pub fn with_axes_inside(&self, phase: &Tree) -> Tree {
        let around = |statements: Tree| {
            let own = statements.statements();
            let members = self.axes.iter().rev().map(|axis| axis.member.only(&own, Freedom::Parallel));
            Tree::band(members.collect(), statements)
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

    /// See [`crate::program::Kernel::is_divisible`].
    pub fn is_divisible(&self) -> bool {
        matches!(self.block, Block::Loops | Block::Points)
            && !self.axes.is_empty()
            && self.reductions.is_empty()
            && self.piece_axis.is_none()
    }

    /// The points that each thread takes from a tile.
    pub fn points_per_thread(&self) -> u64 {
        self.axes.iter().map(|axis| u64::from(axis.tile.div_ceil(axis.threads))).product()
    }

    pub fn threads(&self) -> u32 {
        if let Teamwork::Helpers(threads) = self.teamwork {
            threads
        } else {
            self.axes.iter().map(|axis| axis.threads).product()
        }
    }

    /// For a kernel that has no tiles to copy after all.
    pub fn dismiss_helpers(&mut self) {
        if let Teamwork::Helpers(_) = self.teamwork {
            self.teamwork = Teamwork::Even;
            self.axes.iter_mut().for_each(|axis| axis.threads = axis.tile);
        }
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
        // The runtime may cut a CPU's launches into strips or shares, which end in the middle of a tile.
        let may_be_cut = self.is_divisible() || (self.block != Block::Threads && !self.host.is_empty());
        let of_statement = |statement: &StmtId| {
            let value = |member: &Member| Expr::from(&member.rows[statement]);
            let within = |member: &Member, first: Symbol, count: u32| {
                format!(" and {first} <= {} <= {first} + {}", value(member), count - 1)
            };
            let host = (0..).zip(&self.host).map(|(depth, member)| within(member, Symbol::Host(depth), 1));
            let axes = (0..).zip(&self.axes).map(|(at, axis)| match part {
                Part::Piece if at as usize + 1 == self.axes.len() => {
                    format!(" and {} <= {} <= {}", Symbol::Origin(at), value(&axis.member), Symbol::Last(at))
                }
                Part::Launch | Part::Piece => String::new(),
                Part::Block if may_be_cut => {
                    let in_tile = within(&axis.member, Symbol::Origin(at), axis.tile);
                    format!("{in_tile} and {} <= {}", value(&axis.member), Symbol::Last(at))
                }
                Part::Block => within(&axis.member, Symbol::Origin(at), axis.tile),
                Part::Row if at == 0 => String::new(),
                Part::Point | Part::Row => within(&axis.member, Symbol::Point(at), 1),
            });
            let strip = self.strip.iter().flat_map(|Strip { member, length }| {
                let start = Symbol::Host(0);
                let outside = move |axis: &Axis| {
                    format!(" and ({0} < {start} or {0} >= {start} + {length})", value(&axis.member))
                };
                self.axes.iter().map(outside).chain([within(member, start, *length)])
            });
            let chunk = chunked.map(|member| within(member, Symbol::Chunk, self.chunk));
            format!(
                "{} : true{}",
                scop.tuple(*statement),
                host.chain(axes).chain(strip).chain(chunk).collect::<String>()
            )
        };
        let chosen = scop.isl.union_set(&statements.iter().map(of_statement).collect::<Vec<_>>().join("; "))?;
        Ok(chosen.intersect(scop.domain(statements)?)?)
    }
}

/// The loop that a phase starts with.
pub fn outer_loop(phase: &Tree) -> Option<&Member> {
    if let Tree::Band(members, _) = phase { members.first() } else { None }
}
