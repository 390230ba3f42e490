//! All that the program has registered, and the layouts that this gives to types which some code sees only as opaque.

use super::device::{Device, Registered};
use super::enrolment::{self, Enrolled};
use super::foreign;
use super::layout::{Field, Form, Layout, Record, RecordKind};
use super::link::Types;
use super::objects::{Implementor, Object, ObjectPointer};
use super::shape::container_of_numbers;
use offload_jit::{Flavour, Pointer, Scalar, Type};
use once_cell::race::OnceBox;
use std::any::TypeId;
use std::collections::{BTreeSet, HashMap, HashSet};

/// How many objects of one trait may lie inside one another, as shapes do in a group of shapes.
const MAX_OBJECT_NESTING: usize = 3;

/// What `derive(Element)` submits to `inventory` for a type that is not generic.
#[derive(Debug)]
pub struct RegisteredType(pub fn() -> Layout);

inventory::collect!(RegisteredType);

pub(super) struct Catalogue {
    /// In an order that does not depend on the linker.
    pub(super) devices: Vec<Device>,
    /// For each type that `closure!` has made, the item of its device function.
    closures: HashMap<TypeId, TypeId>,
    /// In the order of their tags.
    implementors: Vec<Implementor>,
    /// For each type that a trait object may hold: its tag, and the name of its field.
    variants: HashMap<TypeId, (u32, String)>,
    layouts: Layouts,
}

/// The types of which more is known than any code can see.
#[derive(Default)]
pub(super) struct Layouts {
    /// The structs and enums whose fields are known.
    records: HashMap<TypeId, Layout>,
    objects: Vec<Object>,
}

impl Layouts {
    /// Adds those that a region or a function shows.
    pub(super) fn note_all(&mut self, types: &Types) {
        types.layouts().for_each(|layout| self.note(layout));
        self.objects.extend(types.objects().cloned());
    }

    /// Adds those in a layout.
    fn note(&mut self, layout: &Layout) {
        if let Some((id, facts)) = layout.named_facts()
            && facts.is_complete
            && self.records.get(&id).is_none_or(|known| layout.is_flat() && !known.is_flat())
        {
            self.records.insert(id, layout.clone());
        }
        match &layout.form {
            Form::Array(inner, _) | Form::Slice(inner) => self.note(inner),
            Form::Pointer { target: inner, .. } | Form::Grid { element: inner, .. } => self.note(inner),
            Form::Record(record) => record.fields.iter().for_each(|field| self.note(&field.layout)),
            _ => {}
        }
    }
}

