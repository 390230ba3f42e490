//! Runs a region on symbols, to find what is invariant, what is affine and what cannot fail.
//!
//! Invariant values become parameters. A check that the host can make before the launch becomes a requirement and
//! leaves the code; the others stay for the kernel.

mod control;
mod dead_code;
mod memory;
mod operations;
mod short_loops;
mod tables;
mod totals;
mod truth;

use crate::interval::Interval;
pub use dead_code::remove_dead_code;
pub use tables::{Access, Context, Counter, Requirement, Subscript, Tables};

use crate::decline::Result;
use crate::fit::Fit;
use crate::interrupt::Interrupt;
use crate::ir::{
    self, BufferId, CheckKind, Condition, Const, ContextId, Inst, Operand, ParamId, Poly, Region, Scalar, VarId,
};
use crate::program::Source;
use offload_descriptor::SpanId;
use short_loops::ShortLoops;
use std::collections::{BTreeMap, BTreeSet};
use totals::Totals;
use truth::Truth;

/// For any call, with the loops as they are.
pub fn analyse(region: &mut Region, interrupt: &Interrupt) -> Result<Tables> {
    Ok(evaluate(region, None, interrupt)?.0)
}

/// Unrolls short loops first. With a fit, its small values become constants, and so bound more of those.
pub fn analyse_unrolled(region: &mut Region, fit: Option<&Fit>, interrupt: &Interrupt) -> Result<Tables> {
    let (_, short_loops) = evaluate(&mut region.clone(), fit, interrupt)?;
    let has_unrolled = short_loops::unroll(region, &short_loops);
    Ok(Tables { is_unrolled: has_unrolled || fit.is_some(), ..evaluate(region, fit, interrupt)?.0 })
}

fn evaluate(region: &mut Region, fit: Option<&Fit>, interrupt: &Interrupt) -> Result<(Tables, ShortLoops)> {
    let body = std::mem::take(&mut region.body);
    let mut tables = Tables::default();
    tables.params.fit = fit.cloned();
    let context = tables.contexts.push(Context { counters: Vec::new(), condition: Condition::TRUE, exact: true });
    let mut evaluator = Evaluator {
        mutable: ir::reassigned(&body),
        written: ir::collect(&body, |inst| inst.written().map(|element| region.arrays[element.array].buffer)),
        region,
        interrupt,
        tables,
        fixed: BTreeMap::new(),
        state: State { context, current: BTreeMap::new(), reachable: true },
        facts: vec![BTreeMap::new()],
        code: Vec::new(),
        short_loops: ShortLoops::new(),
        totals: Totals::new(),
    };
    evaluator.instructions(body);
    interrupt.check()?;
    for buffer in evaluator.region.buffers.indices() {
        let extents = evaluator.region.buffers[buffer].extents.clone();
        evaluator.region.buffers[buffer].extents =
            extents.iter().map(|extent| evaluator.value(extent).operand).collect();
    }
    let Evaluator { tables, code, short_loops, .. } = evaluator;
    region.body = code;
    remove_dead_code(region);
    Ok((tables, short_loops))
}

struct Evaluator<'a> {
    region: &'a mut Region,
    interrupt: &'a Interrupt,
    tables: Tables,
    /// Variables that are set in more than one place.
    mutable: BTreeSet<VarId>,
    written: BTreeSet<BufferId>,
    /// The values of the other variables.
    fixed: BTreeMap<VarId, Value>,
    state: State,
    /// For each enclosing body: `poly + constant >= 0`, as the least constant for each poly without one.
    facts: Vec<BTreeMap<Poly, i128>>,
    code: Vec<Inst>,
    short_loops: ShortLoops,
    totals: Totals,
}

/// What differs between two branches.
#[derive(Clone)]
struct State {
    context: ContextId,
    /// The mutable variables whose values are known.
    current: BTreeMap<VarId, Value>,
    reachable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Value {
    ty: Scalar,
    /// How a kernel gets it.
    operand: Operand,
    /// How the host gets it, if it is invariant.
    host: Option<ParamId>,
    range: Interval,
    form: Option<Form>,
    truth: Truth,
}

/// An integer as a polynomial.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Form {
    subscript: Subscript,
    /// Otherwise the two are only equal after wrapping to the value's type.
    exact: bool,
}

impl Form {
    fn exactly(poly: Poly) -> Self {
        Self { subscript: Subscript { poly, strides: BTreeSet::new() }, exact: true }
    }
}

impl Value {
    fn unknown(var: VarId, ty: Scalar) -> Self {
        Self { ty, operand: Operand::Var(var), host: None, range: Interval::of(ty), form: None, truth: Truth::UNKNOWN }
    }

    fn exact_poly(&self) -> Option<&Poly> {
        self.form.as_ref().filter(|form| form.exact).map(|form| &form.subscript.poly)
    }

    fn as_constant(&self) -> Option<Const> {
        if let Operand::Const(value) = self.operand { Some(value) } else { None }
    }
}

