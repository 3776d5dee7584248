//! Makes a worktree test its own code, and not that of the user's tree.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::core::{ErrorCode, PathSet, Place, Plan, TreePath};
use crate::ecosystem::bytecode::is_python;
use crate::ecosystem::cargo::{self, Cargo};
use crate::ecosystem::python::{self, Environments, ImportLog};
use crate::ecosystem::test_files::holds_only_tests;
use crate::ecosystem::{inventory, node};
use crate::git::Git;
use crate::sys::files;

/// Describes the ways in which a command in a worktree could still reach the user's tree, such as
/// search paths and editable installs.
pub struct Isolation {
    main: Git,
    /// The user's tracked files, and the directories above them.
    sources: PathSet,
    pub python: Environments,
    /// What editable installs add to Python's search path.
    editable: Vec<PathBuf>,
    cargo: Cargo,
    /// Whether Python could load code of another commit from the user's tree.
    logs_imports: bool,
}

impl Isolation {
    pub fn new(main: &Git, plan: &Plan) -> Result<Self> {
        let tracked = if main.bare {
            Vec::new()
        } else {
            main.tracked()?
        };
        let uses_python = tracked.iter().any(|file| is_python(&file.path));
        let python = if uses_python {
            Environments::find(&main.root, &plan.steps)
        } else {
            Environments::default()
        };
        let sources = tracked
            .iter()
            .flat_map(|file| file.path.prefixes())
            .collect();
        let mut paths: Vec<_> = tracked.into_iter().map(|file| file.path).collect();
        if main.bare
            && let Some(head) = main.resolve("HEAD")?
        {
            let added = main.changes(&main.empty_tree()?, &head.tree())?;
            paths.extend(added.into_iter().map(|change| change.path));
        }
        let mut isolation = Self {
            main: main.clone(),
            sources,
            python,
            editable: Vec::new(),
            cargo: Cargo::new(&paths, &plan.directory),
            logs_imports: uses_python && matches!(plan.place, Place::Worktrees { .. }),
        };
        isolation.editable = isolation.python.editable_paths(&main.root)?;
        Ok(isolation)
    }

    /// Returns `path` relative to the user's tree. Returns `None` if it is not absolute, is outside
    /// that tree, or is among installed dependencies or caches other than cargo's target directory.
    fn inside(&self, path: &Path) -> Option<TreePath> {
        let inside = TreePath::within(&self.main.root, &files::real_path(path))
            .filter(|_| path.is_absolute())?;
        let is_installed = |part: TreePath| {
            !self.sources.0.contains(&part)
                && !part.is_root()
                && inventory::is_managed(&part.under(&self.main.root))
        };
        let is_cargos = || {
            inside
                .prefixes()
                .any(|part| cargo::is_target_dir(&part.under(&self.main.root)))
        };
        (!inside.prefixes().any(is_installed) || is_cargos()).then_some(inside)
    }

    fn is_source(&self, path: &TreePath) -> bool {
        path.is_root() || self.sources.0.contains(path)
    }

    /// The variables that the commands get in the worktree at `root`.
    pub fn environment(
        &self,
        root: &Path,
        imports: &ImportLog,
    ) -> Result<Vec<(OsString, OsString)>> {
        let mut lists: BTreeMap<OsString, Vec<PathBuf>> = env::vars_os()
            .filter_map(|(name, value)| {
                Some((
                    search_path_name(&name, cfg!(windows))?,
                    env::split_paths(&value).collect(),
                ))
            })
            .collect();
        let for_python = lists.entry(python::SEARCH_PATH.into()).or_default();
        for_python.extend(self.editable.iter().cloned());
        if self.logs_imports {
            imports.create()?;
        }
        let mut variables = Vec::new();
        for (name, list) in lists {
            let log = (self.logs_imports && name == python::SEARCH_PATH).then(|| imports.0.clone());
            if log.is_none() && list.iter().all(|path| self.inside(path).is_none()) {
                continue;
            }
            let is_list = list.len() > 1;
            let redirect = |path: PathBuf| match self.inside(&path) {
                Some(inside) if self.is_source(&inside) => vec![inside.under(root)],
                // The path may hold build output, or a tool that only the user's tree has, so list
                // both the worktree's path and the original.
                Some(inside) if is_list => vec![inside.under(root), path],
                Some(inside) if path.is_dir() => vec![inside.under(root)],
                _ => vec![path],
            };
            let paths = log.into_iter().chain(list.into_iter().flat_map(redirect));
            variables.push((name, env::join_paths(paths)?));
        }
        variables.extend(self.cargo.environment(root));
        variables.extend(python::uv_environment(root));
        Ok(variables)
    }

