//! Joins the loads, and the stores, of neighbouring scalars into accesses of up to 16 bytes, where those are aligned.
//!
//! ```text
//! let x = a[2 * i]                  let [word, word_2] = a[2 * i]
//! let y = a[2 * i + 1]              let x = word
//!                                   let y = word_2
//! ```
//!
//! A vector is loaded where its first part was, and stored where its last part was. No scalar is touched that was not.

use crate::ir::{Op, Scalar};
use crate::kir::{
    self, Access, BufferId, Element, Expr, Function, Index, Linear, Name, Space, Stmt, Term, Type, VarId,
};
use crate::program::MemoryId;
use std::collections::{BTreeMap, BTreeSet};

const VECTOR_BYTES: [i128; 3] = [16, 8, 4];

pub fn run(function: &mut Function) {
    let mut mutable = BTreeSet::new();
    kir::walk(&function.body, &mut |stmt| {
        if let Stmt::Mutable { var, .. } = stmt {
            mutable.insert(*var);
        }
    });
    function.change_body(|function, body| join(function, body, &mutable));
}

fn join(function: &mut Function, mut body: Vec<Stmt>, mutable: &BTreeSet<VarId>) -> Vec<Stmt> {
    for inside in body.iter_mut().flat_map(Stmt::bodies_mut) {
        *inside = join(function, std::mem::take(inside), mutable);
    }
    for access in [Access::Read, Access::Write] {
        let mut inserted = BTreeMap::<usize, Vec<Stmt>>::new();
        for vector in
            rows(function, &body, access, mutable).into_iter().flat_map(|row| row.vectors(function)).collect::<Vec<_>>()
        {
            let (position, stmt) = match access {
                Access::Read => vector.load(function, &mut body),
                Access::Write => vector.store(function, &mut body),
            };
            inserted.entry(position).or_default().push(stmt);
        }
        for (position, stmts) in inserted.into_iter().rev() {
            body.splice(position..position, stmts);
        }
    }
    body
}

/// Two buffers may overlap only if they have the same storage.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Global(MemoryId),
    Own(BufferId),
    /// Behind a pointer that may point into any.
    Unknown,
}

fn storage(function: &Function, buffer: BufferId) -> Storage {
    match function.buffers[buffer].space {
        Space::Behind(_) => function.memory_of(buffer).map_or(Storage::Unknown, Storage::Global),
        _ => Storage::Own(buffer),
    }
}

/// Accesses of one kind whose subscripts differ by constants, with nothing between them that they could not pass.
struct Row {
    buffer: BufferId,
    terms: BTreeMap<Index, i128>,
    /// For each constant, the positions of the statements.
    offsets: BTreeMap<i128, Vec<usize>>,
}

fn rows(function: &Function, body: &[Stmt], access: Access, mutable: &BTreeSet<VarId>) -> Vec<Row> {
    let (mut open, mut closed) = (Vec::<Row>::new(), Vec::new());
    for (position, stmt) in body.iter().enumerate() {
        let own = candidate(function, stmt, access, mutable);
        let takes_own = |row: &Row| {
            own.as_ref().is_some_and(|(buffer, at)| {
                storage(function, row.buffer) == storage(function, *buffer)
                    && function.buffers[row.buffer].ty == function.buffers[*buffer].ty
                    && row.terms == at.terms
                    && (access == Access::Read || !row.offsets.contains_key(&at.constant))
            })
        };
        let stmts = std::slice::from_ref(stmt);
        let is_fence = kir::any(stmts, &|inner| matches!(inner, Stmt::Barrier | Stmt::Break(_)));
        let others = kir::accesses(stmts);
        let conflicts = |row: &Row, (buffer, other): (BufferId, Access)| {
            [Storage::Unknown, storage(function, row.buffer)].contains(&storage(function, buffer))
                && match access {
                    Access::Read => other == Access::Write,
                    Access::Write => other == Access::Read || !takes_own(row),
                }
        };
        let is_ended = |row: &mut Row| is_fence || others.iter().any(|&other| conflicts(row, other));
        // A statement's load comes before its store, and its store after its loads.
        if access == Access::Write {
            closed.extend(open.extract_if(.., is_ended));
        }
        if let Some((buffer, at)) = &own {
            let found = open.iter().position(takes_own).unwrap_or_else(|| {
                open.push(Row { buffer: *buffer, terms: at.terms.clone(), offsets: BTreeMap::new() });
                open.len() - 1
            });
            open[found].offsets.entry(at.constant).or_default().push(position);
        }
        if access == Access::Read {
            closed.extend(open.extract_if(.., is_ended));
        }
    }
    closed.into_iter().chain(open).collect()
}

