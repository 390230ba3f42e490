//! Replays runs of launches that keep coming back as CUDA graphs, in which the gap between two kernels is about half as long.
//!
//! A run comes back in a time loop whose kernels ignore the time, and in a call that repeats on the same buffers. To make a
//! graph costs more than to launch its kernels, so a run gets one only when it has been seen a few times.

use std::collections::HashMap;
use std::hash::BuildHasher;

use parking_lot::Mutex;

use crate::driver::{DriverError, GraphHandle, Node};
use crate::gpu::Current;

/// A call with fewer launches makes them one by one.
pub(super) const LEAST_LAUNCHES: usize = 16;
/// Of a run. A loop with up to six launches in a step then repeats from run to run.
pub(super) const MOST_LAUNCHES: usize = 60;
const SIGHTINGS_BEFORE_A_GRAPH: u32 = 2;
/// For one program. When there are more, it starts afresh.
const MOST_GRAPHS: usize = 512;
const MOST_SIGHTINGS: usize = 4 * MOST_GRAPHS;

#[derive(Debug, Default)]
pub(super) struct Graphs(Mutex<Known>);

#[derive(Debug, Default)]
struct Known {
    /// By the hash of a run that has no graph.
    sightings: HashMap<u64, u32>,
    graphs: HashMap<Vec<Node>, GraphHandle>,
}

impl Graphs {
    /// Launches the run as a graph, if it has or deserves one. Otherwise that is left to the caller.
    pub(super) fn try_launch(&self, driver: &Current, run: &[Node]) -> Option<Result<(), DriverError>> {
        // The lock is held for the launch, so that no other thread forgets the graph meanwhile.
        let mut known = (run.len() >= LEAST_LAUNCHES).then(|| self.0.try_lock())??;
        let graph = known.graphs.get(run).copied().or_else(|| known.sight(driver, run))?;
        Some(driver.launch_graph(graph))
    }
}

impl Known {
    fn sight(&mut self, driver: &Current, run: &[Node]) -> Option<GraphHandle> {
        if self.sightings.len() >= MOST_SIGHTINGS {
            self.sightings.clear();
        }
        let hash = self.graphs.hasher().hash_one(run);
        let sightings = self.sightings.entry(hash).or_default();
        *sightings += 1;
        if *sightings <= SIGHTINGS_BEFORE_A_GRAPH {
            return None;
        }
        self.sightings.remove(&hash);
        if self.graphs.len() >= MOST_GRAPHS {
            self.graphs.drain().for_each(|(_, graph)| _ = driver.forget_graph(graph));
        }
        let graph = driver.graph(run).ok()?;
        self.graphs.insert(run.to_vec(), graph);
        Some(graph)
    }
}
