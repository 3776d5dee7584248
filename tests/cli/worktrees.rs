//! Searching away from the user's tree.

use crate::nothing_lost::with_submodule;
use crate::support::{History, Repo, TEST};

fn repo() -> Repo {
    History::line(17)
        .broken_at(6)
        .with(|_, tree| tree.put(".gitignore", "out\n"))
        .create()
}

#[test]
fn the_user_may_be_in_the_middle_of_anything() {
    let repo = repo();
    repo.git(&["bisect", "start"]);
    repo.write("status", "half a thought");
    repo.write("../trees/theirs", "");
    let is_outside = r#"case $PWD in "$OUTSIDE"/trees/new/*) ;; *) exit 200;; esac"#;
    repo.bisect(
        &format!("{is_outside}; {TEST}"),
        &["--worktree-dir", "../trees/new"],
    )
    .found(6);
    assert_eq!(
        std::fs::read_dir(repo.outside.join("trees"))
            .unwrap()
            .count(),
        1
    );
    repo.bisect(TEST, &["--worktree-dir", "inside"])
        .ended(2, "usage");
}

#[test]
fn ignored_output_stays_unless_cleaned() {
    let repo = repo();
    let build = r#"test -d out || echo x >> "$OUTSIDE/cold"; mkdir -p out; touch out/cache"#;
    repo.bisect(TEST, &["--worktree", "--build", build])
        .found(6);
    assert_eq!(
        repo.tally("cold").len(),
        2,
        "the first build, and the confirmation's"
    );
    let test = format!("test -e out/junk && exit 200; touch out/junk; {TEST}");
    let run = repo.bisect(&test, &["--clean", "--build", build]).found(6);
    assert_eq!(run.json["builds"], repo.tally("cold").len());
}

#[test]
fn submodules_come_from_the_local_clones() {
    let (repo, lib) = with_submodule(|_| Some("lib"));
    std::fs::remove_dir_all(&lib.root).unwrap();
    repo.bisect("grep -q works lib/status", &["--worktree"])
        .found(7);
}

#[test]
fn bare_and_sparse_repositories_get_every_file() {
    let repo = History::line(9)
        .broken_at(6)
        .with(|_, tree| tree.put("far/file", ""))
        .create();
    repo.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    repo.git(&["sparse-checkout", "init", "--cone"]);
    for repo in [repo.twin("bare.git"), repo] {
        repo.bisect(&format!("test -e far/file && {TEST}"), &["--worktree"])
            .found(6);
    }
}

#[cfg(unix)]
#[test]
fn a_restore_removes_the_worktree() {
    let repo = repo();
    let before = repo.state();
    crate::faults::kill_midway(&repo, &["--worktree"]);
    repo.run_unchecked(&["--restore"]);
    repo.assert_state(&before);
}
