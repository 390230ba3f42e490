//! Confirms that a region keeps the rules that the symbolic pass, and all that follows it, rely on.

use crate::ir::{self, ArrayId, Element, For, Independence, Inst, LabelId, Op, Operand, Region, Scalar, VarId};
use std::collections::BTreeMap;

/// A broken rule. Arrays and variables go by the user's names.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("{what} is a `{found}`, not a `{expected}`")]
    Type { what: &'static str, expected: Scalar, found: Scalar },
    #[error("`{op}` cannot make a `{result}` of {operands:?}")]
    Operation { op: Op, operands: Vec<Scalar>, result: Scalar },
    #[error("`{0}` is checked, but cannot fail on these types")]
    NeedlessCheck(Op),
    #[error("`{array}` has {expected} dimensions, but gets {found} subscripts")]
    Rank { array: String, expected: usize, found: usize },
    #[error("`{0}` does not lie within an element of its buffer")]
    Layout(String),
    #[error("a `break` lies outside its block")]
    StrayBreak,
    #[error("the loop over `{0}` sets its own counter or bounds")]
    CounterIsSet(String),
    #[error("a loop is said to be verified in `{0}`, but touches an element of it that it has not claimed")]
    Unclaimed(String),
    #[error("the region holds something that only the symbolic pass makes")]
    Symbolic,
}

impl Region {
    /// For a region as the lowering leaves it.
    pub fn verify(&self) -> Result<(), Fault> {
        let mut verifier = Verifier {
            region: self,
            labels: Vec::new(),
            verified: Vec::new(),
            claims: BTreeMap::new(),
            granted: Vec::new(),
        };
        for extent in self.buffers.iter().flat_map(|buffer| &buffer.extents) {
            verifier.expect("an extent", extent, Scalar::U64)?;
        }
        for array in self.arrays.indices() {
            verifier.layout(array)?;
        }
        verifier.body(&self.body)
    }
}

struct Verifier<'a> {
    region: &'a Region,
    /// Of the blocks around the current instruction.
    labels: Vec<LabelId>,
    /// The arrays in which the loops around the current instruction are verified.
    verified: Vec<ArrayId>,
    /// The subscripts of each claim so far, by the variable that says whether it was granted.
    claims: BTreeMap<VarId, &'a [Operand]>,
    /// The subscripts of the claims that must have been granted for the current instruction to run.
    granted: Vec<&'a [Operand]>,
}

impl<'a> Verifier<'a> {
    /// The arrays of a local buffer get memory of their own, so only those of a capture must fit.
    fn layout(&self, id: ArrayId) -> Result<(), Fault> {
        let array = &self.region.arrays[id];
        if self.region.is_local(id) || array.inner.iter().any(|dim| dim.length == 0) {
            return Ok(());
        }
        let last: u64 = array.inner.iter().map(|dim| (dim.length - 1) * dim.stride_bytes).sum();
        if array.offset + last + array.ty.bytes() > self.region.buffers[array.buffer].element_bytes {
            return Err(Fault::Layout(array.name.clone()));
        }
        Ok(())
    }

    fn body(&mut self, body: &'a [Inst]) -> Result<(), Fault> {
        body.iter().try_for_each(|inst| self.instruction(inst))
    }

