//! What earlier releases stored still resumes, restores and loads.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::support::{History, Repo};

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
        .join("tests/fixtures/02c3cfa")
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
        let journal = install(
            &repo,
            &format!("{name}.jsonl"),
            ".git/bisect-driver/runs/001/journal.jsonl",
        );
        let saved = repo.read(journal);
        // The second time, the journal has lines of both versions.
        for _ in 0..2 {
            let run = repo.run(&["--resume", "--max-runs", "200"]).found(11);
            let probes = run.json["probes"].as_array().unwrap();
            let was_saved = |probe: &&serde_json::Value| {
                saved.contains(&format!(r#""seconds":{}}}"#, probe["seconds"]))
            };
            assert_eq!(probes.iter().filter(was_saved).count(), standing, "{name}");
            assert!(!run.warnings().contains(&"verdicts-dropped"));
        }
    }
}

#[test]
fn a_guard_that_a_crash_left_restores() {
    let repo = repo();
    let before = repo.state();
    std::fs::remove_file(repo.root.join("env")).unwrap();
    repo.git(&["checkout", "-q", &repo.commits[8]]);
    repo.git(&[
        "bisect",
        "start",
        "--term-old=good",
        "--term-new=bad",
        "--no-checkout",
        "main",
        "main~16",
    ]);
    install(&repo, "guard", ".git/bisect-driver/guard");
    std::fs::create_dir_all(repo.root.join(".git/bisect-driver/runs/001/logs")).unwrap();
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
    install(&repo, "recipe.toml", "../recipe.toml");
    repo.run(&["--recipe", "../recipe.toml"]).found(11);
}