/// What the statement stores to, or what its whole value is loaded from, if that may be a part of a vector.
fn candidate(
    function: &Function,
    stmt: &Stmt,
    access: Access,
    mutable: &BTreeSet<VarId>,
) -> Option<(BufferId, Linear)> {
    let element = match (stmt, access) {
        (Stmt::Store { to, .. }, Access::Write) => to,
        (
            Stmt::Let { value: Expr::Load(from), .. }
            | Stmt::Assign { value: Expr::Load(from), .. }
            | Stmt::Store { value: Expr::Load(from), .. },
            Access::Read,
        ) => from,
        _ => return None,
    };
    let (buffer, [at]) = (&function.buffers[element.buffer], &element.subscripts[..]) else { return None };
    let is_aligned =
        function.memory_of(element.buffer).is_some() || matches!(buffer.space, Space::Shared { alignment: Some(16..) });
    let may_change = at.mentions(|term| matches!(term, Term::Var(var) if mutable.contains(&var)));
    (is_aligned && !buffer.is_volatile && !may_change).then(|| (element.buffer, Linear::of(at)))
}

impl Row {
    fn vectors(mut self, function: &Function) -> Vec<Vector> {
        let ty = function.buffers[self.buffer].ty;
        let mut vectors = Vec::new();
        for count in VECTOR_BYTES.map(|bytes| bytes / i128::from(ty.bytes())).into_iter().filter(|&count| count > 1) {
            for first in self.offsets.keys().copied().collect::<Vec<_>>() {
                if self.offsets.range(first..first + count).count() as i128 != count {
                    continue;
                }
                let start = Linear { terms: self.terms.clone(), constant: first }.index();
                if function.facts(&start).is_multiple_of(count) {
                    let parts = (first..first + count).filter_map(|offset| self.offsets.remove(&offset)).collect();
                    vectors.push(Vector { start: Element::at(self.buffer, start), ty, parts });
                }
            }
        }
        vectors
    }
}

struct Vector {
    start: Element,
    ty: Scalar,
    /// For each scalar, the positions of the statements that touch it.
    parts: Vec<Vec<usize>>,
}

impl Vector {
    /// How many scalars travel in one word.
    fn packed(&self) -> usize {
        (4 / self.ty.bytes() as usize).max(1)
    }

    /// The unsigned type of a packed scalar's bits.
    fn bits(&self) -> Scalar {
        if self.ty.bytes() == 1 { Scalar::U8 } else { Scalar::U16 }
    }

    /// Has the statements take their values from a new one. Returns that, and where it goes.
    fn load(self, function: &mut Function, body: &mut [Stmt]) -> (usize, Stmt) {
        let word_type = if self.packed() > 1 { Scalar::U32 } else { self.ty };
        let vars: Vec<VarId> =
            (0..self.parts.len() / self.packed()).map(|_| function.new_var("word", word_type)).collect();
        for (number, positions) in self.parts.iter().enumerate() {
            let mut value = Expr::Var(vars[number / self.packed()]);
            if self.packed() > 1 {
                value = self.shifted(Op::Shr, value, number).converted(self.bits()).converted(self.ty);
            }
            positions.iter().for_each(|&position| *body[position].exprs_mut()[0] = value.clone());
        }
        (self.parts.iter().flatten().copied().min().unwrap_or(0), Stmt::LoadVector { vars, from: self.start })
    }

    /// Has the statements leave their values for a new one. Returns that, and where it goes.
    fn store(self, function: &mut Function, body: &mut [Stmt]) -> (usize, Stmt) {
        let mut scalars = Vec::new();
        for (number, positions) in self.parts.iter().enumerate() {
            let (var, stmt) = (function.new_var(Name::Temporary, self.ty), &mut body[positions[0]]);
            *stmt = Stmt::Let { var, value: stmt.exprs()[0].clone() };
            let widened = || Expr::Var(var).converted(self.bits()).converted(Type::U32);
            scalars.push(if self.packed() > 1 { self.shifted(Op::Shl, widened(), number) } else { var.into() });
        }
        let word =
            |parts: &[Expr]| parts.iter().cloned().reduce(|low, high| Expr::op(Op::Or, [low, high], Scalar::U32));
        let values = scalars.chunks(self.packed()).filter_map(word).collect();
        (self.parts.iter().flatten().max().map_or(0, |last| last + 1), Stmt::StoreVector { to: self.start, values })
    }

    /// Moves scalar `number` to or from its place in a word.
    fn shifted(&self, op: Op, word: Expr, number: usize) -> Expr {
        match (number % self.packed()) as i128 * 8 * i128::from(self.ty.bytes()) {
            0 => word,
            bits => Expr::op(op, [word, Expr::integer(Scalar::U32, bits)], Scalar::U32),
        }
    }
}