    fn instruction(&mut self, inst: &'a Inst) -> Result<(), Fault> {
        match inst {
            Inst::Set { var, op, args, checked, .. } => self.operation(*var, *op, args, *checked),
            Inst::Load { var, from } => self.expect("a loaded variable", &Operand::Var(*var), self.element(from)?),
            Inst::Store { to, value } => self.expect("a stored value", value, self.element(to)?),
            Inst::Check { holds, .. } => self.expect("a checked condition", holds, Scalar::Bool),
            Inst::Claim { granted, shadow, owner, .. } => {
                self.claims.insert(*granted, &shadow.index);
                same("a shadow", Scalar::U64, self.element(shadow)?)?;
                self.expect("the owner of a claim", owner, Scalar::U64)?;
                self.expect("the result of a claim", &Operand::Var(*granted), Scalar::Bool)
            }
            Inst::If { condition, then, otherwise } => {
                self.expect("a condition", condition, Scalar::Bool)?;
                let outside = self.granted.len();
                self.granted.extend(condition.as_var().and_then(|var| self.claims.get(&var)));
                self.body(then)?;
                self.granted.truncate(outside);
                self.body(otherwise)
            }
            Inst::For(repeat) => self.for_loop(repeat),
            Inst::Loop { body, .. } => self.body(body),
            Inst::Block { label, body } => {
                self.labels.push(*label);
                self.body(body)?;
                self.labels.pop();
                Ok(())
            }
            Inst::Break(label) if self.labels.contains(label) => Ok(()),
            Inst::Break(_) => Err(Fault::StrayBreak),
        }
    }

    fn operation(&self, var: VarId, op: Op, args: &[Operand], checked: bool) -> Result<(), Fault> {
        let result = self.region.vars[var].ty;
        let operands = args.iter().map(|arg| self.type_of(arg)).collect::<Result<Vec<_>, _>>()?;
        if !op.accepts(&operands, result) {
            return Err(Fault::Operation { op, operands, result });
        }
        if checked && !op.can_be_checked(operands[0], result) {
            return Err(Fault::NeedlessCheck(op));
        }
        Ok(())
    }

    fn for_loop(&mut self, repeat: &'a For) -> Result<(), Fault> {
        if repeat.context.is_some() {
            return Err(Fault::Symbolic);
        }
        let counter = &self.region.vars[repeat.counter];
        self.expect("the start of a loop", &repeat.start, counter.ty)?;
        self.expect("the end of a loop", &repeat.end, counter.ty)?;
        if let Some(found) = repeat.until {
            self.expect("what ends a search", &Operand::Var(found), Scalar::Bool)?;
        }
        let fixed = [Some(repeat.counter), repeat.start.as_var(), repeat.end.as_var()];
        if ir::any(&repeat.body, &|inst| inst.defines().is_some() && fixed.contains(&inst.defines())) {
            return Err(Fault::CounterIsSet(counter.name.clone()));
        }
        let outside = self.verified.len();
        if let Some(Independence::Verified(arrays)) = &repeat.independence {
            self.verified.extend(arrays);
        }
        self.body(&repeat.body)?;
        self.verified.truncate(outside);
        Ok(())
    }

    /// Returns the element's type.
    fn element(&self, element: &Element) -> Result<Scalar, Fault> {
        let array = &self.region.arrays[element.array];
        let expected = self.region.extents_of(element.array).len();
        if element.access.is_some() {
            return Err(Fault::Symbolic);
        }
        if element.index.len() != expected {
            return Err(Fault::Rank { array: array.name.clone(), expected, found: element.index.len() });
        }
        for subscript in &element.index {
            self.expect("a subscript", subscript, Scalar::U64)?;
        }
        if self.verified.contains(&element.array) && !self.granted.contains(&&element.index[..]) {
            return Err(Fault::Unclaimed(array.name.clone()));
        }
        Ok(array.ty)
    }

    fn expect(&self, what: &'static str, operand: &Operand, expected: Scalar) -> Result<(), Fault> {
        same(what, expected, self.type_of(operand)?)
    }

    fn type_of(&self, operand: &Operand) -> Result<Scalar, Fault> {
        match operand {
            Operand::Const(value) => Ok(value.ty),
            Operand::Var(var) => Ok(self.region.vars[*var].ty),
            Operand::Length(_) => Ok(Scalar::U64),
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => Err(Fault::Symbolic),
        }
    }
}

fn same(what: &'static str, expected: Scalar, found: Scalar) -> Result<(), Fault> {
    if expected == found { Ok(()) } else { Err(Fault::Type { what, expected, found }) }
}
