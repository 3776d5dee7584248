//! `package-lock.json`. Version 1 has a tree of `dependencies`, version 3 a map of `packages` by
//! path, and 2 both.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Choice, Format, Packages, REST};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Npm,
    manifest: Some("package.json"),
    packages,
    mix,
};

const SECTIONS: [&str; 2] = ["packages", "dependencies"];
const LISTS: [&str; 5] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "requires",
];

/// Returns the top-level package that the entry `key` belongs to. For example,
/// `node_modules/a/node_modules/b` belongs to `a`. Returns `None` for the project's own
/// directories.
fn owner<'a>(section: &str, key: &'a str) -> Option<&'a str> {
    let path = if section == "packages" {
        key.split_once("node_modules/")?.1
    } else {
        key
    };
    path.split("/node_modules/").next()
}

fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
}

fn entries<'a>(
    lock: &'a Value,
    section: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    lock[section].as_object().into_iter().flatten()
}

fn packages(text: &str) -> Option<Packages> {
    let lock = parse(text)?;
    let section = SECTIONS
        .into_iter()
        .find(|section| lock[section].is_object())?;
    let mut packages = Packages::new();
    packages.entry(REST.to_owned()).or_default().add(
        "",
        &format!("{} {}", lock["lockfileVersion"], lock["version"]),
    );
    for (key, entry) in entries(&lock, section) {
        let Some(name) = owner(section, key) else {
            let project = packages.entry(REST.to_owned()).or_default();
            project.is_local = true;
            project.needs.extend(
                LISTS
                    .into_iter()
                    .flat_map(|list| entries(entry, list))
                    .map(|(needed, _)| needed.clone()),
            );
            continue;
        };
        let package = packages.entry(name.to_owned()).or_default();
        if key.matches("node_modules/").count() <= 1 {
            package.add(entry["version"].as_str().unwrap_or_default(), "");
        }
        package.content += &format!("{key} {entry}");
        let nested = entries(entry, "dependencies").map(|(_, nested)| nested);
        let lists = nested
            .chain([entry])
            .flat_map(|entry| LISTS.into_iter().flat_map(|list| entries(entry, list)));
        package
            .needs
            .extend(lists.map(|(needed, _)| needed.clone()));
    }
    Some(packages)
}

fn mix([old, new]: [&str; 2], choice: &Choice) -> Option<String> {
    let own_side = choice.side(REST);
    let mut lock = parse([old, new][own_side])?;
    let other = parse([new, old][own_side])?;
    for section in SECTIONS {
        let is_swapped = |key: &str| {
            owner(section, key)
                .is_some_and(|name| choice.entries.get(name) == Some(&(1 - own_side)))
        };
        let Some(own) = lock.get_mut(section).and_then(Value::as_object_mut) else {
            continue;
        };
        swap(own, &other[section], is_swapped);
        // The project's own entries repeat the dependency lists of its manifests, so those rows are
        // swapped too.
        for (key, entry) in own
            .iter_mut()
            .filter(|(key, _)| owner(section, key).is_none())
        {
            for list in LISTS {
                let mut rows = entry[list].as_object().cloned().unwrap_or_default();
                swap(&mut rows, &other[section][key][list], |name| {
                    choice.requirements.get(name) == Some(&(1 - own_side))
                });
                if !rows.is_empty() || entry[list].is_object() {
                    entry.as_object_mut()?.insert(list.to_owned(), rows.into());
                }
            }
        }
    }
    if let Some(installed) = lock.get_mut("packages").and_then(Value::as_object_mut) {
        let sides = [parse(old)?, parse(new)?];
        nest_what_is_needed(installed, |path| {
            &sides[choice.side(owner("packages", path).unwrap_or(REST))]["packages"]
        });
    }
    Some(serde_json::to_string_pretty(&lock).ok()? + "\n")
}

/// Where Node finds `name` from the package at `path`.
fn resolve(path: &str, name: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
    let above = path
        .rmatch_indices("/node_modules/")
        .map(|(end, _)| &path[..end]);
    let places = std::iter::once(path)
        .chain(above)
        .map(|dir| format!("{dir}/node_modules/{name}"));
    places
        .chain([format!("node_modules/{name}")])
        .find(|place| exists(place))
}

/// If the mix leaves a package without an acceptable version of a dependency, this nests the
/// version from the package's own lock file in the package's `node_modules`.
fn nest_what_is_needed<'a>(installed: &mut Map<String, Value>, origin: impl Fn(&str) -> &'a Value) {
    // Without a limit, packages that depend on each other would be nested forever.
    const DEEPEST: usize = 8;
    let accepts = |range: &Value, entry: &Value| {
        let range = range
            .as_str()
            .and_then(|range| nodejs_semver::Range::parse(range).ok());
        let version = entry["version"]
            .as_str()
            .and_then(|version| nodejs_semver::Version::parse(version).ok());
        range
            .zip(version)
            .is_none_or(|(range, version)| range.satisfies(&version))
    };
    // Maps each path in the mix to the lock file that it comes from, and to its path in that file.
    // The map's order puts a package before those nested in it.
    let paths = installed
        .keys()
        .filter(|path| owner("packages", path).is_some());
    let mut pending: BTreeMap<_, _> = paths
        .map(|path| (path.clone(), (origin(path), path.clone())))
        .collect();
    while let Some((path, (file, path_there))) = pending.pop_first() {
        for (name, range) in ["dependencies", "optionalDependencies"]
            .into_iter()
            .flat_map(|list| entries(&file[&path_there], list))
        {
            let found = resolve(&path, name, |place| installed.contains_key(place));
            if !found.is_some_and(|place| accepts(range, &installed[&place]))
                && path.matches("node_modules/").count() < DEEPEST
                && let Some(had) = resolve(&path_there, name, |place| file.get(place).is_some())
            {
                let inside = format!("{path}/node_modules/{name}");
                installed.insert(inside.clone(), file[&had].clone());
                pending.insert(inside, (file, had));
            }
        }
    }
}

fn swap(own: &mut Map<String, Value>, other: &Value, is_swapped: impl Fn(&str) -> bool) {
    own.retain(|key, _| !is_swapped(key) || other.get(key).is_some());
    let others = other
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| is_swapped(key));
    own.extend(others.map(|(key, value)| (key.clone(), value.clone())));
}
