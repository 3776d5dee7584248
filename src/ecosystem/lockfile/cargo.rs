//! `Cargo.lock`. A dependency list gives a crate's version only if the file has several versions of
//! that crate, so mixing two files has to rewrite those lists.

use std::collections::BTreeMap;

use toml_edit::{Array, DocumentMut, Table};

use super::{Choice, Format, REST, toml_lock};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Cargo,
    manifest: Some("Cargo.toml"),
    packages,
    mix,
};

/// A name and a version.
type Id = (String, String);

struct Crate {
    document: DocumentMut,
    needs: Vec<Id>,
    is_local: bool,
}

fn dependencies(package: &Table) -> impl Iterator<Item = Vec<&str>> {
    let rows = package
        .get("dependencies")
        .and_then(|item| item.as_array())
        .into_iter()
        .flatten();
    rows.filter_map(|row| Some(row.as_str()?.split(' ').collect()))
}

fn packages(text: &str) -> Option<super::Packages> {
    toml_lock::packages(text, |package| {
        (
            dependencies(package)
                .map(|words| words[0].to_owned())
                .collect(),
            !package.contains_key("source"),
        )
    })
}

fn crates(text: &str) -> Option<BTreeMap<Id, Crate>> {
    let entries = toml_lock::entries(text)?;
    let id = |words: Vec<&str>| {
        let entry = entries.iter().find(|entry| {
            entry.name == words[0] && words.get(1).is_none_or(|version| *version == entry.version)
        })?;
        Some((entry.name.clone(), entry.version.clone()))
    };
    let mut crates = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.name != REST) {
        let mut document: DocumentMut = entry.text.parse().ok()?;
        let package = toml_lock::table(&mut document)?;
        let needs = dependencies(package).filter_map(id).collect();
        let is_local = !package.contains_key("source");
        crates.insert(
            (entry.name.clone(), entry.version.clone()),
            Crate {
                document,
                needs,
                is_local,
            },
        );
    }
    Some(crates)
}

/// Returns `version` up to its first number that is not 0: `1` for `1.4.2`, and `0.3` for `0.3.7`.
/// Cargo treats versions as compatible if they agree in this part.
fn series(version: &str) -> Vec<&str> {
    let numbers: Vec<_> = version.split('.').collect();
    numbers
        .split_inclusive(|number| *number != "0")
        .next()
        .unwrap_or_default()
        .to_vec()
}

fn mix([old, new]: [&str; 2], choice: &Choice) -> Option<String> {
    let sides = [crates(old)?, crates(new)?];
    let chosen = |(name, version): &Id| {
        let mut stand_ins = sides[choice.side(name)]
            .iter()
            .filter(|((own, _), _)| own == name);
        let stand_in =
            stand_ins.find(|((_, own), found)| found.is_local || series(own) == series(version));
        stand_in.map_or((name.clone(), version.clone()), |(id, _)| id.clone())
    };
    let locals = sides.iter().flatten().filter(|(_, found)| found.is_local);
    let mut pending: Vec<_> = locals
        .map(|(id, _)| id.clone())
        .filter(|id| sides[choice.side(&id.0)].contains_key(id))
        .collect();
    // The file may list only the crates that the project's own crates depend on, directly or not.
    let mut reached = BTreeMap::new();
    while let Some(id) = pending.pop() {
        if reached.contains_key(&id) {
            continue;
        }
        let side = choice.side(&id.0);
        let found = sides[side].get(&id).or(sides[1 - side].get(&id))?;
        let mut needs = found.needs.clone();
        if let Some((_, other)) = sides[1 - side]
            .iter()
            .find(|((name, _), _)| found.is_local && *name == id.0)
        {
            let is_swapped = |(name, _): &Id| choice.requirements.get(name) == Some(&(1 - side));
            needs.retain(|needed| !is_swapped(needed));
            needs.extend(
                other
                    .needs
                    .iter()
                    .filter(|needed| is_swapped(needed))
                    .cloned(),
            );
        }
        let mut needs: Vec<_> = needs.iter().map(chosen).collect();
        needs.sort();
        pending.extend(needs.iter().cloned());
        reached.insert(id, (found, needs));
    }

    let rest = toml_lock::entries([old, new][choice.side(REST)])?;
    let mut rest = rest
        .into_iter()
        .filter(|entry| entry.name == REST)
        .map(|entry| entry.text);
    let mut text = rest.next()?;
    for (found, needs) in reached.values() {
        let row = |(name, version): &Id| {
            if reached.keys().filter(|(own, _)| own == name).count() > 1 {
                format!("{name} {version}")
            } else {
                name.clone()
            }
        };
        let mut rows: Array = needs.iter().map(row).collect();
        rows.iter_mut()
            .for_each(|row| row.decor_mut().set_prefix("\n "));
        rows.set_trailing_comma(true);
        rows.set_trailing("\n");
        let mut document = found.document.clone();
        let package = toml_lock::table(&mut document)?;
        package.remove("dependencies");
        package.extend((!needs.is_empty()).then_some(("dependencies", rows)));
        text += &format!("{}\n\n", document.to_string().trim());
    }
    text.extend(rest);
    Some(format!("{}\n", text.trim_end()))
}
