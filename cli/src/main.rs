//! `cargo offload`. It knows the library's public interface, variables and files, and nothing else.

mod bake;
mod cache;
mod doctor;
mod error;
mod explain;
mod isl;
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
    /// Looks for GPUs and compilers, and at how isl was built. Fails unless regions can run on a GPU.
    Doctor,
    /// Runs a program, and reports what the compiler makes of each region. Needs no GPU.
    Explain {
        /// Also prints the CUDA C of each region.
        #[arg(long)]
        source: bool,
        #[command(flatten)]
        program: Program,
    },
    /// Runs a program, and reports where each region's time went, beside its time as written.
    Profile {
        /// Where to write the timeline, which Perfetto opens.
        #[arg(long, value_name = "FILE", default_value = "offload-timeline.json")]
        timeline: PathBuf,
        #[command(flatten)]
        program: Program,
    },
    /// Runs a program, and each offloaded call as written too. Fails if the two differ.
    Verify {
        #[command(flatten)]
        program: Program,
    },
    /// Runs a program, and writes the kernels of each region that it calls to one file, for machines without compilers.
    Bake {
        /// GPU architectures and CPU levels, such as `sm_80,sm_90,x86-64-v3`.
        #[arg(long = "for", value_name = "TARGETS", value_delimiter = ',', required = true)]
        targets: Vec<String>,
        /// Where to write the kernels.
        #[arg(long, short, value_name = "FILE", default_value = "kernels.baked")]
        output: PathBuf,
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
        Command::Bake { targets, output, program } => bake::run(&program, &targets, &output, out),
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
