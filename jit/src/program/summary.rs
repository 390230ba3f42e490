//! A program's decisions, for reports.

use super::MemoryId;
use offload_descriptor::SpanId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Of the program's first kernels. The rest are second stages and other forms of these.
    pub kernels: Vec<KernelSummary>,
    /// At most one for each loop that runs in order.
    pub dependences: Vec<Dependence>,
    /// The outermost loops whose end depends on data, where a single thread runs them.
    pub uncounted_loops: Vec<SpanId>,
    pub memory_names: BTreeMap<MemoryId, String>,
}

/// Loops go by the names of their counters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelSummary {
    pub host_loops: Vec<String>,
    /// The loops along x, y and z.
    pub axes: Vec<Vec<String>>,
    pub in_registers: Vec<String>,
    pub in_shared_memory: Vec<String>,
    pub reduced: Vec<String>,
}

/// Two iterations of a loop that must keep their order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependence {
    pub counter: String,
    pub array: String,
    pub earlier: Instance,
    pub later: Instance,
    /// Otherwise the compiler only failed to show that the two elements differ.
    pub is_certain: bool,
    pub reassociating_helps: bool,
}

/// One execution of an access.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    pub span: SpanId,
    pub writes: bool,
    /// The counters around it, outermost first.
    pub iteration: Vec<(String, i128)>,
}
