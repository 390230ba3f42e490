//! Keeps an element that a point updates again and again in a register.

use super::groups::Group;
use super::{Footprints, Register, touched};
use crate::decline::Result;
use crate::mapping::{Kernel, Part};
use crate::scop::Scop;

/// Removes the promoted groups from `groups`.
pub fn take(scop: &Scop<'_>, kernel: &Kernel, groups: &mut Vec<Group>) -> Result<Vec<Register>> {
    let mut registers = Vec::new();
    for group in std::mem::take(groups) {
        match register(scop, kernel, &group)? {
            Some(register) => registers.push(register),
            None => groups.push(group),
        }
    }
    Ok(registers)
}

fn register(scop: &Scop<'_>, kernel: &Kernel, group: &Group) -> Result<Option<Register>> {
    let references = group.references(scop);
    // Outside loops the CUDA compiler does this by itself.
    let repeats = |access| {
        let statement = scop.references[access].statement;
        let context = &scop.tables.contexts[scop.tables.accesses[*access].context];
        kernel.phases.iter().any(|phase| !phase.rows_of(statement).is_empty())
            || context.counters.len() > scop.statements[statement].counters.len()
    };
    if !group.is_written || !group.accesses.iter().any(repeats) {
        return Ok(None);
    }
    let instances = kernel.instances(scop, &kernel.statements, Part::Point, None)?;
    let Some(elements) = touched(scop, &references, &instances)? else { return Ok(None) };
    if !elements.is_singleton()? {
        return Ok(None);
    }
    let Footprints { touched, loaded, stored } = Footprints::new(scop, &references, &instances, elements)?;
    let subscripts =
        (0..references[0].subscripts.len()).map(|dim| scop.isl.value(touched.copy()?.dim_min(dim as i32)?));
    Ok(Some(Register {
        view: references[0].view,
        accesses: group.accesses.clone(),
        subscripts: subscripts.collect::<Result<_>>()?,
        loaded: loaded.params()?,
        stored: stored.params()?,
    }))
}
