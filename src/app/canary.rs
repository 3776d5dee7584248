//! `--canary`: runs this binary on a throwaway repository with a known culprit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::git::{self, Call};
use crate::preflight;
use crate::report::console;
use crate::sys::process::{self, INSTANCE};
use crate::sys::text;
use crate::sys::{files, signals};

const COMMITS: usize = 8;
const PLANTED: usize = 5;
/// The file `state` is named by a glob. Its plain name would count as a clue, and then the driver
/// would choose the commits in place of `git bisect`.
const PASSES_BEFORE: &str = "grep -q ok st?te";

struct Sandbox {
    repository: PathBuf,
    /// These variables hide the user's git configuration, whether or not git supports
    /// `GIT_CONFIG_GLOBAL`.
    environment: Vec<(&'static str, PathBuf)>,
}

impl Sandbox {
    fn new(dir: &Path) -> Result<Self> {
        let mut environment: Vec<_> = ["HOME", "XDG_CONFIG_HOME"]
            .map(|name| (name, dir.to_owned()))
            .into();
        environment.extend([
            ("GIT_CONFIG_GLOBAL", dir.join(".gitconfig")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ]);
        environment.extend([
            ("GIT_CONFIG_COUNT", "0".into()),
            ("GIT_CONFIG_PARAMETERS", "'canary.on=1'".into()),
        ]);
        environment.extend([("GITHUB_ACTIONS", "false".into())]);
        let sandbox = Self {
            repository: dir.join("repository"),
            environment,
        };
        fs::create_dir(&sandbox.repository)?;
        sandbox.git(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        let commit = |number| {
            let state = if number < PLANTED { "ok" } else { "no" };
            format!(
                "commit refs/heads/main\ncommitter canary <canary@example.invalid> \
                 {number}00000000 +0000\n\
                 data <<.\nchange {number}\n.\nM 100644 inline state\ndata <<.\n{state} \
                 {number}\n.\n"
            )
        };
        sandbox
            .call(&["fast-import", "--quiet"])
            .input((1..=COMMITS).map(commit).collect::<String>())
            .text()?;
        sandbox.git(&["reset", "--quiet", "--hard"])?;
        Ok(sandbox)
    }

    fn call(&self, args: &[&str]) -> Call {
        self.environment
            .iter()
            .fold(Call::new(&self.repository, args), |call, (name, value)| {
                call.env(name, value)
            })
    }

    fn git(&self, args: &[&str]) -> Result<String> {
        self.call(args).text()
    }

    fn commit(&self, number: usize) -> Result<String> {
        self.git(&["rev-parse", &format!("main~{}", COMMITS - number)])
    }

    fn state(&self) -> Result<String> {
        self.git(&["status", "--porcelain=v2", "--branch"])
    }

    fn is_bisecting(&self) -> bool {
        self.git(&["bisect", "log"]).is_ok()
            || !self
                .git(&["for-each-ref", "refs/bisect"])
                .is_ok_and(|refs| refs.is_empty())
    }

    /// Runs this binary with `args`, and returns its exit status and its JSON output.
    fn drive(&self, args: &[&str]) -> Result<(Option<i32>, Value)> {
        signals::check()?;
        let mut command = Command::new(std::env::current_exe()?);
        git::forget_repository(&mut command)
            .envs(self.environment.clone())
            .current_dir(&self.repository);
        command
            .arg("--json")
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (child, _watched) =
            process::spawn_tool(&mut command).context("cannot start this binary")?;
        let output = child.wait_with_output()?;
        Ok((
            output.status.code(),
            serde_json::from_slice(&output.stdout).unwrap_or_default(),
        ))
    }
}

#[derive(Default)]
struct Score {
    passed: usize,
    total: usize,
}

impl Score {
    fn check(&mut self, what: &str, holds: bool, result: &Value) {
        self.total += 1;
        self.passed += usize::from(holds);
        let complaint = result["error"]["message"]
            .as_str()
            .filter(|_| !holds)
            .map(|text| format!(" ({text})"));
        // An error can be ignored here: if stdout cannot be written, printing the summary line
        // fails too, and that error is reported.
        let _ = console::result(&text::inert(format!(
            "{} {what}{}",
            if holds { "ok  " } else { "FAIL" },
            complaint.unwrap_or_default()
        )));
    }
}

/// Returns whether every check held.
pub fn run() -> Result<bool> {
    signals::install()?;
    preflight::tools()?;
    let dir = files::temporary_dir(&INSTANCE)?;
    let sandbox = Sandbox::new(dir.path())?;
    let first = sandbox.commit(1)?;
    let planted = sandbox.commit(PLANTED)?;
    let before = sandbox.state()?;
    let mut score = Score::default();

    let passes_after = format!("! {PASSES_BEFORE}");
    let breakage = ["--good", &first, "--cmd", PASSES_BEFORE];
    for (what, args) in [
        ("breakage", &breakage[..]),
        (
            "fix",
            &["--find-fix", "--bad", &first, "--cmd", &passes_after],
        ),
    ] {
        let (status, result) = sandbox.drive(args)?;
        score.check(
            &format!("finds the planted {what}, exit 0"),
            status == Some(0) && result["culprit"]["sha"] == planted,
            &result,
        );
        score.check(
            "  the repository is restored",
            sandbox.state()? == before,
            &result,
        );
        score.check(
            "  the bisect state is gone",
            !sandbox.is_bisecting(),
            &result,
        );
    }

    let mut refuses = |what: &str, code: &str, args: &[&str]| {
        let (status, result) = sandbox.drive(args)?;
        score.check(
            &format!("refuses {what}, exit 2"),
            status == Some(2) && result["error"]["code"] == code,
            &result,
        );
        anyhow::Ok(())
    };
    let stray = sandbox.repository.join("stray");
    fs::write(&stray, "")?;
    refuses("a dirty tree", "dirty-tree", &breakage)?;
    fs::remove_file(&stray)?;
    sandbox.git(&["bisect", "start"])?;
    refuses("an open bisect", "operation-in-progress", &breakage)?;
    sandbox.git(&["bisect", "reset"])?;
    refuses(
        "an unresolvable ref",
        "bad-revision",
        &["--good", "no-such-ref", "--cmd", PASSES_BEFORE],
    )?;
    refuses(
        "an always-good command",
        "bad-endpoint",
        &["--good", &first, "--cmd", "true"],
    )?;
    refuses(
        "an always-bad command",
        "bad-endpoint",
        &["--good", &first, "--cmd", "false"],
    )?;

    let passed = score.passed == score.total;
    console::result(&format!(
        "CANARY {} {}/{}",
        if passed { "PASS" } else { "FAIL" },
        score.passed,
        score.total
    ))?;
    Ok(passed)
}
