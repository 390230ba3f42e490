//! The runtime as an application meets it. Run with `scripts/on-sim`.

mod calls;
mod regions;
mod resident;
