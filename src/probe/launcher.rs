//! Runs a round through the user's launcher, a command prefix that may start it on another machine.
//! The local and remote sides share only a directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Feedback;
use super::contents::Contents;
use super::output::{Listener, Log};
use super::steps::{Round, RoundResult};
use crate::core::{CommitId, Diagnostic, ErrorCode, Termination, Warning};
use crate::git;
use crate::sys::WarningQueue;
use crate::sys::files::{self, Survives};
use crate::sys::process::{self, Daemons, Group, INSTANCE, watchdog::Watchdog};
use crate::sys::signals;
use crate::sys::text;

pub const SUBCOMMAND: &str = "__round";

const ROUND: &str = "round.json";
const CONTENTS: &str = "contents.json";
const REPEATED: &str = "repeated";
const STARTED: &str = "started";
const BUILT: &str = "built";
const CANCEL: &str = "cancel";
const ANSWER: &str = "answer.json";
/// How long a cancelled round gets to run its teardown before the launcher is stopped. The wait is
/// needed because a cluster's scheduler may kill a cancelled job at once.
const TEARDOWN_GRACE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct LaunchResult {
    result: RoundResult,
    warnings: Vec<Warning>,
}

pub struct Launcher {
    prefix: String,
    dir: PathBuf,
    /// A copy of the driver's binary. The installed binary may not be on a shared disk, or may be
    /// replaced during the run.
    driver: PathBuf,
}

impl Launcher {
    /// `dir` is on the shared file system.
    pub fn new(prefix: &str, dir: &Path) -> Result<Self> {
        let driver = dir.join(format!("bisect-driver{}", std::env::consts::EXE_SUFFIX));
        fs::create_dir_all(dir)?;
        fs::copy(std::env::current_exe()?, &driver)
            .context("cannot copy this binary for the launcher")?;
        Ok(Self {
            prefix: prefix.to_owned(),
            dir: dir.to_owned(),
            driver,
        })
    }

    /// Runs `round` through the launcher. The remote side first waits until it sees the current
    /// content of the `written` files.
    ///
    /// Returns the result, and the time at which the build ended by the shared file system's clock.
    pub fn run(
        &self,
        round: &Round,
        written: Vec<PathBuf>,
        feedback: &Feedback,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<(RoundResult, Option<SystemTime>)> {
        let exchange = files::create_numbered(&self.dir.join(round.job.to_string()), "")?;
        // Put the note where the restore does not look, since a local restore cannot run a teardown
        // that belongs on a remote machine.
        let remote = Round {
            teardown_note: exchange.join("teardown"),
            ..round.clone()
        };
        files::write_json(&exchange.join(ROUND), &remote, Survives::Readers)?;

        files::write_json(
            &exchange.join(CONTENTS),
            &Contents::of(written),
            Survives::Readers,
        )?;
        let script = format!(r#"{} "$1" {SUBCOMMAND} "$2""#, self.prefix.trim_end());
        let mut command = process::script::command(&script, &exchange, &[&self.driver, &exchange])?;
        git::forget_repository(&mut command)
            .current_dir(&round.directory)
            .stdin(Stdio::null());
        let log_file = round.log.with_extension("launcher.log");
        let log = Log::open(&log_file, round.verbose.then_some(feedback.echo))?;
        let listener = Listener::attach(&mut command, &log, &Arc::default())?;
        let mut group = Group::spawn(command, Daemons::StopWithRun).context("cannot start sh")?;
        let termination = group.wait(None, cancelled)?;
        if termination.is_none()
            && fs::write(exchange.join(CANCEL), "").is_ok()
            && exchange.join(STARTED).exists()
        {
            let asked = Instant::now();
            group.wait(None, &|| {
                signals::insisted() || asked.elapsed() > TEARDOWN_GRACE
            })?;
        }
        drop(group);
        listener.finish(None)?;
        log.close();

        let answer = files::read_json::<LaunchResult>(&exchange.join(ANSWER))?;
        answer
            .iter()
            .flat_map(|answer| &answer.warnings)
            .for_each(|warning| feedback.warnings.push(warning.clone()));
        if answer.is_some() && exchange.join(REPEATED).exists() {
            feedback.warnings.push(Warning::LauncherCopies);
        }
        let built = exchange
            .join(BUILT)
            .metadata()
            .and_then(|facts| facts.modified())
            .ok();
        match (answer.map(|answer| answer.result), termination) {
            (Some(result), _) if result.outcome.is_some() => Ok((result, built)),
            (result, None) => Ok((result.unwrap_or_default(), None)),
            (_, Some(termination)) => {
                Err(launcher_failed(termination, &round.commit, &log_file).into())
            }
        }
    }
}

/// Runs the remote side: reads the round from `exchange`, runs it, and writes the result there.
pub fn serve(exchange: &Path, echo: fn(&[u8])) -> Result<()> {
    signals::install()?;
    let unseen = || format!("this machine cannot see {}", exchange.display());
    let round: Round = files::read_json(&exchange.join(ROUND))?.with_context(unseen)?;
    let contents: Contents = files::read_json(&exchange.join(CONTENTS))?.with_context(unseen)?;
    let started = match File::create_new(exchange.join(STARTED)) {
        // The launcher has started this command more than once. All the copies would share one
        // tree, so only the first continues.
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
            return Ok(fs::write(exchange.join(REPEATED), "")?);
        }
        created => created?,
    };
    let _watchdog = Watchdog::start(started)?;
    let cancelled = || signals::received() || exchange.join(CANCEL).exists();
    contents.wait_for(&cancelled)?;
    let feedback = Feedback {
        warnings: WarningQueue::default(),
        echo,
        announce: |_, _| {},
        person: None,
    };
    let result = round.run(&feedback, &cancelled, &mut || {
        // File times are coarse, and the build's files must be older than the `BUILT` file.
        std::thread::sleep(Duration::from_millis(10));
        Ok(fs::write(exchange.join(BUILT), "")?)
    });
    process::stop_strays(&INSTANCE);
    let mut result = result?;
    // A scheduler that ends a job signals the test too. Wait for the driver's own signal to arrive,
    // so that the killed test is not mistaken for a crash.
    std::thread::sleep(Duration::from_millis(10));
    result.outcome.take_if(|_| cancelled());
    files::write_json(
        &exchange.join(ANSWER),
        &LaunchResult {
            result,
            warnings: feedback.warnings.take(),
        },
        Survives::PowerLoss,
    )
}

fn launcher_failed(termination: Termination, commit: &CommitId, log: &Path) -> Diagnostic {
    let message = format!(
        "the launcher ended ({termination}) before {} was tested\n{}",
        commit.short(),
        text::quoted_output(&super::excerpt(log, 10))
    );
    ErrorCode::LauncherFailed.because(
        message.trim_end(),
        "make the launcher run its arguments and wait for them, on a machine that sees the \
                repository and --worktree-dir at the same paths; then type `bisect-driver --resume`",
    )
}
