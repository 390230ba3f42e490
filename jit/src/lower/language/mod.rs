//! Lowers Rust's own constructs: types flow upwards from captures and literals, calls are inlined, and
//! aggregates, references and iterators fall apart into numbers.

mod builtins;
mod calls;
mod coercions;
mod columns;
mod control;
pub mod emit;
pub mod expr;
mod folds;
mod holders;
mod independent;
mod invariants;
pub mod loops;
mod matrices;
pub mod memory;
mod memory_order;
mod methods;
mod objects;
mod operators;
mod outers;
mod overflow;
mod ownership;
mod pattern;
mod resolution;
mod results;
mod rows;
mod selections;
mod signatures;
mod stacks;
mod survey;
pub mod value;
mod variables;
mod variants;
mod vectors;

use crate::capture::Capture;
use crate::decline::Decline;
use crate::input::{FunctionId, Nominal, NominalId, Slot, Type, TypedRegion};
use crate::interrupt::Interrupt;
use crate::ir::{ArrayId, BufferId, Inst, Region, VarId};
use offload_descriptor::{CaptureId, Code, IndexVec, LocalId, OuterId, SlotId, SpanId};
use std::collections::{BTreeMap, BTreeSet};
use value::{Number, Place};

/// Far above what a region that compiles in reasonable time has.
const MAX_VARIABLES: usize = 200_000;

/// `most_steps` bounds the expressions that are lowered, and with that the depth of all later recursion.
pub fn lower(
    input: &TypedRegion,
    most_steps: usize,
    interrupt: &Interrupt,
) -> Result<(Region, IndexVec<CaptureId, Capture>), Decline> {
    let mut findings = Findings::default();
    loop {
        let mut lowerer = new_lowerer(input, most_steps, interrupt, findings);
        return match lowerer.whole() {
            Err(Stop::Declined(decline)) if decline.cause.is_about_the_source() => {
                let others = all_blockers(input, most_steps, interrupt, lowerer.findings);
                Err(Decline::of_all([decline.clone()].into_iter().chain(others)).unwrap_or(decline))
            }
            Err(Stop::Declined(decline)) => Err(decline),
            Err(Stop::Blocked) => Err(Decline::bug("a blocked expression outside a survey")),
            Err(Stop::Diverged) => {
                Err(Decline::unsupported("a region that never ends normally", input.region.code.body.span))
            }
            Err(Stop::StartAgain) => {
                findings = lowerer.findings;
                continue;
            }
            Ok(()) => Ok((lowerer.region, lowerer.captures)),
        };
    }
}

fn all_blockers(input: &TypedRegion, most_steps: usize, interrupt: &Interrupt, mut findings: Findings) -> Vec<Decline> {
    loop {
        let mut lowerer = new_lowerer(input, most_steps, interrupt, findings);
        lowerer.survey = Some(survey::Survey::default());
        if !matches!(lowerer.body(), Err(Stop::StartAgain)) {
            return lowerer.survey.map(|survey| survey.blockers).unwrap_or_default();
        }
        findings = lowerer.findings;
    }
}

fn new_lowerer<'a>(
    input: &'a TypedRegion,
    most_steps: usize,
    interrupt: &'a Interrupt,
    findings: Findings,
) -> Lowerer<'a> {
    let syntax = &input.region;
    Lowerer {
        findings,
        input,
        interrupt,
        steps_left: most_steps,
        region: Region { options: syntax.options.clone(), ..Region::default() },
        captures: IndexVec::new(),
        code: Vec::new(),
        frame: Frame::new(None, &syntax.code),
        calls: Vec::new(),
        nest: Vec::new(),
        exits: Vec::new(),
        outers: BTreeMap::new(),
        holders: IndexVec::new(),
        invariants: invariants::Invariants::default(),
        arrays: BTreeMap::new(),
        matrices: BTreeMap::new(),
        wide_variables: BTreeSet::new(),
        repointings: 0,
        selections: selections::Selections::default(),
        span: syntax.code.body.span,
        survey: None,
    }
}

