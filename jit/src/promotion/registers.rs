//! Keeps an element that a point updates again and again in a register.

use super::groups::Group;
use super::{Footprints, Register, touched};
use crate::decline::Result;
use crate::ir::AccessId;
use crate::mapping::{Kernel, Part};
use crate::scop::Scop;
use crate::target::Switches;

/// Removes the promoted groups from `groups`.
pub fn take(scop: &Scop<'_>, kernel: &Kernel, groups: &mut Vec<Group>, switches: &Switches) -> Result<Vec<Register>> {
    let mut registers = Vec::new();
    for group in std::mem::take(groups) {
        let mut found = register(scop, kernel, &group)?;
        if found.is_none() && switches.echo_stores {
            found = register_for_reads(scop, kernel, &group)?;
        }
        match found {
            Some(register) => registers.push(register),
            None => groups.push(group),
        }
    }
    Ok(registers)
}

/// For a group that is read at one place and only stored to at others, as when a triangle is mirrored. If such a store
/// hits the element, it is the same point's: otherwise the points would not be independent.
fn register_for_reads(scop: &Scop<'_>, kernel: &Kernel, group: &Group) -> Result<Option<Register>> {
    let Some(read) = group.references(scop).into_iter().find(|at| !at.is_write()) else { return Ok(None) };
    let (own, echoed): (Vec<_>, Vec<_>) =
        group.accesses.iter().partition(|access| scop.references[access].subscripts == read.subscripts);
    let is_write = |access: &AccessId| scop.references[access].is_write();
    if scop.region.is_local(scop.array_of(read)) || echoed.is_empty() || !echoed.iter().all(is_write) {
        return Ok(None);
    }
    let own = Group { is_written: own.iter().any(is_write), accesses: own };
    Ok(register(scop, kernel, &own)?.map(|register| Register { echoed, ..register }))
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
        echoed: Vec::new(),
        loaded: loaded.params()?,
        stored: stored.params()?,
    }))
}
