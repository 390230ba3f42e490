//! Lowers a typed descriptor to the region IR.
//!
//! [`language`] knows Rust itself and holds all the state. [`library`] knows the methods of std and of other crates,
//! and can reach that state only through the methods that [`language`] makes public.

mod language;
mod library;

pub use language::lower;
