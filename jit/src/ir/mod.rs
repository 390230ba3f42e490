//! The region IR: structured control flow over scalar operations, each with named operands.
//!
//! Aggregates are gone. A variable holds one number, and each field of what a buffer holds is an array of its own.

mod addresses;
mod claims;
mod copies;
mod mentions;
mod op;
mod partial;
mod poly;
mod scalar;
mod text;
pub mod updates;
mod verify;
mod writer;

pub use addresses::Location;
pub use claims::SHADOW_SUFFIX;
pub use mentions::{Mentions, Name, Use, first_use};
pub use op::{Math, Op};
pub use partial::{Partial, Takes};
pub use poly::{Atom, Condition, Monomial, Poly, gcd};
pub use scalar::{Const, Scalar};
pub use text::ParseError;
pub use verify::Fault;
pub use writer::Writer;

use offload_descriptor::{CaptureId, IndexVec, Options, SpanId, ids};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

ids! {
    /// A scalar variable or loop counter.
    VarId,
    /// A value that the host works out once for each call.
    ParamId,
    /// A piece of memory.
    BufferId,
    /// One scalar field of the elements of a buffer.
    ArrayId,
    /// One load or store.
    AccessId,
    /// The end of a block or loop.
    LabelId,
    /// The loops and conditions around a point of the program.
    ContextId,
}

/// A loop with at most this many trips is short, as a stencil's loops over neighbours are.
pub const SHORT_TRIPS: i128 = 9;

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub options: Options,
    pub vars: IndexVec<VarId, Var>,
    pub buffers: IndexVec<BufferId, Buffer>,
    pub arrays: IndexVec<ArrayId, Array>,
    pub body: Vec<Inst>,
    pub label_count: usize,
    /// Local arrays of which a rewrite stores each element before anything reads it. They need no zeros to start with.
    pub filled: BTreeSet<ArrayId>,
    /// The captured buffers that hold rows, and those that hold the lengths of rows.
    pub tables: BTreeMap<BufferId, Table>,
    pub row_lengths: BTreeMap<BufferId, RowLengths>,
}

#[derive(Clone, Copy, Debug)]
pub struct Table {
    /// How many of the buffer's dimensions are the table's.
    pub rank: usize,
    /// A capture with [`crate::View::RowsApart`].
    pub has_rows_apart: CaptureId,
}

#[derive(Clone, Copy, Debug)]
pub struct RowLengths {
    pub longest: CaptureId,
    /// A capture with [`crate::View::EvenRows`].
    pub are_even: CaptureId,
}

#[derive(Clone, Debug)]
pub struct Var {
    /// Empty for an intermediate result.
    pub name: String,
    pub ty: Scalar,
    /// The user's build wraps the operation that gives it. Its check is only there to help the analysis.
    pub may_wrap: bool,
}

/// Nested arrays of one element type, the outermost perhaps of run-time length.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub storage: Storage,
    /// Outermost first; none for a single element. Each is a `u64` that is the same throughout the region.
    pub extents: Vec<Operand>,
    pub element_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    /// The memory that the runtime binds to this capture.
    Capture(CaptureId),
    /// Never on the host. It is scoped as a variable is, and undefined until stored.
    Local,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub buffer: BufferId,
    pub ty: Scalar,
    /// Bytes from the start of an element.
    pub offset: u64,
    /// Fixed arrays inside an element, outermost first. Their subscripts follow the buffer's.
    pub inner: Vec<InnerDim>,
    /// The tags of the `Option`s that it is a part of, outermost first.
    pub tags: Vec<Tag>,
}

/// Where an element's `Option` says whether its payload is initialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub offset: u64,
    /// How many of the array's inner dimensions lie around the `Option`.
    pub dims: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerDim {
    pub length: u64,
    pub stride_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Const(Const),
    Var(VarId),
    /// The length of a captured slice, a `u64`.
    Length(CaptureId),
    /// This and the variants below come from the symbolic pass.
    Param(ParamId),
    /// The polynomial's value, wrapped to the type.
    Index(Poly, Scalar),
    Test(Condition),
}

impl Operand {
    pub fn size(value: u64) -> Self {
        Self::Const(Const::from_bits(Scalar::U64, value))
    }

    pub fn integer(ty: Scalar, value: i128) -> Self {
        Self::Const(Const::integer(ty, value))
    }

