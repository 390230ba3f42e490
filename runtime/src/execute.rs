//! One call on any target: the commands of its plan, and then the commit, which cannot fail.
//!
//! After an error, the loop as written must give what it would have given anyway.

use offload_jit::Program;
use offload_jit::program::{Argument, Launch, MemoryId, Values};

use crate::bind::Bound;
pub(crate) use crate::driver::Args;
use crate::plan::Device;
use crate::prepared::Prepared;
use crate::reason::Reason;

/// A target's state during one call.
pub(crate) trait Transaction: Device {
    /// Makes the results final that have not yet reached the program's memory.
    ///
    /// # Safety
    /// All commands must have been obeyed, and [`crate::bind::Bound::check_results`] must have passed.
    unsafe fn keep(&mut self);

    /// Leaves the program's memory as a replay needs it.
    fn undo(&mut self, reason: &Reason);
}

/// Does all of the call's work, or leaves it to the loop as written.
#[inline(always)]
pub(crate) fn run(program: &Program, call: &Prepared<'_>, transaction: &mut impl Transaction) -> Result<(), Reason> {
    let obeyed = call.plan.run(program, transaction);
    if let Err(reason) = obeyed.and_then(|()| call.data.whole().map_or(Ok(()), Bound::check_results)) {
        transaction.undo(&reason);
        return Err(reason);
    }
    // SAFETY: every kernel has run, and the writes and the results have been checked (invariants 5 to 9).
    unsafe {
        transaction.keep();
        call.data.whole().inspect(|bound| bound.commit());
    }
    Ok(())
}

/// The arguments of kernels that each target supplies in its own way.
pub(crate) struct Supplied<'a> {
    /// For each memory, the address that byte 0 has or would have.
    pub(crate) bases: &'a [u64],
    pub(crate) flag: u64,
    pub(crate) fuel: u32,
    pub(crate) journals: &'a [JournalArgs],
}

/// See [`Argument::Journal`].
#[derive(Clone, Copy)]
pub(crate) struct JournalArgs {
    pub(crate) memory: MemoryId,
    pub(crate) address: u64,
    pub(crate) room: u64,
}

impl Supplied<'_> {
    /// Adds the bits of each argument to `args`.
    #[inline(always)]
    pub(crate) fn fill(&self, args: &mut Args, program: &Program, values: &Values, launch: &Launch) {
        let journal = |memory| self.journals.iter().find(|journal| journal.memory == memory);
        let bits = program.kernels[launch.kernel].arguments.iter().map(|argument| match *argument {
            Argument::OfCall(place) => launch.call[place] as u64,
            Argument::Param(param) => values.get(param) as u64,
            Argument::Memory(memory) => self.bases[memory.index()],
            Argument::Flag => self.flag,
            Argument::Fuel => self.fuel.into(),
            Argument::Journal(memory) => journal(memory).map_or(0, |journal| journal.address),
            Argument::JournalRoom(memory) => journal(memory).map_or(0, |journal| journal.room),
        });
        args.extend(bits);
    }
}
