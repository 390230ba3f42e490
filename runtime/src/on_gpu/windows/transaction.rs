//! One call whose large arrays are on the device only in windows. The rest is there as in any call.

use offload_descriptor::IndexVec;
use offload_jit::Scalar;
use offload_jit::program::{Action, Command, Launch, Memory, MemoryId, Rows};

use super::images::Image;
use super::lanes::Course;
use super::pieces;
use crate::bind::Writes;
use crate::execute::{self, Transaction};
use crate::gpu::{Current, LANES};
use crate::on_gpu::Job;
use crate::on_gpu::execute::{OnGpu, replay_overwrites};
use crate::os::threads::share_out;
use crate::plan::Device;
use crate::prepared::hull;
use crate::reason::Reason;
use crate::report::Record;

struct Windowed<'a, 'call> {
    job: &'a Job<'call>,
    driver: &'a Current,
    on_gpu: OnGpu<'a, 'call>,
    images: IndexVec<MemoryId, Option<Image<'call>>>,
}

impl<'call> Job<'call> {
    /// The job has no resident arrays.
    #[cold]
    pub(in crate::on_gpu) fn run_in_windows(&self, driver: &Current, record: &mut Record) -> Result<(), Reason> {
        let program = &self.executable.program;
        let images = program.memories.indices().map(|memory| self.image(memory)).collect::<Result<_, _>>()?;
        let on_gpu = OnGpu::new(self, driver, record);
        execute::run(program, &self.call, &mut Windowed { job: self, driver, on_gpu, images })
    }

    fn image(&self, memory: MemoryId) -> Result<Option<Image<'call>>, Reason> {
        let (allocation, host) = self.call.memory(memory);
        let Some(&host) = host.filter(|_| pieces::is_windowed(self, memory)) else { return Ok(None) };
        // Results may go to the program at once if a replay is sure to run to its end and overwrite them unread.
        let replay_mends = replay_overwrites(allocation)
            && matches!(*allocation.copy_out, [Rows { count: 1, .. }])
            && !(self.executable.program.has_checks || self.has_residents || self.validity(memory).is_some());
        Image::new(host, hull(&allocation.copy_out), host.writes == Writes::Staged || replay_mends).map(Some)
    }
}

impl Windowed<'_, '_> {
    fn launch(&mut self, launch: &Launch) -> Result<(), Reason> {
        let (job, driver) = (self.job, self.driver);
        let executable = job.executable;
        let windows = executable.program.kernels[launch.kernel].windows.as_ref();
        let windows = windows.ok_or_else(|| Reason::bug("a kernel does not say what it touches"))?;
        let (pieces, kits) = pieces::cut(job, driver, launch, windows)?;
        // The lanes come after the copies of the whole arrays, and after the last users of their buffers.
        driver.wait()?;
        let OnGpu { bases, record, .. } = &mut self.on_gpu;
        let course = Course {
            gpu: executable.gpu,
            program: &executable.program,
            functions: &executable.functions,
            values: &job.call.values,
            fuel: job.fuel,
            kernels: [launch.kernel].into_iter().chain(windows.second_stage).collect(),
            bases,
            images: &self.images,
        };
        course.run(&pieces, &kits, record)
    }

    fn check_values(&self, memory: MemoryId, image: &Image<'_>) -> Result<(), Reason> {
        match (self.job.validity(memory), &self.job.executable.program.memories[memory]) {
            (Some(validity), &Memory::Capture { capture, .. }) if !image.is_valid(validity) => {
                Err(Reason::InvalidResult(self.job.call.data.name(capture)))
            }
            _ => Ok(()),
        }
    }
}

impl Device for Windowed<'_, '_> {
    fn obey(&mut self, command: &Command) -> Result<(), Reason> {
        match *command {
            Command::Launch(ref launch) => self.launch(launch),
            Command::Do(Action::Allocate(memory) | Action::CopyIn(memory)) if self.images[memory].is_some() => Ok(()),
            Command::Do(Action::CopyOut(memory)) => match &self.images[memory] {
                Some(image) => self.check_values(memory, image),
                None => self.on_gpu.obey(command),
            },
            _ => self.on_gpu.obey(command),
        }
    }

    fn read_back(&mut self, memory: MemoryId, ty: Scalar) -> Result<u64, Reason> {
        self.on_gpu.read_back(memory, ty)
    }
}

impl Transaction for Windowed<'_, '_> {
    unsafe fn keep(&mut self) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.on_gpu.keep() };
        for image in self.images.iter().flatten() {
            share_out(&image.parts_to_commit(), LANES, &|_, part| {
                // SAFETY: each part is handed out once, and `check_values` has passed.
                unsafe { image.commit(part) };
                true
            });
        }
    }

    fn undo(&mut self, reason: &Reason) {
        self.on_gpu.undo(reason);
    }
}
