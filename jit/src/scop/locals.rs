//! Variables and local arrays that pass values from one statement to another.
//!
//! Each becomes an array with a copy for every iteration of the loops around its uses, so reusing it never orders
//! anything. Mapping shrinks it again, mostly to a register.

use super::StmtId;
use super::statements::Draft;
use crate::ir::updates::{self, Reads};
use crate::ir::{self, ArrayId, Element, Inst, Operand, Region, Use, VarId};
use crate::symbolic::{Access, Tables};
use offload_descriptor::{IndexVec, SpanId};
use std::collections::{BTreeMap, BTreeSet};

/// A larger array inside one statement goes to global memory all the same.
const MAX_PRIVATE_BYTES: i128 = 8192;

/// Returns the loops over which each shared local array is expanded. A statement keeps arrays of `frame_bytes` in all.
pub fn share_between_statements(
    region: &mut Region,
    tables: &mut Tables,
    drafts: &mut IndexVec<StmtId, Draft>,
    reads: &Reads,
    frame_bytes: i128,
) -> BTreeMap<ArrayId, Vec<VarId>> {
    let vars = users(drafts, |inst| inst.reads().chain(inst.defines()).collect());
    for (var, statements) in vars.into_iter().filter(|(_, statements)| statements.len() > 1) {
        let ir::Var { name, ty, .. } = region.vars[var].clone();
        let array = region.new_local_array(if name.is_empty() { "value" } else { &name }, ty, Vec::new());
        statements
            .into_iter()
            .for_each(|statement| pass_through_memory(var, array, &mut drafts[statement], tables, reads));
    }
    let arrays = users(drafts, |inst| {
        inst.element().map(|element| element.array).filter(|&array| region.is_local(array)).into_iter().collect()
    });
    let private = private_arrays(region, &arrays, frame_bytes);
    let shared = arrays.into_iter().filter(|(array, _)| !private.contains(array));
    let common_loops = |statements: BTreeSet<StmtId>| {
        let nests = statements.into_iter().map(|statement| drafts[statement].context.counters.clone());
        nests
            .reduce(|common, nest| common.into_iter().filter(|counter| nest.contains(counter)).collect())
            .unwrap_or_default()
    };
    shared.map(|(array, statements)| (array, common_loops(statements))).collect()
}

fn users<Key: Ord>(
    drafts: &IndexVec<StmtId, Draft>,
    uses: impl Fn(&Inst) -> Vec<Key>,
) -> BTreeMap<Key, BTreeSet<StmtId>> {
    let mut users = BTreeMap::<Key, BTreeSet<StmtId>>::new();
    for (statement, draft) in drafts.iter_enumerated() {
        ir::walk(&draft.body, &mut |inst| {
            uses(inst).into_iter().for_each(|key| _ = users.entry(key).or_default().insert(statement))
        });
    }
    users
}

/// The arrays that stay inside their one statement: the smallest first, while they fit its frame.
fn private_arrays(
    region: &Region,
    users: &BTreeMap<ArrayId, BTreeSet<StmtId>>,
    frame_bytes: i128,
) -> BTreeSet<ArrayId> {
    let candidates = users.iter().filter(|(_, statements)| statements.len() == 1).filter_map(|(&array, statements)| {
        let bytes = region.fixed_length(array)? * i128::from(region.arrays[array].ty.bytes());
        (bytes <= MAX_PRIVATE_BYTES).then_some((bytes, array, *statements.first()?))
    });
    let (mut taken, mut private) = (BTreeMap::<StmtId, i128>::new(), BTreeSet::new());
    for (bytes, array, statement) in candidates.collect::<BTreeSet<_>>() {
        let taken = taken.entry(statement).or_default();
        *taken += bytes;
        if *taken <= frame_bytes {
            private.insert(array);
        }
    }
    private
}

/// Loads the variable before the statement unless that surely sets it first, and stores it after if that may.
fn pass_through_memory(var: VarId, array: ArrayId, draft: &mut Draft, tables: &mut Tables, reads: &Reads) {
    let (context, span) = (tables.contexts.push(draft.context.clone()), place_of_use(var, &draft.body));
    let mut element = || {
        let access = tables.accesses.push(Access { subscripts: Vec::new(), context, checked: false, span });
        Element { array, index: Vec::new(), span, access: Some(access) }
    };
    let uses = |inst: &Inst| inst.defines() == Some(var) || inst.reads().any(|read| read == var);
    // If the statement only accumulates into it, each update goes to memory, where it can be recognised.
    let mut in_memory = draft.body.clone();
    updates::gather(&mut in_memory, reads, &mut |three| {
        if let [read, Inst::Set { var: new, .. }, write] = three
            && let Some(old) = read.defines().filter(|_| write.defines() == Some(var))
        {
            *read = Inst::Load { var: old, from: element() };
            *write = Inst::Store { to: element(), value: Operand::Var(*new) };
        }
    });
    if !ir::any(&in_memory, &uses) {
        draft.body = in_memory;
        return;
    }
    if ir::any(&draft.body, &|inst| inst.defines() == Some(var)) {
        draft.body.push(Inst::Store { to: element(), value: Operand::Var(var) });
    }
    if ir::first_use(&draft.body, var) != Some(Use::Set) {
        draft.body.insert(0, Inst::Load { var, from: element() });
    }
}

/// For reports: where the code first sets the variable, or else first reads it.
fn place_of_use(var: VarId, body: &[Inst]) -> SpanId {
    let uses: Vec<(bool, SpanId)> = ir::collect(body, |inst| {
        let span = if let Inst::Set { span, .. } = inst { *span } else { inst.element()?.span };
        let is_set = inst.defines() == Some(var);
        (is_set || inst.reads().any(|read| read == var)).then_some((is_set, span))
    });
    uses.iter().find(|(is_set, _)| *is_set).or(uses.first()).map_or(SpanId::new(0), |&(_, span)| span)
}
