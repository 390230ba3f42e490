//! The part of Rust's grammar that a region can use.

use crate::{ExitId, IndexVec, LocalId, Options, OuterId, SlotId, SpanId};
use serde::{Deserialize, Serialize};

/// What the macros made of a region or of a device function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Descriptor<Translated> {
    Translated(Translated),
    /// Each piece of syntax that the tree cannot hold, in words that complete "offload does not support …". The number of
    /// one is that of its span.
    Unsupported(Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub options: Options,
    pub code: Code,
    /// Where the value of the body goes, unless it plainly has none.
    pub result: Option<OuterId>,
    /// The exit around the body, if some jump leaves the region.
    pub way_out: Option<ExitId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The receiver comes first.
    pub parameters: Vec<Pattern>,
    pub code: Code,
    /// How deep it may call itself, if the user has said so.
    pub depth: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub outers: IndexVec<OuterId, Outer>,
    /// Names as the user wrote them, for reports.
    pub locals: IndexVec<LocalId, String>,
    pub body: Expr,
}

/// Something that the code names but does not bind.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outer {
    pub name: String,
    pub role: Role,
    /// Each shorter path that the code names too, and the fields that lead from there to here.
    pub within: Vec<(OuterId, Vec<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Borrowed with `&`. What lies behind a `&mut`, `Box` or `Vec` in it may be written all the same.
    Shared,
    Exclusive,
    /// Assigned before any read, so perhaps uninitialised: the code gets zeroed room in its place.
    /// Unless it is surely assigned, `written` tells whether it was.
    Output {
        written: Option<OuterId>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: SpanId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ExprKind {
    Literal(Literal),
    /// Gives its type to the untyped literals inside.
    Typed(SlotId, Box<Expr>),
    /// The body of a function or closure that declares its result's type. See [`Pattern::Typed`].
    Coerced(Option<SlotId>, Box<Expr>),
    Local(LocalId),
    Outer(OuterId),
    /// The function or constructor that the slot identifies. A lone name may be a variable, and so is an outer too.
    Function(SlotId, Option<OuterId>),
    /// `None`, with its type.
    None(SlotId),
    Unary(UnaryOp, Box<Expr>),
    Deref(Box<Expr>),
    Borrow {
        target: Box<Expr>,
        mutable: bool,
    },
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, SlotId),
    Assign {
        target: Box<Expr>,
        op: Option<BinaryOp>,
        value: Box<Expr>,
        /// Where the order of the sides may matter: whether each is a primitive, for then the right comes first.
        are_primitive: Option<[SlotId; 2]>,
    },
    /// `_` as the target of an assignment.
    Discard,
    Index(Box<Expr>, Box<Expr>),
    Field(Box<Expr>, String),
    Method(Box<Method>),
    Call {
        callee: Box<Expr>,
        args: Vec<Expr>,
        /// It is there if the callee is spelt like a constructor, or has a name in [`crate::methods::OPEN_FUNCTIONS`].
        result: Option<SlotId>,
    },
    Closure(Box<Closure>),
    Tuple(Vec<Expr>),
    Struct {
        ty: SlotId,
        /// The last word of the path, which may be a variant.
        name: String,
        fields: Vec<(String, Expr)>,
        rest: Option<Box<Expr>>,
    },
    Array(Vec<Expr>),
    /// `[element; length]`; the slot holds the length.
    Repeat(Box<Expr>, SlotId),
    /// `vec![element; length]`.
    VecOf(Box<Expr>, Box<Expr>),
    Macro(Macro, Vec<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    Block(Vec<Stmt>, Option<Box<Expr>>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// Also `if let`, `let … else` and `matches!`. What an arm binds stays bound after it.
    Match(Box<Expr>, Vec<Arm>),
    /// The value in an `Option`, or else a `None` for the exit.
    Try(Box<Expr>, ExitId),
    /// The value in an `Option`. For a `None`, the second expression leaves.
    OrElse(Box<Expr>, Box<Expr>),
    For {
        pattern: Pattern,
        iterable: Box<Expr>,
        body: Box<Expr>,
        independence: Option<Independence>,
    },
    Loop(Box<Expr>),
    /// Ends early with the value of a [`ExprKind::Leave`] inside.
    Exit(ExitId, Box<Expr>),
    Leave(ExitId, Option<Box<Expr>>),
    /// `assert!` and its kin.
    Assert(Box<Expr>),
    Panic,
    /// Code that the tree cannot hold, in the words of [`Descriptor::Unsupported`].
    Unsupported(String),
}

/// A macro of std's or of a feature's crate that takes a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Macro {
    /// `vec![a, b, c]`.
    Vec,
    /// itertools' `izip!`.
    Zip,
    /// itertools' `iproduct!`.
    Product,
    /// ndarray's `azip!`: the producers, and then a closure for the body.
    Lockstep { is_indexed: bool },
    /// ndarray's `s!`, with the type that it gives. Each part is a tuple of an index or a range, and perhaps a step.
    Slicing(SlotId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    pub receiver: Expr,
    pub name: String,
    pub args: Vec<Expr>,
    /// Where rustc finds the method.
    pub found: SlotId,
    /// The result's type, where the name alone does not settle it.
    pub result: Option<SlotId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    pub parameters: Vec<Pattern>,
    pub body: Expr,
    /// What a `move` closure takes a copy of.
    pub moved_locals: Vec<LocalId>,
    pub moved_outers: Vec<OuterId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stmt {
    Let(Pattern, Expr),
    /// A `let` without a value.
    Declare(Vec<LocalId>),
    Expr(Expr),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pattern {
    Wildcard,
    Binding {
        local: LocalId,
        mutable: bool,
        /// `ref` or `ref mut`, by whether it is the latter.
        by_reference: Option<bool>,
        inner: Option<Box<Pattern>>,
    },
    /// A tuple, or else a struct or a variant with the last word of its path.
    Fields(Option<String>, Vec<(String, Pattern)>),
    Slice {
        before: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
        after: Vec<Pattern>,
    },
    Reference(Box<Pattern>),
    /// With a type, to which the value is coerced. There is no slot for one that has a `_` in it.
    Typed(Option<SlotId>, Box<Pattern>),
    /// A variant without fields, by its name.
    Variant(String),
    Equal(Box<Expr>),
    Range {
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        inclusive: bool,
    },
    /// All alternatives bind the same locals.
    Or(Vec<Pattern>),
}

impl Pattern {
    /// Whether the pattern or some part of it passes `test`.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        let parts: Vec<&Self> = match self {
            Self::Binding { inner, .. } => inner.as_deref().into_iter().collect(),
            Self::Fields(_, fields) => fields.iter().map(|(_, part)| part).collect(),
            Self::Slice { before, rest, after } => before.iter().chain(rest.as_deref()).chain(after).collect(),
            Self::Reference(inner) | Self::Typed(_, inner) => vec![inner],
            Self::Or(cases) => cases.iter().collect(),
            Self::Wildcard | Self::Variant(_) | Self::Equal(_) | Self::Range { .. } => Vec::new(),
        };
        test(self) || parts.iter().any(|part| part.any(test))
    }

    /// Whether this is a `ref` or a `ref mut`.
    pub fn binds_by_reference(&self) -> bool {
        matches!(self, Self::Binding { by_reference: Some(_), .. })
    }

    /// Whether the pattern has a `ref mut`.
    pub fn borrows_mutably(&self) -> bool {
        self.any(&|part| matches!(part, Self::Binding { by_reference: Some(true), .. }))
    }
}

/// A number carries its sign, since `-128_i8` has no positive twin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
    Char(char),
    Text(String),
    Bytes(Vec<u8>),
    Int {
        negative: bool,
        magnitude: u128,
        suffix: String,
    },
    /// Rounded from the digits once for each width: going through `f64` would round twice.
    Float {
        single: f32,
        double: f64,
        suffix: String,
    },
}

/// The user's word that a loop's iterations do not conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Independence {
    /// `#[independent]`: the kernel checks it.
    Verified,
    /// `#[unsafe(independent)]`.
    Trusted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}