    /// Fails if Python has loaded a file from the user's tree that differs in the worktree at
    /// `root`. Test files are exempt, since users run their current test by its absolute path on
    /// purpose.
    pub fn check_imports(&self, root: &Path, imports: &ImportLog) -> Result<()> {
        for file in imports.take()? {
            let Some(path) = self.inside(&file) else {
                continue;
            };
            let differs = || fs::read(&file).ok() != fs::read(path.under(root)).ok();
            if (self.is_source(&path) || python::is_in_link_tree(&file))
                && !holds_only_tests(&path)
                && differs()
            {
                let message = format!(
                    "Python loaded ./{path} from your own tree, and not from the worktree that has \
                     the commit under test; an editable install is the usual cause"
                );
                bail!(ErrorCode::NotIsolated.because(message, python::OWN_ENVIRONMENT));
            }
        }
        Ok(())
    }

    /// Fails if a symlink in `worktree`, or one that Node would follow from `directory`, points
    /// into the user's sources.
    pub fn check_links(&self, worktree: &Git, directory: &Path) -> Result<()> {
        let tracked = worktree
            .tracked()?
            .into_iter()
            .filter(|file| matches!(file.entry, crate::git::Entry::Link(_)));
        let own = tracked
            .map(|file| file.path)
            .chain(worktree.beside_the_commit()?)
            .map(|path| path.under(&worktree.root));

        for link in own
            .chain(node::packages_seen_from(directory))
            .filter(|path| path.is_symlink())
        {
            if let Some(target) = self.inside(&link).filter(|target| self.is_source(target)) {
                bail!(ErrorCode::NotIsolated.because(format!("{} is a link to ./{target} in your own tree, so a worktree would test that", link.display()), "give each worktree its own dependencies with --install CMD, or search in \
                     your own tree, without --worktree and --jobs"));
            }
        }
        Ok(())
    }

    /// Returns the ignored paths of the user's tree that a worktree will lack, except for caches
    /// and object files. Files come before directories.
    pub fn missing(&self, plan: &Plan) -> Result<Vec<TreePath>> {
        let root = &self.main.root;
        let mut paths = if self.main.bare {
            Vec::new()
        } else {
            self.main.ignored_paths()?
        };

        paths.retain(|path| !plan.inputs.covers(path) && !plan.outputs.covers(path));
        paths.retain(|path| {
            !inventory::is_object_file(&path.to_relative())
                && !inventory::is_marked_as_cache(&path.under(root))
        });
        paths.sort_by_cached_key(|path| path.under(root).is_dir());
        Ok(paths)
    }
}

/// Returns the normalised `name` if the variable is a search path, such as `PATH` or `PERL5LIB`.
/// Windows ignores the case of names, and spells `PATH` as `Path`.
fn search_path_name(name: &OsStr, ignores_case: bool) -> Option<OsString> {
    let name = if ignores_case {
        name.to_ascii_uppercase()
    } else {
        name.to_owned()
    };
    let has_ending = |ending: &str| name.as_encoded_bytes().ends_with(ending.as_bytes());
    (has_ending("PATH") || has_ending("LIB")).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::search_path_name;

    #[test]
    fn windows_has_its_own_spelling_of_path() {
        assert_eq!(search_path_name("Path".as_ref(), true), Some("PATH".into()));
        assert_eq!(search_path_name("Path".as_ref(), false), None);
    }
}
