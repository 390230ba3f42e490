//! The kernel IR: what one thread of a kernel runs, as a typed tree. It knows no isl, no scop and no vendor's spelling.
//!
//! `build` makes it with nodes that say what is to be done, such as a copy of a tile or an update of a total. The
//! `passes` replace those by nodes that say how, and `emit` prints what is left.
//!
//! A declaration holds to the end of its list of statements. An inner list may declare the same variable again.

mod expr;
mod infix;
mod linear;
mod lines;
mod names;
mod needs;
mod print;
mod ranges;
mod stmt;
mod tile;
mod verify;
mod visit;

pub use expr::{Access, Builtin, Element, Expr, Index, Product, Term};
pub use infix::{Text, infix, sum_of_products};
pub use linear::Linear;
pub use lines::{Spelling, lines};
pub use names::{Names, Naming};
pub use needs::needs;
pub use stmt::{Contents, Direction, Flow, For, Hint, LoopKind, Role, Stmt, TileCopy, Update, Which};
pub use tile::{Tile, TileDim};
pub use verify::{Form, verify};
pub use visit::{
    accesses, any, any_expr, may_fail, rename, rewrite, size, synchronises, vars_in_indices, walk, walk_elements_mut,
    walk_exprs, walk_mut,
};

use crate::facts::Facts;
use crate::ir::{Partial, Scalar};
use crate::program::{Argument, Binary, KernelId, MemoryId};
use offload_descriptor::{IndexVec, ids};
use std::collections::BTreeSet;

ids! {
    /// A scalar or a pointer.
    VarId,
    /// Scalars of one type in memory.
    BufferId,
    /// The end of a block.
    LabelId,
    /// The updates of one array that the points of a kernel make in any order.
    ReductionId,
}

/// The functions of one source.
#[derive(Clone, Debug)]
pub struct Module {
    pub functions: Vec<Function>,
    /// The type of each function's [`Function::failed`].
    pub verdict: Scalar,
    /// Whether a multiplication may be fused with an addition.
    pub may_fuse: bool,
    /// Whether no check depends on what the kernels store, and making the checks twice is cheap.
    pub checks_can_come_first: bool,
    /// The captures' memories that kernels write at places which depend on data.
    pub scattered: BTreeSet<MemoryId>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub purpose: Purpose,
    /// The most threads of a block.
    pub threads: u32,
    pub vars: IndexVec<VarId, Var>,
    pub buffers: IndexVec<BufferId, Buffer>,
    pub label_count: usize,
    pub body: Vec<Stmt>,

    /// The thread's number in its block, a `u32`.
    pub thread: VarId,
    /// Whether a check has failed. Whatever can fail sets the innermost declaration of this variable.
    pub failed: VarId,
    /// Points to the word in which all threads report failures.
    pub flag: VarId,
    /// The parallel loops that the grid shares out, x first.
    pub axes: Vec<Axis>,
    /// On a CPU: how many points along x and y keep their variables in registers together.
    pub register_tile: Option<[u32; 2]>,
    pub reductions: IndexVec<ReductionId, Reduction>,
    /// On a GPU: the bytes of shared memory that passes may fill up.
    pub shared_budget: u32,

    /// From the `reductions` pass: the variables that hold partial results.
    pub accumulators: Vec<(VarId, Partial)>,
    /// From the `workspace` pass.
    pub workspace_bytes: u32,
    /// From the `narrow` pass: whether an index whose variables are all short is worked out in 32 bits.
    pub has_short_indices: bool,
    /// From the `signature` pass.
    pub signature: Signature,
}

/// Why a function exists. A module's functions are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Kernel(KernelId),
    /// Makes the kernel's checks, and stores nothing outside itself.
    DryRun(KernelId),
    /// Combines the partial results that the kernel's blocks have left.
    SecondStage(KernelId),
    /// Another way to run the section of the host's code that has this number.
    Section(usize, Variant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    OneBlock,
    TimeTiled,
    /// The first two stages of a blocked loop.
    Panels,
    /// This kernel of its third stage.
    Product(usize),
    FusedRows,
    Wavefronts,
}

#[derive(Clone, Debug)]
pub struct Var {
    pub name: Name,
    pub ty: Type,
    /// What the host passes for it, unless the function declares it.
    pub argument: Option<Argument>,
    /// They hold wherever it is declared, even after a failed check. The `fold` pass finds most.
    pub facts: Facts,
    /// From the `narrow` pass: whether its value fits an `i32`.
    pub is_short: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    /// The compiler's own: a C identifier that does not end in an underscore and a number.
    Own(String),
    /// Any text. Only people see it.
    User(String),
    /// An intermediate result, which may become a part of the expression that reads it.
    Temporary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Scalar(Scalar),
    /// A signed integer that guards keep from overflowing.
    Index,
    Pointer(Scalar),
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: Name,
    pub ty: Scalar,
    pub space: Space,
    /// Outermost first. A buffer behind a pointer has none, and takes one subscript.
    pub dims: Vec<i128>,
    /// Each point has a copy, and an element means that of the current point.
    pub is_per_point: bool,
    pub is_volatile: bool,
    /// Its pointer leads to the addresses of rows. It takes the number of a row, and a subscript in that.
    pub is_in_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Wherever this pointer points. It needs no declaration.
    Behind(VarId),
    /// The threads of a block have one together.
    Shared { alignment: Option<u32> },
    /// On a CPU: this many bytes into the memory that the runtime lends to a block.
    Workspace { offset: u32 },
    /// Each thread has its own.
    Private,
}

