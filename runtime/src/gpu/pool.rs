//! Idle device memory. Allocating and freeing cost more than a small kernel, and freeing waits for the whole device.

use std::collections::VecDeque;

use crate::driver::DevicePtr;

const MAX_BLOCKS: usize = 128;
/// From this size on, a request is rounded up by at most an eighth, so that similar ones share blocks.
const ROUNDED_FROM: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) ptr: DevicePtr,
    pub(super) bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Pool {
    /// Longest idle first.
    blocks: VecDeque<Block>,
    bytes: usize,
}

pub(super) fn size_class(bytes: usize) -> usize {
    if bytes < ROUNDED_FROM { bytes } else { bytes.checked_next_multiple_of(1 << (bytes.ilog2() - 3)).unwrap_or(bytes) }
}

impl Pool {
    pub(super) fn take(&mut self, bytes: usize) -> Option<Block> {
        let fitting = bytes..=size_class(bytes);
        let block = self.blocks.remove(self.blocks.iter().rposition(|block| fitting.contains(&block.bytes))?)?;
        self.bytes -= block.bytes;
        Some(block)
    }

    /// Returns the blocks that must be freed to stay within `limit`.
    pub(super) fn give(&mut self, block: Block, limit: usize) -> Vec<Block> {
        if block.bytes > limit {
            return vec![block];
        }
        self.blocks.push_back(block);
        self.bytes += block.bytes;
        self.shrink_to(limit)
    }

    pub(super) fn shrink_to(&mut self, limit: usize) -> Vec<Block> {
        let mut dropped = Vec::new();
        while (self.bytes > limit || self.blocks.len() > MAX_BLOCKS)
            && let Some(block) = self.blocks.pop_front()
        {
            self.bytes -= block.bytes;
            dropped.push(block);
        }
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(bytes: usize) -> Block {
        Block { ptr: DevicePtr(bytes as u64), bytes }
    }

    #[test]
    fn block_serves_requests_of_its_class_only() {
        let (mut pool, large) = (Pool::default(), size_class(5_000_000));
        assert!(pool.give(block(large), usize::MAX).is_empty());
        assert_eq!([pool.take(large + 1), pool.take(large / 2)], [None, None]);
        assert_eq!([pool.take(5_000_001), pool.take(5_000_001)], [Some(block(large)), None]);
    }

    #[test]
    fn longest_idle_block_makes_room() {
        let mut pool = Pool::default();
        let dropped = [40, 50, 30, 101].map(|bytes| pool.give(block(bytes), 100));
        assert_eq!(dropped, [vec![], vec![], vec![block(40)], vec![block(101)]]);
    }
}
