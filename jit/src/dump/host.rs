//! The host IR as text.

use super::stages::named;
use crate::host::Host;
use crate::mapped::Mapped;
use crate::program::{Action, Call, Expr, MemoryId, Pieces, Step, Symbol};
use crate::scop::Scop;
use crate::text::{Lines, list};

pub fn host(scop: &Scop<'_>, mapped: &Mapped, host: &Host) -> String {
    let mut printer = Printer { scop, mapped, host, lines: Lines::default() };
    printer.steps(&host.steps);
    printer.lines.finish()
}

struct Printer<'a> {
    scop: &'a Scop<'a>,
    mapped: &'a Mapped,
    host: &'a Host,
    lines: Lines,
}

impl Printer<'_> {
    fn steps(&mut self, steps: &[Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Do(action) => self.lines.line(self.action(*action)),
            Step::Launch(call) => self.lines.line(self.launch(call)),
            Step::For { depth, first, last, step, body } => {
                let by = if *step == Expr::Const(1) { String::new() } else { format!(" by {}", self.expr(step)) };
                self.block(
                    format!("for {} in {} ..= {}{by}", Symbol::Loop(*depth), self.expr(first), self.expr(last)),
                    body,
                );
            }
            Step::Pieces(pieces) => {
                let [start, end] = Pieces::ends(pieces.depth);
                let [first, last, length, most] =
                    [&pieces.first, &pieces.last, &pieces.length, &pieces.most_length].map(|expr| self.expr(expr));
                let growth = if length == most { String::new() } else { format!(", growing to {most}") };
                self.block(
                    format!("for {start} ..= {end} in {first} ..= {last} in pieces of {length}{growth}"),
                    &pieces.body,
                );
            }
            Step::Break => self.lines.line("break"),
            Step::ReadBack(memory, _) => self.lines.line(format!("read back {}", self.memory(*memory))),
            Step::If { condition, then, otherwise } => {
                self.lines.open(format!("if {}", self.expr(condition)));
                self.steps(then);
                if !otherwise.is_empty() {
                    self.lines.otherwise();
                    self.steps(otherwise);
                }
                self.lines.close();
            }
            Step::Choose { variants, general } => {
                self.lines.open("choose");
                for variant in variants {
                    self.block(format!("when {}", self.expr(&variant.condition)), &variant.body);
                }
                self.block("in general".into(), general);
                self.lines.close();
            }
            Step::InStrips(body) => self.block("in strips".into(), body),
        }
    }

    fn block(&mut self, head: String, body: &[Step]) {
        self.lines.open(head);
        self.steps(body);
        self.lines.close();
    }

    fn action(&self, action: Action) -> String {
        match action {
            Action::Allocate(memory) => format!("allocate {}", self.memory(memory)),
            Action::CopyIn(memory) => format!("copy in {}", self.memory(memory)),
            Action::Save(memory) => format!("save {}", self.memory(memory)),
            Action::Journal(memory) => format!("keep a journal of {}", self.memory(memory)),
            Action::PollFlag => "poll the flag".into(),
            Action::ReadFlag => "read the flag".into(),
            Action::CopyOut(memory) => format!("copy out {}", self.memory(memory)),
        }
    }

    fn launch(&self, Call { kernel, args, threads }: &Call) -> String {
        let threads = threads.as_ref().map_or(String::new(), |threads| format!(" with {} threads", self.expr(threads)));
        format!("launch {}({}){threads}", self.host.kernels[*kernel].name, list(args.iter().map(|arg| self.expr(arg))))
    }

    fn memory(&self, memory: MemoryId) -> String {
        let region = &self.scop.region;
        match self.mapped.homes.of.iter().find(|(_, home)| home.memory() == Some(memory)) {
            Some((&array, _)) => region.buffers[region.arrays[array].buffer].name.clone(),
            None => format!("scratch {}", memory.raw()),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        named(self.scop, &expr.to_string())
    }
}
