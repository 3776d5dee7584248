//! The usual names of dependency files, and of the commands that install from them.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::core::{Install, TreePath};

/// Only an install step reads these files.
const LOCK_FILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pylock.toml",
    "pixi.lock",
    "conda-lock.yml",
    "deno.lock",
    "Gemfile.lock",
    "composer.lock",
    "mix.lock",
    "Podfile.lock",
];

const OTHER_FILES: &[&str] = &[
    "package.json",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "environment.yml",
    "environment.yaml",
    "pixi.toml",
    "deno.json",
    "deno.jsonc",
    "Gemfile",
    "composer.json",
    "mix.exs",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "conanfile.txt",
    "conanfile.py",
    "vcpkg.json",
];

pub fn is_lock_file(path: &TreePath) -> bool {
    let path = path.to_relative();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in_requirements = path
        .parent()
        .is_some_and(|dir| dir.ends_with("requirements"));
    LOCK_FILES.contains(&&*name)
        || name.ends_with(".txt") && (name.contains("requirements") || is_in_requirements)
}

/// The directory of the project whose dependencies `lock_file` pins.
pub fn project_of(lock_file: &TreePath) -> PathBuf {
    let file = lock_file.to_relative();
    let mut dirs = file.ancestors().skip(1);
    dirs.find(|dir| !dir.ends_with("requirements"))
        .map(PathBuf::from)
        .unwrap_or_default()
}

/// Whether `install` has to run again after a change to `path`.
pub fn calls_for_install(install: &Install, path: &TreePath) -> bool {
    if install.when.0.is_empty() {
        is_dependency_file(path)
    } else {
        install.when.covers(path)
    }
}

/// Whether the file is of a kind that can include other requirements files.
pub fn may_include_others(path: &TreePath) -> bool {
    let path = path.to_relative();
    let has_ending = |ending| path.extension().is_some_and(|own| own == ending);
    ["txt", "in", "pip"].into_iter().any(has_ending)
        || path.file_stem().is_some_and(|stem| stem == "environment")
}

/// The files that the requirements file at `path` names with pip's `-r` and `-c`.
pub fn included_by(path: &TreePath, text: &[u8]) -> Vec<TreePath> {
    static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
        let option = r"(?:-[rc]|--requirement|--constraint)[ \t=]*(?:file:)?";
        let name = r#"(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))"#;
        Regex::new(&format!(r"(?m-u)^[ \t]*(?:- +)?{option}{name}")).expect("a valid pattern")
    });
    // PowerShell saves the output of `pip freeze` as UTF-16, with a byte order mark.
    let text = encoding_rs::UTF_8.decode(text).0;
    let beside = |found: regex::bytes::Captures| {
        let (_, [name]) = found.extract();
        let place = path.parent().join(&TreePath::new(name)).to_relative();
        TreePath::from_relative(&path_clean::clean(place))
    };
    INCLUDE.captures_iter(text.as_bytes()).map(beside).collect()
}

fn is_dependency_file(path: &TreePath) -> bool {
    is_lock_file(path)
        || OTHER_FILES
            .iter()
            .any(|name| path.to_relative().ends_with(name))
}

pub fn is_install_command(script: &str) -> bool {
    static INSTALLS: LazyLock<Regex> = LazyLock::new(|| {
        let installers = r"(npm|pnpm|yarn|bun|pip3?|poetry|pdm|pipenv|bundle|composer|uv|pixi|deno) (ci|i|install|sync)|deps\.get";
        Regex::new(&format!(r"(?-u)\b({installers})\b")).expect("a valid pattern")
    });
    INSTALLS.is_match(script.as_bytes())
}

/// Whether `script` installs the dependencies, or uses a tool such as tox that installs them before
/// it runs the tests.
pub fn installs_dependencies(script: &str) -> bool {
    is_install_command(script)
        || ["uv run", "pixi run", "deno "]
            .iter()
            .any(|words| script.contains(words))
        || script
            .split([' ', '/'])
            .any(|word| ["tox", "nox"].contains(&word))
}
