//! `uv.lock`.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::{Choice, Format, REST, joined, mix_entries, toml_lock};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Uv,
    manifest: Some("pyproject.toml"),
    packages: |text| toml_lock::packages(text, read),
    mix,
};

const LISTS: [&str; 3] = ["dependencies", "optional-dependencies", "dev-dependencies"];

fn read(package: &Table) -> (Vec<String>, bool) {
    let lists = LISTS.into_iter().filter_map(|key| package.get(key));
    (lists.flat_map(names_in).collect(), is_local(package))
}

fn is_local(package: &Table) -> bool {
    package
        .get("source")
        .is_some_and(|source| source.get("editable").or(source.get("virtual")).is_some())
}

fn name_of(row: &Value) -> Option<&str> {
    row.as_inline_table()?.get("name")?.as_str()
}

fn names_in(item: &Item) -> Vec<String> {
    match item.as_table() {
        Some(groups) => groups
            .iter()
            .flat_map(|(_, group)| names_in(group))
            .collect(),
        None => item
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(name_of)
            .map(str::to_owned)
            .collect(),
    }
}

/// Mixes the two files. The project's own entries repeat the requirements of its manifest, so they
/// are mixed row by row.
fn mix([old, new]: [&str; 2], choice: &Choice) -> Option<String> {
    let sides = [toml_lock::entries(old)?, toml_lock::entries(new)?];
    let mut mixed = mix_entries(sides.clone(), choice);
    for entry in mixed
        .iter_mut()
        .filter(|entry| entry.name != REST && choice.entries.contains_key(&entry.name))
    {
        let other_side = 1 - choice.side(&entry.name);
        let Some(other) = sides[other_side]
            .iter()
            .find(|other| other.name == entry.name)
        else {
            continue;
        };
        let mut own: DocumentMut = entry.text.parse().ok()?;
        let package = toml_lock::table(&mut own)?;
        if is_local(package) {
            let is_swapped = |row: &Value| {
                name_of(row).and_then(|name| choice.requirements.get(name)) == Some(&other_side)
            };
            swap_rows(
                package,
                toml_lock::table(&mut other.text.parse().ok()?)?,
                &is_swapped,
            );
            entry.text = own.to_string();
        }
    }
    let mut document: DocumentMut = joined(&mixed).parse().ok()?;
    let packages = document.get_mut("package")?.as_array_of_tables_mut()?;
    let all: Vec<_> = packages.iter().cloned().collect();
    for package in packages.iter_mut() {
        let lists = package
            .iter_mut()
            .filter(|(key, _)| LISTS.contains(&key.get()));
        lists.for_each(|(_, list)| point_at(list, &all));
    }
    Some(document.to_string())
}

/// Updates the dependency rows in `list` to refer to versions that are in `packages`. A row names a
/// version only if the file has several, each for some Python versions and platforms.
fn point_at(list: &mut Item, packages: &[Table]) {
    if let Some(groups) = list.as_table_mut() {
        return groups
            .iter_mut()
            .for_each(|(_, group)| point_at(group, packages));
    }
    let Some(rows) = list.as_array_mut() else {
        return;
    };
    let text =
        |table: &dyn TableLike, key| table.get(key).and_then(Item::as_str).map(str::to_owned);
    for row in std::mem::take(rows)
        .iter()
        .filter_map(Value::as_inline_table)
    {
        let versions: Vec<_> = packages
            .iter()
            .filter(|package| text(*package, "name") == text(row, "name"))
            .collect();
        let is_sound = match text(row, "version") {
            None => versions.len() < 2,
            version => versions
                .iter()
                .any(|package| text(*package, "version") == version),
        };
        if is_sound {
            rows.push_formatted(row.clone().into());
            continue;
        }
        for package in versions {
            let mut row = row.clone();
            row.extend(
                ["version", "source"]
                    .into_iter()
                    .filter_map(|key| Some((key, package.get(key)?.as_value()?.clone()))),
            );
            let forks = package
                .get("resolution-markers")
                .and_then(Item::as_array)
                .into_iter()
                .flatten();
            let forks = Vec::from_iter(
                forks
                    .filter_map(Value::as_str)
                    .map(|marker| format!("({marker})")),
            )
            .join(" or ");
            if !forks.is_empty() {
                let marker = text(&row, "marker")
                    .map_or(forks.clone(), |own| format!("({own}) and ({forks})"));
                row.insert("marker", marker.into());
            }
            rows.push_formatted(row.into());
        }
    }
    rows.set_trailing_comma(!rows.is_empty());
    rows.set_trailing("\n");
}

fn swap_rows(own: &mut Table, other: &Table, is_swapped: &dyn Fn(&Value) -> bool) {
    for (key, item) in own.iter_mut() {
        let others = other.get(&key);
        if let Some(table) = item.as_table_mut() {
            swap_rows(
                table,
                others.and_then(Item::as_table).unwrap_or(&Table::new()),
                is_swapped,
            );
        } else if let Some(rows) = item.as_array_mut() {
            rows.retain(|row| !is_swapped(row));
            others
                .and_then(Item::as_array)
                .into_iter()
                .flatten()
                .filter(|row| is_swapped(row))
                .for_each(|row| rows.push_formatted(row.clone()));
            rows.sort_by_key(|row| name_of(row).map(str::to_owned));
        }
    }
}
