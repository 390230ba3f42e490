//! Cuts a region into statements. Fewer are quicker to schedule; more leave the scheduler more freedom.

use super::{Node, StmtId};
use crate::decline::{Decline, Result};
use crate::ir::{self, Condition, For, Independence, Inst, Operand, Region, VarId};
use crate::symbolic::{Context, Tables};
use offload_descriptor::IndexVec;
use std::collections::{BTreeMap, BTreeSet};

/// The most iterations of a nest of short inner loops that stays inside a statement.
const SMALL_NEST: i128 = 128;
/// The most elements of one array that such a nest stores in a fitted program.
const MOST_STORED: i128 = 16;
/// Straight-line code is not cut if that would give the region more statements than this.
const FINE_STATEMENTS: usize = 24;
const MAX_STATEMENTS: usize = 1000;
const MAX_DEPTH: usize = 16;

pub struct Draft {
    pub context: Context,
    pub body: Vec<Inst>,
    pub independence: Option<Independence>,
    pub is_search: bool,
}

pub fn form(region: &mut Region, tables: &Tables) -> Result<(IndexVec<StmtId, Draft>, Vec<Node>)> {
    let body = std::mem::take(&mut region.body);
    let root = Context { counters: Vec::new(), condition: Condition::TRUE, exact: true };
    let attempt = |fine: bool| {
        let mut former = Former { tables, fine, drafts: IndexVec::new() };
        let order = former.nodes(body.clone(), &root);
        (former.drafts, order)
    };
    let (drafts, order) =
        Some(attempt(true)).filter(|(drafts, _)| drafts.len() <= FINE_STATEMENTS).unwrap_or_else(|| attempt(false));
    if drafts.len() > MAX_STATEMENTS {
        return Err(Decline::limit("loop bodies", MAX_STATEMENTS));
    }
    if drafts.iter().any(|draft| draft.context.counters.len() > MAX_DEPTH) {
        return Err(Decline::limit("nested loops", MAX_DEPTH));
    }
    Ok((drafts, order))
}

/// Whether an instruction shapes the domains of statements, rather than being a part of one.
pub fn is_scheduled(inst: &Inst, tables: &Tables) -> bool {
    match inst {
        Inst::For(repeat) => repeat.context.is_some_and(|context| {
            let context = &tables.contexts[context];
            context.exact
                && tables.most_scheduled_loops.is_none_or(|most| context.counters.len() <= most)
                && (context.counters.len() == 1
                    || repeat.independence.is_some()
                    || tables.wide_loops.contains(&repeat.counter)
                    || small_iterations(inst, tables).is_none())
        }),
        Inst::If { condition: Operand::Test(_), then, otherwise } => {
            then.iter().chain(otherwise).any(|inst| is_scheduled(inst, tables))
        }
        _ => false,
    }
}

/// The short loops that fill a large block of a capture, as the rows of a small matrix do. Their threads would lie far apart
/// in memory, which only matters in a large call.
pub fn wide_loops(region: &Region, tables: &Tables) -> BTreeSet<VarId> {
    ir::collect(&region.body, |inst| {
        let Inst::For(repeat) = inst else { return None };
        let stored = |inst: &Inst| {
            let to = inst.written().filter(|to| !region.is_local(to.array))?;
            let subscripts = tables.accesses[to.access?].subscripts.iter().flatten();
            let moving: BTreeSet<VarId> = subscripts.flat_map(|subscript| subscript.poly.counters()).collect();
            let counters = &tables.contexts[tables.accesses[to.access?].context].counters;
            let from_here = counters.iter().skip_while(|&&at| at != repeat.counter).filter(|at| moving.contains(at));
            let trips =
                |at: &VarId| tables.range(&(tables.counters[at].last.clone() - &tables.counters[at].first)).high + 1;
            moving.contains(&repeat.counter).then(|| from_here.map(trips).fold(1, i128::saturating_mul))
        };
        let is_wide = ir::any(&repeat.body, &|inst| stored(inst).is_some_and(|count| count > MOST_STORED));
        (is_wide && tables.params.fit.is_some()).then_some(repeat.counter)
    })
}

/// The iterations of the deepest nest in `inst`, unless an affine loop in it may be long.
fn small_iterations(inst: &Inst, tables: &Tables) -> Option<i128> {
    let inside = inst
        .bodies()
        .into_iter()
        .flatten()
        .try_fold(1, |most, inst| Some(small_iterations(inst, tables)?.max(most)))?;
    let trips = match inst {
        Inst::For(repeat) if repeat.context.is_some() => {
            let counter = &tables.counters[&repeat.counter];
            tables.range(&(counter.last.clone() - &counter.first)).high + 1
        }
        _ => 1,
    };
    (trips <= ir::SHORT_TRIPS).then(|| trips.max(1) * inside).filter(|&iterations| iterations <= SMALL_NEST)
}

