//! Finds an element wherever it lives.

use super::builder::{Builder, Promoted};
use crate::bounds;
use crate::ir::{self, ArrayId, Op, Scalar};
use crate::kir::{Buffer, BufferId, Element, Expr, Index, Name, Space, Stmt, Type, Var, VarId};
use crate::program::{Argument, Memory, MemoryId, Symbol};
use crate::promotion::{Home, Layout};
use crate::scop::ViewId;

impl Builder<'_> {
    /// The element that a load or store names. Appends what must be worked out first.
    pub(super) fn element(&mut self, element: &ir::Element, stmts: &mut Vec<Stmt>) -> Element {
        let scop = self.scop;
        let is_checked = element.access.is_some_and(|access| scop.tables.accesses[access].checked);
        let promoted = element.access.and_then(|access| self.promoted.get(&access)).cloned();
        let reference = element.access.and_then(|access| scop.references.get(&access));
        let mut by_model = None;
        if let Some(reference) = reference
            && let Some(subscripts) = reference.affine_subscripts()
            && (!is_checked || promoted.is_some())
        {
            let subscripts: Vec<Index> = subscripts.into_iter().map(|poly| self.index(&poly.into())).collect();
            let found = match promoted {
                Some(Promoted::Register(register)) => Element::new(register, []),
                Some(Promoted::Tile(tile)) => tile.element(&subscripts),
                None => self.in_view(reference.view, &subscripts),
            };
            if !is_checked {
                return found;
            }
            by_model = Some(found);
        }

        // The subscripts depend on data or may be out of range, so each gets a variable.
        let cells: Vec<VarId> = (0..element.index.len()).map(|dim| self.subscript(element, dim, stmts)).collect();
        let in_range = if is_checked { Some(self.in_range(element.array, &cells).into()) } else { None };
        let found = by_model.unwrap_or_else(|| {
            let expansion = reference.map_or(&[][..], |reference| &scop.views[reference.view].expansion);
            let copies: Vec<Index> =
                expansion.iter().map(|&counter| self.symbol(Symbol::Counter(counter)).into()).collect();
            self.at_home(element.array, &copies, &cells.into_iter().map(Index::from).collect::<Vec<_>>())
        });
        Element { in_range, ..found }
    }

    fn subscript(&mut self, element: &ir::Element, dim: usize, stmts: &mut Vec<Stmt>) -> VarId {
        let scop = self.scop;
        let value = match element.access.and_then(|access| scop.tables.accesses[access].subscripts[dim].as_ref()) {
            Some(subscript) => self.wrapping(&subscript.poly, Scalar::U64),
            None => self.operand(&element.index[dim]),
        };
        let var = self.new_index("subscript");
        stmts.push(Stmt::Let { var, value: value.converted(Type::Index) });
        var
    }

    fn in_range(&mut self, array: ArrayId, cells: &[VarId]) -> Expr {
        let below = |(&cell, extent): (&VarId, Index)| {
            Expr::compare(Op::Lt, Expr::Var(cell).converted(Scalar::U64), Expr::Index(extent).converted(Scalar::U64))
        };
        Expr::All(cells.iter().zip(self.extents(array)).map(below).collect())
    }

    pub(super) fn extents(&mut self, array: ArrayId) -> Vec<Index> {
        self.scop.region.extents_of(array).iter().map(|extent| self.index(&bounds::extent(extent))).collect()
    }

    /// The element with these subscripts of a view, in the array's home.
    pub(super) fn in_view(&mut self, id: ViewId, subscripts: &[Index]) -> Element {
        let view = &self.scop.views[id];
        let (copies, parts) = subscripts.split_at(view.expansion.len());
        let cells = self.own_subscripts(id, parts);
        self.at_home(view.array, copies, &cells)
    }

    /// The array's own subscripts, from those of a view's dimensions.
    pub(super) fn own_subscripts(&mut self, view: ViewId, parts: &[Index]) -> Vec<Index> {
        let view = &self.scop.views[view];
        let mut cells = vec![Index::Const(0); self.scop.region.extents_of(view.array).len()];
        for (dim, part) in view.dims.iter().zip(parts) {
            cells[dim.source] = cells[dim.source].clone() + part.clone() * self.index(&(&dim.stride).into());
        }
        cells
    }

    /// `copies`: the iteration of each loop over which a local array is expanded.
    fn at_home(&mut self, id: ArrayId, copies: &[Index], cells: &[Index]) -> Element {
        let (region, extents) = (&self.scop.region, self.extents(id));
        let array = &region.arrays[id];
        let row_major = |start: Index, cells: &[Index]| {
            cells.iter().zip(&extents).fold(start, |flat, (cell, extent)| flat * extent.clone() + cell.clone())
        };
        let (mut row, cells) = (None, &mut cells.to_vec());
        if let Some(in_rows) = self.scop.tables.in_rows.get(&array.buffer) {
            row = Some(row_major(0.into(), &cells[..in_rows.picking]));
            cells[..in_rows.picking].fill(Index::Const(0));
            cells[in_rows.picking] = cells[in_rows.picking].clone() * self.index(&(&in_rows.step).into());
        }
        let offset = match self.homes.of.get(&id) {
            Some(Home::Private { layout, .. } | Home::Global(_, layout)) => {
                row_major(self.number_of_copy(layout, copies), if layout.whole { cells } else { &[] })
            }
            Some(Home::Captured(_)) if !region.is_scalar_buffer(array.buffer) => {
                let buffer = &region.buffers[array.buffer];
                let scalars = |bytes: u64| i128::from(bytes / array.ty.bytes());
                let (outer, inner) = cells.split_at(buffer.extents.len());
                let field = row_major(0.into(), outer) * scalars(buffer.element_bytes) + scalars(array.offset);
                inner
                    .iter()
                    .zip(&array.inner)
                    .fold(field, |offset, (cell, dim)| offset + cell.clone() * scalars(dim.stride_bytes))
            }
            Some(Home::Captured(_)) | None => row_major(0.into(), cells),
        };
        Element::new(self.home_of(id), row.into_iter().chain([offset]))
    }

    fn number_of_copy(&mut self, layout: &Layout, copies: &[Index]) -> Index {
        let mut number = Index::Const(0);
        for (iteration, range) in copies.iter().zip(&layout.copies) {
            if let Some([first, count]) = range {
                number = number * self.index(count) + (iteration.clone() - self.index(first));
            }
        }
        number
    }

    pub(super) fn home_of(&mut self, id: ArrayId) -> BufferId {
        if let Some(&buffer) = self.arrays.get(&id) {
            return buffer;
        }
        let array = &self.scop.region.arrays[id];
        let private =
            |length: i128| Buffer::new(Name::User(array.name.clone()), array.ty, Space::Private, vec![length.max(1)]);
        let buffer = match self.homes.of.get(&id) {
            Some(&(Home::Captured(memory) | Home::Global(memory, _))) => self.in_memory(memory, array.ty),
            Some(&Home::Private { length, .. }) => self.function.buffers.push(private(length)),
            None => self.function.buffers.push(private(self.scop.region.fixed_length(id).unwrap_or(0))),
        };
        self.arrays.insert(id, buffer);
        buffer
    }

    /// A new buffer that takes a memory for scalars of this type.
    pub(super) fn in_memory(&mut self, memory: MemoryId, ty: Scalar) -> BufferId {
        let (name, pointee) = self.description(memory);
        let pointer = *self.pointers.entry(memory).or_insert_with(|| {
            self.function.vars.push(Var::new(name, Type::Pointer(pointee)).passed(Argument::Memory(memory)))
        });
        let is_in_rows = matches!(self.homes.memories[memory], Memory::Capture { is_in_rows: true, .. });
        self.function
            .buffers
            .push(Buffer { is_in_rows, ..Buffer::new(Name::Temporary, ty, Space::Behind(pointer), Vec::new()) })
    }

    /// The name of a memory's pointer and what it points to, which is bytes unless the memory holds one array.
    fn description(&self, memory: MemoryId) -> (Name, Scalar) {
        let region = &self.scop.region;
        let Some((&id, home)) = self.homes.of.iter().find(|(_, home)| home.memory() == Some(memory)) else {
            return ("scratch".into(), Scalar::U8);
        };
        let array = &region.arrays[id];
        let is_typed = matches!(home, Home::Global(..)) || region.is_scalar_buffer(array.buffer);
        (Name::User(region.buffers[array.buffer].name.clone()), if is_typed { array.ty } else { Scalar::U8 })
    }
}
