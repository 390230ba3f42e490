//! What the block as written can do to each thing that it names, going by syntax and types and not by the lowering.

use offload_descriptor::methods::{Known, Owner, Receiver};
use offload_descriptor::{IndexVec, Mention, OuterId, Part, Role, Usage};
use offload_jit::{Pointer, Type, TypedRegion};

use super::route::Place;
use crate::capture::layout::{Form, Layout};
use crate::capture::link::Roots;

/// Of one of the region's own outers.
#[derive(Debug)]
pub(super) struct Use {
    pub(super) place: Place,
    pub(super) role: Role,
    /// If not, rustc lets the block change nothing that this name leads to.
    pub(super) may_change: bool,
    /// The block may move it, or something around it, and so free what it leads to.
    pub(super) may_vanish: bool,
}

pub(super) fn all(typed: &TypedRegion, roots: &Roots) -> IndexVec<OuterId, Use> {
    let code = &typed.region.code;
    let unused = |id| Use {
        place: Place::of(id, &code.outers),
        role: code.outers[id].role,
        may_change: false,
        may_vanish: false,
    };
    let mut uses: IndexVec<OuterId, Use> = code.outers.indices().map(unused).collect();
    for mention in code.mentions() {
        let (layout, place) = (&roots.layouts[mention.outer], uses[mention.outer].place.clone());
        uses[mention.outer].may_change |= may_change(mention, layout);
        let is_moved = may_move(mention, layout, typed);
        let is_replaced = mention.usage == Usage::Overwritten && mention.part != Part::Element && !layout.is_plain();
        for other in &mut uses {
            let is_part = other.place.beyond(&place).is_some_and(|fields| !fields.is_empty());
            other.may_vanish |= (is_moved && other.place.meets(&place)) || (is_replaced && is_part);
        }
    }
    uses
}

fn may_change(Mention { part, usage, .. }: Mention, layout: &Layout) -> bool {
    match usage {
        Usage::Read => false,
        // `helper(rows[i])` reborrows a `&mut` that is an element.
        Usage::Value if part == Part::Element => holds(pointee(layout), Pointer::Mutable),
        Usage::Value => !layout.is_plain(),
        Usage::Receiver(..) | Usage::Updated | Usage::Overwritten => true,
    }
}

fn may_move(Mention { part, usage, .. }: Mention, layout: &Layout, typed: &TypedRegion) -> bool {
    let is_taken = match usage {
        Usage::Value => true,
        Usage::Receiver(method, arguments) => may_consume(method, arguments, typed),
        Usage::Read | Usage::Updated | Usage::Overwritten => false,
    };
    let loses_something = match (part, &layout.form) {
        (Part::Itself, _) => needs_drop(layout),
        (Part::Pointee, Form::Pointer { kind: Pointer::Box, target, .. }) => needs_drop(target),
        (Part::Pointee | Part::Element, _) => false,
    };
    is_taken && loses_something
}

/// Whether a method of this name that regions know takes an owner by value.
fn may_consume(method: &str, arguments: usize, typed: &TypedRegion) -> bool {
    let is_owner =
        |ty: &Type| !matches!(ty, Type::Pointer(Pointer::Shared | Pointer::Mutable, _)) && ty.plain_size().is_none();
    let mut namesakes = typed.functions.iter().filter(|function| function.name == method);
    let owners = [
        Owner::Array,
        Owner::Vec,
        Owner::Buffer,
        Owner::Grid,
        Owner::Option,
        Owner::Result,
        Owner::Rayon,
        Owner::Everything,
    ];
    Known::all(method, arguments).any(|known| known.receiver == Receiver::Value && known.belongs_to(&owners))
        || namesakes.any(|function| function.parameters.first().is_some_and(is_owner))
}

fn needs_drop(layout: &Layout) -> bool {
    match &layout.form {
        Form::Pointer { kind, .. } => !matches!(kind, Pointer::Shared | Pointer::Mutable),
        Form::Array(element, _) | Form::Slice(element) => needs_drop(element),
        Form::Grid { grid, .. } => grid.owns_elements,
        Form::Record(record) => {
            let has_destructor = layout.named_facts().is_some_and(|(_, facts)| facts.needs_drop);
            has_destructor || record.fields.iter().any(|field| needs_drop(&field.layout))
        }
        _ => false,
    }
}

/// What is left after all pointers at the top have been followed.
fn pointee(layout: &Layout) -> &Layout {
    if let Form::Pointer { target, .. } = &layout.form { pointee(target) } else { layout }
}

/// Whether a pointer of this kind can be reached from the value. A view of a grid counts as either reference.
pub(super) fn holds(layout: &Layout, wanted: Pointer) -> bool {
    match &layout.form {
        Form::Pointer { kind, target, .. } => *kind == wanted || holds(target, wanted),
        Form::Array(element, _) | Form::Slice(element) => holds(element, wanted),
        Form::Grid { grid, .. } => grid.flavour == offload_jit::Flavour::Ndarray && !grid.owns_elements,
        Form::Record(record) => record.fields.iter().any(|field| holds(&field.layout, wanted)),
        _ => false,
    }
}
