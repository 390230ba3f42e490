//! Chains of invariant operations, through the symbolic pass and the host's evaluation of parameters.
//!
//! Each result becomes the start of a loop, where the pass puts the polynomial that it takes the result for.

use super::{ARITHMETIC, INTEGERS, edge, pick, rust, signature};
use crate::ir::{Buffer, Const, Element, For, Inst, Op, Operand, Region, Scalar, Storage, Tag, VarId};
use crate::program::{Captures, Expr, Values};
use crate::symbolic;
use fastrand::Rng;
use offload_descriptor::{CaptureId, SpanId};
use std::cell::RefCell;

/// A region, and the values of its captures: one number each.
#[derive(Default)]
struct Chain {
    region: Region,
    inputs: Vec<Const>,
    /// The bytes that the host has read.
    reads: RefCell<Vec<u64>>,
}

impl Captures for Chain {
    fn length(&self, _: CaptureId) -> u64 {
        1
    }

    fn read(&self, capture: CaptureId, byte: u64, ty: Scalar) -> Option<Const> {
        self.reads.borrow_mut().push(byte);
        Some(Const::from_bits(ty, self.inputs[capture.index()].bits()))
    }
}

impl Chain {
    fn load(&mut self, value: Const) -> VarId {
        let array = self.region.new_local_array("input", value.ty, Vec::new());
        let buffer: &mut Buffer = &mut self.region.buffers[self.region.arrays[array].buffer];
        buffer.storage = Storage::Capture(CaptureId::new(self.inputs.len()));
        self.inputs.push(value);
        let var = self.region.new_var("", value.ty);
        let from = Element { array, index: Vec::new(), span: SpanId::new(0), access: None };
        self.region.body.push(Inst::Load { var, from });
        var
    }

    /// A constant or a capture.
    fn operand(&mut self, rng: &mut Rng, ty: Scalar) -> (Operand, Const) {
        let value = if rng.bool() { edge(rng, ty) } else { Const::integer(ty, rng.i128(0..8)) };
        (if rng.bool() { Operand::Const(value) } else { Operand::Var(self.load(value)) }, value)
    }

    fn start_loop_at(&mut self, start: VarId) {
        let (counter, start) = (self.region.new_var("", self.region.vars[start].ty), Operand::Var(start));
        let (end, span) = (start.clone(), SpanId::new(0));
        let body = Vec::new();
        let repeat = For {
            counter,
            start,
            end,
            inclusive: true,
            reversed: false,
            body,
            independence: None,
            until: None,
            span,
            context: None,
        };
        self.region.body.push(Inst::For(repeat.into()));
    }
}

#[test]
fn guards_fail_where_rust_panics_and_polynomials_are_exact_elsewhere() {
    let (rng, mut compared) = (&mut Rng::with_seed(9), 0);
    let ring = [Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::Cast];
    for case in 0..20_000 {
        let (mut chain, ty) = (Chain::default(), pick(rng, &INTEGERS));
        let mut value = edge(rng, ty);
        let (mut var, mut panics) = (chain.load(value), false);
        for _ in 0..rng.u8(1..5) {
            let op = if rng.bool() { pick(rng, &ring) } else { pick(rng, &ARITHMETIC) };
            let (types, ty) = signature(rng, op, value.ty);
            let checked = matches!(op, Op::Div | Op::Rem) || ((op.may_panic(ty) || op == Op::Cast) && rng.bool());
            let others = types[1..].iter().map(|&ty| chain.operand(rng, ty));
            let (args, values): (Vec<_>, Vec<_>) = [(Operand::Var(var), value)].into_iter().chain(others).unzip();
            let result = rust::result(op, &values, ty, checked);
            panics |= result.is_none();
            (var, value) = (chain.region.new_var("", ty), result.unwrap_or(Const::zero(ty)));
            chain.region.body.push(Inst::Set { var, op, args, checked, span: SpanId::new(0) });
        }
        chain.start_loop_at(var);
        let written = format!("case {case}: {:?} of {:?}", chain.region.body, chain.inputs);

        let tables = symbolic::analyse(&mut chain.region, &Default::default()).unwrap();
        let Some(values) = Values::new(&tables.params.list, &chain) else { continue };
        let holds = |requirement: &symbolic::Requirement| {
            let runs = Expr::from(&tables.contexts[requirement.context].condition);
            values.evaluate(&runs.implies(Expr::Const(0).at_most(&requirement.poly))) == Some(1)
        };
        assert_eq!(!tables.requirements.iter().all(holds), panics, "{written}");
        if let (Some(counter), false) = (tables.counters.values().next(), panics)
            && !counter.first.is_zero()
        {
            assert_eq!(values.evaluate(&(&counter.first).into()), Some(value.as_integer()), "{written}");
            compared += 1;
        }
    }
    assert!(compared > 5000, "only {compared} were compared");
}

#[test]
fn the_host_reads_a_payload_only_behind_tags_that_are_set() {
    for (tag, expected) in [(0, &[0][..]), (1, &[0, 4, 8])] {
        let mut chain = Chain::default();
        chain.load(Const::integer(Scalar::U32, tag));
        let array = chain.region.arrays.last_mut().unwrap();
        (array.offset, array.tags) = (8, [0, 4].map(|offset| Tag { offset, dims: 0 }).into());
        let tables = symbolic::analyse(&mut chain.region, &Default::default()).unwrap();
        Values::new(&tables.params.list, &chain).unwrap();
        assert_eq!(*chain.reads.borrow(), expected);
    }
}
