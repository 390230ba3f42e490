//! Lets a replay find the captures as they were, in the cheapest way: they are saved, their stores are noted in a
//! journal, or a dry run makes all checks before the first store.

use super::kernels::Kernels;
use crate::estimate;
use crate::ir::Inst;
use crate::mapped::Mapped;
use crate::program::{Action, Argument, BYTES_PER_JOURNAL_ENTRY, Expr, Figure, MemoryId, Step};
use crate::promotion::Home;
use crate::scop::Scop;

/// To save a byte takes as long as this many operations of a dry run.
const OPERATIONS_PER_SAVED_BYTE: i128 = 16;
/// This much is saved within the cache. It is more than a histogram that blocks add to at the same time.
const SAVED_QUICKLY: i128 = 256 << 10;

pub fn save(scop: &Scop<'_>, mapped: &Mapped, kernels: &Kernels, memory: MemoryId) -> Step {
    let save = Step::Do(Action::Save(memory));
    if !kernels.any_takes(Argument::Journal(memory)) {
        return save;
    }
    let stores_to_it = |inst: &Inst| {
        inst.written().is_some_and(|element| mapped.homes.of.get(&element.array).and_then(Home::memory) == Some(memory))
    };
    let stores = estimate::of_statements(scop, &scop.live_statements(), &stores_to_it);
    let pays = saving_is_slow().and((stores * i128::from(BYTES_PER_JOURNAL_ENTRY)).at_most(Figure::SavedBytes));
    Step::rather(pays, vec![Step::Do(Action::Journal(memory))], vec![save])
}

/// The condition of a variant whose general code saves.
pub fn dry_runs_pay(kernels: &Kernels) -> Expr {
    let operations = kernels.list.iter().fold(Expr::Const(0), |sum, kernel| sum + kernel.operations.clone());
    saving_is_slow().and(operations.at_most(Expr::from(Figure::SavedBytes) * OPERATIONS_PER_SAVED_BYTE))
}

fn saving_is_slow() -> Expr {
    Expr::Const(SAVED_QUICKLY + 1).at_most(Figure::SavedBytes)
}
