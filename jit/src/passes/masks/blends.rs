//! Takes the branches out of a lane's code: it runs both arms, and a mask of bits picks what each variable keeps.
//!
//! ```text
//! if small {                        mut taken = live & -small
//!     z = next(z)                   z = z ^ ((z ^ next(z)) & taken)
//! }
//! ```
//!
//! The C compiler could do that by itself. But it first threads jumps and moves code, and often gives up after that.

use crate::ir::{Const, Op, Scalar};
use crate::kir::{Contents, Element, Expr, Function, Index, LabelId, Role, Space, Stmt, Type, VarId};
use std::collections::{BTreeMap, BTreeSet};

struct Blender<'a> {
    function: &'a mut Function,
    /// The type of the masks. One has all bits set in a lane that has come this way, and else none.
    word: Scalar,
    /// For each block around the code at hand: the mask of the lanes that have left it.
    left: BTreeMap<LabelId, VarId>,
}

/// What may be harmful, such as a load or a division, stays under a branch of its own. The code has no long loops.
pub(super) fn without_branches(function: &mut Function, word: Scalar, body: Vec<Stmt>) -> Vec<Stmt> {
    let mut blender = Blender { function, word, left: BTreeMap::new() };
    let (live, declaration) = blender.new_mask("live", Expr::integer(word, -1));
    vec![declaration, blender.scope(body, live)]
}

