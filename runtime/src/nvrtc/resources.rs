//! What each kernel takes of a multiprocessor, from the assembler's lines in NVRTC's log.

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Resources<'log> {
    pub(crate) kernel: &'log str,
    /// For each thread.
    pub(crate) registers: u32,
    /// Stored to local memory for want of registers.
    pub(crate) spill_bytes: u32,
    /// Each thread's local memory: its private arrays and its spills.
    pub(crate) frame_bytes: u32,
}

/// By the kernels' names. One whose lines are not understood is left out.
pub(crate) fn resources(log: &str) -> Vec<Resources<'_>> {
    let mut all: Vec<_> = log.split("Compiling entry function '").skip(1).filter_map(of_kernel).collect();
    all.sort_by_key(|each| (each.kernel.len(), each.kernel));
    all
}

fn of_kernel(lines: &str) -> Option<Resources<'_>> {
    let (kernel, lines) = lines.split_once('\'')?;
    let number_before = |words: &str| lines.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
    Some(Resources {
        kernel,
        registers: number_before(" registers")?,
        spill_bytes: number_before(" bytes spill stores")?,
        frame_bytes: number_before(" bytes stack frame")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_and_registers_are_read() {
        let log = "ptxas info    : Compiling entry function 'kernel1' for 'sm_90'\n\
                   ptxas info    : Function properties for kernel1\n    \
                   24 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads\n\
                   ptxas info    : Used 255 registers, used 1 barriers";
        assert_eq!(resources(log), [Resources { kernel: "kernel1", registers: 255, spill_bytes: 16, frame_bytes: 24 }]);
    }
}
