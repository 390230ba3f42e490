//! Copies of the program's plain data, and the numbers in which two copies differ. Padding is never looked at.

use std::fmt::Write;
use std::ops::Range;

use offload_descriptor::OuterId;
use offload_jit::{Const, Kind};

use super::table::Table;
use super::trial::Tail;
use crate::capture::layout::{Form, Layout, Located, RecordKind};
use crate::mirror::Mirror;
use crate::reason::Reason;
use crate::room::Room;
use crate::validity;

/// What some of a region's outers held at one moment.
pub(crate) type Snapshot = Vec<(OuterId, Contents)>;

#[derive(Debug)]
pub(crate) enum Contents {
    /// An output that got no value.
    Unassigned,
    Arrays(Vec<Array>),
}

/// Plain elements where the program keeps them.
pub(super) struct Live<'a> {
    element: &'static Layout,
    storage: Storage<'a>,
}

enum Storage<'a> {
    Single(*const u8),
    Table { table: Table<'a>, mirror: Option<&'a Mirror>, tail: Option<Tail> },
}

impl<'a> Live<'a> {
    /// # Safety
    /// `at` must be a value with this plain layout, and stay live for `'a`.
    pub(super) unsafe fn single(at: Located, layout: &'static Layout) -> Self {
        Self { element: layout, storage: Storage::Single(at.address) }
    }

    /// Only a table of one dimension has a tail.
    pub(super) fn table(
        table: Table<'a>,
        element: &'static Layout,
        mirror: Option<&'a Mirror>,
        tail: Option<Tail>,
    ) -> Self {
        Self { element, storage: Storage::Table { table, mirror, tail } }
    }

    pub(super) fn bytes(&self) -> u64 {
        let mut total = 0_u64;
        self.for_each_run(|_, elements| total = total.saturating_add((elements.len() * self.element.size) as u64));
        total
    }

    fn extents(&self) -> Vec<usize> {
        match self.storage {
            Storage::Single(_) => Vec::new(),
            Storage::Table { table, tail: None, .. } => table.shape().0,
            Storage::Table { tail: Some(Tail { count, drops_old: true, .. }), .. } => vec![count],
            Storage::Table { table, tail: Some(tail), .. } => vec![table.extent(0) + tail.count],
        }
    }

    /// Visits elements that follow one another in memory, with their numbers in the dense array.
    fn for_each_run(&self, mut visit: impl FnMut(*const u8, Range<usize>)) {
        match self.storage {
            Storage::Single(address) => visit(address, 0..1),
            Storage::Table { tail: Some(Tail { elements, count, drops_old: true, .. }), .. } => {
                visit(elements, 0..count)
            }
            Storage::Table { table, tail, .. } => {
                let (extents, element_bytes) = table.shape();
                table.for_each_run(&extents, element_bytes, &mut |run| {
                    visit(run.address, run.first..run.first + run.count)
                });
                if let Some(Tail { elements, count, .. }) = tail {
                    visit(elements, extents[0]..extents[0] + count);
                }
            }
        }
    }
}

/// A copy of plain elements, in any number of dimensions or in none.
#[derive(Debug)]
pub(crate) struct Array {
    /// Those that lead from the outer to here, such as `.cells`.
    pub(crate) fields: String,
    /// Rows count as long as the longest.
    pub(crate) extents: Vec<usize>,
    /// The elements that there are, by their numbers in the dense array.
    present: Vec<Range<usize>>,
    element: &'static Layout,
    packed: Room,
}

/// Where one number lies in an [`Array`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position<'a> {
    array: &'a Array,
    element: usize,
    inside: &'a [Step],
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Index(usize),
    Field(&'static str),
}

impl Array {
    pub(super) fn copy(fields: &str, live: &Live) -> Result<Self, Reason> {
        if let Storage::Table { mirror: Some(mirror), .. } = live.storage {
            mirror.try_fetch_all()?;
        }
        let (packed, mut present, mut at) = (Room::zeroed(live.bytes())?, Vec::<Range<usize>>::new(), 0);
        live.for_each_run(|address, elements| {
            let bytes = elements.len() * live.element.size;
            // SAFETY: the elements are live, and the room was measured for all of them.
            unsafe { packed.address().add(at).copy_from_nonoverlapping(address, bytes) };
            at += bytes;
            match present.last_mut() {
                _ if elements.is_empty() => {}
                Some(last) if last.end == elements.start => last.end = elements.end,
                _ => present.push(elements),
            }
        });
        Ok(Self { fields: fields.into(), extents: live.extents(), present, element: live.element, packed })
    }

