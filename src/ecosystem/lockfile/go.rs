//! `go.mod`. Here `go.sum` is treated as the manifest, so each of its lines is applied together
//! with the module that it names.

use super::{Choice, Entry, Format, Packages, REST, joined, mix_entries, packages_of};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Go,
    manifest: Some("go.sum"),
    packages,
    mix,
};

fn packages(text: &str) -> Option<Packages> {
    let entries = entries(text);
    let mut packages = packages_of(&entries);
    // `go.mod` does not say which module depends on which, but a direct requirement is likely to
    // depend on the indirect ones.
    let modules = || entries.iter().filter(|entry| entry.name != REST);
    let is_indirect = |entry: &&Entry| entry.text.contains("// indirect");
    for direct in modules().filter(|entry| !is_indirect(entry)) {
        packages.get_mut(&direct.name)?.follows = modules()
            .filter(is_indirect)
            .map(|entry| entry.name.clone())
            .collect();
    }
    Some(packages)
}

/// Splits `text` into entries. Each requirement in a `require (...)` block becomes a `require` line
/// of its own, which is valid anywhere in the file.
fn entries(text: &str) -> Vec<Entry> {
    let mut is_in_block = false;
    let entry = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let required = match words[..] {
            ["require", "(", ..] | ["require(", ..] => {
                is_in_block = true;
                return None;
            }
            [")", ..] if is_in_block => {
                is_in_block = false;
                return None;
            }
            ["require", ..] => &words[1..],
            [first, ..] if is_in_block && !first.starts_with("//") => &words[..],
            _ => &[],
        };
        Some(match required {
            [name, version, ..] => Entry {
                name: (*name).to_owned(),
                version: (*version).to_owned(),
                text: format!("require {}\n", required.join(" ")),
            },
            _ => Entry {
                name: REST.to_owned(),
                version: String::new(),
                text: line.to_owned(),
            },
        })
    };
    text.split_inclusive('\n').filter_map(entry).collect()
}

fn mix(texts: [&str; 2], choice: &Choice) -> Option<String> {
    Some(joined(&mix_entries(texts.map(entries), choice)))
}
