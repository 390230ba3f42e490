//! Writes instructions for the rewrites of a region.

use super::{ArrayId, CheckKind, Const, Element, For, Inst, Op, Operand, Region, Scalar, VarId};
use offload_descriptor::SpanId;

pub struct Writer<'a> {
    pub region: &'a mut Region,
    /// What reports blame for the new instructions.
    pub span: SpanId,
    pub code: Vec<Inst>,
}

impl From<VarId> for Operand {
    fn from(var: VarId) -> Self {
        Self::Var(var)
    }
}

impl From<bool> for Operand {
    fn from(value: bool) -> Self {
        Self::Const(value.into())
    }
}

impl<'a> Writer<'a> {
    pub fn new(region: &'a mut Region, span: SpanId) -> Self {
        Self { region, span, code: Vec::new() }
    }

    pub fn op(&mut self, op: Op, args: &[&Operand], ty: Scalar, checked: bool) -> Operand {
        let (var, args) = (self.region.new_var("", ty), args.iter().map(|&arg| arg.clone()).collect());
        self.code.push(Inst::Set { var, op, args, checked, span: self.span });
        var.into()
    }

    /// An operation on two values of one type, which fails where Rust's may panic.
    pub fn exact(&mut self, op: Op, x: &Operand, y: &Operand) -> Operand {
        let ty = self.region.type_of(x);
        match (op, y) {
            (Op::Add | Op::Sub, Operand::Const(zero)) if ty.is_integer() && zero.bits() == 0 => x.clone(),
            (Op::Mul | Op::Div, Operand::Const(one)) if ty.is_integer() && one.bits() == 1 => x.clone(),
            _ => self.op(op, &[x, y], ty, op.may_panic(ty)),
        }
    }

    pub fn wrapping(&mut self, op: Op, x: &Operand, y: &Operand) -> Operand {
        self.op(op, &[x, y], self.region.type_of(x), false)
    }

    pub fn test(&mut self, op: Op, x: &Operand, y: &Operand) -> Operand {
        self.op(op, &[x, y], Scalar::Bool, false)
    }

    pub fn not(&mut self, x: &Operand) -> Operand {
        self.op(Op::Not, &[x], Scalar::Bool, false)
    }

    pub fn select(&mut self, condition: &Operand, then: &Operand, otherwise: &Operand) -> Operand {
        self.op(Op::Select, &[condition, then, otherwise], self.region.type_of(then), false)
    }

    /// The same integer in another type, which it must fit.
    pub fn convert(&mut self, x: &Operand, ty: Scalar) -> Operand {
        match x {
            _ if self.region.type_of(x) == ty => x.clone(),
            Operand::Const(value) if ty.holds(value.as_integer()) => Operand::integer(ty, value.as_integer()),
            _ => self.op(Op::Cast, &[x], ty, true),
        }
    }

    /// `as`.
    pub fn cast(&mut self, x: &Operand, ty: Scalar) -> Operand {
        if self.region.type_of(x) == ty { x.clone() } else { self.op(Op::Cast, &[x], ty, false) }
    }

    /// `x - y` as a `u64`, or zero if that is negative.
    pub fn excess(&mut self, x: &Operand, y: &Operand) -> Operand {
        let wide = self.region.type_of(x).widest();
        let (x, y) = (self.convert(x, wide), self.convert(y, wide));
        let larger = if y == Operand::size(0) { x } else { self.exact(Op::Max, &x, &y) };
        let difference = self.exact(Op::Sub, &larger, &y);
        self.convert(&difference, Scalar::U64)
    }

    /// `x / y` for sizes, rounded up.
    pub fn quotient_up(&mut self, x: &Operand, y: &Operand) -> Operand {
        let slack = match y {
            Operand::Const(y) if y.bits() > 0 => Operand::size(y.bits() - 1),
            _ => self.exact(Op::Sub, y, &Operand::size(1)),
        };
        let rounded = self.exact(Op::Add, x, &slack);
        self.exact(Op::Div, &rounded, y)
    }

    /// What a variable holds now.
    pub fn get(&mut self, var: VarId) -> Operand {
        self.op(Op::Copy, &[&var.into()], self.region.vars[var].ty, false)
    }

    pub fn set(&mut self, var: VarId, value: &Operand) {
        self.code.push(Inst::Set { var, op: Op::Copy, args: vec![value.clone()], checked: false, span: self.span });
    }

    pub fn new_variable(&mut self, name: &str, value: &Operand) -> VarId {
        let var = self.region.new_var(name, self.region.type_of(value));
        self.set(var, value);
        var
    }

    /// `var = op(var, value)`, in the form of a reduction.
    pub fn update(&mut self, var: VarId, op: Op, value: &Operand) {
        let before = self.get(var);
        let after = self.wrapping(op, &before, value);
        self.set(var, &after);
    }

    pub fn element(&self, array: ArrayId, index: &[Operand]) -> Element {
        Element { array, index: index.to_vec(), span: self.span, access: None }
    }

