//! Joins a region, its types and the device functions that it may call into the compiler's input.
//!
//! `TypeId`s differ between builds, so structs and functions are numbered in the order in which they are met.

use super::device::Device;
use super::layout::{Form, Layout, RecordKind};
use super::library;
use super::pointer::Constant;
use super::slot::Inferred;
use crate::reason::Reason;
use offload_descriptor::{Code, Descriptor, IndexVec, OuterId, Region, SlotId, decode};
use offload_jit::{
    Body, Callee, Field, Function, FunctionId, Kind, Nominal, NominalId, Record, Slot, Type, TypedRegion,
};
use std::any::TypeId;
use std::collections::BTreeSet;

/// What rustc inferred for one instance of a region or function.
#[derive(Debug, Default)]
pub struct Types {
    outers: Vec<Option<Layout>>,
    slots: Vec<Inferred>,
    names_hold: bool,
}

/// An outer is `None` if its path goes through a `Deref` of the user's.
pub fn types(outers: &[Option<Layout>], slots: &[Inferred], names_hold: bool) -> Types {
    Types { outers: outers.to_vec(), slots: slots.to_vec(), names_hold }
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
    let mut linker = Linker::default();
    for (layout, outer) in types.outers.iter().zip(&region.code.outers) {
        linker.add_outer(layout.as_ref().ok_or_else(|| Reason::BehindDeref(outer.name.clone()))?);
    }
    let slots = linker.slots(&region.code, &types.slots);
    let mut functions = IndexVec::new();
    while let Some(device) = linker.devices.get(functions.next_idx()).copied().or_else(|| linker.add_callable()) {
        functions.push(linker.function(device));
    }
    let Linker { outers, roots, nominals, .. } = linker;
    let nominals = nominals.into_iter().map(|named| named.facts).collect();
    Ok((TypedRegion { region, outers, slots, functions, nominals }, roots))
}

struct Named {
    id: TypeId,
    constructor: Option<TypeId>,
    facts: Nominal,
}

#[derive(Default)]
struct Linker {
    outers: IndexVec<OuterId, Type>,
    roots: Roots,
    nominals: IndexVec<NominalId, Named>,
    devices: IndexVec<FunctionId, &'static Device>,
    /// The names of the methods that the code so far calls.
    methods: BTreeSet<String>,
}

impl Linker {
    fn add_outer(&mut self, layout: &Layout) {
        let mut layout = layout.clone();
        add_projections(&mut layout, &mut Vec::new());
        let ty = self.ty(&layout);
        self.outers.push(ty);
        self.roots.layouts.push(layout);
    }

    fn slots(&mut self, code: &Code, slots: &[Inferred]) -> IndexVec<SlotId, Slot> {
        self.methods.extend(code.methods.iter().cloned());
        // A constructor is known by its result, whose slot comes after it.
        for slot in slots {
            if let Inferred::Type(layout) = slot {
                self.ty(layout);
            }
        }
        let convert = |slot: &Inferred| match *slot {
            Inferred::Type(ref layout) => Slot::Type(self.ty(layout)),
            Inferred::Length(length) => Slot::Length(length as u64),
            Inferred::IsStd(answer) => Slot::IsStd(answer),
            Inferred::Function(item, path) => Slot::Callee(self.callee(item, path)),
        };
        slots.iter().map(convert).collect()
    }

    fn callee(&mut self, item: TypeId, path: &str) -> Callee {
        if let Some(device) = Device::all().iter().find(|device| device.item == item) {
            return Callee::Device(self.find(device).unwrap_or_else(|| self.devices.push(device)));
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

    /// Adds one more method or operator that the code so far might call.
    fn add_callable(&mut self) -> Option<&'static Device> {
        let is_met = |id: TypeId| self.nominals.iter().any(|named| named.id == id);
        let may_be_called = |device: &&Device| {
            let is_named = device.is_method && self.methods.contains(device.name);
            let is_symbol = device.is_operator && offload_jit::is_operator_method(device.name);
            (is_named && device.subjects(1).all(is_met)) || (is_symbol && device.subjects(2).all(is_met))
        };
        let device = Device::all().iter().filter(may_be_called).find(|device| self.find(device).is_none())?;
        self.devices.push(device);
        Some(device)
    }

    fn function(&mut self, device: &Device) -> Function {
        let parameters = device.parameters.iter().map(|layout| self.ty(layout)).collect();
        let Device { is_method, is_operator, .. } = *device;
        Function { name: device.name.into(), is_method, is_operator, parameters, body: self.body(device) }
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
        self.roots.constants.extend(constants.iter().cloned());
        Ok(Body { slots: self.slots(&syntax.code, &device.types.slots), syntax, first_outer })
    }

    fn ty(&mut self, layout: &Layout) -> Type {
        match &layout.form {
            Form::Scalar(scalar) => Type::Scalar(*scalar),
            Form::Generic(scalar) => Type::Generic(*scalar),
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
