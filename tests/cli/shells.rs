//! The aliases, completions and CI scripts that ship with the driver, in the shells that they are
//! for.

use std::path::Path;
use std::process::Output;

use crate::support::{History, Repo, has_tool};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const IN_SUBDIRECTORY: &str = "grep -q works ../status";

fn repo() -> Repo {
    History::line(9)
        .broken_at(5)
        .with(|_, tree| tree.put("sub/file", ""))
        .create()
}

fn run_in(repo: &Repo, shell: &str, script: &str) -> Output {
    let installed = Path::new(env!("CARGO_BIN_EXE_bisect-driver"))
        .parent()
        .unwrap()
        .to_owned();
    let path = std::env::join_paths(
        [installed]
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    repo.command(shell)
        .args(["-c", script])
        .env("PATH", path.unwrap())
        .current_dir(repo.root.join("sub"))
        .output()
        .unwrap()
}

#[track_caller]
fn assert_found(repo: &Repo, output: Output) {
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&repo.commits[5]),
        "{output:?}"
    );
}

#[test]
fn aliases_and_completions() {
    for (shell, file) in [
        ("bash", "aliases.sh"),
        ("zsh", "aliases.sh"),
        ("fish", "aliases.fish"),
    ] {
        if has_tool(shell) {
            let repo = repo();
            let script = format!(
                "source '{PROJECT}/examples/aliases/{file}'; whodunit HEAD~8 '{IN_SUBDIRECTORY}' -q"
            );
            assert_found(&repo, run_in(&repo, shell, &script));
            let completions = repo.run(&["--completions", shell]).stdout;
            assert!(completions.contains("first-parent"));
            assert!(
                repo.command(shell)
                    .arg("-n")
                    .arg(repo.write("../completions", &completions))
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }
}

#[test]
fn the_git_alias_keeps_the_subdirectory() {
    let repo = repo();
    repo.git(&[
        "config",
        "include.path",
        &format!("{PROJECT}/examples/aliases/gitconfig"),
    ]);
    assert_found(
        &repo,
        run_in(
            &repo,
            "sh",
            &format!("git whodunit --good HEAD~8 --cmd '{IN_SUBDIRECTORY}'"),
        ),
    );
}

#[test]
fn the_action_tells_no_answer_from_an_error() {
    let repo = repo();
    for (test, status, outcome) in [
        (IN_SUBDIRECTORY, 0, "found"),
        ("true", 1, "refused"),
        ("sleep 60", 0, "inconclusive"),
    ] {
        let limit = if outcome == "inconclusive" {
            "1s"
        } else {
            "5m"
        };
        let inputs = format!(
            "INPUT_GOOD=HEAD~8 INPUT_CMD='{test}' INPUT_MAX_TIME={limit} \
             INPUT_FLAGS='--confirm=0\n--first-parent'"
        );
        let script = format!(
            r#"GITHUB_ACTIONS=true GITHUB_OUTPUT="$OUTSIDE/outputs" {inputs} bash '{PROJECT}/action.sh'"#
        );
        assert_eq!(run_in(&repo, "sh", &script).status.code(), Some(status));
        assert_eq!(repo.tally("outputs")[0], format!("outcome={outcome}"));
    }
}

/// Times and the temporary directory differ from run to run.
#[test]
fn the_readme_shows_what_the_demo_prints() {
    let timeless = |text: &str| {
        regex::Regex::new(r" +[0-9.]+m?s\b|\S*/sum/")
            .unwrap()
            .replace_all(text, " …")
            .into_owned()
    };
    let output = run_in(
        &repo(),
        "sh",
        &format!("sh '{PROJECT}/examples/demo.sh' bisect-driver 2>&1"),
    );
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        printed.contains("First bad commit")
            && timeless(include_str!("../../README.md")).contains(&timeless(&printed)),
        "{printed}"
    );
}
