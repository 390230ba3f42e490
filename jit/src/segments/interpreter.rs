//! Runs the host's code of a tree. It works on single numbers, and leaves all long loops to the leaves.

use super::swaps::Pair;
use super::{Call, LeafId, Node, Segments};
use crate::ir::{Const, For, Inst, LabelId, Location, Operand, Scalar, VarId};
use offload_descriptor::{CaptureId, IndexVec};
use std::collections::BTreeMap;

/// A loop with more iterations stays in its leaf, however few threads that keeps busy.
const MOST_OPENED_TRIPS: i128 = 1 << 16;

/// The data of one call, and the processors that run its leaves.
pub trait Stage {
    type Stop;

    /// What ends a call that the loop as written must run again.
    const FAILED_CHECK: Self::Stop;

    fn length(&self, capture: CaptureId) -> u64;

    fn load(&mut self, from: Location, ty: Scalar) -> Result<Const, Self::Stop>;

    fn store(&mut self, to: Location, value: Const) -> Result<(), Self::Stop>;

    /// `is_repeated`: it lies in a loop of the host's.
    fn run(&mut self, leaf: LeafId, is_repeated: bool) -> Result<(), Self::Stop>;

    /// Whether a leaf would now leave much data to few threads.
    fn is_narrow(&mut self, leaf: LeafId) -> Result<bool, Self::Stop>;

    /// From now on, each of the two captures stands for the memory that the other has stood for.
    fn swap(&mut self, captures: [CaptureId; 2]);

    /// A loop of the host's starts an iteration.
    fn iterate(&mut self) -> Result<(), Self::Stop>;
}

impl Segments {
    pub fn run<S: Stage>(&self, stage: &mut S) -> Result<(), S::Stop> {
        let values = self.tables.vars.iter().map(|var| Const::zero(var.ty)).collect();
        let homes = (0..self.captures).map(CaptureId::new).collect();
        let mut interpreter = Interpreter { segments: self, stage, values, loops: 0, homes, swaps: BTreeMap::new() };
        match interpreter.nodes(&self.control).and_then(|()| interpreter.put_back()) {
            Err(Leave::Call(stop)) => Err(stop),
            Ok(()) => Ok(()),
            Err(Leave::Block(_)) => Err(S::FAILED_CHECK),
        }
    }
}

/// Why the nodes that follow are skipped.
enum Leave<Stop> {
    Block(LabelId),
    Call(Stop),
}

type Flow<S, T = ()> = Result<T, Leave<<S as Stage>::Stop>>;

struct Interpreter<'a, S> {
    segments: &'a Segments,
    stage: &'a mut S,
    values: IndexVec<VarId, Const>,
    /// How many lie around the current node.
    loops: usize,
    /// For each capture, the one whose memory it now stands for.
    homes: IndexVec<CaptureId, CaptureId>,
    /// For each pair that has changed places: the leaf that exchanges their elements, and the values of its inputs.
    swaps: BTreeMap<[CaptureId; 2], (&'a Call<LeafId>, Vec<Const>)>,
}

impl<'a, S: Stage> Interpreter<'a, S> {
    fn nodes(&mut self, nodes: &'a [Node<LeafId>]) -> Flow<S> {
        nodes.iter().try_for_each(|node| self.node(node))
    }

    fn node(&mut self, node: &'a Node<LeafId>) -> Flow<S> {
        match node {
            Node::Do(inst) => self.instruction(inst),
            Node::Call(call) => self.hand_in(call).and_then(|()| self.finish(call)),
            Node::Swap(Pair { captures, lengths }, call) => {
                if lengths.iter().any(|length| self.value(length).bits() != self.value(&lengths[0]).bits()) {
                    return self.hand_in(call).and_then(|()| self.finish(call));
                }
                let inputs = || call.inputs.iter().map(|&(var, _)| self.values[var]).collect();
                self.swaps.entry(*captures).or_insert_with(|| (call, inputs()));
                self.swap(*captures);
                Ok(())
            }
            Node::Either { whole, opened } => {
                self.hand_in(whole)?;
                let is_short =
                    matches!(&**opened, Node::For(repeat, _) if self.counters(repeat).1 <= MOST_OPENED_TRIPS);
                if is_short && self.stage.is_narrow(whole.leaf).map_err(Leave::Call)? {
                    self.node(opened)
                } else {
                    self.finish(whole)
                }
            }
            Node::If { condition, then, otherwise } => {
                self.nodes(if self.value(condition).bits() != 0 { then } else { otherwise })
            }
            Node::For(repeat, body) => {
                let (start, trips) = self.counters(repeat);
                (0..trips).try_for_each(|trip| {
                    let counter = start + if repeat.reversed { trips - 1 - trip } else { trip };
                    self.values[repeat.counter] = Const::integer(self.values[repeat.counter].ty, counter);
                    self.iteration(body)
                })
            }
            Node::Loop(body) => loop {
                self.iteration(body)?;
            },
            Node::Block(label, body) => match self.nodes(body) {
                Err(Leave::Block(target)) if target == *label => Ok(()),
                other => other,
            },
        }
    }