struct Former<'a> {
    tables: &'a Tables,
    fine: bool,
    drafts: IndexVec<StmtId, Draft>,
}

impl Former<'_> {
    fn nodes(&mut self, body: Vec<Inst>, context: &Context) -> Vec<Node> {
        let (mut nodes, mut run) = (Vec::new(), Vec::new());
        for inst in body {
            if !is_scheduled(&inst, self.tables) {
                run.push(inst);
                continue;
            }
            nodes.extend(self.straight_line(std::mem::take(&mut run), context));
            match inst {
                Inst::For(repeat) => nodes.push(self.for_loop(*repeat, context)),
                Inst::If { condition: Operand::Test(holds), then, otherwise } => {
                    for (holds, body) in [(holds.clone(), then), (holds.negated(), otherwise)] {
                        nodes.extend(self.nodes(
                            body,
                            &Context { condition: context.condition.clone().and(holds), ..context.clone() },
                        ));
                    }
                }
                _ => unreachable!("nothing else is scheduled"),
            }
        }
        nodes.extend(self.straight_line(run, context));
        nodes
    }

    fn for_loop(&mut self, repeat: For, outer: &Context) -> Node {
        let For { counter, reversed, body, independence, until, .. } = repeat;
        let context = Context { counters: [&outer.counters[..], &[counter]].concat(), ..outer.clone() };
        let searches_on =
            |inst: &Inst| matches!(inst, Inst::For(inner) if inner.until.is_some()) && is_scheduled(inst, self.tables);
        // In several statements, a search would need memory for each of its items.
        let is_search = until.is_some() && !body.iter().any(searches_on);
        let body = if independence.is_some() || is_search {
            vec![Node::Statement(self.drafts.push(Draft { context, body, independence, is_search }))]
        } else {
            self.nodes(body, &context)
        };
        Node::Loop { counter, reversed, body }
    }

    fn straight_line(&mut self, mut run: Vec<Inst>, context: &Context) -> Vec<Node> {
        let cuts =
            if self.fine && !context.counters.is_empty() { cuts(&run, !self.tables.is_unrolled) } else { Vec::new() };
        let mut bodies: Vec<Vec<Inst>> = cuts.into_iter().rev().map(|at| run.split_off(at)).collect();
        bodies.push(run);
        let drafts = bodies.into_iter().rev().filter(|body| !body.is_empty());
        let draft = |body| Draft { context: context.clone(), body, independence: None, is_search: false };
        drafts.map(|body| Node::Statement(self.drafts.push(draft(body)))).collect()
    }
}

/// Where to cut straight-line code: between two effects if no value passes, and always around an accumulation, which
/// would hold back the rest of its loop. Unless `parts_accumulations`, those in a row stay together, as the unrolled
/// iterations of one should.
fn cuts(run: &[Inst], parts_accumulations: bool) -> Vec<usize> {
    let mut spans = BTreeMap::<VarId, (usize, usize)>::new();
    let mut carried = Vec::new();
    for (at, inst) in run.iter().enumerate() {
        ir::walk(std::slice::from_ref(inst), &mut |part| {
            carried.extend(part.reads().filter(|var| !spans.contains_key(var)));
            part.reads().chain(part.defines()).for_each(|var| spans.entry(var).or_insert((at, at)).1 = at);
        });
    }
    // A variable from outside is in memory anyway.
    spans.retain(|var, _| !carried.contains(var));
    let is_invariant = |at: &Operand| matches!(at, Operand::Const(_) | Operand::Param(_));
    let loaded: Vec<ir::ArrayId> =
        ir::collect(run, |inst| if let Inst::Load { from, .. } = inst { Some(from.array) } else { None });
    let mut effects = Vec::new();
    for (at, inst) in run.iter().enumerate() {
        let accumulates: Vec<bool> =
            ir::collect(std::slice::from_ref(inst), |part| match (part.written(), part.defines()) {
                (Some(element), _) => Some(element.index.iter().all(is_invariant) && loaded.contains(&element.array)),
                (_, Some(var)) if carried.contains(&var) => Some(true),
                _ => None,
            });
        if !accumulates.is_empty() {
            effects.push((at, accumulates.iter().all(|&each| each)));
        }
    }
    let is_free = |cut: usize| spans.values().all(|&(first, last)| cut <= first || last < cut);
    let cut_after = |pair: &[(usize, bool)]| {
        Some(pair[0].0 + 1).filter(|&cut| match [pair[0].1, pair[1].1] {
            [true, true] => parts_accumulations && is_free(cut),
            [false, false] => is_free(cut),
            _ => true,
        })
    };
    effects.windows(2).filter_map(cut_after).collect()
}
