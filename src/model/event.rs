//! What the journal records. `docs/reference.md` describes the format.

use serde::{Deserialize, Serialize};

use super::{CommitId, Cost, Observation, ObservationId, Pick, Warning};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Observation(Box<Observation>),
    /// What a probe had cost when it was stopped.
    Cancelled(Cost),
    /// These no longer count.
    Retract {
        ids: Vec<ObservationId>,
    },
    /// Nothing that was seen or concluded so far counts.
    StartOver,
    Warning {
        warning: Warning,
    },
    /// From here on, only failures like the bad end's are bad.
    DifferentFailure {
        commit: CommitId,
    },
    /// History that shares nothing with the old end is left out from here on.
    SetAside,
    /// From here on search probes get these, oldest first, and what was untestable is open again.
    Repairs {
        repairs: Vec<Pick>,
    },
}
