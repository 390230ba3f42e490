//! The places of what the region names, and the captures that stand for them.

use super::memory::Memory;
use super::results::cell_of;
use super::value::{Number, Place, Rows, Value};
use super::{Lowerer, Result};
use crate::capture::{Capture, Path, Step, View};
use crate::input::{Callee, Flavour, Kind, Nominal, Pointer, Record, Type};
use crate::ir::{self, Inst, Operand, RowLengths, Scalar, Storage, Table};
use offload_descriptor::{CaptureId, OuterId, Role};
use std::collections::BTreeSet;

/// Outers that are fields of the value at hand, with the fields that lead to each.
type Parts<'a> = Vec<(OuterId, &'a [String])>;

impl<'a> Lowerer<'a> {
    /// Gives each outer of the region its place before any construct is entered.
    pub(super) fn prepare_outers(&mut self) -> Result<()> {
        let roots = self.input.region.code.outers.iter_enumerated().filter(|(_, outer)| outer.within.is_empty());
        roots.into_iter().try_for_each(|(root, _)| self.outer(root).map(drop))
    }

    /// `self.a` is found inside `self` if the region names both, so that they are one place.
    pub(super) fn outer(&mut self, own: OuterId) -> Result<Place> {
        let (code, _, first) = self.source();
        if let Some((whole, fields)) = code.outers[own].within.iter().max_by_key(|(_, fields)| fields.len()) {
            let whole = self.outer(*whole)?;
            return fields.iter().try_fold(whole, |place, name| self.field(place, name));
        }
        if let Some(place) = self.outers.get(&(own + first)) {
            return Ok(place.clone());
        }
        let inside = |(id, outer): (OuterId, &'a offload_descriptor::Outer)| {
            outer.within.iter().find(|(whole, _)| *whole == own).map(|(_, fields)| (id, &fields[..]))
        };
        let place = self.root(own, code.outers.iter_enumerated().filter_map(inside).collect());
        self.outers.insert(own + first, place.clone());
        Ok(place)
    }

    fn root(&mut self, own: OuterId, parts: Parts<'_>) -> Place {
        let (code, _, first) = self.source();
        if let Some(&(_, value)) = self.input.constants.iter().find(|(outer, _)| *outer == own + first) {
            return Place::Fixed(Number::from(value).typed(&self.input.outers[own + first]).into());
        }
        let (outer, path) = (&code.outers[own], Path { root: own + first, steps: Vec::new() });
        self.host_place(
            &outer.name,
            path,
            &self.input.outers[own + first],
            matches!(outer.role, Role::Output { .. }),
            parts,
        )
    }

    /// `is_room`: the value is an output, and holds nothing yet.
    fn host_place(&mut self, name: &str, path: Path, ty: &Type, is_room: bool, parts: Parts<'_>) -> Place {
        let content = match ty {
            _ if parts.is_empty() && ty.plain_size().is_some() => {
                return Place::Memory(self.captured(name, &path, View::Direct, ty, &[]));
            }
            Type::Record(record) if is_room && record.kind != Kind::Tuple => return self.opaque(name, ty),
            Type::Record(record) => {
                if let Some(place) = self.place_without_data(name, record) {
                    return place;
                }
                self.host_record(name, &path, record, is_room, parts)
            }
            Type::Pointer(Pointer::Vec, elements) if is_room => match &**elements {
                Type::Slice(element) if element.plain_size().is_some() || cell_of(element).is_some() => {
                    return Place::Room(path, (**element).clone());
                }
                _ => return self.opaque(name, ty),
            },
            Type::Grid(grid, _)
                if is_room
                    && matches!(grid.flavour, Flavour::Ndarray | Flavour::Image)
                    && grid.owns_elements
                    && cell_of(ty).is_some() =>
            {
                return Place::Room(path, ty.clone());
            }
            _ if is_room => return self.opaque(name, ty),
            Type::Pointer(kind, target) => Place::Fixed(Value::Pointer(
                *kind,
                self.host_place(name, path.then(Step::Follow), target, false, parts).into(),
            )),
            Type::Slice(element) if element.plain_size().is_some() => {
                let length = Number::new(Operand::Length(self.captures.next_idx()), Scalar::U64);
                return Place::Memory(self.captured(name, &path, View::Direct, element, &[length]));
            }
            Type::Slice(row) | Type::Array(row, _) => {
                return self.host_rows(name, &path, row).unwrap_or_else(|| self.host_columns(name, &path, row, &[]));
            }
            Type::Grid(grid, element) if element.plain_size().is_some() => {
                let extents = self.table_extents(name, &path, grid.rank);
                Place::Grid(*grid, self.captured(name, &path, View::Table, element, &extents))
            }
            _ => return self.opaque(name, ty),
        };
        if is_room || ty.plain_size().is_some() { content } else { self.new_holder(content, Some(path)) }
    }

