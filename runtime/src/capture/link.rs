//! Joins a region, its types and the device functions that it may call into the compiler's input.
//!
//! `TypeId`s differ between builds, so structs and functions are numbered in the order in which they are met.

use super::catalogue::{Catalogue, Layouts};
use super::device::{Device, implements};
use super::enrolment;
use super::layout::{Form, Layout, RecordKind};
use super::library;
use super::objects::Object;
use super::pointer::Constant;
use super::resolution::Found;
use super::shape::primitive;
use super::slot::{Described, Inferred};
use crate::reason::Reason;
use crate::validity;
use offload_descriptor::methods::{Receiver, is_operator};
use offload_descriptor::{Descriptor, IndexVec, OuterId, Region, SlotId, decode};
use offload_jit::{
    Body, Callee, Const, Field, Function, FunctionId, Kind, Nominal, NominalId, Origin, Overflow, Pointer, Record,
    Scalar, Slot, Type, TypedRegion,
};
use std::any::{TypeId, type_name_of_val};

/// What rustc inferred for one instance of a region or function.
#[derive(Debug, Default)]
pub struct Types {
    outers: Vec<Option<Layout>>,
    /// By the numbers of their outers.
    constants: Vec<(usize, Const)>,
    slots: Vec<Inferred>,
    names_hold: bool,
    pub(super) module: &'static str,
    overflow: Overflow,
}

/// An outer is `None` if its path goes through a `Deref` of the user's.
pub fn types(
    outers: &[Option<Layout>],
    slots: &[Inferred],
    names_hold: bool,
    module: &'static str,
    overflow: Overflow,
) -> Types {
    Types { outers: outers.to_vec(), constants: Vec::new(), slots: slots.to_vec(), names_hold, module, overflow }
}

impl Types {
    /// Notes the value of an outer that is spelt like a constant, if it is a number. `closure` names it, and so has a size
    /// if it is a variable after all.
    pub fn with_constant<T: ?Sized, L>(
        mut self,
        outer: usize,
        _: &Described<T, L>,
        value: &T,
        closure: impl Fn(),
    ) -> Self {
        if let Some(ty) = primitive::<T>().and_then(|ty| ty.scalar()).filter(|_| size_of_val(&closure) == 0) {
            // SAFETY: the value is a number of this width.
            let bits = unsafe { validity::read(std::ptr::from_ref(value).cast(), ty.bytes() as usize) };
            self.constants.push((outer, Const::from_bits(ty, bits)));
        }
        self
    }

    /// Keeps the instances of generic functions that the region's crate has compiled. `unique` is any closure.
    pub fn with_instances(self, unique: impl Fn()) -> Self {
        let overflow = self.overflow_in(type_name_of_val(&unique));
        enrolment::keep_beside(unique);
        Self { overflow, ..self }
    }

    /// In the function with this path. Generic code calls std's functions even for its operators, and a mirror stands
    /// for the code of another crate.
    fn overflow_in(&self, path: &str) -> Overflow {
        let is_mirror = self.module.starts_with(module_path!().trim_end_matches("link"));
        let is_open = self.overflow == Overflow::WrapsInOperators && path.contains('<');
        if is_mirror || is_open { Overflow::MayPanic } else { self.overflow }
    }

    pub(super) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        let of_slots =
            self.slots.iter().filter_map(|slot| if let Inferred::Type(layout) = slot { Some(layout) } else { None });
        self.outers.iter().flatten().chain(of_slots)
    }

    /// The trait objects whose methods the code calls.
    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.slots
            .iter()
            .filter_map(|slot| if let Inferred::Method(found) = slot { found.object.as_ref() } else { None })
    }

    fn constants_from(&self, first_outer: usize) -> impl Iterator<Item = (OuterId, Const)> {
        self.constants.iter().map(move |&(outer, value)| (OuterId::new(first_outer + outer), value))
    }
}

/// What the runtime needs to find the data of [`TypedRegion::outers`].
#[derive(Debug, Default)]
pub(crate) struct Roots {
    pub(crate) layouts: IndexVec<OuterId, Layout>,
    /// The values of those that follow the region's own.
    pub(crate) constants: Vec<Constant>,
}

