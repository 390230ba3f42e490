//! ndarray's `sum`, `sum_axis` and `dot`. The crate adds in an order of its own, which depends on the machine.

use crate::ir::{CheckKind, Op};
use crate::lower::language::emit::{integer, size, truth};
use crate::lower::language::value::{Number, Place, Value};
use crate::lower::language::{Lowerer, Result};

type Term<'b, This> = &'b mut dyn FnMut(&mut This, &[Number]) -> Result<Number>;

impl Lowerer<'_> {
    pub(super) fn summing_method(&mut self, base: Place, name: &str, args: &[Value]) -> Result<Option<Value>> {
        let extents = self.grid_extents(&base)?;
        let first = self.apart(|this| this.number_at(&base, &vec![size(0); extents.len()]))?.1;
        let Some(zero) = first.map(|first| integer(first.ty, 0).typed(&first.rust_type())) else { return Ok(None) };
        // Even a sum of signed integers may overflow in one order and not in another.
        if (zero.ty.is_float() || zero.ty.is_signed()) && !self.may_reassociate() {
            return self.unsupported(format!(
                "ndarray's `{name}` without `#![reassociate]`, since that adds in an order of its own"
            ));
        }
        Ok(Some(match (name, args) {
            ("sum", []) => self.total(&zero, &extents, &mut |this, index| this.number_at(&base, index))?.into(),
            ("sum_axis", [axis]) if extents.len() > 1 => {
                let rows = self.axis(axis, &base).and_then(|axis| self.along(&base, axis))?;
                let extents = self.grid_extents(&rows)?;
                let memory = self.tabulated(&extents[1..], &mut |this, index| {
                    this.total(&zero, &extents[..1], &mut |this, at| this.number_at(&rows, &[at, index].concat()))
                        .map(Value::Number)
                })?;
                let is_row_major = if extents.len() == 2 { truth(true) } else { self.is_in_row_order(&base)? };
                self.owned_array(memory, &is_row_major)
            }
            ("dot", [other]) if self.is_array(other)? => {
                let other = self.dereferenced(Place::Fixed(other.clone()))?;
                self.dot(&base, &other, &zero)?
            }
            _ => return Ok(None),
        }))
    }

    fn dot(&mut self, left: &Place, right: &Place, zero: &Number) -> Result<Value> {
        let (mut rows, mut columns) = (self.grid_extents(left)?, self.grid_extents(right)?);
        let (inner, other) = (rows.split_off(rows.len() - 1), columns.remove(0));
        self.check_that(&inner[0], Op::Eq, &other, CheckKind::Assertion);
        let mut element = |this: &mut Self, index: &[Number]| {
            let (row, column) = index.split_at(rows.len());
            let mut term = |this: &mut Self, at: &[Number]| {
                let (own, other) =
                    (this.number_at(left, &[row, at].concat())?, this.number_at(right, &[at, column].concat())?);
                Ok(this.apply(Op::Mul, &own, &other))
            };
            this.total(zero, &inner, &mut term).map(Value::Number)
        };
        let shape = [&rows[..], &columns].concat();
        if shape.is_empty() {
            return element(self, &[]);
        }
        let memory = self.tabulated(&shape, &mut element)?;
        // A product of matrices is column-major if the rows of both lie one element apart.
        let is_row_major = if shape.len() == 1 {
            truth(true)
        } else {
            let (own, other) = (self.is_in_row_order(left)?, self.is_in_row_order(right)?);
            self.apply(Op::Or, &own, &other)
        };
        Ok(self.owned_array(memory, &is_row_major))
    }

    fn number_at(&mut self, grid: &Place, index: &[Number]) -> Result<Number> {
        let cell = index.iter().try_fold(grid.clone(), |row, at| self.element(row, at))?;
        self.read(&cell).and_then(|value| self.number(value))
    }

    fn total(&mut self, zero: &Number, extents: &[Number], term: Term<'_, Self>) -> Result<Number> {
        let total = self.new_variable("iter_total", zero);
        self.for_each_index(extents, &[], &mut |this, index| {
            term(this, index).map(|term| drop(this.update(total, Op::Add, &term)))
        })?;
        Ok(self.get(total))
    }
}
