//! What a program does for one call's sizes. The latest few plans are kept, since calls tend to repeat.

use std::borrow::Cow;
use std::sync::Arc;

use offload_descriptor::IndexVec;
use offload_jit::program::{Allocation, Command, Executor, Interpreter, Memory, MemoryId, Survey, ThreadLoad, Values};
use offload_jit::{Program, Scalar};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use crate::bind::Data;
use crate::reason::Reason;
use crate::task;

const MAX_PLANS: usize = 4;
/// The commands of a call with more launches are worked out again as they are obeyed.
const MAX_KEPT_LAUNCHES: usize = 64;
/// A call is narrow with fewer threads than this, if each has at least so many bytes.
const NARROW_THREADS: f64 = 64.0;
const NARROW_BYTES_PER_THREAD: f64 = 1024.0;
/// The threads would all run at once, where the host starts one leaf after another. A start costs as much as these bytes.
const BYTES_WORTH_A_START: f64 = 256.0;

/// Made only where the guards hold. It serves calls whose floats differ, so it leaves parameters to each call.
#[derive(Debug)]
pub(crate) struct Plan {
    values: Values,
    /// With their floats.
    first_values: Values,
    pub(crate) allocations: IndexVec<MemoryId, Allocation>,
    saved_bytes: IndexVec<MemoryId, u64>,
    pub(crate) survey: Survey,
    /// Estimated, of all kernels together.
    pub(crate) operations: u64,
    /// To the device and back, if none of it is there yet.
    pub(crate) copied_bytes: u64,
    kept: Option<Kept>,
    thread_load: OnceCell<ThreadLoad>,
}

/// All commands of a short call.
#[derive(Debug, Default)]
struct Kept {
    commands: Vec<Command>,
    launches: usize,
}

impl Executor for Kept {
    type Stop = ();

    fn obey(&mut self, command: Command, _: f64) -> Result<(), ()> {
        self.launches += usize::from(matches!(command, Command::Launch(_)));
        self.commands.push(command);
        if self.launches <= MAX_KEPT_LAUNCHES { Ok(()) } else { Err(()) }
    }

    /// What follows depends on the data.
    fn read_back(&mut self, _: MemoryId, _: Scalar) -> Result<u64, ()> {
        Err(())
    }
}

/// Carries out the commands of one call.
pub(crate) trait Device {
    fn obey(&mut self, command: &Command) -> Result<(), Reason>;

    /// See [`Executor::read_back`].
    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason>;
}

struct Forward<'a, D>(&'a mut D);

impl<D: Device> Executor for Forward<'_, D> {
    type Stop = Reason;

    fn obey(&mut self, command: Command, _: f64) -> Result<(), Reason> {
        self.0.obey(&command)
    }

    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason> {
        self.0.read_back(memory, ty)
    }
}

impl Plan {
    fn new(program: &Program, first_values: Values, data: Data) -> Result<Self, Reason> {
        let values = first_values.without_floats(&program.params);
        if let Some(guard) = program.failed_guard(&values) {
            return Err(Reason::Guard(guard.objection.clone(), guard.span));
        }
        let allocations = program.memories.iter().map(|memory| memory.allocation(&values));
        let allocations: IndexVec<MemoryId, Allocation> =
            allocations.collect::<Option<_>>().ok_or(Reason::TOO_LARGE)?;
        let saved_bytes = program.memories.iter().zip(&allocations).map(|(memory, allocation)| match *memory {
            Memory::Capture { capture, .. }
                if data.whole().is_some_and(|bound| bound.may_be_written_in_place(capture)) =>
            {
                allocation.copy_out.iter().map(|rows| rows.width * rows.count).sum()
            }
            _ => 0,
        });
        let saved_bytes = saved_bytes.collect();

        let interpreter = Interpreter { program, values: &values, saved_bytes: &saved_bytes };
        let survey = interpreter.survey();
        let mut kept = Kept::default();
        let is_short = survey.launches <= MAX_KEPT_LAUNCHES as f64 && interpreter.run(&mut kept).is_ok();
        let kept = is_short.then_some(kept);
        let operations = program.kernels.iter().map(|kernel| {
            values.evaluate(&kernel.operations).and_then(|count| u64::try_from(count).ok()).unwrap_or(u64::MAX)
        });
        let operations = operations.fold(0, u64::saturating_add);
        let copies = allocations.iter().flat_map(|allocation| allocation.copy_in.iter().chain(&allocation.copy_out));
        let copied_bytes = copies.map(|rows| rows.width * rows.count).sum();
        Ok(Self {
            values,
            first_values,
            allocations,
            saved_bytes,
            survey,
            operations,
            copied_bytes,
            kept,
            thread_load: OnceCell::new(),
        })
    }

