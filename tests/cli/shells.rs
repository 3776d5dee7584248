//! The aliases, completions and demo that ship with the driver, in the shells that they are
//! for.

use std::process::Output;

use crate::support::{History, Repo, has_tool, path_with_driver};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const IN_SUBDIRECTORY: &str = "grep -q works ../status";

fn repo() -> Repo {
    History::line(9)
        .broken_at(5)
        .with(|_, tree| tree.put("sub/file", ""))
        .create()
}

fn run_in(repo: &Repo, shell: &str, script: &str) -> Output {
    repo.command(shell)
        .args(["-c", script])
        .env("PATH", path_with_driver())
        .current_dir(repo.root.join("sub"))
        .output()
        .unwrap()
}

#[track_caller]
fn assert_found(repo: &Repo, output: Output) {
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&repo.commits[5]),
        "{output:?}"
    );
}

#[test]
fn aliases_and_completions() {
    for (shell, file) in [
        ("bash", "aliases.sh"),
        ("zsh", "aliases.sh"),
        ("fish", "aliases.fish"),
    ] {
        if has_tool(shell) {
            let repo = repo();
            let script = format!(
                "source '{PROJECT}/examples/aliases/{file}'; whodunit HEAD~8 '{IN_SUBDIRECTORY}' -q"
            );
            assert_found(&repo, run_in(&repo, shell, &script));
            let completions = repo.run(&["--completions", shell]).stdout;
            assert!(completions.contains("first-parent"));
            assert!(
                repo.command(shell)
                    .arg("-n")
                    .arg(repo.write("../completions", &completions))
                    .status()
                    .unwrap()
                    .success()
            );
        }
    }
}

#[test]
fn the_git_alias_keeps_the_subdirectory() {
    let repo = repo();
    repo.git(&[
        "config",
        "include.path",
        &format!("{PROJECT}/examples/aliases/gitconfig"),
    ]);
    repo.git(&["worktree", "add", "-q", "--detach", "../linked"]);
    for tree in [repo.twin("linked"), repo] {
        let script = format!("git whodunit --good HEAD~8 --cmd '{IN_SUBDIRECTORY}'");
        assert_found(&tree, run_in(&tree, "sh", &script));
    }
}

#[test]
fn the_demo_finds_its_bug() {
    let output = run_in(
        &repo(),
        "sh",
        &format!("sh '{PROJECT}/examples/demo.sh' bisect-driver"),
    );
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("Subject: Simplify the loop"),
        "{output:?}"
    );
}
