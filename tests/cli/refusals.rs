//! Preflight: exit 2, nothing changed, and the cause and the cure named.

use crate::support::{History, Repo, TEST};

fn repo() -> Repo {
    History::line(6).broken_at(3).create()
}

#[test]
fn outside_a_repository() {
    repo()
        .bisect(TEST, &["--dir", "../tmp"])
        .ended(2, "not-a-repository")
        .says("tmp");
    repo()
        .bisect(TEST, &["--dir", "missing"])
        .ended(2, "not-a-repository")
        .says("missing");
}

#[test]
#[cfg(unix)]
fn without_a_usable_git() {
    let repo = repo();
    repo.with_env("PATH", repo.outside.join("tmp"))
        .bisect(TEST, &[])
        .ended(2, "missing-tool")
        .says("git");
    repo.with_git_shim("echo git version 2.29.9; exit")
        .bisect(TEST, &[])
        .ended(2, "missing-tool")
        .says("2.30");
    repo.with_env("PATH", repo.outside.join("bin"))
        .bisect(TEST, &[])
        .ended(2, "missing-tool")
        .says("sh is not");
}

#[test]
fn a_dirty_tree_whatever_the_configuration_hides() {
    let repo = repo();
    repo.git(&["config", "status.showUntrackedFiles", "no"]);
    repo.write("deep/draft", "mine");
    repo.bisect(TEST, &[])
        .ended(2, "dirty-tree")
        .says("deep/draft");
    repo.git(&["add", "deep"]);
    repo.bisect(TEST, &[])
        .ended(2, "dirty-tree")
        .says("deep/draft");
    repo.git(&["reset", "-q", "--hard"]);
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        repo.git(&["update-index", "--no-assume-unchanged", "number"]);
        repo.git(&["update-index", flag, "number"]);
        repo.write("number", "mine");
        repo.bisect(TEST, &[]).ended(2, "dirty-tree").says("number");
    }
}

#[test]
fn an_open_bisect_or_merge() {
    let repo = repo();
    repo.git(&["bisect", "start", "main", "main~5"]);
    repo.bisect(TEST, &["--bad", "main"])
        .ended(2, "operation-in-progress")
        .says("git bisect reset");
    repo.git(&["bisect", "reset"]);
    repo.git(&["checkout", "-qb", "side", "main~"]);
    repo.git(&["merge", "--no-ff", "--no-commit", "main"]);
    repo.bisect(TEST, &[])
        .ended(2, "operation-in-progress")
        .says("git merge --abort");
}

#[test]
fn revisions_that_name_no_commit() {
    for revision in [
        "nowhere",
        "--all",
        "^HEAD",
        "HEAD^{tree}",
        "HEAD~2..HEAD",
        "",
    ] {
        repo()
            .run(&["--json", &format!("--good={revision}"), "--cmd", TEST])
            .ended(2, "bad-revision");
    }
}

#[test]
fn equal_swapped_or_unrelated_endpoints() {
    let repo = repo();
    repo.run(&["--json", "--good", "HEAD", "--cmd", TEST])
        .ended(2, "bad-range")
        .says("same");
    repo.run(&["--json", "--good", "HEAD", "--bad", "HEAD~3", "--cmd", TEST])
        .ended(2, "bad-range")
        .says("--find-fix");
    History::of(&[&[], &[], &[1]])
        .create()
        .bisect(TEST, &[])
        .ended(2, "bad-range")
        .says("share no history");
}

#[test]
fn paths_that_match_nothing() {
    repo()
        .bisect(TEST, &["--", "nowhere"])
        .ended(2, "no-matching-paths")
        .says("nowhere");
    repo()
        .bisect(TEST, &["--", "../tmp"])
        .ended(2, "usage")
        .says("outside the repository");
}

#[test]
fn endpoints_that_are_not_what_they_should_be() {
    repo()
        .bisect("true", &[])
        .ended(2, "bad-endpoint")
        .says("passes the test");
    repo()
        .bisect("echo $((40 + 2)) apples; false", &[])
        .ended(2, "bad-endpoint")
        .says("| 42 apples");
    repo()
        .bisect("./missing", &[])
        .ended(2, "bad-endpoint")
        .says("exit 127");
    repo()
        .bisect(TEST, &["--build", "false"])
        .ended(2, "bad-endpoint")
        .says("build failed");
}

#[test]
fn missing_flags_and_impossible_terms() {
    repo()
        .run(&["--json", "--good", "HEAD~"])
        .ended(2, "usage")
        .says("--cmd");
    for term in ["skip", "bad", "a b", "../x"] {
        repo().bisect(TEST, &["--term-old", term]).ended(2, "usage");
    }
}
