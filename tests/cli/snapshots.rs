//! Whole transcripts: the terminal, the JSON and both reports, for each outcome.
//!
//! After a deliberate change, `INSTA_UPDATE=always cargo test snapshots` rewrites them.

use crate::support::{History, Repo, TEST, except};

/// Runs the search twice, the second time with `--json`.
fn check(name: &str, make: impl Fn() -> Repo, args: &[&str]) {
    let repo = make();
    let run = repo.run(&[args, &["--report", "../r.md", "--report", "../r.html"]].concat());
    let report = |name| std::fs::read_to_string(repo.outside.join(name)).unwrap_or_default();
    let html = report("r.html");
    let body = html.split_once("</style>").map_or("", |(_, body)| body);
    let json = make().run(&[args, &["--json"]].concat()).json;
    let transcript = format!(
        "exit {:?}\n--- stderr\n{}--- stdout\n{}--- json\n{json:#}\n--- markdown\n{}--- html{body}",
        run.status,
        run.stderr,
        run.stdout,
        report("r.md"),
    );
    let filters = vec![
        (r#"/[^\s"'=>]*/the repo('|&#39;)s ünïcode"#, "[ROOT]"),
        (r#"/[^\s"'=>]*/r\.(md|html)"#, "[REPORT]"),
        (r#""seconds": [0-9.e-]+"#, r#""seconds": 0"#),
        (r" *\b[0-9.]+m?s\b", " [TIME]"),
        // Newer versions of git write Z.
        (r"\+00:00", "Z"),
    ];
    insta::with_settings!({ filters => filters, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript);
    });
}

fn line() -> Repo {
    History::line(5).broken_at(3).create()
}

fn search(name: &str, test: &str, more: &[&str]) {
    check(
        name,
        line,
        &[&["--confirm", "2", "--good", "HEAD~4", "--cmd", test], more].concat(),
    );
}

#[test]
fn found() {
    search("found", TEST, &["--build", "true"]);
}

#[test]
fn explained() {
    search("explained", TEST, &["--explain", "--confirm", "0"]);
}

#[test]
fn measured() {
    let test = format!("{TEST} && echo took 100 || echo took 200");
    let args = ["--good", "HEAD~", "--cmd", &test, "--metric", "took (.*)"];
    check("measured", || History::line(2).broken_at(1).create(), &args);
}

#[test]
fn inconclusive() {
    search(
        "inconclusive",
        &except("2", "echo no compiler; exit 125"),
        &[],
    );
}

#[test]
fn limit_reached() {
    search("limit_reached", TEST, &["--max-runs", "3"]);
}

#[test]
fn unreliable() {
    search(
        "unreliable",
        &except(
            "2",
            r#"echo >> "$OUTSIDE/seen"; test $(wc -l < "$OUTSIDE/seen") = 3 && exit 1"#,
        ),
        &[],
    );
}

#[test]
fn aborted() {
    search("aborted", &except("2", "echo out of memory; exit 137"), &[]);
}

#[test]
fn refused() {
    search("refused_end", "echo fine", &[]);
    search("refused_range", TEST, &["--bad", "HEAD~4"]);
}

#[test]
fn interrupted() {
    search(
        "interrupted",
        &except("2", "kill -INT $PPID; sleep 60"),
        &[],
    );
}

#[test]
fn restored() {
    check("restored", line, &["--restore"]);
}
