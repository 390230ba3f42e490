//! Makes a loop marked `#[independent]` verify that claim as it runs.
//!
//! Each array that the loop writes gets a shadow with a word for each element. An iteration claims the word before
//! it touches the element, and a claim that conflicts with another iteration's fails the region.

use super::value::Number;
use super::{Lowerer, Result};
use crate::decline::Decline;
use crate::ir::{self, ArrayId, CheckKind, Element, For, Independence, Inst, Op, Operand, Scalar};
use std::collections::{BTreeMap, BTreeSet};

/// Runs on the finished code: a `Vec` that the region returns is not known to be captured before then.
pub(super) fn add_claims(lowerer: &mut Lowerer<'_>) -> Result<()> {
    for mut inst in std::mem::take(&mut lowerer.code) {
        for inside in inst.bodies_mut() {
            let code = std::mem::replace(&mut lowerer.code, std::mem::take(inside));
            add_claims(lowerer)?;
            *inside = std::mem::replace(&mut lowerer.code, code);
        }
        if let Inst::For(repeat) = &mut inst
            && matches!(repeat.independence, Some(Independence::Verified(_)))
        {
            verify(lowerer, repeat)?;
        }
        lowerer.code.push(inst);
    }
    Ok(())
}

/// Emits the code that clears the shadows, and puts the claims into the loop.
fn verify(lowerer: &mut Lowerer<'_>, repeat: &mut For) -> Result<()> {
    lowerer.span = repeat.span;
    let written: BTreeSet<ArrayId> = ir::collect(&repeat.body, |inst| inst.written().map(|element| element.array));
    let mut shadows = BTreeMap::new();
    for array in written {
        let extents = lowerer.region.extents_of(array);
        if !lowerer.region.is_local(array) && !extents.is_empty() {
            let name = format!("{}_claims", lowerer.region.arrays[array].name);
            let shadow = lowerer.region.new_local_array(&name, Scalar::U64, extents.clone());
            clear(lowerer, shadow, &extents, Vec::new())?;
            shadows.insert(array, shadow);
        }
    }
    let ty = lowerer.region.vars[repeat.counter].ty;
    let (mut body, owner) = lowerer.apart(|lowerer| {
        let [counter, start] =
            [Operand::Var(repeat.counter), repeat.start.clone()].map(|operand| Number::new(operand, ty));
        let [counter, start] = [counter, start].map(|number| lowerer.compute(Op::Cast, &[&number], Scalar::U64));
        Ok(lowerer.emit(Op::Sub, &[&counter, &start], Scalar::U64, false).operand)
    })?;
    let owner = owner.ok_or_else(|| Decline::bug("a subtraction diverged"))?;
    body.extend(with_claims(lowerer, std::mem::take(&mut repeat.body), &shadows, &owner));
    repeat.body = body;
    repeat.independence = Some(Independence::Verified(shadows.into_keys().collect()));
    Ok(())
}

fn clear(lowerer: &mut Lowerer<'_>, shadow: ArrayId, extents: &[Operand], index: Vec<Operand>) -> Result<()> {
    let Some((extent, inner)) = extents.split_first() else {
        let to = Element { array: shadow, index, span: lowerer.span, access: None };
        lowerer.code.push(Inst::Store { to, value: Operand::size(0) });
        return Ok(());
    };
    lowerer.count_to(&Number::new(extent.clone(), Scalar::U64), &mut |lowerer, at| {
        clear(lowerer, shadow, inner, index.iter().chain([&at.operand]).cloned().collect())
    })
}

fn with_claims(
    lowerer: &mut Lowerer<'_>,
    body: Vec<Inst>,
    shadows: &BTreeMap<ArrayId, ArrayId>,
    owner: &Operand,
) -> Vec<Inst> {
    let mut claimed = Vec::new();
    for mut inst in body {
        for inside in inst.bodies_mut() {
            *inside = with_claims(lowerer, std::mem::take(inside), shadows, owner);
        }
        let shadow = inst
            .element()
            .and_then(|element| Some(Element { array: *shadows.get(&element.array)?, ..element.clone() }));
        let Some(shadow) = shadow else {
            claimed.push(inst);
            continue;
        };
        let (granted, span) = (lowerer.region.new_var("", Scalar::Bool), shadow.span);
        claimed.push(Inst::Claim { granted, shadow, owner: owner.clone(), writes: inst.written().is_some() });
        claimed.push(Inst::Check { holds: Operand::Var(granted), kind: CheckKind::Assumption, span });
        claimed.push(Inst::If { condition: Operand::Var(granted), then: vec![inst], otherwise: Vec::new() });
    }
    claimed
}
