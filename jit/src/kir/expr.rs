//! Values, and the elements that they are loaded from.

use super::{BufferId, Function, Type, VarId};
use crate::ir::{Const, Op, Scalar};
use crate::program::{Binary, Formula};

/// Exact arithmetic on integers, which passes can take apart: a subscript, a bound or a condition on such.
pub type Index = Formula<Term>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// Of any integer type, or a `bool`.
    Var(VarId),
    Builtin(Builtin),
}

/// A `u32` that tells a thread where it is along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Builtin {
    Thread(usize),
    /// How many threads the block has.
    Threads(usize),
    Block(usize),
    /// How many blocks the grid has.
    Blocks(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub buffer: BufferId,
    pub subscripts: Vec<Index>,
    /// Unless this holds, the access is skipped and fails. The `checks` and `early_exits` passes remove it.
    pub in_range: Option<Box<Expr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Const(Const),
    Var(VarId),
    /// Of the type [`Type::Index`].
    Index(Index),
    /// A `u32`, worked out in 32 bits: arithmetic on the numbers of threads.
    Count(Index),
    /// A `bool`.
    Test(Index),
    /// A sum that is worked out in 64 bits that wrap, and then wraps to the type.
    Wrapping(Scalar, Vec<Product>),
    /// Between integers, indices and `bool`s, wrapping as `as` does. For the region's own casts there is [`Op::Cast`].
    Convert(Type, Box<Expr>),
    /// As in the region IR, with the wrapping result. All operands are evaluated.
    Op {
        op: Op,
        args: Vec<Expr>,
        ty: Scalar,
    },
    /// The same, but where Rust would panic it fails and gives any value.
    Checked {
        op: Op,
        args: Vec<Expr>,
        ty: Scalar,
    },
    /// `&&`: evaluation stops at the first that is false.
    All(Vec<Expr>),
    /// A condition and two values, of which only the chosen one is evaluated.
    Choice(Box<[Expr; 3]>),
    Load(Element),
    /// A pointer, with what is done through it.
    Address(Element, Access),
    /// Updates the element in one step, and gives its old value.
    Atomic {
        op: Op,
        element: Element,
        value: Box<Expr>,
    },
    /// Whether iteration `owner` may touch the element that this word shadows. See [`crate::ir::Inst::Claim`].
    Claim {
        shadow: Element,
        owner: Box<Expr>,
        access: Access,
    },
    /// The value in the thread of this warp whose number differs in the bits of `distance`. The whole warp takes part.
    Shuffle {
        value: Box<Expr>,
        distance: u32,
    },
    /// Takes one from an `i32` of fuel, and tells whether a loop may go on. Fails if none is left, or if another thread
    /// has reported a failure.
    Burn(VarId),
    /// A float that the C compiler must treat as newly computed.
    Opaque(Box<Expr>),
}

/// One term of [`Expr::Wrapping`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Product {
    pub coefficient: i128,
    pub factors: Vec<Expr>,
}

impl Builtin {
    /// As the field `x`, `y` or `z` of one of these structs, which are in the order of the variants.
    pub fn spelled(self, [thread, threads, block, blocks]: [&str; 4]) -> String {
        let (name, axis) = match self {
            Self::Thread(axis) => (thread, axis),
            Self::Threads(axis) => (threads, axis),
            Self::Block(axis) => (block, axis),
            Self::Blocks(axis) => (blocks, axis),
        };
        format!("{name}.{}", ["x", "y", "z"][axis])
    }
}

impl From<VarId> for Index {
    fn from(var: VarId) -> Self {
        Self::Symbol(Term::Var(var))
    }
}

impl From<Builtin> for Index {
    fn from(builtin: Builtin) -> Self {
        Self::Symbol(Term::Builtin(builtin))
    }
}

impl Index {
    pub fn uses(&self, var: VarId) -> bool {
        self.mentions(|term| term == Term::Var(var))
    }