    fn interpreter<'a>(&'a self, program: &'a Program) -> Interpreter<'a> {
        Interpreter { program, values: &self.values, saved_bytes: &self.saved_bytes }
    }

    /// See [`Interpreter::thread_load`]. A plan belongs to one device, so the answer is kept.
    pub(crate) fn thread_load(&self, program: &Program, threads_at_once: u64) -> ThreadLoad {
        *self.thread_load.get_or_init(|| self.interpreter(program).thread_load(threads_at_once))
    }

    /// Whether the call leaves much data to so few threads that its inner loops had better be shared out.
    pub(crate) fn is_narrow(&self, program: &Program, threads_at_once: u64) -> bool {
        let is_capture = |(memory, _): &(&Memory, &Allocation)| matches!(memory, Memory::Capture { .. });
        let captures = program.memories.iter().zip(&self.allocations).filter(is_capture);
        let bytes: u64 = captures.map(|(_, allocation)| allocation.bytes.end - allocation.bytes.start).sum();
        let width = self.thread_load(program, threads_at_once).width();
        width < NARROW_THREADS && bytes as f64 >= width * NARROW_BYTES_PER_THREAD.max(width * BYTES_WORTH_A_START)
    }

    /// Hands each command to the device, until one fails.
    #[inline(always)]
    pub(crate) fn run(&self, program: &Program, device: &mut impl Device) -> Result<(), Reason> {
        let Some(kept) = &self.kept else { return self.interpreter(program).run(&mut Forward(device)) };
        for command in &kept.commands {
            device.obey(command)?;
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Plans {
    /// The first that served a second call. It is kept for good, so that such calls take no lock.
    pinned: OnceCell<Arc<Plan>>,
    /// Newest first.
    latest: Mutex<Vec<Arc<Plan>>>,
}

impl Plans {
    /// The parameters of a call, and its plan.
    #[inline(always)]
    pub(crate) fn get(&self, program: &Program, data: Data) -> Result<(Cow<'_, Values>, Cow<'_, Arc<Plan>>), Reason> {
        if let Some(plan) = self.pinned.get() {
            let values = match plan.first_values.first_change(&program.params, &data) {
                None => Some(Cow::Borrowed(&plan.first_values)),
                Some(param) if program.params[param].ty.is_float() => {
                    let values = plan.first_values.updated(param, &program.params, &data);
                    values.filter(|values| plan.values.agree_with(values)).map(Cow::Owned)
                }
                Some(_) => None,
            };
            if let Some(values) = values {
                data.check_reads()?;
                return Ok((values, Cow::Borrowed(plan)));
            }
        }
        let (values, plan) = self.among_the_latest(program, data)?;
        Ok((Cow::Owned(values), Cow::Owned(plan)))
    }

    fn among_the_latest(&self, program: &Program, data: Data) -> Result<(Values, Arc<Plan>), Reason> {
        let newest = self.latest.lock().first().cloned();
        let values = match newest.as_ref().map(|plan| &plan.first_values) {
            Some(earlier) => match earlier.first_change(&program.params, &data) {
                Some(param) => earlier.updated(param, &program.params, &data),
                None => Some(earlier.clone()),
            },
            None => Values::new(&program.params, &data),
        };
        let values = values.ok_or(Reason::TOO_LARGE)?;
        data.check_reads()?;
        let fits = |plan: &Arc<Plan>| plan.values.agree_with(&values);
        let plan = match newest.filter(fits).or_else(|| self.latest.lock().iter().find(|plan| fits(plan)).cloned()) {
            Some(plan) => {
                self.pinned.get_or_init(|| Arc::clone(&plan));
                plan
            }
            None => self.add(program, &values, data)?,
        };
        Ok((values, plan))
    }

    #[cold]
    fn add(&self, program: &Program, values: &Values, data: Data) -> Result<Arc<Plan>, Reason> {
        let plan = Arc::new(task::in_place(|| Plan::new(program, values.clone(), data))??);
        let mut plans = self.latest.lock();
        plans.truncate(MAX_PLANS - 1);
        plans.insert(0, Arc::clone(&plan));
        Ok(plan)
    }
}
