//! Decides which saved verdicts still count after the flags have changed.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::{Place, Plan};
use crate::journal::{Doubt, Event, Journal};
use crate::problem::Caution;
use crate::{text, ui};

/// The parts of a plan, grouped by the verdicts that depend on them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    test: Value,
    build: Value,
    limits: Value,
    /// How runs add up to a verdict. A noisy search has no use for that, and takes the runs themselves.
    attempts: Value,
}

impl Fingerprint {
    pub fn of(plan: &Plan) -> Self {
        let steps = &plan.steps;
        Self {
            test: json!({
                "cmd": steps.test,
                "dir": plan.directory,
                "carry": plan.overlays.carried_fingerprint(),
                "patterns": steps.patterns,
                "any-failure": steps.any_failure,
                "metric-time": steps.is_timed,
                "no-checkout": plan.options.no_checkout,
            }),
            build: json!({
                "build": steps.build,
                "fixups": plan.overlays.fixups_fingerprint(),
                "worktree": plan.place != Place::UsersTree,
                "clean": plan.options.clean,
                "no-repair": plan.options.no_repair,
                "setup": steps.setup,
                "teardown": steps.teardown,
                "build-timeout": steps.build_timeout,
            }),
            limits: json!({ "timeout": steps.timeout, "on-timeout": steps.on_timeout, "on-crash": steps.on_crash }),
            attempts: if plan.noise.is_some() { Value::Null } else { json!(plan.attempts) },
        }
    }

    /// Makes `journal`, which was written under `saved`, forget what this plan may judge otherwise.
    pub fn revise(&self, saved: &Self, journal: &mut Journal) -> Result<()> {
        let changes = [
            (self.test != saved.test, Doubt::Everything, "the test has changed"),
            (
                self.attempts != saved.attempts && !self.attempts.is_null(),
                Doubt::Everything,
                "the attempts have changed",
            ),
            (self.build != saved.build, Doubt::Untestable, "the build or its fixups have changed"),
            (self.limits != saved.limits, Doubt::CutShort, "the rules for timeouts and crashes have changed"),
        ];
        changes.into_iter().filter(|change| change.0).try_for_each(|(_, doubt, why)| forget(journal, doubt, why))
    }
}

pub fn forget(journal: &mut Journal, doubt: Doubt, why: &str) -> Result<()> {
    let evidence = &journal.evidence;
    let doubted = evidence.probes.iter().filter(|probe| evidence.is_doubted(probe, doubt)).count();
    match doubt {
        _ if doubted == 0 => return Ok(()),
        Doubt::Everything => {
            ui::warn(Caution::VerdictsDropped, format!("{why}, so the saved verdicts are dropped; starting over"));
        }
        _ => ui::note(&format!("Retrying {} where needed: {why}.", text::count(doubted, "probe"))),
    }
    journal.record(Event::Forget { doubt })
}