    /// The conditions that all hold if this one does.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::Binary(Binary::And, left, right) => [left.conjuncts(), right.conjuncts()].concat(),
            _ => vec![self],
        }
    }

    /// With `value` in the place of `var`.
    pub fn at(&self, var: VarId, value: &Self) -> Self {
        self.substituted(&|term| (term == Term::Var(var)).then(|| value.clone()))
    }
}

impl Element {
    pub fn new(buffer: BufferId, subscripts: impl IntoIterator<Item = Index>) -> Self {
        Self { buffer, subscripts: subscripts.into_iter().collect(), in_range: None }
    }

    /// In a buffer of one dimension.
    pub fn at(buffer: BufferId, subscript: impl Into<Index>) -> Self {
        Self::new(buffer, [subscript.into()])
    }
}

impl From<VarId> for Expr {
    fn from(var: VarId) -> Self {
        Self::Var(var)
    }
}

impl Expr {
    pub fn integer(ty: Scalar, value: i128) -> Self {
        Self::Const(Const::integer(ty, value))
    }

    pub fn op<const N: usize>(op: Op, args: [Self; N], ty: Scalar) -> Self {
        Self::Op { op, args: args.into(), ty }
    }

    /// [`Self::Checked`] if Rust checks the operation, and else [`Self::Op`].
    pub fn operation(op: Op, args: Vec<Self>, ty: Scalar, is_checked: bool) -> Self {
        if is_checked { Self::Checked { op, args, ty } } else { Self::Op { op, args, ty } }
    }

    pub fn compare(op: Op, first: impl Into<Self>, second: impl Into<Self>) -> Self {
        Self::op(op, [first.into(), second.into()], Scalar::Bool)
    }

    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::Choice([condition, then, otherwise].into())
    }

    pub fn converted(self, to: impl Into<Type>) -> Self {
        Self::Convert(to.into(), self.into())
    }

    pub fn ty(&self, function: &Function) -> Type {
        match self {
            Self::Const(value) => value.ty.into(),
            Self::Var(var) => function.vars[*var].ty,
            Self::Index(_) => Type::Index,
            Self::Count(_) => Type::U32,
            Self::Test(_) | Self::All(_) | Self::Claim { .. } | Self::Burn(_) => Type::BOOL,
            Self::Wrapping(ty, _) | Self::Op { ty, .. } | Self::Checked { ty, .. } => (*ty).into(),
            Self::Convert(ty, _) => *ty,
            Self::Choice(parts) => parts[1].ty(function),
            Self::Load(element) | Self::Atomic { element, .. } => function.buffers[element.buffer].ty.into(),
            Self::Address(element, _) => Type::Pointer(function.buffers[element.buffer].ty),
            Self::Shuffle { value, .. } | Self::Opaque(value) => value.ty(function),
        }
    }

    /// Whether this node itself may set [`Function::failed`].
    pub fn may_fail(&self) -> bool {
        matches!(self, Self::Checked { .. } | Self::Burn(_))
            || self.element().is_some_and(|element| element.in_range.is_some())
    }

    /// Whether this node itself needs an operand that is not zero.
    pub fn divides_integers(&self) -> bool {
        matches!(self, Self::Op { op: Op::Div | Op::Rem, ty, .. } if !ty.is_float())
    }

    /// Whether it may be left out or repeated. It may load, so it may not be moved past a store.
    pub fn is_pure(&self) -> bool {
        let has_effect = |part: &Self| matches!(part, Self::Atomic { .. } | Self::Claim { .. } | Self::Shuffle { .. });
        !self.any(&|part| part.may_fail() || has_effect(part))
    }

    /// What this node itself does to its [`Self::element`].
    pub fn access(&self) -> Option<(&Element, Access)> {
        let access = match self {
            Self::Load(_) => Access::Read,
            Self::Address(_, access) => *access,
            _ => Access::Write,
        };
        Some((self.element()?, access))
    }
}
