//! Rewrites paths so that they no longer depend on where they were typed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Options, usage};
use crate::core::{Diagnostic, Edit, Steps, TreePath};

/// The directories against which relative paths are resolved.
pub struct Origin<'a> {
    pub root: &'a Path,
    /// The base of paths in the repository's tree, such as those of `--carry`.
    pub start_dir: &'a Path,
    /// The base of all other paths, such as those of `--patch` and `--report`.
    pub files: &'a Path,
}

impl Origin<'_> {
    /// Anchors the paths that were typed on the command line. `start` is the directory in which the
    /// repository at `root` was found.
    pub fn anchor_command_line(
        typed: Options,
        root: &Path,
        start: &Path,
    ) -> Result<Options, Diagnostic> {
        let cwd = dunce::canonicalize(".").unwrap_or(start.to_owned());
        // If --dir is used from outside the repository, paths in the tree can only be meant as
        // relative to that directory.
        let start_dir = if cwd.starts_with(root) { &cwd } else { start };
        Origin {
            root,
            start_dir,
            files: &cwd,
        }
        .anchor(Options {
            dir: typed.dir.map(|_| start.to_owned()),
            ..typed
        })
    }

    /// Makes paths in the tree relative to its root, and all other paths absolute.
    pub fn anchor(&self, mut options: Options) -> Result<Options, Diagnostic> {
        options.paths = options
            .paths
            .iter()
            .map(|path| self.pathspec(path))
            .collect::<Result<_, _>>()?;
        let mut in_tree = Vec::new();
        let mut files = Vec::new();
        for fixup in &mut options.fixup {
            match &mut fixup.edit {
                Edit::Patch(file) => files.push(file),
                Edit::Replace(replacement) => in_tree.push(&mut replacement.path),
                Edit::Pick(_) => {}
            }
        }
        for path in in_tree
            .into_iter()
            .chain(&mut options.install_when)
            .chain(&mut options.dir)
        {
            *path = self.in_tree(path)?.to_relative();
        }
        for carried in &mut options.carry {
            let (revision, path) = split_revision(carried, self.start_dir);
            let mut anchored =
                OsString::from(revision.map(|name| format!("{name}:")).unwrap_or_default());
            anchored.push(self.in_tree(path)?.to_relative());
            *carried = anchored.into();
        }
        for report in &mut options.junit {
            *report = self.in_tree(report).map_or_else(
                |_| path_clean::clean(self.start_dir.join(&report)),
                |path| path.to_relative(),
            );
        }
        for list in options.values.iter_mut().chain(&mut options.prefer) {
            if let Some(file) = list.strip_prefix('@') {
                *list = format!("@{}", self.files.join(file).display());
            }
        }
        files.extend(&mut options.report);
        for file in files
            .into_iter()
            .chain(&mut options.patch)
            .chain(&mut options.worktree_dir)
            .chain(&mut options.recipe)
        {
            *file = self.files.join(&file);
        }
        Ok(options)
    }

    fn in_tree(&self, path: &Path) -> Result<TreePath, Diagnostic> {
        let full: PathBuf = path_clean::clean(self.start_dir.join(path));
        // The path may reach the root through a symlink. Only its ancestors are resolved to find
        // the root, because the path itself need not exist.
        let top = full
            .ancestors()
            .filter(|dir| dunce::canonicalize(dir).is_ok_and(|dir| dir == self.root))
            .last();
        let inside = TreePath::within(top.unwrap_or(self.root), &full);
        inside
            .filter(|path| {
                !path
                    .to_relative()
                    .iter()
                    .any(|part| part.eq_ignore_ascii_case(".git"))
            })
            .ok_or_else(|| {
                let hint = format!("name a path below {}", self.root.display());
                usage(
                    format!("{} is outside the repository's tree", path.display()),
                    hint,
                )
            })
    }

    fn pathspec(&self, typed: &str) -> Result<String, Diagnostic> {
        let magic = match typed.strip_prefix(':') {
            Some(rest) if rest.starts_with('(') => typed.find(')').map_or(0, |end| end + 1),
            Some(rest) => typed.len() - rest.trim_start_matches(['/', '!', '^']).len(),
            None => 0,
        };
        let (magic, path) = typed.split_at(magic);
        if magic.starts_with(":(") && magic.contains("top")
            || !magic.starts_with(":(") && magic.contains('/')
        {
            return Ok(typed.to_owned());
        }
        let path = self.in_tree(Path::new(path))?;
        Ok(if path.is_root() {
            format!("{magic}.")
        } else {
            format!("{magic}{path}")
        })
    }
}

/// Splits `REV:PATH` into its two parts, unless a file in `dir` has exactly that name.
pub fn split_revision<'a>(typed: &'a Path, dir: &Path) -> (Option<&'a str>, &'a Path) {
    let halves = typed.as_os_str().as_encoded_bytes().split_once_str(":");
    match halves.and_then(|(revision, path)| revision.to_str().ok().zip(path.to_path().ok())) {
        Some((revision, path))
            if !typed.is_absolute() && !crate::sys::files::exists(&dir.join(typed)) =>
        {
            (Some(revision), path)
        }
        _ => (None, typed),
    }
}

/// Finds the first relative path in `steps` that leads from `directory` to an existing file or
/// directory outside the tree. Returns it as written, and as a full path.
pub fn beside_the_tree(
    steps: &Steps,
    root: &Path,
    directory: &TreePath,
) -> Option<(String, PathBuf)> {
    let words = steps
        .scripts()
        .flat_map(|script| shlex::split(script).unwrap_or_default());
    words
        .filter_map(|word| {
            let value = word.rsplit('=').next()?.trim_end_matches(';');
            let full = path_clean::clean(directory.under(root).join(value));
            let is_beside = value.contains("../") && !full.starts_with(root) && full.exists();
            is_beside.then(|| (value.to_owned(), full))
        })
        .next()
}

/// Rewrites the anchored `options` so that someone else can use them at the root of their own
/// clone.
pub fn portable(mut options: Options, root: &Path) -> Options {
    let from_root = |file: &Path| -> PathBuf {
        let file = crate::sys::files::real_path(&root.join(file));
        let beside = || {
            Some(
                Path::new("..").join(
                    file.strip_prefix(root.parent().filter(|dir| dir.parent().is_some())?)
                        .ok()?,
                ),
            )
        };
        let inside = file.strip_prefix(root).ok().map(Path::to_owned);
        inside
            .or_else(beside)
            .unwrap_or_else(|| file.file_name().unwrap_or_default().into())
    };
    options.report.clear();
    options.worktree |= options.worktree_dir.take().is_some();
    for file in options
        .patch
        .iter_mut()
        .chain(&mut options.recipe)
        .chain(&mut options.junit)
    {
        *file = from_root(file);
    }
    for list in options.values.iter_mut().chain(&mut options.prefer) {
        if let Some(file) = list.strip_prefix('@') {
            *list = format!("@{}", from_root(file.as_ref()).display());
        }
    }
    options
}
