//! What the journal records. `docs/reference.md` describes the format.

use serde::{Deserialize, Serialize};

use super::{Cost, Cut, Location, Observation, ObservationId, Pick, StaleOutput, Warning};

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Observation(Box<Observation>),
    /// An earlier observation, with other patterns matched against its log. It costs nothing more.
    Reread(Box<Observation>),
    /// What a probe had cost when it was stopped.
    Cancelled(Cost),
    /// From here on the search is about this test of the suite, and so are its retractions and
    /// cuts.
    Question {
        test: Option<String>,
    },
    /// These no longer count.
    Retract {
        ids: Vec<ObservationId>,
    },
    /// Nothing that was seen or concluded so far counts.
    StartOver,
    /// The search starts over, and from here on every build starts from nothing.
    BuildAfresh(StaleOutput),
    /// The ends do not behave at this location as they do in the usual tree.
    RuleOut {
        location: Location,
    },
    Warning {
        warning: Warning,
    },
    /// This part of the range is not searched from here on.
    LeaveOut {
        cut: Cut,
    },
    /// From here on search probes get these, oldest first, and what was untestable is open again.
    Repairs {
        repairs: Vec<Pick>,
    },
}
