//! A second process that stops the driver's children when the driver dies without warning.
//!
//! Whenever a child starts or ends, the driver sends the watchdog one line with the ids of the
//! running children. When the pipe closes, the watchdog stops the children on the last line.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{INSTANCE, system};

pub const SUBCOMMAND: &str = "__watchdog";

struct Registry {
    running: Vec<u32>,
    pipe: Option<ChildStdin>,
}

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
        running: Vec::new(),
        pipe: None,
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn update(change: impl FnOnce(&mut Vec<u32>)) {
    let mut registry = registry();
    change(&mut registry.running);
    let line: String = registry
        .running
        .iter()
        .map(|id| format!("{id} "))
        .chain(["\n".into()])
        .collect();
    if let Some(pipe) = &mut registry.pipe {
        let _ = pipe.write_all(line.as_bytes());
    }
}

pub(in crate::sys) fn running() -> Vec<u32> {
    registry().running.clone()
}

/// Keeps a child on the watchdog's list until this value is dropped.
pub struct Watched(u32);

impl Watched {
    pub(super) fn new(id: u32) -> Self {
        update(|running| running.push(id));
        Self(id)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        update(|running| running.retain(|&id| id != self.0));
    }
}

pub struct Watchdog(Child);

impl Watchdog {
    /// The watchdog holds `lock` until the last child is gone, so that a restore can wait for that.
    pub fn start(lock: File) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([SUBCOMMAND, &INSTANCE])
            .stdin(Stdio::piped())
            .stdout(lock)
            .stderr(Stdio::null());
        let mut child = system::detach(&mut command).spawn()?;
        registry().pipe = child.stdin.take();
        Ok(Self(child))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
        registry().pipe = None;
    }
}

/// Runs the watchdog process: waits until stdin closes, then stops the driver's children.
pub fn serve(instance: &str) {
    let last = io::stdin()
        .lines()
        .map_while(Result::ok)
        .last()
        .unwrap_or_default();
    let leaders: Vec<u32> = last
        .split_whitespace()
        .filter_map(|id| id.parse().ok())
        .collect();
    system::stop(&leaders, Some(instance));
}
