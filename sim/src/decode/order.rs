//! Numbers blocks so that a warp reconverges by always running its path at the lowest block.
//!
//! NVRTC's own order will not do: it moves rare branches to the end, where they would wait until the other lanes had
//! finished. Here every block comes before its successors, and every loop is contiguous and ends in a latch. So lanes
//! wait at a join for all that can still reach it, and at a latch for all that are still in the iteration.

use std::mem;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};

use crate::ir::{Block, BlockId, Exit};

/// Also drops the blocks that cannot be reached. The entry, which no branch can name, stays first.
pub fn for_reconvergence(mut blocks: Vec<Block>) -> Vec<Block> {
    let all: Vec<_> = (0..blocks.len() as u32).map(BlockId).collect();
    let graph = graph_of(&blocks, &all);
    let reachable: Vec<_> = Dfs::new(&graph, BlockId::ENTRY).iter(&graph).collect();
    let mut order = Vec::new();
    arrange(&mut blocks, &reachable, &mut order);

    let mut renumbered = vec![BlockId::ENTRY; blocks.len()];
    for (new, old) in (0..).zip(&order) {
        renumbered[old.index()] = BlockId(new);
    }
    let mut ordered: Vec<Block> = order.iter().map(|old| mem::take(&mut blocks[old.index()])).collect();
    for target in ordered.iter_mut().flat_map(|block| block.exit.targets_mut()) {
        *target = renumbered[target.index()];
    }
    ordered
}

/// Appends the blocks of `region` to `order`, with a new latch for each loop.
fn arrange(blocks: &mut Vec<Block>, region: &[BlockId], order: &mut Vec<BlockId>) {
    let graph = graph_of(blocks, region);
    for mut component in kosaraju_scc(&graph).into_iter().rev() {
        component.sort_unstable();
        if component.len() == 1 && !graph.contains_edge(component[0], component[0]) {
            order.push(component[0]);
            continue;
        }
        let is_inside = |block: BlockId| component.binary_search(&block).is_ok();
        let way_in = graph.all_edges().find(|&(from, to, ())| !is_inside(from) && is_inside(to));
        let header = way_in.map_or(component[0], |(_, to, ())| to);

        let latch = BlockId(blocks.len() as u32);
        blocks.push(Block { exit: Exit::Jump(header), ..Block::default() });
        for block in &component {
            let back_edges = blocks[block.index()].exit.targets_mut().into_iter().filter(|target| **target == header);
            back_edges.for_each(|target| *target = latch);
        }
        arrange(blocks, &component, order);
        order.push(latch);
    }
}

/// The branches that stay within `region`.
fn graph_of(blocks: &[Block], region: &[BlockId]) -> DiGraphMap<BlockId, ()> {
    let mut graph = DiGraphMap::new();
    for &block in region {
        graph.add_node(block);
    }
    for &block in region {
        for target in blocks[block.index()].exit.targets() {
            if graph.contains_node(target) {
                graph.add_edge(block, target, ());
            }
        }
    }
    graph
}
