//! Puts a `Program` together, with the guards that its indices need.

use crate::arrangement::Order;
use crate::decline::{Decline, Result};
use crate::host::Host;
use crate::interval::PARAM_LIMIT;
use crate::ir::ParamId;
use crate::kir::{self, Module};
use crate::mapped::Mapped;
use crate::model::Model;
use crate::program::{Argument, Expr, Guard, Objection, Program, Step, Summary, Symbol, Test};
use crate::target::{Processor, TargetInfo};
use crate::{assumptions, scratch};
use std::collections::BTreeSet;

pub fn program(
    model: &Model<'_>,
    mapped: &Mapped,
    module: &Module,
    source: String,
    Host { kernels, steps }: Host,
    order: Order,
    target: &TargetInfo,
) -> Result<Program> {
    if let Processor::Gpu(gpu) = &target.processor {
        let places = |argument: &Argument| if argument.is_address() { gpu.arguments_per_address } else { 1 };
        if kernels.iter().any(|kernel| kernel.arguments.iter().map(places).sum::<usize>() > gpu.max_arguments) {
            return Err(Decline::limit(
                "arrays and values in one loop nest",
                gpu.max_arguments / gpu.arguments_per_address,
            ));
        }
    }
    let small_indices = params_in_indices(module, &steps).into_iter().map(is_small);
    let small_scratch = scratch::guards(&model.scop, &mapped.homes, target.scratch);
    let fits = assumptions::guards(&model.scop).into_iter();
    Ok(Program {
        params: model.scop.tables.params.list.clone(),
        guards: fits.chain(model.guards.iter().cloned()).chain(small_indices).chain(small_scratch).collect(),
        memories: mapped.homes.memories.clone(),
        has_checks: kernels.iter().any(|kernel| kernel.arguments.contains(&Argument::Flag)),
        checks_a_guess: false,
        kernels,
        host: steps,
        source,
        may_fuse: module.may_fuse,
        needs: kir::needs(module),
        has_barriers: module.functions.iter().any(|function| kir::synchronises(&function.body)),
        readings: assumptions::readings(&model.scop),
        traits: model.scop.tables.traits.iter().copied().collect(),
        has_guardable_checks: model.scop.tables.has_guardable_checks,
        is_rescheduled: order == Order::Reschedule,
        summary: Summary::default(),
    })
}

/// Indices are worked out in 64 bits, which is safe only while the parameters in them are small.
fn params_in_indices(module: &Module, host: &[Step]) -> BTreeSet<ParamId> {
    let mut params = BTreeSet::new();
    for function in &module.functions {
        for var in kir::vars_in_indices(&function.body) {
            if let Some(Argument::Param(param)) = function.vars[var].argument {
                params.insert(param);
            }
        }
    }
    Step::walk(host, &mut |step| {
        for index in step.indices() {
            index.for_each_symbol(&mut |symbol| {
                if let Symbol::Param(param) = symbol {
                    params.insert(param);
                }
            });
        }
    });
    params
}

fn is_small(param: ParamId) -> Guard {
    Guard {
        test: Test::Holds(Expr::from(param).magnitude().at_most(PARAM_LIMIT)),
        objection: Objection::TooLarge,
        span: None,
    }
}
