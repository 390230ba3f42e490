//! `Vec`s that the region makes or lengthens. Each gets a buffer whose length is known before the region starts.

use super::emit::size;
use super::holders::HolderId;
use super::iter::{Iter, Length};
use super::memory::Memory;
use super::value::{Number, Place, Rows, Slice, Value};
use super::{Lowerer, Nest, Result};
use crate::capture::{Path, Step, View};
use crate::input::{Grid, Pointer, Type};
use crate::ir::{CheckKind, Op, Scalar, Storage, VarId};

/// The elements that the one `push` of a `Vec` adds.
#[derive(Clone, Debug)]
pub struct Growth {
    elements: Memory,
    /// How many there are so far, unless each iteration adds one.
    counter: Option<VarId>,
    /// The item of the outermost loop that pushes.
    during: Option<Number>,
}

fn vector(elements: Place) -> Value {
    Value::Pointer(Pointer::Vec, elements.into())
}

fn is_new_vector(place: &Place) -> bool {
    let Place::Fixed(Value::Pointer(_, elements)) = place else { return false };
    matches!(&**elements, Place::Fixed(Value::Array(none)) if none.is_empty())
}

impl Lowerer<'_> {
    /// A `Vec` of `length` elements, which `element` gives.
    fn generate(
        &mut self,
        length: &Number,
        element: &mut dyn FnMut(&mut Self, &Number) -> Result<Value>,
    ) -> Result<Value> {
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
        let memory = match elements {
            Some(memory) => memory,
            None => elements.insert(self.new_buffer(
                "vec",
                Storage::Local,
                &self.local_type(&value)?,
                std::slice::from_ref(capacity),
            )),
        };
        self.store(&self.element_in(memory.clone(), at), value)
    }

    fn first_of(&mut self, elements: Option<Memory>, length: Option<Number>) -> Result<Value> {
        let Some(whole) = elements.map(Place::Memory) else {
            return self.unsupported("a `Vec` whose elements all panic");
        };
        Ok(vector(match length {
            Some(length) => Place::Slice(Slice { whole, start: size(0), length }.into()),
            None => whole,
        }))
    }

    pub(super) fn filled_vector(&mut self, element: &Value, length: &Number) -> Result<Value> {
        self.require_plain_clone(&self.local_type(element)?)?;
        self.generate(length, &mut |_, _| Ok(element.clone()))
    }

    pub(super) fn empty_vector() -> Value {
        vector(Place::Fixed(Value::Array(Vec::new())))
    }

    pub(super) fn collect(&mut self, iter: &Iter) -> Result<Value> {
        if let Length::Exact(length) = self.iter_length(iter)? {
            return self.generate(&length, &mut |this, at| this.item(iter, at));
        }
        let Some(most) = self.most_items(iter)? else {
            return self.unsupported("collecting an unknown number of items");
        };
        let (capacity, counter, mut elements) = (self.capacity(&most)?, self.new_variable("count", &size(0)), None);
        self.drive(iter, &mut |this, item| {
            let at = this.update(counter, Op::Add, &size(1));
            this.put(&mut elements, &capacity, &at, item)
        })?;
        let length = self.get(counter);
        self.invariants.note_upper_bound(&length, capacity);
        self.first_of(elements, Some(length))
    }

    /// A copy of a slice, a table of rows or a grid.
    pub(super) fn duplicate(&mut self, source: Place) -> Result<Value> {
        let (copy, original) = match &source {
            Place::Rows(rows) if rows.length.is_none() => {
                let data = self.twin(&rows.data)?;
                (vector(Place::Rows(Rows { data: data.clone(), ..(**rows).clone() }.into())), (data, rows.data.clone()))
            }
            Place::Grid(grid, original) => {
                let data = self.twin(original)?;
                let copy = Place::Grid(Grid { owns_elements: true, ..*grid }, data.clone());
                (Value::Stored(copy.into()), (data, original.clone()))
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
        self.copy_all(container.clone(), Place::Fixed(value), CheckKind::Assumption)
    }

    /// Makes an output hold a `Vec` of these elements.
    pub(super) fn hand_over(&mut self, path: &Path, element: &Type, source: Place) -> Result<()> {
        if !self.nest.is_empty() || self.captures.iter().any(|capture| capture.path == *path) {
            return self.unsupported("assigning a `Vec` to an outer variable in a loop or a branch, or twice");
        }
        let (name, source) = (&self.input.region.code.outers[path.root].name, self.settled(source)?);
        let length = self.length(&source)?;
        let count = if self.is_invariant(&length) { None } else { Some(self.counted(name, path, &length)?) };
        let capture = self.new_capture(name, path, View::Collected { count });
        self.captures[capture].is_written = true;
        // Numbers have one layout everywhere, so the buffer that they were collected in can be the result.
        if let Place::Memory(memory) = &source
            && let (Type::Scalar(own), Type::Scalar(ty) | Type::Generic(ty)) = (memory.element_type(), element)
            && own == ty
            && memory.index.is_empty()
            && self.region.buffers[memory.buffer].storage == Storage::Local
        {
            self.region.buffers[memory.buffer].storage = Storage::Capture(capture);
            return Ok(());
        }
        let capacity = self.capacity(&length)?;
        let target = self.new_buffer(name, Storage::Capture(capture), element, &[capacity]);
        self.copy_elements(&Place::Memory(target), &source)
    }

    /// A capture that tells the commit how many elements there are.
    fn counted(&mut self, name: &str, path: &Path, count: &Number) -> Result<offload_descriptor::CaptureId> {
        let capture = self.captures.next_idx();
        let memory = self.captured(&format!("{name}_count"), path, View::Count, &Type::Scalar(Scalar::U64), &[]);
        self.store(&memory, count.clone().into())?;
        Ok(capture)
    }

    pub(super) fn push(&mut self, holder: HolderId, value: Value) -> Result<()> {
        let own = self.holders[holder].clone();
        let is_empty = is_new_vector(&own.held.content);
        if own.is_used || own.growth.is_some() || !(is_empty || own.path.is_some()) {
            return self.unsupported("a `Vec` that is pushed to in two places, or is also used in another way");
        }
        let (mut capacity, mut position, mut is_regular, mut during) = (size(1), size(0), true, None);
        let around = self.nest[own.depth..].to_vec();
        for nest in around {
            match nest {
                Nest::Counted(range, item) => {
                    let (count, at) = self.progress(&range, &item);
                    is_regular &= self.is_invariant(&count);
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
        let (counter, capacity) = ((!is_regular).then(|| self.counter_from_the_start()), self.capacity(&capacity)?);
        let growth = Growth { elements: self.room_to_grow(holder, &value, capacity)?, counter, during };
        let at = growth.counter.map_or(position, |counter| self.update(counter, Op::Add, &size(1)));
        self.store(&self.element_in(growth.elements.clone(), &at), value)?;
        self.holders[holder].growth = Some(growth);
        Ok(())
    }

    fn counter_from_the_start(&mut self) -> VarId {
        let counter = self.new_variable("count", &size(0));
        self.invariants.prologue.extend(self.code.pop());
        counter
    }

    fn room_to_grow(&mut self, holder: HolderId, value: &Value, capacity: Number) -> Result<Memory> {
        let Some(path) = self.holders[holder].path.clone() else {
            return Ok(self.new_buffer("vec", Storage::Local, &self.local_type(value)?, &[capacity]));
        };
        match self.pointee(self.holders[holder].held.content.clone())? {
            Some((Pointer::Vec, Place::Memory(old))) if self.is_direct(&old, &path) => {
                Ok(self.captured(&old.name, &path, View::Appended { count: None }, old.element_type(), &[capacity]))
            }
            Some((_, opaque @ Place::Opaque(..))) => self.unusable(&opaque),
            _ => self.unsupported("pushing anything but plain data"),
        }
    }

    fn is_direct(&self, memory: &Memory, vector: &Path) -> bool {
        let Storage::Capture(capture) = self.region.buffers[memory.buffer].storage else { return false };
        self.captures[capture].path == vector.then(Step::Follow)
    }

    /// What a `Vec` made in the region holds once its loop of pushes has ended.
    pub(super) fn grown(&mut self, holder: HolderId, growth: &Growth) -> Result<Place> {
        let is_pushing = |nest: &Nest| matches!(nest, Nest::Counted(_, item) if Some(item) == growth.during.as_ref());
        if self.holders[holder].path.is_some() || self.nest.iter().any(is_pushing) {
            return self.unsupported("using a `Vec` that the region is still pushing to");
        }
        let length = growth.counter.map(|counter| self.get(counter));
        if let Some((length, capacity)) = length.as_ref().zip(self.extent(&growth.elements)) {
            self.invariants.note_upper_bound(length, capacity);
        }
        self.first_of(Some(growth.elements.clone()), length).map(Place::Fixed)
    }

    /// Tells the commit how many elements the pushes that may be skipped have added.
    pub(super) fn finish_vectors(&mut self) -> Result<()> {
        for holder in self.holders.clone() {
            if let (Some(path), Some(Growth { elements, counter: Some(counter), .. })) = (holder.path, holder.growth)
                && let Storage::Capture(capture) = self.region.buffers[elements.buffer].storage
            {
                let count = self.get(counter);
                self.captures[capture].view =
                    View::Appended { count: Some(self.counted(&elements.name, &path, &count)?) };
            }
        }
        Ok(())
    }
}
