//! Collects a kernel's blocks, registers and constants.

use std::collections::HashMap;

use crate::ir::{Block, BlockId, ConstantId, Exit, Instruction, LANES, Op, Operand, Register, Row};

pub struct Builder {
    pub blocks: Vec<Block>,
    pub constants: Vec<Row>,
    pub registers: u32,
    constant_ids: HashMap<u64, ConstantId>,
    current: BlockId,
}

impl Builder {
    pub fn new() -> Self {
        let (blocks, current) = (vec![Block::default()], BlockId::ENTRY);
        Self { blocks, constants: Vec::new(), registers: 0, constant_ids: HashMap::new(), current }
    }

    pub fn register(&mut self) -> Register {
        self.numbered_registers(1)
    }

    /// The first of `count` new registers.
    pub fn numbered_registers(&mut self, count: u32) -> Register {
        self.registers += count;
        Register(self.registers - count)
    }

    pub fn constant(&mut self, bits: u64) -> Operand {
        Operand::Constant(*self.constant_ids.entry(bits).or_insert_with(|| {
            self.constants.push([bits; LANES]);
            ConstantId(self.constants.len() as u32 - 1)
        }))
    }

    pub fn block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn current(&mut self) -> &mut Block {
        &mut self.blocks[self.current.index()]
    }

    pub fn emit(&mut self, op: Op, line: u32) {
        self.current().instructions.push(Instruction { op, line });
    }

    /// Ends the current block, and goes on to fill `next`.
    pub fn end(&mut self, exit: Exit, next: BlockId) {
        self.current().exit = exit;
        self.current = next;
    }

    /// Ends the current block. What follows is reached only through a label.
    pub fn leave(&mut self, exit: Exit) {
        let unreachable = self.block();
        self.end(exit, unreachable);
    }

    pub fn fall_into(&mut self, next: BlockId) {
        self.end(Exit::Jump(next), next);
    }
}
