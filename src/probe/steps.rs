//! Runs the user's commands for one round on one commit.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::judge::{explained, judge};
use super::output::{Listener, Log};
use super::signs::{Patterns, Signs};
use super::{Cost, Finding, Obstacle};
use crate::cli::{OnBuildFail, Steps};
use crate::files::{self, Survives};
use crate::git::{self, Oid};
use crate::problem::Caution;
use crate::process::{self, Daemons, Ending, Group, INSTANCE, signals};
use crate::ui;

/// Everything that one round needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    pub steps: Steps,
    pub needs_build: bool,
    pub commit: Oid,
    pub job: usize,
    pub directory: PathBuf,
    pub log: PathBuf,
    pub verbose: bool,
    /// Exists while a teardown is owed, so that a restore can make up for it.
    pub teardown_note: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// With its reason; `None` if the round was called off.
    pub finding: Option<(Finding, String)>,
    pub cost: Cost,
}

struct Ran {
    ending: Ending,
    signs: Signs,
    seconds: f64,
    /// Whatever the command left running lives until this is dropped.
    _group: Option<Group>,
}

struct Shell<'a> {
    round: &'a Round,
    log: Log,
    tmp: PathBuf,
}

impl Round {
    /// Calls `built` between the build and the test.
    pub fn run(&self, called_off: &dyn Fn() -> bool, built: &mut dyn FnMut() -> Result<()>) -> Result<Report> {
        let tmp = files::temporary_dir(&INSTANCE)?;
        let shell = Shell { round: self, log: Log::open(&self.log, self.verbose)?, tmp: tmp.path().to_owned() };
        let mut cost = Cost::default();
        let finding = shell.build_and_test(called_off, built, &mut cost);
        shell.log.close();
        Ok(Report { finding: finding?, cost })
    }
}

/// Runs the teardown that a killed driver noted in `note`.
pub fn make_up_teardown(note: &Path) {
    if let Ok(Some((round, tmp))) = files::read_json::<(Round, PathBuf)>(note)
        && let Ok(log) = Log::open(&round.log, false)
    {
        Shell { round: &round, log, tmp }.tear_down();
    }
}

impl Shell<'_> {
    fn build_and_test(
        &self,
        called_off: &dyn Fn() -> bool,
        built: &mut dyn FnMut() -> Result<()>,
        cost: &mut Cost,
    ) -> Result<Option<(Finding, String)>> {
        let steps = &self.round.steps;
        if self.round.needs_build {
            for script in &steps.build {
                cost.builds = 1;
                let Some(ran) =
                    self.run(script, steps.build_timeout, Daemons::StopWithRun, Arc::default(), called_off)?
                else {
                    return Ok(None);
                };
                cost.build_seconds += ran.seconds;
                if ran.ending != Ending::Exit(0) {
                    let finding = match steps.on_build_fail {
                        OnBuildFail::Skip => Finding::Untestable(Obstacle::Build),
                        OnBuildFail::Abort => Finding::Abort(Obstacle::Build),
                    };
                    return Ok(Some((finding, explained(format!("build failed, {}", ran.ending), &ran.signs))));
                }
            }
            built()?;
        }
        if called_off() {
            return Ok(None);
        }
        if steps.teardown.is_some() {
            files::write_json(&self.round.teardown_note, &(self.round, &self.tmp), Survives::Readers)?;
        }
        let mut running = Vec::new();
        let finding = self.set_up_and_test(called_off, cost, &mut running);
        self.tear_down();
        finding
    }

    /// What the commands leave `running` is the teardown's to stop first.
    fn set_up_and_test(
        &self,
        called_off: &dyn Fn() -> bool,
        cost: &mut Cost,
        running: &mut Vec<Ran>,
    ) -> Result<Option<(Finding, String)>> {
        let steps = &self.round.steps;
        if let Some(script) = &steps.setup {
            let ran = self.run(script, steps.service_timeout(), Daemons::StopWithGroup, Arc::default(), called_off)?;
            let Some(ran) = ran else { return Ok(None) };
            let complaint =
                (ran.ending != Ending::Exit(0)).then(|| explained(format!("setup failed, {}", ran.ending), &ran.signs));
            running.push(ran);
            if let Some(reason) = complaint {
                return Ok(Some((Finding::Untestable(Obstacle::Setup), reason)));
            }
        }
        cost.runs = 1;
        let ran =
            self.run(&steps.test, steps.timeout, Daemons::StopWithGroup, steps.patterns.clone().into(), called_off)?;
        let finding = ran.as_ref().map(|ran| judge(steps, ran.ending, &ran.signs, ran.seconds));
        running.extend(ran);
        Ok(finding)
    }

    /// Only a second signal cuts it short.
    fn tear_down(&self) {
        let steps = &self.round.steps;
        let Some(script) = &steps.teardown else { return };
        let complaint =
            match self.run(script, steps.service_timeout(), Daemons::StopWithGroup, Arc::default(), &signals::insisted)
            {
                Ok(Some(Ran { ending: Ending::Exit(0), .. })) => None,
                Ok(Some(ran)) => Some(explained(ran.ending, &ran.signs)),
                Ok(None) => Some("stopped by a second signal".to_owned()),
                Err(error) => Some(format!("{error:#}")),
            };
        if let Some(complaint) = complaint {
            ui::warn(Caution::TeardownFailed, format!("the teardown failed, {complaint}"));
        }
        let _ = files::remove(&self.round.teardown_note);
    }

    fn run(
        &self,
        script: &str,
        limit: Option<Duration>,
        daemons: Daemons,
        patterns: Arc<Patterns>,
        called_off: &dyn Fn() -> bool,
    ) -> Result<Option<Ran>> {
        if called_off() {
            return Ok(None);
        }
        self.log.write(format!("$ {script}\n").as_bytes());
        let mut command = Command::new(process::shell()?);
        git::forget_repository(&mut command).args(["-c", "--", script]).stdin(Stdio::null());
        command.current_dir(&self.round.directory).env("PWD", &self.round.directory);
        command.env("BISECT_COMMIT", &self.round.commit).env("BISECT_TMP", &self.tmp);
        command.env("BISECT_JOB", self.round.job.to_string());
        let listener = Listener::attach(&mut command, &self.log, &patterns)?;
        let mut group = Group::spawn(command, daemons).context("cannot start sh")?;
        let ending = group.wait(limit, called_off)?;
        let seconds = group.elapsed().as_secs_f64();
        // A command that is cut short is stopped first, so that its last words are heard.
        let group = Some(group).filter(|_| ending.is_some_and(|ending| ending != Ending::Timeout));
        let signs = listener.finish()?;
        Ok(ending.map(|ending| Ran { ending, signs, seconds, _group: group }))
    }
}
