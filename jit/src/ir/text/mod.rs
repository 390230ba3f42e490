//! The text form of a region as the lowering leaves it. `y[i] += 2.0 * x[i]` over all of `x` reads:
//!
//! ```text
//! buffer $x: capture 0 [len 0] of 4 bytes
//! buffer $y: capture 1 [len 1] of 4 bytes
//! array @x: f32 in $x
//! array @y: f32 in $y
//!
//! for %i: u64 in 0 .. len 0 {
//!     %0: f32 = load @x[%i]
//!     %1: f32 = mul 2.0_f32, %0
//!     %2: f32 = load @y[%i]
//!     %3: f32 = add %2, %1
//!     store @y[%i], %3
//! }
//! ```
//!
//! `%` marks a variable, `$` a buffer, `@` an array and `'` a label. A suffix such as `.1` tells apart things with the
//! same name. A number without a type is a `u64`. `at 7` after an instruction is its span. `//` starts a comment.
//! `parse.rs` has the grammar.

mod parse;
mod print;

pub use parse::ParseError;
