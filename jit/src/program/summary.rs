//! A program's decisions, for reports.

use super::MemoryId;
use offload_descriptor::SpanId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Of the program's first kernels. The rest are second stages and other forms of these.
    pub kernels: Vec<KernelSummary>,
    pub loops: Vec<Loop>,
    /// At most one for each loop that runs in order.
    pub dependences: Vec<Dependence>,
    /// The outermost loops whose end depends on data, where a single thread runs them.
    pub uncounted_loops: Vec<(SpanId, Uncounted)>,
    pub memory_names: BTreeMap<MemoryId, String>,
}

/// Why the iterations of a loop are not known when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Uncounted {
    /// It is a `while` or a `loop`.
    Condition,
    /// It is a `for` whose bounds the host cannot work out.
    Bounds,
    /// It is a `for` that can be left early.
    EarlyExit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loop {
    /// Of its counter. It is empty for an iterator's position, and may be one that a rewrite has made up.
    pub name: String,
    pub span: Option<SpanId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelSummary {
    pub host_loops: Vec<Loop>,
    /// The loops along x, y and z.
    pub axes: Vec<Vec<Loop>>,
    /// Of its stores.
    pub spans: Vec<SpanId>,
    pub in_registers: Vec<String>,
    pub in_shared_memory: Vec<String>,
    pub reduced: Vec<String>,
}

/// Two iterations of a loop that must keep their order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependence {
    pub counter: Loop,
    pub array: String,
    pub earlier: Instance,
    pub later: Instance,
    /// Otherwise the compiler only failed to show that the two elements differ.
    pub is_certain: bool,
    /// The array holds floats that the loop adds to, and threads could do better than to keep their order.
    pub may_be_a_sum: bool,
    /// No loop around this one is parallel.
    pub holds_back: bool,
    /// Other statements of the loop are parallel.
    pub spares_the_rest: bool,
}

/// One execution of an access.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    pub span: SpanId,
    pub writes: bool,
    /// The counters around it, outermost first.
    pub iteration: Vec<(Loop, i128)>,
}
