//! The passes over the kernel IR, in order. Each has a file, which opens with a little of its input and its output.
//!
//! A pass asks what the processor is like, and never which dialect will be printed.

mod atomics;
mod barriers;
mod boxes;
mod checks;
mod copies;
mod dry_runs;
mod early_exits;
mod failures;
mod fold;
mod grid;
mod histograms;
mod inline;
mod interiors;
mod journals;
mod lane_verdicts;
mod lanes;
mod masks;
mod narrow;
mod points;
mod polls;
mod prefetch;
mod reductions;
mod register_tiles;
mod rings;
mod signature;
mod spans;
mod steps;
mod tile_variables;
mod unroll;
mod vectorise;
mod vectors;
mod volatile_bytes;
mod workspace;

use crate::decline::{Decline, Result};
use crate::interrupt::Interrupt;
use crate::kir::{self, Form, Function, Module};
use crate::target::{Cpu, Gpu, Processor, TargetInfo};

/// All functions together may be this many times as large as one.
const MODULE_SIZE_FACTOR: usize = 8;

/// Gets the name of each pass, and the module as that has left it.
pub type Observer<'a> = &'a mut dyn FnMut(&str, &Module);

/// Makes a module ready for an emitter.
pub fn run(module: Module, target: &TargetInfo, interrupt: &Interrupt, observer: Observer<'_>) -> Result<Module> {
    let mut passes = Runner { module, max_function_size: target.max_function_size, interrupt, observer };
    passes.done("build")?;
    match &target.processor {
        Processor::Gpu(gpu) => for_a_gpu(&mut passes, gpu, target)?,
        Processor::Cpu(cpu) => for_a_cpu(&mut passes, cpu, target)?,
    }
    passes.verify("the last pass", Form::Final)?;
    Ok(passes.module)
}

fn for_a_gpu(passes: &mut Runner<'_>, gpu: &Gpu, target: &TargetInfo) -> Result<()> {
    let (runs_in_step, is_fitted) = (target.switches.runs_in_step, target.fit.is_some());
    // First, so that the reductions see no update whose subscripts are still to be tested.
    passes.each("checks", checks::run)?;
    let team = reductions::Team::Warps { warp: gpu.warp, threads: gpu.usual_threads() };
    passes.whole("reductions", |module| reductions::run(module, team))?;
    passes.each("atomics", |function| atomics::run(function, gpu.shared_bytes))?;
    // After all that puts statements around the loops over tiles.
    passes.each("grid", grid::run)?;
    // After all that adds cooperative steps, and while a copy is still one statement.
    passes.each("barriers", barriers::run)?;
    if runs_in_step {
        passes.each("steps", steps::run)?;
    }
    if gpu.quirks.loses_signs_of_bytes {
        // Before `points` makes an array of each point's scalar.
        passes.each("volatile_bytes", volatile_bytes::run)?;
    }
    // A loop may get a second version, and the copies need room too.
    let most_in_step = if runs_in_step { target.max_function_size / 3 } else { 0 };
    passes.each("points", |function| points::run(function, most_in_step))?;
    // Each `fold` gives the passes after it indices in a normal form, and the facts of their variables.
    passes.each("fold", fold::run)?;
    // With indices of 64 bits, the registers would not be enough.
    if is_fitted {
        passes.each("prefetch", prefetch::run)?;
    }
    passes.each("copies", |function| copies::run(function, is_fitted))?;
    passes.each("fold", fold::run)?;
    if runs_in_step {
        passes.each("interiors", interiors::run)?;
        passes.each("fold", fold::run)?;
    }
    passes.each("lanes", lanes::run)?;
    passes.each("fold", fold::run)?;
    if runs_in_step {
        passes.each("vectors", vectors::run)?;
    }
    if gpu.quirks.unrolls_without_limit {
        passes.each("unroll", unroll::run)?;
    }
    passes.each("failures", failures::run)?;
    passes.each("polls", polls::run)?;
    // Negations of 32 bits can be hazards, for which the runtime refuses a program. A fitted one has the general behind it.
    if is_fitted {
        passes.each("narrow", narrow::run)?;
    }
    for_any_processor(passes, false)
}

fn for_a_cpu(passes: &mut Runner<'_>, cpu: &Cpu, target: &TargetInfo) -> Result<()> {
    // First, so that the other passes make the most of a dry run's lack of stores.
    passes.whole("dry_runs", dry_runs::run)?;
    // These three come early, since a vector loop has no early exit.
    passes.each("register_tiles", register_tiles::run)?;
    if target.switches.grows_for_speed {
        passes.each("spans", |function| spans::run(function, cpu, target.max_function_size))?;
        passes.each("masks", |function| masks::run(function, cpu))?;
    }
    passes.each("early_exits", early_exits::run)?;
    passes.each("checks", checks::run)?;
    // After the tests of subscripts, and while an update still names its element.
    passes.whole("journals", journals::run)?;
    passes.whole("reductions", |module| reductions::run(module, reductions::Team::OneThread))?;
    // It spreads the accumulators that `reductions` has made.
    passes.each("vectorise", vectorise::run)?;
    passes.each("histograms", histograms::run)?;
    passes.each("boxes", boxes::run)?;
    passes.each("tile_variables", tile_variables::run)?;
    // After all that adds shared buffers.
    passes.each("workspace", workspace::run)?;
    passes.each("rings", rings::run)?;
    // These three come after all that adds checks.
    passes.each("failures", failures::run)?;
    passes.each("polls", polls::run)?;
    passes.each("lane_verdicts", lane_verdicts::run)?;
    for_any_processor(passes, true)
}

fn for_any_processor(passes: &mut Runner<'_>, keeps_the_call: bool) -> Result<()> {
    // Late, since the other passes expect each load and each operation in a statement of its own.
    passes.each("inline", inline::run)?;
    passes.each("signature", |function| signature::run(function, keeps_the_call))
}

struct Runner<'a> {
    module: Module,
    max_function_size: usize,
    interrupt: &'a Interrupt,
    observer: Observer<'a>,
}

impl Runner<'_> {
    fn each(&mut self, name: &str, pass: impl FnMut(&mut Function)) -> Result<()> {
        self.module.functions.iter_mut().for_each(pass);
        self.done(name)
    }

    /// For a pass that adds functions.
    fn whole(&mut self, name: &str, pass: impl FnOnce(&mut Module)) -> Result<()> {
        pass(&mut self.module);
        self.module.functions.sort_by_key(|function| function.purpose);
        self.done(name)
    }

    fn done(&mut self, name: &str) -> Result<()> {
        (self.observer)(name, &self.module);
        self.interrupt.check()?;
        self.check_size()?;
        self.verify(name, Form::Open)
    }

    fn check_size(&self) -> Result<()> {
        let sizes: Vec<usize> = self.module.functions.iter().map(|function| kir::size(&function.body)).collect();
        if sizes.iter().any(|&size| size > self.max_function_size) {
            return Err(Decline::limit("operations and operands in one kernel", self.max_function_size));
        }
        let most = MODULE_SIZE_FACTOR * self.max_function_size;
        if sizes.iter().sum::<usize>() > most {
            return Err(Decline::limit("operations and operands in its kernels", most));
        }
        Ok(())
    }

    /// Tests run the verifier after each pass, so that the guilty pass is the one that fails.
    fn verify(&self, pass: &str, form: Form) -> Result<()> {
        if !cfg!(debug_assertions) {
            return Ok(());
        }
        for function in &self.module.functions {
            kir::verify(function, form)
                .map_err(|fault| Decline::bug(format!("after {pass}, in {}, {fault}", function.name())))?;
        }
        Ok(())
    }
}