pub(crate) fn link(region: Region, types: &Types) -> Result<(TypedRegion, Roots), Reason> {
    if !types.names_hold {
        return Err(Reason::Names);
    }
    let mut linker = Linker { constants: types.constants_from(0).collect(), ..Linker::default() };
    linker.own_layouts.note_all(types);
    for (layout, outer) in types.outers.iter().zip(&region.code.outers) {
        linker.add_outer(layout.as_ref().ok_or_else(|| Reason::BehindDeref(outer.name.clone()))?);
    }
    let slots = linker.slots(&types.slots);
    let mut functions = IndexVec::new();
    while let Some(device) = linker.next_function(functions.next_idx()) {
        functions.push(linker.function(device));
    }
    let Linker { outers, constants, roots, nominals, .. } = linker;
    let nominals: IndexVec<NominalId, Nominal> = nominals.into_iter().map(|named| named.facts).collect();
    // Moving code to another module should not miss the cache without need.
    let mut module = types.module.to_owned();
    if nominals.iter().all(|nominal| nominal.private_fields.is_empty()) {
        module.clear();
        functions.iter_mut().flat_map(|function| &mut function.body).for_each(|body| body.module.clear());
    }
    Ok((
        TypedRegion {
            region,
            outers,
            constants,
            slots,
            functions,
            nominals,
            module,
            overflow: types.overflow,
            loop_on_trial: None,
        },
        roots,
    ))
}

struct Named {
    id: TypeId,
    facts: Nominal,
}

/// The most functions that a call through a `fn` pointer may choose from.
const MAX_POINTEES: usize = 8;

#[derive(Default)]
struct Linker {
    outers: IndexVec<OuterId, Type>,
    constants: Vec<(OuterId, Const)>,
    roots: Roots,
    nominals: IndexVec<NominalId, Named>,
    devices: IndexVec<FunctionId, &'static Device>,
    own_layouts: Layouts,
    /// Of the structs and enums met so far.
    constructors: Vec<(TypeId, Callee)>,
    /// How many nominals have been tried as functions.
    nominals_tried: usize,
}

fn devices() -> impl Iterator<Item = &'static Device> + Clone {
    Catalogue::get().devices.iter()
}

impl Linker {
    fn add_outer(&mut self, layout: &Layout) -> OuterId {
        let layout = Catalogue::get().completed(layout, &self.own_layouts, true);
        let ty = self.ty(&layout);
        self.outers.push(ty);
        self.roots.layouts.push(layout)
    }

    fn completed(&mut self, layout: &Layout) -> Type {
        self.ty(&Catalogue::get().completed(layout, &self.own_layouts, false))
    }

