//! Imports go only downward. `docs/architecture.md` has the layers.

use std::path::Path;

use regex::Regex;

/// Lowest first. A module may import only those before it.
const MODULES: [&str; 12] = [
    "core",
    "sys",
    "ecosystem",
    "git",
    "guard",
    "probe",
    "journal",
    "preflight",
    "runner",
    "cli",
    "report",
    "app",
];

fn rank(module: &str) -> usize {
    MODULES
        .iter()
        .position(|own| *own == module)
        .unwrap_or_else(|| panic!("{module} is in no layer"))
}

/// The module, the path and the text of each source file but the two roots.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&root).unwrap();
        let module = Path::new(path.iter().next().unwrap()).with_extension("");
        let module = module.display().to_string();
        (
            module,
            path.display().to_string(),
            std::fs::read_to_string(entry.path()).unwrap(),
        )
    };
    let sources: Vec<_> = files
        .map(describe)
        .filter(|(module, ..)| module != "main" && module != "lib")
        .collect();
    assert!(sources.len() > MODULES.len());
    sources
}

#[test]
fn imports_go_only_downward() {
    let import = Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap();
    let outermost = Regex::new(r"(\w+)(::\{[^}]*\}|(::\w+)*)").unwrap();
    for (module, path, text) in sources() {
        for found in import.captures_iter(&text) {
            for imported in outermost.captures_iter(&found[1]) {
                assert!(
                    rank(&imported[1]) <= rank(&module),
                    "{path} imports {}",
                    &imported[1]
                );
            }
        }
    }
}

#[test]
fn each_kind_of_work_stays_in_its_layer() {
    type IsAllowed = fn(&str) -> bool;
    let rules: [(&str, IsAllowed); 4] = [
        (
            r"(?i)\b(npm|python|pytest|cargo|poetry|uv|pip)\b",
            |module| module != "core",
        ),
        (r"std::(fs|process|io|env)\b", |module| {
            rank(module) > rank("core")
        }),
        (r#"Command::new\("git"\)"#, |module| module == "git"),
        (r"\b(e?println!|anstream::std)", |module| module == "report"),
    ];
    for (pattern, is_allowed) in rules {
        let pattern = Regex::new(pattern).unwrap();
        for (module, path, text) in sources() {
            assert!(
                is_allowed(&module) || !pattern.is_match(&text),
                "{path} has {pattern}"
            );
        }
    }
}