    /// For a function, and for a type whose values cannot be read.
    pub(super) fn place_without_data(&self, name: &str, record: &Record) -> Option<Place> {
        let facts = self.nominal(record.kind.nominal()?);
        match &facts.callee {
            _ if facts.is_only_local => Some(Place::Opaque(name.into(), facts.name.clone())),
            None | Some(Callee::Closure(_) | Callee::Pointer(_)) => None,
            Some(function) => Some(Place::Fixed(Value::Function(function.clone()))),
        }
    }

    fn host_record(&mut self, name: &str, path: &Path, record: &Record, is_room: bool, parts: Parts<'_>) -> Place {
        if record.fields.is_empty() && parts.is_empty() && self.input.functions.is_empty() {
            return self.opaque(name, &Type::Record(record.clone()));
        }
        let mut fields = self.named_parts(&parts, &|field| record.fields.iter().any(|own| own.name == field));
        for (number, field) in record.fields.iter().enumerate() {
            if fields.iter().all(|(named, _)| *named != field.name) {
                let (name, path) =
                    (format!("{name}.{}", field.name.trim_start_matches('#')), path.then(Step::Field(number)));
                fields.push((
                    field.name.clone(),
                    self.host_place(&name, path, &field.ty, is_room, beyond(&parts, &field.name)),
                ));
            }
        }
        fields.sort_by_key(|(name, _)| record.fields.iter().position(|field| field.name == *name));
        // Generic code sees no fields in a type that is complete elsewhere in the region.
        let is_hidden = |facts: &Nominal| facts.is_complete && record.fields.len() < facts.field_count;
        match record.kind {
            Kind::Struct(nominal) if is_hidden(&self.input.nominals[nominal]) => Place::Record(Kind::Partial, fields),
            kind => Place::Record(kind, fields),
        }
    }

    /// The fields that the region names itself, and those on the way to such that the type does not show.
    fn named_parts(&mut self, parts: &Parts<'_>, is_shown: &dyn Fn(&str) -> bool) -> Vec<(String, Place)> {
        let names: BTreeSet<&String> = parts.iter().filter_map(|(_, fields)| fields.first()).collect();
        let place = |name: &String| {
            let mut inside = beyond(parts, name);
            let place = match inside.iter().position(|(_, fields)| fields.is_empty()) {
                Some(at) => {
                    let (own, _) = inside.remove(at);
                    self.root(own, inside)
                }
                None if is_shown(name) => return None,
                None => Place::Record(Kind::Partial, self.named_parts(&inside, &|_| false)),
            };
            Some((name.clone(), place))
        };
        names.into_iter().filter_map(place).collect()
    }

    /// `None` unless `row` points to a slice of plain data, or of more rows.
    fn host_rows(&mut self, name: &str, path: &Path, mut row: &Type) -> Option<Place> {
        let mut pointers = Vec::new();
        while let Type::Pointer(kind, target) = row {
            let (Type::Slice(inner) | Type::Array(inner, _)) = &**target else { return None };
            pointers.push(Some(*kind).filter(|&kind| kind != Pointer::Resident)?);
            row = inner;
        }
        row.plain_size().filter(|_| !pointers.is_empty())?;
        let extents = self.table_extents(name, path, pointers.len() + 1);
        let data = self.captured(name, path, View::Table, row, &extents);
        let lengths = |(at, kind)| {
            let (name, view) = (format!("{name}_lengths"), View::Lengths(at + 1));
            (kind, Some(self.captured(&name, path, view, &Type::Scalar(Scalar::U64), &extents[..=at])))
        };
        Some(Place::Rows(
            Rows { data, length: None, inner: pointers.into_iter().enumerate().map(lengths).collect() }.into(),
        ))
    }