impl Blender<'_> {
    fn new_mask(&mut self, name: &str, value: Expr) -> (VarId, Stmt) {
        let var = self.function.new_var(name, self.word);
        (var, Stmt::Mutable { var, value })
    }

    fn bitwise(&self, op: Op, first: impl Into<Expr>, second: impl Into<Expr>) -> Expr {
        Expr::op(op, [first.into(), second.into()], self.word)
    }

    fn scope(&mut self, body: Vec<Stmt>, live: VarId) -> Stmt {
        // No lane but a live one will ever read these.
        let (mut own, mut done) = (BTreeSet::new(), Vec::new());
        for stmt in body {
            own.extend(stmt.declares().iter().copied());
            self.statement(stmt, live, &own, &mut done);
        }
        Role::Plain.around(done)
    }

    fn statement(&mut self, stmt: Stmt, live: VarId, own: &BTreeSet<VarId>, done: &mut Vec<Stmt>) {
        let zero = Expr::integer(self.word, 0);
        let if_live = |stmt| Stmt::only_if(Expr::compare(Op::Ne, live, zero.clone()), vec![stmt]);
        match stmt {
            Stmt::Scope { body, .. } => done.push(self.scope(body, live)),
            Stmt::If { condition, then, otherwise } if self.is_harmless(&condition) => {
                let holds = Expr::op(Op::Neg, [condition.converted(self.word)], self.word);
                let (taken, declaration) = self.new_mask("taken", self.bitwise(Op::And, live, holds));
                done.extend([declaration, Stmt::Assign { var: live, value: self.bitwise(Op::Xor, live, taken) }]);
                done.extend([self.scope(then, taken), self.scope(otherwise, live)]);
                done.push(Stmt::Assign { var: live, value: self.bitwise(Op::Or, live, taken) });
            }
            Stmt::Block { label, body } => {
                let (left, declaration) = self.new_mask("left", zero.clone());
                self.left.insert(label, left);
                done.extend([declaration, self.scope(body, live)]);
                done.push(Stmt::Assign { var: live, value: self.bitwise(Op::Or, live, left) });
            }
            Stmt::Break(label) => {
                let left = self.left[&label];
                done.push(Stmt::Assign { var: left, value: self.bitwise(Op::Or, left, live) });
                done.push(Stmt::Assign { var: live, value: zero });
            }
            Stmt::For(mut each) => {
                each.body = vec![self.scope(std::mem::take(&mut each.body), live)];
                done.push(Stmt::For(each));
            }
            Stmt::Check(holds) if self.is_harmless(&holds) => {
                let fails = Expr::op(Op::Not, [holds], Scalar::Bool).converted(self.word);
                done.push(Stmt::Check(Expr::compare(Op::Eq, self.bitwise(Op::And, live, fails), zero)));
            }
            Stmt::Let { var, value: Expr::Checked { op, args, ty } } if overflow_test(op).is_some() => {
                self.statement(no_overflow(op, &args), live, own, done);
                self.statement(Stmt::Let { var, value: Expr::Op { op, args, ty } }, live, own, done);
            }
            Stmt::Assign { var, value: Expr::Checked { op, args, ty } } if overflow_test(op).is_some() => {
                self.statement(no_overflow(op, &args), live, own, done);
                self.statement(Stmt::Assign { var, value: Expr::Op { op, args, ty } }, live, own, done);
            }
            Stmt::Let { var, value } | Stmt::Mutable { var, value } if !self.is_harmless(&value) => {
                let nothing = match self.function.vars[var].ty {
                    Type::Scalar(ty) => Expr::Const(Const::zero(ty)),
                    _ => Expr::Index(0.into()),
                };
                done.push(Stmt::Mutable { var, value: nothing });
                done.push(if_live(Stmt::Assign { var, value }));
            }
            Stmt::Let { .. } | Stmt::Mutable { .. } => done.push(stmt),
            // A blend reads what it overwrites.
            Stmt::Declare { buffer, .. } => done.push(Stmt::Declare { buffer, contents: Contents::Zeros }),
            Stmt::Assign { var, value } if self.is_harmless(&value) => {
                let value = if own.contains(&var) { value } else { self.blend(live, value, var.into()) };
                done.push(Stmt::Assign { var, value });
            }
            Stmt::Store { to, value } if self.is_variable(&to) && self.is_harmless(&value) => {
                done.push(Stmt::Store { value: self.blend(live, value, Expr::Load(to.clone())), to });
            }
            Stmt::If { condition, then, otherwise } => {
                let var = self.function.new_var("holds", Type::BOOL);
                self.statement(Stmt::Let { var, value: condition }, live, own, done);
                self.statement(Stmt::If { condition: var.into(), then, otherwise }, live, own, done);
            }
            _ => done.push(if_live(stmt)),
        }
    }

    /// `new` in the live lanes, and `old` in the others.
    fn blend(&self, live: VarId, new: Expr, old: Expr) -> Expr {
        let ty = old.ty(self.function);
        let scalar = ty.scalar();
        let bits = if scalar.bits() == 64 { Scalar::I64 } else { Scalar::I32 };
        let [new, old] = [new, old].map(|value| match scalar {
            Scalar::F32 | Scalar::F64 => Expr::op(Op::Bitcast, [value], bits),
            // gcc has no vector form of the way back from a zero or a one.
            Scalar::Bool => Expr::op(Op::Neg, [value.converted(bits)], bits),
            _ => value.converted(bits),
        });
        let change =
            Expr::op(Op::And, [Expr::op(Op::Xor, [old.clone(), new], bits), Expr::Var(live).converted(bits)], bits);
        let blended = Expr::op(Op::Xor, [old, change], bits);
        if scalar.is_float() { Expr::op(Op::Bitcast, [blended], scalar) } else { blended.converted(ty) }
    }

    /// Whether it may be worked out for a lane that has not come this way.
    fn is_harmless(&self, value: &Expr) -> bool {
        let is_harmful = |part: &Expr| match part {
            Expr::Op { op: Op::Div | Op::Rem, args, ty } if ty.is_integer() => {
                !matches!(args[1], Expr::Const(divisor) if divisor.as_integer() > 0)
            }
            _ => part.divides_integers() || part.element().is_some_and(|element| !self.is_variable(element)),
        };
        value.is_pure() && !value.any(&is_harmful)
    }

    /// Whether it is a fixed element of an array of the lane's own.
    fn is_variable(&self, element: &Element) -> bool {
        let buffer = &self.function.buffers[element.buffer];
        let is_within = |(at, length): (&Index, &i128)| matches!(at, Index::Const(at) if (0..*length).contains(at));
        buffer.space == Space::Private
            && !buffer.is_per_point
            && element.in_range.is_none()
            && element.subscripts.iter().zip(&buffer.dims).all(is_within)
    }
}

fn overflow_test(op: Op) -> Option<Op> {
    match op {
        Op::Add => Some(Op::AddOverflows),
        Op::Sub => Some(Op::SubOverflows),
        Op::Mul => Some(Op::MulOverflows),
        _ => None,
    }
}

fn no_overflow(op: Op, args: &[Expr]) -> Stmt {
    let op = overflow_test(op).expect("it has a test");
    Stmt::Check(Expr::op(Op::Not, [Expr::Op { op, args: args.into(), ty: Scalar::Bool }], Scalar::Bool))
}
