//! One call on the CPU, whose kernels work where the data lies.

use std::sync::atomic::Ordering;

use offload_jit::Scalar;
use offload_jit::program::{Action, Command, Memory, MemoryId, Rows};

use super::Executable;
use super::journal::Journal;
use super::launch::Launcher;
use super::saved::Saved;
use crate::bind::{Bound, RowsApart, Writes};
use crate::execute::{self, Transaction};
use crate::plan::Device;
use crate::prepared::{Prepared, hull};
use crate::reason::Reason;
use crate::report::Record;
use crate::room::Room;
use crate::validity;

struct OnCpu<'a, 'call> {
    launcher: Launcher<'a, 'call>,
    scratch: Vec<Room>,
    /// For each memory that kernels reach by rows.
    tables: Vec<(MemoryId, RowsApart)>,
    saved: Vec<Saved>,
    journals: Vec<Journal<'call>>,
    /// Whether kernels store into the program's own memory.
    writes_in_place: bool,
    /// Those that are no dry runs.
    launches: u64,
}

impl Executable {
    /// Does all of the call's work, or leaves everything as it was. `operations` is the estimate for the call.
    pub(crate) fn run(&self, call: &Prepared<'_>, operations: u64, record: &mut Record) -> Result<(), Reason> {
        let launcher = Launcher::new(self, call, operations);
        let mut on_cpu = OnCpu {
            launcher,
            scratch: Vec::new(),
            tables: Vec::new(),
            saved: Vec::new(),
            journals: Vec::new(),
            writes_in_place: false,
            launches: 0,
        };
        let outcome = execute::run(&self.program, call, &mut on_cpu);
        record.launches += on_cpu.launches;
        if self.is_fitted {
            (record.is_fitted, record.schedule_hash) = (true, Some(self.schedule_hash));
        }
        record.threads = record.threads.max(on_cpu.launcher.team.most_at_work());
        record.add_load(|| call.plan.thread_load(&self.program, 1));
        outcome
    }
}

impl Device for OnCpu<'_, '_> {
    fn obey(&mut self, command: &Command) -> Result<(), Reason> {
        match *command {
            Command::Do(Action::Allocate(memory)) => self.allocate(memory)?,
            Command::Do(Action::CopyIn(memory)) => self.fetch(memory)?,
            Command::Do(Action::Save(memory)) => self.save(memory)?,
            Command::Do(Action::Journal(memory)) => self.start_journal(memory)?,
            Command::Launch(ref launch) => {
                self.launches += u64::from(!self.launcher.executable.program.kernels[launch.kernel].is_dry_run);
                self.launcher.launch(launch);
            }
            Command::StartStrips => self.launcher.start_strips(),
            Command::EndStrips => self.launcher.end_strips(),
            Command::Do(Action::PollFlag | Action::ReadFlag) if self.launcher.flag.load(Ordering::Relaxed) != 0 => {
                return Err(Reason::CheckFailed);
            }
            Command::Do(Action::PollFlag | Action::ReadFlag | Action::CopyOut(_)) => {}
        }
        Ok(())
    }

    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason> {
        let start = std::ptr::with_exposed_provenance::<u8>(self.launcher.bases[memory.index()] as usize);
        // SAFETY: the memory is scratch of this call that starts with such a scalar, and no kernel is running.
        Ok(unsafe { validity::read(start, ty.bytes() as usize) })
    }
}

impl Transaction for OnCpu<'_, '_> {
    unsafe fn keep(&mut self) {}

    fn undo(&mut self, reason: &Reason) {
        let can_undo = !self.saved.is_empty() || !self.journals.is_empty();
        let has_overwritten = self.writes_in_place && self.launches > 0;
        // With nothing to put back, a replay would give a wrong result.
        assert!(
            !has_overwritten || can_undo || self.launcher.call.data.whole().is_some_and(Bound::is_on_trial),
            "bug in offload: the CPU's kernels cannot be undone, although {reason}"
        );
        // SAFETY: `Prepared` checked the borrows of what is written, and every kernel has ended.
        unsafe {
            self.saved.iter().for_each(|saved| saved.restore());
            self.journals.iter().for_each(|journal| journal.undo());
        }
    }
}

impl OnCpu<'_, '_> {
    fn allocate(&mut self, memory: MemoryId) -> Result<(), Reason> {
        let (allocation, host) = self.launcher.call.memory(memory);
        let base = match (host, &self.launcher.executable.program.memories[memory]) {
            (_, &Memory::Capture { capture, is_in_rows: true, .. }) => {
                let (data, is_written) = (self.launcher.call.data, !allocation.copy_out.is_empty());
                let rows = data.whole().and_then(|bound| bound.rows_apart(capture));
                let rows = rows.filter(|rows| rows.bytes() >= allocation.bytes.end);
                let rows = rows.ok_or_else(|| Reason::bug("a kernel reaches outside its table"))?;
                if is_written && !rows.is_writable {
                    return Err(Reason::NotExclusive(data.name(capture)));
                }
                self.writes_in_place |= is_written;
                let base = rows.starts.as_ptr().cast_mut().cast();
                self.tables.push((memory, rows));
                base
            }
            (Some(host), _) => {
                self.writes_in_place |= host.writes == Writes::InPlace && !allocation.copy_out.is_empty();
                let whole = Rows { offset: 0, width: allocation.bytes.end, count: 1, pitch: 0 };
                host.start_of(whole).ok_or_else(|| Reason::bug("a kernel reaches outside its capture"))?
            }
            (None, _) => {
                let room = Room::zeroed(allocation.bytes.end)?;
                let base = room.address();
                self.scratch.push(room);
                base
            }
        };
        self.launcher.bases[memory.index()] = base.expose_provenance() as u64;
        Ok(())
    }

    /// Brings a resident array to the host.
    fn fetch(&self, memory: MemoryId) -> Result<(), Reason> {
        let (allocation, host) = self.launcher.call.memory(memory);
        if let Some(mirror) = host.and_then(|host| host.mirror) {
            mirror.try_fetch(allocation.bytes.start as usize..allocation.bytes.end as usize)?;
            mirror.distrust_device(&hull(&allocation.copy_out));
        }
        Ok(())
    }

    fn start_journal(&mut self, memory: MemoryId) -> Result<(), Reason> {
        let (allocation, host) = self.launcher.call.memory(memory);
        if let Some(&host) = host.filter(|host| host.writes == Writes::InPlace) {
            let journal = Journal::new(host, &allocation.copy_out)?;
            self.launcher.journals.push(journal.args(memory));
            self.journals.push(journal);
        }
        Ok(())
    }

    /// Without checks, nothing can fail once the first kernel has started.
    fn save(&mut self, memory: MemoryId) -> Result<(), Reason> {
        let (allocation, host) = self.launcher.call.memory(memory);
        if !self.launcher.executable.program.has_checks {
            return Ok(());
        }
        let (table, team) = (self.tables.iter().find(|(own, _)| *own == memory), &self.launcher.team);
        // SAFETY: the capture is borrowed for the call, and no kernel has started.
        unsafe {
            if let Some((_, table)) = table {
                self.saved.push(Saved::of_table(table, hull(&allocation.copy_out), team)?);
            } else if let Some(&host) = host.filter(|host| host.writes == Writes::InPlace) {
                for &rows in &allocation.copy_out {
                    self.saved.push(Saved::new(host, rows, team)?);
                }
            }
        }
        Ok(())
    }
}
