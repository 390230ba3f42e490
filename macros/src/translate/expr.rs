//! Expressions that compute a value or name a place.

use super::flow::Jump;
use super::literal::is_constant;
use super::macros::unknown_macro;
use super::marks::{stop_expectation, then_seeing, wrap, wrap_place};
use super::names::{is_camel_case, is_lowercase, last_word, member_name};
use super::outers::{Path, Use};
use super::pattern::is_primitive;
use super::promotion::extends_temporaries;
use super::{Result, Translator, unsupported};
use offload_descriptor::{self as tree, BinaryOp, ExprKind, UnaryOp};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprPath, Member, RangeLimits, Type, UnOp};

impl Translator {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<Box<tree::Expr>> {
        self.operand(expr, Use::Value)
    }

    pub(super) fn operand(&mut self, expr: &mut Expr, how: Use) -> Result<Box<tree::Expr>> {
        self.expr(expr, how, false).map(Box::new)
    }

    pub(super) fn values<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
        how: Use,
    ) -> Result<Vec<tree::Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr, how, false)).collect()
    }

    /// `under_cast`: rustc passes the target type of an enclosing `as` down to this expression.
    pub(super) fn expr(&mut self, expr: &mut Expr, how: Use, under_cast: bool) -> Result<tree::Expr> {
        ungroup(expr);
        let is_extending = self.is_extending && extends_temporaries(expr);
        let was_extending = std::mem::replace(&mut self.is_extending, is_extending);
        let extended_before = self.extended_temporaries;
        let translated = self.ungrouped(expr, how, under_cast).unwrap_or_else(|blocker| self.blocked(blocker));
        self.is_extending = was_extending;
        // A mark is a call, whose arguments' temporaries end with the statement.
        let is_marked = matches!(translated.kind, ExprKind::Struct { .. } | ExprKind::Call { .. } | ExprKind::Cast(..));
        if is_extending && is_marked && self.extended_temporaries > extended_before {
            return unsupported(
                "a borrowed temporary in a struct that a `let` keeps; give it a `let` of its own",
                expr.span(),
            );
        }
        Ok(translated)
    }

    fn ungrouped(&mut self, expr: &mut Expr, how: Use, under_cast: bool) -> Result<tree::Expr> {
        if is_constant(expr) {
            return self.constant(expr, under_cast, matches!(how, Use::Borrow | Use::Inspect | Use::Count));
        }
        let span = first_span(expr);
        if let Some(kind) = self.path(expr, how, span)? {
            return Ok(self.node(kind, span));
        }
        if self.is_departure(expr) {
            let kind = if let Expr::Try(attempt) = expr {
                self.depart_if_none(attempt, span)
            } else {
                self.depart(expr, span)
            };
            return kind.map(|kind| self.node(kind, span));
        }
        let part_use = if how == Use::Overwrite { how } else { Use::Value };
        let kind = match expr {
            Expr::Paren(paren) => return self.expr(&mut paren.expr, how, under_cast),
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => return self.block(block, under_cast),
            Expr::Block(syn::ExprBlock { label, block, .. }) => {
                return self.exit(Jump::Break, label.as_ref(), |this| this.block(block, under_cast));
            }
            Expr::Unsafe(inner) => {
                self.has_unsafe = true;
                return self.block(&mut inner.block, under_cast);
            }
            Expr::Closure(closure) => return self.closure_anywhere(closure),
            Expr::Macro(call) if self.only_formats(&call.mac) => {
                return Ok(self.left_as_it_is(unknown_macro(&call.mac, call.mac.path.span())));
            }
            Expr::Macro(call) if !self.is_library_macro(&call.mac) => return self.expanded(expr, how, under_cast),
            Expr::ForLoop(repeat) => return self.for_loop(repeat),
            Expr::While(repeat) => return self.while_loop(repeat),
            Expr::Loop(repeat) => return self.endless_loop(repeat),
            Expr::If(branch) => self.branch(branch)?,
            Expr::Match(choice) => self.choice(choice)?,
            Expr::Let(test) => self.pattern_test(&mut test.expr, &test.pat, None, span)?,
            Expr::Break(jump) => self.leave(Jump::Break, jump.label.as_ref(), jump.expr.as_deref_mut(), span)?,
            Expr::Continue(jump) => self.leave(Jump::Continue, jump.label.as_ref(), None, span)?,
            Expr::Return(jump) => self.leave(Jump::Return, None, jump.expr.as_deref_mut(), span)?,
            Expr::Try(attempt) => ExprKind::Try(self.value(&mut attempt.expr)?, self.jump(Jump::Return, None, span)?),
            Expr::Unary(unary) => self.unary(unary, how, under_cast)?,
            Expr::Reference(_) => self.borrow(expr, span)?,
            Expr::Binary(_) => self.binary(expr, span)?,
            Expr::Assign(assign) => self.assignment(assign)?,
            Expr::Infer(_) => ExprKind::Discard,
            Expr::Cast(_) => self.cast(expr, span)?,
            Expr::Index(index) => {
                ExprKind::Index(self.operand(&mut index.expr, how.of_container())?, self.value(&mut index.index)?)
            }
            Expr::Field(field) => {
                ExprKind::Field(self.operand(&mut field.base, how.of_container())?, member_name(&field.member))
            }
            Expr::Call(_) | Expr::Struct(_) if how == Use::Overwrite => return unsupported("this assignment", span),
            Expr::MethodCall(_) => self.method(expr, span)?,
            Expr::Call(_) => self.call(expr, span)?,
            Expr::Macro(_) => self.macro_call(expr, span)?,
            Expr::Struct(literal) => {
                let mut fields = Vec::new();
                for field in &mut literal.fields {
                    fields.push((member_name(&field.member), *self.value(&mut field.expr)?));
                    // A shorthand has no room for a mark. Spelling out any other would earn the user a lint.
                    if !matches!(field.expr, Expr::Path(_)) {
                        field.colon_token.get_or_insert_default();
                    }
                }
                let rest = literal.rest.as_mut().map(|rest| self.operand(rest, Use::Inspect)).transpose()?;
                let name = last_word(&literal.path);
                ExprKind::Struct { ty: self.marks.mark_layout(expr, span), name, fields, rest }
            }
            Expr::Tuple(tuple) => ExprKind::Tuple(self.values(&mut tuple.elems, part_use)?),
            Expr::Array(array) => ExprKind::Array(self.values(&mut array.elems, part_use)?),
            Expr::Repeat(repeat) if matches!(&*repeat.expr, Expr::Path(path) if is_none(path)) => {
                let array = self.marks.mark_any(expr, span);
                let element = self.marks.read_layout(quote!(#array.element()));
                ExprKind::Repeat(self.node(ExprKind::None(element), span).into(), self.marks.read(&array, "length"))
            }
            // A marked constant is no constant, and then only a `Copy` one could be repeated.
            Expr::Repeat(repeat) if may_be_constant(&repeat.expr) => {
                let element = self.operand(&mut repeat.expr, Use::Inspect)?;
                ExprKind::Repeat(element, self.marks.mark(expr, span, "length"))
            }
            Expr::Repeat(repeat) => {
                let element = self.value(&mut repeat.expr)?;
                let slot = self.marks.mark_any(expr, span);
                ExprKind::Repeat(element, self.marks.read(&slot, "length"))
            }
            Expr::Range(_) if how == Use::Overwrite => return unsupported("`..` in an assignment", span),
            Expr::Range(range) => ExprKind::Range {
                start: range.start.as_mut().map(|start| self.value(start)).transpose()?,
                end: range.end.as_mut().map(|end| self.value(end)).transpose()?,
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            other => return unsupported(description(other), span),
        };
        Ok(self.node(kind, span))
    }

    fn cast(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        let Expr::Cast(cast) = expr else { return unsupported("this expression", span) };
        match &*cast.ty {
            Type::Reference(_) => Ok(ExprKind::Coerced(self.written_type(&cast.ty), self.value(&mut cast.expr)?)),
            Type::Ptr(_) => unsupported("raw pointers", span),
            ty => {
                let is_number = is_primitive(ty);
                let operand = self.expr(&mut cast.expr, Use::Value, true)?.into();
                if is_number {
                    return Ok(ExprKind::Cast(operand, self.marks.mark(expr, span, "leaf")));
                }
                let slot = self.marks.mark_any(expr, span);
                Ok(ExprKind::Cast(operand, self.marks.read(&slot, "leaf")))
            }
        }
    }

    fn unary(&mut self, unary: &mut syn::ExprUnary, how: Use, under_cast: bool) -> Result<ExprKind> {
        let op = match unary.op {
            UnOp::Deref(_) => return Ok(ExprKind::Deref(self.operand(&mut unary.expr, how.of_container())?)),
            UnOp::Neg(_) => UnaryOp::Neg,
            UnOp::Not(_) => UnaryOp::Not,
            _ => return unsupported("this operator", unary.op.span()),
        };
        Ok(ExprKind::Unary(op, self.expr(&mut unary.expr, Use::Value, under_cast)?.into()))
    }

    fn assignment(&mut self, assign: &mut syn::ExprAssign) -> Result<ExprKind> {
        ungroup(&mut assign.right);
        let copies = ["clone", "to_owned"];
        let is_copy = matches!(&*assign.right, Expr::MethodCall(call) if copies.iter().any(|name| call.method == name));
        let value = self.value(&mut assign.right)?;
        let target = self.operand(&mut assign.left, Use::Overwrite)?;
        // A copy may be of a grid, which can only be written over an old one. Nothing moves out through a `*`.
        if let (&ExprKind::Outer(outer), false) = (&target.kind, is_copy || is_spelt_with_deref(&assign.left)) {
            self.outers.list[outer].may_be_refilled = true;
        }
        Ok(ExprKind::Assign { target, op: None, value, are_primitive: None })
    }

    /// `target op= value`.
    fn update(&mut self, expr: &mut Expr, op: BinaryOp, span: Span) -> Result<ExprKind> {
        let Expr::Binary(binary) = expr else { return unsupported("this expression", span) };
        let order_matters =
            field_path(&binary.left).is_none() && (may_have_effects(&binary.left) || may_have_effects(&binary.right));
        let value = self.value(&mut binary.right)?;
        let target = self.operand(&mut binary.left, Use::Update)?;
        if !order_matters {
            return Ok(ExprKind::Assign { target, op: Some(op), value, are_primitive: None });
        }
        let mut seen = Vec::new();
        let sides = [(&mut binary.left, &target), (&mut binary.right, &value)];
        let are_primitive = sides.map(|(side, translated)| {
            let (slot, class) = (self.receiver_slot(side, translated, &mut seen), self.marks.variable("Slot"));
            self.marks.probe(quote!(#class.see(&__offload::classes(#slot).class());));
            self.marks.read(&class, "is_primitive")
        });
        then_seeing(expr, span, &seen);
        Ok(ExprKind::Assign { target, op: Some(op), value, are_primitive: Some(are_primitive) })
    }

    fn binary(&mut self, expr: &mut Expr, span: Span) -> Result<ExprKind> {
        use BinaryOp::*;
        let Expr::Binary(binary) = expr else { return unsupported("this expression", span) };
        let Some((op, assigns)) = binary_op(binary.op) else { return unsupported("this operator", binary.op.span()) };
        if assigns {
            return self.update(expr, op, span);
        }
        let compares = matches!(op, Eq | Ne | Lt | Le | Gt | Ge);
        let how = |operand: &Expr| if compares && !is_constant(operand) { Use::Borrow } else { Use::Value };
        let (left_use, right_use) = (how(&binary.left), how(&binary.right));
        let left = self.operand(&mut binary.left, left_use)?;
        let right = match op {
            And | Or => self.maybe_skipped(|this| this.value(&mut binary.right))?,
            _ => self.operand(&mut binary.right, right_use)?,
        };
        Ok(ExprKind::Binary(op, left, right))
    }

    /// A local, or an outer name with the fields that follow it.
    fn path(&mut self, expr: &mut Expr, how: Use, span: Span) -> Result<Option<ExprKind>> {
        let Some((root, fields)) = field_path(expr) else { return Ok(None) };
        let ident = root.path.get_ident().filter(|_| root.qself.is_none());
        if let Some(local) = ident.and_then(|ident| self.names.resolve(ident)) {
            let whole = fields.is_empty().then_some(ExprKind::Local(local));
            self.field_paths.push((local, fields));
            return Ok(whole);
        }
        if fields.is_empty() && is_none(root) && how != Use::Inspect {
            return Ok(Some(ExprKind::None(self.marks.mark_layout(expr, span))));
        }
        if fields.is_empty() && ident.is_some_and(|name| is_lowercase(name) && self.items.declares(name)) {
            return Ok(Some(self.function_item(expr, span)));
        }
        // `Bound::Unbounded` or `Zero::ZERO` may be generic, with a type that only its use settles.
        let may_be_generic = fields.is_empty()
            && matches!(how, Use::Value | Use::Borrow)
            && ident.is_none_or(|ident| is_camel_case(ident) && !self.outers.variables.contains(&ident.to_string()));
        let is_variable = ident.is_some_and(is_lowercase) || matches!(how, Use::Modify | Use::Update | Use::Overwrite);
        let bare = ExprPath { attrs: Vec::new(), ..root.clone() }.to_token_stream();
        let imported =
            (!is_variable && !self.marks.imports.is_empty()).then(|| self.marks.with_imports(quote!(&#bare)));
        let name = ident.filter(|_| !may_be_generic && imported.is_none()).map(|ident| self.names.name(ident));
        let path = Path { root: bare, imported: imported.map(|borrowed| quote!((*#borrowed))), name, fields };
        if !path.fields.is_empty() && self.outers.is_written_first(&path) {
            return Ok(None);
        }
        let outer = self.outers.add(path, how, &mut self.flow);
        let variable = self.outers.list[outer].variable();
        if may_be_generic && how == Use::Value {
            wrap(expr, span, quote!(#variable.slot()));
            stop_expectation(expr, span);
        } else if may_be_generic {
            wrap_place(expr, span, quote!(#variable.slot()));
        }
        Ok(Some(ExprKind::Outer(outer)))
    }
}

/// Whether the order in which `expr` runs could matter. Any call, assignment or jump might make it.
fn may_have_effects(expr: &Expr) -> bool {
    let parts: Vec<&Expr> = match expr {
        Expr::Lit(_) | Expr::Path(_) => Vec::new(),
        Expr::Group(group) => vec![&group.expr],
        Expr::Paren(paren) => vec![&paren.expr],
        Expr::Unary(unary) => vec![&unary.expr],
        Expr::Reference(borrow) if borrow.mutability.is_none() => vec![&borrow.expr],
        Expr::Cast(cast) => vec![&cast.expr],
        Expr::Field(field) => vec![&field.base],
        Expr::Index(index) => vec![&index.expr, &index.index],
        Expr::Binary(binary) if binary_op(binary.op).is_some_and(|(_, assigns)| !assigns) => {
            vec![&binary.left, &binary.right]
        }
        Expr::Array(array) => array.elems.iter().collect(),
        Expr::Tuple(tuple) => tuple.elems.iter().collect(),
        _ => return true,
    };
    parts.into_iter().any(may_have_effects)
}

/// Printed back, an invisible group would lose its precedence; syn adds parentheses instead.
pub fn ungroup(expr: &mut Expr) {
    while let Expr::Group(group) = expr {
        *expr = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
    }
}

/// For `a.b.c` or `(*a).b.c`: the root and its fields.
pub fn field_path(expr: &Expr) -> Option<(&ExprPath, Vec<Member>)> {
    match expr {
        Expr::Path(root) => Some((root, Vec::new())),
        Expr::Group(group) => field_path(&group.expr),
        Expr::Field(field) => {
            let (root, mut fields) = field_path(dereferenced(&field.base).unwrap_or(&field.base))?;
            fields.push(field.member.clone());
            Some((root, fields))
        }
        _ => None,
    }
}

/// The `pointer` of `(*pointer)`.
fn dereferenced(expr: &Expr) -> Option<&Expr> {
    let Expr::Paren(paren) = expr else { return None };
    match &*paren.expr {
        Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: pointer, .. }) => Some(pointer),
        _ => None,
    }
}

/// Whether a [`field_path`] has a `*` in it. If that runs a `Deref` of the user's, the path may name another field.
pub fn is_spelt_with_deref(expr: &Expr) -> bool {
    matches!(expr, Expr::Field(field) if dereferenced(&field.base).is_some() || is_spelt_with_deref(&field.base))
}

fn may_be_constant(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(path) if path.path.get_ident().is_none_or(|name| !is_lowercase(name)))
}

fn is_none(path: &ExprPath) -> bool {
    let mut names = path.path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| last == "None") && names.next().is_none_or(|owner| owner == "Option")
}

/// The span of an expression's first token, without printing all of a long one.
pub fn first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(binary) => first_span(&binary.left),
        Expr::Assign(assign) => first_span(&assign.left),
        Expr::Cast(cast) => first_span(&cast.expr),
        Expr::Index(index) => first_span(&index.expr),
        Expr::Field(field) => first_span(&field.base),
        Expr::Call(call) => first_span(&call.func),
        Expr::MethodCall(call) => first_span(&call.receiver),
        Expr::Paren(paren) => paren.paren_token.span.open(),
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::If(branch) => branch.if_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::ForLoop(repeat) => repeat.for_token.span,
        Expr::While(repeat) => repeat.while_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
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

fn description(expr: &Expr) -> &'static str {
    match expr {
        Expr::Await(_) | Expr::Async(_) => "`async` code",
        Expr::Const(_) => "`const` blocks",
        _ => "this expression",
    }
}
