//! Builds and runs batches on every core, and finds the programs that keep a batch from compiling.

use crate::batch::{self, Batch};
use crate::execution::{self, Failure, Files, Verdict};
use crate::program::Program;
use crate::toolchain::Toolchain;
use std::path::Path;
use std::sync::Mutex;
use std::thread;

/// Builds the programs, unless `prebuilt` holds their binaries.
pub fn run_all<'a>(programs: &'a [Program], prebuilt: Option<&Path>) -> Vec<Verdict<'a>> {
    let toolchain = prebuilt.is_none().then(Toolchain::find);
    let queue = Mutex::new(batch::batches(programs).into_iter());
    let cache = tempfile::tempdir().expect("creating a temporary folder");
    let common_cache = &cache.path().join("cache");
    let next = || queue.lock().unwrap().next();
    let run = |batch: Batch<'a>| match (&toolchain, prebuilt) {
        (Some(toolchain), _) => build_and_run(toolchain, &batch.programs, common_cache),
        (None, folder) => {
            let binary = &folder.expect("binaries are built or given").join(batch.name());
            execution::run(&batch.programs, Files { binary, common_cache })
        }
    };
    // A long run should not keep its failures to itself until the end.
    let announce = |(program, verdict): &Verdict| {
        if let Err(failure) = verdict {
            eprintln!("program {} failed: {}", program.seed, failure.cause);
        }
    };
    let work = || std::iter::from_fn(next).flat_map(run).inspect(announce).collect::<Vec<_>>();
    let mut verdicts: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    verdicts.sort_by_key(|(program, _)| program.seed);
    verdicts
}

/// A batch that does not compile is built again without the programs that the errors name. If they name none, it is
/// halved until the guilty programs stand alone.
fn build_and_run<'a>(toolchain: &Toolchain, programs: &[&'a Program], common_cache: &Path) -> Vec<Verdict<'a>> {
    if programs.is_empty() {
        return Vec::new();
    }
    let folder = tempfile::tempdir().expect("creating a temporary folder");
    let errors = match toolchain.build(&Batch { programs: programs.to_vec() }, folder.path()) {
        Ok(binary) => return execution::run(programs, Files { binary: &binary, common_cache }),
        Err(errors) => errors,
    };
    let (mut verdicts, mut innocent) = (Vec::new(), Vec::new());
    for &program in programs {
        match first_error_in(program, &errors).or((programs.len() == 1).then_some(errors.as_str())) {
            Some(error) => {
                let cause = format!("it does not compile: {}", error.lines().next().unwrap_or_default());
                verdicts.push((program, Err(Failure { cause, details: error.into() })));
            }
            None => innocent.push(program),
        }
    }
    let size = if verdicts.is_empty() { programs.len().div_ceil(2) } else { programs.len() };
    verdicts.extend(innocent.chunks(size).flat_map(|rest| build_and_run(toolchain, rest, common_cache)));
    verdicts
}

/// An error stands where its first `-->` points. Its notes may point into other programs.
fn first_error_in<'a>(program: &Program, errors: &'a str) -> Option<&'a str> {
    let place = format!("/{}:", program.file_name());
    let is_in_program =
        |error: &&str| error.lines().find(|line| line.contains("-->")).is_some_and(|line| line.contains(&place));
    errors.split("\n\n").find(is_in_program)
}
