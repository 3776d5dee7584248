//! Runs the user's commands for one round on one commit.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::output::{Listener, Log};
use super::question::Retry;
use super::{Activity, Feedback, Person};
use crate::core::{
    CommitId, Cost, OutputSummary, Patterns, Step, StepOutcome, Steps, Termination, Warning,
    any_path::{self, StoredPath},
};
use crate::ecosystem::{frameworks, junit::Reports};
use crate::git;
use crate::sys::WarningQueue;
use crate::sys::files::{self, Survives};
use crate::sys::process::{self, Daemons, Group, INSTANCE};
use crate::sys::signals;

/// These GitHub Actions variables name files through which a command could write to the job's
/// summary and outputs, or change its later steps. The commands get temporary files instead.
const GITHUB_FILES: [&str; 5] = [
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

/// Everything that one round needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    pub steps: Steps,
    /// The activity to report, in a round whose test command is really a hook or an install.
    #[serde(default)]
    pub activity: Option<Activity>,
    pub needs_build: bool,
    pub commit: CommitId,
    #[serde(default)]
    pub is_value: bool,
    pub job: usize,
    #[serde(with = "any_path")]
    pub directory: PathBuf,
    #[serde(default)]
    pub environment: Vec<(OsString, OsString)>,
    #[serde(with = "any_path")]
    pub log: PathBuf,
    pub verbose: bool,
    /// This file exists while a teardown is pending, so that a restore can run it after a crash.
    #[serde(with = "any_path")]
    pub teardown_note: PathBuf,
    #[serde(default)]
    pub reports: Option<Reports>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RoundResult {
    /// `None` if the round was cancelled.
    pub outcome: Option<StepOutcome>,
    pub cost: Cost,
}

struct Ran {
    termination: Termination,
    output: OutputSummary,
    seconds: f64,
    /// Whatever the command left running lives until this is dropped.
    _group: Option<Group>,
}

impl Ran {
    fn failure(&self, step: Step) -> Option<StepOutcome> {
        let termination = self.termination;
        (termination != Termination::Exit(0)).then(|| StepOutcome::Failed {
            step,
            termination,
            line: self.output.headline(),
        })
    }
}

struct Shell<'a> {
    round: &'a Round,
    log: Log,
    tmp: PathBuf,
    /// The directory for the files that the driver passes to the commands.
    scratch: TempDir,
    feedback: &'a Feedback,
    /// The file for `BISECT_TESTS`.
    tests: Option<PathBuf>,
}

impl Round {
    /// Calls `built` between the build and the test.
    pub fn run(
        &self,
        feedback: &Feedback,
        cancelled: &dyn Fn() -> bool,
        built: &mut dyn FnMut() -> Result<()>,
    ) -> Result<RoundResult> {
        let tmp = files::temporary_dir(&INSTANCE)?;
        let log = Log::open(&self.log, self.verbose.then_some(feedback.echo))?;
        let list = self.reports.as_ref().map(Reports::list_tests).transpose()?;
        let shell = Shell {
            round: self,
            log,
            tmp: tmp.path().to_owned(),
            scratch: files::temporary_dir(&INSTANCE)?,
            feedback,
            tests: list.as_ref().map(|list| list.to_path_buf()),
        };
        let mut cost = Cost::default();
        let outcome = shell.build_and_test(cancelled, built, &mut cost);
        shell.log.close();
        Ok(RoundResult {
            outcome: outcome?,
            cost,
        })
    }
}

/// Runs the teardown that a killed driver noted in `note`.
pub fn make_up_teardown(note: &Path, warnings: &WarningQueue) {
    if let Ok(Some((round, tmp))) = files::read_json::<(Round, StoredPath)>(note)
        && let Ok(log) = Log::open(&round.log, None)
        && let Ok(scratch) = files::temporary_dir(&INSTANCE)
    {
        Shell {
            round: &round,
            log,
            tmp: tmp.into_path(),
            scratch,
            feedback: &Feedback::silent(warnings.clone()),
            tests: None,
        }
        .tear_down();
    }
}