/// A block covers `tile` points at a time, from `origin` on. A launch covers those from `first` to `last`.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub first: VarId,
    pub last: VarId,
    pub origin: VarId,
    pub point: VarId,
    pub tile: u32,
    pub threads: u32,
    /// The thread's place among those.
    pub thread: Term,
    /// A thread's points lie in runs of so many neighbours.
    pub run: u32,
    pub max_blocks: u32,
}

#[derive(Clone, Debug)]
pub enum Reduction {
    /// Into one element for the launch. Each block leaves its partial results in `of_blocks`, which has room for
    /// `blocks` of each.
    Whole { total: Total, of_blocks: BufferId, blocks: u32 },
    /// Into one element for each row of points along x.
    Rows(Total),
    /// Into any elements, by atomic operations.
    Atomic(Option<Histogram>),
}

#[derive(Clone, Debug)]
pub struct Total {
    pub element: Element,
    /// What the source does to the element.
    pub op: crate::ir::Op,
    pub partials: Vec<Partial>,
    /// Whether the launch or row has any update.
    pub exists: Index,
}

/// An array that is only added to, and is one run of scalars, so that a block can count in a copy.
#[derive(Clone, Debug)]
pub struct Histogram {
    pub buffer: BufferId,
    pub length: Index,
    /// Whether any of its updates fails on overflow.
    pub is_checked: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// How many blocks the assembler must make room for on a multiprocessor, unless that is its own choice.
    pub resident_blocks: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub var: VarId,
    pub argument: Argument,
    pub promise: Promise,
}

/// What the C compiler may assume of the memory behind a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    Nothing,
    /// What a thread touches changes only through that thread's own stores.
    Exclusive,
    ReadOnly,
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const U32: Self = Self::Scalar(Scalar::U32);

    /// The type of the value, or of what it points to.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(ty) | Self::Pointer(ty) => ty,
            Self::Index => Scalar::I64,
        }
    }
}

impl From<Scalar> for Type {
    fn from(ty: Scalar) -> Self {
        Self::Scalar(ty)
    }
}

impl From<&str> for Name {
    fn from(own: &str) -> Self {
        Self::Own(own.into())
    }
}

impl Var {
    pub fn new(name: impl Into<Name>, ty: impl Into<Type>) -> Self {
        let ty = ty.into();
        Self { name: name.into(), ty, argument: None, facts: ty.facts(), is_short: false }
    }

    /// The type with which it is declared.
    pub fn stored_as(&self) -> Type {
        if self.ty == Type::Index && self.is_short { Scalar::I32.into() } else { self.ty }
    }

    pub fn passed(self, argument: Argument) -> Self {
        Self { argument: Some(argument), ..self }
    }
}

impl Buffer {
    pub fn new(name: Name, ty: Scalar, space: Space, dims: Vec<i128>) -> Self {
        Self { name, ty, space, dims, is_per_point: false, is_volatile: false, is_in_rows: false }
    }

    /// The number of scalars, unless the buffer is behind a pointer.
    pub fn length(&self) -> i128 {
        self.dims.iter().product()
    }
}

impl Axis {
    /// The points that each thread takes from a tile.
    pub fn repeats(&self) -> u32 {
        self.tile.div_ceil(self.threads)
    }
}

impl Function {
    /// With an empty body.
    pub fn new(purpose: Purpose, threads: u32, verdict: Scalar) -> Self {
        let mut vars = IndexVec::new();
        let thread = vars.push(Var::new("thread", Type::U32));
        let failed = vars.push(Var::new("failed", verdict));
        let flag = vars.push(Var::new("flag", Type::Pointer(Scalar::U32)).passed(Argument::Flag));
        Self {
            purpose,
            threads,
            vars,
            buffers: IndexVec::new(),
            label_count: 0,
            body: Vec::new(),
            thread,
            failed,
            flag,
            axes: Vec::new(),
            register_tile: None,
            reductions: IndexVec::new(),
            shared_budget: 0,
            accumulators: Vec::new(),
            workspace_bytes: 0,
            has_short_indices: false,
            signature: Signature::default(),
        }
    }

