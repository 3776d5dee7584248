//! The lines of the journal, as `docs/architecture.md` describes them, and their conversion to and
//! from events. They are separate types so that the types in memory can change without changing the
//! format.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::core::search::Side;
use crate::core::{
    self, BuildId, CommitId, Cost, Event, Label, Layer, Layers, Location, Log, Narrowing, NewTest,
    ObservationId, Pick, Position, Purpose, StaleOutput, StepOutcome, Target, TreePath, Warning,
    any_path,
};

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Line {
    Observation(Box<Observation>),
    Reread(Box<Observation>),
    Cancelled(Cost),
    /// The lines that follow are about this test of a suite.
    Question {
        test: Option<String>,
    },
    Retract {
        ids: Vec<ObservationId>,
    },
    Outage,
    Unproven {
        suspect: CommitId,
    },
    LeaveOut {
        cut: Cut,
    },
    Repairs {
        repairs: Vec<Pick>,
    },
    StartOver,
    BuildAfresh {
        #[serde(default = "fresh")]
        location: Location,
        #[serde(default)]
        suspect: Option<CommitId>,
        #[serde(default)]
        paths: Vec<TreePath>,
    },
    RuleOut {
        location: Location,
    },
    RebuildEveryRun,
    LayTest {
        test: NewTest,
    },
    WithdrawTest {
        commit: CommitId,
    },
    CommitOverlays,
    Narrow {
        narrowing: Arc<Narrowing>,
    },
    Widen,
    Warning {
        warning: Warning,
    },
}

fn fresh() -> Location {
    Location::Fresh
}

#[derive(Serialize, Deserialize)]
pub struct Observation {
    pub id: ObservationId,
    #[serde(flatten)]
    pub position: Position,
    pub label: Label,
    pub purpose: Purpose,
    /// Versions 1 and 2 have neither this nor `build`.
    #[serde(default)]
    pub location: Option<Location>,
    #[serde(default)]
    pub build: Option<ObservationId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Layer>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<NewTest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub narrowing: Option<Arc<Narrowing>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<StepOutcome>,
    pub outcome: StepOutcome,
    pub cost: Cost,
    #[serde(with = "any_path")]
    pub log: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    Imported,
    Beyond {
        commit: CommitId,
        side: Side,
    },
    Branch {
        parent: CommitId,
        vouchers: Vec<CommitId>,
    },
    Follow {
        commit: CommitId,
    },
}

impl From<Event> for Line {
    fn from(event: Event) -> Self {
        match event {
            Event::Observed(observation) => Self::Observation(Box::new((*observation).into())),
            Event::Reread(observation) => Self::Reread(Box::new((*observation).into())),
            Event::Cancelled(cost) => Self::Cancelled(cost),
            Event::Retract(ids) => Self::Retract { ids },
            Event::Outage => Self::Outage,
            Event::Unproven(suspect) => Self::Unproven { suspect },
            Event::LeaveOut(cut) => Self::LeaveOut { cut: cut.into() },
            Event::Repairs(repairs) => Self::Repairs { repairs },
            Event::StartOver => Self::StartOver,
            Event::BuildAfresh(StaleOutput {
                location,
                suspect,
                paths,
            }) => Self::BuildAfresh {
                location,
                suspect,
                paths,
            },
            Event::RuleOut(location) => Self::RuleOut { location },
            Event::RebuildEveryRun => Self::RebuildEveryRun,
            Event::LayTest(test) => Self::LayTest { test },
            Event::WithdrawTest(commit) => Self::WithdrawTest { commit },
            Event::Narrow(narrowing) => Self::Narrow { narrowing },
            Event::Widen => Self::Widen,
            Event::CommitOverlays => Self::CommitOverlays,
            Event::Warning(warning) => Self::Warning { warning },
        }
    }
}

