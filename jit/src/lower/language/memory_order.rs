//! The order of an ndarray's elements in memory, which a program can see and which moves with the array.
//!
//! A region assigns or swaps whole arrays by copying their elements, so the two must have one order already.

use super::emit::size;
use super::value::{Number, Place, Value};
use super::{Lowerer, Result};
use crate::capture::{Capture, View};
use crate::input::Flavour;
use crate::ir::{CheckKind, Op, Operand, Scalar, Storage};

impl Lowerer<'_> {
    /// As [`View::Order`] gives it; scattered too where it is not known. `None` for anything but an ndarray.
    pub fn memory_order(&mut self, place: &Place) -> Result<Option<Number>> {
        let memory = match place {
            _ if self.as_grid(place).is_none_or(|grid| grid.flavour != Flavour::Ndarray) => return Ok(None),
            Place::Either(condition, both) => {
                let [first, second] = [self.memory_order(&both[0])?, self.memory_order(&both[1])?];
                return Ok(first.zip(second).map(|(first, second)| self.select(condition, &first, &second)));
            }
            Place::Grid(_, memory) => memory,
            _ => return Ok(Some(size(View::SCATTERED))),
        };
        let whole = match self.region.buffers[memory.buffer].storage {
            Storage::Local => memory.order.clone().unwrap_or(size(View::SCATTERED)),
            Storage::Capture(capture) => {
                let Capture { name, path, .. } = self.captures[capture].clone();
                Number::new(Operand::Length(self.new_capture(&name, &path, View::Order)), Scalar::U64)
            }
        };
        // A row of a row-major array is row-major too.
        Ok(Some(if memory.index.is_empty() { whole } else { self.apply(Op::Min, &whole, &size(View::SCATTERED)) }))
    }

    /// `array.to_owned()`, which unlike `clone` closes the gaps of a scattered array.
    pub fn owned_copy(&mut self, array: Place) -> Result<Value> {
        let is_known = matches!(&array, Place::Grid(_, memory) if memory.index.is_empty() && memory.order.is_none());
        let mut copy = self.duplicate(array)?;
        if let Value::Stored(grid) = &mut copy
            && let Place::Grid(_, memory) = &mut **grid
            && let Some(order) = memory.order.as_mut().filter(|_| is_known)
        {
            let is_scattered = self.test(Op::Eq, order, &size(View::SCATTERED));
            *order = self.select(&is_scattered, &size(View::ROW_MAJOR), order);
        }
        Ok(copy)
    }

    /// Does nothing unless both places hold ndarrays.
    pub(super) fn check_same_order(&mut self, first: &Place, second: &Place) -> Result<()> {
        let (first, second) = (self.dereferenced(first.clone())?, self.dereferenced(second.clone())?);
        if let (Some(first), Some(second)) = (self.memory_order(&first)?, self.memory_order(&second)?) {
            self.check_that(&first, Op::Eq, &second, CheckKind::Assumption);
            self.check_that(&first, Op::Ne, &size(View::SCATTERED), CheckKind::Assumption);
        }
        Ok(())
    }
}
