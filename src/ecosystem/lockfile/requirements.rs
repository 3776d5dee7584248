//! pip's `requirements.txt`.

use super::{Entry, Format, REST, joined, mix_entries, normalised, packages_of};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Pip,
    manifest: None,
    packages: |text| Some(packages_of(&entries(text))),
    mix: |texts, choice| Some(joined(&mix_entries(texts.map(entries), choice))),
};

/// Splits `text` into entries. A requirement continues after a line that ends in a backslash, as it
/// does to list hashes, and includes the indented comments below it.
fn entries(text: &str) -> Vec<Entry> {
    let lines: Vec<_> = text
        .trim_start_matches('\u{feff}')
        .split_inclusive('\n')
        .collect();
    let goes_on = |line: &&str, next: &&str| {
        line.trim_end().ends_with('\\')
            || next.starts_with([' ', '\t']) && next.trim_start().starts_with('#')
    };
    let entry = |lines: &[&str]| {
        let line = lines[0].trim();
        let end = line
            .find(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
            .unwrap_or(line.len());
        let (name, rest) = line.split_at(end);
        let is_named =
            name.starts_with(char::is_alphanumeric) && !rest.starts_with([':', '+', '/']);
        let rest = rest
            .split_once(']')
            .filter(|_| rest.starts_with('['))
            .map_or(rest, |(_, after)| after);
        let version = rest
            .split([';', '\\', '#'])
            .next()
            .and_then(|rest| rest.split(" --").next())
            .unwrap_or_default();
        Entry {
            name: if is_named {
                normalised(name)
            } else {
                REST.to_owned()
            },
            version: version.trim().trim_start_matches('=').trim().to_owned(),
            text: lines.concat(),
        }
    };
    lines.chunk_by(goes_on).map(entry).collect()
}
