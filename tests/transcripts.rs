//! Runs the `console` blocks of the manual in the demo's repository.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;

#[test]
fn the_manual_shows_what_the_binary_prints() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let dir = tempfile::tempdir().unwrap();
    // Times, the number of cheap repeats and the temporary directory differ from run to run.
    let varying = regex::Regex::new(r" +[0-9.]+m?s\b|…/sum|\d+ test runs").unwrap();
    let cases = trycmd::TestCases::new();
    for (name, page) in [("readme", "README.md"), ("guide", "docs/guide.md")] {
        let text = std::fs::read_to_string(project.join(page)).unwrap();
        assert!(text.contains("```console\n$ bisect-driver"), "{page}");
        let copy = dir.path().join(name).with_extension("md");
        // Trycmd takes the line before a fence to lack its newline.
        let text = text.replace("bisect.log\n```", "bisect.log\n\n```");
        std::fs::write(&copy, &*varying.replace_all(&text, "[..]")).unwrap();
        // Trycmd runs a page's commands in the directory of this name.
        let mut make = Command::new("sh");
        make.arg(project.join("examples/demo-repository.sh"))
            .arg(copy.with_extension("in"));
        assert!(make.status().unwrap().success());
        cases.case(copy);
    }
    let home = dir.path().to_str().unwrap();
    cases
        .register_bin(
            "bisect-driver",
            Path::new(env!("CARGO_BIN_EXE_bisect-driver")),
        )
        .env("HOME", home)
        .env("XDG_CONFIG_HOME", home)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GITHUB_ACTIONS", "false")
        .env("NO_COLOR", "1")
        .run();
}
