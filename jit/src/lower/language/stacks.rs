//! Scratch `Vec`s: those that a loop's body makes, and then lengthens and shortens as it likes.
//!
//! Each has room of a fixed size, and a variable for its length. If it outgrows the room, the region runs as written.
//! That a `Vec` is one of these shows only at its uses, so the lowering then starts again.

use super::emit::size;
use super::holders::HolderId;
use super::memory::Memory;
use super::value::{Number, Place, Slice, Value};
use super::{Lowerer, Result, Stop};
use crate::input::{FunctionId, Pointer, Type};
use crate::ir::{CheckKind, Op, Storage, VarId};
use offload_descriptor::LocalId;

/// How many elements may be added, unless `with_capacity` has said.
pub const USUAL_ROOM: u64 = 256;

/// A variable of the region, or of a function.
pub type Binding = (Option<FunctionId>, LocalId);

#[derive(Clone, Debug)]
pub struct Stack {
    elements: Memory,
    length: VarId,
}

impl Lowerer<'_> {
    /// Called for each variable that is bound. Makes it a stack if an earlier try has shown that it must be one.
    pub(super) fn note_binding(&mut self, local: LocalId, place: &Place) -> Result<()> {
        let binding = (self.frame.function, local);
        let (&Place::Holder(holder), Some((Pointer::Vec, _))) = (place, self.peek(place)) else { return Ok(()) };
        (self.holders[holder].binding, self.holders[holder].is_scratch) = (Some(binding), !self.is_outside_loops());
        let Some(element) = self.findings.stacks.get(&binding).cloned() else { return Ok(()) };
        let first = self.dereferenced(self.holders[holder].held.content.clone())?;
        let (count, reserved) = (self.length(&first)?, self.reservation(&first)?);
        let room = match &reserved {
            Some(wanted) => self.capacity(wanted)?,
            None => self
                .capacity(&count)
                .map(|most| self.in_prologue(|this| this.apply(Op::Add, &most, &size(USUAL_ROOM))))?,
        };
        let room = self.in_prologue(|this| this.apply(Op::Max, &room, &size(1)));
        let mut elements = self.new_buffer("vec", Storage::Local, &element, &[room]);
        elements.reserved = reserved;
        // The buffer belongs to the innermost loop around its uses, so one of those must stand here.
        let blank = self.zero(&element).map_or_else(|| self.unsupported("a `Vec` of this kind of value"), Ok)?;
        self.store(&self.element_in(elements.clone(), &size(0)), blank)?;
        if count != size(0) {
            self.copy_elements(&Place::Memory(elements.clone()), &first)?;
        }
        self.holders[holder].stack = Some(Stack { elements, length: self.new_variable("length", &count) });
        Ok(())
    }

    /// The length of a new `Vec`. In a loop, one that nothing bounds is assumed to fit the usual room.
    pub(super) fn with_some_bound(&mut self, length: &Number) -> Number {
        if self.is_outside_loops() || self.capacity(length).is_ok() {
            return length.clone();
        }
        self.check_that(length, Op::Le, &size(USUAL_ROOM), CheckKind::Assumption);
        self.apply(Op::Min, length, &size(USUAL_ROOM))
    }

    /// The `Vec` as it is now.
    pub(super) fn stacked(&mut self, Stack { elements, length }: Stack) -> Place {
        let length = self.get(length);
        if let Some(room) = self.extent(&elements) {
            self.invariants.note_loose_bound(&length, room);
        }
        let slice = Slice { whole: Place::Memory(elements), start: size(0), length };
        Place::Fixed(Value::Pointer(Pointer::Vec, Place::Slice(slice.into()).into()))
    }

    /// `element`: the type of one, if the caller knows it.
    pub(super) fn stack_of(&mut self, holder: HolderId, element: Option<Type>) -> Result<Stack> {
        if let Some(stack) = &self.holders[holder].stack {
            return Ok(stack.clone());
        }
        let element = element.map_or_else(|| self.element_type_of(holder), |element| Ok(Some(element)))?;
        match self.holders[holder].binding.filter(|_| self.holders[holder].is_scratch).zip(element) {
            Some((binding, element)) if !self.findings.stacks.contains_key(&binding) => {
                self.findings.stacks.insert(binding, element);
                Err(Stop::StartAgain)
            }
            _ => {
                self.unsupported("this change to the length of a `Vec`, unless a `let` in a loop's body has made that")
            }
        }
    }

    fn element_type_of(&mut self, holder: HolderId) -> Result<Option<Type>> {
        if let Some(growth) = &self.holders[holder].growth {
            return Ok(Some(growth.elements.element_type().clone()));
        }
        let content = self.holders[holder].held.content.clone();
        if self.is_new_vector(&content) {
            return Ok(None);
        }
        let first = self.dereferenced(content).and_then(|elements| self.element(elements, &size(0)))?;
        self.read(&first).and_then(|first| self.local_type(&first)).map(Some)
    }

    pub(super) fn push_onto(&mut self, holder: HolderId, value: Value) -> Result<()> {
        let Stack { elements, length } =
            self.local_type(&value).and_then(|element| self.stack_of(holder, Some(element)))?;
        let at = self.update(length, Op::Add, &size(1));
        if let Some(room) = self.extent(&elements) {
            self.check_that(&at, Op::Lt, &room, CheckKind::Assumption);
        }
        self.store(&self.element_in(elements, &at), value)
    }

    /// `*vector = value`.
    pub(super) fn refill(&mut self, Stack { elements, length }: Stack, value: Value) -> Result<()> {
        let source = self.dereferenced(Place::Fixed(value))?;
        let count = self.length(&source)?;
        if let Some(room) = self.extent(&elements) {
            self.check_that(&count, Op::Le, &room, CheckKind::Assumption);
        }
        if count != size(0) {
            self.copy_elements(&Place::Memory(elements), &source)?;
        }
        self.set(length, &count);
        Ok(())
    }

    fn shorten(&mut self, holder: HolderId, most: &Number) -> Result<()> {
        let stack = self.stack_of(holder, None)?;
        self.update(stack.length, Op::Min, most);
        Ok(())
    }

    /// A method of `Vec` other than `push` and `retain` that changes the length, or `None`.
    pub fn stack_method(&mut self, holder: HolderId, name: &str, args: &[Value]) -> Result<Option<Value>> {
        match (name, args) {
            ("clear", []) => self.shorten(holder, &size(0))?,
            ("truncate", [most]) => self.number(most.clone()).and_then(|most| self.shorten(holder, &most))?,
            ("pop", []) => {
                let Stack { elements, length } = self.stack_of(holder, None)?;
                let before = self.get(length);
                let (has_one, last) = (self.test(Op::Lt, &size(0), &before), self.excess(&before, &size(1)));
                self.set(length, &last);
                let some = |this: &mut Self| this.load(&this.element_in(elements, &last)).map(Value::some);
                return self.branch(&has_one, some, |_| Ok(Value::none())).map(Some);
            }
            ("resize", [wanted, value]) => {
                let (wanted, element) = (self.number(wanted.clone())?, self.local_type(value)?);
                self.require_plain_clone(&element)?;
                let before = self.stack_of(holder, Some(element)).map(|stack| self.get(stack.length))?;
                let more = self.excess(&wanted, &before);
                self.count_to(&more, &mut |this, _| this.push_onto(holder, value.clone()))?;
                self.shorten(holder, &wanted)?;
            }
            ("extend" | "extend_from_slice", [items]) => {
                let items = self.iterate(items.clone())?;
                self.drive(&items, &mut |this, item| {
                    let is_reference = matches!(item, Value::Pointer(Pointer::Shared, _));
                    // `extend` copies from references unless the elements are references, which only an element can show.
                    let own = &this.holders[holder];
                    if is_reference
                        && name == "extend"
                        && own.stack.is_none()
                        && own.path.is_none()
                        && this.element_type_of(holder)?.is_none()
                    {
                        return this.unsupported(
                            "extending an empty `Vec` by references; use `copied` or `extend_from_slice`",
                        );
                    }
                    let item = if is_reference { this.copied(item)? } else { item };
                    this.push(holder, item)
                })?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::UNIT))
    }
}
