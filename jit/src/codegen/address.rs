//! Names an element wherever it lives.

use super::printer::{Printer, Promoted};
use crate::bounds;
use crate::ir::{ArrayId, Element};
use crate::program::{Argument, Binary, Expr, MemoryId, Symbol};
use crate::promotion::{Home, Layout, Tile, TileDim};
use crate::scop::ViewId;

/// Whether the elements of a buffer are plain scalars, so that its pointer can have their type.
impl Printer<'_, '_> {
    /// The element that a load or store names, and the test that must pass before it is touched.
    pub(super) fn element(
        &mut self,
        element: &Element,
        operand: &mut dyn FnMut(&mut Self, usize) -> String,
    ) -> (String, Option<String>) {
        let scop = self.scop;
        let access = element.access.map(|access| &scop.tables.accesses[access]);
        let reference = element.access.and_then(|access| scop.references.get(&access));
        let checked = access.is_some_and(|access| access.checked);
        let affine = reference
            .and_then(|at| Some((at.view, at.affine_subscripts()?.into_iter().map(Expr::from).collect::<Vec<_>>())));
        let promoted = element.access.and_then(|access| self.promoted.get(&access)).cloned();
        let place = affine.filter(|_| !checked || promoted.is_some()).map(|(view, subscripts)| match promoted {
            Some(Promoted::Register(name)) => format!("{name}{}", self.point),
            Some(Promoted::Tile(name, tile)) => format!("{name}[{}]", self.index(&offset_in(tile, &subscripts))),
            None => self.in_view(view, &subscripts),
        });
        if let Some(place) = place.clone().filter(|_| !checked) {
            return (place, None);
        }
        // The subscripts depend on data or may be out of range, so each gets a name.
        let (mut cells, mut tests) = (Vec::new(), Vec::new());
        for (dim, extent) in scop.region.extents_of(element.array).iter().enumerate() {
            let value = match access.and_then(|access| access.subscripts[dim].as_ref()) {
                Some(subscript) => self.wrapped(&subscript.poly),
                None => operand(self, dim),
            };
            let cell = Symbol::Cell(self.label_count as u32);
            self.label_count += 1;
            self.out.line(format!("const i64 {cell} = {value};"));
            tests.push(format!("(u64){cell} < {}", self.index_atom(&bounds::extent(extent))));
            cells.push(cell.into());
        }
        let expansion = reference.map_or(&[][..], |reference| &scop.views[reference.view].expansion);
        let copies: Vec<Expr> = expansion.iter().map(|&counter| Symbol::Counter(counter).into()).collect();
        (place.unwrap_or_else(|| self.at_home(element.array, &copies, &cells)), checked.then(|| tests.join(" && ")))
    }

    /// The element with these subscripts of a view, in the array's home.
    pub(super) fn in_view(&mut self, id: ViewId, subscripts: &[Expr]) -> String {
        let view = &self.scop.views[id];
        let (copies, parts) = subscripts.split_at(view.expansion.len());
        self.at_home(view.array, copies, &self.own_subscripts(id, parts))
    }

    /// The array's own subscripts, from those of a view's dimensions.
    pub(super) fn own_subscripts(&self, view: ViewId, parts: &[Expr]) -> Vec<Expr> {
        let view = &self.scop.views[view];
        let mut cells = vec![Expr::Const(0); self.scop.region.extents_of(view.array).len()];
        for (dim, part) in view.dims.iter().zip(parts) {
            cells[dim.source] = cells[dim.source].clone() + part.clone() * &dim.stride;
        }
        cells
    }

    fn at_home(&mut self, id: ArrayId, copies: &[Expr], cells: &[Expr]) -> String {
        let (region, homes) = (&self.scop.region, self.unit.homes);
        let (array, extents) = (&region.arrays[id], region.extents_of(id));
        let flat = |start: Expr, dims: usize| {
            cells
                .iter()
                .zip(&extents)
                .take(dims)
                .fold(start, |flat, (cell, extent)| flat * bounds::extent(extent) + cell.clone())
        };
        let in_layout = |layout: &Layout| {
            let kept = copies.iter().zip(&layout.copies).filter_map(|(at, range)| Some((at, range.clone()?)));
            let copy = kept.fold(Expr::Const(0), |flat, (at, [first, count])| flat * count + (at.clone() - first));
            flat(copy, if layout.whole { cells.len() } else { 0 })
        };
        let (name, offset) = match homes.of.get(&id) {
            None => (self.unit.array(id), flat(0.into(), cells.len())),
            Some(Home::Private { layout, .. }) if self.scop.strategy.is_cpu() => {
                return format!("{}[{}]{}", self.unit.array(id), self.index(&in_layout(layout)), self.point);
            }
            Some(Home::Private { layout, .. }) => (format!("{}{}", self.unit.array(id), self.point), in_layout(layout)),
            Some(Home::Global(memory, layout)) => (self.memory(*memory), in_layout(layout)),
            Some(Home::Captured(memory)) if self.scop.region.is_scalar_buffer(array.buffer) => {
                (self.memory(*memory), flat(0.into(), cells.len()))
            }
            Some(Home::Captured(memory)) => {
                let (buffer, size) = (&region.buffers[array.buffer], array.ty.bytes());
                let scalars = |bytes: u64| i128::from(bytes / size);
                let start =
                    flat(0.into(), buffer.extents.len()) * scalars(buffer.element_bytes) + scalars(array.offset);
                let inner = cells[buffer.extents.len()..].iter().zip(&array.inner);
                let offset = inner.fold(start, |offset, (cell, dim)| offset + cell.clone() * scalars(dim.stride_bytes));
                (format!("(({}*){})", array.ty, self.memory(*memory)), offset)
            }
        };
        format!("{name}[{}]", self.index(&offset))
    }

    fn memory(&mut self, memory: MemoryId) -> String {
        self.arguments.insert(Argument::Memory(memory));
        self.unit.memory(memory).0
    }
}

/// Where a tile keeps the element with these subscripts.
pub fn offset_in(tile: &Tile, subscripts: &[Expr]) -> Expr {
    let along = tile
        .dims
        .iter()
        .zip(subscripts)
        .map(|(dim, at)| Expr::binary(Binary::Div, at.clone() - dim.first.clone(), dim.step));
    offset_of(tile, along)
}

/// Where a tile keeps the element at these positions along its dimensions.
pub fn offset_of(tile: &Tile, positions: impl Iterator<Item = Expr>) -> Expr {
    let mut dims: Vec<(usize, (&TileDim, Expr))> = tile.dims.iter().zip(positions).enumerate().collect();
    dims.sort_by_key(|(at, _)| *at == tile.contiguous);
    dims.into_iter().fold(0.into(), |offset: Expr, (at, (dim, position))| match dim.size {
        1 => offset,
        size => offset * (size + if at == tile.contiguous { tile.padding } else { 0 }) + position,
    })
}
