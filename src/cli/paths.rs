//! Rewrites paths so that they no longer depend on where they were typed.

use std::path::{Path, PathBuf};

use super::{Options, usage};
use crate::model::{Diagnostic, Edit, TreePath};

/// What relative paths start from.
pub struct Origin<'a> {
    pub root: &'a Path,
    /// For paths in the tree.
    pub start_dir: &'a Path,
    /// For any other file.
    pub files: &'a Path,
}

impl Origin<'_> {
    /// `start` is the directory in which the repository at `root` was found.
    pub fn anchor_command_line(
        typed: Options,
        root: &Path,
        start: &Path,
    ) -> Result<Options, Diagnostic> {
        let cwd = dunce::canonicalize(".").unwrap_or(start.to_owned());
        // With --dir, a user who stands outside the repository can only mean paths from there.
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

    /// Paths in the tree then start at its root, and the others are absolute.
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
            let path = self.in_tree(path)?;
            *carried = revision.map_or(path.to_relative(), |revision| {
                format!("{revision}:{path}").into()
            });
        }
        for report in &mut options.junit {
            *report = self.in_tree(report).map_or_else(
                |_| path_clean::clean(self.start_dir.join(&report)),
                |path| path.to_relative(),
            );
        }
        for list in &mut options.values {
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
        // The way to the root may lead through a link; the path itself need not exist.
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

/// The two halves of `REV:PATH`, unless a file in `dir` has that very name.
pub fn split_revision<'a>(typed: &'a Path, dir: &Path) -> (Option<&'a str>, &'a Path) {
    match typed.to_str().and_then(|text| text.split_once(':')) {
        Some((revision, path))
            if !typed.is_absolute() && !crate::sys::files::exists(&dir.join(typed)) =>
        {
            (Some(revision), Path::new(path))
        }
        _ => (None, typed),
    }
}
