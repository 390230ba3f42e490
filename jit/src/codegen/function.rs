//! Wraps a printed body in a function, whose parameters are what the body has used.

use super::printer::Printer;
use crate::decline::{Decline, Result};
use crate::isl;
use crate::program::{Argument, Kernel, MemoryId};

/// Older GPUs take 4 KB of arguments.
const MAX_ARGUMENTS: usize = 500;
const LARGE_BLOCK: u32 = 512;

impl Printer<'_, '_> {
    /// Appends the function to `source`, and completes its description.
    pub(super) fn finish(self, mut kernel: Kernel, call_names: &[String], source: &mut String) -> Result<Kernel> {
        if self.arguments.len() > MAX_ARGUMENTS {
            return Err(Decline::limit("arrays and values in one loop nest", MAX_ARGUMENTS));
        }
        let (threads, parameters) = (kernel.block.iter().product::<u32>(), isl::list(self.parameters(call_names)));
        // Unless told that one will do, the assembler spills so that more large blocks fit on a multiprocessor.
        let blocks = if threads >= LARGE_BLOCK { ", 1" } else { "" };
        *source += &format!(
            "\nextern \"C\" __global__ void __launch_bounds__({threads}{blocks}) {}({parameters}) {{\n",
            kernel.name
        );
        *source += &(self.body() + "}\n");
        kernel.arguments = self.arguments.into_iter().collect();
        Ok(kernel)
    }

    pub(super) fn body(&self) -> String {
        let is_checked = self.arguments.contains(&Argument::Flag);
        let start = if is_checked || self.out.text.contains("failed") { "    verdict failed = false;\n" } else { "" };
        [start, &self.out.text, if is_checked { "    if (failed) atomicOr(flag, 1u);\n" } else { "" }].concat()
    }

    fn writes(&self, memory: MemoryId) -> bool {
        let homes = self.unit.homes;
        let arrays = self.written.iter().filter_map(|array| homes.of.get(array)?.memory());
        arrays.chain(homes.partials.values().chain(homes.spares.values()).copied()).any(|written| written == memory)
    }

    pub(super) fn parameters(&self, call_names: &[String]) -> Vec<String> {
        let parameters = self.arguments.iter().map(|&argument| match argument {
            Argument::OfCall(at) => format!("idx {}", call_names[at]),
            Argument::Param(param) => format!("{} {}", self.scop.tables.params.list[param].ty, self.unit.param(param)),
            Argument::Memory(memory) => {
                let (name, ty) = self.unit.memory(memory);
                // A restricted pointer would let the compiler keep a value across a barrier.
                if self.writes(memory) && self.out.text.contains("__syncthreads") {
                    format!("{ty}* {name}")
                } else {
                    format!("{}{ty}* __restrict__ {name}", if self.writes(memory) { "" } else { "const " })
                }
            }
            Argument::Flag => "u32* flag".into(),
            Argument::Fuel => "i32 full_tank".into(),
        });
        parameters.collect()
    }
}
