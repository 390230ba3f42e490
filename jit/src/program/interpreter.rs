//! The one interpreter of the host IR. It works out loops, conditions and choices for one call's sizes, and tells an
//! [`Executor`] what is left to do.

use super::{Action, Call, Expr, Figure, Launch, MemoryId, Pieces, Program, Step, Symbol, Values};
use crate::ir::Scalar;
use offload_descriptor::IndexVec;
use std::convert::Infallible;

/// How many iterations of a loop a survey runs, by how many loops lie around it.
const SAMPLES: [i128; 3] = [256, 32, 4];

/// What a device is to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Do(Action),
    Launch(Launch),
    /// Until [`Self::EndStrips`], launches may be held back and cut.
    StartStrips,
    EndStrips,
}

/// Carries out commands, until one of them stops the call.
pub trait Executor {
    type Stop;

    /// Whether it only wants figures, for which some iterations of a long loop are enough.
    const SAMPLES: bool = false;

    /// `times` is one, unless the command stands for those of other iterations too.
    fn obey(&mut self, command: Command, times: f64) -> Result<(), Self::Stop>;

    /// The bits of the scalar at the start of a scratch memory.
    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Self::Stop>;
}

/// A program at one call's sizes, for which its guards hold.
#[derive(Clone, Copy)]
pub struct Interpreter<'a> {
    pub program: &'a Program,
    pub values: &'a Values,
    /// For each memory, what [`Action::Save`] would keep.
    pub saved_bytes: &'a IndexVec<MemoryId, u64>,
}

/// Figures of some host code, for the cost model and for choices. They are exact unless a loop is long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Survey {
    pub launches: f64,
    /// Of all launches together.
    pub work: f64,
    pub threads: f64,
    /// Of the largest launch.
    pub most_points: u64,
    pub most_threads: u64,
    pub saved_bytes: u64,
}

impl Interpreter<'_> {
    pub fn run<E: Executor>(self, executor: &mut E) -> Result<(), E::Stop> {
        self.run_part(&self.program.host, executor)
    }

    pub fn survey(self) -> Survey {
        self.survey_of(&self.program.host, &[])
    }

    /// `steps` lie outside all loops.
    pub(super) fn run_part<E: Executor>(self, steps: &[Step], executor: &mut E) -> Result<(), E::Stop> {
        match Frame::new(self, executor, Vec::new()).steps(steps) {
            Err(Leave::Call(stop)) => Err(stop),
            Ok(()) | Err(Leave::Loop) => Ok(()),
        }
    }

    pub(super) fn survey_of(self, steps: &[Step], loops: &[i128]) -> Survey {
        let mut surveyor = Surveyor { interpreter: self, survey: Survey::default() };
        let _ = Frame::new(self, &mut surveyor, loops.to_vec()).steps(steps);
        surveyor.survey
    }
}

/// Why the steps that follow are skipped.
enum Leave<Stop> {
    Loop,
    Call(Stop),
}

/// The state of one run.
struct Frame<'a, E> {
    interpreter: Interpreter<'a>,
    executor: &'a mut E,
    /// The counters, by depth.
    loops: Vec<i128>,
    /// Of the general code of the innermost choice.
    figures: Survey,
    read_back: u64,
    /// How many loops are being sampled, and how many iterations the current one stands for.
    sampled_loops: usize,
    times: f64,
}

impl<'a, E: Executor> Frame<'a, E> {
    fn new(interpreter: Interpreter<'a>, executor: &'a mut E, loops: Vec<i128>) -> Self {
        Self { interpreter, executor, loops, figures: Survey::default(), read_back: 0, sampled_loops: 0, times: 1.0 }
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), Leave<E::Stop>> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<(), Leave<E::Stop>> {
        match step {
            Step::Do(action) => self.command(Command::Do(*action)),
            Step::Launch(call) => self.command(Command::Launch(self.launch(call))),
            Step::For { depth, first, last, step, body } => {
                let [first, last, step] = [first, last, step].map(|expr| self.index(expr));
                let trips = ((last - first).div_euclid(step) + 1).max(0);
                after_loop(self.repeat(trips, |this, trip| {
                    this.set_counter(*depth, first + trip * step);
                    this.steps(body)
                }))
            }
            Step::Pieces(pieces) => after_loop(self.pieces(pieces)),
            Step::Break => Err(Leave::Loop),
            Step::ReadBack(memory, ty) => {
                self.read_back = self.executor.read_back(*memory, *ty).map_err(Leave::Call)?;
                Ok(())
            }
            Step::If { condition, then, otherwise } => {
                self.steps(if self.index(condition) != 0 { then } else { otherwise })
            }
            Step::Choose { variants, general } => {
                let outer = std::mem::replace(&mut self.figures, self.interpreter.survey_of(general, &self.loops));
                let chosen =
                    variants.iter().find(|variant| self.value(&variant.condition).is_some_and(|holds| holds != 0));
                let outcome = self.steps(chosen.map_or(general, |variant| &variant.body));
                self.figures = outer;
                outcome
            }
            Step::InStrips(body) => {
                self.command(Command::StartStrips)?;
                self.steps(body)?;
                self.command(Command::EndStrips)
            }
        }
    }

