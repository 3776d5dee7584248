//! From the culprit to the cause.

use serde_json::{Value, json};

use crate::nothing_lost::with_submodule;
use crate::support::{History, Repo, Run, TEST};

fn paths(run: &Run) -> Vec<&str> {
    run.json["explanation"]["hunks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|hunk| hunk["path"].as_str().unwrap())
        .collect()
}

/// Commit 2 changes four places in each of four files. No file ends with a newline.
fn squash() -> Repo {
    let history = History::line(4).with(|number, tree| {
        tree.put("number", "");
        for file in ["a", "b", "c", "d"] {
            let place = |hunk| {
                format!(
                    "{}{file}{hunk} {}",
                    "context\r\n".repeat(8),
                    if number < 2 { "old" } else { "new\nmore" }
                )
            };
            tree.put(file, (0..4).map(place).collect::<Vec<_>>().join("\n"));
        }
    });
    history.create()
}

#[test]
fn the_saved_patch_holds_exactly_the_guilty_hunks() {
    let repo = squash();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        let mut guilty: Vec<_> = (0..rng.usize(1..4))
            .map(|_| format!("{}{} new", rng.char('a'..='d'), rng.u8(..4)))
            .collect();
        guilty.sort();
        guilty.dedup();
        let test = guilty
            .iter()
            .map(|line| format!("! grep -q '{line}' ?"))
            .collect::<Vec<_>>()
            .join(" && ");
        let run = repo.bisect(&test, &["--explain"]).found(2);
        assert_eq!(
            (paths(&run).len(), &run.json["explanation"]["revert"]),
            (guilty.len(), &json!("fixes"))
        );
        repo.git(&["checkout", "-q", &repo.commits[1]]);
        repo.git(&[
            "apply",
            run.json["explanation"]["patch_file"].as_str().unwrap(),
        ]);
        assert_eq!(
            repo.git(&["grep", "-h", " new"])
                .lines()
                .collect::<Vec<_>>(),
            guilty
        );
        repo.git(&["checkout", "-qf", "main"]);
    }
}

#[test]
fn a_subset_that_does_not_build_or_fails_otherwise_has_no_say() {
    let needs_a = "grep -q 'c1 new' c || ! grep -q 'a3 new' a";
    let test = "! grep -q 'c1 new' c";
    assert_eq!(
        paths(
            &squash()
                .bisect(test, &["--explain", "--build", needs_a])
                .found(2)
        ),
        ["a", "c"]
    );
    assert_eq!(
        paths(
            &squash()
                .bisect(&format!("{needs_a} || exit 2; {test}"), &["--explain"])
                .found(2)
        ),
        ["a", "c"]
    );
}

#[test]
fn every_kind_of_change_is_a_part() {
    let history = History::line(2).with(|number, tree| {
        tree.put(["gone", "added"][number], ["first", "second"][number]);
        tree.put(
            ["old name", "new name"][number],
            format!("{}{number}\n", "line\n".repeat(20)),
        );
        tree.put("binary", format!("\0{number}"));
        tree.put("script", ["plain\n", "#!/bin/sh\n"][number]);
        tree.put("kind", ["file", "link:target"][number]);
    });
    let cases = [
        ("test -e gone", "deleted file"),
        ("test ! -e added", "new file"),
        ("test -e 'old name'", "similarity index 100%"),
        ("grep -q 0 binary", "GIT binary patch"),
        ("test ! -x script", "new mode 100755\n"),
        ("test ! -L kind", "new file mode 120000"),
    ];
    let repo = history.create();
    for (test, mark) in cases {
        let run = repo.bisect(test, &["--explain", "--confirm", "0"]).found(1);
        let patch = run.json["explanation"]["hunks"][0]["patch"]
            .as_str()
            .unwrap();
        assert!(
            paths(&run).len() == 1 && patch.contains(mark) && !patch.contains("+#!"),
            "{patch}"
        );
    }
}

