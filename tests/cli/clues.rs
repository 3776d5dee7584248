//! The words of the command and of the failure say where to look first.

use crate::support::{History, Repo, TALLY};

const TOPICS: [&str; 7] = [
    "cookie", "proxy", "header", "socket", "parser", "cache", "timer",
];

/// Each commit changes one topic's file. Only 40, 90 and 91 touch the redirect code.
fn project(history: History) -> History {
    let topic = |number: usize| {
        if [40, 90, 91].contains(&number) {
            "follow_redirect"
        } else {
            TOPICS[number % 7]
        }
    };
    (0..history.parents.len()).fold(history, |history, number| {
        history.since(number, |tree| {
            tree.put(&format!("src/{}.c", topic(number)), number)
        })
    })
}

fn line() -> Repo {
    project(History::line(129)).create()
}

/// The probes of the search itself. Halving takes seven.
fn probes(repo: &Repo, culprit: usize, says: &str, more: &[&str]) -> usize {
    repo.write("../says", says);
    let test = format!(
        r#"{TALLY}; test $(cat number) -lt {culprit} || {{ cat "$OUTSIDE/says"; exit 1; }}"#
    );
    repo.bisect(&test, &[&["--confirm", "0"], more].concat())
        .found(culprit);
    repo.tally("runs").len() - 2
}

#[test]
fn words_come_from_the_symptom_the_command_and_the_user() {
    let repo = line();
    assert!(probes(&repo, 90, "FAILED testFollowRedirects", &[]) <= 4);
    assert!(probes(&repo, 40, "FAILED", &["--clue", "a redirect loop"]) <= 5);
    assert_eq!(
        probes(&repo, 90, "FAILED test_redirect", &["--no-clues"]),
        7
    );
    repo.bisect("test $(cat number) -lt 90 # redirects", &[])
        .found(90)
        .says("Testing commits that mention these words first: redirect\n");
    repo.write("redirect-test", "");
    assert!(probes(&repo, 91, "FAILED", &["--carry", "redirect-test"]) <= 4);
}

#[test]
fn a_false_clue_costs_two_probes_at_most() {
    let repo = line();
    for culprit in [1, 20, 39, 41, 64, 92, 128] {
        assert!(
            probes(&repo, culprit, "FAILED test_redirect", &[]) <= 9,
            "{culprit}"
        );
    }
}

#[test]
fn clues_spare_jobs_some_probes() {
    let repo = line();
    let count = |flags| probes(&repo, 90, "FAILED test_redirect", flags);
    assert!(count(&["--jobs", "2"]) < count(&["--jobs", "2", "--no-clues"]));
}

#[test]
fn a_noisy_search_suspects_the_clues_first_and_goes_on_past_them() {
    let repo = line();
    // How often the ends are run depends on measured times, so the first probe stops the search.
    let test = r#"case $(cat number) in 0|128) ;; *) test -e "$OUTSIDE/go" || exit 255;; esac
        test $(cat number) -lt 89"#;
    let run = repo
        .bisect(test, &["--flaky", "--clue", "redirect"])
        .ended(1, "command-aborted");
    let leader = run.number(&run.json["noise"]["suspects"][0]["sha"]);
    assert!(matches!(leader, Some(40 | 90 | 91)), "{leader:?}");
    repo.write("../go", "");
    repo.run(&["--resume"]).found(89);
}

#[test]
fn clues_never_change_the_answer() {
    let mut rng = fastrand::Rng::with_seed(9);
    for culprit in [13, 40, 77] {
        let repo = project(History::tangled(100, &mut rng))
            .broken_at(culprit)
            .create();
        let test = crate::support::except("5?", "exit 125");
        repo.bisect(&test, &["--clue", "redirect"]).found(culprit);
        repo.run(&[
            "--json",
            "--find-good",
            "--clue",
            "redirect",
            "--cmd",
            &test,
        ])
        .found(culprit);
    }
}

#[test]
#[cfg(unix)]
fn git_drives_when_no_word_tells_and_once_the_clues_are_used_up() {
    let repo = line().with_git_shim(r#"case "$*" in *"bisect run"*) echo >> "$OUTSIDE/git"; esac"#);
    for says in ["FAILED", "FAILED test_redirect"] {
        probes(&repo, 20, says, &[]);
        assert_eq!(repo.tally("git").len(), 1, "{says}");
    }
}

#[test]
#[cfg(unix)]
fn a_partial_clone_fetches_nothing_for_them() {
    let repo = line();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    for filter in ["blob:none", "tree:0"] {
        let name = &filter[..4];
        repo.git(&[
            "clone",
            "-q",
            "--bare",
            "--no-local",
            &format!("--filter={filter}"),
            ".",
            &format!("../{name}"),
        ]);
        let partial = repo.twin(name);
        partial.git(&[
            "config",
            "remote.origin.uploadpack",
            r#"echo >> "$OUTSIDE/fetches"; git-upload-pack"#,
        ]);
        let run = partial.bisect(
            "test $(git rev-list --count $BISECT_COMMIT) -le 90",
            &["--clue", "redirect", "--max-runs", "3"],
        );
        assert_eq!(
            run.ended(1, "limit-reached")
                .stderr
                .contains("first: redirect"),
            name == "blob"
        );
        assert!(repo.tally("fetches").is_empty());
    }
}

#[test]
fn commits_with_the_same_tree_need_one_probe() {
    let repo = History::line(65)
        .with(|number, tree| tree.put("number", number / 16))
        .broken_at(32)
        .create();
    repo.bisect(
        &format!(
            "{TALLY}; echo >> \"$OUTSIDE/runs\"; {}",
            crate::support::TEST
        ),
        &["--confirm", "0", "--no-clues"],
    )
    .found(32);
    // The ends, two other trees, and the suspect and its parent themselves. Halving takes 8.
    assert_eq!(repo.tally("runs").len(), 6);
}

#[test]
fn they_order_the_parts_of_the_culprit_too() {
    let repo = History::line(2)
        .with(|number, tree| {
            (0..32).for_each(|file| {
                tree.put(
                    &format!("f{file}"),
                    if file == 31 && number == 1 {
                        "redirect".into()
                    } else {
                        number.to_string()
                    },
                )
            })
        })
        .create();
    let explaining = |flags: &[&str]| {
        let run = repo
            .bisect("grep -q 0 f31", &[&["--explain"], flags].concat())
            .found(1);
        run.json["probes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|probe| probe["purpose"] == "explain")
            .count()
    };
    assert!(explaining(&["--clue", "redirect"]) + 3 <= explaining(&[]));
}
