//! Process trees on Windows: each command gets a job object, which also ends when the driver does.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Command;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use crate::model::Termination;

/// A new process group does not get the console's Ctrl-C.
pub fn detach(command: &mut Command) -> &mut Command {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

pub use detach as detach_tool;

pub struct Leader(Box<dyn ChildWrapper>);

impl Leader {
    pub fn spawn(command: Command, _tag: Option<String>) -> io::Result<Self> {
        CommandWrap::from(command)
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()
            .map(Self)
    }

    /// Asks the command itself, because the job's own `try_wait` also waits for grandchildren.
    pub fn termination(&mut self) -> io::Result<Option<Termination>> {
        Ok(self
            .0
            .inner_mut()
            .try_wait()?
            .map(|status| Termination::Exit(status.code().unwrap_or(-1))))
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}

/// Nothing escapes a job object, so there are no strays to look for.
pub fn stop(_leaders: &[u32], _tag: Option<&str>) {}

pub fn keeping_ignored_signals<T>(install: impl FnOnce() -> T) -> T {
    install()
}