/// What one try of the lowering learns too late, and so leaves for the next.
#[derive(Default)]
struct Findings {
    /// The variables whose `Vec`s grow and shrink freely, with the type of an element.
    stacks: BTreeMap<stacks::Binding, Type>,
    pushed_twice: Vec<vectors::Pushed>,
}

/// Why an expression has no value.
pub enum Stop {
    Declined(Decline),
    /// It jumps or panics on every path. The innermost branch or loop absorbs this.
    Diverged,
    /// A variable has turned out to need another kind of place, which is noted for the next try.
    StartAgain,
    /// In a survey: it has been declined, or needs something that has.
    Blocked,
}

impl From<Decline> for Stop {
    fn from(decline: Decline) -> Self {
        Self::Declined(decline)
    }
}

pub type Result<T, Error = Stop> = std::result::Result<T, Error>;

/// The variables of the region, or of one call of a function.
#[derive(Clone, Debug)]
pub struct Frame {
    function: Option<FunctionId>,
    /// `None` until the first assignment shows the shape of a `let` without a value.
    locals: IndexVec<LocalId, Option<Place>>,
}

impl Frame {
    fn new(function: Option<FunctionId>, code: &Code) -> Self {
        Self { function, locals: code.locals.iter().map(|_| None).collect() }
    }
}

/// One construct around the code being written.
#[derive(Clone, Debug)]
pub enum Nest {
    /// A loop that runs this code for each item of the range, and its item now.
    Counted(loops::Range, Number),
    /// A loop of unknown length.
    Repeated,
    /// Code that may be skipped.
    Conditional,
}

pub struct Lowerer<'a> {
    input: &'a TypedRegion,
    interrupt: &'a Interrupt,
    steps_left: usize,
    region: Region,
    captures: IndexVec<CaptureId, Capture>,
    /// The list of instructions being written.
    code: Vec<Inst>,
    frame: Frame,
    /// The functions being inlined, outermost first.
    calls: Vec<FunctionId>,
    nest: Vec<Nest>,
    exits: Vec<control::Exit>,
    outers: BTreeMap<OuterId, Place>,
    holders: IndexVec<holders::HolderId, holders::Holder>,
    findings: Findings,
    invariants: invariants::Invariants,
    /// By buffer and byte offset.
    arrays: BTreeMap<(BufferId, u64), ArrayId>,
    /// Each `Matrix` that the region indexes, by the buffer of its elements.
    matrices: BTreeMap<BufferId, matrices::Parts>,
    /// The variables whose numbers are [`Number::is_wide`].
    wide_variables: BTreeSet<VarId>,
    /// How many assignments to variables that hold references have been lowered.
    repointings: usize,
    selections: selections::Selections,
    /// Of the expression being lowered; inside a function, of the region's call.
    span: SpanId,
    survey: Option<survey::Survey>,
}

impl<'a> Lowerer<'a> {
    fn whole(&mut self) -> Result<()> {
        self.body()?;
        self.finish_vectors()?;
        self.finish_owners()?;
        self.finish_matrices()?;
        independent::add_claims(self);
        self.region.body = [std::mem::take(&mut self.invariants.prologue), std::mem::take(&mut self.code)].concat();
        self.finish_captures()
    }

    fn body(&mut self) -> Result<()> {
        let syntax = &self.input.region;
        self.prepare_outers()?;
        let body = |this: &mut Self| {
            let value = this.value(&syntax.code.body)?;
            if let Some(result) = syntax.result {
                this.note_assignment(result)?;
                this.outer(result).and_then(|place| this.assign(&place, value))?;
            }
            Ok(value::Value::UNIT)
        };
        match syntax.way_out {
            Some(way_out) => self.exit(Some(way_out), |this, _| body(this)).map(drop),
            None => body(self).map(drop),
        }
    }