    pub fn load(&mut self, array: ArrayId, index: &[Operand]) -> Operand {
        let var = self.region.new_var("", self.region.arrays[array].ty);
        self.code.push(Inst::Load { var, from: self.element(array, index) });
        var.into()
    }

    pub fn store(&mut self, array: ArrayId, index: &[Operand], value: &Operand) {
        self.code.push(Inst::Store { to: self.element(array, index), value: value.clone() });
    }

    /// Something that the rewrite relies on.
    pub fn assume(&mut self, holds: &Operand) {
        self.code.push(Inst::Check { holds: holds.clone(), kind: CheckKind::Assumption, span: self.span });
    }

    /// The instructions that `write` emits, apart from the current ones.
    pub fn apart(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Inst> {
        let outer = std::mem::take(&mut self.code);
        write(self);
        std::mem::replace(&mut self.code, outer)
    }

    pub fn branch(&mut self, condition: &Operand, then: Vec<Inst>, otherwise: Vec<Inst>) {
        self.code.push(Inst::If { condition: condition.clone(), then, otherwise });
    }

    pub fn when(&mut self, condition: &Operand, then: impl FnOnce(&mut Self)) {
        let then = self.apart(then);
        self.branch(condition, then, Vec::new());
    }

    /// `for at in 0..count`, with a counter of this name.
    pub fn count_to(&mut self, name: &str, count: &Operand, body: impl FnOnce(&mut Self, &Operand)) -> &mut For {
        let counter = self.region.new_var(name, Scalar::U64);
        let body = self.apart(|this| body(this, &counter.into()));
        let repeat = For {
            counter,
            start: Operand::size(0),
            end: count.clone(),
            inclusive: false,
            reversed: false,
            body,
            independence: None,
            until: None,
            span: self.span,
            context: None,
        };
        self.code.push(Inst::For(repeat.into()));
        match self.code.last_mut() {
            Some(Inst::For(repeat)) => repeat,
            _ => unreachable!("the loop has just been added"),
        }
    }

    /// Loops over all subscripts of an array.
    pub fn for_each_index(&mut self, array: ArrayId, visit: &dyn Fn(&mut Self, &[Operand])) {
        self.for_each_index_within(&self.region.extents_of(array), &[], visit);
    }

    fn for_each_index_within(&mut self, extents: &[Operand], index: &[Operand], visit: &dyn Fn(&mut Self, &[Operand])) {
        let Some((extent, inner)) = extents.split_first() else { return visit(self, index) };
        self.count_to("", extent, |this, at| {
            this.for_each_index_within(inner, &[index, std::slice::from_ref(at)].concat(), visit);
        });
    }

    /// A local array of zeros, with the shape of another.
    pub fn zeroed_like(&mut self, model: ArrayId, purpose: &str, ty: Scalar) -> ArrayId {
        let name = format!("{}_{purpose}", self.region.arrays[model].name);
        let array = self.region.new_local_array(&name, ty, self.region.extents_of(model));
        self.for_each_index(array, &|this, index| this.store(array, index, &Operand::Const(Const::zero(ty))));
        array
    }

    /// How many iterations a loop has.
    pub fn trips(&mut self, repeat: &For) -> Operand {
        let wide = self.region.type_of(&repeat.end).widest();
        let end = self.convert(&repeat.end, wide);
        let end = self.exact(Op::Add, &end, &Operand::integer(wide, repeat.inclusive.into()));
        self.excess(&end, &repeat.start)
    }

    /// How many iterations of a loop come before the one with this value of its counter.
    pub fn position(&mut self, repeat: &For, counter: &Operand) -> Operand {
        let wide = self.region.type_of(counter).widest();
        let counter = self.convert(counter, wide);
        let first = self.first_value(repeat);
        let (larger, smaller) = if repeat.reversed { (first, counter) } else { (counter, first) };
        let position = self.exact(Op::Sub, &larger, &smaller);
        self.convert(&position, Scalar::U64)
    }

    /// The value of a loop's counter after so many iterations.
    pub fn counter_at(&mut self, repeat: &For, position: &Operand) -> Operand {
        let ty = self.region.vars[repeat.counter].ty;
        let (first, position) = (self.first_value(repeat), self.convert(position, ty.widest()));
        let value = match repeat.reversed {
            true => self.exact(Op::Sub, &first, &position),
            false => self.exact(Op::Add, &position, &first),
        };
        self.convert(&value, ty)
    }

    /// Of the counter of a loop that runs, in 64 bits.
    fn first_value(&mut self, repeat: &For) -> Operand {
        let wide = self.region.vars[repeat.counter].ty.widest();
        if !repeat.reversed {
            return self.convert(&repeat.start, wide);
        }
        let end = self.convert(&repeat.end, wide);
        self.exact(Op::Sub, &end, &Operand::integer(wide, (!repeat.inclusive).into()))
    }
}