    pub fn as_var(&self) -> Option<VarId> {
        if let Self::Var(var) = *self { Some(var) } else { None }
    }
}

/// One scalar in memory. It does not check its subscripts as Rust would: [`Inst::Check`] does that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub array: ArrayId,
    /// A `u64` for each of the buffer's extents, then for each inner dimension.
    pub index: Vec<Operand>,
    pub span: SpanId,
    /// Set by the symbolic pass.
    pub access: Option<AccessId>,
}

#[derive(Clone, Debug)]
pub enum Inst {
    /// A variable may be set many times, and need not be declared: it belongs to the innermost loop body that
    /// holds all its uses, and carries no value from one iteration of that loop to the next.
    Set {
        var: VarId,
        op: Op,
        args: Vec<Operand>,
        checked: bool,
        span: SpanId,
    },
    Load {
        var: VarId,
        from: Element,
    },
    Store {
        to: Element,
        value: Operand,
    },
    /// Where the plain loop panics unless `holds`. The device notes the failure and carries on.
    Check {
        holds: Operand,
        kind: CheckKind,
        span: SpanId,
    },
    /// Records in a `u64` shadow that iteration `owner` touches an element; `granted` is false on a conflict.
    Claim {
        granted: VarId,
        shadow: Element,
        owner: Operand,
        writes: bool,
    },
    If {
        condition: Operand,
        then: Vec<Inst>,
        otherwise: Vec<Inst>,
    },
    For(Box<For>),
    /// Repeats until a `Break`.
    Loop {
        body: Vec<Inst>,
        span: SpanId,
    },
    Block {
        label: LabelId,
        body: Vec<Inst>,
    },
    /// Goes on after the enclosing block with this label.
    Break(LabelId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckKind {
    Bounds,
    Arithmetic,
    /// `assert!`, `unwrap` and the like.
    Assertion,
    /// Not a panic: something that the lowering relies on, such as equal lengths.
    Assumption,
}

/// Counts in steps of one. The bounds have the counter's type; the body sets neither them nor the counter.
#[derive(Clone, Debug)]
pub struct For {
    pub counter: VarId,
    pub start: Operand,
    pub end: Operand,
    pub inclusive: bool,
    pub reversed: bool,
    pub body: Vec<Inst>,
    pub independence: Option<Independence>,
    /// Makes it a *search*: once this `bool` is true, further iterations change nothing and need not run.
    pub until: Option<VarId>,
    pub span: SpanId,
    /// Set by the symbolic pass if the bounds are affine: the context of the body.
    pub context: Option<ContextId>,
}

/// The arrays in which a loop's iterations are said not to conflict.
#[derive(Clone, Debug)]
pub enum Independence {
    /// Those whose every access in the loop is claimed first.
    Verified(BTreeSet<ArrayId>),
    /// Those in which a rewrite has given each iteration elements of its own.
    Arranged(BTreeSet<ArrayId>),
    /// None. A rewrite wants the body to stay one statement, which one thread runs in order.
    InOrder,
    /// All, on the user's `unsafe` word.
    Trusted,
}

impl Region {
    /// The name of a loop's counter, or of the copy of it that the body starts with.
    pub fn name_of_loop(&self, repeat: &For) -> Option<&str> {
        let copy = match repeat.body.first() {
            Some(Inst::Set { var, op: Op::Copy, args, .. }) if args[..] == [repeat.counter.into()] => Some(*var),
            _ => None,
        };
        [repeat.counter].into_iter().chain(copy).map(|var| &*self.vars[var].name).find(|name| !name.is_empty())
    }

    pub fn new_var(&mut self, name: &str, ty: Scalar) -> VarId {
        self.vars.push(Var { name: name.into(), ty, may_wrap: false })
    }

    pub fn new_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId::new(self.label_count - 1)
    }

    /// A local buffer of scalars, and its one array.
    pub fn new_local_array(&mut self, name: &str, ty: Scalar, extents: Vec<Operand>) -> ArrayId {
        let buffer = Buffer { name: name.into(), storage: Storage::Local, extents, element_bytes: ty.bytes() };
        let buffer = self.buffers.push(buffer);
        self.arrays.push(Array { name: name.into(), buffer, ty, offset: 0, inner: Vec::new(), tags: Vec::new() })
    }

    /// The extent that each subscript of the array must stay below.
    pub fn extents_of(&self, array: ArrayId) -> Vec<Operand> {
        let Array { buffer, inner, .. } = &self.arrays[array];
        self.buffers[*buffer].extents.iter().cloned().chain(inner.iter().map(|dim| Operand::size(dim.length))).collect()
    }

    /// The number of scalars in the array, if the compiler knows it.
    pub fn fixed_length(&self, array: ArrayId) -> Option<i128> {
        self.extents_of(array).iter().try_fold(1, |length: i128, extent| match extent {
            Operand::Const(extent) => length.checked_mul(extent.as_integer()),
            _ => None,
        })
    }

    /// Whether the buffer's elements are bare scalars of one size.
    pub fn is_scalar_buffer(&self, buffer: BufferId) -> bool {
        let mut arrays = self.arrays.iter().filter(|array| array.buffer == buffer);
        arrays.all(|array| array.inner.is_empty() && array.ty.bytes() == self.buffers[buffer].element_bytes)
    }

    /// For an operand from before the symbolic pass.
    pub fn type_of(&self, operand: &Operand) -> Scalar {
        match *operand {
            Operand::Const(value) => value.ty,
            Operand::Var(var) => self.vars[var].ty,
            Operand::Length(_) => Scalar::U64,
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => unreachable!("the symbolic pass comes later"),
        }
    }

    /// Whether the region lets the updates of an accumulation with this operation be grouped and ordered freely.
    pub fn may_reorder(&self, op: Op, ty: Scalar) -> bool {
        !ty.is_float() || matches!(op, Op::Min | Op::Max) || self.options.reassociate
    }

    /// Whether kernels may make such an update of any element atomically.
    pub fn has_atomic(&self, op: Op, ty: Scalar) -> bool {
        if ty.is_float() { op == Op::Add && self.options.reassociate } else { ty.bits() >= 32 && op != Op::Mul }
    }

    pub fn is_local(&self, array: ArrayId) -> bool {
        self.buffers[self.arrays[array].buffer].storage == Storage::Local
    }
}

/// The accessors of `Inst`, once for `&` and once for `&mut`.
macro_rules! accessors {
    ($bodies:ident, $element:ident, $operands:ident, $walk:ident $(, $mutable:tt)?) => {
        impl Inst {
            /// The lists of instructions directly inside this one.
            pub fn $bodies(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Inst>> {
                match self {
                    Self::If { then, otherwise, .. } => vec![then, otherwise],
                    Self::For(repeat) => vec![&$($mutable)? repeat.body],
                    Self::Loop { body, .. } | Self::Block { body, .. } => vec![body],
                    _ => Vec::new(),
                }
            }

            pub fn $element(&$($mutable)? self) -> Option<&$($mutable)? Element> {
                match self {
                    Self::Load { from: element, .. }
                    | Self::Store { to: element, .. }
                    | Self::Claim { shadow: element, .. } => Some(element),
                    _ => None,
                }
            }

            /// What this instruction itself reads, subscripts included.
            pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Operand> {
                match self {
                    Self::Set { args: all, .. } | Self::Load { from: Element { index: all, .. }, .. } => {
                        IntoIterator::into_iter(all).collect()
                    }
                    Self::Store { to: Element { index, .. }, value }
                    | Self::Claim { shadow: Element { index, .. }, owner: value, .. } => {
                        IntoIterator::into_iter(index).chain([value]).collect()
                    }
                    Self::Check { holds: only, .. } | Self::If { condition: only, .. } => vec![only],
                    Self::For(repeat) => vec![&$($mutable)? repeat.start, &$($mutable)? repeat.end],
                    Self::Loop { .. } | Self::Block { .. } | Self::Break(_) => Vec::new(),
                }
            }
        }

        /// Visits each instruction, then those inside it.
        pub fn $walk(body: &$($mutable)? [Inst], visit: &mut dyn FnMut(&$($mutable)? Inst)) {
            for inst in body {
                visit(inst);
                for inside in inst.$bodies() {
                    $walk(inside, visit);
                }
            }
        }
    };
}

accessors!(bodies, element, operands, walk);
accessors!(bodies_mut, element_mut, operands_mut, walk_mut, mut);

impl Inst {
    /// The variable that this instruction itself sets.
    pub fn defines(&self) -> Option<VarId> {
        match self {
            Self::Set { var, .. } | Self::Load { var, .. } | Self::Claim { granted: var, .. } => Some(*var),
            Self::For(repeat) => Some(repeat.counter),
            _ => None,
        }
    }

    /// The variables that this instruction itself reads.
    pub fn reads(&self) -> impl Iterator<Item = VarId> {
        self.operands().into_iter().filter_map(Operand::as_var)
    }

    /// The element that this instruction itself writes.
    pub fn written(&self) -> Option<&Element> {
        self.element().filter(|_| !matches!(self, Self::Load { .. }))
    }

    /// Whether the loop as written may panic here.
    pub fn may_fail(&self) -> bool {
        matches!(self, Self::Set { checked: true, .. } | Self::Check { .. })
    }

    /// Whether it is a loop with more than a few iterations, for all that its bounds show.
    pub fn is_long_loop(&self) -> bool {
        match self {
            Self::For(repeat) => match (&repeat.start, &repeat.end) {
                (Operand::Const(start), Operand::Const(end)) => end.as_integer() - start.as_integer() > SHORT_TRIPS,
                _ => true,
            },
            _ => matches!(self, Self::Loop { .. }),
        }
    }

    /// Whether it is a loop whose iterations the model cannot count.
    pub fn is_uncounted_loop(&self) -> bool {
        matches!(self, Self::Loop { .. }) || matches!(self, Self::For(repeat) if repeat.context.is_none())
    }
}

/// What `pick` finds in any instruction, however deep.
pub fn collect<Found, All: FromIterator<Found>, Some: IntoIterator<Item = Found>>(
    body: &[Inst],
    mut pick: impl FnMut(&Inst) -> Some,
) -> All {
    let mut found = Vec::new();
    walk(body, &mut |inst| found.extend(pick(inst)));
    found.into_iter().collect()
}

/// The variables that are set in more than one place.
pub fn reassigned(body: &[Inst]) -> BTreeSet<VarId> {
    let mut assigned = BTreeSet::new();
    collect(body, |inst| inst.defines().filter(|&var| !assigned.insert(var)))
}

/// Whether any instruction, however deep, passes `test`.
pub fn any(body: &[Inst], test: &dyn Fn(&Inst) -> bool) -> bool {
    body.iter().any(|inst| test(inst) || inst.bodies().into_iter().any(|inside| any(inside, test)))
}

/// The variables that `body` sets.
pub fn assigned(body: &[Inst]) -> BTreeSet<VarId> {
    collect(body, Inst::defines)
}

/// The arrays that `body` writes.
pub fn written(body: &[Inst]) -> BTreeSet<ArrayId> {
    collect(body, |inst| inst.written().map(|element| element.array))
}

/// The labels of the blocks around `body` that a `Break` in it leaves.
pub fn exits(body: &[Inst]) -> BTreeSet<LabelId> {
    let own: Vec<LabelId> =
        collect(body, |inst| if let Inst::Block { label, .. } = inst { Some(*label) } else { None });
    collect(body, |inst| if let Inst::Break(label) = *inst { Some(label).filter(|at| !own.contains(at)) } else { None })
}

/// Whether a `Break` in `body` leaves it.
pub fn breaks_out(body: &[Inst]) -> bool {
    !exits(body).is_empty()
}

/// Whether every path through `body` ends in a `Break`.
pub fn always_breaks(body: &[Inst]) -> bool {
    match body.last() {
        Some(Inst::Break(_)) => true,
        Some(Inst::If { then, otherwise, .. }) => always_breaks(then) && always_breaks(otherwise),
        _ => false,
    }
}

/// Replaces each instruction, after those inside it, by what `rewrite` makes of it.
pub fn rewrite(body: Vec<Inst>, rewrite_one: &mut dyn FnMut(Inst) -> Vec<Inst>) -> Vec<Inst> {
    let mut rewritten = Vec::new();
    for mut inst in body {
        for inside in inst.bodies_mut() {
            *inside = rewrite(std::mem::take(inside), rewrite_one);
        }
        rewritten.extend(rewrite_one(inst));
    }
    rewritten
}

/// A block around only the instructions that its `Break`s need. Loops before them are then seen to run to their ends.
pub fn narrowed_block(label: LabelId, mut body: Vec<Inst>) -> Vec<Inst> {
    if matches!(body.last(), Some(Inst::Break(target)) if *target == label) {
        body.pop();
    }
    if let Some(first) = body.iter().position(|inst| exits(std::slice::from_ref(inst)).contains(&label)) {
        let rest = body.split_off(first);
        body.push(Inst::Block { label, body: rest });
    }
    body
}
