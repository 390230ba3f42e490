//! `Vec`s that the region makes or lengthens. Each gets a buffer whose length is known before the region starts.

use super::emit::size;
use super::holders::HolderId;
use super::memory::Memory;
use super::stacks::{Binding, USUAL_ROOM};
use super::value::{Number, Place, Rows, Slice, Value};
use super::{Lowerer, Nest, Result, Stop};
use crate::capture::{Path, Step, View};
use crate::input::{Grid, Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar, Storage, VarId};
use crate::lower::library::iter::{Iter, Length, Yield};

/// More than any machine has. Asking for so much panics or aborts, even if the `Vec` is never used.
const TOO_MANY_BYTES: u64 = 1 << 46;

/// Names a `Vec` from one try of the lowering to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pushed {
    Outer(Path),
    Local(Binding),
}

/// The elements that the pushes to a `Vec` add, or that `retain` keeps.
#[derive(Clone, Debug)]
pub struct Growth {
    pub(super) elements: Memory,
    /// How many there are so far, unless each iteration adds one.
    counter: Option<VarId>,
    /// The item of the outermost loop that pushes.
    during: Option<Number>,
    /// They take the place of the old elements.
    is_all: bool,
}

/// A `Vec` that gets elements one after another.
struct Packing {
    capacity: Number,
    /// Nothing has checked that the capacity is enough.
    is_guessed: bool,
    counter: VarId,
    elements: Option<Memory>,
}

