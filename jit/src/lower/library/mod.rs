//! What the methods of std's types and of the features' crates compute, in terms of values, places and loops.

mod comparisons;
pub mod grids;
pub mod iter;
mod methods;
mod numbers;
mod option;
mod sequences;
mod sorting;
mod text;