    fn table_extents(&mut self, name: &str, path: &Path, rank: usize) -> Vec<Number> {
        let extent = |at| Number::new(Operand::Length(self.new_capture(name, path, View::Extent(at))), Scalar::U64);
        (0..rank).map(extent).collect()
    }

    pub(super) fn new_capture(&mut self, name: &str, path: &Path, view: View) -> CaptureId {
        self.captures.push(Capture {
            name: name.into(),
            path: path.clone(),
            view,
            is_used: false,
            is_written: false,
            is_reserved: false,
        })
    }

    pub(super) fn captured(
        &mut self,
        name: &str,
        path: &Path,
        view: View,
        element: &Type,
        lengths: &[Number],
    ) -> Memory {
        let capture = self.new_capture(name, path, view.clone());
        let memory = self.new_buffer(name, Storage::Capture(capture), element, lengths);
        match (view, lengths.len()) {
            (View::Table, rank @ 1..) => {
                let has_rows_apart = self.new_capture(name, path, View::RowsApart(rank));
                self.region.tables.insert(memory.buffer, Table { rank, has_rows_apart });
            }
            (View::Lengths(dimension), _) => {
                let longest = self.captures.position(|own| own.path == *path && own.view == View::Extent(dimension));
                let are_even = self.new_capture(name, path, View::EvenRows(dimension));
                self.region
                    .row_lengths
                    .extend(longest.map(|longest| (memory.buffer, RowLengths { longest, are_even })));
            }
            _ => {}
        }
        memory
    }

    pub(super) fn opaque(&self, name: &str, ty: &Type) -> Place {
        Place::Opaque(name.into(), self.obstacle(ty))
    }

    /// The name of the first part of `ty` that is not plain data.
    fn obstacle(&self, ty: &Type) -> String {
        match ty {
            Type::Array(inner, _) | Type::Slice(inner) | Type::Grid(_, inner) => self.obstacle(inner),
            Type::Record(Record { kind: Kind::Struct(nominal), size: None, .. }) => {
                self.input.nominals[*nominal].name.clone()
            }
            Type::Record(record) => {
                let culprit = record.fields.iter().find(|field| field.ty.plain_size().is_none());
                culprit.map(|field| self.obstacle(&field.ty)).unwrap_or_default()
            }
            Type::Pointer(_, target) if matches!(**target, Type::Slice(_)) => self.obstacle(target),
            _ => "reference, Box or Vec".into(),
        }
    }

    /// Notes which captures the finished code touches.
    pub(super) fn finish_captures(&mut self) -> Result<()> {
        let touched: Vec<_> = ir::collect(&self.region.body, |inst| {
            inst.element().map(|at| (at.array, matches!(inst, Inst::Store { .. })))
        });
        for (array, writes) in touched {
            let buffer = self.region.arrays[array].buffer;
            if let Storage::Capture(capture) = self.region.buffers[buffer].storage {
                if writes && self.invariants.assumed_unwritten.contains(&buffer) {
                    let name = &self.captures[capture].name;
                    return self
                        .unsupported(format!("a `Vec` whose length depends on `{name}`, which the region changes"));
                }
                self.captures[capture].is_used = true;
                self.captures[capture].is_written |= writes;
            }
        }
        Ok(())
    }
}

/// The parts that lie in one field.
fn beyond<'a>(parts: &Parts<'a>, field: &str) -> Parts<'a> {
    parts
        .iter()
        .filter_map(|&(id, fields)| Some((id, fields.split_first().filter(|(first, _)| *first == field)?.1)))
        .collect()
}