type ShareOut<'b, This> = &'b mut dyn FnMut(&mut This, Value, AddTo<'_, This>) -> Result<()>;
type AddTo<'b, This> = &'b mut dyn FnMut(&mut This, usize, Value) -> Result<()>;

fn vector(elements: Place) -> Value {
    Value::Pointer(Pointer::Vec, elements.into())
}

/// What `with_capacity` asked for, if these are the elements of a `Vec` that it made.
fn reserved(elements: &Place) -> Option<&Number> {
    match elements {
        Place::Memory(memory) => memory.reserved.as_ref(),
        Place::Slice(slice) => reserved(&slice.whole),
        Place::Fixed(Value::Pointer(_, elements)) => reserved(elements),
        Place::Either(_, both) => both.iter().find_map(reserved),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn is_new_vector(&self, place: &Place) -> bool {
        let Place::Fixed(Value::Pointer(_, elements)) = place else { return false };
        match &**elements {
            Place::Fixed(Value::Array(none)) => none.is_empty(),
            Place::Memory(memory) => memory.reserved.is_some() && self.extent(memory) == Some(size(0)),
            _ => false,
        }
    }

    /// A local buffer for a `Vec` of values like this one. `capacity` comes from the prologue.
    fn allocate(&mut self, value: &Value, capacity: &Number) -> Result<Memory> {
        self.allocate_table(value, std::slice::from_ref(capacity))
    }

    /// As [`Self::allocate`], with several dimensions.
    pub fn allocate_table(&mut self, value: &Value, extents: &[Number]) -> Result<Memory> {
        let element = self.local_type(value)?;
        if let Some(most) = element.plain_size().and_then(|bytes| TOO_MANY_BYTES.checked_div(bytes)) {
            self.in_prologue(|this| {
                let (first, others) = (extents[0].clone(), &extents[1..]);
                let count = others.iter().fold(first, |count, extent| this.apply(Op::Mul, &count, extent));
                // A table without elements may still have too many rows.
                let parts = extents.iter().filter(|_| !others.is_empty());
                parts
                    .chain([&count])
                    .for_each(|count| this.check_that(count, Op::Le, &size(most), CheckKind::Assumption));
            });
        }
        Ok(self.new_buffer("vec", Storage::Local, &element, extents))
    }

    /// A `Vec` of `length` elements, which `element` gives.
    fn generate(
        &mut self,
        length: &Number,
        element: &mut dyn FnMut(&mut Self, &Number) -> Result<Value>,
    ) -> Result<Value> {
        let length = &self.with_some_bound(length);
        let (capacity, mut elements) = (self.capacity(length)?, None);
        self.count_to(length, &mut |this, at| {
            let value = element(this, at)?;
            this.put(&mut elements, &capacity, at, value)
        })?;
        let is_full = self.is_invariant(length);
        self.first_of(elements, (!is_full).then(|| length.clone()))
    }

    /// Stores an element. The first one shows what kind of buffer they need.
    fn put(&mut self, elements: &mut Option<Memory>, capacity: &Number, at: &Number, value: Value) -> Result<()> {
        if let Value::Pointer(Pointer::Vec, row) = value {
            return self.put_row(elements, capacity, at, *row);
        }
        let memory = match elements {
            Some(memory) => memory,
            None => elements.insert(self.allocate(&value, capacity)?),
        };
        self.store(&self.element_in(memory.clone(), at), value)
    }

    /// `vec![a, b, c]`.
    pub(super) fn listed_vector(&mut self, values: Vec<Value>) -> Result<Value> {
        if values.is_empty() {
            return self.new_vector(None);
        }
        let (capacity, mut elements) = (size(values.len() as u64), None);
        for (at, value) in values.into_iter().enumerate() {
            self.put(&mut elements, &capacity, &size(at as u64), value)?;
        }
        self.first_of(elements, None)
    }

    fn first_of(&mut self, elements: Option<Memory>, length: Option<Number>) -> Result<Value> {
        let Some(whole) = elements.map(Memory::into_elements) else {
            return self.unsupported("a `Vec` whose elements all panic");
        };
        Ok(vector(match length {
            Some(length) => Place::Slice(Slice { whole, start: size(0), length }.into()),
            None => whole,
        }))
    }

    pub(super) fn filled_vector(&mut self, element: &Value, length: &Number) -> Result<Value> {
        let cell = match element {
            Value::Pointer(Pointer::Vec, row) => {
                let row = self.dereferenced((**row).clone())?;
                self.sample_of(row)?
            }
            other => Some(other.clone()),
        };
        self.require_plain_clone(&self.local_type(&cell.unwrap_or(Value::UNIT))?)?;
        self.generate(length, &mut |_, _| Ok(element.clone()))
    }

    /// `Vec::new()` or `Vec::with_capacity(capacity)`.
    pub(super) fn new_vector(&mut self, capacity: Option<&Value>) -> Result<Value> {
        let Some(capacity) = capacity else { return Ok(vector(Place::Fixed(Value::Array(Vec::new())))) };
        let capacity = self.number(capacity.clone())?;
        // The size of an element is not known yet. With one of up to 2^17 bytes, this many cannot overflow.
        self.check_that(&capacity, Op::Le, &size(TOO_MANY_BYTES), CheckKind::Assumption);
        let mut none = self.new_buffer("vec", Storage::Local, &self.local_type(&Value::UNIT)?, &[size(0)]);
        none.reserved = Some(capacity);
        Ok(vector(Place::Memory(none)))
    }

    pub fn collect(&mut self, iter: &Iter) -> Result<Value> {
        if let Length::Exact(length) = self.iter_length(iter)? {
            let vector = match self.kept_as_items(iter)? {
                Some(vector) => vector,
                None => self.generate(&length, &mut |this, at| this.item(iter, at))?,
            };
            self.check_end(iter, &length)?;
            return Ok(vector);
        }
        let mut packed = self.packing(iter)?;
        self.drive(iter, &mut |this, item| this.pack(&mut packed, item))?;
        self.packed_vector(packed)
    }

    /// A pair of `Vec`s. `share_out` is given each item, and what adds an element to the first or the second.
    pub fn collect_two(&mut self, iter: &Iter, share_out: ShareOut<'_, Self>) -> Result<Value> {
        let mut both = [self.packing(iter)?, self.packing(iter)?];
        self.drive(iter, &mut |this, item| {
            share_out(this, item, &mut |this, which, element| this.pack(&mut both[which], element))
        })?;
        let [first, second] = both;
        Ok(Value::tuple([self.packed_vector(first)?, self.packed_vector(second)?]))
    }

    fn packing(&mut self, iter: &Iter) -> Result<Packing> {
        let known = self.most_items(iter)?.map(|most| self.capacity(&most));
        let (capacity, is_guessed) = match known {
            Some(Ok(capacity)) => (capacity, iter.has_inner_iterators()),
            _ if !self.is_outside_loops() => (size(USUAL_ROOM), true),
            Some(Err(stop)) => return Err(stop),
            None => return self.unsupported("collecting an unknown number of items"),
        };
        Ok(Packing { capacity, is_guessed, counter: self.new_variable("vec_count", &size(0)), elements: None })
    }

    fn pack(&mut self, packing: &mut Packing, element: Value) -> Result<()> {
        let at = self.update(packing.counter, Op::Add, &size(1));
        if packing.is_guessed {
            self.check_that(&at, Op::Lt, &packing.capacity, CheckKind::Assumption);
        }
        self.put(&mut packing.elements, &packing.capacity, &at, element)
    }

    fn packed_vector(&mut self, Packing { capacity, counter, elements, .. }: Packing) -> Result<Value> {
        let length = self.get(counter);
        self.invariants.note_upper_bound(&length, capacity);
        self.first_of(elements, Some(length))
    }

    /// The elements that are kept go to a buffer of their own.
    pub fn retain(&mut self, holder: HolderId, predicate: Value) -> Result<()> {
        let (old, own) = (self.content(holder)?, self.holders[holder].clone());
        if own.depth != self.nest.len() || own.growth.is_some() || own.stack.is_some() || own.is_swapped {
            return self.unsupported("`retain` in a loop or a branch, or on a `Vec` that is pushed to or swapped");
        }
        let elements = self.dereferenced(old.clone())?;
        let kept = Iter::Filter(Iter::Elements(elements.clone(), Yield::Value).into(), predicate);
        let Some(path) = own.path else {
            if self.reservation(&old)?.is_some() {
                return self.unsupported("`retain` on a `Vec` that `with_capacity` made");
            }
            self.holders[holder].held.content = Place::Fixed(self.collect(&kept)?);
            return Ok(());
        };
        let mut packed = self.packing(&kept)?;
        let room = self.room_of_the_callers(holder, &path, packed.capacity.clone(), true)?;
        packed.elements = Some(room.clone());
        self.drive(&kept, &mut |this, item| this.pack(&mut packed, item))?;
        self.holders[holder].growth =
            Some(Growth { elements: room, counter: Some(packed.counter), during: None, is_all: true });
        Ok(())
    }

    /// A copy of a slice, a table of rows or a grid.
    pub fn duplicate(&mut self, source: Place) -> Result<Value> {
        let (copy, original) = match &source {
            Place::Rows(rows) if rows.length.is_none() && !rows.inner.is_empty() => {
                let data = self.twin(&rows.data)?;
                (vector(Place::Rows(Rows { data: data.clone(), ..(**rows).clone() }.into())), (data, rows.data.clone()))
            }
            Place::Grid(grid, original) => {
                let mut data = self.twin(original)?;
                data.order = self.memory_order(&source)?;
                let copy = Place::Grid(Grid { owns_elements: true, ..*grid }, data.clone());
                (Value::Stored(copy.into()), (data, original.clone()))
            }
            Place::View(_) => {
                return self.elementwise(&[Value::reference(source, false)], &mut |this, mut items| {
                    let item = items.remove(0);
                    this.cloned(Place::Fixed(item))
                });
            }
            _ => {
                let length = self.length(&source)?;
                return self.generate(&length, &mut |this, at| {
                    this.element(source.clone(), at).and_then(|element| this.cloned(element))
                });
            }
        };
        self.copy_elements(&Place::Memory(original.0), &Place::Memory(original.1))?;
        Ok(copy)
    }

    /// The variable behind any references, if it holds a `Vec`.
    pub fn vector_holder(&self, place: &Place) -> Option<HolderId> {
        let content = if let Place::Holder(holder) = place { &self.holders[*holder].held.content } else { place };
        match (place, content) {
            (Place::Holder(holder), Place::Fixed(Value::Pointer(Pointer::Vec, _))) => Some(*holder),
            (_, Place::Fixed(Value::Pointer(_, target))) => self.vector_holder(target),
            _ => None,
        }
    }

    /// A local buffer of the same shape.
    fn twin(&mut self, memory: &Memory) -> Result<Memory> {
        self.require_plain_clone(memory.element_type())?;
        Ok(self.new_buffer(
            &format!("{}_copy", memory.name),
            Storage::Local,
            memory.element_type(),
            &self.extents(memory),
        ))
    }

    /// `container = value`, where the two turn out to be of one length.
    pub(super) fn overwrite_container(&mut self, container: &Place, value: Value) -> Result<()> {
        if !matches!(value, Value::Pointer(Pointer::Vec, _) | Value::Stored(_)) {
            return self.unsupported("assigning this kind of value");
        }
        let source = Place::Fixed(value);
        // The container keeps its allocation, which is only known to be as large as its length.
        if let Some(wanted) = self.reservation(&source)? {
            let length = self.dereferenced(source.clone()).and_then(|elements| self.length(&elements))?;
            self.check_that(&wanted, Op::Le, &length, CheckKind::Assumption);
        }
        self.check_same_order(container, &source)?;
        self.copy_all(container.clone(), source, CheckKind::Assumption)
    }

    /// As [`reserved`], for a `Vec` that leaves the region.
    pub(super) fn reservation(&mut self, vector: &Place) -> Result<Option<Number>> {
        let elements = self.dereferenced(vector.clone())?;
        match reserved(&elements) {
            Some(_) if matches!(elements, Place::Either(..)) => {
                self.unsupported("keeping one of several `Vec`s that `with_capacity` made")
            }
            wanted => Ok(wanted.cloned()),
        }
    }

    /// The host counts the elements that it adds to a `Vec` by their bytes.
    fn require_sized(&self, element: &Type) -> Result<()> {
        if element.plain_size() == Some(0) {
            return self.unsupported("filling a `Vec` whose elements have no size");
        }
        Ok(())
    }

    /// Makes an output hold a `Vec` of these elements.
    pub(super) fn hand_over(&mut self, path: &Path, element: &Type, source: Place) -> Result<()> {
        self.require_single_hand_over(path)?;
        let (name, source) = (&self.input.region.code.outers[path.root].name, self.settled(source)?);
        self.require_sized(element)?;
        let (length, wanted) = (self.length(&source)?, self.reservation(&source)?);
        let mut capacity = self.capacity(&length)?;
        let mut is_full = self.is_invariant(&length);
        if let Some(wanted) = &wanted {
            if length == size(0) {
                return self.unsupported("keeping a `Vec` that `with_capacity` made and nothing pushed to");
            }
            let wanted = self.capacity(wanted)?;
            if self.look_equal(&wanted, &capacity) {
                self.in_prologue(|this| this.check_that(&wanted, Op::Le, &capacity, CheckKind::Assumption));
            } else {
                capacity = self.in_prologue(|this| this.apply(Op::Max, &capacity, &wanted));
                is_full = false;
            }
        }
        let count = if is_full { None } else { Some(self.counted(name, path, &length)?) };
        let capture = self.new_capture(name, path, View::Collected { count });
        self.captures[capture].is_written = true;
        self.captures[capture].is_reserved = wanted.is_some();
        // Numbers have one layout everywhere, so the buffer that they were collected in can be the result.
        let whole = match &source {
            Place::Slice(slice) if slice.start == size(0) && !is_full => &slice.whole,
            other => other,
        };
        if let Place::Memory(memory) = whole
            && let (Some(own), Some(ty)) = (memory.element_type().scalar(), element.scalar())
            && own == ty
            && memory.index.is_empty()
            && self.extents(memory).len() == 1
            && self.region.buffers[memory.buffer].storage == Storage::Local
        {
            let buffer = &mut self.region.buffers[memory.buffer];
            buffer.storage = Storage::Capture(capture);
            if !is_full {
                buffer.extents[0] = capacity.operand;
            }
            return Ok(());
        }
        let target = self.new_buffer(name, Storage::Capture(capture), element, &[capacity]);
        self.copy_elements(&Place::Memory(target), &source)
    }

    /// A capture that tells the commit how many elements there are.
    pub(super) fn counted(&mut self, name: &str, path: &Path, count: &Number) -> Result<offload_descriptor::CaptureId> {
        let capture = self.captures.next_idx();
        let memory = self.captured(&format!("{name}_count"), path, View::Count, &Type::Scalar(Scalar::U64), &[]);
        self.store(&memory, count.clone().into())?;
        Ok(capture)
    }

    pub fn push(&mut self, holder: HolderId, value: Value) -> Result<()> {
        let own = self.holders[holder].clone();
        let is_empty = self.is_new_vector(&own.held.content);
        let is_simple = !own.is_used && own.growth.is_none() && is_empty;
        if own.stack.is_some() || (own.is_scratch && !(is_simple && self.has_fixed_counts(own.depth)?)) {
            return self.push_onto(holder, value);
        }
        if own.is_used || own.growth.as_ref().is_some_and(|growth| growth.is_all) || !(is_empty || own.path.is_some()) {
            return self.unsupported(
                "a `Vec` that is pushed to after another use, unless a `let` in a loop's body has made it",
            );
        }
        let name = own.path.clone().map(Pushed::Outer).or(own.binding.map(Pushed::Local));
        let has_several_pushes = name.as_ref().is_some_and(|name| self.findings.pushed_twice.contains(name));
        if own.growth.is_some() && !has_several_pushes {
            let Some(name) = name else {
                return self.unsupported("a `Vec` in a struct that is pushed to in two places");
            };
            self.findings.pushed_twice.push(name);
            return Err(Stop::StartAgain);
        }
        let (mut capacity, mut position, mut is_regular, mut during) = (size(1), size(0), !has_several_pushes, None);
        let around = self.nest[own.depth..].to_vec();
        for nest in around {
            match nest {
                Nest::Counted(range, item) => {
                    let (count, at) = self.progress(&range, &item);
                    is_regular &= self.is_surely_invariant(&count);
                    let (most, rows) = (self.capacity(&count)?, self.apply(Op::Mul, &position, &count));
                    (capacity, position) = (self.apply(Op::Mul, &capacity, &most), self.apply(Op::Add, &rows, &at));
                    during.get_or_insert(item);
                }
                Nest::Conditional => is_regular = false,
                Nest::Repeated => return self.unsupported("`push` in a loop of unknown length"),
            }
        }
        if !is_regular && own.depth > 0 {
            return self.unsupported("a `push` that may be skipped, to a `Vec` made in a loop");
        }
        let capacity = self.capacity(&capacity)?;
        if let Some(Growth { elements, counter: Some(counter), .. }) = &own.growth {
            let so_far = self.extent(elements).unwrap_or(size(0));
            self.region.buffers[elements.buffer].extents[0] =
                self.in_prologue(|this| this.apply(Op::Add, &so_far, &capacity)).operand;
            let at = self.update(*counter, Op::Add, &size(1));
            self.holders[holder].growth.iter_mut().for_each(|growth| growth.during.clone_from(&during));
            return self.store(&self.element_in(elements.clone(), &at), value);
        }
        let counter = (!is_regular).then(|| self.counter_from_the_start());
        let at = counter.map_or(position, |counter| self.update(counter, Op::Add, &size(1)));
        if let Value::Pointer(Pointer::Vec, row) = value {
            let mut rows = None;
            self.put_row(&mut rows, &capacity, &at, *row)?;
            self.holders[holder].growth = rows.map(|elements| Growth { elements, counter, during, is_all: false });
            return Ok(());
        }
        let growth = Growth { elements: self.room_to_grow(holder, &value, capacity)?, counter, during, is_all: false };
        self.store(&self.element_in(growth.elements.clone(), &at), value)?;
        self.holders[holder].growth = Some(growth);
        Ok(())
    }

    /// Whether each loop from this depth inwards always runs the same number of times.
    fn has_fixed_counts(&mut self, depth: usize) -> Result<bool> {
        let around = self.nest[depth..].to_vec();
        let (_, are_fixed) = self.apart(|this| {
            Ok(around.iter().all(|nest| {
                let Nest::Counted(range, _) = nest else { return false };
                let count = this.range_length(range);
                this.is_surely_invariant(&count)
            }))
        })?;
        Ok(are_fixed == Some(true))
    }

    fn counter_from_the_start(&mut self) -> VarId {
        let counter = self.new_variable("vec_count", &size(0));
        self.invariants.prologue.extend(self.code.pop());
        counter
    }

    fn room_to_grow(&mut self, holder: HolderId, value: &Value, capacity: Number) -> Result<Memory> {
        let Some(path) = self.holders[holder].path.clone() else {
            let mut elements = self.allocate(value, &capacity)?;
            elements.reserved = reserved(&self.holders[holder].held.content).cloned();
            return Ok(elements);
        };
        self.room_of_the_callers(holder, &path, capacity, false)
    }

    /// For elements that the commit gives to a `Vec` outside the region.
    fn room_of_the_callers(
        &mut self,
        holder: HolderId,
        path: &Path,
        capacity: Number,
        drops_old: bool,
    ) -> Result<Memory> {
        match self.pointee(self.holders[holder].held.content.clone())? {
            Some((Pointer::Vec, Place::Memory(old))) if self.is_direct(&old, path) => {
                self.require_sized(old.element_type())?;
                Ok(self.captured(
                    &old.name,
                    path,
                    View::Appended { count: None, drops_old },
                    old.element_type(),
                    &[capacity],
                ))
            }
            Some((_, opaque @ Place::Opaque(..))) => self.unusable(&opaque),
            _ => self.unsupported("changing the length of a `Vec` of anything but plain data"),
        }
    }

    fn is_direct(&self, memory: &Memory, vector: &Path) -> bool {
        let Storage::Capture(capture) = self.region.buffers[memory.buffer].storage else { return false };
        self.captures[capture].path == vector.then(Step::Follow)
    }

    /// What a `Vec` made in the region holds once its loop of pushes has ended.
    pub(super) fn grown(&mut self, holder: HolderId, growth: &Growth) -> Result<Place> {
        let is_pushing = |nest: &Nest| matches!(nest, Nest::Counted(_, item) if Some(item) == growth.during.as_ref());
        if (self.holders[holder].path.is_some() && !growth.is_all) || self.nest.iter().any(is_pushing) {
            if self.holders[holder].is_scratch {
                self.stack_of(holder, None)?;
            }
            return self.unsupported("using a `Vec` that the region is still pushing to");
        }
        let length = growth.counter.map(|counter| self.get(counter));
        if let Some((length, capacity)) = length.as_ref().zip(self.extent(&growth.elements)) {
            self.invariants.note_upper_bound(length, capacity);
        }
        self.first_of(Some(growth.elements.clone()), length).map(Place::Fixed)
    }

    /// Tells the commit which rows the pushes have added, and how many elements those that may be skipped have.
    pub(super) fn finish_vectors(&mut self) -> Result<()> {
        for holder in self.holders.clone() {
            let (Some(path), Some(Growth { elements, counter, .. })) = (holder.path, holder.growth) else { continue };
            let Storage::Capture(capture) = self.region.buffers[elements.buffer].storage else {
                let count = counter.map(|counter| self.get(counter));
                let (old, new) = (self.dereferenced(holder.held.content)?, self.first_of(Some(elements), count)?);
                self.add_rows(&path, &old, new)?;
                continue;
            };
            if let Some(counter) = counter {
                let count = self.get(counter);
                let counted = self.counted(&elements.name, &path, &count)?;
                if let View::Appended { count, .. } = &mut self.captures[capture].view {
                    *count = Some(counted);
                }
            }
        }
        Ok(())
    }
}
