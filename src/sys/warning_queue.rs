//! Collects warnings across threads.

use std::sync::{Arc, Mutex, PoisonError};

use crate::core::Warning;

/// Carries warnings from any thread to the one that writes the journal.
#[derive(Clone, Default)]
pub struct WarningQueue(Arc<Mutex<Vec<Warning>>>);

impl WarningQueue {
    pub fn push(&self, warning: Warning) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(warning);
    }

    pub fn take(&self) -> Vec<Warning> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
