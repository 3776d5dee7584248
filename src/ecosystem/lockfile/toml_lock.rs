//! What the lock files of uv, Poetry and cargo have in common: a list of `[[package]]` tables.

use toml_edit::{Document, DocumentMut, Table};

use super::{Entry, Packages, REST, normalised, packages_of};

/// Splits `text` into entries. They are slices of the original and are not reformatted, so that a
/// mixed file differs from the original only where it must.
pub fn entries(text: &str) -> Option<Vec<Entry>> {
    let document = Document::parse(text).ok()?;
    let mut starts = vec![(0, REST.to_owned(), "")];
    for package in document.get("package")?.as_array_of_tables()? {
        let version = package.get("version").and_then(|version| version.as_str());
        starts.push((
            package.span()?.start,
            package.get("name")?.as_str()?.to_owned(),
            version.unwrap_or_default(),
        ));
    }
    let others = document.iter().filter(|(key, _)| *key != "package");
    starts.extend(
        others.filter_map(|(_, item)| Some((item.as_table()?.span()?.start, REST.to_owned(), ""))),
    );
    starts.sort_by_key(|(start, ..)| *start);
    let ends = starts
        .iter()
        .skip(1)
        .map(|(start, ..)| *start)
        .chain([text.len()]);
    let entry = |((start, name, version), end): (&(usize, String, &str), usize)| Entry {
        name: name.clone(),
        version: (*version).to_owned(),
        text: text[*start..end].to_owned(),
    };
    Some(starts.iter().zip(ends).map(entry).collect())
}

/// Returns the `[[package]]` table of a `document` that was parsed from a single entry.
pub fn table(document: &mut DocumentMut) -> Option<&mut Table> {
    document
        .get_mut("package")?
        .as_array_of_tables_mut()?
        .get_mut(0)
}

/// Parses the packages in `text`. For each package, `read` returns the names of its dependencies,
/// and whether it is one of the project's own.
pub fn packages(text: &str, read: fn(&Table) -> (Vec<String>, bool)) -> Option<Packages> {
    let entries = entries(text)?;
    let mut packages = packages_of(&entries);
    for entry in entries.iter().filter(|entry| entry.name != REST) {
        let (needs, is_local) = read(table(&mut entry.text.parse().ok()?)?);
        let spelled = |needed: String| {
            let known = entries
                .iter()
                .find(|entry| entry.name == needed)
                .or_else(|| {
                    entries
                        .iter()
                        .find(|entry| normalised(&entry.name) == normalised(&needed))
                });
            known.map(|entry| entry.name.clone())
        };
        let package = packages.get_mut(&entry.name)?;
        package.needs.extend(needs.into_iter().filter_map(spelled));
        package.is_local |= is_local;
    }
    Some(packages)
}
