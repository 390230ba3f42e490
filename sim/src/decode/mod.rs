//! Gives PTX its meaning: from the syntax of `ptx` to the kernels of `ir`.

mod arithmetic;
mod control;
mod memory;
mod operands;
mod order;
mod symbols;
mod variables;
mod warp;

use std::collections::HashMap;

pub use variables::{initial_bytes, size_of_variable};

use self::symbols::{Scope, Symbol};
use self::variables::Layout;
use crate::builder::Builder;
use crate::error::{PtxError, PtxProblem};
use crate::ir::{BlockId, Code, Kernel, Op, Register};
use crate::opcode::Opcode;
use crate::ptx::{self, Statement};

type Decoded<T> = Result<T, PtxError>;

/// The device address of each global and constant variable of a module.
pub type Addresses<'a> = HashMap<&'a str, u64>;

pub fn kernel<'a>(module: &'a ptx::Module<'a>, addresses: &Addresses, entry: &'a ptx::Function<'a>) -> Decoded<Kernel> {
    let mut code = Builder::new();
    let mut decoder = Decoder {
        module,
        addresses,
        carry: code.register(),
        code,
        layout: Layout::default(),
        scopes: Vec::new(),
        calls: Vec::new(),
        opcode: Opcode::default(),
        line: 0,
    };
    let mut parameters = Scope::default();
    for parameter in &entry.parameters {
        parameters.define(parameter.name, decoder.layout.place_parameter(parameter));
    }
    decoder.scopes.push(parameters);
    decoder.scope(&entry.body)?;

    let Decoder { code, layout, .. } = decoder;
    Ok(Kernel {
        name: entry.name.to_owned(),
        code: Code::Ptx,
        hardware_registers: None,
        block_at: HashMap::new(),
        blocks: order::for_reconvergence(code.blocks),
        constants: code.constants,
        registers: code.registers,
        parameters: layout.parameters,
        shared: layout.shared,
        static_shared_bytes: layout.static_shared_bytes,
        local_bytes: layout.most_local_bytes.next_multiple_of(16),
        max_threads: entry.max_block.map(|extents| extents.into_iter().fold(1, u32::saturating_mul)),
        required_block: entry.required_block,
    })
}

struct Decoder<'a, 'b> {
    module: &'a ptx::Module<'a>,
    addresses: &'b Addresses<'b>,
    code: Builder,
    layout: Layout<'a>,
    /// Those of the current function, innermost last.
    scopes: Vec<Scope<'a>>,
    /// The functions being inlined, each with the block that it returns to.
    calls: Vec<(&'a str, BlockId)>,
    /// The flag of `add.cc` and its kin.
    carry: Register,
    /// What is left to understand of the current instruction's opcode.
    opcode: Opcode<'a>,
    line: u32,
}

impl<'a> Decoder<'a, '_> {
    fn scope(&mut self, statements: &'a [Statement<'a>]) -> Decoded<()> {
        let outer_local_bytes = self.layout.local_bytes;
        self.open_scope(statements)?;
        for statement in statements {
            match statement {
                Statement::Label(name) => {
                    let block = self.label(name)?;
                    self.code.fall_into(block);
                }
                Statement::Scope(inner) => self.scope(inner)?,
                Statement::Instruction(instruction) => self.instruction(instruction)?,
                Statement::Registers { .. } | Statement::Variable(_) | Statement::BranchTargets { .. } => {}
            }
        }
        self.scopes.pop();
        self.layout.local_bytes = outer_local_bytes;
        Ok(())
    }

    /// Defines all of a scope's names at once, since a branch may come before its label.
    fn open_scope(&mut self, statements: &'a [Statement<'a>]) -> Decoded<()> {
        let mut scope = Scope::default();
        for statement in statements {
            match statement {
                Statement::Registers { name, count: None } => {
                    scope.define(name, Symbol::Register(self.code.register()));
                }
                Statement::Registers { name, count: Some(count) } => {
                    scope.define_numbered(name, self.code.numbered_registers(*count), *count);
                }
                Statement::Variable(variable) => scope.define(variable.name, self.layout.place(variable)?),
                Statement::Label(name) => scope.define(name, Symbol::Label(self.code.block())),
                Statement::BranchTargets { name, labels } => scope.define(name, Symbol::Labels(labels)),
                Statement::Scope(_) | Statement::Instruction(_) => {}
            }
        }
        self.scopes.push(scope);
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a ptx::Instruction<'a>) -> Decoded<()> {
        self.line = instruction.line;
        self.opcode = Opcode::new(instruction.opcode);
        self.code.current().source_instructions += 1;
        match &instruction.guard {
            Some(guard) => self.guarded(guard, &instruction.arguments),
            None => self.unguarded(&instruction.arguments),
        }
    }

    fn unguarded(&mut self, arguments: &'a [ptx::Argument<'a>]) -> Decoded<()> {
        let name = self.opcode.name;
        match name {
            "bar" if self.opcode.take("warp") => self.warp_sync(arguments),
            "bra" | "brx" | "ret" | "exit" | "call" | "trap" | "bar" | "barrier" => self.control(arguments),
            "ld" | "ldu" | "st" | "atom" | "red" | "cvta" | "cp" | "membar" | "fence" | "prefetch" => {
                self.memory(arguments)
            }
            "shfl" | "vote" | "match" | "redux" | "activemask" => self.warp_wide(arguments),
            _ => self.arithmetic(arguments),
        }?;
        self.require(self.opcode.is_understood())
    }

    fn emit(&mut self, op: Op) {
        self.code.emit(op, self.line);
    }

    fn require(&self, is_known_form: bool) -> Decoded<()> {
        if is_known_form { Ok(()) } else { Err(self.unknown_instruction()) }
    }

    fn unknown_instruction(&self) -> PtxError {
        PtxError { line: self.line, problem: PtxProblem::UnknownInstruction(self.opcode.text.to_owned()) }
    }

    fn unknown_name(&self, name: &str) -> PtxError {
        PtxError { line: self.line, problem: PtxProblem::UnknownName(name.to_owned()) }
    }
}
