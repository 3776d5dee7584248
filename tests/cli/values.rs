//! `--values`: a search of anything ordered.

use serde_json::json;

use crate::support::{History, Repo, Run};

/// A directory in no repository.
fn nowhere() -> Repo {
    let repo = History::line(2).create();
    repo.write("../plain/file", "");
    repo.twin("plain")
}

fn search(place: &Repo, values: &str, test: &str, more: &[&str]) -> Run {
    place.run(&[&["--json", "--values", values, "--cmd", test], more].concat())
}

#[track_caller]
fn assert_found(run: Run, [last_good, first_bad]: [&str; 2]) {
    let expected = (
        Some(0),
        &json!({"first_bad": first_bad, "last_good": last_good}),
        &json!(null),
    );
    assert_eq!(
        (run.status, &run.json["value"], &run.json["culprit"]),
        expected,
        "{}",
        run.stderr
    );
}

#[test]
fn each_form_of_list_under_each_method() {
    let place = nowhere();
    let below = "test $BISECT_VALUE -lt 40";
    for flags in [&[][..], &["-j3"], &["--flaky"], &["--attempts", "2"]] {
        assert_found(search(&place, "1..100", below, flags), ["39", "40"]);
    }
    assert_found(
        search(
            &place,
            "1..100",
            &format!("{below} && echo took 5 || echo took 9"),
            &["--metric", r"took (\d)"],
        ),
        ["39", "40"],
    );
    assert_found(
        search(&place, "5..-5", "test $BISECT_VALUE -gt -2", &[]),
        ["-1", "-2"],
    );
    assert_found(
        search(
            &place,
            "2024-01-01..2024-06-30",
            "test $(echo $BISECT_VALUE | tr -d -) -lt 20240301",
            &[],
        ),
        ["2024-02-29", "2024-03-01"],
    );
    place.write("list", "\u{feff}a, b\r\n\r\n$(touch x)/../y\r\nlast\r\n");
    assert_found(
        search(&place, "@list", r#"test "$BISECT_VALUE" = "a, b""#, &[]),
        ["a, b", "$(touch x)/../y"],
    );
}

#[test]
fn it_resumes_and_reports_outside_a_repository() {
    let place = nowhere();
    place
        .run(&["--json", "--resume"])
        .ended(2, "not-a-repository");
    search(
        &place,
        "1..64",
        "test $BISECT_VALUE -lt 40",
        &["--max-runs", "4"],
    )
    .ended(1, "limit-reached")
    .says(".local/state/bisect-driver");
    let run = place.run(&[
        "--resume",
        "--json=false",
        "--max-runs",
        "99",
        "--report",
        "../r.md",
    ]);
    assert!(
        run.stdout
            .starts_with("First bad value: 40\nLast good value: 39\n"),
        "{}",
        run.stdout
    );
    let report = place.read("../r.md");
    assert!(report.starts_with("# First bad value: 40"));
    assert!(report.contains("| Probe | Left | Result |"), "{report}");
    place.write(
        "r.toml",
        "values = ['a', 'b', 'c']\ncmd = 'test $BISECT_VALUE != c'",
    );
    assert_found(place.run(&["--json", "--recipe", "r.toml"]), ["b", "c"]);
}

#[test]
fn in_a_repository_it_runs_where_the_user_stands_and_touches_nothing() {
    let repo = History::line(3).create();
    repo.write("deep/unsaved", "");
    repo.git(&["bisect", "start"]);
    let run = search(
        &repo.standing_in("deep"),
        "a,b,c,d",
        r#"test -f unsaved -a -z "$BISECT_COMMIT" -a $BISECT_VALUE != d"#,
        &["--build", "test $BISECT_VALUE != b"],
    );
    assert_found(run, ["c", "d"]);
}

#[test]
fn another_failure_is_not_blamed() {
    let test = "case $BISECT_VALUE in [4-9]) echo 'ImportError: no module'; exit 1;; 1[3-9]) echo \
        'KeyError: cookie'; exit 1; esac";
    assert_found(search(&nowhere(), "1..16", test, &[]), ["12", "13"]);
}

#[test]
fn what_makes_no_sense_is_refused() {
    let place = nowhere();
    for values in [
        "a",
        "a,,b",
        "a,b,a",
        "1..1000000000",
        "1.0..2.0",
        "@missing",
        "a,b\u{1b}",
    ] {
        search(&place, values, "true", &[]).ended(2, "usage");
    }
    for flags in [
        &["--good", "v1"][..],
        &["--explain"],
        &["--worktree"],
        &["-j2", "--build", "pip install x"],
    ] {
        search(&place, "a,b", "true", flags).ended(2, "usage");
    }
    search(&place, "a,b", "true", &[])
        .ended(2, "bad-endpoint")
        .says("the bad value b passes");
    History::line(3)
        .create()
        .bisect("false", &[])
        .says("--values");
}

#[test]
fn a_build_script_may_keep_the_jobs_apart() {
    let place = nowhere();
    place.write("apart.sh", "echo $BISECT_VALUE > built-$BISECT_JOB");
    place.write("shared.sh", "echo $BISECT_VALUE > built");
    let test = "test $(cat built-$BISECT_JOB) -lt 6";
    let with = |build| search(&place, "1..9", test, &["-j2", "--build", build]);
    assert_found(with("sh apart.sh; true"), ["5", "6"]);
    with("sh shared.sh").ended(2, "usage").says("$BISECT_JOB");
}

#[test]
fn a_range_keeps_its_leading_zeros() {
    let place = nowhere();
    assert_found(
        search(
            &place,
            "01..12",
            "echo $BISECT_VALUE | grep -q '^0[1-6]'",
            &[],
        ),
        ["06", "07"],
    );
    assert_found(
        search(&place, "0..12", "test $BISECT_VALUE -lt 7", &[]),
        ["6", "7"],
    );
}
