//! Runs the warps of one block, and holds them at barriers.

use std::mem;

use super::registers::Registers;
use super::warp::{Scratch, Warp};
use super::{Context, LaneFault, ThreadFault};
use crate::error::FaultKind;
use crate::ir::{Barrier, BarrierReduction, BlockId, Exit, LANES, Mask, Row, Tally};

#[derive(Debug, Default)]
pub struct Warps {
    warps: Vec<Warp>,
    /// The registers of warps that have finished. Without barriers one set serves all warps, and stays in the cache.
    spare_registers: Vec<Vec<Row>>,
    scratch: Scratch,
}

impl Warps {
    pub(super) fn run_block(&mut self, context: &mut Context) -> Result<(), ThreadFault> {
        let threads = context.shape.block_threads();
        let count = threads.div_ceil(LANES as u32) as usize;
        self.warps.resize_with(count.max(self.warps.len()), Warp::default);
        let warps = &mut self.warps[..count];
        for (index, warp) in (0..).zip(&mut *warps) {
            let absent = ((index + 1) * LANES as u32).saturating_sub(threads);
            warp.start(context.kernel, index, Mask::MAX >> absent);
        }
        loop {
            for warp in &mut *warps {
                if warp.rows.is_empty() {
                    warp.rows = self.spare_registers.pop().unwrap_or_default();
                }
                warp.rows.resize(warp.rows.len().max(context.kernel.registers as usize), [0; LANES]);
                warp.run(context, &mut self.scratch)?;
                if warp.at_barriers.lowest().is_none() {
                    self.spare_registers.push(mem::take(&mut warp.rows));
                }
            }
            match warps.iter().find_map(|warp| warp.at_barriers.lowest()) {
                Some(path) => pass_barrier(warps, path.block, context)?,
                None => break,
            }
        }
        warps.iter().for_each(|warp| warp.count_threads(&mut context.counters));
        Ok(())
    }
}

/// Releases the threads from the barrier that ends `block`, where every one of them must be waiting.
fn pass_barrier(warps: &mut [Warp], block: BlockId, context: &mut Context) -> Result<(), ThreadFault> {
    let Exit::Barrier(Barrier { threads, reduction, next, line }) = context.kernel.blocks[block.index()].exit else {
        unreachable!("warps wait only at barriers")
    };
    let constants = &context.kernel.constants;
    let whole_block = (warps.len() * LANES) as u32;
    for warp in &mut *warps {
        let arrived = warp.at_barriers.take_lowest(|path| path.block == block).map_or(0, |path| path.lanes);
        let fault = |lanes: Mask, kind| LaneFault { lane: lanes.trailing_zeros() as usize, kind }.at(warp.index, line);
        if arrived != warp.lanes {
            return Err(fault(warp.lanes & !arrived, FaultKind::DivergentBarrier));
        }
        let registers = Registers { rows: &mut warp.rows, constants };
        if threads.is_some_and(|threads| registers.read(threads)[0] as u32 != whole_block) {
            return Err(fault(arrived, FaultKind::PartialBarrier));
        }
        warp.runnable.add(next, arrived);
    }
    if let Some(reduction) = reduction {
        reduce(warps, reduction, context);
    }
    context.spaces.clock.pass_barrier();
    Ok(())
}

fn reduce(warps: &mut [Warp], BarrierReduction { tally, predicate, result }: BarrierReduction, context: &Context) {
    let constants = &context.kernel.constants;
    let holding = |warp: &mut Warp| Registers { rows: &mut warp.rows, constants }.holding(predicate, warp.lanes);
    let count: u32 = warps.iter_mut().map(|warp| holding(warp).count_ones()).sum();
    let value = match tally {
        Tally::Count => count.into(),
        Tally::All => u64::from(count == context.shape.block_threads()),
        Tally::Any => u64::from(count > 0),
    };
    for warp in warps {
        Registers { rows: &mut warp.rows, constants }.write(result, warp.lanes, |_| value);
    }
}
