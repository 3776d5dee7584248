//! The self-check.

use crate::support::History;

#[test]
fn passes_under_any_configuration_and_leaves_the_repository_alone() {
    let repo = History::line(2).create();
    repo.write(
        "../.gitconfig",
        "[core]\nautocrlf = true\n[commit]\ngpgsign = true\n[init]\ntemplateDir = /nowhere\n",
    );
    let run = repo
        .with_env("GIT_DIR", repo.root.join(".git"))
        .run(&["--canary"]);
    assert_eq!(
        (run.status, run.stdout.lines().last()),
        (Some(0), Some("CANARY PASS 11/11")),
        "{}",
        run.stdout
    );
}

#[test]
#[cfg(unix)]
fn fails_when_git_cannot_bisect() {
    use assert_cmd::assert::OutputAssertExt;
    use predicates::str::contains;

    let repo = History::line(2)
        .create()
        .with_git_shim(r#"case "$*" in *"bisect run"*) exit 3; esac"#);
    repo.driver(&["--canary"])
        .assert()
        .code(1)
        .stdout(contains("CANARY FAIL 9/11"));
}
