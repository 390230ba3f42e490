//! What a kernel keeps outside global memory: each point's private arrays and registers, and each block's tiles.

use super::builder::{Builder, Echo, Promoted};
use crate::ast::MappedKernel;
use crate::kir::{Buffer, BufferId, Contents, Direction, Element, Name, Space, Stmt, Tile, TileDim};
use crate::program::Symbol;
use crate::promotion::{self, Home};
use crate::scop::ViewId;

/// A GPU's compiler may read a short array ahead of the condition under which it is filled, so such are zeroed.
const MAX_SPECULATED: i128 = 64;
/// Lets an unrolled loop read a tile's row in the widest pieces that a GPU has.
const TILE_ALIGNMENT: u32 = 16;

pub struct PointVariables {
    all: Vec<(BufferId, Contents)>,
    /// In the order of the promotion's.
    registers: Vec<BufferId>,
}

impl PointVariables {
    pub fn declarations(&self) -> Vec<Stmt> {
        self.all.iter().map(|&(buffer, contents)| Stmt::Declare { buffer, contents }).collect()
    }

    pub fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.all.iter().map(|&(buffer, _)| buffer)
    }
}

impl Builder<'_> {
    /// From here on, promoted accesses go to the registers.
    pub(super) fn point_variables(&mut self, kernel: &MappedKernel) -> PointVariables {
        let mut variables = PointVariables { all: Vec::new(), registers: Vec::new() };
        for array in self.scop.references_by_array(&kernel.kernel.statements).into_keys() {
            if let Home::Private { length, zeroed, .. } = self.homes.of[&array] {
                let contents = if zeroed || length <= MAX_SPECULATED { Contents::Zeros } else { Contents::Undefined };
                variables.all.push((self.home_of(array), contents));
            }
        }
        for register in &kernel.promotion.registers {
            let buffer = self.stand_in_for(register.view, Space::Private, Vec::new());
            self.promoted.extend(register.accesses.iter().map(|&access| (access, Promoted::Register(buffer))));
            let echo = Echo { register: buffer, home: self.home_of_register(register) };
            self.echoes.extend(register.echoed.iter().map(|&store| (store, echo.clone())));
            variables.all.push((buffer, Contents::Zeros));
            variables.registers.push(buffer);
        }
        variables
    }

    /// Gives each point its own copy of the variables, for a kernel whose points take turns.
    pub(super) fn copy_for_each_point(&mut self, variables: &PointVariables) {
        for buffer in variables.buffers() {
            self.function.buffers[buffer].is_per_point = true;
        }
    }

    /// Loads or stores the current point's registers.
    pub(super) fn transfers(
        &mut self,
        kernel: &MappedKernel,
        variables: &PointVariables,
        direction: Direction,
    ) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        for (number, register) in kernel.promotion.registers.iter().enumerate() {
            let copies = &kernel.ast.registers[number];
            let is_needed = self.index(if direction == Direction::In { &copies.load } else { &copies.store });
            let own = Element::new(variables.registers[number], []);
            stmts.extend(Stmt::when(is_needed, vec![Stmt::transfer(direction, own, self.home_of_register(register))]));
        }
        stmts
    }

    fn home_of_register(&mut self, register: &promotion::Register) -> Element {
        let subscripts = self.indices(&register.subscripts);
        self.in_view(register.view, &subscripts)
    }

    /// From here on, the tile's accesses go to it.
    pub(super) fn tile(&mut self, planned: &promotion::Tile) -> Tile {
        let buffer =
            self.stand_in_for(planned.view, Space::Shared { alignment: Some(TILE_ALIGNMENT) }, vec![planned.length()]);
        let mut dims = Vec::new();
        for (number, dim) in (0..).zip(&planned.dims) {
            let cell = self.symbol(Symbol::Cell(number));
            dims.push(TileDim { cell, first: self.index(&dim.first), step: dim.step, size: dim.size, margin: 0 });
        }
        let tile = Tile { buffer, dims, contiguous: planned.contiguous, padding: planned.padding };
        self.promoted.extend(planned.accesses.iter().map(|&access| (access, Promoted::Tile(tile.clone()))));
        tile
    }

    fn stand_in_for(&mut self, view: ViewId, space: Space, dims: Vec<i128>) -> BufferId {
        let array = &self.scop.region.arrays[self.scop.views[view].array];
        self.function.buffers.push(Buffer::new(Name::User(array.name.clone()), array.ty, space, dims))
    }
}
