//! A warp's registers.

use crate::alu::{self, Operation};
use crate::ir::{Mask, Operand, Register, Row, lanes_of};

/// With more lanes than this, it is quicker to compute all 32 and keep the wanted ones.
const FEW_LANES: u32 = 4;

pub struct Registers<'a> {
    pub rows: &'a mut [Row],
    pub constants: &'a [Row],
}

impl Registers<'_> {
    #[inline(always)]
    pub fn read(&self, operand: Operand) -> &Row {
        match operand {
            Operand::Register(register) => &self.rows[register.0 as usize],
            Operand::Constant(constant) => &self.constants[constant.0 as usize],
        }
    }

    #[inline(always)]
    pub fn write(&mut self, register: Register, lanes: Mask, mut value: impl FnMut(usize) -> u64) {
        let row = &mut self.rows[register.0 as usize];
        if lanes == Mask::MAX {
            row.iter_mut().enumerate().for_each(|(lane, slot)| *slot = value(lane));
        } else {
            lanes_of(lanes).for_each(|lane| row[lane] = value(lane));
        }
    }

    pub fn broadcast(&mut self, register: Register, from_lane: usize) {
        let row = &mut self.rows[register.0 as usize];
        let value = row[from_lane];
        row.fill(value);
    }

    /// Those of `lanes` in which the predicate holds.
    #[inline(always)]
    pub fn holding(&self, predicate: Operand, lanes: Mask) -> Mask {
        let row = self.read(predicate);
        let bit = |lane: usize| (row[lane] as Mask & 1) << lane;
        if lanes == Mask::MAX { (0..row.len()).map(bit).sum() } else { lanes_of(lanes).map(bit).sum() }
    }

    #[inline(always)]
    pub fn compute(
        &mut self,
        operation: &Operation,
        result: Register,
        sources: &[Operand; 4],
        lanes: Mask,
        scratch: &mut Row,
    ) {
        let [a, b, c, d] = *sources;
        if lanes.is_power_of_two() || lanes.count_ones() <= FEW_LANES {
            for lane in lanes_of(lanes) {
                let values = [self.read(a)[lane], self.read(b)[lane], self.read(c)[lane], self.read(d)[lane]];
                self.rows[result.0 as usize][lane] = alu::evaluate_lane(operation, values);
            }
        } else {
            alu::evaluate(operation, [self.read(a), self.read(b), self.read(c), self.read(d)], scratch);
            self.write(result, lanes, |lane| scratch[lane]);
        }
    }
}
