//! Lets a CPU's kernels note what they overwrite of an array that they scatter into. Where the stores are few and the
//! array is large, the host keeps that journal for a replay, and need not save the array.
//!
//! ```text
//! large[at] = x                     if room == 0 { large[at] = x } else {
//!                                       let entry = atomic_add(journal[0], 1)
//!                                       if entry < room { journal[…] = at, large[at]; large[at] = x } else { check false }
//!                                   }
//! ```

use crate::ir::{Op, Scalar};
use crate::kir::{
    self, Buffer, BufferId, Direction, Element, Expr, Function, Index, Module, Name, Space, Stmt, Type, Var, VarId,
};
use crate::program::{Argument, MemoryId};

pub fn run(module: &mut Module) {
    // Without checks there is no replay.
    if !module.functions.iter().any(|function| kir::may_fail(&function.body)) {
        return;
    }
    for &memory in &module.scattered {
        if !module.functions.iter().any(|function| copies_a_tile_to(function, memory)) {
            module.functions.iter_mut().for_each(|function| note_stores(function, memory));
        }
    }
}

fn is_in(function: &Function, element: &Element, memory: MemoryId) -> bool {
    matches!(function.buffers[element.buffer].space, Space::Behind(pointer) if function.vars[pointer].argument == Some(Argument::Memory(memory)))
}

fn copies_a_tile_to(function: &Function, memory: MemoryId) -> bool {
    kir::any(
        &function.body,
        &|stmt| matches!(stmt, Stmt::Copy(copy) if copy.direction == Direction::Out && is_in(function, &copy.home, memory)),
    )
}

fn note_stores(function: &mut Function, memory: MemoryId) {
    let mut argument = |name: &str, ty: Type, argument| function.vars.push(Var::new(name, ty).passed(argument));
    let journal = argument("journal", Type::Pointer(Scalar::U64), Argument::Journal(memory));
    let room = argument("room", Scalar::U64.into(), Argument::JournalRoom(memory));
    function.rewrite(|function, stmt| match stmt.access() {
        Some((element, kir::Access::Write)) if function.memory_of(element.buffer) == Some(memory) => {
            let words = view(function, Space::Behind(journal), Scalar::U64);
            let one = Expr::integer(Scalar::U64, 1);
            let entry = function.new_var("entry", Scalar::U64);
            let take_entry = Stmt::Let {
                var: entry,
                value: Expr::Atomic { op: Op::Add, element: Element::at(words, 0), value: one.into() },
            };
            let noted = Stmt::If {
                condition: Expr::compare(Op::Lt, entry, room),
                then: [note(function, element, words, entry), vec![stmt.clone()]].concat(),
                otherwise: vec![Stmt::Check(Expr::Const(false.into()))],
            };
            let is_unused = Expr::compare(Op::Eq, room, Expr::integer(Scalar::U64, 0));
            vec![Stmt::If { condition: is_unused, then: vec![stmt], otherwise: vec![take_entry, noted] }]
        }
        _ => vec![stmt],
    });
}

/// Fills in an entry. The old value goes as an integer, since it need not be a valid `bool`.
fn note(function: &mut Function, element: &Element, words: BufferId, entry: VarId) -> Vec<Stmt> {
    let Buffer { ty, space, .. } = function.buffers[element.buffer];
    let bytes = i128::from(ty.bytes());
    let bits = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][ty.bytes().ilog2() as usize];
    let place = Expr::Index(element.subscripts[0].clone() * (16 * bytes) + bytes).converted(Scalar::U64);
    let old = Expr::Load(Element { buffer: view(function, space, bits), ..element.clone() });
    let parts = view(function, function.buffers[words].space, bits);
    vec![
        Stmt::Store { to: Element::at(words, Index::from(entry) * 2 + 1), value: place },
        Stmt::Store { to: Element::at(parts, (Index::from(entry) * 2 + 2) * (8 / bytes)), value: old },
    ]
}

fn view(function: &mut Function, space: Space, ty: Scalar) -> BufferId {
    function.buffers.push(Buffer::new(Name::Temporary, ty, space, Vec::new()))
}