    /// The symbol by which the runtime finds the function.
    pub fn name(&self) -> String {
        match self.purpose {
            Purpose::Kernel(kernel) => format!("kernel{}", kernel.raw()),
            Purpose::DryRun(kernel) => format!("kernel{}_dry_run", kernel.raw()),
            Purpose::SecondStage(kernel) => format!("kernel{}_finish", kernel.raw()),
            Purpose::Section(section, Variant::OneBlock) => format!("section{section}_in_one_block"),
            Purpose::Section(section, Variant::TimeTiled) => format!("section{section}_time_tiled"),
            Purpose::Section(section, Variant::Panels) => format!("section{section}_panels"),
            Purpose::Section(section, Variant::Product(number)) => format!("section{section}_product{number}"),
            Purpose::Section(section, Variant::Wavefronts) => format!("section{section}_wavefronts"),
            Purpose::Section(section, Variant::FusedRows) => format!("section{section}_fused_rows"),
        }
    }

    pub fn new_var(&mut self, name: impl Into<Name>, ty: impl Into<Type>) -> VarId {
        self.vars.push(Var::new(name, ty))
    }

    /// A new variable with the name and type of another.
    pub fn new_var_like(&mut self, var: VarId) -> VarId {
        self.vars.push(Var { argument: None, ..self.vars[var].clone() })
    }

    /// The memory on the device that a buffer is a view of.
    pub fn memory_of(&self, buffer: BufferId) -> Option<MemoryId> {
        let Space::Behind(pointer) = self.buffers[buffer].space else { return None };
        if let Some(Argument::Memory(memory)) = self.vars[pointer].argument { Some(memory) } else { None }
    }

    pub fn new_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId::new(self.label_count - 1)
    }

    /// A new pointer variable, and the buffer behind it.
    pub fn new_pointer(&mut self, name: &str, ty: Scalar) -> (VarId, BufferId) {
        let pointer = self.new_var(name, Type::Pointer(ty));
        (pointer, self.buffers.push(Buffer::new(Name::Temporary, ty, Space::Behind(pointer), Vec::new())))
    }

    pub fn points_per_thread(&self) -> u64 {
        self.axes.iter().map(|axis| u64::from(axis.repeats())).product()
    }

    /// Whether the current point lies in the launch and in its block's tile, along the axes from `first_axis` on.
    pub fn point_in_range(&self, first_axis: usize) -> Index {
        if self.axes.is_empty() && self.threads > 1 {
            // The other threads only help with copies.
            return Index::binary(Binary::Eq, Builtin::Thread(0), 0);
        }
        let mut in_range = Index::TRUE;
        for axis in &self.axes[first_axis..] {
            in_range = in_range.and(Index::from(axis.point).at_most(axis.last));
            if axis.tile % axis.threads != 0 {
                let position = Index::from(axis.point) - axis.origin;
                in_range = in_range.and(Index::binary(Binary::Lt, position, i128::from(axis.tile)));
            }
        }
        in_range
    }

    /// Where the outermost loop over tiles is in the body.
    pub fn position_of_tiles(&self) -> Option<usize> {
        let is_over_tiles =
            |stmt: &Stmt| matches!(stmt, Stmt::For(each) if matches!(each.kind, LoopKind::Tiles { .. }));
        self.body.iter().position(is_over_tiles)
    }

    /// Puts statements just before and just after the outermost loop over tiles.
    pub fn surround_tiles(&mut self, before: Vec<Stmt>, after: Vec<Stmt>) {
        let tiles = self.position_of_tiles().map_or(0..self.body.len(), |position| position..position + 1);
        self.body.splice(tiles.end..tiles.end, after);
        self.body.splice(tiles.start..tiles.start, before);
    }

    pub fn histograms(&self) -> Vec<(ReductionId, Histogram)> {
        let histogram = |(id, reduction): (ReductionId, &Reduction)| match reduction {
            Reduction::Atomic(Some(histogram)) => Some((id, histogram.clone())),
            _ => None,
        };
        self.reductions.iter_enumerated().filter_map(histogram).collect()
    }

    /// The type of [`Self::failed`].
    pub fn verdict(&self) -> Scalar {
        self.vars[self.failed].ty.scalar()
    }

    /// Declares [`Self::failed`], with no failure so far.
    pub fn clean_verdict(&self) -> Stmt {
        Stmt::Mutable { var: self.failed, value: Expr::integer(self.verdict(), 0) }
    }

    /// Replaces the body by what `change` makes of it. Meanwhile `change` may add to the function's tables.
    pub fn change_body(&mut self, change: impl FnOnce(&mut Self, Vec<Stmt>) -> Vec<Stmt>) {
        let body = std::mem::take(&mut self.body);
        self.body = change(self, body);
    }

    /// Replaces each statement by what `replace` makes of it, from the inside out.
    pub fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, Stmt) -> Vec<Stmt>) {
        self.change_body(|function, body| rewrite(body, &mut |stmt| replace(function, stmt)));
    }
}
