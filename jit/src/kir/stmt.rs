//! Statements.

use super::{Access, BufferId, Element, Expr, Index, LabelId, ReductionId, Tile, VarId};
use crate::ir::{Op, SHORT_TRIPS};
use crate::program::Binary;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stmt {
    /// Declares a variable that keeps its value.
    Let {
        var: VarId,
        value: Expr,
    },
    /// Declares a variable that may be assigned.
    Mutable {
        var: VarId,
        value: Expr,
    },
    Declare {
        buffer: BufferId,
        contents: Contents,
    },
    Assign {
        var: VarId,
        value: Expr,
    },
    Store {
        to: Element,
        value: Expr,
    },
    /// Declares a variable for each of some neighbouring scalars, and loads them at once. They are aligned to their size.
    /// Scalars of under 32 bits come as `u32`s that hold several.
    LoadVector {
        vars: Vec<VarId>,
        from: Element,
    },
    /// The reverse.
    StoreVector {
        to: Element,
        values: Vec<Expr>,
    },
    Evaluate(Expr),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    For(Box<For>),
    /// Each iteration takes one from `fuel`, and fails if none is left. `checks` and `early_exits` spell that out.
    While {
        condition: Expr,
        fuel: Option<VarId>,
        body: Vec<Stmt>,
    },
    Scope {
        role: Role,
        body: Vec<Stmt>,
    },
    Block {
        label: LabelId,
        body: Vec<Stmt>,
    },
    /// Goes on after the enclosing block with this label.
    Break(LabelId),
    /// Waits for all threads of the block, and makes their stores visible to one another.
    Barrier,
    /// Fails unless the condition holds, and carries on.
    Check(Expr),
    /// Unless the condition holds, reports a failure and leaves the function.
    Require(Expr),
    /// Reports a failure if there was one.
    Report,
    /// The passes for reductions replace it.
    Update(Box<Update>),
    /// The `copies` and `boxes` passes replace it.
    Copy(Box<TileCopy>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Undefined,
    Zeros,
}

/// `for (counter = first; condition; counter += step)`, in the type of the counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct For {
    pub counter: VarId,
    pub first: Index,
    pub condition: Index,
    pub step: Index,
    pub kind: LoopKind,
    pub hint: Hint,
    pub body: Vec<Stmt>,
}

/// What passes know of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    Serial,
    /// Serial, and with this many iterations whatever the sizes.
    Fixed {
        trips: i128,
    },
    /// Over the tiles that a block takes along one axis. No two of them conflict outside the block's own memory.
    Tiles {
        axis: usize,
    },
    /// Over the parts of a serial loop whose data fits in the block's own memory.
    Chunks {
        size: u32,
    },
    /// Over the iterations of one chunk, from zero.
    Steps,
    /// Over points that have no memory in common but what they only read.
    Points,
}

/// What the C compiler is told of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    Unroll(u32),
    UnrollAll,
    /// It may assume that the iterations do not conflict in memory.
    Independent,
    /// Each iteration is a lane of a vector. On a GPU, the `lanes` pass runs those in step.
    Vector,
}

/// What a scope means to the passes. They leave only plain ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// One instance of a statement of the region.
    Instance(Flow),
    /// Runs once for each of the thread's points in the current tile. On a CPU, those are all its points.
    Points(Which),
    /// The threads of the block share this work out without regard to their points, and do not conflict within it.
    Cooperative,
    /// Does the work of a whole launch, so what follows it may depend on any of its threads.
    Launch,
    /// Its vector loops have this many lanes.
    Lanes(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Regular,
    /// It has a loop or a checked subscript that depends on data, so the C compiler will not vectorise it.
    Irregular,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Which {
    All,
    /// Those that lie in the launch and for which the condition holds.
    InLaunch(Index),
}

/// `to = op(to, value)`, in any order with the reduction's other updates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    pub reduction: ReductionId,
    pub to: Element,
    pub op: Op,
    pub is_checked: bool,
    pub value: VarId,
}

/// The block copies between a tile and the array that it is a part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileCopy {
    pub direction: Direction,
    pub tile: Tile,
    /// In terms of the tile's cells: the element of the array, and whether it is to be copied.
    pub home: Element,
    pub wanted: Index,
    /// Whether the kernel writes any element that it reaches through such a tile.
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Into the tile or the register.
    In,
    Out,
}

