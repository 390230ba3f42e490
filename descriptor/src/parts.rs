//! The expressions directly inside an expression.

use crate::{Expr, ExprKind, Stmt};

impl Expr {
    /// In the order of the source. Those in patterns are left out.
    pub fn parts(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Typed(_, only)
            | ExprKind::Coerced(_, only)
            | ExprKind::Unary(_, only)
            | ExprKind::Deref(only)
            | ExprKind::Borrow { target: only, .. }
            | ExprKind::Cast(only, _)
            | ExprKind::Field(only, _)
            | ExprKind::Repeat(only, _)
            | ExprKind::Try(only, _)
            | ExprKind::Loop(only)
            | ExprKind::Exit(_, only)
            | ExprKind::Assert(only) => vec![only],
            ExprKind::Binary(_, first, second)
            | ExprKind::Assign { target: first, value: second, .. }
            | ExprKind::Index(first, second)
            | ExprKind::VecOf(first, second)
            | ExprKind::OrElse(first, second)
            | ExprKind::For { iterable: first, body: second, .. } => vec![first, second],
            ExprKind::Method(method) => [&method.receiver].into_iter().chain(&method.args).collect(),
            ExprKind::Call { callee, args, .. } => [&**callee].into_iter().chain(args).collect(),
            ExprKind::Closure(closure) => vec![&closure.body],
            ExprKind::Tuple(parts) | ExprKind::Array(parts) | ExprKind::Macro(_, parts) => parts.iter().collect(),
            ExprKind::Struct { fields, rest, .. } => {
                fields.iter().map(|(_, value)| value).chain(rest.as_deref()).collect()
            }
            ExprKind::Range { start, end, .. } => start.as_deref().into_iter().chain(end.as_deref()).collect(),
            ExprKind::Block(statements, tail) => {
                let values = statements.iter().filter_map(|statement| match statement {
                    Stmt::Let(_, value) | Stmt::Expr(value) => Some(value),
                    Stmt::Declare(_) => None,
                });
                values.chain(tail.as_deref()).collect()
            }
            ExprKind::If { condition, then, otherwise } => {
                [&**condition, then].into_iter().chain(otherwise.as_deref()).collect()
            }
            ExprKind::Match(subject, arms) => {
                let of_arms = arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body]));
                [&**subject].into_iter().chain(of_arms).collect()
            }
            ExprKind::Leave(_, value) => value.as_deref().into_iter().collect(),
            ExprKind::Literal(_)
            | ExprKind::Local(_)
            | ExprKind::Outer(_)
            | ExprKind::Function(..)
            | ExprKind::None(_)
            | ExprKind::Discard
            | ExprKind::Panic
            | ExprKind::Unsupported(_) => Vec::new(),
        }
    }
}
