//! Decides which saved observations still count after the flags have changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Journal, reread};
use crate::core::{
    Case, Event, Finding, Method, Observation, Obstacle, Place, Plan, Range, Staleness,
    Termination, Verdict, View, any_path::StoredPath,
};
use crate::git::overlay::Overlays;

/// The settings of a plan, grouped by which observations depend on them.
///
/// For a setting that an earlier release had, the value must stay exactly as that release wrote it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    test: Value,
    build: Value,
    limits: Value,
    /// How several runs combine into a verdict. This is null in a noisy search, which uses the
    /// individual runs.
    attempts: Value,
}

impl Fingerprint {
    pub fn of(plan: &Plan, overlays: Option<&Overlays>) -> Self {
        let steps = &plan.steps;
        let mut fingerprint = Self {
            test: json!({
                "cmd": steps.test,
                "dir": plan.directory,
                "carry": overlays.map(Overlays::carried_fingerprint),
                "patterns": steps.patterns,
                "any-failure": steps.any_failure,
                "metric-time": steps.is_timed,
                "no-checkout": plan.place == Place::NoCheckout { is_implied: false },
            }),
            build: json!({
                "build": steps.build,
                "fixups": overlays.map(Overlays::fixups_fingerprint),
                "worktree": plan.place != Place::UsersTree,
                "clean": matches!(plan.place, Place::Worktrees { pristine: true, .. }),
                "no-repair": !plan.tries_repairs,
                "setup": steps.setup,
                "teardown": steps.teardown,
                "build-timeout": steps.build_timeout,
            }),
            limits: json!({
                "timeout": steps.timeout,
                "on-timeout": steps.on_timeout,
                "on-crash": steps.on_crash,
            }),
            attempts: match plan.method {
                Method::Exact(attempts) => json!(attempts),
                Method::Flaky | Method::Metric => Value::Null,
            },
        };
        if !plan.reports.is_empty() {
            fingerprint.test["junit"] =
                json!(Vec::from_iter(plan.reports.iter().map(StoredPath::new)));
        }
        if steps.asks {
            fingerprint.test["ask"] = json!(true);
        }
        if let Some(install) = &plan.install {
            fingerprint.build["install"] = json!(install);
        }
        fingerprint
    }

    /// Retracts the observations in `journal` that were made with the `saved` settings and might
    /// turn out differently with this plan.
    pub(super) fn revise(
        &self,
        saved: &Self,
        journal: &mut Journal,
        plan: &Plan,
        range: &Range,
    ) -> Result<Revision> {
        let view_of = |journal: &Journal| View::new(plan, journal.log(), range.clone(), None);
        let is_noisy = self.attempts.is_null();
        // A noisy search adds up rates and measurements over all runs, so all of them must have
        // been built in the same way.
        let is_rebuilt = ["install", "build", "fixups", "setup"]
            .iter()
            .any(|key| self.build[key] != saved.build[key]);
        let mut revision = Revision::default();
        let is_same_command = [
            "cmd",
            "dir",
            "carry",
            "metric-time",
            "no-checkout",
            "junit",
            "ask",
        ]
        .iter()
        .all(|key| self.test[key] == saved.test[key]);
        if is_same_command && self.test != saved.test {
            let (events, lost) = reread::events(plan, journal.log());
            events
                .into_iter()
                .try_for_each(|event| journal.record(None, event))?;
            revision
                .retried
                .extend((lost > 0).then_some((lost, Staleness::PatternsChanged)));
        }
        let changes = [
            (!is_same_command, Doubt::Everything, Staleness::TestChanged),
            (
                self.attempts != saved.attempts && !is_noisy,
                Doubt::Everything,
                Staleness::AttemptsChanged,
            ),
            (
                is_rebuilt && is_noisy,
                Doubt::Everything,
                Staleness::BuildChanged,
            ),
            (
                self.build != saved.build,
                Doubt::Untestable,
                Staleness::BuildChanged,
            ),
            (
                self.limits != saved.limits,
                Doubt::CutShort,
                Staleness::LimitsChanged,
            ),
        ];
        for (_, doubt, because) in changes.into_iter().filter(|(has_changed, ..)| *has_changed) {
            let view = view_of(journal);
            let case = view.case(plan, journal.log());
            let doubted = doubt.among(&case).count();
            doubt
                .events(&case)
                .into_iter()
                .try_for_each(|event| journal.record(None, event))?;
            match doubt {
                _ if doubted == 0 => {}
                Doubt::Everything => revision.dropped = Some(because),
                _ => revision.retried.push((doubted, because)),
            }
        }
        Ok(revision)
    }
}

#[derive(Default)]
pub(super) struct Revision {
    /// Why the search starts over, if it does.
    pub dropped: Option<Staleness>,
    /// How many observations were retracted, and why.
    pub retried: Vec<(usize, Staleness)>,
}

/// Which of the earlier observations no longer count.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Doubt {
    Everything,
    Untestable,
    /// Timeouts and crashes.
    CutShort,
}

impl Doubt {
    fn among<'a>(self, case: &'a Case) -> impl Iterator<Item = &'a Observation> {
        case.observations()
            .filter(move |observation| match (self, case.finding(observation)) {
                (Self::Everything, _) => true,
                (Self::Untestable, _) => case.verdict(observation) == Verdict::Untestable,
                (Self::CutShort, Finding::Fail(failure)) => {
                    !matches!(failure.termination, Termination::Exit(0..128))
                }
                (Self::CutShort, finding) => matches!(
                    finding,
                    Finding::Untestable(Obstacle::Crash | Obstacle::Timeout)
                ),
            })
    }

    pub(super) fn events(self, case: &Case) -> Vec<Event> {
        let ids: Vec<_> = self.among(case).map(|observation| observation.id).collect();
        match self {
            _ if ids.is_empty() => Vec::new(),
            Self::Everything => vec![Event::StartOver],
            _ if case.log.repairs.is_empty() => vec![Event::Retract(ids)],
            // The new settings may fix the problem that the repairs worked around, so the repairs
            // are dropped too.
            _ => vec![Event::Retract(ids), Event::Repairs(Vec::new())],
        }
    }
}