impl Catalogue {
    pub(super) fn get() -> &'static Self {
        static ALL: OnceBox<Catalogue> = OnceBox::new();
        ALL.get_or_init(|| Self::gather().into())
    }

    fn gather() -> Self {
        let mut devices: Vec<Device> = inventory::iter::<Registered>().map(|Registered(describe)| describe()).collect();
        let (mut closures, mut implementors) = (HashMap::new(), Vec::new());
        // Each crate that uses an instance enrols it.
        let mut items: HashSet<TypeId> = devices.iter().map(|device| device.item).collect();
        for enrolled in enrolment::all() {
            match enrolled {
                Enrolled::Function(device) if items.insert(device.item) => devices.push(*device),
                Enrolled::Function(_) => {}
                Enrolled::Closure { own, item } => drop(closures.insert(own, item)),
                Enrolled::Implementor(implementor) => implementors.push(implementor),
            }
        }
        let untrusted = foreign::untrusted_modules();
        devices.retain(|device| !untrusted.iter().any(|module| device.types.module.starts_with(module)));
        devices.sort_by_key(|device| (device.path, device.name, device.descriptor));
        let mut layouts = Layouts::default();
        inventory::iter::<RegisteredType>().for_each(|RegisteredType(layout)| layouts.note(&layout()));
        for device in &devices {
            device.parameters.iter().for_each(|layout| layouts.note(layout));
            layouts.note_all(&device.types);
        }
        implementors.sort_by_key(|implementor| (implementor.name, implementor.own));
        let mut variants = HashMap::new();
        for implementor in &implementors {
            let tag = variants.len() as u32;
            variants.entry(implementor.own).or_insert_with(|| (tag, offload_jit::Record::object_field(tag)));
        }
        Self { devices, closures, implementors, variants, layouts }
    }

    /// Of a type that a trait object may hold.
    pub(super) fn tag_of(&self, own: TypeId) -> Option<&u32> {
        self.variants.get(&own).map(|(tag, _)| tag)
    }

    /// What a trait's method is for the type with each tag, where that is a device function.
    pub(super) fn implementations(&self, method: TypeId) -> Vec<(u32, &Device)> {
        let own = self.implementors.iter().filter(|implementor| implementor.method == method);
        let mut all: Vec<_> = own.filter_map(|own| Some((*self.tag_of(own.own)?, self.function(own.item)?))).collect();
        // Each crate that makes an object of a type enrols it.
        all.dedup_by_key(|(tag, _)| *tag);
        all
    }

    /// The trait objects whose methods some code calls. `own`: what the region itself shows.
    pub(super) fn objects<'a>(&'a self, own: &'a Layouts) -> impl Iterator<Item = &'a Object> {
        own.objects.iter().chain(&self.layouts.objects)
    }

    pub(super) fn function(&self, item: TypeId) -> Option<&Device> {
        self.devices.iter().find(|device| device.item == item)
    }

    /// The struct or enum that has this constructor.
    pub(super) fn made_by(&self, item: TypeId) -> Option<&Layout> {
        self.layouts.records.values().find(|layout| {
            matches!(&layout.form, Form::Record(Record { kind: RecordKind::Named { constructors, .. }, .. })
                if constructors.iter().any(|&(own, _)| own == item))
        })
    }

    pub(super) fn closure(&self, own: TypeId) -> Option<&Device> {
        self.function(*self.closures.get(&own)?)
    }

    /// The functions that a `fn` pointer of this type may point to, with their addresses.
    pub(super) fn pointees(&self, pointer: TypeId) -> impl Iterator<Item = (&Device, usize)> {
        self.devices.iter().filter_map(move |device| Some((device, device.pointer.filter(|own| own.0 == pointer)?.1)))
    }

    /// A layout with all that is known of its opaque parts. `own`: what the region itself shows.
    pub(super) fn completed(&'static self, layout: &Layout, own: &Layouts, is_outer: bool) -> Layout {
        let mut layout = layout.clone();
        Completion { catalogue: self, own, is_outer, open: Vec::new(), open_objects: Vec::new(), is_cut_short: false }
            .complete(&mut layout, false);
        layout
    }
}

struct Completion<'a> {
    catalogue: &'static Catalogue,
    own: &'a Layouts,
    /// The layout is of the caller's data, whose structs get the fields that device functions use.
    is_outer: bool,
    /// The structs around the current one.
    open: Vec<TypeId>,
    open_objects: Vec<TypeId>,
    /// The type at hand holds a trait object that lies too deep.
    is_cut_short: bool,
}

