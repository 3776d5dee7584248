//! What earlier releases stored still resumes, restores and loads.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde_json::Value;

use crate::support::{History, Repo, Run, stretches};

const JOURNAL: &str = ".git/bisect-driver/runs/001/journal.jsonl";
const GUARD: &str = ".git/bisect-driver/guard";

/// The fixtures name these very commits.
fn repo() -> Repo {
    let history = History::line(17).broken_at(11).with(|number, tree| {
        tree.put(if number < 12 { "env" } else { ".gitignore" }, "env\n");
        tree.put("dir0/file0", "old");
    });
    let repo = history.create();
    repo.write("env", "the only copy");
    repo
}

/// Copies a fixture to `place` in the repository.
fn install(repo: &Repo, name: &str, place: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name);
    let place = repo.root.join(place);
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let copy: PathBuf = place
            .join(file.path().strip_prefix(&source).unwrap())
            .components()
            .collect();
        let copy = PathBuf::from(copy.to_str().unwrap().replace("@DOT@", "."));
        let bytes = std::fs::read(file.path()).unwrap();
        let bytes = bytes.replace("@ROOT@", repo.root.to_str().unwrap());
        let bytes = bytes.replace("@OUTSIDE@", repo.outside.to_str().unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, bytes).unwrap();
    }
    place
}

/// Leaves the repository as a run did that was killed at `commit`, with this `guard` directory.
fn crash(repo: &Repo, guard: &str, commit: usize) {
    std::fs::remove_file(repo.root.join("env")).unwrap();
    repo.git(&["checkout", "-q", &repo.commits[commit]]);
    repo.git(&[
        "bisect",
        "start",
        "--term-old=good",
        "--term-new=bad",
        "--no-checkout",
        "main",
        "main~16",
    ]);
    install(repo, guard, GUARD);
    std::fs::create_dir_all(repo.root.join(".git/bisect-driver/runs/001/logs")).unwrap();
}

