//! Expressions that compute a value or name a place.

use super::captures::Use;
use super::literal::is_constant;
use super::{Result, Translator, unsupported};
use crate::element::member_name;
use offload_descriptor::{self as tree, BinaryOp, ExprKind, UnaryOp};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprPath, RangeLimits, UnOp};

impl Translator {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<Box<tree::Expr>> {
        self.expr(expr, Use::Read, false).map(Box::new)
    }

    fn values<'a>(&mut self, exprs: impl IntoIterator<Item = &'a mut Expr>, how: Use) -> Result<Vec<tree::Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr, how, false)).collect()
    }

    /// An operand that Rust may borrow rather than move.
    fn place(&mut self, expr: &mut Expr, how: Use) -> Result<Box<tree::Expr>> {
        if how == Use::Read && is_constant(expr) {
            return self.constant(expr, false, true).map(Box::new);
        }
        self.expr(expr, how, false).map(Box::new)
    }

    /// `under_cast`: rustc passes the target type of an enclosing `as` down to this expression.
    pub(super) fn expr(&mut self, expr: &mut Expr, how: Use, under_cast: bool) -> Result<tree::Expr> {
        if let Expr::Group(group) = expr {
            // Printed back, an invisible group would lose its precedence; syn adds parentheses instead.
            *expr = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
            return self.expr(expr, how, under_cast);
        }
        if is_constant(expr) {
            return self.constant(expr, under_cast, false);
        }
        let span = first_span(expr);
        if let Some(kind) = self.path(expr, how) {
            return Ok(self.node(kind, span));
        }
        let kind = match expr {
            Expr::Paren(paren) => return self.expr(&mut paren.expr, how, under_cast),
            Expr::Block(block) if block.label.is_none() && block.attrs.is_empty() => {
                return self.block(&mut block.block, under_cast);
            }
            Expr::If(branch) if branch.attrs.is_empty() => self.branch(branch)?,
            Expr::ForLoop(repeat) => self.for_loop(repeat)?,
            Expr::Unary(unary) => match unary.op {
                UnOp::Deref(_) => ExprKind::Deref(self.place(&mut unary.expr, how.of_container())?),
                UnOp::Neg(_) => {
                    ExprKind::Unary(UnaryOp::Neg, self.expr(&mut unary.expr, Use::Read, under_cast)?.into())
                }
                UnOp::Not(_) => {
                    ExprKind::Unary(UnaryOp::Not, self.expr(&mut unary.expr, Use::Read, under_cast)?.into())
                }
                _ => return unsupported("this operator", span),
            },
            Expr::Reference(borrow) => {
                let how = if borrow.mutability.is_some() { Use::Modify } else { Use::Read };
                ExprKind::Borrow(self.place(&mut borrow.expr, how)?)
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Assign(assign) => {
                let value = self.expr(&mut assign.right, Use::Pass, false)?.into();
                ExprKind::Assign { target: self.expr(&mut assign.left, Use::Overwrite, false)?.into(), op: None, value }
            }
            Expr::Cast(cast) => {
                let operand = self.expr(&mut cast.expr, Use::Read, true)?.into();
                ExprKind::Cast(operand, self.mark(expr, span, "mark", "leaf"))
            }
            Expr::Index(index) => {
                ExprKind::Index(self.place(&mut index.expr, how.of_container())?, self.value(&mut index.index)?)
            }
            Expr::Field(field) => {
                ExprKind::Field(self.place(&mut field.base, how.of_container())?, member_name(&field.member))
            }
            Expr::MethodCall(call) => ExprKind::Method {
                receiver: self.place(&mut call.receiver, Use::Read)?,
                name: call.method.to_string(),
                args: self.values(&mut call.args, Use::Read)?,
            },
            Expr::Tuple(tuple) => ExprKind::Tuple(self.values(&mut tuple.elems, part_use(how))?),
            Expr::Array(array) if how != Use::Overwrite => ExprKind::Array(self.values(&mut array.elems, Use::Pass)?),
            Expr::Repeat(repeat) => {
                let element = self.value(&mut repeat.expr)?;
                ExprKind::Repeat(element, self.mark(expr, span, "mark", "length"))
            }
            Expr::Range(range) => ExprKind::Range {
                start: range.start.as_mut().map(|start| self.value(start)).transpose()?,
                end: range.end.as_mut().map(|end| self.value(end)).transpose()?,
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            other => return unsupported(description(other), span),
        };
        Ok(self.node(kind, span))
    }

    fn binary(&mut self, binary: &mut syn::ExprBinary) -> Result<ExprKind> {
        let Some((op, assigns)) = binary_op(binary.op) else { return unsupported("this operator", binary.op.span()) };
        if assigns {
            let value = self.value(&mut binary.right)?;
            let target = self.expr(&mut binary.left, Use::Update, false)?.into();
            return Ok(ExprKind::Assign { target, op: Some(op), value });
        }
        let left = self.value(&mut binary.left)?;
        let right = match op {
            BinaryOp::And | BinaryOp::Or => self.maybe_skipped(|this| this.value(&mut binary.right))?,
            _ => self.value(&mut binary.right)?,
        };
        Ok(ExprKind::Binary(op, left, right))
    }

    /// A local, or the capture of an outer name with the fields that follow it.
    fn path(&mut self, expr: &Expr, how: Use) -> Option<ExprKind> {
        let (root, mut paths) = field_paths(expr)?;
        let ident = root.path.get_ident().filter(|_| root.qself.is_none());
        if let Some(local) = ident.and_then(|ident| self.names.resolve(ident)) {
            return (paths.len() == 1).then_some(ExprKind::Local(local));
        }
        let name = ident.map(|ident| self.names.name(ident));
        Some(ExprKind::Capture(self.captures.add(name, paths.pop()?, paths, how)))
    }
}

/// For `a.b.c`: the root, and `a`, `a.b`, `a.b.c`.
fn field_paths(expr: &Expr) -> Option<(&ExprPath, Vec<TokenStream>)> {
    match expr {
        Expr::Path(root) if !root.path.is_ident("None") => Some((root, vec![root.to_token_stream()])),
        Expr::Group(group) => field_paths(&group.expr),
        Expr::Field(field) => {
            let (root, mut paths) = field_paths(&field.base)?;
            let (owner, member) = (paths.last()?, &field.member);
            paths.push(quote!(#owner.#member));
            Some((root, paths))
        }
        _ => None,
    }
}

fn part_use(whole: Use) -> Use {
    if whole == Use::Overwrite { whole } else { Use::Pass }
}

/// The span of an expression's first token, without printing all of a long one.
fn first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(binary) => first_span(&binary.left),
        Expr::Assign(assign) => first_span(&assign.left),
        Expr::Cast(cast) => first_span(&cast.expr),
        Expr::Index(index) => first_span(&index.expr),
        Expr::MethodCall(call) => first_span(&call.receiver),
        Expr::Paren(paren) => paren.paren_token.span.open(),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::If(branch) => branch.if_token.span,
        Expr::ForLoop(repeat) => repeat.for_token.span,
        other => other.span(),
    }
}

/// The operator, and whether it assigns.
fn binary_op(op: BinOp) -> Option<(BinaryOp, bool)> {
    let assigns = op.to_token_stream().to_string().ends_with('=');
    Some(match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => (BinaryOp::Add, assigns),
        BinOp::Sub(_) | BinOp::SubAssign(_) => (BinaryOp::Sub, assigns),
        BinOp::Mul(_) | BinOp::MulAssign(_) => (BinaryOp::Mul, assigns),
        BinOp::Div(_) | BinOp::DivAssign(_) => (BinaryOp::Div, assigns),
        BinOp::Rem(_) | BinOp::RemAssign(_) => (BinaryOp::Rem, assigns),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => (BinaryOp::BitAnd, assigns),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => (BinaryOp::BitOr, assigns),
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => (BinaryOp::BitXor, assigns),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => (BinaryOp::Shl, assigns),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => (BinaryOp::Shr, assigns),
        BinOp::Eq(_) => (BinaryOp::Eq, false),
        BinOp::Ne(_) => (BinaryOp::Ne, false),
        BinOp::Lt(_) => (BinaryOp::Lt, false),
        BinOp::Le(_) => (BinaryOp::Le, false),
        BinOp::Gt(_) => (BinaryOp::Gt, false),
        BinOp::Ge(_) => (BinaryOp::Ge, false),
        BinOp::And(_) => (BinaryOp::And, false),
        BinOp::Or(_) => (BinaryOp::Or, false),
        _ => return None,
    })
}

fn description(expr: &Expr) -> String {
    match expr {
        Expr::Macro(call) => return macro_description(&call.mac),
        Expr::Call(_) => "function calls",
        Expr::Closure(_) => "closures",
        Expr::While(_) | Expr::Loop(_) => "`while` and `loop`",
        Expr::Break(_) | Expr::Continue(_) => "`break` and `continue`",
        Expr::Return(_) | Expr::Try(_) => "leaving the region by `return` or `?`",
        Expr::Match(_) | Expr::Let(_) => "`match` and `if let`",
        Expr::Await(_) | Expr::Async(_) => "`async` code",
        Expr::Unsafe(_) => "`unsafe` blocks",
        Expr::Struct(_) => "struct expressions",
        _ => "this expression",
    }
    .into()
}

pub(super) fn macro_description(call: &syn::Macro) -> String {
    format!("the macro `{}!`", call.path.to_token_stream().to_string().replace(' ', ""))
}
