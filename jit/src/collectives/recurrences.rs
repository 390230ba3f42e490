//! Passes in a variable what an iteration stores for the next one to load.
//!
//! ```text
//!                                   last = sums[0]
//! for i in 1..n {                   for i in 1..n {
//!     sums[i] = sums[i - 1] + x[i]      last = last + x[i]; sums[i] = last
//! }                                 }
//! ```

use crate::ir::{self, ArrayId, For, Inst, Name, Op, Operand, Region, Writer};
use crate::iteration::{Access, InVariables, Influence, Iteration, Linear, Term, TermId};

/// Returns whether there was any.
pub fn into_variables(region: &mut Region, promoted: &mut InVariables) -> bool {
    let Inst::For(repeat) = &mut promoted.repeat else { return false };
    let mut has_any = false;
    for array in
        ir::written(&repeat.body).into_iter().filter(|&array| region.extents_of(array).len() == 1).collect::<Vec<_>>()
    {
        let iteration = Iteration::new(region, &repeat.body, Some(repeat.counter));
        let Some(subscript) = of_the_last_store(&iteration, repeat, array) else { continue };
        let mut writer = Writer::new(region, repeat.span);
        let ir::Array { name, ty, .. } = writer.region.arrays[array].clone();
        let last = writer.new_variable(&name, &Operand::Const(ir::Const::zero(ty)));
        let trips = writer.trips(repeat);
        let runs = writer.test(Op::Lt, &Operand::size(0), &trips);
        writer.when(&runs, |writer| {
            let counter = writer.counter_at(repeat, &Operand::size(0));
            let subscript = iteration.terms.write(subscript, writer, &|_| counter.clone());
            let value = writer.load(array, &[subscript]);
            writer.set(last, &value);
        });
        let start = std::mem::take(&mut writer.code);

        let (before, mut accesses) = (writer.get(last), iteration.accesses_to(array));
        let body = ir::rewrite(repeat.body.clone(), &mut |inst| {
            let access = inst.element().filter(|element| element.array == array).and_then(|_| accesses.next());
            writer.apart(|writer| match (&inst, access) {
                (Inst::Load { var, .. }, Some(load)) if load.index == [subscript] => writer.set(*var, &before),
                (Inst::Store { value, .. }, Some(_)) => {
                    writer.set(last, value);
                    writer.code.push(inst);
                }
                _ => writer.code.push(inst),
            })
        });
        let body = [writer.code, body].concat();
        // A value that does not depend on the last one is better made in a loop of its own.
        if Influence::new(&body, [array].into()).cycle(last).len() > 1 {
            repeat.body = body;
            promoted.before.extend(start);
            promoted.shared.insert(Name::Var(last));
            has_any = true;
        }
    }
    has_any
}

/// The subscript of a load that gets what the last iteration has stored.
fn of_the_last_store(iteration: &Iteration, repeat: &For, array: ArrayId) -> Option<TermId> {
    let terms = &iteration.terms;
    let stores: Vec<&Access> = iteration.accesses_to(array).filter(|access| access.writes).collect();
    let [store] = stores[..] else { return None };
    let stored = terms.linear(store.index[0]);
    let step = stored.of_counter(terms) * if repeat.reversed { -1 } else { 1 };
    let is_one_behind =
        |load: &&Access| stored.clone().plus(&terms.linear(load.index[0]), -1) == Linear::of_constant(step);
    let load = iteration.accesses_to(array).find(is_one_behind)?;
    let is_of_the_counter = !terms.any(load.index[0], |term| term.varies() && *term != Term::Counter);
    (store.is_sure && iteration.is_own(&store.index) && is_of_the_counter).then_some(load.index[0])
}
