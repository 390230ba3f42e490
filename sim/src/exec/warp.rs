//! Runs one warp until each of its lanes has exited or waits at a barrier.

use super::async_copy::AsyncCopies;
use super::convergence::Convergence;
use super::paths::{Path, Paths};
use super::registers::Registers;
use super::{Context, Counters, LaneFault, ThreadFault, collective};
use crate::error::FaultKind;
use crate::ir::{Block, BlockId, Code, Exit, Kernel, LANES, Mask, Op, Register, Row, Special, lanes_of};
use crate::memory::{Buffer, POISON};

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
    convergence: Convergence,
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
    /// The lanes that have not exited.
    pub live: Mask,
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
        // The assembler reloads a spilled register before a predicated write to it, even if nothing was spilled yet.
        if kernel.code == Code::Cubin {
            self.local.overwrite(0..self.local.len()).fill(POISON);
        }
        self.copies.clear();
        self.at_barriers.clear();
        self.runnable.clear();
        self.convergence.clear();
        self.runnable.add(BlockId::ENTRY, lanes);
    }

    pub(super) fn run(&mut self, context: &mut Context, scratch: &mut Scratch) -> Result<(), ThreadFault> {
        let (kernel, warp) = (context.kernel, self.index);
        let registers = Registers { rows: &mut self.rows, constants: &kernel.constants };
        let (local, copies) = (&mut self.local, &mut self.copies);
        let mut step = Step { context, warp, live: self.live, registers, local, copies, scratch };
        loop {
            let next = match kernel.code {
                Code::Ptx => self.runnable.take_lowest(|path| step.can_start(path)),
                Code::Cubin => self.convergence.next(&mut self.runnable, &mut step),
            };
            let Some(Path { block, lanes }) = next else { break };
            // A path of PTX stops after each block, where others may join it.
            let runs_on = kernel.code == Code::Cubin || lanes == step.live;
            let (last, instructions) = match lanes {
                FIRST_LANE => step.run_path::<true>(block, lanes, runs_on),
                _ => step.run_path::<false>(block, lanes, runs_on),
            }?;
            if lanes == self.lanes {
                self.ran_together += instructions;
            } else {
                lanes_of(lanes).for_each(|lane| self.ran_apart[lane] += instructions);
            }
            match kernel.blocks[last.index()].exit {
                Exit::Return => step.live &= !lanes,
                Exit::Barrier(_) => self.at_barriers.add(last, lanes),
                Exit::Meet(meeting) => self.convergence.arrive(meeting, lanes, &step.registers),
                ref exit => step.branch(exit, lanes, &mut self.runnable)?,
            }
        }
        self.live = step.live;
        // What is left waits for lanes that will never come. If those are at a barrier, the barrier reports it.
        let stranded = match kernel.code {
            Code::Ptx => {
                let line_of = |path: Path| kernel.blocks[path.block.index()].instructions[0].line;
                self.runnable.lowest().map(|path| (path.lanes, line_of(path)))
            }
            Code::Cubin if self.at_barriers.lowest().is_some() => None,
            Code::Cubin => self.convergence.stranded(),
        };
        stranded.map_or(Ok(()), |(lanes, line)| {
            Err(LaneFault { lane: lanes.trailing_zeros() as usize, kind: FaultKind::DivergentWarp }.at(warp, line))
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
    fn can_start(&self, path: &Path) -> bool {
        match self.context.kernel.blocks[path.block.index()].instructions.first().map(|first| &first.op) {
            Some(&Op::Collective { members, .. }) => {
                let members = self.registers.read(members);
                lanes_of(path.lanes).all(|lane| members[lane] as Mask & self.live & !path.lanes == 0)
            }
            _ => true,
        }
    }

    /// Runs a block and, if `runs_on`, those after it until the lanes part or stop.
    /// Returns the last block, whose exit is yet to be taken, and the number of instructions.
    #[inline(never)]
    fn run_path<const IS_FIRST_LANE: bool>(
        &mut self,
        mut id: BlockId,
        lanes: Mask,
        runs_on: bool,
    ) -> Result<(BlockId, u64), ThreadFault> {
        let (kernel, lanes) = (self.context.kernel, if IS_FIRST_LANE { FIRST_LANE } else { lanes });
        let (mut instructions, mut float_instructions) = (0, 0);
        loop {
            let block = &kernel.blocks[id.index()];
            self.run_block(block, lanes)?;
            instructions += u64::from(block.source_instructions);
            float_instructions += u64::from(block.float_instructions);
            match runs_on.then(|| self.common_successor(&block.exit, lanes)).flatten() {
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
            Op::LiveMask { result } => self.registers.write(result, lanes, |_| self.live.into()),
            Op::Where { guard, ref body } => {
                let holding = self.registers.holding(guard.predicate.into(), lanes);
                self.execute_all(body, if guard.negated { lanes & !holding } else { holding })?;
            }
            Op::Once { ref body, ref results } => {
                let lane = lanes.trailing_zeros() as usize;
                self.execute_all(body, 1 << lane)?;
                results.iter().for_each(|&result| self.registers.broadcast(result, lane));
            }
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

    #[inline(never)]
    fn execute_all(&mut self, body: &[Op], lanes: Mask) -> Result<(), LaneFault> {
        if lanes == 0 { Ok(()) } else { body.iter().try_for_each(|op| self.execute(op, lanes)) }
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
            Exit::Indirect { offset, line } => {
                for lane in lanes_of(lanes) {
                    let target = self.context.kernel.block_at.get(&(self.registers.read(offset)[lane] as u32));
                    let target = target.ok_or_else(|| LaneFault { lane, kind: FaultKind::Trap }.at(self.warp, line))?;
                    paths.add(*target, 1 << lane);
                }
            }
            Exit::Return | Exit::Barrier(_) | Exit::Meet(_) => {}
        }
        Ok(())
    }
}
