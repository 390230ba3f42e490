//! Gives a search that threads will not share out its early exit back. The host ends the others, between launches.
//!
//! ```text
//! for i in 0 .. n until found {     block 'done {
//!     found = or found, …               for i in 0 .. n { found = or found, …; if found { break 'done } }
//! }                                 }
//! ```

use super::statements::is_scheduled;
use crate::ir::{self, Inst, Operand, Region};
use crate::symbolic::Tables;
use crate::target::Switches;
use offload_descriptor::Sizes;

pub fn add_exits(region: &mut Region, tables: &Tables, switches: &Switches) {
    let mut body = std::mem::take(&mut region.body);
    // A kernel with fixed sizes shares out no reduction.
    if switches.choose_sizes && region.options.sizes == Sizes::default() && region.options.kernels.is_empty() {
        to_those_inside_statements(&mut body, region, tables);
    } else {
        to_all(&mut body, region);
    }
    region.body = body;
}

fn to_those_inside_statements(body: &mut [Inst], region: &mut Region, tables: &Tables) {
    for inst in body {
        match inst {
            _ if !is_scheduled(inst, tables) => to_all(std::slice::from_mut(inst), region),
            // A search has no loop around it.
            Inst::If { then, otherwise, .. } => {
                to_those_inside_statements(then, region, tables);
                to_those_inside_statements(otherwise, region, tables);
            }
            _ => {}
        }
    }
}

fn to_all(body: &mut [Inst], region: &mut Region) {
    ir::walk_mut(body, &mut |inst| {
        if let Inst::For(repeat) = inst
            && let Some(found) = repeat.until.take()
        {
            let label = region.new_label();
            let exit =
                Inst::If { condition: Operand::Var(found), then: vec![Inst::Break(label)], otherwise: Vec::new() };
            repeat.body.push(exit);
            *inst = Inst::Block { label, body: vec![inst.clone()] };
        }
    });
}
