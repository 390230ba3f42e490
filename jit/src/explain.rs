//! What the compiler decided, in the user's names: where each loop went, and why some stayed in order.
//!
//! Nothing that runs depends on this.

use crate::ast::MappedKernel;
use crate::decline::Result;
use crate::dependences::Dependences;
use crate::ir::{self, AccessId, ArrayId, Inst, Op, VarId};
use crate::isl::{self, DimType, UnionMap};
use crate::mapped::Mapped;
use crate::mapping::Kernel;
use crate::model::Model;
use crate::program::{Dependence, Instance, KernelSummary, Loop, Summary, Uncounted};
use crate::promotion::Home;
use crate::reduction;
use crate::schedule::Member;
use crate::scop::{Scop, StmtId, ViewId};
use offload_descriptor::SpanId;
use std::collections::{BTreeMap, BTreeSet};

/// Of isl's operations. Past it, the remaining loops go without an example.
const SEARCH_LIMIT: u64 = 40_000;

/// `kept`: `Stmt[i] -> Stmt[j]`, the pairs whose order the schedule keeps.
pub fn summarise(model: &Model<'_>, kept: &UnionMap, mapped: &Mapped) -> Summary {
    let Model { scop, dependences, .. } = model;
    let kernels: Vec<&Kernel> = mapped.kernels.iter().map(|mapped| &mapped.kernel).collect();
    let mut examples = Vec::new();
    let search = Search { scop, dependences, kept, kernels: &kernels };
    // An example that cannot be found is no reason to refuse the region.
    let _ = scop.isl.limited(SEARCH_LIMIT, || search.each_sequential_loop(&mut examples));
    let captured = mapped.homes.of.iter().filter_map(|(&array, home)| match home {
        Home::Captured(memory) => Some((*memory, scop.region.buffers[scop.region.arrays[array].buffer].name.clone())),
        _ => None,
    });
    let counters: BTreeSet<&VarId> = scop.statements.iter().flat_map(|statement| &statement.counters).collect();
    Summary {
        kernels: mapped.kernels.iter().map(|kernel| kernel_summary(scop, kernel)).collect(),
        loops: counters.into_iter().map(|&counter| loop_of(scop, counter)).collect(),
        dependences: examples,
        uncounted_loops: uncounted_loops(scop, &kernels),
        memory_names: captured.collect(),
    }
}

fn uncounted_loops(scop: &Scop<'_>, kernels: &[&Kernel]) -> Vec<(SpanId, Uncounted)> {
    fn search(body: &[Inst], found: &mut BTreeSet<(SpanId, Uncounted)>) {
        for inst in body {
            match inst {
                Inst::Loop { span, .. } => _ = found.insert((*span, Uncounted::Condition)),
                Inst::For(repeat) if ir::breaks_out(&repeat.body) => {
                    _ = found.insert((repeat.span, Uncounted::EarlyExit))
                }
                Inst::For(repeat) if repeat.context.is_none() => _ = found.insert((repeat.span, Uncounted::Bounds)),
                _ => inst.bodies().into_iter().for_each(|inside| search(inside, found)),
            }
        }
    }

    let (mut found, serial) = (BTreeSet::new(), kernels.iter().filter(|kernel| kernel.axes.is_empty()));
    serial.flat_map(|kernel| &kernel.statements).for_each(|&at| search(&scop.statements[at].body, &mut found));
    found.into_iter().collect()
}

fn kernel_summary(scop: &Scop<'_>, MappedKernel { kernel, promotion, .. }: &MappedKernel) -> KernelSummary {
    let counters = |member: &Member| {
        let used = kernel.statements.iter().flat_map(|statement| {
            let is_used = move |counter: &&VarId| member.rows.get(statement).is_some_and(|row| row.uses(**counter));
            scop.statements[*statement].counters.iter().filter(is_used)
        });
        distinct(used.map(|&counter| loop_of(scop, counter)))
    };
    let name = |view: ViewId| scop.region.arrays[scop.views[view].array].name.clone();
    let names = |views: &mut dyn Iterator<Item = ViewId>| distinct(views.map(name).filter(|name| !name.is_empty()));
    let accesses = kernel.statements.iter().flat_map(|&statement| &scop.statements[statement].accesses);
    let stores = accesses.filter(|access| scop.references.get(access).is_some_and(|reference| reference.is_write()));
    let mut reduced = kernel.reductions.iter().map(|reduction| reduction.view(scop));
    KernelSummary {
        host_loops: distinct(kernel.host.iter().flat_map(counters)),
        axes: kernel.axes.iter().map(|axis| counters(&axis.member)).collect(),
        spans: distinct(stores.map(|&store| scop.tables.accesses[store].span)),
        in_registers: names(&mut promotion.registers.iter().map(|register| register.view)),
        in_shared_memory: names(&mut promotion.tiles.iter().flatten().map(|tile| tile.view)),
        reduced: names(&mut reduced),
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

fn loop_of(scop: &Scop<'_>, counter: VarId) -> Loop {
    match scop.loops.get(&counter) {
        Some((name, span)) => Loop { name: name.clone(), span: Some(*span) },
        None => Loop { name: scop.region.vars[counter].name.clone(), span: None },
    }
}

/// What the kernels make of one loop as written.
#[derive(Default)]
struct Fate {
    /// The statements that run it in order.
    in_order: Vec<StmtId>,
    /// One of those has no parallel loop around this one.
    holds_back: bool,
    is_parallel_elsewhere: bool,
}

struct Search<'a> {
    scop: &'a Scop<'a>,
    dependences: &'a Dependences,
    kept: &'a UnionMap,
    kernels: &'a [&'a Kernel],
}

