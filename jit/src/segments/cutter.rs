//! Decides what the host runs, and which loops share a leaf.

use super::leaves::{Recipes, Tables};
use super::obstacles::Surveyor;
use super::{Gains, Node, swaps};
use crate::collectives::{self, searches};
use crate::decline::Result;
use crate::interrupt::Interrupt;
use crate::ir::{self, For, Inst, Name, Region};
use crate::iteration::Influence;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

/// Neighbouring nests share a leaf, so that they can be fused, while that has at most this many long loops.
const LOOPS_OF_A_LEAF: usize = 12;
/// With more, a region is not tried as one program.
const MOST_LOOPS: usize = 24;

type Nodes = Vec<Node<Vec<Inst>>>;

/// The host's code for some instructions.
#[derive(Default)]
struct Cut {
    nodes: Nodes,
    /// Those that are left if each [`Node::Either`] is taken as a leaf, and if each is opened.
    obstacles: usize,
    least_obstacles: usize,
    leaves: usize,
    sequential_leaves: usize,
}

impl Cut {
    /// Adds the figures of an inner part, and hands over its code.
    fn take(&mut self, part: Self) -> Nodes {
        self.obstacles += part.obstacles;
        self.least_obstacles += part.least_obstacles;
        self.leaves += part.leaves;
        self.sequential_leaves += part.sequential_leaves;
        part.nodes
    }
}

/// The region's tables, and the host's code. `None` if no call would gain.
pub fn cut(mut region: Region, captures: usize, interrupt: &Interrupt) -> Result<Option<(Tables, Nodes, Gains)>> {
    let body = std::mem::take(&mut region.body);
    let surveyor = Surveyor { interrupt, would_expand: BTreeMap::new() };
    let mut cutter = Cutter { tables: Tables::new(region, &body, captures), surveyor };
    let (loops, as_one) = (long_loops(&body), cutter.obstacles(&body, &Recipes::default())?);
    let nests: Vec<&Inst> = body.iter().filter(|inst| has_work(inst)).collect();
    let may_share = nests.len() > 1 && nests.iter().any(|nest| cutter.is_sequential(nest));
    if nests.is_empty() || as_one == 0 && loops <= LOOPS_OF_A_LEAF && !may_share {
        return Ok(None);
    }
    let cut = cutter.cut(&body, Recipes::default())?;
    let gains = Gains {
        always: cut.obstacles < as_one || (loops > MOST_LOOPS && cut.leaves > 1),
        if_narrow: cut.least_obstacles < cut.obstacles,
        by_sharing: (1..cut.leaves).contains(&cut.sequential_leaves),
    };
    // With none of these, a large region still falls back to its leaves if it is too much for isl.
    let may_gain = gains.always || gains.if_narrow || gains.by_sharing || (loops > LOOPS_OF_A_LEAF && cut.leaves > 1);
    Ok(may_gain.then_some((cutter.tables, cut.nodes, gains)))
}

fn long_loops(code: &[Inst]) -> usize {
    ir::collect::<_, Vec<()>, _>(code, |inst| inst.is_long_loop().then_some(())).len()
}

/// Whether an instruction belongs in a leaf, or has parts that do. So does a short loop, unless it does little.
fn has_work(inst: &Inst) -> bool {
    let is_loop = |inst: &Inst| matches!(inst, Inst::For(_));
    let is_nest = |inst: &Inst| matches!(inst, Inst::For(repeat) if repeat.independence.is_some() || ir::any(&repeat.body, &is_loop));
    ir::any(slice::from_ref(inst), &|inst| inst.is_long_loop() || is_nest(inst))
}

struct Cutter<'a> {
    tables: Tables,
    surveyor: Surveyor<'a>,
}

/// A leaf that may still grow.
#[derive(Clone)]
struct Draft {
    /// The host runs these first. They stood between the leaf's loops.
    hoisted: Vec<Inst>,
    code: Vec<Inst>,
    /// At the start of the code.
    recipes: Recipes,
}

