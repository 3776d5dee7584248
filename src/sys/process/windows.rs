//! Process trees on Windows: each command gets a job object, which also ends when the driver does.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use crate::core::Termination;

/// A new process group does not get the console's Ctrl-C.
pub fn detach(command: &mut Command) -> &mut Command {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

pub use detach as detach_tool;

/// Adds `path` in double quotes, because MSYS does not interpret an apostrophe or a bracket inside
/// them.
pub fn add_path_argument(command: &mut Command, path: &Path) {
    command.raw_arg(format!("\"{}\"", path.to_string_lossy().replace('\\', "/")));
}

/// The jobs of commands that have ended, and whose daemons live until the run does.
static LINGERING: Mutex<Vec<Box<dyn ChildWrapper>>> = Mutex::new(Vec::new());

fn lingering() -> MutexGuard<'static, Vec<Box<dyn ChildWrapper>>> {
    LINGERING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Leader {
    /// This is `None` only while the `Leader` is being dropped.
    job: Option<Box<dyn ChildWrapper>>,
    spares_daemons: bool,
}

impl Leader {
    /// Without a `tag`, the processes that the command leaves running are not stopped until the run
    /// ends.
    pub fn spawn(command: Command, tag: Option<String>) -> io::Result<Self> {
        let job = CommandWrap::from(command)
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        Ok(Self {
            job: Some(job),
            spares_daemons: tag.is_none(),
        })
    }

    /// Asks the command itself, because the job's own `try_wait` also waits for grandchildren.
    pub fn termination(&mut self) -> io::Result<Option<Termination>> {
        let status = self
            .job
            .as_mut()
            .map_or(Ok(None), |job| job.inner_mut().try_wait())?;
        Ok(status.map(|status| Termination::Exit(status.code().unwrap_or(-1))))
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let has_ended = matches!(self.termination(), Ok(Some(_)));
        match self.job.take() {
            Some(job) if self.spares_daemons && has_ended => lingering().push(job),
            Some(mut job) => drop(job.kill()),
            None => {}
        }
    }
}

/// No process can leave a job object, so only the jobs in `LINGERING` remain to be stopped.
pub fn stop(_leaders: &[u32], tag: Option<&str>) {
    if tag.is_some() {
        lingering().drain(..).for_each(|mut job| drop(job.kill()));
    }
}

/// Always returns false, because Windows cannot answer this without a handle to the process.
pub fn has_ended(_id: u32) -> bool {
    false
}

pub fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    install()
}
