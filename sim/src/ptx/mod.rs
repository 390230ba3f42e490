//! PTX as written: its grammar, without the meaning of any instruction.

mod lexer;
mod parser;

pub use parser::parse;

use crate::ir::{Format, Int, Space, Type};

/// The latest `.version` and `.target` that a driver and its device take.
#[derive(Clone, Copy, Debug)]
pub struct Newest {
    pub version: (u32, u32),
    pub target: u32,
}

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub space: Space,
    pub element: Type,
    pub align: u32,
    /// `None` for an array without a length.
    pub bytes: Option<u32>,
    pub initial: Vec<Argument<'a>>,
    pub line: u32,
}

#[derive(Debug)]
pub enum Statement<'a> {
    /// One register, or with a count the registers `name0`, `name1` and so on.
    Registers {
        name: &'a str,
        count: Option<u32>,
    },
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets {
        name: &'a str,
        labels: Vec<&'a str>,
    },
    Scope(Vec<Statement<'a>>),
    Instruction(Instruction<'a>),
}

#[derive(Debug)]
pub struct Instruction<'a> {
    /// A name, negated or not.
    pub guard: Option<Argument<'a>>,
    /// With its modifiers, as in `ld.global.f32`.
    pub opcode: &'a str,
    pub arguments: Vec<Argument<'a>>,
    pub line: u32,
}

#[derive(Debug)]
pub enum Argument<'a> {
    Name(&'a str),
    /// `!name`
    Not(&'a str),
    /// `name+offset`
    Offset(&'a str, i64),
    /// `name|name`
    Pair(&'a str, &'a str),
    Number(Number),
    /// `[argument]`
    Memory(Box<Argument<'a>>),
    /// `{a, b}` or `(a, b)`
    List(Vec<Argument<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(u64),
    F32(f32),
    F64(f64),
}

impl Number {
    /// The bits of this literal where a value of type `wanted` is needed.
    pub fn bits(self, wanted: Type) -> u64 {
        match (self, wanted) {
            (Self::Int(bits), _) => bits,
            (Self::F32(value), Type::Float(Format::F64)) => f64::from(value).to_bits(),
            (Self::F64(value), Type::Float(Format::F32)) => (value as f32).to_bits().into(),
            (Self::F32(value), _) => value.to_bits().into(),
            (Self::F64(value), _) => value.to_bits(),
        }
    }
}

/// The type that a modifier such as `u32` names.
pub fn type_named(name: &str) -> Option<Type> {
    Some(match name {
        "pred" => Type::Int(Int::PREDICATE),
        "f32" => Type::Float(Format::F32),
        "f64" => Type::Float(Format::F64),
        _ => match name.split_at_checked(1)? {
            (class @ ("b" | "u" | "s"), bits @ ("8" | "16" | "32" | "64")) => {
                Type::Int(Int { bits: bits.parse().ok()?, signed: class == "s" })
            }
            _ => return None,
        },
    })
}

pub fn space_named(name: &str) -> Option<Space> {
    Some(match name {
        "global" => Space::Global,
        "const" => Space::Constant,
        "shared" | "shared::cta" => Space::Shared,
        "local" => Space::Local,
        "param" | "param::entry" | "param::func" => Space::Parameter,
        _ => return None,
    })
}
