//! Runs the user's commands for one round on one commit.

use std::path::PathBuf;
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
use crate::files;
use crate::git::{self, Oid};
use crate::process::{Daemons, Ending, Group, INSTANCE};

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
}

#[derive(Serialize, Deserialize)]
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
    _group: Group,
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
                let Some(ran) = self.run(script, None, Daemons::StopWithRun, Arc::default(), called_off)? else {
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
        cost.runs = 1;
        let ran = self.run(&steps.test, None, Daemons::StopWithGroup, Arc::default(), called_off)?;
        Ok(ran.map(|ran| judge(ran.ending, &ran.signs)))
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
        let mut command = Command::new("sh");
        git::forget_repository(&mut command).args(["-c", "--", script]).stdin(Stdio::null());
        command.current_dir(&self.round.directory).env("PWD", &self.round.directory);
        command.env("BISECT_COMMIT", &self.round.commit).env("BISECT_TMP", &self.tmp);
        command.env("BISECT_JOB", self.round.job.to_string());
        let listener = Listener::attach(&mut command, &self.log, &patterns)?;
        let mut group = Group::spawn(command, daemons).context("cannot start sh")?;
        let Some(ending) = group.wait(limit, called_off)? else {
            drop(group);
            listener.finish()?;
            return Ok(None);
        };
        let seconds = group.elapsed().as_secs_f64();
        Ok(Some(Ran { ending, signs: listener.finish()?, seconds, _group: group }))
    }
}
