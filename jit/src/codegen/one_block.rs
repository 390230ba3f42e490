//! Prints a host loop of small launches as one kernel of one block.

use super::Compiled;
use super::kernel::call_names;
use super::printer::Printer;
use crate::program::Code;

pub const THREADS: u32 = 1024;

impl<'a> Printer<'a, '_> {
    /// Runs a host loop and all its launches in one block, with a barrier in the place of each launch's end.
    pub(super) fn in_one_block(&mut self, code: &[Code], kernels: &'a [Compiled<'a>]) {
        self.code(code, &|_| false, &mut |this, call| {
            let Code::Call { callee, args } = call else { return };
            let kernel = &kernels[*callee];
            this.out.open("");
            for (name, value) in call_names(kernel).iter().zip(args) {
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
