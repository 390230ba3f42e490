//! Makes a piece of a region into a region of its own, and gives captures to what passes in and out.

use super::Call;
use crate::ir::{
    self, ArrayId, BufferId, Inst, Mentions, Name, Op, Operand, Region, Scalar, Storage, Use, VarId, Writer,
};
use offload_descriptor::{CaptureId, SpanId};
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

/// How the host has worked out some of its variables. A leaf does that again, so that it knows how they are related.
#[derive(Clone, Default)]
pub struct Recipes(BTreeMap<VarId, Inst>);

/// The region's variables and arrays, with the captures that the tree adds.
pub struct Tables {
    pub region: Region,
    pub mentions: Mentions,
    written: BTreeSet<BufferId>,
    pub next_capture: CaptureId,
    /// For each local array and for each way of a variable, the array in a capture.
    homes: BTreeMap<(Name, Way), (ArrayId, CaptureId)>,
}

/// A variable has a capture for each way, since a leaf takes for a parameter only what it does not write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    In,
    Out,
}

impl Recipes {
    /// Moves on past some code.
    pub fn pass(&mut self, inst: &Inst, tables: &Tables) {
        self.forget(slice::from_ref(inst));
        self.0.extend(inst.defines().filter(|_| tables.is_repeatable(inst)).map(|var| (var, inst.clone())));
    }

    /// Drops what the code makes untrue.
    pub fn forget(&mut self, code: &[Inst]) {
        let assigned = ir::assigned(code);
        self.0.retain(|var, recipe| !assigned.contains(var) && !recipe.reads().any(|read| assigned.contains(&read)));
    }
}

impl Tables {
    /// `body` is the region's.
    pub fn new(region: Region, body: &[Inst], captures: usize) -> Self {
        let written = ir::written(body).into_iter().map(|array| region.arrays[array].buffer).collect();
        Self {
            region,
            mentions: Mentions::of(body),
            written,
            next_capture: CaptureId::new(captures),
            homes: BTreeMap::new(),
        }
    }

    /// Whether an instruction gives the same again for as long as its operands stay the same, and may matter to a subscript.
    pub fn is_repeatable(&self, inst: &Inst) -> bool {
        match inst {
            Inst::Set { var, op, .. } => {
                (*op == Op::Copy || !self.region.vars[*var].ty.is_float()) && inst.reads().all(|read| read != *var)
            }
            Inst::Load { from, .. } => {
                !self.region.is_local(from.array) && !self.written.contains(&self.region.arrays[from.array].buffer)
            }
            _ => false,
        }
    }

    /// The leaf for some code of the region, and the host's instructions that take its jumps on.
    pub fn leaf(&mut self, code: &[Inst], recipes: &Recipes) -> (Call<Vec<Inst>>, Vec<Inst>) {
        let mut shared = self.mentions.shared_by(code, &self.region);
        let (mut code, way_out, jumps) = self.without_jumps(code);
        shared.extend(way_out.map(Name::Var));
        let is_shared = |var: &VarId| shared.contains(&Name::Var(*var));
        let mut needed: BTreeSet<VarId> =
            ir::collect(&code, |inst| inst.reads().chain(inst.defines()).collect::<Vec<_>>());
        needed.retain(|var| is_shared(var) && ir::first_use(&code, *var) != Some(Use::Set));
        let arrays: BTreeSet<ArrayId> = ir::collect(&code, |inst| inst.element().map(|element| element.array));
        needed.extend(arrays.iter().flat_map(|&array| self.region.extents_of(array)).filter_map(|at| at.as_var()));

        let mut call = Call { leaf: Vec::new(), inputs: Vec::new(), outputs: Vec::new() };
        let mut provided = BTreeSet::new();
        needed.into_iter().for_each(|var| self.provide(var, recipes, &mut provided, &mut call));
        let outputs: Vec<VarId> = ir::assigned(&code).into_iter().filter(is_shared).collect();
        self.move_to_captures(&mut code, &|array| shared.contains(&Name::Array(array)));
        call.leaf.extend(code);
        for var in outputs {
            let (home, capture) = self.home(Name::Var(var), Way::Out);
            call.leaf.push(Inst::Store { to: self.scalar(home), value: var.into() });
            call.outputs.push((var, capture));
        }
        (call, jumps)
    }