    /// The function with this number, if the code so far needs that many.
    fn next_function(&mut self, id: FunctionId) -> Option<&'static Device> {
        while self.nominals_tried < self.nominals.len() {
            let nominal = NominalId::new(self.nominals_tried);
            self.nominals[nominal].facts.callee = self.callee_of_value(nominal);
            self.nominals_tried += 1;
        }
        self.devices.get(id).copied().or_else(|| self.add_operator())
    }

    /// What calling a value of this type means, if that is known.
    fn callee_of_value(&mut self, nominal: NominalId) -> Option<Callee> {
        let (catalogue, id, name) =
            (Catalogue::get(), self.nominals[nominal].id, self.nominals[nominal].facts.name.clone());
        if self.nominals[nominal].facts.is_complete {
            return None;
        }
        if let Some(closure) = catalogue.closure(id) {
            return Some(Callee::Closure(self.add(closure)));
        }
        let pointees: Vec<_> = catalogue.pointees(id).collect();
        if (1..=MAX_POINTEES).contains(&pointees.len()) {
            let pointee = |(device, address): (&'static Device, usize)| {
                self.roots.constants.push(Constant::of(&(address as u64))?);
                Some((self.add_outer(&Layout::scalar(Scalar::U64)), self.add(device)))
            };
            return pointees.into_iter().map(pointee).collect::<Option<_>>().map(Callee::Pointer);
        }
        Some(self.callee(id, &name)).filter(|callee| !matches!(callee, Callee::Unknown(_)))
    }

    fn slots(&mut self, slots: &[Inferred]) -> IndexVec<SlotId, Slot> {
        // A constructor is known by its result, whose slot comes after it.
        for slot in slots {
            if let Inferred::Type(layout) = slot {
                self.completed(layout);
            }
        }
        let convert = |slot: &Inferred| match *slot {
            Inferred::Type(ref layout) => Slot::Type(self.completed(layout)),
            Inferred::Length(length) => Slot::Length(length as u64),
            Inferred::IsPrimitive(answer) => Slot::IsPrimitive(answer),
            Inferred::Method(ref found) => Slot::Method(self.methods(found)),
            Inferred::Function(item, path) => Slot::Callee(self.callee(item, path)),
        };
        slots.iter().map(convert).collect()
    }

    fn methods(&mut self, found: &Found) -> offload_jit::Found {
        let named = devices().filter(|device| device.name == found.name && device.origin != Origin::Path);
        let reference_has_method =
            named.clone().any(|device| device.receiver.is_some_and(|id| found.doubled.contains(&id)));
        let is_of_generic_trait = |device: &Device| matches!(device.origin, Origin::GenericTrait { .. });
        let fits = |device: &Device| device.key.fits(&found.arguments, found.result);
        let mut fitting: Vec<(Receiver, &'static Device)> = named
            .filter(|device| is_of_generic_trait(device) || fits(device))
            .filter_map(|device| Some((found.receivers.iter().find(|(_, id)| device.receiver == Some(*id))?.0, device)))
            .collect();
        // The other `impl`s of a generic trait remain as rivals, unless the call is surely one of them.
        let mut sure = fitting.clone();
        sure.retain(|&(_, device)| is_of_generic_trait(device) && fits(device) && self.is_told_by_types(device));
        fitting.retain(|&(receiver, device)| {
            !is_of_generic_trait(device) || fits(device) || sure.iter().all(|&(own, _)| own != receiver)
        });
        let singled_out = sure.into_iter().map(|(_, device)| self.add(device)).collect();
        // Instances that differ only in the type of a closure do the same.
        fitting.dedup_by_key(|(receiver, device)| {
            (*receiver, library::without_own_arguments(device.path), device.descriptor)
        });
        let methods = fitting.into_iter().map(|(receiver, device)| (receiver, self.add(device))).collect();
        let conversion = conversion(found).map(|device| self.add(device));
        let dispatch = found.object.as_ref().map(|object| self.dispatch(object));
        let lends_object = Catalogue::get().objects(&self.own_layouts).any(|Object { pointers, .. }| {
            found.result == Some(pointers[0].id) && pointers.iter().any(|pointer| pointer.id == found.receivers[0].1)
        });
        offload_jit::Found {
            reference_has_method,
            methods,
            singled_out,
            conversion,
            dispatch,
            lends_object,
            ..found.facts.clone()
        }
    }

    /// Whether a call with just the types of this method can mean no other `impl` of its generic trait.
    fn is_told_by_types(&mut self, device: &Device) -> bool {
        device.is_operator
            || (device.settles_its_trait() && !device.parameters.iter().skip(1).any(|own| self.may_be_coerced(own)))
    }

    /// A bound in generic code can make rustc follow a `Deref` of an argument, which the call does not show.
    fn may_be_coerced(&mut self, argument: &Layout) -> bool {
        let has_deref = |this: &Self, record: &Record| {
            record
                .kind
                .nominal()
                .map(|own| &this.nominals[own].facts)
                .is_some_and(|facts| facts.has_deref || !facts.is_complete)
        };
        match self.completed(argument) {
            Type::Pointer(Pointer::Shared | Pointer::Mutable, target) => match &*target {
                Type::Pointer(kind, _) => *kind != Pointer::Vec,
                Type::Record(record) => has_deref(self, record),
                _ => false,
            },
            Type::Pointer(kind, _) => kind != Pointer::Vec,
            Type::Record(record) => has_deref(self, &record),
            _ => false,
        }
    }

    fn dispatch(&mut self, object: &Object) -> offload_jit::Dispatch {
        let implementations = Catalogue::get().implementations(object.method);
        offload_jit::Dispatch {
            is_mutable: object.is_mutable,
            functions: implementations.into_iter().map(|(tag, device)| (tag, self.add(device))).collect(),
        }
    }

    fn add(&mut self, device: &'static Device) -> FunctionId {
        self.find(device).unwrap_or_else(|| self.devices.push(device))
    }

    fn callee(&mut self, item: TypeId, path: &str) -> Callee {
        if let Some(device) = Catalogue::get().function(item) {
            return Callee::Device(self.add(device));
        }
        // A constructor that is only passed on, as to `map`, has no slot for its result.
        if let Some(layout) = Catalogue::get().made_by(item) {
            self.completed(layout);
        }
        let constructor = self.constructors.iter().find(|(own, _)| *own == item);
        constructor
            .map(|(_, callee)| callee.clone())
            .or_else(|| library::recognise(path))
            .unwrap_or_else(|| Callee::Unknown(path.into()))
    }

    fn find(&self, device: &Device) -> Option<FunctionId> {
        self.devices.position(|known| std::ptr::eq(*known, device))
    }

    /// Adds one more operator that the code so far might use.
    fn add_operator(&mut self) -> Option<&'static Device> {
        let is_met = |id: TypeId| self.nominals.iter().any(|named| named.id == id);
        let is_implicit = |name: &str| is_operator(name) || ["next", "into_iter"].contains(&name);
        let may_be_called =
            |device: &&Device| device.is_operator && is_implicit(device.name) && device.subjects().all(is_met);
        let device = devices().filter(may_be_called).find(|device| self.find(device).is_none())?;
        self.devices.push(device);
        Some(device)
    }

    fn function(&mut self, device: &Device) -> Function {
        let parameters = device.parameters.iter().map(|layout| self.completed(layout)).collect();
        let Device { origin, has_rival, is_operator, .. } = *device;
        Function { name: device.name.into(), origin, has_rival, is_operator, parameters, body: self.body(device) }
    }

    fn body(&mut self, device: &Device) -> Result<Body, String> {
        let syntax: offload_descriptor::Function = match decode(device.descriptor) {
            Some(Descriptor::Translated(syntax)) => syntax,
            Some(Descriptor::Unsupported(mut blockers)) => {
                blockers.dedup();
                return Err(blockers.join(", or "));
            }
            None => return Err("a function from another version of offload".into()),
        };
        if !device.types.names_hold {
            return Err("a constant that is spelt like a variable, or two variables of one name".into());
        }
        let constants = device.constants.as_ref().ok_or("a static that is reached through a `Deref`")?;
        let first_outer = self.outers.len();
        device.types.outers.iter().flatten().for_each(|layout| _ = self.add_outer(layout));
        self.constants.extend(device.types.constants_from(first_outer));
        self.roots.constants.extend(constants.iter().cloned());
        Ok(Body {
            slots: self.slots(&device.types.slots),
            syntax,
            module: device.types.module.into(),
            overflow: device.types.overflow_in(device.path),
            first_outer,
        })
    }

    fn ty(&mut self, layout: &Layout) -> Type {
        match &layout.form {
            Form::Scalar(scalar) => Type::Scalar(*scalar),
            Form::Wide(scalar) => Type::Wide(*scalar),
            Form::Array(element, length) => Type::Array(self.ty(element).into(), *length as u64),
            Form::Slice(element) => Type::Slice(self.ty(element).into()),
            Form::Pointer { kind, target, .. } => Type::Pointer(*kind, self.ty(target).into()),
            Form::Grid { grid, element, .. } => Type::Grid(*grid, self.ty(element).into()),
            Form::Row { target, .. } => self.ty(target),
            Form::Record(_) if layout.needs_packing() => self.ty(&layout.packed()),
            Form::Record(record) => {
                let kind = self.kind(&record.kind);
                let field = |field: &super::layout::Field| Field {
                    name: field.name.into(),
                    offset: field.offset as u64,
                    ty: self.ty(&field.layout),
                };
                let size = record.is_laid_out.then_some(layout.size as u64);
                let ty = Type::Record(Record { kind, size, fields: record.fields.iter().map(field).collect() });
                if let RecordKind::Named { constructors, .. } = &record.kind {
                    let is_new = |(id, _): &&(TypeId, usize)| self.constructors.iter().all(|(known, _)| known != id);
                    let new = constructors
                        .iter()
                        .filter(is_new)
                        .map(|&(id, variant)| (id, Callee::Constructor(ty.clone(), variant)));
                    self.constructors.extend(new.collect::<Vec<_>>());
                }
                ty
            }
        }
    }

    fn kind(&mut self, kind: &RecordKind) -> Kind {
        let (id, facts) = match kind {
            RecordKind::Builtin(kind) => return *kind,
            RecordKind::Object(_) => return Kind::Object,
            RecordKind::Named { id, facts, .. } => (*id, facts),
        };
        let named = || Named { id, facts: (**facts).clone() };
        let nominal = self.nominals.position(|named| named.id == id).unwrap_or_else(|| self.nominals.push(named()));
        // Generic code sees a type as opaque that other code sees whole.
        if facts.is_complete {
            self.nominals[nominal] = named();
        }
        if facts.variants.is_empty() { Kind::Struct(nominal) } else { Kind::Enum(nominal) }
    }
}

/// The device function of std's trait that `into`, `sum` or `product` calls.
fn conversion(found: &Found) -> Option<&'static Device> {
    let (name, interface) = match found.name {
        "into" => ("from", "convert::From<"),
        "sum" => ("sum", "iter::traits::accum::Sum"),
        "product" => ("product", "iter::traits::accum::Product"),
        _ => return None,
    };
    let source = found.receivers.iter().find(|(receiver, _)| *receiver == found.facts.via).map(|&(_, id)| id);
    devices().find(|device| {
        device.name == name && implements(device.path, interface) && device.key.fits(&[source], found.result)
    })
}