    fn swap(&mut self, [first, second]: [CaptureId; 2]) {
        self.homes.swap(first, second);
        self.stage.swap([first, second]);
    }

    /// Has each capture stand for its own memory again, and moves the elements to match.
    fn put_back(&mut self) -> Flow<S> {
        while let Some((stray, &home)) = self.homes.iter_enumerated().find(|(capture, home)| capture != *home) {
            let swap = self.swaps.iter().find(|(pair, _)| pair.contains(&stray));
            let Some((&pair, (call, inputs))) = swap.map(|(pair, swap)| (pair, swap.clone())) else {
                return Err(Leave::Call(S::FAILED_CHECK));
            };
            // The leaf knows only its own pair, which is pointed at the two memories for this one run.
            let mut detours = Vec::new();
            for (capture, memory) in pair.into_iter().zip([stray, home]) {
                detours.push([capture, self.standing_for(memory)]);
                self.swap(detours[detours.len() - 1]);
            }
            call.inputs.iter().zip(inputs).for_each(|(&(var, _), value)| self.values[var] = value);
            self.hand_in(call).and_then(|()| self.finish(call))?;
            detours.into_iter().rev().for_each(|detour| self.swap(detour));
            self.swap([stray, self.standing_for(stray)]);
        }
        Ok(())
    }

    fn standing_for(&self, memory: CaptureId) -> CaptureId {
        self.homes.position(|&home| home == memory).unwrap_or(memory)
    }

    /// The least value of a loop's counter, and how many it takes.
    fn counters(&self, repeat: &For) -> (i128, i128) {
        let [start, end] = [&repeat.start, &repeat.end].map(|bound| self.value(bound).as_integer());
        (start, end + i128::from(repeat.inclusive) - start)
    }

    fn iteration(&mut self, body: &'a [Node<LeafId>]) -> Flow<S> {
        self.stage.iterate().map_err(Leave::Call)?;
        self.loops += 1;
        let flow = self.nodes(body);
        self.loops -= 1;
        flow
    }

    fn hand_in(&mut self, call: &Call<LeafId>) -> Flow<S> {
        let mut inputs = call.inputs.iter().map(|&(var, capture)| (self.values[var], capture));
        inputs.try_for_each(|(value, capture)| self.stage.store(whole(capture, value.ty), value)).map_err(Leave::Call)
    }

    fn finish(&mut self, call: &Call<LeafId>) -> Flow<S> {
        self.stage.run(call.leaf, self.loops > 0).map_err(Leave::Call)?;
        for &(var, capture) in &call.outputs {
            let ty = self.values[var].ty;
            self.values[var] = self.stage.load(whole(capture, ty), ty).map_err(Leave::Call)?;
        }
        Ok(())
    }

    fn instruction(&mut self, inst: &Inst) -> Flow<S> {
        let failed = Leave::Call(S::FAILED_CHECK);
        match inst {
            Inst::Set { var, op, args, checked, .. } => {
                let (ty, mut values) = (self.values[*var].ty, [self.values[*var]; 3]);
                values.iter_mut().zip(args).for_each(|(value, arg)| *value = self.value(arg));
                self.values[*var] = op.evaluate(&values[..args.len()], ty, *checked).ok_or(failed)?;
            }
            Inst::Load { var, from } => {
                let fetch = self.segments.tables.fetch(from, &|operand| self.value(operand));
                self.values[*var] = fetch.run(|at, ty| self.stage.load(at, ty)).map_err(Leave::Call)?;
            }
            Inst::Store { to, value } => {
                let to = self.segments.tables.locate(to, &|operand| self.value(operand)).ok_or(failed)?;
                self.stage.store(to, self.value(value)).map_err(Leave::Call)?;
            }
            Inst::Check { holds, .. } if self.value(holds).bits() != 0 => {}
            Inst::Break(label) => return Err(Leave::Block(*label)),
            _ => return Err(failed),
        }
        Ok(())
    }

    fn value(&self, operand: &Operand) -> Const {
        match *operand {
            Operand::Const(value) => value,
            Operand::Var(var) => self.values[var],
            Operand::Length(capture) => Const::from_bits(Scalar::U64, self.stage.length(capture)),
            Operand::Param(_) | Operand::Index(..) | Operand::Test(_) => {
                unreachable!("the symbolic pass runs on leaves")
            }
        }
    }
}

/// Of the capture of one variable.
fn whole(capture: CaptureId, ty: Scalar) -> Location {
    Location { capture, byte: 0, capture_bytes: ty.bytes() }
}