    fn provide(&mut self, var: VarId, recipes: &Recipes, provided: &mut BTreeSet<VarId>, call: &mut Call<Vec<Inst>>) {
        if !provided.insert(var) {
            return;
        }
        let Some(recipe) = recipes.0.get(&var) else {
            let (home, capture) = self.home(Name::Var(var), Way::In);
            call.leaf.push(Inst::Load { var, from: self.scalar(home) });
            return call.inputs.push((var, capture));
        };
        recipe.reads().for_each(|read| self.provide(read, recipes, provided, call));
        call.leaf.push(recipe.clone());
    }

    /// Code that notes in a variable which way it leaves, if it has jumps; and the host's code for those.
    fn without_jumps(&mut self, code: &[Inst]) -> (Vec<Inst>, Option<VarId>, Vec<Inst>) {
        let exits = Vec::from_iter(ir::exits(code));
        if exits.is_empty() {
            return (code.to_vec(), None, Vec::new());
        }
        let mut writer = Writer::new(&mut self.region, SpanId::new(0));
        let number = |place: usize| Operand::integer(Scalar::U32, place as i128);
        let (way_out, end) = (writer.new_variable("way_out", &number(exits.len())), writer.region.new_label());
        let body = ir::rewrite(code.to_vec(), &mut |inst| match inst {
            Inst::Break(label) if exits.contains(&label) => writer.apart(|writer| {
                writer.set(way_out, &number(exits.partition_point(|&other| other < label)));
                writer.code.push(Inst::Break(end));
            }),
            other => vec![other],
        });
        writer.code.extend(ir::narrowed_block(end, body));
        let jumps = writer.apart(|writer| {
            for (place, &label) in exits.iter().enumerate() {
                let is_taken = writer.test(Op::Eq, &way_out.into(), &number(place));
                writer.branch(&is_taken, vec![Inst::Break(label)], Vec::new());
            }
        });
        (writer.code, Some(way_out), jumps)
    }

    /// Has the code use captures in the place of those local arrays that are `chosen`.
    pub fn move_to_captures(&mut self, code: &mut [Inst], chosen: &dyn Fn(ArrayId) -> bool) {
        ir::walk_mut(code, &mut |inst| {
            if let Some(element) = inst.element_mut().filter(|at| self.region.is_local(at.array) && chosen(at.array)) {
                element.array = self.home(Name::Array(element.array), Way::In).0;
            }
        });
    }

    /// The capture that holds an array which leaves share.
    pub fn capture_of(&mut self, array: ArrayId) -> CaptureId {
        match self.region.buffers[self.region.arrays[array].buffer].storage {
            Storage::Capture(capture) => capture,
            Storage::Local => self.home(Name::Array(array), Way::In).1,
        }
    }

    fn home(&mut self, name: Name, way: Way) -> (ArrayId, CaptureId) {
        *self.homes.entry((name, way)).or_insert_with(|| {
            let region = &mut self.region;
            let (name, ty, extents) = match name {
                Name::Array(array) => {
                    (region.arrays[array].name.clone(), region.arrays[array].ty, region.extents_of(array))
                }
                Name::Var(var) => (region.vars[var].name.clone(), region.vars[var].ty, Vec::new()),
                Name::Label(_) => unreachable!("a label holds nothing"),
            };
            let (home, capture) =
                (region.new_local_array(if name.is_empty() { "value" } else { &name }, ty, extents), self.next_capture);
            region.buffers[region.arrays[home].buffer].storage = Storage::Capture(capture);
            self.next_capture = self.next_capture + 1;
            (home, capture)
        })
    }

    fn scalar(&self, array: ArrayId) -> ir::Element {
        ir::Element { array, index: Vec::new(), span: SpanId::new(0), access: None }
    }
}