impl Line {
    /// Converts this line to an event. `log` holds the events of the earlier lines. Returns `None`
    /// for a `question` line, which is not an event.
    pub fn into_event(self, log: &Log) -> Option<Event> {
        Some(match self {
            Self::Observation(observation) => Event::Observed(observation.in_memory(log)),
            Self::Reread(observation) => Event::Reread(observation.in_memory(log)),
            Self::Cancelled(cost) => Event::Cancelled(cost),
            Self::Question { .. } => return None,
            Self::Retract { ids } => Event::Retract(ids),
            Self::Outage => Event::Outage,
            Self::Unproven { suspect } => Event::Unproven(suspect),
            Self::LeaveOut { cut } => Event::LeaveOut(cut.into()),
            Self::Repairs { repairs } => Event::Repairs(repairs),
            Self::StartOver => Event::StartOver,
            Self::BuildAfresh {
                location,
                suspect,
                paths,
            } => Event::BuildAfresh(StaleOutput {
                location,
                suspect,
                paths,
            }),
            Self::RuleOut { location } => Event::RuleOut(location),
            Self::RebuildEveryRun => Event::RebuildEveryRun,
            Self::LayTest { test } => Event::LayTest(test),
            Self::WithdrawTest { commit } => Event::WithdrawTest(commit),
            Self::Narrow { narrowing } => Event::Narrow(narrowing),
            Self::Widen => Event::Widen,
            Self::CommitOverlays => Event::CommitOverlays,
            Self::Warning { warning } => Event::Warning(warning),
        })
    }
}

impl From<core::Observation> for Observation {
    fn from(seen: core::Observation) -> Self {
        Self {
            id: seen.id,
            position: seen.target.position,
            label: seen.label,
            purpose: seen.purpose,
            location: Some(seen.location),
            build: Some(seen.build.0),
            layers: seen.layers,
            tests: seen.target.tests,
            narrowing: seen.target.narrowing,
            earlier: seen.earlier,
            outcome: seen.outcome,
            cost: seen.cost,
            log: seen.log,
        }
    }
}

impl Observation {
    fn in_memory(self, log: &Log) -> Box<core::Observation> {
        let earlier = || {
            log.observations(None)
                .rfind(|seen| seen.target.position == self.position)
        };
        let build = match self.build {
            Some(first) => BuildId(first),
            None if self.cost.build_seconds > 0.0 => BuildId(log.next_id()),
            None => earlier().map_or(BuildId(log.next_id()), |earlier| earlier.build),
        };
        let afresh = log.stale_output.as_ref().map(|stale| stale.location);
        let repairs = self
            .layers
            .iter()
            .filter_map(Layer::repair)
            .cloned()
            .collect();
        Box::new(core::Observation {
            id: self.id,
            target: Target {
                position: self.position,
                layers: Layers::Usual { repairs },
                tests: self.tests,
                narrowing: self.narrowing,
                commits_overlays: log.commits_overlays,
                omits_edits: self.label == Label::WithoutEdits,
            },
            label: self.label,
            purpose: self.purpose,
            location: self.location.or(afresh).unwrap_or_default(),
            build,
            layers: self.layers,
            earlier: self.earlier,
            outcome: self.outcome,
            cost: self.cost,
            log: self.log,
        })
    }
}

impl From<core::Cut> for Cut {
    fn from(cut: core::Cut) -> Self {
        match cut {
            core::Cut::Imported => Self::Imported,
            core::Cut::Beyond { commit, side } => Self::Beyond { commit, side },
            core::Cut::Branch {
                origin,
                good_descendants,
            } => Self::Branch {
                parent: origin,
                vouchers: good_descendants,
            },
            core::Cut::Follow(commit) => Self::Follow { commit },
        }
    }
}

impl From<Cut> for core::Cut {
    fn from(cut: Cut) -> Self {
        match cut {
            Cut::Imported => Self::Imported,
            Cut::Beyond { commit, side } => Self::Beyond { commit, side },
            Cut::Branch { parent, vouchers } => Self::Branch {
                origin: parent,
                good_descendants: vouchers,
            },
            Cut::Follow { commit } => Self::Follow(commit),
        }
    }
}
