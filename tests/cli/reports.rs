//! Report files, CI, and what helps a shell.

use crate::support::{History, Repo, TEST, except};

fn repo() -> Repo {
    History::line(17).broken_at(11).create()
}

#[test]
fn a_report_in_the_tree_grows_with_every_probe() {
    let repo = History::line(17)
        .broken_at(11)
        .with(|number, tree| tree.put_if(number == 16, "out/keep", ""))
        .create();
    let test = format!(
        r#"cat out/r.md .git/bisect-driver/runs/*/status.md | grep -c '^| [0-9]' >> "$OUTSIDE/rows"; {TEST}"#
    );
    let args = [
        "--json",
        "--good",
        "HEAD~16",
        "--cmd",
        &test,
        "--report",
        "out/r.md",
        "--no-clues",
    ];
    assert!(
        repo.run_unchecked(&args)
            .found(11)
            .says("status.md")
            .warnings()
            .is_empty()
    );
    assert_eq!(repo.tally("rows")[..4], ["0", "2", "4", "6"]);
    let short = |number: usize| &repo.commits[number][..8];
    let row = format!(
        "| 4 | {} | {} | {} | change 12 | 4 | 3 | bad | exit 1 |",
        short(8),
        short(16),
        short(12)
    );
    assert!(
        repo.read("out/r.md").contains(&row),
        "{}",
        repo.read("out/r.md")
    );
    repo.run_unchecked(&args).found(11);
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? out/r.md");
}

#[test]
fn every_outcome_has_a_report_whose_command_repeats_the_search() {
    let repo = repo();
    repo.write("../recipe.toml", "confirm = 1");
    repo.bisect(
        &except("10", "exit 125"),
        &[
            "--report",
            "../r.md",
            "--timeout",
            "1m",
            "--recipe",
            "../recipe.toml",
            "--worktree-dir",
            "../trees",
            "--",
            "status",
            "number",
        ],
    );
    let report = repo.read("../r.md");
    assert!(
        ["# Bisect: inconclusive", "## Candidates", "## Skipped"]
            .iter()
            .all(|part| report.contains(part))
    );
    let again = shlex::split(
        report
            .lines()
            .find(|line| line.starts_with("bisect-driver "))
            .unwrap(),
    )
    .unwrap();
    assert!(
        !again.concat().contains(repo.outside.to_str().unwrap()),
        "{again:?}"
    );
    assert_eq!(
        repo.run(&again[1..].iter().map(String::as_str).collect::<Vec<_>>())
            .candidates(),
        [10, 11]
    );
    repo.write("stray", "");
    repo.bisect(TEST, &["--report", "../r.md"])
        .ended(2, "dirty-tree");
    assert!(repo.read("../r.md").starts_with("# Bisect: refused"));
    repo.bisect(TEST, &["--report", "../r.md", "--dir", "missing"])
        .ended(2, "not-a-repository");
    assert!(
        repo.read("../r.md")
            .contains("is not in a git working tree")
    );
}

#[test]
fn a_report_that_cannot_be_written_is_refused_first() {
    let repo = repo();
    std::fs::create_dir(repo.outside.join("dir.md")).unwrap();
    for path in ["status/r.md", "../missing/r.html", "../dir.md", "../r.txt"] {
        assert_eq!(
            repo.bisect(TEST, &["--report", path])
                .ended(2, "bad-report")
                .json["runs"],
            0
        );
    }
}

#[test]
fn text_stays_text_everywhere() {
    let repo = History::line(3).create();
    repo.write("status", "broken");
    repo.git(&[
        "commit",
        "-qam",
        "<i>a|b</i> [x](y) \x1b]0;title\x07",
        "--author",
        "::error::*B* <b@example.invalid>",
    ]);
    let ci = repo
        .with_env("GITHUB_ACTIONS", "true")
        .with_env("GITHUB_OUTPUT", repo.outside.join("outputs"));
    let test = format!(r"printf '</pre><img src=x>\n::error::x\n```\033[2J'; {TEST}");
    let flags = [
        "--good",
        "HEAD~3",
        "--cmd",
        &test,
        "-v",
        "--explain",
        "--report",
        "../r.md",
        "--report",
        "../r.html",
    ];
    let run = ci
        .with_env("GITHUB_STEP_SUMMARY", repo.outside.join("summary"))
        .run(&flags);
    let html = repo.read("../r.html");
    let markdown = repo.read("../r.md");
    for text in [&run.stdout, &run.stderr, &html, &markdown] {
        assert!(
            !text.contains('\x1b') && !text.lines().any(|line| line.trim_start().starts_with("::")),
            "{text}"
        );
    }
    assert!(
        html.contains("<svg")
            && !["<i>", "<img", "http://", "https://"]
                .iter()
                .any(|markup| html.contains(markup))
    );
    assert!(
        markdown.contains(r"| &lt;i>a\|b&lt;/i> \[x\](y) ")
            && repo.read("../summary").contains("## Culprit")
    );
    assert_eq!(
        repo.tally("outputs"),
        [
            "outcome=found".to_owned(),
            format!("culprit={}", repo.git(&["rev-parse", "HEAD"]))
        ]
    );
}

#[test]
fn the_short_help_fits_on_a_screen() {
    let help = repo().run(&["-h"]).stdout;
    assert!(
        help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80),
        "{help}"
    );
}

#[cfg(unix)]
#[test]
fn a_report_never_replaces_a_fifo_or_a_device() {
    use std::os::unix::fs::{FileTypeExt, symlink};

    let repo = repo();
    let kind = |name| repo.outside.join(name).metadata().unwrap().file_type();
    let make = |script| repo.command("sh").args(["-c", script]).output().unwrap();
    // Only root may make a device. On Linux this one is a second `/dev/null`.
    if make("mknod ../device c 1 3").status.success() {
        symlink("device", repo.outside.join("device.md")).unwrap();
        repo.bisect(TEST, &["--report", "../device.md"])
            .ended(2, "bad-report");
        assert!(kind("device").is_char_device());
    }
    make("mkfifo ../fifo.md");
    symlink("fifo.md", repo.outside.join("link.md")).unwrap();
    for name in ["../fifo.md", "../link.md"] {
        repo.bisect(TEST, &["--report", name])
            .ended(2, "bad-report")
            .says("is not a regular file");
        assert!(kind("fifo.md").is_fifo());
    }
    let swap = except("16", "rm ../late.md; mkfifo ../late.md");
    repo.bisect(&swap, &["--report", "../late.md"])
        .found(11)
        .says("is not a regular file");
    assert!(kind("late.md").is_fifo());
}