#[test]
fn the_revert_may_conflict_or_reveal_a_second_cause() {
    let conflicting = History::line(6)
        .broken_at(3)
        .since(5, |tree| tree.put("status", "still broken"))
        .create()
        .bisect(TEST, &["--explain"])
        .found(3);
    assert_eq!(conflicting.json["explanation"]["revert"], "conflicts");
    let repo = crate::support::stretches(8, 3, &[]).create();
    let test = format!("{TEST} && test ! -e changes/6");
    let shown = repo
        .run(&["--good", "HEAD~7", "--cmd", &test, "--explain"])
        .stdout;
    let advice = shlex::split(
        shown
            .split_once("search again with: ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap();
    repo.run(
        &[
            advice.iter().map(String::as_str).collect(),
            vec!["--json", "--cmd", &test],
        ]
        .concat(),
    )
    .found(6);
}

/// 1 to 3 on main and 4 to 6 on a branch, merged by 7. Each adds a file `f<N>`, and `number`
/// conflicts.
fn branches() -> Repo {
    let history = History::of(&[&[], &[0], &[1], &[2], &[0], &[4], &[5], &[3, 6], &[7]]);
    (1..=7)
        .fold(history, |history, commit| {
            history.since(commit, |tree| tree.put(&format!("f{commit}"), commit))
        })
        .create()
}

#[test]
fn a_merge_is_searched_inside_and_for_a_pair_and_for_its_resolution() {
    let explain = |test, more: &[&str]| -> (Run, Value) {
        let run = branches()
            .bisect(test, &[&["--explain"], more].concat())
            .found(7);
        let explanation = run.json["explanation"].clone();
        (run, explanation)
    };
    let (run, inside) = explain("test ! -e f5", &["--first-parent"]);
    assert_eq!(
        (run.number(&inside["inner"][0]["sha"]), paths(&run)),
        (Some(5), vec!["f5"])
    );
    for more in [&[][..], &["--first-parent"]] {
        let (run, pair) = explain("test ! -e f1 -o ! -e f5", more);
        assert_eq!(run.numbers(&pair["interaction"]), [1, 5]);
    }
    for test in ["test ! -e f7", "test $(cat number) -lt 7"] {
        let (_, by_hand) = explain(test, &[]);
        assert_eq!(
            (&by_hand["resolution"], &by_hand["interaction"]),
            (&json!(true), &Value::Null)
        );
    }
}

#[test]
fn a_submodule_bump_is_searched_inside() {
    let (repo, lib) = with_submodule(|_| Some("lib"));
    repo.git(&["reset", "-q", "--soft", &repo.commits[0]]);
    repo.git(&["commit", "-qm", "bump"]);
    for place in ["--explain", "--worktree"] {
        let inner = &repo
            .bisect("grep -q works lib/status", &["--explain", place])
            .json["explanation"]["inner"];
        assert_eq!(
            *inner,
            json!([{ "sha": lib.commits[7], "subject": "change 7", "submodule": "lib" }])
        );
    }
}

#[test]
fn a_limit_keeps_the_culprit_and_a_resumed_run_goes_on() {
    let repo = squash();
    let test = r#"echo >> "$OUTSIDE/runs"; ! grep -q 'a1 new' a"#;
    repo.bisect(test, &[]).found(2).says("--resume --explain");
    let run = repo
        .run(&["--resume", "--explain", "--max-runs", "5"])
        .found(2)
        .warned("explanation-incomplete");
    assert!((2..17).contains(&paths(&run).len()));
    repo.tally("runs");
    assert_eq!(
        paths(&repo.run(&["--resume", "--max-runs", "99"]).found(2)),
        ["a"]
    );
    assert!(repo.tally("runs").len() <= 2 + 6);
}

#[test]
fn a_noisy_verdict_is_repeated() {
    let repo = History::line(4)
        .broken_at(2)
        .with(|number, tree| (0..5).for_each(|file| tree.put(&format!("f{file}"), number)))
        .create();
    let run = repo
        .bisect(
            &crate::noisy::flaky(&repo, 5, 70),
            &["--flaky", "--explain", "--confidence", "0.9999"],
        )
        .found(2);
    assert_eq!(paths(&run), ["status"]);
}

/// Prints a noisy metric, which one hunk of `squash` raises by 200, less what `$OUTSIDE/gain` says.
const MEASURED: &str = r#"
    echo >> "$OUTSIDE/runs"
    noise=$(( $(wc -l < "$OUTSIDE/runs") * 7 % 11 ))
    gain=$(cat "$OUTSIDE/gain" 2> /dev/null || echo 0)
    echo "took $(( 1000 + 200 * $(grep -c 'c1 new' c) + noise - gain ))"
"#;

#[test]
fn a_machine_that_speeds_up_after_the_search_frames_no_hunk() {
    let repo = squash();
    let flags = ["--metric", "took ([0-9]+)", "--explain"];
    assert_eq!(paths(&repo.bisect(MEASURED, &flags).found(2)), ["c"]);

    // Only the trees of `--explain` are commits of the driver's.
    let speeding_up = format!(
        r#"git log -1 --format=%an | grep -q driver && echo 200 > "$OUTSIDE/gain"; {MEASURED}"#
    );
    let run = repo
        .bisect(&speeding_up, &flags)
        .found(2)
        .warned("explanation-incomplete");
    assert_eq!(paths(&run), [""; 0]);
    assert_eq!(paths(&repo.run(&["--json", "--resume"]).found(2)), ["c"]);
}

/// Commit 1 changes each of these files from its first text to its second.
fn change(files: &[(&str, &str, &str)]) -> Repo {
    History::line(2)
        .with(|number, tree| {
            tree.put("number", "");
            files
                .iter()
                .for_each(|(path, old, new)| tree.put(path, [old, new][number]))
        })
        .create()
}

#[test]
fn one_line_is_found_among_replaced_added_and_removed_ones() {
    let rows = |word: &str, count| {
        (0..count)
            .map(|row| format!("row{row} {word}\n"))
            .collect::<String>()
    };
    let repo = change(&[(
        "table",
        &rows("old", 60),
        &(rows("new", 50) + "extra\nlines\n"),
    )]);
    for (test, changed) in [
        ("! grep -q 'row37 new' table", "-row37 old +row37 new"),
        ("grep -q row55 table", "-row55 old"),
        ("! grep -q extra table", "+extra"),
    ] {
        let run = repo.bisect(test, &["--explain"]).found(1);
        let patch = run.json["explanation"]["hunks"][0]["patch"]
            .as_str()
            .unwrap();
        assert_eq!(
            Vec::from_iter(
                patch
                    .lines()
                    .skip(4)
                    .filter(|line| line.starts_with(['+', '-']))
            )
            .join(" "),
            changed
        );
    }
}

#[test]
fn half_of_a_harmless_pair_is_not_the_cause() {
    for [unit, size, bug] in [["a", "b", "c"], ["c", "b", "a"], ["a", "c", "b"]] {
        let repo = change(&[(unit, "1", "1000"), (size, "5", "5000"), (bug, "0", "1")]);
        let test = format!("test $(($(cat {size}) / $(cat {unit}) + $(cat {bug}))) = 5");
        assert_eq!(paths(&repo.bisect(&test, &["--explain"]).found(1)), [bug]);
    }
}

#[test]
fn lines_that_only_build_together_are_given_up_and_shown_on_one_screen() {
    let repo = change(&[("code", "", &"line\n".repeat(99))]);
    let run = repo.run(&[
        "HEAD~",
        "--explain",
        "--build",
        "test ! -s code || test $(wc -l < code) -eq 99",
        "--cmd",
        "test ! -s code",
    ]);
    assert!(
        run.stdout.contains("A smaller part may be enough") && run.stdout.lines().count() < 40,
        "{}",
        run.stdout
    );
    assert_eq!(run.stderr.matches(" of 99 lines").count(), 4);
}

#[test]
fn the_revert_gets_past_a_changelog() {
    let repo = History::line(6).broken_at(3).create();
    let run = repo.bisect(TEST, &["--explain"]).found(3);
    assert_eq!(
        [
            &run.json["explanation"]["revert"],
            &run.json["explanation"]["conflicts"]
        ],
        [&json!("fixes"), &json!(["number"])]
    );
}

#[test]
fn one_hunk_is_found_among_many_that_build_only_together() {
    let history = History::line(2).with(|number, tree| {
        tree.put("number", "");
        (10..40).for_each(|file| tree.put(&format!("{file}.c"), format!("name {number}\n")));
        tree.put("37.h", number);
    });
    let flags = [
        "--explain",
        "--no-clues",
        "--confirm",
        "0",
        "--build",
        "test $(cat *.c | sort -u | wc -l) = 1",
    ];
    let run = history.create().bisect("grep -q 0 *.h", &flags).found(1);
    assert_eq!(paths(&run), ["37.h"]);
    assert!(run.warnings().is_empty());
}