#[test]
fn journals_of_version_1_resume_with_their_probes() {
    for (name, standing) in [
        ("exact", 8),
        ("resumed", 6),
        ("attempts", 4),
        ("flaky", 6),
        ("metric", 6),
    ] {
        let repo = repo();
        let journal = install(&repo, &format!("02c3cfa/{name}.jsonl"), JOURNAL);
        let saved = repo.read(journal);
        // The second time, the journal has lines of both versions.
        for _ in 0..2 {
            let run = repo.run(&["--resume", "--max-runs", "200"]).found(11);
            let probes = run.json["probes"].as_array().unwrap();
            let was_saved =
                |probe: &&Value| saved.contains(&format!(r#""seconds":{}}}"#, probe["seconds"]));
            assert_eq!(probes.iter().filter(was_saved).count(), standing, "{name}");
            assert!(!run.warnings().contains(&"verdicts-dropped"));
        }
    }
}

#[test]
fn a_guard_that_a_crash_left_restores() {
    let repo = repo();
    let before = repo.state();
    crash(&repo, "02c3cfa/guard", 8);
    repo.run_unchecked(&["--json", "--good", "main~", "--cmd", "true"])
        .ended(2, "unrestored");
    assert_eq!(
        repo.run_unchecked(&["--json", "--restore"]).json["restored"],
        true
    );
    repo.assert_state(&before);
    assert_eq!(repo.tally("down"), ["8"]);
}

#[test]
fn a_recipe_loads() {
    let repo = repo();
    install(&repo, "02c3cfa/recipe.toml", "../recipe.toml");
    repo.run(&["--recipe", "../recipe.toml"]).found(11);
}

const EXCLUDE: &str = "out\n*.db\n";

/// The repository in which 6456005 wrote its fixtures.
fn repo_with_output() -> Repo {
    let repo = repo();
    repo.write(".git/info/exclude", EXCLUDE);
    repo.write("out/by hand", "an hour's work");
    repo
}

/// Installs a journal of 6456005. Returns the seconds of its observations, in the order of their
/// ids.
fn install_journal(repo: &Repo, name: &str) -> Vec<f64> {
    let journal = install(repo, &format!("6456005/{name}.jsonl"), JOURNAL);
    repo.read(journal)
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|event| event["event"] == "observation")
        .map(|event| event["cost"]["seconds"].as_f64().unwrap())
        .collect()
}

/// The ids of the `saved` observations that are among the run's probes. Their times tell them apart.
fn standing(run: &Run, saved: &[f64]) -> Vec<usize> {
    let probes = run.json["probes"].as_array().unwrap();
    let stands = |&id: &usize| {
        probes
            .iter()
            .any(|probe| (probe["seconds"].as_f64().unwrap() - saved[id]).abs() < 1e-12)
    };
    (0..saved.len()).filter(stands).collect()
}

/// Resumes twice, since the second time the journal has lines of both releases.
fn resume(repo: &Repo, name: &str, ids: impl IntoIterator<Item = usize>) -> [Run; 2] {
    let saved = install_journal(repo, name);
    let ids: Vec<_> = ids.into_iter().collect();
    let before = repo.state();
    [(); 2].map(|()| {
        let run = repo.run_unchecked(&["--resume", "--max-runs", "200"]);
        assert_eq!(run.status, Some(0), "{name}: {}", run.stderr);
        repo.assert_state(&before);
        assert_eq!(standing(&run, &saved), ids, "{name}");
        assert!(!run.warnings().contains(&"verdicts-dropped"), "{name}");
        run
    })
}

#[test]
fn journals_of_version_2_resume_with_their_probes() {
    for (name, ids) in [
        ("exact", Vec::from_iter(0..5)),
        ("stale-build", Vec::from_iter(3..7)),
        ("no-fresh-build", vec![0, 1, 2, 3, 4, 5, 8, 9]),
        ("flaky", Vec::from_iter(0..12)),
    ] {
        for run in resume(&repo_with_output(), name, ids) {
            run.found(11);
        }
    }
}

#[test]
fn a_journal_of_version_2_keeps_its_cut_its_repair_and_its_retraction() {
    let repo = stretches(33, 26, &[(25, 29)]).create();
    for run in resume(&repo, "detours", (0..8).chain(17..20)) {
        let run = run.found(26).warned("outage").warned("different-failure");
        assert_eq!(run.json["repairs"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_suite_of_version_2_resumes_with_its_probes() {
    for run in resume(&repo_with_output(), "suite", 0..11) {
        let groups = run.json["failures"].as_array().unwrap();
        let mut culprits: Vec<_> = groups
            .iter()
            .map(|group| run.number(&group["culprit"]["sha"]))
            .collect();
        culprits.sort();
        assert_eq!(culprits, [Some(5), Some(11)]);
    }
}

#[test]
fn a_search_of_values_of_version_2_resumes_with_its_probes() {
    for run in resume(&repo_with_output(), "values", 0..5) {
        assert_eq!(run.json["value"]["first_bad"], "40");
    }
}

/// Installs a guard of 6456005, with its journal and the ignore rules that it had added.
fn crash_with_journal(repo: &Repo, name: &str, commit: usize) -> Vec<f64> {
    crash(repo, &format!("6456005/{name}"), commit);
    let added = "\n# bisect-driver begin \n/**/env\n# bisect-driver end \n";
    repo.write(".git/info/exclude", &format!("{EXCLUDE}{added}"));
    install_journal(repo, name)
}

/// Ends the crashed run with `--restore` or `--resume`.
fn recover(repo: &Repo, flag: &str, saved: &[f64]) {
    let run = repo.run_unchecked(&["--json", flag]);
    assert_eq!(run.json["restored"], true, "{}", run.stderr);
    assert_eq!(repo.read(".git/info/exclude"), EXCLUDE);
    assert!(!repo.root.join(GUARD).exists());
    if flag == "--resume" {
        assert_eq!(
            standing(&run.found(11), saved),
            Vec::from_iter(0..saved.len())
        );
    }
}

#[test]
fn a_guard_with_copies_of_ignored_files_restores_and_resumes() {
    for flag in ["--restore", "--resume"] {
        let repo = repo_with_output();
        let before = repo.state();
        let saved = crash_with_journal(&repo, "guard-copies", 8);
        repo.write("overwritten.db", "after the test\n");
        recover(&repo, flag, &saved);
        repo.assert_state(&before);
        assert_eq!(repo.read("overwritten.db"), "after the test\n");
        assert_eq!(repo.kept("overwritten.db"), ["before the test"]);
        let mut deleted = repo.kept("deleted.db");
        deleted.extend(std::fs::read_to_string(repo.root.join("deleted.db")));
        deleted.dedup();
        assert_eq!(deleted, ["deleted by the test"], "{flag}");
    }
}

#[test]
fn a_guard_with_output_set_aside_restores_and_resumes() {
    for flag in ["--restore", "--resume"] {
        let repo = repo_with_output();
        // The guard has no copy of this one, since its name is that of an object file.
        repo.write("out/teapot.obj", "modelled by hand");
        let before = repo.state();
        std::fs::remove_dir_all(repo.root.join("out")).unwrap();
        let saved = crash_with_journal(&repo, "guard-output", 10);
        // The build from nothing has taken the place of the directory.
        repo.write("out/result", "works\n");
        recover(&repo, flag, &saved);
        repo.assert_state(&before);
    }
}
