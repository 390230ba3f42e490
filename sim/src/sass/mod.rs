//! Gives sm_90 machine code its meaning: from the listing of a `cubin` to the kernels of `ir`.
//!
//! A register of the machine is the low word of a row, and a predicate is a row that holds exactly 0 or 1. A uniform
//! instruction, such as `UIADD3`, is its ordinary form run once for the warp. Stall counts and scoreboards are not
//! checked: each instruction sees the results of all before it.

mod adders;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod memory;
mod operands;
mod syntax;
mod warp;

use std::collections::{BTreeMap, HashMap};
use std::mem;

use self::syntax::File;
use crate::alu::{IntOp, Operation};
use crate::builder::Builder;
use crate::cubin::{Entry, INSTRUCTION_BYTES, Line, Listing, RESERVED_SHARED_BYTES};
use crate::error::CubinError;
use crate::ir::{BlockId, Code, Exit, Guard, Int, Kernel, Op, Operand, Register, SharedVariable};
use crate::opcode::Opcode;

/// The device address of each constant bank but the first, by its number.
pub type Banks = HashMap<u32, u64>;

/// The instruction, one of its modifiers or the shape of its operands is not known.
#[derive(Debug)]
struct Unknown;

type Decoded<T = ()> = Result<T, Unknown>;

fn require(is_known_form: bool) -> Decoded {
    if is_known_form { Ok(()) } else { Err(Unknown) }
}

pub fn kernel(entry: &Entry, listing: &Listing, banks: &Banks) -> Result<Kernel, CubinError> {
    if listing.lines.len() * INSTRUCTION_BYTES as usize != entry.text.len() {
        return Err(CubinError::Disassembler(format!("it did not list all of {}", entry.name)));
    }
    let mut code = Builder::new();
    let block_at = block_starts(listing).into_iter().map(|offset| (offset, code.block())).collect();
    let mut decoder = Decoder {
        entry,
        listing,
        banks,
        code,
        block_at,
        registers: HashMap::new(),
        temporaries: Vec::new(),
        current: Instruction::default(),
    };
    for line in &listing.lines {
        decoder.instruction(line).map_err(|Unknown| CubinError::UnknownInstruction {
            kernel: entry.name.to_owned(),
            offset: line.offset,
            text: line.text.to_owned(),
        })?;
    }
    let Decoder { code, block_at, .. } = decoder;
    Ok(Kernel {
        name: entry.name.to_owned(),
        code: Code::Cubin,
        blocks: code.blocks,
        block_at: block_at.into_iter().collect(),
        hardware_registers: Some(entry.registers),
        constants: code.constants,
        registers: code.registers,
        parameters: entry.parameters.clone(),
        shared: vec![SharedVariable { address: RESERVED_SHARED_BYTES, bytes: entry.static_shared_bytes, grows: true }],
        static_shared_bytes: entry.static_shared_bytes,
        local_bytes: entry.stack_bytes,
        max_threads: entry.max_block.map(|extents| extents.into_iter().fold(1, u32::saturating_mul)),
        required_block: entry.required_block,
    })
}

/// The offsets that a branch can name: those of labels, and those to which calls return.
fn block_starts(listing: &Listing) -> Vec<u32> {
    let calls = listing.lines.iter().filter(|line| line.opcode.starts_with("CALL"));
    let mut starts: Vec<u32> =
        calls.map(|call| call.offset + INSTRUCTION_BYTES).chain(listing.labels.values().copied()).collect();
    starts.sort_unstable();
    starts.dedup();
    starts
}

struct Decoder<'a> {
    entry: &'a Entry<'a>,
    listing: &'a Listing<'a>,
    banks: &'a Banks,
    code: Builder,
    block_at: BTreeMap<u32, BlockId>,
    /// The row of each register that the code has named so far.
    registers: HashMap<(File, u32), Register>,
    /// Rows for the values inside one instruction.
    temporaries: Vec<Register>,
    current: Instruction<'a>,
}

/// The instruction that is being decoded.
#[derive(Default)]
struct Instruction<'a> {
    offset: u32,
    /// What is left to understand of its opcode.
    opcode: Opcode<'a>,
    ops: Vec<Op>,
    temporaries_used: usize,
    uniform_results: Vec<Register>,
}

impl<'a> Decoder<'a> {
    fn instruction(&mut self, line: &'a Line<'a>) -> Decoded {
        if let Some(&block) = self.block_at.get(&line.offset) {
            self.code.fall_into(block);
        }
        self.code.current().source_instructions += 1;
        self.current = Instruction { offset: line.offset, opcode: Opcode::new(line.opcode), ..Instruction::default() };
        let guard = match line.guard {
            None | Some("PT" | "UPT") => None,
            Some("!PT" | "!UPT") => return Ok(()),
            Some(guard) => Some(self.guard(guard)?),
        };
        let name = self.current.opcode.name;
        if control::ends_a_block(name) {
            self.control(guard, &line.operands)?;
        } else {
            self.dispatch(name, &line.operands)?;
            self.flush(guard);
        }
        require(self.current.opcode.is_understood())
    }

