//! Runs another program with deadlines, in a way that survives whatever the host program does meanwhile.
//!
//! A shell stands between the two. It leaves the status in a file, since the host may ignore `SIGCHLD` or wait for any
//! child. It also cleans up if the host ends first. No descriptor is held, since the host may close any.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::{process, system};

/// Its arguments are the folder and then the command. Those are never parsed as shell.
const SUPERVISOR: &str = r#"
folder=$1; shift
trap '' XFSZ
{ "$@" >"$folder/stdout" 2>"$folder/stderr"; echo $? >"$folder/status" || kill -KILL 0; } &
while kill -0 $PPID; do command -p sleep 1 || exit; done
command -p rm -rf "$folder" || command -p rm -rf "$folder"
kill -KILL 0
"#;
/// The shell's status for a program that does not exist.
const NOT_FOUND: i32 = 127;

const POLL: Duration = Duration::from_millis(1);
/// To count a program's time reads a file for each process of the machine.
const COUNT_EVERY: Duration = Duration::from_millis(500);
/// Less time than this may be the shell's own.
const LEAST_PROGRESS: Duration = Duration::from_millis(30);

#[derive(Clone, Copy)]
pub(crate) struct Deadlines {
    /// For the CPU time of the program and all that it starts.
    pub(crate) work: Duration,
    /// For a stretch in which they use none.
    pub(crate) idleness: Duration,
}

pub(crate) enum Ending {
    /// With its standard output.
    Success(Vec<u8>),
    /// With its standard error.
    Failure(Vec<u8>),
    NotFound,
    Overran,
    Hung,
}

/// A program at work in a temporary folder. The folder goes first, so that the shell is there for as long as it is.
pub(crate) struct Running {
    folder: TempDir,
    group: Group,
}

impl Running {
    /// `prepare` may fill the folder, and gives the program and its arguments.
    pub(crate) fn start(prepare: impl FnOnce(&Path) -> io::Result<Vec<OsString>>) -> io::Result<Self> {
        let start = || {
            let folder = tempfile::tempdir()?;
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", SUPERVISOR, "sh"])
                .arg(folder.path())
                .args(prepare(folder.path())?)
                .env("TMPDIR", folder.path());
            let shell =
                shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
            Ok(Self { folder, group: Group(shell) })
        };
        // Until the shell runs, nothing would remove the folder after an exit.
        process::before_exit(start).unwrap_or_else(|_| Err(io::Error::other("the process is exiting")))
    }

    pub(crate) fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        fs::read(self.folder.path().join(file))
    }

    pub(crate) fn wait(&mut self, deadlines: Deadlines) -> io::Result<Ending> {
        let (mut counted, mut progressed, mut worked) = (Instant::now(), Instant::now(), Duration::ZERO);
        loop {
            // Before the status is read, since a program that ends between the two has one.
            let usage = (counted.elapsed() > COUNT_EVERY).then(|| self.group.cpu_time());
            match (self.status(), usage) {
                (Some(0), _) => return Ok(Ending::Success(self.read("stdout")?)),
                (Some(NOT_FOUND), _) => return Ok(Ending::NotFound),
                (Some(_), _) => return Ok(Ending::Failure(self.read("stderr")?)),
                (None, Some(None)) => return Err(io::Error::other("it ended without a status")),
                (None, Some(Some(time))) => {
                    counted = Instant::now();
                    if time > worked + LEAST_PROGRESS {
                        (worked, progressed) = (time, counted);
                    }
                    if time > deadlines.work || progressed.elapsed() > deadlines.idleness {
                        self.group.end();
                        return Ok(if time > deadlines.work { Ending::Overran } else { Ending::Hung });
                    }
                }
                (None, None) => thread::sleep(POLL),
            }
        }
    }

    fn status(&self) -> Option<i32> {
        String::from_utf8(self.read("status").ok()?).ok()?.strip_suffix('\n')?.parse().ok()
    }
}

/// The shell, and all that it has started. They end when this is dropped.
struct Group(Child);

impl Group {
    /// `None` if none of them is left.
    fn cpu_time(&self) -> Option<Duration> {
        system::time_of_group(Pid::from_child(&self.0))
    }

    fn end(&mut self) {
        // The number is the group's own only while the shell has not been reaped, or another member lives.
        if matches!(self.0.try_wait(), Ok(None)) || self.cpu_time().is_some() {
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}
