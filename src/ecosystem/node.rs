//! Where Node looks for packages.

use std::env;
use std::path::{Path, PathBuf};

use crate::sys::files;

/// Lists the packages that a script in `directory` can import.
pub fn packages_seen_from(directory: &Path) -> Vec<PathBuf> {
    let node_path = env::var_os("NODE_PATH").unwrap_or_default();
    let modules = directory
        .ancestors()
        .map(|dir| dir.join("node_modules"))
        .chain(env::split_paths(&node_path));
    modules
        .flat_map(|dir| files::children(&dir))
        .flat_map(|package| {
            let is_scope = package
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
            if is_scope {
                files::children(&package)
            } else {
                vec![package]
            }
        })
        .collect()
}
