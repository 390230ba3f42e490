//! Copies of code that do not disturb one another.

use crate::ir::{self, ArrayId, Inst, LabelId, Name, Operand, Region, VarId};
use std::collections::{BTreeMap, BTreeSet};

impl Region {
    /// A copy with labels of its own, and with its own variables and local arrays for all that it sets but `kept`.
    pub fn fresh_copy(&mut self, code: &[Inst], kept: &BTreeSet<Name>) -> Vec<Inst> {
        let mut vars = BTreeMap::<VarId, VarId>::new();
        let mut arrays = BTreeMap::<ArrayId, ArrayId>::new();
        let mut labels = BTreeMap::<LabelId, LabelId>::new();
        ir::walk(code, &mut |inst| {
            if let Some(var) = inst.defines().filter(|&var| !kept.contains(&Name::Var(var))) {
                vars.entry(var).or_insert_with(|| self.vars.push(self.vars[var].clone()));
            }
            if let Some(array) = inst.written().map(|element| element.array)
                && self.is_local(array)
                && !kept.contains(&Name::Array(array))
            {
                arrays.entry(array).or_insert_with(|| self.arrays.push(self.arrays[array].clone()));
            }
            if let Inst::Block { label, .. } = inst {
                labels.insert(*label, self.new_label());
            }
        });

        let mut copy = code.to_vec();
        ir::walk_mut(&mut copy, &mut |inst| {
            for operand in inst.operands_mut() {
                if let Operand::Var(var) = operand {
                    rename(var, &vars);
                }
            }
            inst.element_mut().into_iter().for_each(|element| rename(&mut element.array, &arrays));
            match inst {
                Inst::Set { var, .. } | Inst::Load { var, .. } | Inst::Claim { granted: var, .. } => rename(var, &vars),
                Inst::For(repeat) => {
                    repeat.until.iter_mut().chain([&mut repeat.counter]).for_each(|var| rename(var, &vars));
                }
                Inst::Block { label, .. } | Inst::Break(label) => rename(label, &labels),
                _ => {}
            }
        });
        copy
    }

    /// Runs a rewrite. If that gives up, the variables and arrays that it has made are dropped.
    pub fn attempt<T>(&mut self, rewrite: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (vars, buffers, arrays, labels) =
            (self.vars.len(), self.buffers.len(), self.arrays.len(), self.label_count);
        let rewritten = rewrite(self);
        if rewritten.is_none() {
            self.vars.truncate(vars);
            self.buffers.truncate(buffers);
            self.arrays.truncate(arrays);
            self.filled.retain(|array| array.index() < arrays);
            self.label_count = labels;
        }
        rewritten
    }
}

fn rename<Id: Copy + Ord>(id: &mut Id, new_names: &BTreeMap<Id, Id>) {
    *id = new_names.get(id).copied().unwrap_or(*id);
}
