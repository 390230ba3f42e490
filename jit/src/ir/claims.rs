//! Makes a loop verify, as it runs, that its iterations do not conflict.
//!
//! Each array gets a shadow with a word for each element. An iteration claims the word before it touches the element,
//! and a claim that conflicts with another iteration's fails the region.

use crate::ir::{self, ArrayId, Element, For, Independence, Inst, Op, Operand, Scalar, Writer};
use std::collections::{BTreeMap, BTreeSet};

/// Ends the name of an array's shadow.
pub const SHADOW_SUFFIX: &str = "_claims";

impl Writer<'_> {
    /// Writes the code that clears the shadows, and the loop with its claims.
    pub fn verified_loop(&mut self, mut repeat: For, arrays: BTreeSet<ArrayId>) {
        let shadows: BTreeMap<ArrayId, ArrayId> =
            arrays.iter().map(|&array| (array, self.zeroed_like(array, &SHADOW_SUFFIX[1..], Scalar::U64))).collect();
        repeat.body = self.apart(|this| {
            let [counter, start] = [repeat.counter.into(), repeat.start.clone()].map(|at| this.cast(&at, Scalar::U64));
            let owner = this.wrapping(Op::Sub, &counter, &start);
            let claimed = ir::rewrite(repeat.body.clone(), &mut |inst| this.with_claim(inst, &shadows, &owner));
            this.code.extend(claimed);
        });
        self.code.push(Inst::For(For { independence: Some(Independence::Verified(arrays)), ..repeat }.into()));
    }

    fn with_claim(&mut self, inst: Inst, shadows: &BTreeMap<ArrayId, ArrayId>, owner: &Operand) -> Vec<Inst> {
        let shadow = |element: &Element| Some(Element { array: *shadows.get(&element.array)?, ..element.clone() });
        let Some(shadow) = inst.element().and_then(shadow) else { return vec![inst] };
        let (granted, span) = (self.region.new_var("", Scalar::Bool), shadow.span);
        vec![
            Inst::Claim { granted, shadow, owner: owner.clone(), writes: inst.written().is_some() },
            Inst::Check { holds: granted.into(), kind: ir::CheckKind::Assumption, span },
            Inst::If { condition: granted.into(), then: vec![inst], otherwise: Vec::new() },
        ]
    }
}
