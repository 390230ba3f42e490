//! Loads, stores and atomics: between registers and the checked bytes of `spaces`.

use super::LaneFault;
use super::spaces::Request;
use super::warp::Step;
use crate::alu::{self, FloatMode, FloatOp, Operation};
use crate::ir::{Address, AtomicOp, Format, Int, LANES, Mask, Operand, Register, Space, Vector, lanes_of};
use crate::memory::{AccessKind, Buffer};

/// Evaluates `$body` with the constant `$width` set to `$bytes`, so that each width gets code of its own.
macro_rules! with_width {
    ($bytes:expr, $width:ident => $body:expr) => {
        with_width!($bytes, $width => $body, 1 2 4 8 16)
    };
    ($bytes:expr, $width:ident => $body:expr, $($known:literal)*) => {
        match $bytes {
            $($known => {
                const $width: usize = $known;
                $body
            })*
            bytes => unreachable!("an access of {bytes} bytes"),
        }
    };
}

type Values = [u128; LANES];

impl Step<'_, '_> {
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        address: &Address,
        vector: Vector,
        kind: AccessKind,
        results: &[Register; 4],
        lanes: Mask,
    ) -> Result<(), LaneFault> {
        self.for_each_space(
            address,
            kind,
            vector.bytes(),
            lanes,
            #[inline(always)]
            |step, space, lanes| match (space, kind) {
                (Space::Shared, AccessKind::Read) if vector.count > 1 => {
                    step.fetch_shared_vector(vector.bytes(), lanes)
                }
                _ => step.fetch(space, kind, vector.bytes(), lanes),
            },
        )?;
        let (values, element) = (&self.scratch.values, vector.element);
        self.registers.write(results[0], lanes, |lane| element.extend(values[lane] as u64));
        for index in 1..vector.count {
            let part = |lane: usize| element.extend((values[lane] >> (index * element.bits)) as u64);
            self.registers.write(results[usize::from(index)], lanes, part);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store(
        &mut self,
        address: &Address,
        vector: Vector,
        parts: &[Operand; 4],
        lanes: Mask,
    ) -> Result<(), LaneFault> {
        let (values, element) = (&mut self.scratch.values, vector.element);
        let first = self.registers.read(parts[0]);
        lanes_of(lanes).for_each(|lane| values[lane] = (first[lane] & element.mask()).into());
        for index in 1..vector.count {
            let part = self.registers.read(parts[usize::from(index)]);
            for lane in lanes_of(lanes) {
                values[lane] |= u128::from(part[lane] & element.mask()) << (index * element.bits);
            }
        }
        self.for_each_space(
            address,
            AccessKind::Write,
            vector.bytes(),
            lanes,
            #[inline(always)]
            |step, space, lanes| step.deposit(space, vector.bytes(), lanes),
        )
    }

    pub(super) fn atomic(
        &mut self,
        address: &Address,
        width: Int,
        op: AtomicOp,
        result: Register,
        operands: [Operand; 2],
        lanes: Mask,
    ) -> Result<(), LaneFault> {
        let [first, second] = operands.map(|operand| *self.registers.read(operand));
        let (kind, bytes) = (AccessKind::Atomic, usize::from(width.bits / 8));
        self.for_each_space(address, kind, bytes, lanes, |step, space, lanes| {
            with_width!(bytes, WIDTH => step.visit::<WIDTH>(space, kind, lanes, |buffer, at, lane, values| {
                values[lane] = buffer.load::<WIDTH>(at)?;
                let new = updated(op, space, values[lane] as u64, first[lane] & width.mask(), second[lane]);
                buffer.store::<WIDTH>(at, new.into());
                Some(())
            }), 2 4 8)
        })?;
        self.registers.write(result, lanes, |lane| self.scratch.values[lane] as u64);
        Ok(())
    }

    /// Puts the lanes' addresses in the scratch, and counts and performs a request for each space that they lie in.
    #[inline(always)]
    pub(super) fn for_each_space(
        &mut self,
        address: &Address,
        kind: AccessKind,
        bytes: usize,
        mut lanes: Mask,
        mut perform: impl FnMut(&mut Self, Space, Mask) -> Result<(), LaneFault>,
    ) -> Result<(), LaneFault> {
        while lanes != 0 {
            let base = self.registers.read(address.base);
            let address_of = |lane: usize| base[lane].wrapping_add_signed(address.offset);
            let (space, group) = address.space.map_or_else(|| first_space(address_of, lanes), |space| (space, lanes));
            let significant = if space.window().is_some() { u32::MAX.into() } else { u64::MAX };
            lanes_of(group).for_each(|lane| self.scratch.addresses[lane] = address_of(lane) & significant);
            self.context.counters.request(space, kind, bytes, &self.scratch.addresses, group);
            perform(self, space, group)?;
            lanes &= !group;
        }
        Ok(())
    }

    /// Loads the scratch's values from its addresses.
    #[inline(always)]
    pub(super) fn fetch(&mut self, space: Space, kind: AccessKind, bytes: usize, lanes: Mask) -> Result<(), LaneFault> {
        with_width!(bytes, WIDTH => match kind {
            // Nearly all loads are plain, and their checks are shorter where that is a constant.
            AccessKind::Read => self.visit::<WIDTH>(space, AccessKind::Read, lanes, read::<WIDTH>),
            _ => self.visit::<WIDTH>(space, AccessKind::Poll, lanes, read::<WIDTH>),
        })
    }

    /// NVRTC joins neighbouring loads of a tile into one, which may take in the tile's padding.
    #[inline(always)]
    fn fetch_shared_vector(&mut self, bytes: usize, lanes: Mask) -> Result<(), LaneFault> {
        with_width!(bytes, WIDTH => self.visit::<WIDTH>(Space::Shared, AccessKind::Read, lanes, |buffer, at, lane, values| {
            values[lane] = buffer.load::<WIDTH>(at).or_else(|| buffer.load_partly_written::<WIDTH>(at))?;
            Some(())
        }), 2 4 8 16)
    }

    /// Stores the scratch's values at its addresses.
    #[inline(always)]
    pub(super) fn deposit(&mut self, space: Space, bytes: usize, lanes: Mask) -> Result<(), LaneFault> {
        with_width!(bytes, WIDTH => self.visit::<WIDTH>(space, AccessKind::Write, lanes, |buffer, at, lane, values| {
            buffer.store::<WIDTH>(at, values[lane]);
            Some(())
        }))
    }

    /// Counts as a store at the scratch's addresses, but leaves bytes that may not be read.
    pub(super) fn invalidate(&mut self, space: Space, bytes: usize, lanes: Mask) -> Result<(), LaneFault> {
        with_width!(bytes, WIDTH => self.visit::<WIDTH>(space, AccessKind::Write, lanes, |buffer, at, _, _| {
            buffer.mark_unwritten(at..at + WIDTH);
            Some(())
        }), 4 8 16)
    }

    #[inline(always)]
    fn visit<const WIDTH: usize>(
        &mut self,
        space: Space,
        kind: AccessKind,
        lanes: Mask,
        mut touch: impl FnMut(&mut Buffer, usize, usize, &mut Values) -> Option<()>,
    ) -> Result<(), LaneFault> {
        let (addresses, values) = (&self.scratch.addresses, &mut self.scratch.values);
        let request = Request { space, kind, warp: self.warp, lanes, addresses, local: self.local };
        self.context.spaces.visit::<WIDTH>(request, |buffer, offset, lane| touch(buffer, offset, lane, values))
    }
}

#[inline(always)]
fn read<const WIDTH: usize>(buffer: &mut Buffer, offset: usize, lane: usize, values: &mut Values) -> Option<()> {
    buffer.load::<WIDTH>(offset).map(|value| values[lane] = value)
}

/// The space of the first lane's generic address, and all lanes whose addresses lie in it.
fn first_space(address_of: impl Fn(usize) -> u64, lanes: Mask) -> (Space, Mask) {
    let space_of = |lane| Space::of_generic(address_of(lane));
    let space = space_of(lanes.trailing_zeros() as usize);
    (space, lanes_of(lanes).map(|lane| Mask::from(space_of(lane) == space) << lane).sum())
}

fn updated(op: AtomicOp, space: Space, old: u64, operand: u64, replacement: u64) -> u64 {
    match op {
        AtomicOp::Apply(operation) => alu::combine(&operation, old, operand),
        AtomicOp::AddF32 => {
            let mode = FloatMode { flush: space == Space::Global, ..FloatMode::plain(Format::F32) };
            alu::combine(&Operation::Float(FloatOp::Add, mode), old, operand)
        }
        AtomicOp::Exchange => operand,
        AtomicOp::CompareAndSwap if old == operand => replacement,
        AtomicOp::CompareAndSwap => old,
        AtomicOp::Increment if old >= operand => 0,
        AtomicOp::Increment => old + 1,
        AtomicOp::Decrement if old == 0 || old > operand => operand,
        AtomicOp::Decrement => old - 1,
    }
}
