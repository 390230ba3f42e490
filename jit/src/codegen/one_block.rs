//! Prints a host loop of small launches as one kernel of one block.

use super::Compiled;
use super::kernel;
use super::printer::Printer;
use crate::program::{Argument, Code};

pub const THREADS: u32 = 1024;

pub fn call_names() -> [String; 2] {
    ["first_step".into(), "last_step".into()]
}

impl<'a> Printer<'a, '_> {
    /// Runs a host loop and all its launches in one block, with a barrier in the place of each launch's end. The
    /// outermost loop runs only from `first_step` to `last_step`, so that a long one can be cut into several launches.
    pub(super) fn in_one_block(&mut self, code: &[Code], kernels: &'a [Compiled<'a>]) {
        self.arguments.extend([Argument::OfCall(0), Argument::OfCall(1)]);
        self.code(code, &|step| matches!(step, Code::For { depth: 0, .. }), &mut |this, call| {
            if let Code::For { first, condition, step, body, .. } = call {
                let (first, condition) = (this.index_atom(first), this.index_atom(condition));
                let resumed = match step {
                    1 => "first_step".into(),
                    _ => format!("{first} + (first_step - {first} + {}) / {step} * {step}", step - 1),
                };
                let start = format!("first_step > {first} ? {resumed} : {first}");
                this.out.open(format!("for (idx c0 = {start}; {condition} && c0 <= last_step; c0 += {step})"));
                this.in_one_block(body, kernels);
                return this.out.close();
            }
            let Code::Call { callee, args } = call else { return };
            let kernel = &kernels[*callee];
            this.out.open("");
            for (name, value) in kernel::call_names(kernel).iter().zip(args) {
                let line = format!("const idx {name} = {};", this.index(value));
                this.out.line(line);
            }
            let extents: Vec<String> =
                (0..kernel.mapped.axes.len()).map(|at| format!("(u32)(last{at} - first{at} + 1)")).collect();
            let count = if extents.is_empty() { "1".into() } else { extents.join(" * ") };
            this.out.open(format!("for (u32 point = threadIdx.x; point < {count}; point += blockDim.x)"));
            let mut position = "point".to_owned();
            for (at, extent) in extents.iter().enumerate() {
                let wrap = if at + 1 < extents.len() { format!(" % {extent}") } else { String::new() };
                this.out.line(format!("const idx t{at} = first{at} + (idx)({position}{wrap});"));
                position += &format!(" / {extent}");
            }
            this.whole_point(kernel);
            this.out.close();
            this.out.close();
            this.out.line("__syncthreads();");
        });
    }
}
