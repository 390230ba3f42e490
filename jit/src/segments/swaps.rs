//! Lets two buffers change places in the stead of their elements.
//!
//! Where the lowering cannot follow a `swap` by renaming, it writes a loop that exchanges the elements. The host knows at
//! each moment which memory stands for which capture, so it only notes the change. At the end of the call, at most one real
//! exchange for each buffer puts the elements where the caller looks for them.

use super::leaves::Tables;
use crate::ir::{ArrayId, BufferId, Element, Inst, Name, Op, Operand, Storage, VarId};
use offload_descriptor::CaptureId;
use std::collections::{BTreeMap, BTreeSet};

/// Two buffers of one type whose first elements a loop exchanges.
#[derive(Debug)]
pub struct Pair {
    pub captures: [CaptureId; 2],
    /// The end of the loop, and the lengths of the two. Only if all are equal may they change places.
    pub lengths: [Operand; 3],
}

/// What a variable holds in an iteration.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Counter,
    /// The iteration's own element, as it was.
    Old(ArrayId),
}

pub fn exchanged(inst: &Inst, tables: &mut Tables) -> Option<Pair> {
    let Inst::For(repeat) = inst else { return None };
    let mut held = BTreeMap::<VarId, Held>::from([(repeat.counter, Held::Counter)]);
    let mut sources = BTreeMap::<ArrayId, ArrayId>::new();
    for inst in &repeat.body {
        let of = |operand: &Operand| held.get(&operand.as_var()?).copied();
        let is_own = |element: &Element| matches!(&element.index[..], [at] if of(at) == Some(Held::Counter));
        match inst {
            Inst::Set { var, op: Op::Copy, args, .. } => _ = held.insert(*var, of(&args[0])?),
            Inst::Load { var, from } if is_own(from) && !sources.contains_key(&from.array) => {
                held.insert(*var, Held::Old(from.array));
            }
            Inst::Store { to, value } if is_own(to) => {
                let Held::Old(source) = of(value)? else { return None };
                sources.insert(to.array, source);
            }
            _ => return None,
        }
    }

    let region = &tables.region;
    let buffers: BTreeSet<BufferId> = sources.keys().map(|&array| region.arrays[array].buffer).collect();
    let buffers: [BufferId; 2] = Vec::from_iter(buffers).try_into().ok()?;
    let is_exchanged = |array: ArrayId| {
        let own = &region.arrays[array];
        let is_twin =
            |&other: &ArrayId| region.arrays[other].buffer != own.buffer && region.arrays[other].offset == own.offset;
        !buffers.contains(&own.buffer) || sources.get(&array).is_some_and(is_twin)
    };
    let [first, second] = buffers.map(|buffer| &region.buffers[buffer]);
    let shared = tables.mentions.shared_by(std::slice::from_ref(inst), region);
    // Each field of a local buffer gets a capture of its own.
    let is_whole =
        |storage: Storage| storage != Storage::Local || (sources.len() == 2 && region.is_scalar_buffer(buffers[0]));
    let is_swap = region.arrays.indices().all(is_exchanged)
        && first.element_bytes == second.element_bytes
        && first.extents.len() == 1
        && is_whole(first.storage)
        && is_whole(second.storage)
        && sources.keys().all(|&array| shared.contains(&Name::Array(array)))
        && held.keys().all(|&var| !shared.contains(&Name::Var(var)))
        && repeat.start == Operand::size(0)
        && !repeat.inclusive;
    let lengths = [repeat.end.clone(), first.extents.first()?.clone(), second.extents.first()?.clone()];
    let array_in = |buffer: BufferId| sources.keys().copied().find(|&array| region.arrays[array].buffer == buffer);
    let arrays = [array_in(buffers[0])?, array_in(buffers[1])?];
    is_swap.then(|| Pair { captures: arrays.map(|array| tables.capture_of(array)), lengths })
}