impl Search<'_> {
    fn each_sequential_loop(&self, examples: &mut Vec<Dependence>) -> Result<()> {
        let mut loops: BTreeMap<(VarId, usize), Fate> = BTreeMap::new();
        for kernel in self.kernels {
            for statement in &kernel.statements {
                for (depth, &counter) in self.scop.statements[*statement].counters.iter().enumerate() {
                    let follows = |member: &Member| member.rows.get(statement).is_some_and(|row| row.uses(counter));
                    let (fate, is_the_hosts) =
                        (loops.entry((counter, depth)).or_default(), kernel.host.iter().any(follows));
                    if is_the_hosts || !kernel.axes.iter().any(|axis| follows(&axis.member)) {
                        fate.in_order.push(*statement);
                        fate.holds_back |= is_the_hosts || kernel.axes.is_empty();
                    } else {
                        fate.is_parallel_elsewhere = true;
                    }
                }
            }
        }
        for ((counter, depth), fate) in loops {
            examples.extend(self.carried_by(counter, depth, &fate)?);
        }
        Ok(())
    }

    /// A flow of values is the likeliest cause, so those are tried first.
    fn carried_by(&self, counter: VarId, depth: usize, fate: &Fate) -> Result<Option<Dependence>> {
        let inside = &fate.in_order;
        let arrays = || self.dependences.of.iter().filter(|(array, _)| !self.scop.shadows.contains(array));
        let flows = arrays().map(|(array, of)| (*array, &of.flow, true));
        let others = arrays().flat_map(|(array, of)| [(*array, &of.false_, false), (*array, &of.forced, false)]);
        for (array, pairs, is_flow) in flows.chain(others) {
            let references = self.scop.references_by_array(inside).remove(&array).unwrap_or_default();
            for (first, earlier) in &references {
                for (second, later) in &references {
                    let conflicts = if is_flow { earlier.is_write() && !later.is_write() } else { later.is_write() };
                    if !conflicts {
                        continue;
                    }
                    let mut found = self.across(earlier.statement, later.statement, depth)?.intersect(pairs.copy()?)?;
                    if earlier.view == later.view && !found.is_empty()? {
                        found = found
                            .intersect(earlier.elements.copy()?.apply_range(later.elements.copy()?.reverse()?)?)?;
                    }
                    if let Some(values) = sample(found.intersect(self.kept.copy()?)?)? {
                        let is_known = earlier.affine_subscripts().and(later.affine_subscripts()).is_some();
                        let (before, after) = values.split_at(self.scop.statements[earlier.statement].counters.len());
                        return Ok(Some(Dependence {
                            counter: loop_of(self.scop, counter),
                            array: self.scop.region.arrays[array].name.clone(),
                            earlier: self.instance(*first, before),
                            later: self.instance(*second, after),
                            is_certain: is_known && earlier.view == later.view,
                            may_be_a_sum: self.is_exact_sum(later.statement, array),
                            holds_back: fate.holds_back,
                            spares_the_rest: fate.is_parallel_elsewhere,
                        }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// `Earlier[a] -> Later[b]`: in one iteration of the loops above `depth`, and in two of the loop there.
    fn across(&self, earlier: StmtId, later: StmtId, depth: usize) -> Result<UnionMap> {
        let tuple = |statement: StmtId, name: &str| {
            let counters = (0..self.scop.statements[statement].counters.len()).map(|at| format!("{name}{at}"));
            format!("S{}[{}]", statement.raw(), isl::list(counters))
        };
        let outer: String = (0..depth).map(|at| format!("from{at} = to{at} and ")).collect();
        let (from, to) = (tuple(earlier, "from"), tuple(later, "to"));
        self.scop.isl.map(&format!("{from} -> {to} : {outer}(from{depth} < to{depth} or from{depth} > to{depth})"))
    }

    fn instance(&self, access: AccessId, values: &[i128]) -> Instance {
        let reference = &self.scop.references[&access];
        let names = self.scop.statements[reference.statement].counters.iter().map(|&at| loop_of(self.scop, at));
        Instance {
            span: self.scop.tables.accesses[access].span,
            writes: reference.is_write(),
            iteration: names.zip(values.iter().copied()).collect(),
        }
    }

    /// Whether only the order of a floating-point sum keeps threads from sharing the statement out.
    fn is_exact_sum(&self, statement: StmtId, array: ArrayId) -> bool {
        let scop = self.scop;
        let updates = scop.statements[statement].updates.iter().filter(|update| update.op == Op::Add);
        let sums = updates
            .filter(|update| scop.references.get(&update.store).is_some_and(|store| scop.array_of(store) == array))
            .count();
        scop.region.arrays[array].ty.is_float()
            && !scop.region.options.reassociate
            && scop.references_by_array(&[statement]).get(&array).is_some_and(|all| all.len() == 2 * sums)
            && self.kernels.iter().any(|kernel| reduction::is_held_back(scop, kernel, statement))
    }
}

/// The counters of both ends of one pair, for some sizes: the first pair without negative counters, if there is one.
fn sample(pairs: UnionMap) -> Result<Option<Vec<i128>>> {
    let Some(set) = isl::parts(&pairs.wrap()?)?.pop() else { return Ok(None) };
    let set = isl::without_params(set.flatten()?, |_| true)?;
    if set.is_empty()? {
        return Ok(None);
    }
    let count = set.dim(DimType::Set)?;
    let natural = (0..count as u32).try_fold(set.copy()?, |set, at| set.lower_bound_si(DimType::Set, at, 0))?;
    let point = if natural.is_empty()? { set } else { natural.lexmin()? }.sample_point()?;
    (0..count).map(|at| isl::integer(point.get_coordinate_val(DimType::Set, at)?)).collect::<Result<_>>().map(Some)
}
