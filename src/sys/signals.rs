//! Turns SIGINT, SIGTERM and SIGHUP into a flag that the run checks, so that it always reaches the
//! restore.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;

use super::process::{system, watchdog};
use crate::core::Diagnostic;

static RECEIVED: AtomicUsize = AtomicUsize::new(0);
static SHIELDED: AtomicBool = AtomicBool::new(false);

pub fn install() -> Result<()> {
    Ok(system::keeping_ignored_signals(|| {
        ctrlc::set_handler(on_signal)
    })?)
}

fn on_signal() {
    RECEIVED.fetch_add(1, Ordering::SeqCst);
    // The first signal lets git finish. A second signal stops it, in case a fetch or a filter
    // hangs.
    let running = watchdog::running();
    if insisted() && !is_shielded() {
        system::stop(&running, None);
    }
}

pub fn received() -> bool {
    RECEIVED.load(Ordering::SeqCst) > 0
}

/// Whether a second signal has arrived. The driver then waits for nothing but the restore.
pub fn insisted() -> bool {
    RECEIVED.load(Ordering::SeqCst) > 1
}

/// While this value exists, signals do not stop the driver's own tools, such as git.
pub struct Shield(());

impl Shield {
    pub fn raise() -> Self {
        SHIELDED.store(true, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        SHIELDED.store(false, Ordering::SeqCst);
    }
}

pub(super) fn is_shielded() -> bool {
    SHIELDED.load(Ordering::SeqCst)
}

pub fn check() -> Result<(), Diagnostic> {
    if received() {
        Err(Diagnostic::interrupted())
    } else {
        Ok(())
    }
}
