//! What the syntax alone says of each use of an outer. Whatever the types are, rustc allows no more than this.

use crate::{BinaryOp, Code, Expr, ExprKind, OuterId, Pattern, Stmt};

/// One place in the code that names an outer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mention<'code> {
    pub outer: OuterId,
    pub part: Part,
    pub usage: Usage<'code>,
}

/// What of the outer is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// `a`, or a field of it.
    Itself,
    /// `*a`.
    Pointee,
    /// `a[i]`, out of which nothing can be moved.
    Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage<'code> {
    /// Compared, or borrowed with `&`.
    Read,
    /// Copied, moved, reborrowed or matched.
    Value,
    /// Of the method with this name and this many other arguments, which may take it in any way.
    Receiver(&'code str, usize),
    /// The target of `+=` and its kin, or borrowed with `&mut`.
    Updated,
    /// The target of `=`.
    Overwritten,
}

impl Code {
    pub fn mentions(&self) -> Vec<Mention<'_>> {
        let mut search = Search(Vec::new());
        search.value(&self.body);
        search.0
    }
}

/// It skips patterns, which name only constants.
struct Search<'code>(Vec<Mention<'code>>);

impl<'code> Search<'code> {
    fn value(&mut self, expr: &'code Expr) {
        self.expr(expr, Part::Itself, Usage::Value);
    }

    fn values(&mut self, exprs: impl IntoIterator<Item = &'code Expr>) {
        for expr in exprs {
            self.value(expr);
        }
    }

    /// What patterns are matched against. One with a `ref mut` may move one part and change another.
    fn subject(&mut self, expr: &'code Expr, patterns: impl IntoIterator<Item = &'code Pattern>) {
        self.value(expr);
        if patterns.into_iter().any(Pattern::borrows_mutably) {
            self.expr(expr, Part::Itself, Usage::Updated);
        }
    }

    fn expr(&mut self, expr: &'code Expr, part: Part, usage: Usage<'code>) {
        use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
        match &expr.kind {
            &ExprKind::Outer(outer) => self.0.push(Mention { outer, part, usage }),
            ExprKind::Field(whole, _) => self.expr(whole, part, usage),
            ExprKind::Deref(pointer) => self.expr(pointer, part.max(Part::Pointee), usage),
            ExprKind::Index(container, index) => {
                self.expr(container, Part::Element, usage);
                self.value(index);
            }
            ExprKind::Borrow { target, mutable } => {
                self.expr(target, Part::Itself, if *mutable { Usage::Updated } else { Usage::Read });
            }
            ExprKind::Binary(Eq | Ne | Lt | Le | Gt | Ge, left, right) => {
                self.expr(left, Part::Itself, Usage::Read);
                self.expr(right, Part::Itself, Usage::Read);
            }
            ExprKind::Assign { target, op, value, .. } => {
                self.expr(target, Part::Itself, if op.is_some() { Usage::Updated } else { Usage::Overwritten });
                self.value(value);
            }
            ExprKind::Method(method) => {
                self.expr(&method.receiver, Part::Itself, Usage::Receiver(&method.name, method.args.len()));
                self.values(&method.args);
            }
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => {
                // `(a, b) = …` overwrites each.
                let usage = if usage == Usage::Overwritten { usage } else { Usage::Value };
                for each in parts {
                    self.expr(each, Part::Itself, usage);
                }
            }
            ExprKind::Closure(closure) => {
                let moved = |&outer| Mention { outer, part: Part::Itself, usage: Usage::Value };
                self.0.extend(closure.moved_outers.iter().map(moved));
                self.value(&closure.body);
            }
            ExprKind::Block(statements, tail) => {
                for statement in statements {
                    match statement {
                        Stmt::Let(pattern, value) => self.subject(value, [pattern]),
                        Stmt::Expr(value) => self.value(value),
                        Stmt::Declare(_) => {}
                    }
                }
                self.values(tail.as_deref());
            }
            ExprKind::Match(subject, arms) => {
                self.subject(subject, arms.iter().map(|arm| &arm.pattern));
                self.values(arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])));
            }
            _ => self.values(expr.parts()),
        }
    }
}
