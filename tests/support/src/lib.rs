//! What the tests and benchmarks share. It sees the library as a user does: through settings and trace files.
//!
//! ```ignore
//! let run = support::on_cuda(|| {
//!     let (mut y, n) = (vec![1.0_f32; 1000], 1000);
//!     support::compare!([y] { for i in 0..n { y[i] += i as f32; } }).unwrap();
//! });
//! run.assert_parallel();
//! assert_eq!(run.calls[0].bytes_to_host, 4000);
//! ```

mod activity;
mod child;
mod dump;
mod outcome;
mod panics;
mod process;

pub use activity::{Activity, Call, Launch, MIN_PARALLELISM, observe, on_real_gpu};
pub use child::{Child, Run, on_cuda, outside_children};
pub use dump::{Resources, dumped_file, dumped_resources};
pub use outcome::Outcome;
pub use panics::{Panic, catch};
pub use process::{Finished, watch};
