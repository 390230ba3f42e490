//! `cargo offload`. It knows the library's public interface, variables and files, and nothing else.

mod cache;
mod doctor;
mod error;
mod explain;
mod profile;
mod program;
mod verify;

use clap::{Parser, Subcommand};
use program::Program;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo")]
enum Cargo {
    /// Tools for programs that use offload.
    #[command(subcommand, version)]
    Offload(Command),
}

#[derive(Subcommand)]
enum Command {
    /// Looks for the driver, GPUs, NVRTC and a C compiler. Fails unless regions can run on a GPU.
    Doctor,
    /// Runs a program, and reports what the compiler makes of each region. Needs no GPU.
    Explain {
        /// Also prints the CUDA C of each region.
        #[arg(long)]
        source: bool,
        #[command(flatten)]
        program: Program,
    },
    /// Runs a program, and reports where each region's time went.
    Profile {
        /// Where to write the timeline, which Perfetto opens.
        #[arg(long, value_name = "FILE", default_value = "offload-timeline.json")]
        timeline: PathBuf,
        #[command(flatten)]
        program: Program,
    },
    /// Runs a program, and each offloaded call as written too. Fails if the two differ.
    ///
    /// If the arguments start with `test` or `bench`, Cargo does that in place of `run`.
    Verify {
        #[command(flatten)]
        program: Program,
    },
    /// Shows or empties the disk cache.
    #[command(subcommand)]
    Cache(cache::Action),
}

fn main() -> ExitCode {
    let (Cargo::Offload(command), out) = (Cargo::parse(), &mut io::stdout());
    let outcome = match command {
        Command::Doctor => doctor::run(out),
        Command::Explain { source, program } => explain::run(&program, source, out),
        Command::Profile { timeline, program } => profile::run(&program, &timeline, out),
        Command::Verify { program } => verify::run(&program, out),
        Command::Cache(action) => cache::run(action, out),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error::Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