impl Evaluator<'_> {
    fn instructions(&mut self, body: Vec<Inst>) {
        for inst in body {
            if !self.state.reachable || self.interrupt.check().is_err() {
                break;
            }
            match inst {
                Inst::Set { var, op, args, checked, span } => self.set(var, op, &args, checked, span),
                Inst::Load { var, from } => self.load(var, from),
                Inst::Store { to, value } => {
                    let (to, value) = (self.element(to), self.value(&value).operand);
                    self.code.push(Inst::Store { to, value });
                }
                Inst::Claim { granted, shadow, owner, writes } => {
                    let (shadow, owner) = (self.element(shadow), self.value(&owner).operand);
                    self.code.push(Inst::Claim { granted, shadow, owner, writes });
                }
                Inst::Check { holds, kind, span } => {
                    let holds = self.value(&holds);
                    self.check(&holds, kind, span);
                }
                Inst::If { condition, then, otherwise } => self.branch(&condition, then, otherwise),
                Inst::For(repeat) => self.for_loop(*repeat),
                Inst::Loop { body, span } => self.endless_loop(body, span),
                Inst::Block { label, body } => self.block(label, body),
                Inst::Break(_) => {
                    self.code.push(inst);
                    self.state.reachable = false;
                }
            }
        }
    }

    fn value(&mut self, operand: &Operand) -> Value {
        match *operand {
            Operand::Const(value) => self.constant(value),
            Operand::Length(capture) => {
                let param = self.tables.params.intern(Scalar::U64, Source::Length(capture));
                self.reading(param)
            }
            Operand::Var(var) => {
                let known = self.fixed.get(&var).or_else(|| self.state.current.get(&var)).cloned();
                let mut value = known.unwrap_or_else(|| Value::unknown(var, self.region.vars[var].ty));
                if let Some(form) = value.form.as_mut().filter(|form| !form.exact) {
                    form.exact = in_type(&form.subscript.poly, value.ty).iter().all(|poly| self.proves(poly));
                }
                value
            }
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => unreachable!("the symbolic pass runs once"),
        }
    }

    fn constant(&mut self, value: Const) -> Value {
        let param = self.tables.params.constant(value);
        let truth = Truth::exactly(Condition::constant(value.bits() != 0));
        let form = value.ty.is_integer().then(|| Form::exactly(value.as_integer().into()));
        Value { operand: Operand::Const(value), form, truth, ..self.invariant(param) }
    }

    /// A parameter that the host reads from a capture.
    fn reading(&mut self, param: ParamId) -> Value {
        match self.tables.params.folded(param) {
            Some(value) => self.constant(value),
            None => self.invariant(param),
        }
    }

    fn invariant(&self, param: ParamId) -> Value {
        let ty = self.tables.params.list[param].ty;
        Value {
            ty,
            operand: Operand::Param(param),
            host: Some(param),
            range: self.tables.params.ranges[param],
            form: ty.is_integer().then(|| Form::exactly(Poly::param(param))),
            truth: match ty {
                Scalar::Bool => Truth::exactly(Condition::NonNegative(Poly::param(param) - 1)),
                _ => Truth::UNKNOWN,
            },
        }
    }

    /// Records what `var` holds from here on.
    fn define(&mut self, var: VarId, value: Value) {
        if let Some(param) = value.host.filter(|&param| self.tables.params.names[param].is_empty()) {
            self.tables.params.names[param].clone_from(&self.region.vars[var].name);
        }
        if self.mutable.contains(&var) { &mut self.state.current } else { &mut self.fixed }.insert(var, value);
    }

    fn context(&self) -> &Context {
        &self.tables.contexts[self.state.context]
    }

    /// Whether `poly >= 0` here, given that the requirements so far hold.
    fn proves(&self, poly: &Poly) -> bool {
        let constant = poly.constant_term();
        let rest = poly.clone() - constant;
        self.facts.iter().any(|facts| facts.get(&rest).is_some_and(|&known| known <= constant))
            || self.tables.range(poly).low >= 0
    }

    fn learn(&mut self, poly: &Poly) {
        let constant = poly.constant_term();
        if let Some(facts) = self.facts.last_mut() {
            let known = facts.entry(poly.clone() - constant).or_insert(constant);
            *known = constant.min(*known);
        }
    }

    /// Makes sure that none of `polys` is negative here, if that can be done before the launch.
    fn require(&mut self, polys: &[Poly], kind: CheckKind, span: SpanId) -> bool {
        let open: Vec<&Poly> = polys.iter().filter(|poly| !self.proves(poly)).collect();
        if !open.iter().all(|poly| poly.is_linear_in_counters()) {
            return false;
        }
        if !open.is_empty() && !self.context().exact {
            let is_guardable = matches!(kind, CheckKind::Bounds | CheckKind::Arithmetic);
            self.tables.has_guardable_checks |= is_guardable;
            if !(is_guardable && self.guards_all_paths()) {
                return false;
            }
        }
        for poly in open {
            self.tables.requirements.push(Requirement { context: self.state.context, poly: poly.clone(), kind, span });
            self.learn(poly);
        }
        true
    }

    fn guards_all_paths(&self) -> bool {
        self.tables.params.fit.as_ref().is_some_and(|fit| fit.guards_all_paths)
    }

    fn check(&mut self, holds: &Value, kind: CheckKind, span: SpanId) {
        if holds.truth.sufficient.as_ref().is_some_and(|polys| self.require(polys, kind, span)) {
            return;
        }
        if holds.truth.when_false == Condition::FALSE {
            return;
        }
        if holds.truth.exact && self.context().exact {
            let failing = self.narrowed(&holds.truth.when_false, true);
            self.tables.requirements.push(Requirement { context: failing, poly: (-1).into(), kind, span });
        } else {
            self.code.push(Inst::Check { holds: holds.operand.clone(), kind, span });
        }
    }

    /// The current context under one more condition.
    fn narrowed(&mut self, condition: &Condition, exact: bool) -> ContextId {
        let Context { counters, condition: before, exact: was_exact } = self.context().clone();
        let context = Context { counters, condition: before.and(condition.clone()), exact: was_exact && exact };
        if context == *self.context() { self.state.context } else { self.tables.contexts.push(context) }
    }
}

/// Two polynomials that are not negative exactly if `poly` fits `ty`.
fn in_type(poly: &Poly, ty: Scalar) -> [Poly; 2] {
    [poly.clone() - ty.least(), -poly.clone() + ty.greatest()]
}