impl Completion<'_> {
    /// `is_gathered`: the value lies in an element or a variant, and so is read through a table.
    fn complete(&mut self, layout: &mut Layout, is_gathered: bool) {
        let id = layout.id();
        if id.is_some_and(|id| self.open.contains(&id)) {
            return;
        }
        if let Some(id) = id.filter(|_| layout.is_opaque()) {
            let pointing = |object: &Object| Some((object.id, *object.pointers.iter().find(|own| own.id == id)?));
            if let Some((object, pointer)) = self.catalogue.objects(self.own).find_map(pointing) {
                return self.fill_in_object(object, pointer, layout);
            }
            self.fill_in(id, layout);
        }
        match &mut layout.form {
            Form::Array(element, _) | Form::Slice(element) => self.complete(element, true),
            Form::Grid { grid, element, .. } if grid.flavour != Flavour::Matrix || !is_gathered => {
                self.complete(element, true)
            }
            Form::Pointer { kind: Pointer::Resident, target, .. } => {
                self.complete(target, true);
                // A table is gathered from the host's memory, which for a resident array may be out of date.
                if is_gathered || !matches!(&target.form, Form::Slice(element) if element.is_plain()) {
                    *layout = Layout::opaque::<ResidentInATable>(layout.size);
                }
            }
            Form::Grid { .. } => *layout = Layout::opaque::<MatrixInATable>(layout.size),
            Form::Pointer { target, .. } => self.complete(target, is_gathered),
            Form::Record(record) => {
                let (depth, is_gathered) = (self.open.len(), is_gathered || record.make.is_some());
                self.add_projections(id, record);
                self.open.extend(id);
                record.fields.iter_mut().for_each(|field| self.complete(&mut field.layout, is_gathered));
                self.open.truncate(depth);
            }
            _ => {}
        }
    }

    /// Types that would need deeper objects are left out, so that a region which meets one runs as written.
    fn fill_in_object(&mut self, object: TypeId, pointer: ObjectPointer, layout: &mut Layout) {
        if self.open_objects.iter().filter(|&&open| open == object).count() == MAX_OBJECT_NESTING {
            self.is_cut_short = true;
            return;
        }
        let catalogue = self.catalogue;
        let methods: Vec<TypeId> =
            catalogue.objects(self.own).filter(|own| own.id == object).map(|own| own.method).collect();
        let (around, was_cut_short) = (std::mem::take(&mut self.open), std::mem::take(&mut self.is_cut_short));
        self.open_objects.push(object);
        let (mut variants, mut seen) = (Vec::new(), BTreeSet::new());
        for implementor in catalogue.implementors.iter().filter(|own| methods.contains(&own.method)) {
            let (Some(device), (tag, name)) =
                (catalogue.function(implementor.item), &catalogue.variants[&implementor.own])
            else {
                continue;
            };
            // A default method does not show the type, nor that it is meant for devices.
            let (mut value, is_shown) = match device.parameters.first().map(|receiver| &receiver.form) {
                _ if seen.contains(tag) => continue,
                Some(Form::Pointer { target, .. }) => ((**target).clone(), true),
                _ => ((implementor.layout)(), false),
            };
            self.complete(&mut value, true);
            if !is_shown && value.is_opaque() {
                continue;
            }
            seen.insert(*tag);
            if !std::mem::take(&mut self.is_cut_short) {
                variants.push((*tag, name.as_str(), value));
            }
        }
        self.open_objects.pop();
        (self.open, self.is_cut_short) = (around, was_cut_short);
        *layout = pointer.layout(layout.size, variants);
    }

    fn fill_in(&self, id: TypeId, layout: &mut Layout) {
        let mut results = self.catalogue.devices.iter().filter_map(|device| device.unnamed_result.as_ref());
        let result = || results.find(|(own, layout)| *own == id && layout.is_plain()).map(|(_, layout)| layout);
        if let Some(known) =
            self.own.records.get(&id).or_else(|| self.catalogue.layouts.records.get(&id)).or_else(result)
        {
            *layout = known.clone();
            return;
        }
        let named = || layout.named_facts().and_then(|(_, facts)| numbers_named(&facts.name));
        if let Some(numbers) = container_of_numbers(id).or_else(named) {
            *layout = numbers;
            return;
        }
        let Form::Record(record) = &mut layout.form else { return };
        let captures = self.catalogue.closure(id).and_then(|closure| closure.parameters.first());
        if let Some(Layout { form: Form::Pointer { target, .. }, .. }) = captures
            && let Form::Record(captures) = &target.form
        {
            record.fields.clone_from(&captures.fields);
        } else if self.catalogue.pointees(id).next().is_some() {
            record.fields.push(Field::at(offload_jit::Record::ADDRESS, 0, Layout::scalar(Scalar::U64)));
        }
    }

    fn add_projections(&self, id: Option<TypeId>, record: &mut Record) {
        if !self.is_outer || matches!(&record.kind, RecordKind::Named { facts, .. } if facts.is_complete) {
            return;
        }
        let projections = self.catalogue.devices.iter().flat_map(|device| &device.projections);
        for projection in projections.filter(|projection| Some(projection.owner) == id) {
            if record.fields.iter().all(|field| field.name != projection.field.name) {
                record.fields.push(projection.field.clone());
            }
        }
    }
}

/// The layout of a number or of an array of them. No other type has such a name.
fn numbers_named(name: &str) -> Option<Layout> {
    let Some(inside) = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')) else {
        return Type::named(name).and_then(|ty| Layout::primitive(&ty));
    };
    let (element, length) = inside.rsplit_once("; ")?;
    let (element, length) = (numbers_named(element)?, length.parse().ok()?);
    Some(Layout { size: element.size * length, form: Form::Array(element.into(), length) })
}

/// These name what a region cannot use, in its reason.
struct ResidentInATable;
struct MatrixInATable;
