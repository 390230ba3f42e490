//! What a fit should take from a call, and the guards that hold a fitted program to it.

use crate::facts::Facts;
use crate::fit::Typical;
use crate::ir::{self, Atom, Inst, Op, Operand, ParamId, Poly, Storage};
use crate::program::{Binary, Expr, Guard, Objection, Param, Reading, Source, Symbol, Test};
use crate::scop::Scop;
use offload_descriptor::IndexVec;
use std::collections::BTreeSet;

/// The most elements of a table whose contents are compiled in.
const MOST_TABLE_ELEMENTS: i128 = 64;

/// One for each assumption that a fitted program may have made.
pub fn guards(scop: &Scop<'_>) -> Vec<Guard> {
    let params = &scop.tables.params;
    let mut guards = Vec::new();
    for (id, param) in params.list.iter_enumerated() {
        let Some(Facts { range, zeros }) = params.typical[id].and_then(Typical::facts) else { continue };
        let value = Expr::from(id);
        let holds = match param.source {
            _ if range.low < range.high => {
                let is_aligned = Expr::binary(Binary::Eq, Expr::binary(Binary::Rem, value.clone(), 1 << zeros), 0);
                Expr::Const(range.low).at_most(value.clone()).and(value.at_most(range.high)).and(is_aligned)
            }
            Source::Length(_) | Source::Load { .. } => Expr::binary(Binary::Eq, value, range.low),
            // It follows from its inputs.
            _ => continue,
        };
        guards.push(Guard { test: Test::Holds(holds), objection: Objection::Assumption, span: None });
    }
    guards
}

/// What a fit should know: all that shapes the region's loops and subscripts, and the contents of its small tables.
pub fn readings(scop: &Scop<'_>) -> Vec<Reading> {
    let list = &scop.tables.params.list;
    let (mut shaping, mut readings) = (shaping_params(scop), tables(scop));
    for (id, param) in list.iter_enumerated().rev() {
        if !shaping.contains(&id) {
            continue;
        }
        shaping.extend(param.source.inputs());
        match param.source {
            Source::Length(capture) => _ = readings.insert(Reading::Length(capture)),
            Source::Load { capture, ref byte } if !param.ty.is_float() => {
                let byte = constant(byte, list).and_then(|byte| u64::try_from(byte).ok());
                readings.extend(byte.map(|byte| Reading::Load { capture, byte, ty: param.ty }));
            }
            _ => {}
        }
    }
    readings.into_iter().collect()
}

fn constant(expr: &Expr, list: &IndexVec<ParamId, Param>) -> Option<i128> {
    expr.evaluate(&|symbol| {
        let Symbol::Param(id) = symbol else { return None };
        if let Source::Const(value) = list[id].source { Some(value.as_integer()) } else { None }
    })
}

fn shaping_params(scop: &Scop<'_>) -> BTreeSet<ParamId> {
    let tables = &scop.tables;
    let mut polys: Vec<Poly> = Vec::new();
    polys.extend(tables.counters.values().flat_map(|counter| [counter.first.clone(), counter.last.clone()]));
    polys.extend(tables.contexts.iter().flat_map(|context| context.condition.polys()).cloned());
    polys.extend(tables.accesses.iter().flat_map(|access| &access.subscripts).flatten().map(|at| at.poly.clone()));
    let mut operands: Vec<Operand> = Vec::new();
    for statement in &scop.statements {
        ir::walk(&statement.body, &mut |inst| {
            if let Inst::Set { op: Op::Div | Op::Rem, args, .. } = inst {
                operands.push(args[1].clone());
            }
            operands.extend(inst.element().into_iter().flat_map(|element| scop.region.extents_of(element.array)));
            operands.extend(inst.operands().into_iter().filter(|at| matches!(at, Operand::Index(..))).cloned());
        });
    }
    for operand in operands {
        match operand {
            Operand::Param(param) => polys.push(Poly::param(param)),
            Operand::Index(poly, _) => polys.push(poly),
            _ => {}
        }
    }
    let mut params = BTreeSet::new();
    for poly in polys {
        poly.for_each_atom(&mut |atom| {
            if let Atom::Param(param) = atom {
                params.insert(*param);
            }
        });
    }
    params
}

/// The elements of each short array of integers that the kernels only read.
fn tables(scop: &Scop<'_>) -> BTreeSet<Reading> {
    let mut readings = BTreeSet::new();
    for (id, references) in scop.references_by_array(&scop.live_statements()) {
        let array = &scop.region.arrays[id];
        let Storage::Capture(capture) = scop.region.buffers[array.buffer].storage else { continue };
        let Some(length @ ..=MOST_TABLE_ELEMENTS) = scop.region.fixed_length(id) else { continue };
        let is_table = array.ty.is_integer() && array.tags.is_empty() && scop.region.is_scalar_buffer(array.buffer);
        if is_table && !references.iter().any(|(_, reference)| reference.is_write()) {
            let element = |number| Reading::Load { capture, byte: number * array.ty.bytes(), ty: array.ty };
            readings.extend((0..length as u64).map(element));
        }
    }
    readings
}
