//! Turns SIGINT, SIGTERM and SIGHUP into a flag that the run checks, so that it always reaches the restore.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;

use super::{system, watchdog};
use crate::problem::{Code, Problem};

static RECEIVED: AtomicUsize = AtomicUsize::new(0);
static SHIELDED: AtomicBool = AtomicBool::new(false);

pub fn install() -> Result<()> {
    Ok(system::keeping_ignored_signals(|| ctrlc::set_handler(on_signal))?)
}

fn on_signal() {
    RECEIVED.fetch_add(1, Ordering::SeqCst);
    // The first signal lets git finish; a second one frees a user whose fetch or filter hangs.
    let running = watchdog::running();
    if insisted() && !SHIELDED.load(Ordering::SeqCst) {
        system::stop(&running, None);
    }
}

pub fn received() -> bool {
    RECEIVED.load(Ordering::SeqCst) > 0
}

/// Whether a second signal has asked not to wait for anything but the restore.
pub fn insisted() -> bool {
    RECEIVED.load(Ordering::SeqCst) > 1
}

/// From here on no signal stops anything.
pub fn shield() {
    SHIELDED.store(true, Ordering::SeqCst);
}

pub fn check() -> Result<(), Problem> {
    if received() {
        return Err(Code::Interrupted.because("stopped by a signal", "`bisect-driver --resume` goes on from here"));
    }
    Ok(())
}
