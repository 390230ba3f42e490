//! What is sure of the values that the host passes to each kernel, over all its launches.

use crate::blocking::Blocking;
use crate::facts::Facts;
use crate::isl::Code;
use crate::mapped::Mapped;
use crate::program::{Binary, Expr, KernelId, Symbol};
use crate::scop::Scop;
use std::collections::BTreeMap;

pub struct Calls<'a> {
    scop: &'a Scop<'a>,
    mapped: &'a Mapped,
    /// Whether the runtime may cut any launch along its last axis, at any point.
    has_windows: bool,
    of_kernels: BTreeMap<KernelId, Vec<Facts>>,
}

impl<'a> Calls<'a> {
    pub fn new(scop: &'a Scop<'a>, mapped: &'a Mapped, has_windows: bool) -> Self {
        let mut calls = Self { scop, mapped, has_windows, of_kernels: BTreeMap::new() };
        for section in &mapped.sections {
            calls.follow(&section.host.code, &mut Vec::new());
        }
        calls
    }

    /// In the order of the call. Empty if the kernel is never launched.
    pub fn of(&self, kernel: KernelId) -> &[Facts] {
        self.of_kernels.get(&kernel).map_or(&[], Vec::as_slice)
    }

    /// Of the counter of a loop that lies in no other.
    pub fn of_counter(&self, first: &Expr, condition: &Expr) -> Facts {
        self.counter(first, condition, 1, &[])
    }

    /// `loops`: the counters around the code, by depth.
    fn follow(&mut self, code: &[Code], loops: &mut Vec<Facts>) {
        for node in code {
            match node {
                Code::For { depth, first, condition, step, body } => {
                    loops.resize(*depth as usize, Facts::UNKNOWN);
                    loops.push(self.counter(first, condition, *step, loops));
                    self.follow(body, loops);
                }
                Code::If { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|body| self.follow(body, loops))
                }
                Code::Call { callee, args } => {
                    let args = args.iter().map(|arg| facts(self.scop, arg, loops)).collect();
                    self.call(KernelId::new(*callee), args);
                }
            }
        }
    }

    fn counter(&self, first: &Expr, condition: &Expr, step: i128, loops: &[Facts]) -> Facts {
        let Expr::Binary(Binary::Le | Binary::Lt, _, bound) = condition else { return Facts::UNKNOWN };
        from_to(facts(self.scop, first, loops), facts(self.scop, bound, loops), step)
    }

    fn call(&mut self, id: KernelId, mut args: Vec<Facts>) {
        let kernel = &self.mapped.kernels[id].kernel;
        let Some(group) = self.mapped.groups.get(&id) else {
            if let Some(axis) = kernel.axes.len().checked_sub(1).filter(|_| kernel.may_end_early) {
                let [first, last] = [args[2 * axis], args[2 * axis + 1]];
                args[2 * axis..][..2].copy_from_slice(&piece([first, last], kernel.axes[axis].tile));
            }
            return self.add(id, args);
        };
        let host = args.split_off(2 * kernel.axes.len());
        for member in &group.members {
            let mut args: Vec<Facts> = member.ranges.iter().map(|end| facts(self.scop, end, &host)).collect();
            let range = group.range.each_ref().map(|end| facts(self.scop, end, &host));
            let tile = self.mapped.kernels[member.kernel].kernel.axes[member.axis].tile;
            args[2 * member.axis..][..2].copy_from_slice(&piece(range, tile));
            self.add(member.kernel, [args, host.clone()].concat());
        }
    }

    fn add(&mut self, id: KernelId, mut args: Vec<Facts>) {
        if let Some(axis) = self.mapped.kernels[id].kernel.axes.len().checked_sub(1).filter(|_| self.has_windows) {
            let ends = piece([args[2 * axis], args[2 * axis + 1]], 1);
            args[2 * axis..][..2].copy_from_slice(&ends);
        }
        let known = self.of_kernels.entry(id).or_insert_with(|| args.clone());
        known.iter_mut().zip(args).for_each(|(known, arg)| *known = known.or(arg));
    }
}

/// Of an index of the host's. `loops` are for `Symbol::Loop` or `Symbol::Host`, whichever it has.
pub fn facts(scop: &Scop<'_>, expr: &Expr, loops: &[Facts]) -> Facts {
    let found = Facts::of(expr, &|symbol| match symbol {
        Symbol::Param(param) => scop.tables.params.facts(param),
        Symbol::Loop(depth) | Symbol::Host(depth) => loops.get(depth as usize).copied().unwrap_or(Facts::UNKNOWN),
        _ => Facts::UNKNOWN,
    });
    // Guards keep it within 64 bits.
    Facts { range: found.range.meet(Facts::UNKNOWN.range), ..found }
}

/// Of the first step of each strip of a blocked loop.
pub fn strips(scop: &Scop<'_>, blocking: &Blocking) -> Facts {
    aligned(scop, blocking, &blocking.steps)
}

/// Of the first position of each tile of its panels. The range has the last position too.
pub fn tiles_of_panels(scop: &Scop<'_>, blocking: &Blocking) -> Facts {
    aligned(scop, blocking, &blocking.positions)
}

fn aligned(scop: &Scop<'_>, blocking: &Blocking, [first, last]: &[Expr; 2]) -> Facts {
    from_to(facts(scop, &blocking.aligned(first), &[]), facts(scop, last, &[]), blocking.length.into())
}

/// Of a value that goes from `first` towards `last` in these steps.
pub fn from_to(first: Facts, last: Facts, step: i128) -> Facts {
    Facts {
        zeros: first.or(Facts::exactly(step)).zeros,
        ..Facts::between(first.range.low, last.range.high.max(first.range.low))
    }
}

/// The ends of a piece of a range that is cut between tiles.
fn piece([first, last]: [Facts; 2], tile: u32) -> [Facts; 2] {
    [from_to(first, last, tile.into()), from_to(first, last, 1).or(last)]
}
