//! `--explain` cuts a lock file by package.

use serde_json::json;

use crate::support::{History, Repo, Run, Tree, has_tool};

/// Commit 1 moves `p0` to `p7` from 1.0.0 to 1.1.0.
fn upgrade(write: impl Fn(&[(String, &str)], &mut Tree)) -> Repo {
    let pins = |number: usize| {
        Vec::from_iter((0..8).map(|package| (format!("p{package}"), ["1.0.0", "1.1.0"][number])))
    };
    History::line(2)
        .with(|number, tree| write(&pins(number), tree))
        .create()
}

fn each(pins: &[(String, &str)], entry: &str) -> String {
    pins.iter()
        .map(|(name, version)| entry.replace("NAME", name).replace("VERSION", version))
        .collect()
}

#[track_caller]
fn assert_blames_p5(run: Run, file: &str) {
    let run = run.found(1);
    assert_eq!(
        run.json["explanation"]["packages"],
        json!([{"name": "p5", "from": "1.0.0", "to": "1.1.0", "file": file}]),
        "{}",
        run.stderr
    );
    assert!(!run.stderr.contains("untestable"), "{}", run.stderr);
}

fn explain(repo: &Repo, build: &str, test: &str) -> Run {
    repo.bisect(
        test,
        &[
            "--explain",
            "--confirm",
            "0",
            "--no-clues",
            "--build",
            build,
        ],
    )
}

#[test]
fn requirements_keep_their_hashes() {
    let entry = "NAME[extra]==VERSION ; python_version > '3' \\\r\n    \
        --hash=sha256:NAME-VERSION\r\n    # via app\r\n";
    let repo = upgrade(|pins, tree| {
        tree.put(
            "requirements/dev.txt",
            format!("--index-url x\r\n{}", each(pins, entry)),
        )
    });
    let whole =
        "test $(grep -c =1.0.0 requirements/dev.txt) = $(grep -c -- -1.0.0 requirements/dev.txt)";
    assert_blames_p5(
        explain(&repo, whole, "grep -q p5-1.0.0 requirements/dev.txt"),
        "requirements/dev.txt",
    );
    let text = repo.run(&["--resume", "--json=false"]).stdout;
    assert!(
        text.contains("p5 1.0.0 → 1.1.0")
            && text.contains("--values '1.0.0,1.1.0' --build 'pip install p5==\"$BISECT_VALUE\"'"),
        "{text}"
    );
}

#[test]
fn uv_and_poetry_take_the_manifests_line_along() {
    let entry = "\n[[package]]\nname = \"NAME\"\nversion = \"VERSION\"\n\n[package.extras]\nmark \
        = [\"NAME-VERSION\"]\n";
    for lock in ["uv.lock", "poetry.lock"] {
        let repo = upgrade(|pins, tree| {
            tree.put(
                lock,
                format!(
                    "version = 1\n{}\n[metadata]\nlast = true\n",
                    each(pins, entry)
                ),
            );
            tree.put(
                "pyproject.toml",
                format!(
                    "dependencies = [\n{}]\n",
                    each(pins, "  \"NAME>=VERSION\",\n")
                ),
            );
        });
        let agree = format!(
            "test \"$(grep -o 'p.-1.0' {lock} | cut -c2)\" = \"$(grep -o 'p.>=1.0' pyproject.toml \
             | cut -c2)\" && tail -1 {lock} | grep last"
        );
        assert_blames_p5(
            explain(&repo, &agree, &format!("grep -q p5-1.0.0 {lock}")),
            lock,
        );
    }
}

#[test]
fn go_takes_the_sums_along() {
    let repo = upgrade(|pins, tree| {
        tree.put(
            "go.mod",
            format!(
                "module app\n\nrequire (\n{})\n",
                each(pins, "\tNAME VERSION\n")
            ),
        );
        tree.put(
            "go.sum",
            each(pins, "NAME VERSION h1:x\nNAME VERSION/go.mod h1:y\n"),
        );
    });
    let agree = "test \"$(grep -o 'p. 1.[01].0' go.mod | sort)\" = \"$(grep -o 'p. 1.[01].0' \
        go.sum | sort -u)\"";
    assert_blames_p5(explain(&repo, agree, "grep -q 'p5 1.0.0' go.mod"), "go.mod");
}

#[test]
fn npm_accepts_each_mix() {
    if !has_tool("npm") {
        return;
    }
    let repo = upgrade(|pins, tree| {
        let wanted = serde_json::Map::from_iter(
            pins.iter()
                .map(|(name, version)| (name.clone(), json!(version))),
        );
        let mut packages = json!({"": {"dependencies": wanted}});
        for (name, version) in pins {
            packages[format!("node_modules/{name}")] = json!({"version": version, "resolved": format!("file:{name}-{version}.tgz"), "integrity": "sha512-AA=="});
        }
        tree.put(
            "package.json",
            format!("{:#}", json!({"dependencies": wanted})),
        );
        tree.put(
            "package-lock.json",
            format!("{:#}", json!({"lockfileVersion": 3, "packages": packages})),
        );
    });
    assert_blames_p5(
        explain(
            &repo,
            "npm ci --dry-run --offline",
            "grep -q p5-1.0.0 package-lock.json",
        ),
        "package-lock.json",
    );
}

