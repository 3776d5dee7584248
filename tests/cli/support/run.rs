//! Runs the binary, and asserts things about how it ended.

use std::process::{Child, Output, Stdio};

use serde_json::Value;

use super::Repo;

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Null unless the run had `--json`.
    pub json: Value,
    commits: Vec<String>,
}

impl Repo {
    /// Searches from commit 0 with `--json`.
    #[track_caller]
    pub fn bisect(&self, test: &str, more: &[&str]) -> Run {
        self.run(&[&["--json", "--good", &self.commits[0], "--cmd", test], more].concat())
    }

    /// The repository must end as it began.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        let before = self.state();
        let run = self.run_unchecked(args);
        eprintln!("{}", run.stderr);
        self.assert_state(&before);
        run
    }

    pub fn run_unchecked(&self, args: &[&str]) -> Run {
        self.finish(self.start(args))
    }

    pub fn start(&self, args: &[&str]) -> Child {
        self.driver(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn finish(&self, child: Child) -> Run {
        let Output {
            status,
            stdout,
            stderr,
        } = child.wait_with_output().unwrap();
        let json = serde_json::from_slice(&stdout).unwrap_or_default();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Run {
            status: status.code(),
            stdout,
            stderr,
            json,
            commits: self.commits.clone(),
        }
    }

    /// Takes the line that a command writes to `$OUTSIDE/name`, once it is there.
    #[cfg(unix)]
    pub fn wait_for(&self, name: &str) -> String {
        eventually(name, || {
            std::fs::read_to_string(self.outside.join(name)).is_ok_and(|text| text.ends_with('\n'))
        });
        self.tally(name).remove(0)
    }
}

#[cfg(unix)]
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = std::time::Instant::now();
    while !holds() {
        assert!(began.elapsed().as_secs() < 50, "gave up waiting for {what}");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

#[cfg(unix)]
pub fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", pid])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|&state| state != b'Z')
}

impl Run {
    pub fn number(&self, commit: &Value) -> Option<usize> {
        self.commits.iter().position(|own| commit == own)
    }

    pub fn numbers(&self, commits: &Value) -> Vec<usize> {
        commits
            .as_array()
            .unwrap()
            .iter()
            .map(|commit| self.number(commit).unwrap())
            .collect()
    }

    pub fn candidates(&self) -> Vec<usize> {
        self.numbers(&self.json["candidates"])
    }

    #[track_caller]
    pub fn found(self, culprit: usize) -> Self {
        let named = self.number(&self.json["culprit"]["sha"]);
        assert_eq!(
            (self.status, self.json["outcome"].as_str(), named),
            (Some(0), Some("found"), Some(culprit)),
            "{}",
            self.stderr
        );
        self
    }

    /// Ended with this status and error code, and blamed nobody.
    #[track_caller]
    pub fn ended(self, status: i32, code: &str) -> Self {
        assert_eq!(
            (self.status, self.json["error"]["code"].as_str()),
            (Some(status), Some(code)),
            "{}",
            self.stderr
        );
        assert_eq!(self.json["culprit"], Value::Null);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "stderr lacks {text:?}:\n{}",
            self.stderr
        );
        self
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.json["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| warning["code"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn warned(self, code: &str) -> Self {
        assert!(
            self.warnings().contains(&code),
            "no {code} warning:\n{}",
            self.stderr
        );
        self
    }
}
