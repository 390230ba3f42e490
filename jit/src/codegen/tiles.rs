//! Declares shared tiles, and copies them in and out.

use super::address::offset_of;
use super::printer::{Printer, Promoted};
use crate::program::{Binary, Expr, Symbol};
use crate::promotion::Tile;

/// The most rounds of a copy that are unrolled, so that their loads are in flight together.
const MAX_UNROLLED: i128 = 16;

impl<'a> Printer<'a, '_> {
    pub(super) fn declare_tile(&mut self, tile: &'a Tile, number: usize) {
        let array = &self.scop.region.arrays[self.scop.views[tile.view].array];
        let name = self.unit.name(&array.name, 's', number);
        self.out.line(format!(
            "__shared__ __align__(16) {} {name}[{}];",
            self.unit.storage_type(array.ty, tile.length(), true),
            tile.length()
        ));
        self.promoted.extend(tile.accesses.iter().map(|&access| (access, Promoted::Tile(name.clone(), tile))));
    }

    /// Copies the elements for which `wanted` holds. A tile in the interior skips the test.
    ///
    /// The rest of a tile that is read is zeroed, since the CUDA compiler may read ahead of a condition.
    pub(super) fn copy(&mut self, tile: &Tile, wanted: &Expr, threads: u32, loading: bool) {
        let Some(Promoted::Tile(name, _)) = self.promoted.get(&tile.accesses[0]).cloned() else { return };
        if if loading { !tile.is_filled(self.scop) } else { *wanted == Expr::Const(0) } {
            return;
        }
        let cells = tile.cells();
        let copy_where = |this: &mut Self, wanted: &Expr| {
            this.each_cell(tile, &vec![0; cells.len()], threads, |this, positions| {
                let own = format!("{name}[{}]", this.index(&offset_of(tile, positions.iter().cloned())));
                let home = this.in_view(tile.view, &cells);
                if loading {
                    let test = this.index_atom(wanted);
                    this.out.line(format!("{own} = {test} ? {home} : 0;"));
                } else {
                    this.when(wanted, |this| this.out.line(format!("{home} = {own};")));
                }
            });
        };
        match throughout(wanted, tile).filter(|_| !matches!(wanted, Expr::Const(_)) && tile.length() > threads.into()) {
            Some(is_interior) => {
                let head = format!("if ({})", self.index(&is_interior));
                self.out.open(head);
                if !self.copy_by_pointer(tile, &name, threads, loading) {
                    copy_where(self, &Expr::TRUE);
                }
                self.out.otherwise();
                copy_where(self, wanted);
                self.out.close();
            }
            None => copy_where(self, wanted),
        }
    }

    /// Copies a whole tile with a running pointer, if each round moves every thread on by the same number of rows.
    fn copy_by_pointer(&mut self, tile: &Tile, name: &str, threads: u32, loading: bool) -> bool {
        let outer = tile.dims.iter().position(|dim| dim.size > 1).unwrap_or(0);
        let row: i128 = tile.dims[outer + 1..].iter().map(|dim| dim.size).product();
        if i128::from(threads) % row != 0 {
            return false;
        }
        let cells = tile.cells();
        let mut next = cells.clone();
        next[outer] = next[outer].clone() + i128::from(threads) / row * tile.dims[outer].step;
        let ty = tile.scalar(self.scop);
        self.out.line("const char* at;");
        self.out.line("i64 distance;");
        self.each_cell(tile, &vec![0; cells.len()], threads, |this, positions| {
            let own = format!("{name}[{}]", this.index(&offset_of(tile, positions.iter().cloned())));
            let [home, next] = [&cells, &next].map(|cells| this.in_view(tile.view, cells));
            this.out.line(format!("if (round == 0) at = (const char*)&{home}, distance = (const char*)&{next} - at;"));
            this.out.line(if loading { format!("{own} = *(const {ty}*)at;") } else { format!("*({ty}*)at = {own};") });
            this.out.line("at += distance;");
        });
        true
    }

    /// The block's threads take the elements of a tile in turn, row by row, leaving out a margin in each dimension.
    /// `body` gets the positions in the tile; the subscripts are `Symbol::Cell`.
    pub(super) fn each_cell(
        &mut self,
        tile: &Tile,
        margins: &[i128],
        threads: u32,
        body: impl FnOnce(&mut Self, &[Expr]),
    ) {
        let sizes: Vec<i128> = tile.dims.iter().zip(margins).map(|(dim, margin)| dim.size - 2 * margin).collect();
        let (threads, volume) = (i128::from(threads), sizes.iter().product::<i128>());
        self.out.line(format!("#pragma unroll {}", ((volume + threads - 1) / threads).min(MAX_UNROLLED)));
        self.out.open(format!("for (u32 round = 0; round < {volume}; round += {threads})"));
        if volume % threads != 0 {
            self.out.line(format!("if (round + thread >= {volume}) break;"));
        }
        let (mut inner, count, mut positions) = (volume, tile.dims.len() as u32, Vec::new());
        for ((at, dim), (size, &margin)) in (0..).zip(&tile.dims).zip(sizes.iter().zip(margins)) {
            let is_outermost = inner == volume;
            inner /= size;
            // Where the round and the thread stay apart, addresses are a base and a constant.
            let value = match () {
                _ if threads % (inner * size) == 0 => format!("thread / {inner} % {size}"),
                _ if threads % inner == 0 && is_outermost => format!("(idx)(thread / {inner}) + round / {inner}"),
                _ => format!("(round + thread) / {inner} % {size}"),
            };
            let (position, cell) = (Symbol::Cell(count + at), Symbol::Cell(at));
            positions.push(Expr::from(position) + margin);
            let subscript = self.index(&(dim.first.clone() + (Expr::from(position) + margin) * dim.step));
            self.out.line(format!("const idx {position} = {}, {cell} = {subscript};", value.replace(" / 1 ", " ")));
        }
        body(self, &positions);
        self.out.close();
    }
}

/// A condition under which `wanted` holds for every element of the tile, if it is a conjunction of linear bounds.
fn throughout(wanted: &Expr, tile: &Tile) -> Option<Expr> {
    match wanted {
        _ if !wanted.mentions(|symbol| matches!(symbol, Symbol::Cell(_))) => Some(wanted.clone()),
        Expr::Binary(Binary::And, first, second) => Some(throughout(first, tile)?.and(throughout(second, tile)?)),
        Expr::Binary(Binary::Le | Binary::Lt, left, right) => {
            let slopes = (0..tile.dims.len() as u32)
                .map(|dim| Some(left.slope(Symbol::Cell(dim))? - right.slope(Symbol::Cell(dim))?));
            let slopes: Vec<i128> = slopes.collect::<Option<_>>()?;
            Some(wanted.substituted(&|symbol| {
                let Symbol::Cell(at) = symbol else { return None };
                let dim = &tile.dims[at as usize];
                Some(dim.first.clone() + if slopes[at as usize] > 0 { (dim.size - 1) * dim.step } else { 0 })
            }))
        }
        _ => None,
    }
}
