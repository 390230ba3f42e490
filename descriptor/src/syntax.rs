//! The part of Rust's grammar that a region can use.

use crate::{CaptureId, IndexVec, LocalId, Options, SlotId, SpanId};
use serde::{Deserialize, Serialize};

/// What the macro made of a region.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Descriptor {
    Region(Region),
    /// Syntax that the tree cannot hold; `what` completes "offload does not support …".
    Unsupported {
        what: String,
        span: SpanId,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub options: Options,
    /// Names as the user wrote them, for reports.
    pub captures: IndexVec<CaptureId, String>,
    pub locals: IndexVec<LocalId, String>,
    pub body: Expr,
    /// Where the value of `body` goes, unless it plainly has none.
    pub result: Option<CaptureId>,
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
    Local(LocalId),
    Capture(CaptureId),
    Unary(UnaryOp, Box<Expr>),
    Deref(Box<Expr>),
    Borrow(Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Cast(Box<Expr>, SlotId),
    Assign {
        target: Box<Expr>,
        op: Option<BinaryOp>,
        value: Box<Expr>,
    },
    Index(Box<Expr>, Box<Expr>),
    Field(Box<Expr>, String),
    Method {
        receiver: Box<Expr>,
        name: String,
        args: Vec<Expr>,
    },
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[element; length]`; the slot holds the length.
    Repeat(Box<Expr>, SlotId),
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
    For {
        pattern: Pattern,
        iterable: Box<Expr>,
        body: Box<Expr>,
        independence: Option<Independence>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stmt {
    Let(Pattern, Option<Expr>),
    Expr(Expr),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pattern {
    Wildcard,
    Binding { local: LocalId, mutable: bool },
    Tuple(Vec<Pattern>),
}

/// A number carries its sign, since `-128_i8` has no positive twin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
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

impl Expr {
    /// Calls `visit` on each expression directly inside this one.
    pub fn for_each_child(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        match &mut self.kind {
            ExprKind::Literal(_) | ExprKind::Local(_) | ExprKind::Capture(_) => {}
            ExprKind::Typed(_, only)
            | ExprKind::Unary(_, only)
            | ExprKind::Deref(only)
            | ExprKind::Borrow(only)
            | ExprKind::Cast(only, _)
            | ExprKind::Field(only, _)
            | ExprKind::Repeat(only, _) => visit(only),
            ExprKind::Binary(_, first, second)
            | ExprKind::Index(first, second)
            | ExprKind::Assign { target: first, value: second, .. }
            | ExprKind::For { iterable: first, body: second, .. } => {
                visit(first);
                visit(second);
            }
            ExprKind::Method { receiver, args, .. } => std::iter::once(&mut **receiver).chain(args).for_each(visit),
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => parts.iter_mut().for_each(visit),
            ExprKind::Range { start, end, .. } => start.iter_mut().chain(end).for_each(|bound| visit(bound)),
            ExprKind::Block(statements, tail) => {
                for statement in statements {
                    if let Stmt::Let(_, Some(expr)) | Stmt::Expr(expr) = statement {
                        visit(expr);
                    }
                }
                tail.iter_mut().for_each(|tail| visit(tail));
            }
            ExprKind::If { condition, then, otherwise } => {
                [condition, then].into_iter().chain(otherwise).for_each(|part| visit(part));
            }
        }
    }
}