impl For {
    /// A serial loop.
    pub fn new(counter: VarId, first: impl Into<Index>, condition: Index, step: impl Into<Index>) -> Self {
        let (first, step) = (first.into(), step.into());
        Self { counter, first, condition, step, kind: LoopKind::Serial, hint: Hint::None, body: Vec::new() }
    }

    /// From zero up to but not including `count`.
    pub fn below(counter: VarId, count: impl Into<Index>) -> Self {
        Self::new(counter, 0, Index::binary(Binary::Lt, counter, count), 1)
    }

    /// Over `count` lanes, which have no memory in common but what they only read.
    pub fn lanes(counter: VarId, count: i128) -> Self {
        Self::below(counter, count).of_kind(LoopKind::Fixed { trips: count }).hinted(Hint::Vector)
    }

    /// The counter's last value, if it goes up in steps of one to a plain bound.
    pub fn last(&self) -> Option<Index> {
        let Index::Binary(op @ (Binary::Le | Binary::Lt), left, bound) = &self.condition else { return None };
        let is_plain = self.step == Index::Const(1) && **left == self.counter.into() && !bound.uses(self.counter);
        is_plain.then(|| (**bound).clone() - i128::from(*op == Binary::Lt))
    }

    pub fn of_kind(self, kind: LoopKind) -> Self {
        Self { kind, ..self }
    }

    pub fn hinted(self, hint: Hint) -> Self {
        Self { hint, ..self }
    }

    pub fn around(self, body: Vec<Stmt>) -> Stmt {
        Stmt::For(Self { body, ..self }.into())
    }
}

impl Role {
    pub fn around(self, body: Vec<Stmt>) -> Stmt {
        Stmt::Scope { role: self, body }
    }
}

impl Stmt {
    pub fn let_index(var: VarId, value: impl Into<Index>) -> Self {
        Self::Let { var, value: Expr::Index(value.into()) }
    }

    pub fn declare(buffer: BufferId) -> Self {
        Self::Declare { buffer, contents: Contents::Undefined }
    }

    pub fn only_if(condition: Expr, then: Vec<Self>) -> Self {
        Self::If { condition, then, otherwise: Vec::new() }
    }

    /// `body` under a condition, unless that is plainly true or false.
    pub fn when(condition: Index, body: Vec<Self>) -> Vec<Self> {
        match condition {
            Index::Const(0) => Vec::new(),
            Index::Const(_) => body,
            _ => vec![Self::only_if(Expr::Test(condition), body)],
        }
    }

    /// A copy between a tile's or register's `own` element and the one in the array.
    pub fn transfer(direction: Direction, own: Element, home: Element) -> Self {
        match direction {
            Direction::In => Self::Store { to: own, value: Expr::Load(home) },
            Direction::Out => Self::Store { to: home, value: Expr::Load(own) },
        }
    }

    /// Whether it is a loop that a C compiler will not unroll.
    pub fn is_long_loop(&self) -> bool {
        match self {
            Self::For(each) => !matches!(each.kind, LoopKind::Fixed { trips: ..=SHORT_TRIPS }),
            other => matches!(other, Self::While { .. }),
        }
    }

    /// The variables that this node itself declares.
    pub fn declares(&self) -> &[VarId] {
        match self {
            Self::Let { var, .. } | Self::Mutable { var, .. } => std::slice::from_ref(var),
            Self::For(each) => std::slice::from_ref(&each.counter),
            Self::LoadVector { vars, .. } => vars,
            _ => &[],
        }
    }

    /// Whether this node itself, leaving out its expressions, may fail.
    pub fn may_fail(&self) -> bool {
        match self {
            Self::Check(_) | Self::Require(_) | Self::While { fuel: Some(_), .. } => true,
            Self::Update(update) if update.is_checked => true,
            _ => self.element().is_some_and(|element| element.in_range.is_some()),
        }
    }

    /// What this node itself does to its [`Self::element`].
    pub fn access(&self) -> Option<(&Element, Access)> {
        let is_read = matches!(self, Self::Copy(copy) if copy.direction == Direction::In)
            || matches!(self, Self::LoadVector { .. });
        Some((self.element()?, if is_read { Access::Read } else { Access::Write }))
    }

    /// Takes the test off the element that the statement stores to, or that its whole value comes from.
    pub fn take_range_test(&mut self) -> Option<Expr> {
        let element = match self {
            Self::Let { value, .. } | Self::Assign { value, .. } => value.element_mut(),
            _ => self.element_mut(),
        };
        element?.in_range.take().map(|test| *test)
    }
}