    fn dispatch(&mut self, name: &str, operands: &[&str]) -> Decoded {
        match name.strip_prefix('U').unwrap_or(name) {
            "IADD3" | "VIADD" => self.add(operands),
            "IMAD" => self.multiply_add(operands),
            "LEA" => self.shift_and_add(operands),
            "IABS" | "IDP" | "VABSDIFF" => self.other_integer(operands),
            "VIMNMX" | "VIMNMX3" | "VIADDMNMX" => self.integer_extreme(operands),
            "MOV" | "R2UR" | "SEL" => self.copy(operands),
            "LOP3" => self.logic(operands),
            "PLOP3" => self.predicate_logic(operands),
            "SHF" => self.shift(operands),
            "PRMT" => self.permute(operands),
            "SGXT" | "BMSK" => self.bit_field(operands),
            "FLO" | "POPC" | "BREV" => self.count_bits(operands),
            "P2R" | "P2UR" => self.predicates_to_bits(operands),
            "R2P" => self.bits_to_predicates(operands),
            "ISETP" => self.compare_integers(operands),
            "FSETP" | "DSETP" => self.compare_floats(operands),
            "FSET" => self.compare_to_float(operands),
            "FADD" | "FMUL" | "FFMA" | "DADD" | "DMUL" | "DFMA" => self.float_arithmetic(operands),
            "FMNMX" | "FSEL" => self.float_choice(operands),
            "FCHK" => self.check_division(operands),
            "MUFU" => self.special_function(operands),
            "HFMA2" => self.packed_constant(operands),
            "I2F" | "I2FP" | "F2I" | "F2F" | "FRND" | "I2I" => self.convert(operands),
            "F2IP" | "I2IP" => self.convert_and_pack(operands),
            "LD" | "LDG" | "LDS" | "LDL" => self.load(operands),
            "LDC" => self.load_constant(operands),
            "ST" | "STG" | "STS" | "STL" => self.store(operands),
            "ATOM" | "ATOMG" | "ATOMS" | "RED" | "REDG" => self.atomic(operands),
            "LDGSTS" | "LDGDEPBAR" | "DEPBAR" => self.async_copy(operands),
            "QSPC" => self.query_space(operands),
            "MEMBAR" | "ERRBAR" | "CGAERRBAR" | "CCTL" => self.fence(),
            "S2R" | "S2UR" | "CS2R" => self.special_register(operands),
            "SHFL" | "VOTE" | "VOTEU" | "MATCH" | "REDUX" => self.warp_wide(operands),
            "BSSY" | "BREAK" | "BMOV" | "B2R" => self.barrier_state(operands),
            "NOP" | "YIELD" | "ENDCOLLECTIVE" | "BPT" => self.marker(),
            _ => Err(Unknown),
        }
    }

    /// Moves the operations of the current instruction into its block.
    fn flush(&mut self, guard: Option<Guard>) {
        let mut body = mem::take(&mut self.current.ops);
        let results = mem::take(&mut self.current.uniform_results);
        if !results.is_empty() {
            // What looks across lanes must run in all of them.
            let across_lanes = body.iter().rposition(|op| matches!(op, Op::Collective { .. } | Op::ActiveMask { .. }));
            let rest = body.split_off(across_lanes.map_or(0, |last| last + 1));
            body.push(Op::Once { body: rest, results });
        }
        match guard {
            Some(guard) => self.code.emit(Op::Where { guard, body }, self.current.offset),
            None => body.into_iter().for_each(|op| self.code.emit(op, self.current.offset)),
        }
    }

    /// Ends the block, and goes on with a new one, which `exit` may name.
    fn end_block(&mut self, exit: impl FnOnce(BlockId) -> Exit) {
        self.flush(None);
        let next = self.code.block();
        self.code.end(exit(next), next);
    }

    fn emit(&mut self, op: Op) {
        self.current.ops.push(op);
    }

    fn take(&mut self, modifier: &str) -> bool {
        self.current.opcode.take(modifier)
    }

    /// The meaning of whichever of these modifiers the opcode has.
    fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.current.opcode.take_from(table)
    }

    fn constant(&mut self, bits: u64) -> Operand {
        self.code.constant(bits)
    }

    fn temporary(&mut self) -> Register {
        if self.current.temporaries_used == self.temporaries.len() {
            self.temporaries.push(self.code.register());
        }
        self.current.temporaries_used += 1;
        self.temporaries[self.current.temporaries_used - 1]
    }

    fn padded<const N: usize>(&mut self, operands: &[Operand]) -> [Operand; N] {
        let zero = self.constant(0);
        std::array::from_fn(|index| operands.get(index).copied().unwrap_or(zero))
    }

    /// Computes into a temporary.
    fn compute(&mut self, operation: Operation, sources: &[Operand]) -> Operand {
        let (result, sources) = (self.temporary(), self.padded(sources));
        self.emit(Op::Compute { operation, result, sources });
        result.into()
    }

    fn on_words(&mut self, op: IntOp, sources: &[Operand]) -> Operand {
        self.compute(Operation::Int(op, Int::U32), sources)
    }

    fn on_pairs(&mut self, op: IntOp, sources: &[Operand]) -> Operand {
        self.compute(Operation::Int(op, Int::U64), sources)
    }

    fn with_constant(&mut self, op: IntOp, int: Int, value: Operand, constant: u64) -> Operand {
        let constant = self.constant(constant);
        self.compute(Operation::Int(op, int), &[value, constant])
    }

    /// Signed, unless the opcode says `U32`.
    fn word_type(&mut self) -> Int {
        Int { bits: 32, signed: !self.take("U32") }
    }
}
