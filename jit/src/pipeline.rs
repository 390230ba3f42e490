//! The stages, in order.

use crate::arrangement::{self, Arrangement, Order};
use crate::decline::{Cause, Decline, Result};
use crate::dump::{self, Dumps};
use crate::interrupt::Interrupt;
use crate::ir::{Mentions, Region};
use crate::isl::Isl;
use crate::kir::Naming;
use crate::model::Model;
use crate::program::Program;
use crate::scop::Scop;
use crate::symbolic::Tables;
use crate::target::{Processor, Switches, TargetInfo};
use crate::{assemble, build, collectives, emit, explain, host, induction, mapped, passes, symbolic};

/// Of isl's operations, for each of two stages. A million take up to a second.
const MODEL_LIMIT: u64 = 1_500_000;

/// How many loops of each nest are in the model, at the second try and at the third.
const COARSE_DEPTHS: [usize; 2] = [3, 1];

/// The rewrites that no target has a say in. They come before a region is cut into leaves.
pub fn prepare(region: &mut Region) -> Result<()> {
    verify(region, "the lowering")?;
    induction::rewrite(region);
    let body = std::mem::take(&mut region.body);
    let mut mentions = Mentions::of(&body);
    region.body = collectives::searches::expand_outermost(region, body, &mut mentions);
    verify(region, "the rewrites of counters and searches")
}

fn verify(region: &Region, stage: &str) -> Result<()> {
    if cfg!(debug_assertions) {
        region.verify().map_err(|fault| Decline::bug(format!("after {stage}, {fault}")))?;
    }
    Ok(())
}

/// For a region that has been prepared, or a leaf.
pub fn compile(
    mut region: Region,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dumps: &mut Dumps<'_>,
) -> Result<Program> {
    let mut switches = target.switches;
    if let (Some(fit), Processor::Gpu(_)) = (&target.fit, &target.processor) {
        switches.chunk_lengths =
            if fit.is_eager { Switches::CHUNK_LENGTHS_IF_EAGER } else { Switches::CHUNK_LENGTHS_IF_FITTED };
    }
    let has_guessed = switches.expands_collectives && collectives::expand(&mut region, &switches, interrupt)?;
    dumps.add("0.1-expanded.txt", || Ok(region.to_string()))?;
    verify(&region, "the expansion of collectives")?;
    Ok(Program { checks_a_guess: has_guessed, ..as_large_as_possible(region, target, interrupt, dumps)? })
}

/// A region that is within the limits as it is written must not be lost to copies of its code.
fn as_large_as_possible(
    region: Region,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dumps: &mut Dumps<'_>,
) -> Result<Program> {
    if !target.switches.grows_for_speed || target.fit.is_some() {
        return as_finely_as_possible(region, target, interrupt, dumps);
    }
    match as_finely_as_possible(region.clone(), target, interrupt, dumps) {
        Err(Decline { cause: Cause::Limit { .. } | Cause::TooComplex, .. }) if interrupt.check().is_ok() => {
            let switches = Switches { grows_for_speed: false, ..target.switches };
            as_finely_as_possible(region, &TargetInfo { switches, ..target.clone() }, interrupt, dumps)
        }
        outcome => outcome,
    }
}

/// What is too much for isl is tried again with only its outer loops in the model.
fn as_finely_as_possible(
    mut region: Region,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dumps: &mut Dumps<'_>,
) -> Result<Program> {
    let mut tables = if target.fit.is_some() || target.switches.grows_for_speed {
        symbolic::analyse_unrolled(&mut region, target.fit.as_ref(), interrupt)?
    } else {
        symbolic::analyse(&mut region, interrupt)?
    };
    // A CPU's fit has now done its work, and the later stages go on as for a general program.
    let mut target = target.clone();
    if let Processor::Cpu(_) = target.processor {
        (target.fit, tables.params.fit) = (None, None);
    }
    let target = &target;
    let deepest = tables.contexts.iter().map(|context| context.counters.len()).max().unwrap_or(0);
    // A coarse fitted program would be slower than the general one.
    let mut coarser = COARSE_DEPTHS.into_iter().filter(|&depth| depth < deepest && target.fit.is_none());
    let mut most_scheduled_loops = None;
    loop {
        let tables = Tables { most_scheduled_loops, ..tables.clone() };
        let outcome = from_the_region(region.clone(), tables, target, interrupt, dumps);
        most_scheduled_loops = coarser.next();
        let is_too_complex = matches!(outcome, Err(Decline { cause: Cause::TooComplex, .. }));
        if !is_too_complex || most_scheduled_loops.is_none() || interrupt.check().is_err() {
            return outcome;
        }
    }
}

fn from_the_region(
    region: Region,
    tables: Tables,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dumps: &mut Dumps<'_>,
) -> Result<Program> {
    let isl = Isl::new(interrupt)?;
    let scop = isl.limited(MODEL_LIMIT, || Scop::new(&isl, region, tables, &target.switches))?;
    dumps.add("1-scop.txt", || dump::scop(&scop))?;
    let mut model = isl.limited(MODEL_LIMIT, || Model::new(scop, &target.switches))?;
    dumps.add("2-dependences.txt", || dump::dependences(&model.scop, &model.dependences))?;

    if !model.scop.region.options.original_order && target.fit.as_ref().is_none_or(|fit| fit.is_rescheduled) {
        match interrupt.optional(|| from_the_model(&mut model, Order::Reschedule, target, interrupt, dumps)) {
            // A fitted program in the order as written would be slower than the general one.
            outcome @ Err(_) if target.fit.is_some() => return outcome,
            // The model is spoilt, so the next try starts from the region and blocks nothing.
            Err(Decline { cause: Cause::TooComplex, .. }) if model.scop.has_histories => {
                return Err(Decline::limit("operations of isl for a blocked loop", mapped::LIMIT as usize));
            }
            Err(Decline { cause: Cause::TooComplex, .. }) => {}
            outcome => return outcome,
        }
    }
    from_the_model(&mut model, Order::AsWritten, target, interrupt, dumps)
}

fn from_the_model(
    model: &mut Model<'_>,
    order: Order,
    target: &TargetInfo,
    interrupt: &Interrupt,
    dumps: &mut Dumps<'_>,
) -> Result<Program> {
    let Arrangement { constraints, schedule, mapping } = arrangement::arrange(model, order, target)?;
    dumps.add("3-constraints.txt", || dump::constraints(&model.scop, &constraints))?;
    dumps.add("4-schedule.txt", || Ok(dump::tree(&model.scop, &schedule, 0)))?;
    let mut mapped = mapped::complete(model, mapping, &constraints, target)?;
    dumps.add("5-mapped.txt", || Ok(dump::mapped(&model.scop, &mapped)))?;
    let module = build::module(&model.scop, &mapped, target);
    let module = passes::run(module, target, interrupt, &mut |pass, module| dumps.add_pass(pass, module))?;
    dumps.add(dump::source_name(target.dialect), || Ok(emit::source(&module, target.dialect, Naming::Readable)))?;
    let source = emit::source(&module, target.dialect, Naming::Canonical);
    host::skipped_stores::define(&mut mapped.homes.memories, &module);
    let host = host::code(&model.scop, &mapped, &module, target)?;
    dumps.add("7-host.txt", || Ok(dump::host(&model.scop, &mapped, &host)))?;
    let mut program = assemble::program(model, &mapped, &module, source, host, order, target)?;
    if dumps.are_wanted() {
        program.summary = explain::summarise(model, &constraints, &mapped);
    }
    Ok(program)
}
