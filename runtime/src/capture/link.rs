//! Joins a region, its types and the device functions that it may call into the compiler's input.
//!
//! `TypeId`s differ between builds, so structs and functions are numbered in the order in which they are met.

use super::device::Device;
use super::layout::{Form, Layout, RecordKind};
use super::library;
use super::pointer::Constant;
use super::resolution::Found;
use super::shape::primitive;
use super::slot::{Described, Inferred};
use crate::reason::Reason;
use crate::validity;
use offload_descriptor::methods::is_operator;
use offload_descriptor::{Descriptor, IndexVec, OuterId, Region, SlotId, decode};
use offload_jit::{
    Body, Callee, Const, Field, Function, FunctionId, Kind, Nominal, NominalId, Origin, Record, Slot, Type, TypedRegion,
};
use std::any::TypeId;

/// What rustc inferred for one instance of a region or function.
#[derive(Debug, Default)]
pub struct Types {
    outers: Vec<Option<Layout>>,
    /// By the numbers of their outers.
    constants: Vec<(usize, Const)>,
    slots: Vec<Inferred>,
    names_hold: bool,
    module: &'static str,
}

/// An outer is `None` if its path goes through a `Deref` of the user's.
pub fn types(outers: &[Option<Layout>], slots: &[Inferred], names_hold: bool, module: &'static str) -> Types {
    Types { outers: outers.to_vec(), constants: Vec::new(), slots: slots.to_vec(), names_hold, module }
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
    for (layout, outer) in types.outers.iter().zip(&region.code.outers) {
        linker.add_outer(layout.as_ref().ok_or_else(|| Reason::BehindDeref(outer.name.clone()))?);
    }
    let slots = linker.slots(&types.slots);
    let mut functions = IndexVec::new();
    while let Some(device) = linker.devices.get(functions.next_idx()).copied().or_else(|| linker.add_operator()) {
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
    Ok((TypedRegion { region, outers, constants, slots, functions, nominals, module }, roots))
}

struct Named {
    id: TypeId,
    constructor: Option<TypeId>,
    facts: Nominal,
}

#[derive(Default)]
struct Linker {
    outers: IndexVec<OuterId, Type>,
    constants: Vec<(OuterId, Const)>,
    roots: Roots,
    nominals: IndexVec<NominalId, Named>,
    devices: IndexVec<FunctionId, &'static Device>,
}

impl Linker {
    fn add_outer(&mut self, layout: &Layout) {
        let mut layout = layout.clone();
        add_projections(&mut layout, &mut Vec::new());
        let ty = self.ty(&layout);
        self.outers.push(ty);
        self.roots.layouts.push(layout);
    }

    fn slots(&mut self, slots: &[Inferred]) -> IndexVec<SlotId, Slot> {
        // A constructor is known by its result, whose slot comes after it.
        for slot in slots {
            if let Inferred::Type(layout) = slot {
                self.ty(layout);
            }
        }
        let convert = |slot: &Inferred| match *slot {
            Inferred::Type(ref layout) => Slot::Type(self.ty(layout)),
            Inferred::Length(length) => Slot::Length(length as u64),
            Inferred::IsPrimitive(answer) => Slot::IsPrimitive(answer),
            Inferred::Method(ref found) => Slot::Method(self.methods(found)),
            Inferred::Function(item, path) => Slot::Callee(self.callee(item, path)),
        };
        slots.iter().map(convert).collect()
    }

    fn methods(&mut self, found: &Found) -> offload_jit::Found {
        let method = |device: &'static Device| {
            let &(receiver, _) = found.receivers.iter().find(|(_, id)| device.receiver == Some(*id))?;
            Some((receiver, self.add(device)))
        };
        let named = Device::all().iter().filter(|device| device.name == found.name && device.origin != Origin::Path);
        let reference_has_method =
            named.clone().any(|device| device.receiver.is_some_and(|id| found.doubled.contains(&id)));
        offload_jit::Found { reference_has_method, methods: named.filter_map(method).collect(), ..found.facts.clone() }
    }

    fn add(&mut self, device: &'static Device) -> FunctionId {
        self.find(device).unwrap_or_else(|| self.devices.push(device))
    }

    fn callee(&mut self, item: TypeId, path: &str) -> Callee {
        if let Some(device) = Device::all().iter().find(|device| device.item == item) {
            return Callee::Device(self.add(device));
        }
        let constructed = self.nominals.position(|named| named.constructor == Some(item));
        constructed
            .map(Callee::Constructor)
            .or_else(|| library::recognise(path))
            .unwrap_or_else(|| Callee::Unknown(path.into()))
    }

    fn find(&self, device: &Device) -> Option<FunctionId> {
        self.devices.position(|known| std::ptr::eq(*known, device))
    }

    /// Adds one more operator that the code so far might use.
    fn add_operator(&mut self) -> Option<&'static Device> {
        let is_met = |id: TypeId| self.nominals.iter().any(|named| named.id == id);
        let may_be_called =
            |device: &&Device| device.is_operator && is_operator(device.name) && device.subjects().all(is_met);
        let device = Device::all().iter().filter(may_be_called).find(|device| self.find(device).is_none())?;
        self.devices.push(device);
        Some(device)
    }

    fn function(&mut self, device: &Device) -> Function {
        let parameters = device.parameters.iter().map(|layout| self.ty(layout)).collect();
        let Device { origin, has_rival, is_operator, .. } = *device;
        Function { name: device.name.into(), origin, has_rival, is_operator, parameters, body: self.body(device) }
    }

    fn body(&mut self, device: &Device) -> Result<Body, String> {
        let syntax: offload_descriptor::Function = match decode(device.descriptor) {
            Some(Descriptor::Translated(syntax)) => syntax,
            Some(Descriptor::Unsupported { what, .. }) => return Err(what),
            None => return Err("a function from another version of offload".into()),
        };
        if !device.types.names_hold {
            return Err("a constant that is spelt like a variable, or two variables of one name".into());
        }
        let constants = device.constants.as_ref().ok_or("a static that is reached through a `Deref`")?;
        let first_outer = self.outers.len();
        device.types.outers.iter().flatten().for_each(|layout| self.add_outer(layout));
        self.constants.extend(device.types.constants_from(first_outer));
        self.roots.constants.extend(constants.iter().cloned());
        Ok(Body { slots: self.slots(&device.types.slots), syntax, module: device.types.module.into(), first_outer })
    }

    fn ty(&mut self, layout: &Layout) -> Type {
        match &layout.form {
            Form::Scalar(scalar) => Type::Scalar(*scalar),
            Form::Wide(scalar) => Type::Wide(*scalar),
            Form::Array(element, length) => Type::Array(self.ty(element).into(), *length as u64),
            Form::Slice(element) => Type::Slice(self.ty(element).into()),
            Form::Pointer { kind, target, .. } => Type::Pointer(*kind, self.ty(target).into()),
            Form::Grid { grid, element, .. } => Type::Grid(*grid, self.ty(element).into()),
            Form::Record(record) => {
                let kind = self.kind(&record.kind);
                let field = |field: &super::layout::Field| Field {
                    name: field.name.into(),
                    offset: field.offset as u64,
                    ty: self.ty(&field.layout),
                };
                let size = record.is_laid_out.then_some(layout.size as u64);
                Type::Record(Record { kind, size, fields: record.fields.iter().map(field).collect() })
            }
        }
    }

    fn kind(&mut self, kind: &RecordKind) -> Kind {
        let (id, constructor, facts) = match kind {
            RecordKind::Builtin(kind) => return *kind,
            RecordKind::Named { id, constructor, facts } => (*id, *constructor, facts),
        };
        let named = || Named { id, constructor, facts: facts.clone() };
        let nominal = self.nominals.position(|named| named.id == id).unwrap_or_else(|| self.nominals.push(named()));
        // Generic code sees a type as opaque that other code sees whole.
        if facts.is_complete {
            self.nominals[nominal] = named();
        }
        if facts.variants.is_empty() { Kind::Struct(nominal) } else { Kind::Enum(nominal) }
    }
}

/// Gives each opaque struct the fields that device functions use. `open` holds the structs around it.
fn add_projections(layout: &mut Layout, open: &mut Vec<TypeId>) {
    let id = layout.id();
    match &mut layout.form {
        Form::Pointer { target, .. } => add_projections(target, open),
        Form::Record(record) if !id.is_some_and(|id| open.contains(&id)) => {
            let projections = Device::all().iter().flat_map(|device| &device.projections);
            for projection in projections.filter(|projection| Some(projection.owner) == id) {
                if record.fields.iter().all(|field| field.name != projection.field.name) {
                    record.fields.push(projection.field.clone());
                }
            }
            let depth = open.len();
            open.extend(id);
            record.fields.iter_mut().for_each(|field| add_projections(&mut field.layout, open));
            open.truncate(depth);
        }
        _ => {}
    }
}