impl Cutter<'_> {
    fn obstacles(&mut self, code: &[Inst], recipes: &Recipes) -> Result<usize> {
        self.surveyor.obstacles(code, recipes, &mut self.tables)
    }

    fn cut(&mut self, mut body: &[Inst], mut recipes: Recipes) -> Result<Cut> {
        let mut cut = Cut::default();
        while let [first, rest @ ..] = body {
            body = rest;
            if !has_work(first) {
                cut.nodes.push(self.on_host(first));
                recipes.pass(first, &self.tables);
                continue;
            }
            if let Some(pair) = swaps::exchanged(first, &mut self.tables) {
                cut.nodes.push(Node::Swap(pair, self.tables.leaf(slice::from_ref(first), &recipes).0));
                cut.leaves += 1;
                recipes.pass(first, &self.tables);
                continue;
            }
            let obstacles = self.obstacles(slice::from_ref(first), &recipes)?;
            if let Some(opened) = self.opened(first, obstacles, &recipes)? {
                let nodes = cut.take(opened);
                cut.nodes.extend(nodes);
                recipes.pass(first, &self.tables);
                continue;
            }
            let is_sequential = self.is_sequential(first);
            let mut draft = Draft { hoisted: Vec::new(), code: vec![first.clone()], recipes };
            while let Some((longer, taken)) = self.lengthened(&draft, body, (obstacles, is_sequential))? {
                (draft, body) = (longer, &body[taken..]);
            }
            let (call, jumps) = self.tables.leaf(&draft.code, &draft.recipes);
            cut.nodes.extend(self.all_on_host(&draft.hoisted).into_iter().chain([Node::Call(call)]));
            cut.nodes.extend(self.all_on_host(&jumps));
            let sequential_leaves = is_sequential.into();
            cut.take(Cut { obstacles, least_obstacles: obstacles, leaves: 1, sequential_leaves, nodes: Vec::new() });
            recipes = draft.recipes;
            recipes.forget(&draft.code);
        }
        Ok(cut)
    }

    /// The draft up to the next nest in `rest`, and how many instructions that takes, if the nest loses nothing by it.
    fn lengthened(
        &mut self,
        draft: &Draft,
        rest: &[Inst],
        (obstacles, is_sequential): (usize, bool),
    ) -> Result<Option<(Draft, usize)>> {
        let Some(next) = rest.iter().position(has_work) else { return Ok(None) };
        let mut longer = draft.clone();
        for inst in &rest[..=next] {
            let (assigned, used) = (ir::assigned(&longer.code), ir::updates::reads(&longer.code));
            let is_new = inst.defines().is_some_and(|var| !assigned.contains(&var) && !used.contains_key(&var));
            if is_new && self.tables.is_repeatable(inst) && inst.reads().all(|var| !assigned.contains(&var)) {
                longer.recipes.pass(inst, &self.tables);
                longer.hoisted.push(inst.clone());
            } else {
                longer.code.push(inst.clone());
            }
        }
        let fits = long_loops(&longer.code) <= LOOPS_OF_A_LEAF
            && !ir::breaks_out(&longer.code)
            && swaps::exchanged(&rest[next], &mut self.tables).is_none()
            && self.is_sequential(&rest[next]) == is_sequential
            && self.obstacles(&longer.code, &longer.recipes)? <= obstacles;
        Ok(fits.then_some((longer, next + 1)))
    }

    /// The host's code for a loop, a branch or a block, unless that is better as a part of a leaf.
    fn opened(&mut self, inst: &Inst, obstacles: usize, recipes: &Recipes) -> Result<Option<Cut>> {
        let is_large = long_loops(slice::from_ref(inst)) > MOST_LOOPS && !self.may_be_parallel(inst);
        let is_the_users = matches!(inst, Inst::For(repeat) if repeat.independence.is_some() || repeat.until.is_some());
        if (obstacles == 0 && !is_large) || is_the_users {
            return Ok(None);
        }
        let (mut cut, mut inside) = (Cut::default(), recipes.clone());
        inside.forget(slice::from_ref(inst));
        let mut bodies = Vec::new();
        for body in inst.bodies() {
            let mentions = self.tables.mentions.clone();
            let body = searches::expand_outermost(&mut self.tables.region, body.clone(), &mut self.tables.mentions);
            let part = self.cut(&body, inside.clone())?;
            bodies.push(cut.take(part));
            self.tables.mentions = mentions;
        }
        if cut.leaves == 0 || (cut.least_obstacles >= obstacles && !is_large) {
            return Ok(None);
        }
        let mut node = around(inst, bodies);
        if matches!(inst, Inst::For(repeat) if !ir::breaks_out(&repeat.body)) && !is_large {
            node = Node::Either { whole: self.tables.leaf(slice::from_ref(inst), recipes).0, opened: node.into() };
            cut.obstacles = obstacles;
        }
        Ok(Some(Cut { nodes: vec![node], ..cut }))
    }

    /// Whether it is a counted loop whose iterations store to different elements, or may.
    fn may_be_parallel(&self, inst: &Inst) -> bool {
        let Inst::For(repeat) = inst else { return false };
        let of_counter =
            Influence::new(&repeat.body, ir::written(&repeat.body)).downstream([Name::Var(repeat.counter)]);
        let moves = |inst: &Inst| {
            let mut subscripts =
                inst.written().into_iter().flat_map(|element| &element.index).filter_map(|at| at.as_var());
            subscripts.any(|var| of_counter.contains(&Name::Var(var)))
        };
        !ir::breaks_out(&repeat.body) && ir::any(&repeat.body, &moves)
    }

    /// Whether it is a single loop along arrays that one thread will run.
    fn is_sequential(&mut self, inst: &Inst) -> bool {
        let (code, region) = (slice::from_ref(inst), &mut self.tables.region);
        let shared: BTreeSet<Name> = self.tables.mentions.shared_by(code, region);
        long_loops(code) == 1
            && ir::any(code, &|inst| inst.element().is_some_and(|element| !element.index.is_empty()))
            && collectives::is_sequential(region, inst, &shared)
    }

    fn all_on_host(&mut self, code: &[Inst]) -> Nodes {
        code.iter().map(|inst| self.on_host(inst)).collect()
    }

    fn on_host(&mut self, inst: &Inst) -> Node<Vec<Inst>> {
        if !inst.bodies().is_empty() {
            return around(inst, inst.bodies().into_iter().map(|body| self.all_on_host(body)).collect());
        }
        let mut inst = inst.clone();
        self.tables.move_to_captures(slice::from_mut(&mut inst), &|_| true);
        Node::Do(inst)
    }
}

/// The node that runs these in the place of an instruction's bodies.
fn around(inst: &Inst, mut bodies: Vec<Nodes>) -> Node<Vec<Inst>> {
    let first = bodies.remove(0);
    match inst {
        Inst::If { condition, .. } => {
            Node::If { condition: condition.clone(), then: first, otherwise: bodies.remove(0) }
        }
        Inst::For(repeat) => Node::For(For { body: Vec::new(), ..(**repeat).clone() }.into(), first),
        Inst::Block { label, .. } => Node::Block(*label, first),
        _ => Node::Loop(first),
    }
}
