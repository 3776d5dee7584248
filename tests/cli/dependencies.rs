//! Installed dependencies: `--install`, and the warning that it is missing.

use crate::leftovers::ignoring;
use crate::support::{History, Repo};

/// Commit 3 begins to need version 1, and 8 moves to version 2, which the user has installed.
fn locked(lock_file: &'static str) -> Repo {
    let history = ignoring(History::line(12), "deps").with(|number, tree| {
        tree.put(lock_file, 1 + usize::from(number >= 8));
        tree.put(
            "test.sh",
            if number >= 3 {
                "grep -q 1 deps/version"
            } else {
                "true"
            },
        );
    });
    let repo = history.create();
    repo.write("deps/version", "2");
    repo
}

fn install(lock_file: &str) -> String {
    format!(r#"mkdir -p deps; cp {lock_file} deps/version; cat {lock_file} >> "$OUTSIDE/installs""#)
}

#[test]
fn dependencies_that_do_not_follow_the_lock_file_earn_a_warning() {
    locked("uv.lock")
        .bisect("sh test.sh", &[])
        .warned("dependencies-differ")
        .says("uv.lock")
        .says("--install");
    let of_the_docs = locked("docs/requirements.txt").bisect("sh test.sh", &[]);
    assert!(!of_the_docs.warnings().contains(&"dependencies-differ"));
    assert!(
        locked("uv.lock")
            .bisect("sh test.sh # uv run", &[])
            .warnings()
            .iter()
            .all(|code| *code != "dependencies-differ")
    );
}

#[test]
fn installs_when_the_files_change_and_on_the_way_out() {
    let repo = locked("package-lock.json");
    repo.bisect("sh test.sh", &["--install", &install("package-lock.json")])
        .found(8);
    let installs = repo.tally("installs").concat();
    assert!(
        installs.ends_with('2') && !installs.contains("11") && !installs.contains("22"),
        "{installs}"
    );
    repo.bisect(
        "sh test.sh",
        &[
            "--install",
            &install("package-lock.json"),
            "--max-runs",
            "2",
        ],
    )
    .ended(1, "limit-reached");
    assert_eq!(repo.tally("installs"), ["212"]);
    repo.bisect(
        "sh test.sh",
        &["--install", &install("package-lock.json"), "--clean"],
    )
    .found(8);

    let repo = locked("pins");
    repo.bisect(
        "sh test.sh",
        &["--install", &install("pins"), "--install-when", "pins"],
    )
    .found(8);
    repo.bisect(
        "sh test.sh",
        &["--install", "true", "--install-when", "pinz"],
    )
    .ended(2, "usage")
    .says("pinz");
    repo.bisect("sh test.sh", &["--install-when", "pins"])
        .ended(2, "usage");
    repo.bisect("true", &["--install", "false"])
        .ended(2, "bad-endpoint")
        .says("install failed")
        .warned("install-failed");
}

#[test]
#[cfg(unix)]
fn a_restore_after_a_crash_installs_too() {
    let repo = locked("yarn.lock");
    let before = repo.state();
    let test = "test $(cat number) = 0 && kill -KILL $PPID && sleep 9; sh test.sh";
    repo.run_unchecked(&[
        "--good",
        "HEAD~11",
        "--install",
        &install("yarn.lock"),
        "--cmd",
        test,
    ]);
    assert_eq!(repo.read("deps/version"), "1");
    repo.run_unchecked(&["--restore"]);
    repo.assert_state(&before);
}

#[test]
fn a_differing_package_earns_a_warning_only_if_something_names_it() {
    for (in_diff, in_failure, is_warned) in [
        ("other", "other", false),
        ("my_dep", "other", true),
        ("other", "My.Dep", true),
        ("not_my_dep", "a.my_dep", false),
    ] {
        let history = History::line(6).broken_at(2).with(|number, tree| {
            tree.put(
                "requirements.txt",
                format!("other==1\nmy-dep=={}\n", number / 4),
            );
            tree.put_if(number >= 2, "a.py", format!("import {in_diff}\n"));
        });
        let test =
            format!("grep -q works status || {{ echo 'error: {in_failure} is wrong'; exit 1; }}");
        let run = history.create().bisect(&test, &[]).found(2);
        assert_eq!(
            run.warnings() == ["dependencies-differ"],
            is_warned,
            "{in_diff} {in_failure}"
        );
    }
}

#[test]
fn installs_when_an_included_or_named_file_changes() {
    for (pins, install) in [
        ("base/pins", "cat base/p?ns"),
        ("own.list", "cat own.list"),
        ("pixi.lock", "cat p*k"),
    ] {
        let history = ignoring(History::line(8), "deps").with(|number, tree| {
            tree.put(
                "requirements.txt",
                "\u{feff}-r 'base/all.txt'  # Everything.\r\n",
            );
            tree.put(
                "base/all.txt",
                "--constraint=pins\n-r ../requirements.txt\n",
            );
            tree.put(pins, usize::from(number >= 5));
        });
        let repo = history.create();
        repo.bisect(
            "grep -q 0 deps",
            &["--install", &format!("{install} > deps")],
        )
        .found(5);
    }
}
