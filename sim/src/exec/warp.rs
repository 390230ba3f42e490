//! Runs one warp until each of its lanes has exited or waits at a barrier.

use super::async_copy::AsyncCopies;
use super::paths::{Path, Paths};
use super::registers::Registers;
use super::{Context, Counters, LaneFault, ThreadFault, collective};
use crate::error::FaultKind;
use crate::ir::{Block, BlockId, Exit, Kernel, LANES, Mask, Op, Register, Row, Special, lanes_of};
use crate::memory::Buffer;

/// Sequential code runs in this lane alone. Code in which the mask is this constant has no loops over lanes.
const FIRST_LANE: Mask = 1;

#[derive(Debug, Default)]
pub struct Warp {
    pub index: u32,
    /// The lanes that have a thread.
    pub lanes: Mask,
    pub rows: Vec<Row>,
    pub runnable: Paths,
    /// Each at the block that ends in its barrier.
    pub at_barriers: Paths,
    /// The lanes that have not exited.
    live: Mask,
    /// The local memory of each lane in turn.
    local: Buffer,
    copies: AsyncCopies,
    /// Instructions that all lanes ran together, and those that each ran in a smaller company.
    ran_together: u64,
    ran_apart: Row,
}

/// Room for one instruction's intermediate values, which would otherwise be cleared each time.
#[derive(Debug, Default)]
pub struct Scratch {
    pub results: Row,
    pub addresses: Row,
    pub values: [u128; LANES],
}

/// What one instruction of a warp can touch.
pub(super) struct Step<'a, 'b> {
    pub context: &'a mut Context<'b>,
    pub warp: u32,
    pub registers: Registers<'a>,
    pub local: &'a mut Buffer,
    pub copies: &'a mut AsyncCopies,
    pub scratch: &'a mut Scratch,
}

impl Warp {
    pub fn start(&mut self, kernel: &Kernel, index: u32, lanes: Mask) {
        (self.index, self.lanes, self.live) = (index, lanes, lanes);
        (self.ran_together, self.ran_apart) = (0, [0; LANES]);
        self.local.reset(kernel.local_bytes as usize * lanes.count_ones() as usize);
        self.copies.clear();
        self.at_barriers.clear();
        self.runnable.clear();
        self.runnable.add(BlockId::ENTRY, lanes);
    }

    pub(super) fn run(&mut self, context: &mut Context, scratch: &mut Scratch) -> Result<(), ThreadFault> {
        let (kernel, warp) = (context.kernel, self.index);
        let registers = Registers { rows: &mut self.rows, constants: &kernel.constants };
        let mut step = Step { context, warp, registers, local: &mut self.local, copies: &mut self.copies, scratch };
        while let Some(Path { block, lanes }) = self.runnable.take_lowest(|path| step.can_start(path, self.live)) {
            let (last, instructions) = match lanes {
                FIRST_LANE => step.run_path::<true>(block, lanes, lanes == self.live),
                _ => step.run_path::<false>(block, lanes, lanes == self.live),
            }?;
            if lanes == self.lanes {
                self.ran_together += instructions;
            } else {
                lanes_of(lanes).for_each(|lane| self.ran_apart[lane] += instructions);
            }
            match kernel.blocks[last.index()].exit {
                Exit::Return => self.live &= !lanes,
                Exit::Barrier(_) => self.at_barriers.add(last, lanes),
                ref exit => step.branch(exit, lanes, &mut self.runnable)?,
            }
        }
        // What is left waits at a collective for lanes that will never come.
        self.runnable.lowest().map_or(Ok(()), |Path { block, lanes }| {
            let fault = LaneFault { lane: lanes.trailing_zeros() as usize, kind: FaultKind::DivergentWarp };
            Err(fault.at(warp, kernel.blocks[block.index()].instructions[0].line))
        })
    }

    pub fn count_threads(&self, counters: &mut Counters) {
        let threads = u64::from(self.lanes.count_ones());
        counters.thread_instructions += threads * self.ran_together + self.ran_apart.iter().sum::<u64>();
        let longest = self.ran_together + self.ran_apart.into_iter().max().unwrap_or(0);
        counters.longest_thread = counters.longest_thread.max(longest);
    }
}

impl Step<'_, '_> {
    /// A path waits at a collective until it holds all live lanes of its masks.
    fn can_start(&self, path: &Path, live: Mask) -> bool {
        match self.context.kernel.blocks[path.block.index()].instructions.first().map(|first| &first.op) {
            Some(&Op::Collective { members, .. }) => {
                let members = self.registers.read(members);
                lanes_of(path.lanes).all(|lane| members[lane] as Mask & live & !path.lanes == 0)
            }
            _ => true,
        }
    }

