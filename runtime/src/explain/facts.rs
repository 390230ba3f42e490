//! What an explanation holds.

pub use crate::location::Location;

/// What the compiler makes of one region. It prints as a report in rustc's style.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation {
    /// Where the region starts.
    pub location: Location,
    /// Why the call cannot leave the host, if it cannot.
    pub refusal: Option<Refusal>,
    /// What else would have to change, once the refusal has been dealt with.
    pub other_refusals: Vec<Refusal>,
    /// How much of the call's work runs in parallel, by an estimate. `None` if that shows only as it runs.
    pub parallel_percent: Option<u8>,
    /// For a GPU, in the order of their first launches.
    pub kernels: Vec<Kernel>,
    /// For this machine's cores. Empty if the target is set to a GPU.
    pub cpu_kernels: Vec<Kernel>,
    /// An example for each loop that runs in order. Very intricate regions may lack some.
    pub dependences: Vec<Dependence>,
    /// What the call would copy, if none of its arrays were on the device.
    pub transfers: Vec<Transfer>,
    /// What would make it quicker.
    pub suggestions: Vec<Suggestion>,
    /// The kernels as CUDA C, with the region's names. Empty if there are none.
    pub cuda_source: String,
}

impl Explanation {
    pub(super) fn empty(location: Location) -> Self {
        Self {
            location,
            refusal: None,
            other_refusals: Vec::new(),
            parallel_percent: None,
            kernels: Vec::new(),
            cpu_kernels: Vec::new(),
            dependences: Vec::new(),
            transfers: Vec::new(),
            suggestions: Vec::new(),
            cuda_source: String::new(),
        }
    }

    /// Whether kernels can run the call, with some loop in parallel. The cost model may still prefer the loop as written.
    pub fn is_offloadable(&self) -> bool {
        self.refusal.is_none()
    }
}

/// Why a call runs as written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// What to match on. The words may change between versions.
    pub kind: RefusalKind,
    /// The cause, in the region's names.
    pub message: String,
    /// What would change it.
    pub help: Option<String>,
    /// The code that is to blame, or else the region.
    pub location: Location,
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RefusalKind {
    /// Some syntax, function or type cannot go to a device.
    Unsupported,
    /// The region is past one of the compiler's limits.
    TooComplex,
    /// The region's options do not fit its kernels.
    Options,
    /// Every loop must run in order.
    NotParallel,
    /// This call's sizes, borrows or data would make the loop panic, or break an assumption of the kernels.
    Arguments,
    /// The settings or the cost model prefer the loop as written.
    Choice,
    /// A driver, a compiler or some resource is missing or has failed.
    Machine,
    /// A bug in offload.
    Bug,
}

/// How some of a region's statements run. Loops go by the names of their counters. One that has none, as over
/// an iterator, goes by its place: `line 12`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The loops that run in order around the kernel.
    pub host_loops: Vec<String>,
    /// The loops that threads share out, x first. Empty if one thread runs the kernel.
    pub axes: Vec<Axis>,
    /// The arrays of which each thread keeps elements in registers.
    pub in_registers: Vec<String>,
    /// The arrays of which each block keeps a tile in shared memory.
    pub in_shared_memory: Vec<String>,
    /// The accumulations that threads share out.
    pub reduced: Vec<String>,
    /// The lines whose results it stores.
    pub lines: Vec<u32>,
}

/// One dimension of a kernel's grid and blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axis {
    /// More than one if loops were fused or skewed.
    pub loops: Vec<String>,
    /// The iterations that a block takes at a time.
    pub tile: u32,
    /// The threads of a block.
    pub threads: u32,
}

/// Two iterations of a loop that touch one element, and so must keep their order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependence {
    /// The loop's counter.
    pub counter: String,
    /// The array or variable. Empty if it has no name, as the running result of a `fold` has none.
    pub array: String,
    /// The access that comes first.
    pub earlier: Access,
    /// The access that must wait for it.
    pub later: Access,
    /// False if the compiler only failed to show that the elements differ, as with a subscript that comes from data.
    pub is_certain: bool,
    /// False if the loop lies inside parallel ones, so that each thread runs it for itself.
    pub holds_back: bool,
    /// The other statements of the loop run in parallel.
    pub spares_the_rest: bool,
}

/// One execution of a read or a write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Where it is written.
    pub location: Location,
    /// Otherwise it reads.
    pub writes: bool,
    /// The counters of the loops around it, outermost first.
    pub iteration: Vec<(String, i128)>,
}

/// The copies of one array.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// Its name.
    pub array: String,
    /// Before the kernels.
    pub bytes_to_device: u64,
    /// After them.
    pub bytes_to_host: u64,
}

/// A change to the program that would make a region quicker, or a loop to look at. An option is suggested only after
/// the region has been compiled with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Suggestion {
    /// `#![reassociate]` would let threads share out the floating-point sum into this array or variable.
    Reassociate(String),
    /// The call is mostly copies, which [`Resident`](crate::Resident) arrays would save.
    Resident,
    /// The `while` or `loop` at this place ends on a condition, so one thread runs it with all that is inside it.
    CountedLoop(Location),
    /// The bounds of the `for` at this place depend on what the region computes, so one thread runs all of it.
    ComputedBounds(Location),
    /// The `for` at this place can be left early, so one thread runs all of it.
    EarlyExit(Location),
    /// `#[independent]` would make the loop at this place parallel, if its iterations do not conflict.
    Independent(Location),
}
