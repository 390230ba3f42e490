//! Rewrites loops so that their variables follow from their counters, and no iteration has to wait for the last.

mod closed_forms;
mod counted;

use crate::ir::{self, Inst, Mentions, Region};
use std::slice;

/// Inner loops come first, so that what they add up in all is known to the loops around them.
pub fn rewrite(region: &mut Region) {
    let body = std::mem::take(&mut region.body);
    let mut rewriter = Rewriter { mentions: Mentions::of(&body), region };
    let body = ir::rewrite(body, &mut |inst| rewriter.instruction(inst));
    region.body = body;
}

struct Rewriter<'a> {
    region: &'a mut Region,
    mentions: Mentions,
}

impl Rewriter<'_> {
    fn instruction(&mut self, inst: Inst) -> Vec<Inst> {
        let rewrite = match inst {
            Inst::Block { label, body } => return ir::narrowed_block(label, body),
            Inst::Loop { .. } => counted::rewrite,
            Inst::For(_) => closed_forms::rewrite,
            _ => return vec![inst],
        };
        let shared = self.mentions.shared_by(slice::from_ref(&inst), self.region);
        let Some(code) = self.region.attempt(|region| rewrite(region, &inst, &shared)) else { return vec![inst] };
        self.mentions.replace(slice::from_ref(&inst), &code);
        // One variable's closed form may give another one.
        code.into_iter().flat_map(|inst| self.instruction(inst)).collect()
    }
}