    fn pieces(&mut self, pieces: &Pieces) -> Result<(), Leave<E::Stop>> {
        let [mut first, last] = [&pieces.first, &pieces.last].map(|end| self.index(end));
        let [mut length, most_length] = [&pieces.length, &pieces.most_length].map(|length| self.index(length).max(1));
        let piece = |this: &mut Self, start: i128, length: i128| {
            this.set_counter(pieces.depth, start);
            this.set_counter(pieces.depth + 1, last.min(start + length - 1));
            this.steps(&pieces.body)
        };
        while first <= last && length < most_length {
            piece(self, first, length)?;
            first += length;
            length *= Pieces::GROWTH;
        }
        let trips = ((last - first).div_euclid(most_length) + 1).max(0);
        self.repeat(trips, |this, trip| piece(this, first + trip * most_length, most_length))
    }

    /// Calls `iteration` with each number below `trips`, or with a sample that has the first and the last.
    fn repeat(
        &mut self,
        trips: i128,
        mut iteration: impl FnMut(&mut Self, i128) -> Result<(), Leave<E::Stop>>,
    ) -> Result<(), Leave<E::Stop>> {
        if !E::SAMPLES {
            return (0..trips).try_for_each(|trip| iteration(self, trip));
        }
        let samples = trips.min(SAMPLES.get(self.sampled_loops).copied().unwrap_or(2));
        let outer_times = self.times;
        self.times *= trips as f64 / samples.max(1) as f64;
        self.sampled_loops += 1;
        let outcome = (0..samples).try_for_each(|sample| iteration(self, sample * (trips - 1) / (samples - 1).max(1)));
        self.sampled_loops -= 1;
        self.times = outer_times;
        outcome
    }

    fn set_counter(&mut self, depth: u32, value: i128) {
        self.loops.resize(depth as usize, 0);
        self.loops.push(value);
    }

    fn command(&mut self, command: Command) -> Result<(), Leave<E::Stop>> {
        self.executor.obey(command, self.times).map_err(Leave::Call)
    }

    fn launch(&self, Call { kernel, args, threads }: &Call) -> Launch {
        let call = args.iter().map(|arg| self.index(arg) as i64).collect();
        let mut launch = self.interpreter.program.kernels[*kernel].launch(*kernel, call);
        if let Some(threads) = threads {
            launch.block[0] = self.index(threads) as u32;
        }
        launch
    }

    fn index(&self, expr: &Expr) -> i128 {
        self.value(expr).expect("guards bound every index of the host's code")
    }

    fn value(&self, expr: &Expr) -> Option<i128> {
        expr.evaluate(&|symbol| match symbol {
            Symbol::Figure(figure) => Some(self.figures.get(figure)),
            Symbol::ReadBack => Some(self.read_back.into()),
            _ => self.interpreter.values.of_symbol(symbol, &self.loops),
        })
    }
}

fn after_loop<Stop>(outcome: Result<(), Leave<Stop>>) -> Result<(), Leave<Stop>> {
    if let Err(Leave::Loop) = outcome { Ok(()) } else { outcome }
}

impl Survey {
    fn get(&self, figure: Figure) -> i128 {
        let rounded = |estimate: f64| estimate.round() as u64;
        i128::from(match figure {
            Figure::Launches => rounded(self.launches),
            Figure::Work => rounded(self.work),
            Figure::MostPoints => self.most_points,
            Figure::SavedBytes => self.saved_bytes,
        })
    }
}

struct Surveyor<'a> {
    interpreter: Interpreter<'a>,
    survey: Survey,
}

impl Executor for Surveyor<'_> {
    type Stop = Infallible;

    const SAMPLES: bool = true;

    fn obey(&mut self, command: Command, times: f64) -> Result<(), Infallible> {
        let survey = &mut self.survey;
        match command {
            Command::Launch(launch) => {
                survey.launches += times;
                survey.work += times * launch.work as f64;
                survey.threads += times * launch.threads() as f64;
                survey.most_points = survey.most_points.max(launch.points);
                survey.most_threads = survey.most_threads.max(launch.threads());
            }
            Command::Do(Action::Save(memory)) => survey.saved_bytes += self.interpreter.saved_bytes[memory],
            _ => {}
        }
        Ok(())
    }

    fn read_back(&mut self, _: MemoryId, _: Scalar) -> Result<u64, Infallible> {
        Ok(0)
    }
}
