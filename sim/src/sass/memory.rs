//! Loads, stores, atomics and asynchronous copies.

use super::syntax::{Source, Value, integer, is_predicate};
use super::{Decoded, Decoder, Unknown, require};
use crate::alu::{Comparison, FloatMode, FloatOp, IntOp, Operation};
use crate::cubin::INSTRUCTION_BYTES;
use crate::ir::{Address, AtomicOp, Format, Int, Op, Operand, Register, Space, Vector};
use crate::memory::AccessKind;

const WORD: Vector = Vector { element: Int::U32, count: 1 };
const SCOPES: &[&str] = &["CTA", "SM", "GPU", "SYS"];
/// Accesses happen one at a time, so no cache can change a value. `E` says that the address has 64 bits.
const CACHE_HINTS: &[&str] =
    &["E", "CONSTANT", "BYPASS", "EF", "EL", "LU", "EU", "NA", "LTC64B", "LTC128B", "LTC256B", "PRIVATE"];
/// The loop in which the assembler builds an atomic from `ATOMS.CAST` has at most this many instructions.
const LONGEST_SWAP_LOOP: usize = 16;

impl Decoder<'_> {
    fn space(&self) -> Option<Space> {
        match self.current.opcode.name {
            "LDS" | "STS" | "ATOMS" => Some(Space::Shared),
            "LDL" | "STL" => Some(Space::Local),
            "LD" | "ST" | "ATOM" | "RED" | "QSPC" => None,
            _ => Some(Space::Global),
        }
    }

    /// Strikes off the hints, and tells whether the access is volatile or atomic.
    fn is_strong(&mut self) -> bool {
        self.current.opcode.take_any(CACHE_HINTS);
        self.current.opcode.take_any(SCOPES);
        self.take("STRONG")
    }

    fn vector(&mut self) -> Vector {
        match self.choice(&[("32", 1), ("64", 2), ("128", 4)]) {
            Some(count) => Vector { count, ..WORD },
            None => self.integer_type().map_or(WORD, |element| Vector { element, count: 1 }),
        }
    }

    /// From text such as `desc[UR4][R2.64+0x8]` or `[R0+UR4]`.
    fn address(&mut self, text: &str, space: Option<Space>) -> Decoded<Address> {
        let inside = text.rsplit_once('[').and_then(|(_, inside)| inside.strip_suffix(']')).ok_or(Unknown)?;
        let is_wide = matches!(space, None | Some(Space::Global));
        self.sum_of_parts(inside, is_wide).map(|(base, offset)| Address { space, base, offset })
    }

    /// The sum of the registers in an address, and that of its numbers.
    fn sum_of_parts(&mut self, text: &str, is_wide: bool) -> Decoded<(Operand, i64)> {
        let (mut base, mut offset) = (None, 0);
        for part in text.split('+') {
            let source = Source::parse(part)?;
            let value = match (source.value, source.suffix) {
                (Value::Integer(number), _) => {
                    offset += number;
                    continue;
                }
                (value, None | Some("64")) if is_wide => self.pair_of(value)?,
                (value, None) => self.word_of(value, 0)?,
                (value, Some("U32")) => {
                    let word = self.word_of(value, 0)?;
                    self.with_constant(IntOp::And, Int::U64, word, u32::MAX.into())
                }
                _ => return Err(Unknown),
            };
            base = Some(base.map_or(value, |earlier| self.on_pairs(IntOp::Add, &[earlier, value])));
        }
        Ok((base.unwrap_or_else(|| self.constant(0)), offset))
    }

    fn emit_load(&mut self, destination: &str, address: Address, vector: Vector, kind: AccessKind) -> Decoded {
        let mut results = [Register(0); 4];
        for index in 0..vector.count {
            results[usize::from(index)] = self.destination(destination, index.into())?;
        }
        self.emit(Op::Load { address, vector, kind, results });
        Ok(())
    }

    pub(super) fn load(&mut self, operands: &[&str]) -> Decoded {
        let [destination, place] = operands else { return Err(Unknown) };
        let watches = self.is_strong() || self.starts_a_swap_loop(place);
        let (address, vector) = (self.address(place, self.space())?, self.vector());
        self.emit_load(destination, address, vector, if watches { AccessKind::Poll } else { AccessKind::Read })
    }

    /// Whether this load fetches the value that a compare-and-swap then tries. No modifier marks it in shared memory.
    fn starts_a_swap_loop(&self, place: &str) -> bool {
        let following = self.listing.lines[(self.current.offset / INSTRUCTION_BYTES) as usize..].iter();
        let mut swaps = following.take(LONGEST_SWAP_LOOP).filter(|line| line.opcode.contains(".CAST"));
        swaps.any(|swap| swap.operands.contains(&place))
    }

    fn bank_address(&mut self, bank: u32, text: &str) -> Decoded<Address> {
        let (index, offset) = self.sum_of_parts(text, false)?;
        if bank == 0 {
            return Ok(Address { space: Some(Space::Parameter), base: index, offset });
        }
        let start = *self.banks.get(&bank).ok_or(Unknown)?;
        let index = self.with_constant(IntOp::Add, Int::U32, index, offset as u64);
        let base = self.with_constant(IntOp::And, Int::U64, index, u32::MAX.into());
        Ok(Address { space: Some(Space::Constant), base, offset: start as i64 })
    }

    /// A word of a constant bank as an operand, where its address is the same in every lane.
    pub(super) fn bank_word(&mut self, bank: u32, text: &str, index: u32) -> Decoded<Operand> {
        let first = self.current.ops.len();
        let mut address = self.bank_address(bank, text)?;
        address.offset += i64::from(4 * index);
        let result = self.temporary();
        self.emit(Op::Load { address, vector: WORD, kind: AccessKind::Read, results: [result; 4] });
        let body = self.current.ops.split_off(first);
        self.emit(Op::Once { body, results: vec![result] });
        Ok(result.into())
    }

    /// `LDC`
    pub(super) fn load_constant(&mut self, operands: &[&str]) -> Decoded {
        let [destination, place] = operands else { return Err(Unknown) };
        let Value::Constant { bank, address } = Source::parse(place)?.value else { return Err(Unknown) };
        let (address, vector) = (self.bank_address(bank, address)?, self.vector());
        self.emit_load(destination, address, vector, AccessKind::Read)
    }

    pub(super) fn store(&mut self, operands: &[&str]) -> Decoded {
        let [place, source] = operands else { return Err(Unknown) };
        self.is_strong();
        let (address, vector, source) = (self.address(place, self.space())?, self.vector(), Source::parse(source)?);
        require(source.is_plain())?;
        let words =
            (0..vector.count).map(|index| self.word_of(source.value, index.into())).collect::<Decoded<Vec<_>>>()?;
        let values = self.padded(&words);
        self.emit(Op::Store { address, vector, values });
        Ok(())
    }

    pub(super) fn atomic(&mut self, operands: &[&str]) -> Decoded {
        let (results, rest) = operands.split_at(operands.iter().position(|text| text.contains('[')).ok_or(Unknown)?);
        let (predicate, destination) = match *results {
            [] => ("PT", "RZ"),
            [destination] if !is_predicate(destination) => ("PT", destination),
            [predicate, destination] => (predicate, destination),
            _ => return Err(Unknown),
        };
        self.is_strong();
        let tells_success = self.take("CAST");
        let (op, width) = self.atomic_operation(tells_success)?;
        let mut values = rest[1..].iter().map(|text| self.signed(text, width)).collect::<Decoded<Vec<_>>>()?;
        if self.take("POPC") {
            values.push(self.constant(1));
        }
        require(values.len() == 1 + usize::from(matches!(op, AtomicOp::CompareAndSwap)))?;
        let (address, old, operands) = (self.address(rest[0], self.space())?, self.temporary(), self.padded(&values));
        self.emit(Op::Atomic { address, width, op, result: old, operands });
        if tells_success {
            let same = Operation::Int(IntOp::Compare(Comparison::EQUAL), width);
            let succeeded = self.compute(same, &[old.into(), operands[0]]);
            self.write(predicate, succeeded)?;
            if destination == "RZ" {
                return Ok(());
            }
            // The answer is as wide as the element.
            return self.assign_bits(destination, width.bits, Operation::Int(IntOp::Move, width), &[succeeded]);
        }
        let succeeded = self.constant(1);
        self.write(predicate, succeeded)?;
        self.assign_bits(destination, width.bits, Operation::Int(IntOp::Move, width), &[old.into()])
    }

    fn atomic_operation(&mut self, tells_success: bool) -> Decoded<(AtomicOp, Int)> {
        if let Some(format) = self.choice(&[("F32", Format::F32), ("F64", Format::F64)]) {
            require(self.take("ADD") && self.take("RN") && self.take("FTZ") == (format == Format::F32))?;
            return Ok(match format {
                Format::F32 => (AtomicOp::AddF32, Int::U32),
                Format::F64 => (AtomicOp::Apply(Operation::Float(FloatOp::Add, FloatMode::plain(format))), Int::U64),
            });
        }
        let width = self.integer_type().or_else(|| self.choice(&[("32", Int::U32), ("64", Int::U64)]));
        let width = width.unwrap_or(Int::U32);
        if tells_success {
            self.take("SPIN");
            return Ok((AtomicOp::CompareAndSwap, width));
        }
        let apply = |op| AtomicOp::Apply(Operation::Int(op, width));
        // `POPC.INC` adds one for each lane, where `INC` alone wraps at its operand.
        let increment = if self.current.opcode.text.contains("POPC") { apply(IntOp::Add) } else { AtomicOp::Increment };
        let operations = [
            ("ADD", apply(IntOp::Add)),
            ("MIN", apply(IntOp::Min)),
            ("MAX", apply(IntOp::Max)),
            ("AND", apply(IntOp::And)),
            ("OR", apply(IntOp::Or)),
            ("XOR", apply(IntOp::Xor)),
            ("INC", increment),
            ("DEC", AtomicOp::Decrement),
            ("EXCH", AtomicOp::Exchange),
            ("CAS", AtomicOp::CompareAndSwap),
        ];
        Ok((self.choice(&operations).ok_or(Unknown)?, width))
    }

    /// `QSPC`: whether a generic address lies in a space.
    pub(super) fn query_space(&mut self, operands: &[&str]) -> Decoded {
        let [predicate, "RZ", place] = operands else { return Err(Unknown) };
        self.take("E");
        let space = self.choice(&[("S", Space::Shared), ("L", Space::Local)]).ok_or(Unknown)?;
        let Address { base, offset, .. } = self.address(place, None)?;
        let address = self.with_constant(IntOp::Add, Int::U64, base, offset as u64);
        let window = self.constant(space.window().ok_or(Unknown)? >> 32);
        let sources = [self.with_constant(IntOp::ShiftRight, Int::U64, address, 32), window];
        self.assign_word(predicate, IntOp::Compare(Comparison::EQUAL), &sources)
    }

    /// `LDGSTS` starts a copy, `LDGDEPBAR` closes a group of them, and `DEPBAR` waits.
    pub(super) fn async_copy(&mut self, operands: &[&str]) -> Decoded {
        let op = match (self.current.opcode.name, operands) {
            ("LDGDEPBAR", []) => Op::AsyncCommit,
            ("DEPBAR", ["SB0", groups]) if self.take("LE") => {
                Op::AsyncWait { groups_left: integer(groups).ok_or(Unknown)? as u32 }
            }
            // The other scoreboards count ordinary loads, which the simulator finishes at once.
            ("DEPBAR", [_, _]) if self.take("LE") => return Ok(()),
            ("LDGSTS", [to, from, reads @ ..]) if reads.len() <= 1 => {
                self.start_copy(to, from, reads.first().copied())?
            }
            _ => return Err(Unknown),
        };
        self.emit(op);
        Ok(())
    }

    fn start_copy(&mut self, to: &str, from: &str, reads: Option<&str>) -> Decoded<Op> {
        self.is_strong();
        let bytes = self.vector().bytes() as u64;
        let (to, mut from) = (self.address(to, Some(Space::Shared))?, self.address(from, Some(Space::Global))?);
        let mut source_bytes = self.constant(bytes);
        if self.take("ZFILL") {
            // The low bits of the source's address say how many bytes at the end are zeros.
            let address = self.with_constant(IntOp::Add, Int::U64, from.base, from.offset as u64);
            let zeros = self.with_constant(IntOp::And, Int::U64, address, bytes - 1);
            source_bytes = self.on_words(IntOp::Subtract, &[source_bytes, zeros]);
            from = Address { base: self.on_pairs(IntOp::Subtract, &[address, zeros]), offset: 0, ..from };
        }
        if let Some(reads) = reads {
            let sources = [source_bytes, self.constant(0), self.truth(reads)?];
            source_bytes = self.on_words(IntOp::Select, &sources);
        }
        Ok(Op::AsyncCopy { to, from, bytes: bytes as u8, source_bytes })
    }

    /// Fences and cache controls, which order nothing here.
    pub(super) fn fence(&mut self) -> Decoded {
        self.current.opcode.take_any(SCOPES);
        self.current.opcode.take_any(&["SC", "ALL", "IVALL"]);
        Ok(())
    }
}
