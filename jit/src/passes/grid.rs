//! Drops the loops over tiles where the grid is sure to have a block for each tile.
//!
//! ```text
//! for tiles o0 = first0 + block.x * 256; o0 <= last0; += blocks.x * 256 {      let o0 = first0 + block.x * 256
//!     …                                                                        …
//! }
//! ```

use crate::kir::{Function, LoopKind, Purpose, Role, Stmt, Variant};

pub fn run(function: &mut Function) {
    let is_covered = |axis: &usize| function.tiles_along(*axis).range.high <= function.axes[*axis].max_blocks.into();
    // The loop along x has the barrier between two tiles, so it stays for as long as any other does.
    let Some(innermost_covered) = (0..function.axes.len()).rev().take_while(is_covered).last() else { return };
    // The host launches any other kernel only where it has work.
    let is_never_empty = !matches!(function.purpose, Purpose::Section(_, Variant::TimeTiled));
    function.rewrite(|_, stmt| match stmt {
        Stmt::For(each) if matches!(each.kind, LoopKind::Tiles { axis } if axis >= innermost_covered) => {
            let body = if is_never_empty { each.body } else { Stmt::when(each.condition, each.body) };
            vec![Role::Plain.around([vec![Stmt::let_index(each.counter, each.first)], body].concat())]
        }
        _ => vec![stmt],
    });
}
