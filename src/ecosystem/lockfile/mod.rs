//! Reads the packages of a lock file, and mixes two versions of the file by taking each package
//! from one or the other. Each format has its own module.

mod cargo;
mod go;
mod npm;
mod poetry;
mod requirements;
mod toml_lock;
mod uv;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::dependencies::is_lock_file;
use super::package_tool::PackageTool;
use crate::core::TreePath;

/// The name under which the parts of a lock file that belong to no package are kept.
pub const REST: &str = "";

pub type Packages = BTreeMap<String, Package>;

/// Everything that a lock file records under one package name.
#[derive(Default)]
pub struct Package {
    pub version: String,
    pub needs: Vec<String>,
    /// The packages that this one may depend on, for formats that do not record dependencies.
    pub follows: Vec<String>,
    /// Whether this is one of the project's own packages.
    pub is_local: bool,
    content: String,
}

impl Package {
    /// Returns a text that changes whenever the package's entries do.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// Returns the version, followed by the commit if the package comes from a git repository:
    /// `0.1.0 (a1b2c3d4)`.
    pub fn release(&self) -> String {
        static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
            let pattern =
                r#"(?-u)(?:\bgit\b[^\n]*#|resolved_reference = ")([0-9a-f]{8})[0-9a-f]{32}"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        match COMMIT.captures(self.content.as_bytes()) {
            Some(found) => format!("{} ({})", self.version, found[1].as_bstr()),
            None => self.version.clone(),
        }
    }

    fn add(&mut self, version: &str, content: &str) {
        if !self.version.split(", ").any(|own| own == version) {
            self.version += if self.version.is_empty() { "" } else { ", " };
            self.version += version;
        }
        self.content += content.trim_end();
    }
}

/// Says which file each changed package is taken from: 0 for the old file, and 1 for the new one.
pub struct Choice {
    pub entries: BTreeMap<String, usize>,
    /// The file from which the project's own requirement on each package is taken. This can differ
    /// from `entries`, because other packages may need the entry even if the project does not.
    pub requirements: BTreeMap<String, usize>,
}

impl Choice {
    fn side(&self, name: &str) -> usize {
        self.entries.get(name).copied().unwrap_or(0)
    }
}

pub struct Format {
    pub tool: PackageTool,
    /// The name of the manifests, which lie in the lock file's directory or below it. A manifest
    /// line is applied together with the package that it names.
    pub manifest: Option<&'static str>,
    pub packages: fn(&str) -> Option<Packages>,
    /// Mixes the old and the new text, which are given in that order.
    pub mix: fn([&str; 2], &Choice) -> Option<String>,
}

pub fn format_of(path: &TreePath) -> Option<&'static Format> {
    match path.to_relative().file_name()?.to_str()? {
        "Cargo.lock" => Some(&cargo::FORMAT),
        "go.mod" => Some(&go::FORMAT),
        "package-lock.json" | "npm-shrinkwrap.json" => Some(&npm::FORMAT),
        "poetry.lock" => Some(&poetry::FORMAT),
        "uv.lock" => Some(&uv::FORMAT),
        name if name.ends_with(".txt") && is_lock_file(path) => Some(&requirements::FORMAT),
        _ => None,
    }
}

/// Returns one spelling for `name`. Python and cargo both allow several, such as `a_b` and `a-b`.
pub fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// The names of the packages whose releases differ, other than the project's own.
pub fn differing([old, new]: &[Packages; 2]) -> impl Iterator<Item = &str> {
    let differs = move |(name, package): &(&String, &Package)| {
        let [old, new] = [old, new].map(|own| own.get(*name).map(Package::release));
        *name != REST && !package.is_local && old != new
    };
    let both = old.iter().chain(new).filter(differs);
    BTreeSet::from_iter(both.map(|(name, _)| name.as_str())).into_iter()
}

/// Whether the project needs this package itself, and not only through another one.
pub fn is_direct(name: &str, sides: &[Packages; 2]) -> bool {
    let all = sides.iter().flat_map(Packages::values);
    let users: Vec<_> = all
        .filter(|user| user.needs.iter().any(|needed| needed == name))
        .collect();
    users.is_empty() || users.iter().any(|user| user.is_local)
}

/// Whether `text` has the package's `name` as a whole word, in any of its spellings.
pub fn is_named_in(name: &str, text: &str) -> bool {
    let spelled = regex::escape(&normalised(name)).replace(r"\-", "[-_.]");
    // After a dot comes an attribute or a file's ending, so `a.py` does not name the package `py`.
    let pattern = format!(r"(?i-u)(?:^|[^\w.-]){spelled}(?:$|[^\w-])");
    Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(text.as_bytes()))
}

/// A section of a lock file, which belongs to one package or to `REST`.
#[derive(Clone)]
struct Entry {
    name: String,
    version: String,
    text: String,
}

fn packages_of(entries: &[Entry]) -> Packages {
    let mut packages = Packages::new();
    for entry in entries {
        packages
            .entry(entry.name.clone())
            .or_default()
            .add(&entry.version, &entry.text);
    }
    packages
}

/// Starts from the entries of the side that is chosen for `REST`, and swaps in the packages that
/// are chosen from the other side. Packages that the first side lacks go after its last package.
fn mix_entries(sides: [Vec<Entry>; 2], choice: &Choice) -> Vec<Entry> {
    let own = choice.side(REST);
    let is_swapped = |entry: &Entry| {
        choice
            .entries
            .get(&entry.name)
            .is_some_and(|&side| side != own)
    };
    let mut others: Vec<_> = sides[1 - own]
        .iter()
        .filter(|entry| is_swapped(entry))
        .cloned()
        .collect();
    let last = sides[own]
        .iter()
        .rposition(|entry| entry.name != REST)
        .unwrap_or(0);
    let mut mixed = Vec::new();
    for (index, entry) in sides[own].iter().enumerate() {
        mixed.extend(others.extract_if(.., |other| other.name == entry.name));
        mixed.extend((!is_swapped(entry)).then(|| entry.clone()));
        if index == last {
            mixed.append(&mut others);
        }
    }
    mixed
}

fn joined(entries: &[Entry]) -> String {
    let lines = entries.iter().flat_map(|entry| {
        [
            entry.text.as_str(),
            if entry.text.is_empty() || entry.text.ends_with('\n') {
                ""
            } else {
                "\n"
            },
        ]
    });
    lines.collect()
}
