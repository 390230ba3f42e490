//! Lets a loop keep in variables the single elements that it stores, such as the caller's own counters and totals.
//!
//! ```text
//!                                   at = load @at[]
//! for i {                           for i {
//!     store @at[], @at[] + 1            at = at + 1
//! }                                 }
//!                                   store @at[], at
//! ```

use crate::ir::{self, ArrayId, Element, Inst, Name, Operand, Region, VarId, Writer};
use offload_descriptor::SpanId;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;

/// The most elements of one array.
const MOST_ELEMENTS: usize = 16;

/// A loop with variables in the place of some elements.
pub struct InVariables {
    /// The loads that come before it.
    pub before: Vec<Inst>,
    /// It has the stores before each `Break` that leaves it.
    pub repeat: Inst,
    /// The stores that come after it.
    pub after: Vec<Inst>,
    /// What outlasts the loop, with the new variables.
    pub shared: BTreeSet<Name>,
    pub vars: Vec<VarId>,
}

/// The arrays that outlast a loop which writes them, and of which that touches only a few fixed elements.
pub fn stored_scalars(region: &Region, repeat: &Inst, shared: &BTreeSet<Name>) -> BTreeSet<ArrayId> {
    let mut arrays = ir::written(slice::from_ref(repeat));
    arrays.retain(|&array| shared.contains(&Name::Array(array)));
    arrays.retain(|&array| {
        let extents = region.extents_of(array);
        let is_inside = |(at, extent): (&Operand, &Operand)| {
            matches!((at, extent), (Operand::Const(at), Operand::Const(extent)) if at.bits() < extent.bits())
        };
        let is_claimed = |inst: &Inst| matches!(inst, Inst::Claim { .. });
        let indices: BTreeSet<Vec<Operand>> = ir::collect(slice::from_ref(repeat), |inst| {
            inst.element().filter(|element| element.array == array).map(|element| element.index.clone())
        });
        indices.len() <= MOST_ELEMENTS
            && indices.iter().all(|index| index.iter().zip(&extents).all(is_inside))
            && !ir::any(slice::from_ref(repeat), &is_claimed)
    });
    arrays
}

impl InVariables {
    /// `arrays` must be among the [`stored_scalars`].
    pub fn new(
        region: &mut Region,
        (repeat, span): (&Inst, SpanId),
        arrays: &BTreeSet<ArrayId>,
        shared: &BTreeSet<Name>,
    ) -> Self {
        let mut vars = BTreeMap::<(ArrayId, Vec<Operand>), VarId>::new();
        ir::walk(slice::from_ref(repeat), &mut |inst| {
            if let Some(Element { array, index, .. }) = inst.element().filter(|at| arrays.contains(&at.array)) {
                let ir::Array { name, ty, .. } = region.arrays[*array].clone();
                vars.entry((*array, index.clone())).or_insert_with(|| region.new_var(&name, ty));
            }
        });

        let mut writer = Writer::new(region, span);
        let before = writer.apart(|writer| {
            for ((array, index), &var) in &vars {
                let value = writer.load(*array, index);
                writer.set(var, &value);
            }
        });
        let stores = |writer: &mut Writer<'_>| {
            vars.iter().for_each(|((array, index), &var)| writer.store(*array, index, &var.into()));
        };
        let exits = ir::exits(slice::from_ref(repeat));
        let mut rewritten = ir::rewrite(vec![repeat.clone()], &mut |inst| {
            let var = inst.element().and_then(|at| vars.get(&(at.array, at.index.clone())));
            writer.apart(|writer| match (inst, var) {
                (Inst::Load { var: loaded, .. }, Some(&var)) => writer.set(loaded, &var.into()),
                (Inst::Store { value, .. }, Some(&var)) => writer.set(var, &value),
                (Inst::Break(label), _) if exits.contains(&label) => {
                    stores(writer);
                    writer.code.push(Inst::Break(label));
                }
                (other, _) => writer.code.push(other),
            })
        });
        let after = writer.apart(stores);
        let shared = shared.iter().copied().chain(vars.values().copied().map(Name::Var)).collect();
        Self { before, repeat: rewritten.remove(0), after, shared, vars: vars.into_values().collect() }
    }

    /// `code` takes the place of the loop.
    pub fn around(self, code: Vec<Inst>) -> Vec<Inst> {
        let after = if ir::always_breaks(&code) { Vec::new() } else { self.after };
        [self.before, code, after].concat()
    }
}