    /// Whether the two are copies of one field, perhaps at different times.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        self.fields == other.fields && std::ptr::eq(self.element, other.element)
    }

    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        self.extents == other.extents && self.present == other.present
    }

    /// Visits each pair of numbers whose bits differ. Does nothing unless the arrays are twins of one shape.
    pub(crate) fn for_each_difference(&self, other: &Self, visit: &mut dyn FnMut(Position, [Const; 2])) {
        if !self.is_twin_of(other) || !self.has_shape_of(other) || self.element.size == 0 {
            return;
        }
        let (starts, size) = ([self, other].map(|array| array.packed.address().cast_const()), self.element.size);
        let is_dense = is_dense(self.element);
        let are_surely_equal = |offset: usize, bytes: usize| {
            // SAFETY: the bytes lie in both rooms, and every byte of a dense element is initialised.
            let slice = |start: *const u8| unsafe { std::slice::from_raw_parts(start.add(offset), bytes) };
            is_dense && slice(starts[0]) == slice(starts[1])
        };
        if are_surely_equal(0, self.packed.bytes()) {
            return;
        }
        let mut steps = Vec::new();
        for (packed, element) in self.present.iter().cloned().flatten().enumerate() {
            if !are_surely_equal(packed * size, size) {
                let mut visit = |inside: &[Step], numbers| visit(Position { array: self, element, inside }, numbers);
                // SAFETY: both rooms hold an element here.
                unsafe { differences(self.element, offset(starts, packed * size), &mut steps, &mut visit) };
            }
        }
    }
}

impl Position<'_> {
    /// What follows the outer's name, such as `.cells[3][0].x`.
    pub(crate) fn suffix(&self) -> String {
        let (mut text, extents) = (self.array.fields.clone(), &self.array.extents);
        let subscript =
            |at: usize| Step::Index(self.element / extents[at + 1..].iter().product::<usize>() % extents[at]);
        for step in (0..extents.len()).map(subscript).chain(self.inside.iter().copied()) {
            // Writing to a `String` cannot fail.
            let _ = match step {
                Step::Index(index) => write!(text, "[{index}]"),
                Step::Field(offload_jit::Record::TAG) => write!(text, ".tag"),
                Step::Field(name) => write!(text, ".{name}"),
            };
        }
        text
    }
}

/// Whether every byte of a plain value is a part of a number.
fn is_dense(layout: &Layout) -> bool {
    match &layout.form {
        Form::Array(element, _) => is_dense(element),
        Form::Record(record) => {
            !matches!(record.kind, RecordKind::Builtin(Kind::Option))
                && record.fields.iter().all(|field| is_dense(&field.layout))
                && record.fields.iter().map(|field| field.layout.size).sum::<usize>() == layout.size
        }
        _ => true,
    }
}

fn offset(values: [*const u8; 2], bytes: usize) -> [*const u8; 2] {
    values.map(|value| value.wrapping_add(bytes))
}

/// # Safety
/// Both must be copies of values with this plain layout, though a `bool` or a tag may have any bits.
unsafe fn differences(
    layout: &Layout,
    values: [*const u8; 2],
    steps: &mut Vec<Step>,
    visit: &mut dyn FnMut(&[Step], [Const; 2]),
) {
    // SAFETY: it is given only a number at the start of the values.
    let read = |bytes: usize| values.map(|value| unsafe { validity::read(value, bytes) });
    let mut descend = |step: Step, part: &Layout, bytes: usize| {
        steps.push(step);
        // SAFETY: the caller's promise, which holds for each part that is there.
        unsafe { differences(part, offset(values, bytes), steps, visit) };
        steps.pop();
    };
    match &layout.form {
        Form::Array(element, length) => {
            (0..*length).for_each(|at| descend(Step::Index(at), element, at * element.size))
        }
        Form::Record(record) => {
            let is_option = matches!(record.kind, RecordKind::Builtin(Kind::Option));
            let lacks_payload = is_option && read(record.fields[0].layout.size) != [1, 1];
            for field in record.fields.iter().take(if lacks_payload { 1 } else { usize::MAX }) {
                descend(Step::Field(field.name), &field.layout, field.offset);
            }
        }
        Form::Scalar(ty) | Form::Wide(ty) => {
            let bits = read(layout.size);
            if bits[0] != bits[1] {
                visit(steps, bits.map(|bits| Const::from_bits(*ty, bits)));
            }
        }
        Form::Slice(_) | Form::Pointer { .. } | Form::Grid { .. } | Form::Row { .. } => {}
    }
}
