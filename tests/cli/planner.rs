//! Broken stretches, repairs and parallel jobs.

use crate::support::{History, Repo, TALLY, TEST, except, stretches};

const BUILD: &str = "! ls stale*";

#[test]
fn presumed_commits_are_told_from_tried_ones() {
    let repo = History::line(80).broken_at(37).create();
    let test = format!("{TALLY}; {}", except("36|37", ":;; [2-5]?) exit 125"));
    let run = repo
        .bisect(&test, &[])
        .ended(1, "only-untestable")
        .says("--exhaustive");
    let tried = repo.tally("runs");
    let untried: Vec<_> = (20..=60)
        .filter(|number| !tried.contains(&number.to_string()))
        .collect();
    assert!(untried.len() > 15 && run.numbers(&run.json["untried"]) == untried);
    repo.run(&["--resume", "--exhaustive"]).found(37);
}

fn repairs(repo: &Repo, culprit: usize) -> Vec<usize> {
    let run = repo.bisect(TEST, &["--build", BUILD]).found(culprit);
    run.numbers(&run.json["repairs"])
}

#[test]
fn a_stretch_is_repaired_by_the_commit_that_ends_it() {
    for culprit in [5, 12, 24] {
        assert_eq!(
            repairs(&stretches(30, culprit, &[(5, 25)]).create(), culprit),
            [25]
        );
    }
    let repo = stretches(30, 12, &[(5, 25)]).create();
    let shown = repo
        .run(&["--good", "HEAD~29", "--build", BUILD, "--cmd", TEST])
        .stdout;
    assert!(
        shown.contains(&format!("[[fixup]]\npick = \"{}\"", repo.commits[25])),
        "{shown}"
    );
    repo.bisect(TEST, &["--build", BUILD, "--no-repair"])
        .ended(1, "only-untestable");
}

#[test]
fn a_stretch_may_need_several_repairs() {
    assert_eq!(
        repairs(&stretches(30, 8, &[(5, 15), (3, 25)]).create(), 8),
        [15, 25]
    );
    assert_eq!(
        repairs(&stretches(30, 8, &[(5, 24), (5, 25)]).create(), 8),
        [24, 25]
    );
}

#[test]
fn what_a_repair_brings_is_not_blamed_on_the_stretch() {
    for start in [5, 23, 24] {
        let run = stretches(30, 25, &[(start, 25)])
            .create()
            .bisect(TEST, &["--build", BUILD]);
        assert_eq!(
            (&run.json["outcome"], run.candidates()),
            (&"inconclusive".into(), (start..=25).collect())
        );
    }
}

#[test]
fn any_number_of_jobs_names_what_git_names() {
    let mut rng = fastrand::Rng::with_seed(5);
    for jobs in ["1", "2", "3", "5"] {
        let history = History::tangled(50, &mut rng);
        let culprit = rng.usize(1..history.parents.len());
        let needed = [
            &history.parents[culprit][..],
            &[0, culprit, history.parents.len() - 1],
        ]
        .concat();
        let broken: Vec<_> = (0..9)
            .map(|_| rng.usize(..50))
            .filter(|n| !needed.contains(n))
            .map(|n| n.to_string())
            .collect();
        let repo = history.broken_at(culprit).create();
        let test = except(&broken.join("|"), "exit 125");
        let run = repo.bisect(&test, &["--jobs", jobs]).found(culprit);
        repo.git(&["bisect", "replay", run.json["bisect_log"].as_str().unwrap()]);
        assert_eq!(
            repo.git(&["rev-parse", "refs/bisect/bad"]),
            repo.commits[culprit]
        );
        repo.git(&["bisect", "reset"]);
        repo.git(&["bisect", "start", "main", &repo.commits[0]]);
        repo.git(&["bisect", "run", "sh", "-c", &test]);
        assert_eq!(
            repo.git(&["rev-parse", "refs/bisect/bad"]),
            repo.commits[culprit]
        );
    }
}

#[test]
fn a_probe_that_no_longer_matters_is_called_off() {
    let repo = History::line(31).broken_at(2).create();
    let test = format!(
        r#"echo $BISECT_JOB >> "$OUTSIDE/jobs"; {}"#,
        except("1?|2?", "sleep 600")
    );
    let run = repo.bisect(&test, &["--jobs", "6"]).found(2);
    assert!(
        run.json["runs"].as_u64().unwrap() as usize > run.json["probes"].as_array().unwrap().len()
    );
    assert!(
        repo.tally("jobs")
            .iter()
            .all(|job| ("1"..="6").contains(&job.as_str()))
    );
}

#[test]
fn parallel_endpoints_are_judged_and_a_parallel_run_resumes() {
    let repo = History::line(65).broken_at(20).create();
    repo.bisect("true", &["--jobs", "4"])
        .ended(2, "bad-endpoint");
    repo.bisect(&format!("{TEST} || exit 137"), &["--jobs", "4"])
        .ended(2, "bad-endpoint");
    repo.bisect(
        &format!("{TALLY}; {TEST}"),
        &["--jobs", "4", "--max-runs", "6"],
    )
    .ended(1, "limit-reached");
    assert!(repo.tally("runs").len() <= 6);
    repo.run(&["--resume", "--max-runs", "99"]).found(20);
}
