//! The host's loops around the launches.

use super::values_of;
use crate::decline::Result;
use crate::ir::VarId;
use crate::isl::{self, Code, Set, UnionSet};
use crate::mapping::{Kernel, Mapping, Part};
use crate::program::{Binary, Expr, KernelId, Symbol};
use crate::schedule::{Member, Tree};
use crate::scop::{Scop, counter_list};

/// One of the outermost parts of the host's code: a launch, or a loop of launches.
pub struct Section {
    /// A call passes the first and last iteration of each axis, then the values of the loops around it.
    pub code: Vec<Code>,
    pub kernels: Vec<KernelId>,
    pub is_loop: bool,
}

/// `groups`: kernels in a row, the first of which is called in the place of all, whenever any has work.
pub fn sections(scop: &Scop<'_>, mapping: &Mapping, groups: &[Vec<KernelId>]) -> Result<Vec<Section>> {
    let tuple = |id: KernelId| {
        let counters: Vec<VarId> = (0..mapping.kernels[id].host.len()).map(VarId::new).collect();
        format!("K{}[{}]", id.raw(), counter_list(&counters))
    };
    let mut sections = Vec::new();
    for tree in mapping.host.clone().into_parts() {
        let (kernels, mut domain) = (tree.statements(), scop.isl.union_set("")?);
        let mut ranges = Vec::new();
        for &id in &kernels {
            let group =
                groups.iter().find(|group| group.contains(&id)).map_or(std::slice::from_ref(&id), Vec::as_slice);
            if group[0] != id {
                continue;
            }
            for &member in group {
                let calls = launches(scop, &mapping.kernels[member])?.set_tuple_name(&format!("K{}", id.raw()))?;
                domain = domain.union(UnionSet::from_set(calls)?)?;
            }
            ranges.push((id, axis_ranges(scop, &mapping.kernels[id])?));
        }
        let mut code = Vec::new();
        if !ranges.is_empty() {
            code = scop.isl.code(tree.to_isl(scop.isl, &domain, &tuple)?, &scop.isl.set(" : ")?)?;
        }
        add_ranges(&mut code, &ranges);
        sections.push(Section { code, kernels, is_loop: matches!(tree, Tree::Band(..)) });
    }
    Ok(sections)
}

/// `[host values]`: the launches that have any instance.
fn launches(scop: &Scop<'_>, kernel: &Kernel) -> Result<Set> {
    let host: Vec<&Member> = kernel.host.iter().collect();
    let values = scop.domain(&kernel.statements)?.apply(Member::values(&host, &kernel.statements, scop)?)?;
    let space = scop.isl.set(&format!("[{}]", isl::list((0..host.len()).map(|dim| format!("x{dim}")))))?.get_space()?;
    Ok(values.extract_set(space)?.coalesce()?)
}

/// The first and last value of each axis. The first is rounded down to where a run of points starts.
pub fn axis_ranges(scop: &Scop<'_>, kernel: &Kernel) -> Result<Vec<Expr>> {
    let mut ends = Vec::new();
    for axis in &kernel.axes {
        let [first, last] =
            scop.isl.range(&values_of(scop, kernel, &kernel.statements, Part::Launch, &axis.member)?, 0)?;
        let run = i128::from(axis.run);
        ends.extend([Expr::binary(Binary::Floor, first, run) * run, last]);
    }
    Ok(ends)
}

fn add_ranges(code: &mut [Code], ranges: &[(KernelId, Vec<Expr>)]) {
    for step in code {
        match step {
            Code::For { body, .. } => add_ranges(body, ranges),
            Code::If { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|body| add_ranges(body, ranges)),
            Code::Call { callee, args } => {
                let host_value = |symbol: Symbol| {
                    if let Symbol::Host(depth) = symbol { Some(args[depth as usize].clone()) } else { None }
                };
                let own = ranges.iter().filter(|(id, _)| id.index() == *callee).flat_map(|(_, ends)| ends);
                let ends: Vec<Expr> = own.map(|end| end.substituted(&host_value)).collect();
                args.splice(..0, ends);
            }
        }
    }
}