    /// Runs a block and, if the path has no other to wait for, those after it until the lanes part or stop.
    /// Returns the last block, whose exit is yet to be taken, and the number of instructions.
    #[inline(never)]
    fn run_path<const IS_FIRST_LANE: bool>(
        &mut self,
        mut id: BlockId,
        lanes: Mask,
        is_alone: bool,
    ) -> Result<(BlockId, u64), ThreadFault> {
        let (kernel, lanes) = (self.context.kernel, if IS_FIRST_LANE { FIRST_LANE } else { lanes });
        let (mut instructions, mut float_instructions) = (0, 0);
        loop {
            let block = &kernel.blocks[id.index()];
            self.run_block(block, lanes)?;
            instructions += u64::from(block.ptx_instructions);
            float_instructions += u64::from(block.float_instructions);
            match is_alone.then(|| self.common_successor(&block.exit, lanes)).flatten() {
                Some(next) => id = next,
                None => break,
            }
        }
        self.context.counters.instructions += instructions;
        self.context.counters.float_instructions += float_instructions;
        Ok((id, instructions))
    }

    #[inline(always)]
    fn run_block(&mut self, block: &Block, lanes: Mask) -> Result<(), ThreadFault> {
        for instruction in &block.instructions {
            self.execute(&instruction.op, lanes).map_err(|fault| fault.at(self.warp, instruction.line))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, op: &Op, lanes: Mask) -> Result<(), LaneFault> {
        match *op {
            Op::Compute { ref operation, result, ref sources } => {
                self.registers.compute(operation, result, sources, lanes, &mut self.scratch.results)
            }
            Op::Special { result, special } => self.read_special(result, special, lanes),
            Op::ActiveMask { result } => self.registers.write(result, lanes, |_| lanes.into()),
            Op::Load { ref address, vector, kind, ref results } => self.load(address, vector, kind, results, lanes)?,
            Op::Store { ref address, vector, ref values } => self.store(address, vector, values, lanes)?,
            Op::Atomic { ref address, width, op, result, operands } => {
                self.atomic(address, width, op, result, operands, lanes)?;
            }
            Op::AsyncCopy { ref to, ref from, bytes, source_bytes } => {
                self.start_copies(to, from, bytes.into(), source_bytes, lanes)?;
            }
            Op::AsyncCommit => self.copies.commit(lanes),
            Op::AsyncWait { groups_left } => self.finish_copies(groups_left, lanes)?,
            Op::Collective { collective, result, value, members } => {
                for group in collective::groups(*self.registers.read(members), lanes) {
                    self.collective(collective, result, value, group?);
                }
            }
            Op::Trap => return Err(LaneFault { lane: lanes.trailing_zeros() as usize, kind: FaultKind::Trap }),
        }
        Ok(())
    }

    fn read_special(&mut self, result: Register, special: Special, lanes: Mask) {
        let (Context { shape, threads, block_index, .. }, warp) = (&*self.context, self.warp);
        self.registers.write(result, lanes, |lane| {
            u64::from(match special {
                Special::Thread(axis) => threads[warp as usize * LANES + lane][usize::from(axis)],
                Special::BlockSize(axis) => shape.block[usize::from(axis)],
                Special::Block(axis) => block_index[usize::from(axis)],
                Special::GridSize(axis) => shape.grid[usize::from(axis)],
                Special::Lane => lane as u32,
                Special::LaneMask(relation) => {
                    (0..LANES).map(|other| (relation.holds(other, lane) as u32) << other).sum()
                }
                Special::Warp => warp,
                Special::DynamicSharedBytes => shape.shared_bytes,
            })
        });
    }

    #[inline(always)]
    fn common_successor(&self, exit: &Exit, lanes: Mask) -> Option<BlockId> {
        match *exit {
            Exit::Jump(next) => Some(next),
            Exit::Branch { guard, taken, otherwise } => match self.registers.holding(guard.predicate.into(), lanes) {
                holding if holding != 0 && holding != lanes => None,
                holding => Some(if (holding != 0) != guard.negated { taken } else { otherwise }),
            },
            _ => None,
        }
    }

    fn branch(&self, exit: &Exit, lanes: Mask, paths: &mut Paths) -> Result<(), ThreadFault> {
        match *exit {
            Exit::Jump(next) => paths.add(next, lanes),
            Exit::Branch { guard, taken, otherwise } => {
                let holding = self.registers.holding(guard.predicate.into(), lanes);
                let taking = if guard.negated { lanes & !holding } else { holding };
                paths.add(taken, taking);
                paths.add(otherwise, lanes & !taking);
            }
            Exit::Table { index, ref targets, line } => {
                for lane in lanes_of(lanes) {
                    let target = targets.get(self.registers.read(index)[lane] as u32 as usize);
                    let target = target.ok_or_else(|| LaneFault { lane, kind: FaultKind::Trap }.at(self.warp, line))?;
                    paths.add(*target, 1 << lane);
                }
            }
            Exit::Return | Exit::Barrier(_) => {}
        }
        Ok(())
    }
}
