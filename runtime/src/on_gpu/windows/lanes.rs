//! Runs the pieces of a launch. Each lane has a thread and a stream, so one's copies overlap another's kernel.

use offload_descriptor::IndexVec;
use offload_jit::Program;
use offload_jit::program::{KernelId, MemoryId, Values};
use parking_lot::Mutex;

use super::images::Image;
use super::pieces::{Kit, Piece};
use crate::driver::{DevicePtr, FunctionHandle};
use crate::execute::{Args, Supplied};
use crate::gpu::{Current, Gpu};
use crate::on_gpu::execute::{FLAG_BYTES, check_flag};
use crate::os::threads::share_out;
use crate::reason::Reason;
use crate::report::Record;

/// All that the lanes share.
pub(super) struct Course<'a> {
    pub(super) gpu: &'static Gpu,
    pub(super) program: &'a Program,
    pub(super) functions: &'a IndexVec<KernelId, FunctionHandle>,
    pub(super) values: &'a Values,
    pub(super) fuel: u32,
    /// Launched in turn for each piece.
    pub(super) kernels: Vec<KernelId>,
    /// Of the memories that are on the device as a whole.
    pub(super) bases: &'a [u64],
    pub(super) images: &'a IndexVec<MemoryId, Option<Image<'a>>>,
}

impl Course<'_> {
    /// With several kits, the pieces must be apart. No work of the lanes is left running.
    pub(super) fn run(&self, pieces: &[Piece], kits: &[Kit], record: &mut Record) -> Result<(), Reason> {
        // A lane that cannot be opened should end the call before any piece has run.
        (0..kits.len()).try_for_each(|lane| self.gpu.enter_lane(lane).map(drop))?;
        let (record, failure) = (Mutex::new(record), Mutex::new(None));
        share_out(pieces, kits.len(), &|lane, piece| {
            let mut own = Record::default();
            let outcome = self.on_lane(lane, piece, &kits[lane], &mut own);
            record.lock().add_traffic(&own);
            outcome.map_err(|reason| _ = failure.lock().get_or_insert(reason)).is_ok()
        });
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn on_lane(&self, number: usize, piece: &Piece, kit: &Kit, record: &mut Record) -> Result<(), Reason> {
        let lane = self.gpu.enter_lane(number)?;
        let outcome = self.piece(&lane, piece, kit, record);
        // The buffers go back to the pool, and the host's memory to the program.
        let finished = self.gpu.insist(|| lane.wait()).inspect_err(|error| self.gpu.give_up(error));
        outcome.and(finished.map_err(Reason::from))
    }

    fn piece(&self, lane: &Current, piece: &Piece, kit: &Kit, record: &mut Record) -> Result<(), Reason> {
        let mut bases = self.bases.to_vec();
        let views = piece.views.iter().filter_map(|view| Some((view, self.images[view.memory].as_ref()?)));
        for ((view, image), buffer) in views.clone().zip(&kit.windows) {
            let base = DevicePtr(buffer.ptr().0.wrapping_sub(view.on_device.start as u64));
            bases[view.memory.index()] = base.0;
            for bytes in view.uploaded.iter() {
                // SAFETY: pieces that run at once are apart, and this one downloads only after a wait.
                unsafe { image.upload(lane, base, bytes.clone()) }?;
                record.bytes_to_device += bytes.len() as u64;
            }
        }
        if self.program.has_checks {
            lane.zero(kit.flag.ptr(), FLAG_BYTES)?;
        }
        for &kernel in &self.kernels {
            let (launch, mut args) = (self.program.kernels[kernel].launch(kernel, piece.call.clone()), Args::new());
            let supplied = Supplied { bases: &bases, flag: kit.flag.ptr().0, fuel: self.fuel, journals: &[] };
            supplied.fill(&mut args, self.program, self.values, &launch);
            record.launches += 1;
            lane.launch(self.functions[kernel], launch.grid, launch.block, &args)?;
        }
        lane.wait()?;
        if self.program.has_checks {
            check_flag(lane, &kit.flag)?;
        }
        for (view, image) in views.filter(|(view, _)| !view.written.is_empty()) {
            // Counted first, since even a copy that fails changes its destination.
            record.bytes_to_host += view.written.len() as u64;
            // SAFETY: pieces that run at once are apart.
            unsafe { image.download(lane, DevicePtr(bases[view.memory.index()]), view.written.clone()) }?;
        }
        Ok(())
    }
}