impl Shell<'_> {
    fn build_and_test(
        &self,
        cancelled: &dyn Fn() -> bool,
        built: &mut dyn FnMut() -> Result<()>,
        cost: &mut Cost,
    ) -> Result<Option<StepOutcome>> {
        let steps = &self.round.steps;
        if self.round.needs_build {
            for script in &steps.build {
                cost.builds = 1;
                self.announce(Activity::Build);
                let Some(ran) = self.run(
                    script,
                    steps.build_timeout,
                    Daemons::StopWithRun,
                    Arc::default(),
                    cancelled,
                )?
                else {
                    return Ok(None);
                };
                cost.build_seconds += ran.seconds;
                if let Some(failure) = ran.failure(Step::Build) {
                    return Ok(Some(failure));
                }
            }
            built()?;
        }
        while !cancelled() {
            if steps.teardown.is_some() {
                files::write_json(
                    &self.round.teardown_note,
                    &(self.round, StoredPath::new(&self.tmp)),
                    Survives::Readers,
                )?;
            }
            let mut running = Vec::new();
            let outcome = self.set_up_and_test(cancelled, cost, &mut running);
            self.tear_down();
            if !outcome.as_ref().is_err_and(|error| error.is::<Retry>()) {
                return outcome;
            }
        }
        Ok(None)
    }

    /// Runs the setup and the test. Each is added to `running`, which keeps its background
    /// processes alive so that the teardown can stop them first.
    fn set_up_and_test(
        &self,
        cancelled: &dyn Fn() -> bool,
        cost: &mut Cost,
        running: &mut Vec<Ran>,
    ) -> Result<Option<StepOutcome>> {
        let steps = &self.round.steps;
        if let Some(script) = &steps.setup {
            self.announce(Activity::Setup);
            let ran = self.run(
                script,
                steps.service_timeout(),
                Daemons::StopWithGroup,
                Arc::default(),
                cancelled,
            )?;
            let Some(ran) = ran else { return Ok(None) };
            let failure = ran.failure(Step::Setup);
            running.push(ran);
            if failure.is_some() {
                return Ok(failure);
            }
        }
        cost.runs += 1;
        self.announce(Activity::Test);
        let mut outcome = None;
        let mut ended = None;
        if !steps.test.is_empty() {
            let reports = self.round.reports.as_ref();
            let before = reports.map(Reports::snapshot);
            let ran = self.run(
                &steps.test,
                steps.timeout,
                Daemons::StopWithGroup,
                steps.patterns.clone().into(),
                cancelled,
            )?;
            // A test that was cancelled may have written reports too.
            let report = reports.zip(before).map(|(reports, before)| {
                reports.collect(&before, &self.round.log.with_extension("reports"))
            });
            let Some(ran) = ran else { return Ok(None) };
            let output = Box::new(OutputSummary {
                report,
                ..ran.output.clone()
            });
            outcome = Some(StepOutcome::Tested {
                termination: ran.termination,
                output,
                seconds: ran.seconds,
            });
            ended = Some(ran.termination);
            running.push(ran);
        }
        match self
            .person()
            .filter(|_| ended != Some(Termination::Exit(125)))
        {
            Some(person) => person.judge(&self.round.commit, ended, cancelled),
            None => Ok(outcome),
        }
    }

    fn person(&self) -> Option<&Person> {
        self.feedback
            .person
            .as_ref()
            .filter(|_| self.round.steps.asks)
    }

    fn announce(&self, activity: Activity) {
        (self.feedback.announce)(self.round.job, self.round.activity.unwrap_or(activity));
    }

    /// Runs the teardown, if there is one. The first signal does not stop it, but a second signal
    /// does.
    fn tear_down(&self) {
        let steps = &self.round.steps;
        let Some(script) = &steps.teardown else {
            return;
        };
        self.announce(Activity::Teardown);
        let ran = self.run(
            script,
            steps.service_timeout(),
            Daemons::StopWithGroup,
            Arc::default(),
            &signals::insisted,
        );
        match ran {
            Ok(Some(Ran {
                termination: Termination::Exit(0),
                ..
            })) => {}
            Ok(Some(Ran {
                termination,
                output,
                ..
            })) => self.feedback.warnings.push(Warning::TeardownFailed {
                termination,
                line: output.headline(),
            }),
            Ok(None) => self.feedback.warnings.push(Warning::TeardownStopped),
            Err(error) => self.feedback.warnings.push(Warning::TeardownNotStarted {
                cause: format!("{error:#}"),
            }),
        }
        let _ = files::remove(&self.round.teardown_note);
    }

    fn command(&self, script: &str) -> Result<Command> {
        let round = self.round;
        let subject = if round.is_value {
            "BISECT_VALUE"
        } else {
            "BISECT_COMMIT"
        };
        let mut command = process::script::command(script, self.scratch.path(), &[])?;
        git::forget_repository(&mut command)
            .stdin(Stdio::null())
            .current_dir(&round.directory)
            .env("PWD", &round.directory)
            .env(subject, &round.commit)
            .env("BISECT_TMP", &self.tmp)
            .env("BISECT_JOB", round.job.to_string())
            .envs(round.environment.iter().cloned())
            .envs(self.tests.iter().map(|file| ("BISECT_TESTS", file)));
        for name in GITHUB_FILES
            .into_iter()
            .filter(|name| std::env::var_os(name).is_some())
        {
            let stand_in = self.scratch.path().join(name);
            std::fs::write(&stand_in, "")?;
            command.env(name, stand_in);
        }
        Ok(command)
    }

    fn run(
        &self,
        script: &str,
        limit: Option<Duration>,
        daemons: Daemons,
        patterns: Arc<Patterns>,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<Option<Ran>> {
        if cancelled() {
            return Ok(None);
        }
        self.log.write(format!("$ {script}\n").as_bytes());
        let mut command = self.command(script)?;
        // A person may need to read what the test prints.
        let echo = self
            .person()
            .filter(|_| script == self.round.steps.test)
            .map(|_| self.feedback.echo);
        let listener = Listener::attach(&mut command, &self.log.echoing(echo), &patterns)?;
        let mut group = Group::spawn(command, daemons).context("cannot start sh")?;
        let termination = group.wait(limit, cancelled)?;
        let seconds = group.elapsed().as_secs_f64();
        // Stop a cancelled or timed-out command before its output is collected, so that what it
        // prints while exiting is included.
        let group = Some(group)
            .filter(|_| termination.is_some_and(|termination| termination != Termination::Timeout));
        let mut output = listener.finish(termination)?;
        let termination = termination.map(|termination| match cfg!(windows) {
            true => {
                process::script::with_msys_crash(termination, &super::excerpt(&self.round.log, 1))
            }
            false => termination,
        });
        frameworks::complete(&mut output.framework, script, termination);
        Ok(termination.map(|termination| Ran {
            termination,
            output,
            seconds,
            _group: group,
        }))
    }
}
