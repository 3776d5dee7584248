//! Each recipe in `examples/`, on a project of the kind that it is for.

use crate::support::{History, Repo, Run, Tree, has_tool};

pub fn run_example(repo: &Repo, name: &str) -> Run {
    repo.git(&["tag", "v1.0.0", &repo.commits[0]]);
    repo.run(&[
        "--json",
        "--confirm",
        "1",
        "--recipe",
        &format!("{}/examples/{name}.toml", env!("CARGO_MANIFEST_DIR")),
    ])
}

#[test]
fn cmake() {
    if !has_tool("cmake") {
        return;
    }
    // The change is to a cached default, which a stale cache would hide.
    let history = History::line(8).with(|number, tree| {
        let lists = format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nset(STATUS {} CACHE STRING \"\")\n\
             add_executable(a a.c)\ntarget_compile_definitions(a PRIVATE STATUS=${{STATUS}})\n\
             enable_testing()\nadd_test(NAME the_regression COMMAND a)\n",
            u8::from(number >= 4)
        );
        tree.put("CMakeLists.txt", lists);
        tree.put(
            "a.c",
            format!(
                "int main(void) {{ return STATUS{} }}\n",
                if (2..6).contains(&number) { "" } else { ";" }
            ),
        );
        tree.put("number", "");
        tree.put(".gitignore", "build\n");
    });
    let repo = history.create();
    repo.git(&["tag", "break-the-build", &repo.commits[2]]);
    repo.git(&["tag", "fix-the-build", &repo.commits[6]]);
    run_example(&repo, "cmake").found(4).says("[fixup pick");
}

#[test]
fn cargo() {
    let history = History::line(5).with(|number, tree| {
        tree.put(
            "Cargo.toml",
            "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        );
        tree.put(
            "src/lib.rs",
            format!("#[test] fn the_regression() {{ assert!({number} < 3) }}"),
        );
    });
    let repo = history.create();
    repo.write("src/lib.rs", "half a thought");
    run_example(&repo, "cargo-test").found(3);
}

#[test]
fn pytest() {
    if has_tool("pytest") {
        let repo = History::line(6)
            .with(|number, tree| tree.put("app.py", format!("LIMIT = {number}\n")))
            .create();
        repo.write(
            "tests/test_regression.py",
            "import app\ndef test_limit(): assert app.LIMIT < 3\n",
        );
        run_example(&repo, "pytest").found(3);
    }
}

#[test]
fn golden() {
    let history = History::line(8).with(|number, tree| {
        tree.put(
            "render",
            if number < 5 {
                "#!/bin/sh\ncat\n"
            } else {
                "#!/bin/sh\ntr a b\n"
            },
        );
        tree.put_if(number == 7, "golden/input.txt", "a\n");
        tree.put(
            "golden/expected.txt",
            if number == 7 { "a\n" } else { "outdated\n" },
        );
    });
    run_example(&history.create(), "golden").found(5);
}

#[test]
fn postgres() {
    if has_tool("pg_config") && has_tool("psql") {
        let schema = |number| {
            format!(
                "CREATE TABLE orders (total int CHECK (total >= {}));",
                u8::from(number >= 2)
            )
        };
        let repo = History::line(4)
            .with(|number, tree| tree.put("schema.sql", schema(number)))
            .create();
        assert!(
            run_example(&repo, "postgres")
                .found(2)
                .warnings()
                .is_empty()
        );
    }
}

/// The dependency is a directory in the repository, so that nothing is fetched. Commit 3 moves to
/// its version 2.
fn with_dependency(write: impl Fn(u8, &mut Tree)) -> Repo {
    History::line(6)
        .with(|number, tree| write(1 + u8::from(number >= 3), tree))
        .create()
}

#[test]
fn npm() {
    if !has_tool("npm") {
        return;
    }
    let repo = with_dependency(|version, tree| {
        let package = format!(r#""name": "a", "dependencies": {{"dep": "file:dep{version}"}}"#);
        tree.put(
            "package.json",
            format!(r#"{{{package}, "scripts": {{"test": "node -e \"require('dep')\""}}}}"#),
        );
        tree.put("package-lock.json", format!(r#"{{"lockfileVersion": 3, "packages": {{"": {{{package}}}, "dep{version}": {{}}, "node_modules/dep": {{"resolved": "dep{version}", "link": true}}}}}}"#));
        for (dir, code) in [("dep1", ""), ("dep2", "throw new Error('broken')")] {
            tree.put(&format!("{dir}/package.json"), r#"{"name": "dep"}"#);
            tree.put(&format!("{dir}/index.js"), code);
        }
        tree.put(".gitignore", "node_modules");
    });
    run_example(&repo, "npm").found(3);
    assert!(repo.read("node_modules/dep/index.js").contains("broken"));
}

#[test]
fn every_recipe_loads() {
    let repo = History::line(2).create();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"))
        .unwrap()
        .flatten()
    {
        if file
            .path()
            .extension()
            .is_some_and(|ending| ending == "toml")
        {
            let run = repo.run(&[
                "--json",
                "--good",
                "none",
                "--recipe",
                file.path().to_str().unwrap(),
            ]);
            assert_eq!(run.status, Some(2));
            assert_ne!(run.json["error"]["code"], "bad-recipe", "{}", run.stderr);
        }
    }
}