    pub fn unsupported<T>(&self, what: impl Into<String>) -> Result<T> {
        let mut what = what.into();
        if let Some(&function) = self.calls.last() {
            let end = crate::decline::split_remedy(&what).0.len();
            what.insert_str(end, &format!(" (in `{}`)", self.input.functions[function].name));
        }
        Err(Decline::unsupported(what, self.span).into())
    }

    pub fn nominal(&self, id: NominalId) -> &'a Nominal {
        &self.input.nominals[id]
    }

    /// The full name of a type that regions know nothing else of.
    pub fn name_of(&self, ty: &Type) -> &'a str {
        let Type::Record(record) = ty else { return "" };
        record.kind.nominal().map_or("", |nominal| &self.nominal(nominal).name)
    }

    pub fn may_reassociate(&self) -> bool {
        self.region.options.reassociate
    }

    /// Adds instructions that [`Self::apart`] or its kin wrote.
    pub fn append(&mut self, code: Vec<Inst>) {
        self.code.extend(code);
    }

    pub fn is_outside_loops(&self) -> bool {
        self.nest.iter().all(|nest| matches!(nest, Nest::Conditional))
    }

    /// Notes that `number` never exceeds `bound`.
    pub fn note_upper_bound(&mut self, number: &Number, bound: Number) {
        self.invariants.note_upper_bound(number, bound);
    }

    /// Lowers code that stands in one more construct.
    fn within<T>(&mut self, nest: Nest, lower: impl FnOnce(&mut Self) -> T) -> T {
        let around = self.selections.first_of_iteration;
        if !matches!(nest, Nest::Conditional) {
            self.selections.first_of_iteration = Some(self.region.buffers.next_idx());
        }
        self.nest.push(nest);
        let result = lower(self);
        self.nest.pop();
        self.selections.first_of_iteration = around;
        result
    }

    fn within_limits(&mut self) -> Result<()> {
        self.interrupt.check()?;
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.steps_left == 0 || self.region.vars.len() > MAX_VARIABLES {
            return Err(Decline::limit("operations", MAX_VARIABLES).into());
        }
        Ok(())
    }

    /// The code of the current frame, its slots, and where its outers start.
    fn source(&self) -> (&'a Code, &'a IndexVec<SlotId, Slot>, usize) {
        self.source_of(&self.frame)
    }

    fn source_of(&self, frame: &Frame) -> (&'a Code, &'a IndexVec<SlotId, Slot>, usize) {
        match frame.function.and_then(|function| self.input.functions[function].body.as_ref().ok()) {
            Some(body) => (&body.syntax.code, &body.slots, body.first_outer),
            None => (&self.input.region.code, &self.input.slots, 0),
        }
    }

    fn slot(&self, slot: SlotId) -> &'a Slot {
        &self.source().1[slot]
    }

    pub fn slot_type(&self, slot: SlotId) -> Result<&'a Type> {
        if let Slot::Type(ty) = self.slot(slot) { Ok(ty) } else { Err(Decline::bug("a slot holds no type").into()) }
    }

    /// The instructions that `write` emits, apart from the current ones, and its result unless it diverges.
    pub fn apart<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Vec<Inst>, Option<T>)> {
        let (outer, span) = (std::mem::take(&mut self.code), self.span);
        let result = write(self);
        let inner = std::mem::replace(&mut self.code, outer);
        self.span = span;
        match result {
            Ok(value) => Ok((inner, Some(value))),
            Err(Stop::Diverged) => Ok((inner, None)),
            Err(declined) => Err(declined),
        }
    }

    /// As [`Self::apart`], for the body of a construct.
    pub fn nested<T>(
        &mut self,
        nest: Nest,
        write: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Vec<Inst>, Option<T>)> {
        self.within(nest, |this| this.apart(write))
    }
}
