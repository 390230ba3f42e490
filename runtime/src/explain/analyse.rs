//! Compiles a region for a report, and puts the outcome into public terms.

use std::sync::Arc;

use offload_descriptor::{Code, SpanId};
use offload_jit::program::{self, Loop, Rows, Uncounted};
use offload_jit::{Program, TargetInfo, TypedRegion};
use parking_lot::Mutex;

use super::{Access, Axis, Dependence, Explanation, Kernel, Suggestion, Transfer, refusals, trials};
use crate::backend::Backend;
use crate::bind::{Bound, Data};
use crate::compiler::Input;
use crate::plan::Plans;
use crate::prepared::Prepared;
use crate::reason::Reason;
use crate::region::Region;
use crate::settings::{Config, Target};
use crate::{cpu, on_gpu};

/// With fewer operations for each byte that it copies, a call waits mostly for the bus.
const OPERATIONS_PER_BYTE: u64 = 16;

pub(super) fn call(region: &Region, bound: &Bound) -> Explanation {
    let mut analysis =
        Analysis { region, unnamed_loops: Vec::new(), found: Explanation::empty(region.site.locate(None)) };
    match analysis.fill(bound) {
        Ok(()) => analysis.found,
        Err(reason) => refusals::with_refusal(analysis.found, region.site, &reason),
    }
}

/// A program with its summary, and its source with the region's names.
pub(super) fn compile(input: &Input, target: &TargetInfo) -> Result<(Program, String), Reason> {
    let source = Arc::new(Mutex::new(String::new()));
    let kept = Arc::clone(&source);
    let keep_source = move |name: &str, text: String| {
        if name.ends_with(".cu") {
            *kept.lock() = text;
        }
    };
    let program = input.compile(target, Some(keep_source))??;
    Ok((program, std::mem::take(&mut source.lock())))
}

struct Analysis<'a> {
    region: &'a Region,
    found: Explanation,
    unnamed_loops: Vec<Option<SpanId>>,
}

