//! Recasts a kernel as a sweep, whose points are the coordinates of what it writes.

use super::arrays::Usage;
use crate::ir::{self, AccessId, Poly};
use crate::mapping::Kernel;
use crate::schedule::{Freedom, Member, Tree};
use crate::scop::Scop;
use std::collections::BTreeMap;

const MAX_REACH: i128 = 4;

pub struct Draft {
    pub kernel: Kernel,
    /// See [`super::TimeTiling::reaches`].
    pub reach: Vec<i128>,
}

/// For `part` of what the kernel's points run.
pub fn sweep(scop: &Scop<'_>, kernel: &Kernel, part: Tree, usages: &[Usage]) -> Option<Draft> {
    let count = usages[0].spatial().len();
    let (mut rows, mut reach) = (vec![BTreeMap::new(); count], vec![0; count]);
    let statements = part.statements();
    for &statement in &statements {
        let coordinates = |access: &AccessId| -> Option<(bool, Vec<Poly>)> {
            let (reference, usage) =
                (&scop.references[access], usages.iter().find(|usage| usage.accesses.contains(access))?);
            Some((
                reference.is_write(),
                usage.spatial().into_iter().filter_map(|dim| reference.subscripts[dim].clone()).collect(),
            ))
        };
        let own = &scop.statements[statement];
        let all: Vec<(bool, Vec<Poly>)> = own.accesses.iter().filter_map(coordinates).collect();
        let (_, point) = all.iter().find(|(writes, _)| *writes)?;
        let has_inner_counter = |row: &Poly| {
            row.any_atom(|atom| matches!(atom, ir::Atom::Counter(counter) if !own.counters.contains(counter)))
        };
        let moves_with_time = |row: &Poly| {
            own.counters.iter().any(|&counter| row.uses(counter) && kernel.host[0].rows[&statement].uses(counter))
        };
        if point.iter().any(|row| has_inner_counter(row) || moves_with_time(row))
            || all.iter().any(|(writes, other)| *writes && other != point)
        {
            return None;
        }
        for (axis, row) in point.iter().enumerate() {
            let offsets = all.iter().map(|(_, other)| other[axis].clone() - row);
            let is_known = |offset: &Poly| {
                !offset.any_atom(
                    |atom| matches!(atom, ir::Atom::Counter(counter) if !scop.tables.counters.contains_key(counter)),
                )
            };
            for range in offsets.map(|offset| is_known(&offset).then(|| scop.tables.range(&offset))) {
                reach[axis] = reach[axis].max(-range?.low).max(range?.high);
            }
            rows[axis].insert(statement, row.clone());
        }
    }
    if reach.iter().any(|&reach| reach > MAX_REACH) {
        return None;
    }
    // The old axes become loops of each point, in which they take one value.
    let old_axes = kernel.axes.iter().map(|axis| axis.member.only(&statements, Freedom::Ordered));
    let body = Tree::band(old_axes.collect(), part);
    let axes = rows.into_iter().map(|rows| Member { rows, freedom: Freedom::Parallel }).collect();
    Some(Draft { kernel: Kernel::new(&kernel.host, axes, body), reach })
}