#[test]
fn cargo_accepts_each_mix_even_where_a_package_brings_another() {
    let repo = upgrade(|pins, tree| {
        let has_helper = pins[0].1 == "1.1.0";
        let mut add = |name: &str, version: &str, needs: &str| {
            let dir = format!("vendor/{name}-{version}");
            tree.put(
                &format!("{dir}/Cargo.toml"),
                format!(
                    "[package]\nname = '{name}'\nversion = '{version}'\n[dependencies]\n{needs}"
                ),
            );
            tree.put(&format!("{dir}/src/lib.rs"), "");
            tree.put(&format!("{dir}/.cargo-checksum.json"), r#"{"files": {}}"#);
        };
        add("helper", "1.0.0", "");
        for (name, _) in pins {
            add(name, "1.0.0", "");
            add(
                name,
                "1.1.0",
                if name == "p2" { "helper = '1'" } else { "" },
            );
        }
        tree.put(
            ".cargo/config.toml",
            "[source.crates-io]\nreplace-with = 'here'\n[source.here]\ndirectory = 'vendor'",
        );
        tree.put("src/lib.rs", "");
        tree.put(
            "Cargo.toml",
            format!(
                "[package]\nname = 'app'\nversion = '0.1.0'\n[dependencies]\n{}",
                each(pins, "NAME = 'VERSION'\n")
            ),
        );
        let entry = "\n[[package]]\nname = \"NAME\"\nversion = \"VERSION\"\nsource \
            = \"registry+https://github.com/rust-lang/crates.io-index\"\n";
        let mut lock = format!(
            "version = 3\n\n[[package]]\nname = \"app\"\nversion = \"0.1.0\"\ndependencies = \
             [{}]\n",
            each(pins, "\"NAME\",")
        );
        lock += &each(&pins[..3], entry);
        if has_helper {
            lock += &format!(
                "dependencies = [\"helper\"]\n{}",
                each(&[("helper".to_owned(), "1.0.0")], entry)
            );
        }
        tree.put("Cargo.lock", lock + &each(&pins[3..], entry));
    });
    let tree = "cargo tree --locked --offline";
    assert_blames_p5(
        explain(&repo, tree, &format!("{tree} | grep -q 'p5 v1.0.0'")),
        "Cargo.lock",
    );
}

#[test]
fn an_added_package_has_no_earlier_version_and_a_broken_lock_file_is_cut_by_lines() {
    let repo = History::line(2)
        .with(|number, tree| tree.put("requirements.txt", ["a==1\n", "a==2\nplugin==3\n"][number]))
        .create();
    let run = explain(&repo, "true", "! grep -q plugin requirements.txt");
    assert_eq!(
        run.json["explanation"]["packages"],
        json!([{"name": "plugin", "from": null, "to": "3", "file": "requirements.txt"}])
    );
    let repo = upgrade(|pins, tree| tree.put("uv.lock", each(pins, "NAME VERSION\n")));
    let run = explain(&repo, "true", "grep -q 'p5 1.0.0' uv.lock");
    assert_eq!(
        run.json["explanation"]["hunks"][0]["patch"]
            .as_str()
            .unwrap()
            .matches("1.1.0")
            .count(),
        1
    );
}

#[test]
fn no_package_is_called_the_cause_if_no_mix_installs() {
    let repo =
        upgrade(|pins, tree| tree.put("requirements.txt", each(&pins[..3], "NAME==VERSION\n")));
    let unmixed = "test $(cut -d= -f3 requirements.txt | sort -u | wc -l) = 1";
    let run = explain(&repo, unmixed, "grep -q p1==1.0 requirements.txt")
        .found(1)
        .warned("explanation-incomplete");
    assert_eq!(run.json["explanation"]["minimal"], false);
    let text = repo.run(&["--resume", "--json=false"]).stdout;
    assert!(
        text.contains("The cause may be in") && !text.contains("The cause is in"),
        "{text}"
    );
}

#[test]
fn a_git_dependency_is_shown_with_its_commits() {
    let history = History::line(2).with(|number, tree| {
        let source = format!(
            "git+https://example.invalid/a#{}",
            number.to_string().repeat(40)
        );
        tree.put(
            "Cargo.lock",
            format!("[[package]]\nname = \"a\"\nversion = \"0.1.0\"\nsource = \"{source}\"\n"),
        );
    });
    let run = explain(&history.create(), "true", "grep -q '#000' Cargo.lock").found(1);
    let package = &run.json["explanation"]["packages"][0];
    assert_eq!(
        [&package["from"], &package["to"]],
        ["0.1.0 (00000000)", "0.1.0 (11111111)"]
    );
}