impl Analysis<'_> {
    fn fill(&mut self, bound: &Bound) -> Result<(), Reason> {
        let (region, units) = (self.region, self.region.usual_units());
        let programs = units.iter().map(|unit| self.add_program(&unit.input)).collect::<Result<Vec<_>, _>>()?;
        if !programs.iter().any(Program::is_parallel) {
            return Err(Reason::NotParallel);
        }
        if matches!(Config::current().target, Target::Auto | Target::Cpu) {
            for unit in &units {
                let (program, _) = compile(&unit.input, cpu::Machine::get().target())?;
                self.found.cpu_kernels.extend(self.kernels(&program));
            }
        }
        // What the leaves of a tree do is known only as it runs.
        if units[0].input.leaf.is_some() {
            return Ok(());
        }
        self.add_plan(&programs[0], bound)?;
        let bytes: u64 = self.found.transfers.iter().map(|each| each.bytes_to_device + each.bytes_to_host).sum();
        if region.has_residents.get() != Some(true)
            && Config::current().target != Target::Cpu
            && region.estimate.operations(bound).likely / OPERATIONS_PER_BYTE < bytes
        {
            self.found.suggestions.push(Suggestion::Resident);
        }
        Ok(())
    }

    fn add_program(&mut self, input: &Input) -> Result<Program, Reason> {
        let (site, (program, source)) = (self.region.site, compile(input, &on_gpu::common_limits())?);
        let unnamed = program.summary.loops.iter().filter(|own| !is_the_users(&own.name, &input.typed));
        self.unnamed_loops.extend(unnamed.map(|own| own.span));
        self.found.cuda_source += &source;
        self.found.kernels.extend(self.kernels(&program));
        for found in &program.summary.dependences {
            self.found.dependences.push(self.dependence(found));
            if found.may_be_a_sum {
                self.suggest(Suggestion::Reassociate(self.users_name(&found.array)), || {
                    trials::reassociating_helps(input, found)
                });
            }
            if let Some(span) = found.counter.span.filter(|_| found.holds_back && !found.is_certain) {
                self.suggest(Suggestion::Independent(site.locate(Some(span))), || {
                    trials::independence_helps(input, span)
                });
            }
        }
        for &(span, cause) in &program.summary.uncounted_loops {
            let suggestion = match cause {
                Uncounted::Condition => Suggestion::CountedLoop,
                Uncounted::Bounds => Suggestion::ComputedBounds,
                Uncounted::EarlyExit => Suggestion::EarlyExit,
            };
            self.suggest(suggestion(site.locate(Some(span))), || true);
        }
        Ok(program)
    }

    fn suggest(&mut self, suggestion: Suggestion, helps: impl FnOnce() -> bool) {
        if !self.found.suggestions.contains(&suggestion) && helps() {
            self.found.suggestions.push(suggestion);
        }
    }

    /// Fails as the call would on its guards.
    fn add_plan(&mut self, program: &Program, bound: &Bound) -> Result<(), Reason> {
        let plans = Plans::default();
        let call = Prepared::new(program, &plans, Data::Whole(bound))?;
        let bytes = |copies: &[Rows]| copies.iter().map(|rows| rows.width * rows.count).sum();
        let named = program.summary.memory_names.iter().map(|(&memory, name)| (name, &call.plan.allocations[memory]));
        let transfers = named.map(|(name, allocation)| Transfer {
            array: name.clone(),
            bytes_to_device: bytes(&allocation.copy_in),
            bytes_to_host: bytes(&allocation.copy_out),
        });
        self.found.transfers = transfers.collect();
        let load = call.plan.thread_load(program, 1);
        let share = load.shared() / (load.shared() + load.alone);
        self.found.parallel_percent = share.is_finite().then_some((100.0 * share).round() as u8);
        Ok(())
    }

    fn kernels(&self, program: &Program) -> Vec<Kernel> {
        let kernel = |(summary, sizes): (&program::KernelSummary, &program::Kernel)| {
            let program::KernelSummary { host_loops, axes, spans, in_registers, in_shared_memory, reduced } =
                summary.clone();
            let [in_registers, in_shared_memory, reduced] = [in_registers, in_shared_memory, reduced]
                .map(|names| names.into_iter().filter(|name| is_the_users(name, &self.region.typed)).collect());
            let axes = axes.iter().zip(&sizes.tile).zip(sizes.block);
            let axes = axes.map(|((loops, &tile), threads)| Axis { loops: self.names(loops), tile, threads }).collect();
            let mut lines: Vec<u32> = spans.into_iter().map(|span| self.region.site.locate(Some(span)).line).collect();
            lines.sort_unstable();
            lines.dedup();
            Kernel { host_loops: self.names(&host_loops), axes, in_registers, in_shared_memory, reduced, lines }
        };
        program.summary.kernels.iter().zip(&program.kernels).map(kernel).collect()
    }

    fn dependence(&self, found: &program::Dependence) -> Dependence {
        let program::Dependence { counter, array, earlier, later, is_certain, holds_back, spares_the_rest, .. } =
            found.clone();
        let [earlier, later] = [earlier, later].map(|program::Instance { span, writes, iteration }| Access {
            location: self.region.site.locate(Some(span)),
            writes,
            iteration: iteration.iter().map(|(own, value)| (self.name(own), *value)).collect(),
        });
        let array = self.users_name(&array);
        Dependence { counter: self.name(&counter), array, earlier, later, is_certain, holds_back, spares_the_rest }
    }

    /// Empty for a variable of the compiler's own, such as the state of a `fold`.
    fn users_name(&self, name: &str) -> String {
        if is_the_users(name, &self.region.typed) { name.into() } else { String::new() }
    }

    fn names(&self, loops: &[Loop]) -> Vec<String> {
        let mut names: Vec<String> = loops.iter().map(|own| self.name(own)).collect();
        names.dedup();
        names
    }

    /// A loop goes by its place unless the user has named its counter. The column tells those of one line apart.
    fn name(&self, own: &Loop) -> String {
        if is_the_users(&own.name, &self.region.typed) {
            return own.name.clone();
        }
        let place = self.region.site.locate(own.span);
        let shares_the_line = |other: &Option<SpanId>| {
            let other = self.region.site.locate(*other);
            other.line == place.line && other != place
        };
        match place.column.filter(|_| self.unnamed_loops.iter().any(shares_the_line)) {
            Some(column) => format!("line {}, column {column}", place.line),
            None => format!("line {}", place.line),
        }
    }
}

/// Whether a name, or the variable whose field it is, stands in the user's code.
fn is_the_users<'a>(name: &'a str, typed: &'a TypedRegion) -> bool {
    let of_functions = typed.functions.iter().filter_map(|function| Some(&function.body.as_ref().ok()?.syntax.code));
    let root = |name: &'a str| name.split('.').next().unwrap_or_default();
    let names = |code: &'a Code| code.locals.iter().chain(code.outers.iter().map(|outer| &outer.name));
    of_functions.chain([&typed.region.code]).flat_map(names).any(|own| root(own) == root(name))
}
