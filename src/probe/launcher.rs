//! Runs a round behind the user's prefix, perhaps on another machine. The two sides share only a directory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::output::{Listener, Log, excerpt};
use super::steps::{Report, Round};
use crate::files::{self, Survives};
use crate::problem::{Code, Warning};
use crate::process::{self, Daemons, Group, INSTANCE, signals, watchdog::Watchdog};
use crate::{git, text, ui};

pub const SUBCOMMAND: &str = "__round";

const ROUND: &str = "round.json";
const STARTED: &str = "started";
const BUILT: &str = "built";
const CALL_OFF: &str = "call-off";
const ANSWER: &str = "answer.json";
/// A scheduler may kill a cancelled job at once, so the round is first given this long to tear down.
const TEARDOWN_GRACE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Answer {
    report: Report,
    warnings: Vec<Warning>,
}

pub struct Launcher {
    prefix: String,
    dir: PathBuf,
    /// A copy, because the installed binary may be on no shared disk, or be replaced.
    driver: PathBuf,
}

impl Launcher {
    /// `dir` is on the shared file system.
    pub fn new(prefix: &str, dir: &Path) -> Result<Self> {
        let driver = dir.join(format!("bisect-driver{}", std::env::consts::EXE_SUFFIX));
        fs::create_dir_all(dir)?;
        fs::copy(std::env::current_exe()?, &driver).context("cannot copy this binary for the launcher")?;
        Ok(Self { prefix: prefix.to_owned(), dir: dir.to_owned(), driver })
    }

    /// Also returns when the build ended, by the shared file system's clock.
    pub fn run(&self, round: &Round, called_off: &dyn Fn() -> bool) -> Result<(Report, Option<SystemTime>)> {
        let exchange = files::create_numbered(&self.dir.join(round.job.to_string()), "")?;
        // A restore on this machine could not make up for a teardown on another.
        let remote = Round { teardown_note: exchange.join("teardown"), ..round.clone() };
        files::write_json(&exchange.join(ROUND), &remote, Survives::Readers)?;

        let mut command = Command::new(process::shell()?);
        command
            .args(["-c", "--", &format!("{} \"$@\"", self.prefix.trim_end()), "sh"])
            .arg(&self.driver)
            .arg(SUBCOMMAND)
            .arg(&exchange);
        git::forget_repository(&mut command).current_dir(&round.directory).stdin(Stdio::null());
        let log_file = round.log.with_extension("launcher.log");
        let log = Log::open(&log_file, round.verbose)?;
        let listener = Listener::attach(&mut command, &log, &Arc::default())?;
        let mut group = Group::spawn(command, Daemons::StopWithRun).context("cannot start sh")?;
        let ending = group.wait(None, called_off)?;
        if ending.is_none() && fs::write(exchange.join(CALL_OFF), "").is_ok() && exchange.join(STARTED).exists() {
            let asked = Instant::now();
            group.wait(None, &|| signals::insisted() || asked.elapsed() > TEARDOWN_GRACE)?;
        }
        drop(group);
        listener.finish()?;
        log.close();

        let answer = files::read_json::<Answer>(&exchange.join(ANSWER))?;
        answer.iter().flat_map(|answer| &answer.warnings).for_each(|warning| ui::warn(warning.code, &warning.message));
        let built = exchange.join(BUILT).metadata().and_then(|facts| facts.modified()).ok();
        match (answer.map(|answer| answer.report), ending) {
            (Some(report), _) if report.finding.is_some() => Ok((report, built)),
            (report, None) => Ok((report.unwrap_or_default(), None)),
            (_, Some(ending)) => {
                let output = text::quoted_output(&excerpt(&log_file, 10));
                let message =
                    format!("the launcher ended ({ending}) before {} was tested\n{output}", round.commit.short());
                let hint = "it must run its arguments and wait for them, where the repository and --worktree-dir have \
                            the same paths; then type `bisect-driver --resume`";
                Err(Code::LauncherFailed.because(message.trim_end(), hint).into())
            }
        }
    }
}

/// The far side.
pub fn serve(exchange: &Path) -> Result<()> {
    signals::install()?;
    let round: Round = files::read_json(&exchange.join(ROUND))?
        .with_context(|| format!("this machine cannot see {}", exchange.display()))?;
    let _watchdog = Watchdog::start(File::create(exchange.join(STARTED))?)?;
    let called_off = || signals::received() || exchange.join(CALL_OFF).exists();
    let report = round.run(&called_off, &mut || {
        // File times are coarse, and those of the build must be older than this one.
        std::thread::sleep(Duration::from_millis(10));
        Ok(fs::write(exchange.join(BUILT), "")?)
    });
    process::stop_strays(&INSTANCE);
    let mut report = report?;
    // A scheduler that ends a job signals the test too, which must not pass for a crash.
    std::thread::sleep(Duration::from_millis(10));
    report.finding.take_if(|_| called_off());
    files::write_json(&exchange.join(ANSWER), &Answer { report, warnings: ui::warnings() }, Survives::PowerLoss)
}
