//! A cubin as stored: its ELF sections, the attributes of its kernels, and the disassembler's text of their code.

mod attributes;
pub mod bank;
mod elf;
mod listing;

use std::ops::Range;

pub use elf::{HEADER_BYTES, MAGIC, architecture, length, parse};
pub use listing::{Line, Listing, disassemble};

pub const INSTRUCTION_BYTES: u32 = 16;
/// The system takes this much shared memory from each block, before the kernel's own.
pub const RESERVED_SHARED_BYTES: u32 = 1024;

#[derive(Debug, Default)]
pub struct Cubin<'a> {
    pub entries: Vec<Entry<'a>>,
    pub data: Vec<Data<'a>>,
    /// The addresses that the loader must write into data.
    pub relocations: Vec<Relocation>,
}

/// A kernel.
#[derive(Debug, Default)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
    /// The CUDA of its assembler, as `10 * major + minor`.
    pub toolkit: u32,
    pub registers: u32,
    pub stack_bytes: u32,
    pub static_shared_bytes: u32,
    /// Where each lies in constant bank 0.
    pub parameters: Vec<Range<u32>>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    /// The offsets of the instructions that stand for a `__syncwarp`, a shuffle or a vote.
    pub warp_wide: Vec<u32>,
}

/// What gets an allocation of its own: a global variable, or a constant bank.
#[derive(Debug)]
pub struct Data<'a> {
    pub role: Role<'a>,
    pub contents: Vec<u8>,
}

#[derive(Debug)]
pub enum Role<'a> {
    Variable(&'a str),
    Bank {
        number: u32,
        /// `None` if all kernels have it.
        kernel: Option<&'a str>,
        /// The `__constant__` variables in it.
        variables: Vec<(&'a str, Range<usize>)>,
    },
}

/// A byte of one of [`Cubin::data`].
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub data: usize,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub at: Spot,
    pub address_of: Spot,
}
