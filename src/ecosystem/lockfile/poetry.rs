//! `poetry.lock`.

use toml_edit::Table;

use super::{Format, joined, mix_entries, toml_lock};
use crate::ecosystem::package_tool::PackageTool;

pub const FORMAT: Format = Format {
    tool: PackageTool::Pip,
    manifest: Some("pyproject.toml"),
    packages: |text| toml_lock::packages(text, needs),
    mix: |[old, new], choice| {
        Some(joined(&mix_entries(
            [toml_lock::entries(old)?, toml_lock::entries(new)?],
            choice,
        )))
    },
};

fn needs(package: &Table) -> (Vec<String>, bool) {
    let dependencies = package
        .get("dependencies")
        .and_then(|item| item.as_table_like());
    (
        dependencies
            .iter()
            .flat_map(|table| table.iter())
            .map(|(name, _)| name.to_owned())
            .collect(),
        false,
    )
}
