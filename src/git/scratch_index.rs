//! A throwaway index, for working with trees while the real index and the files stay as they are.

use anyhow::Result;
use tempfile::TempDir;

use super::{Call, Entry, Git, TreePath};
use crate::process::INSTANCE;

pub struct ScratchIndex<'a> {
    git: &'a Git,
    dir: TempDir,
}

impl Git {
    pub fn scratch_index(&self) -> Result<ScratchIndex<'_>> {
        Ok(ScratchIndex { git: self, dir: crate::files::temporary_dir(&INSTANCE)? })
    }
}

impl ScratchIndex<'_> {
    pub(super) fn call(&self, args: &[&str]) -> Call {
        let settings = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"];
        self.git.call(&[&settings, args].concat()).env("GIT_INDEX_FILE", self.dir.path().join("index"))
    }

    /// Puts each entry at its path; `None` removes the path.
    pub fn set<'e>(&self, entries: impl IntoIterator<Item = (&'e TreePath, Option<&'e Entry>)>) -> Result<()> {
        let (mut removed, mut lines) = (Vec::new(), Vec::new());
        for (path, entry) in entries {
            match entry {
                Some(entry) => lines.extend(
                    [format!("{} {}\t", entry.octal_mode(), entry.id).as_bytes(), path.as_bytes(), b"\0"].concat(),
                ),
                None => removed.push(path),
            }
        }
        if !removed.is_empty() {
            self.call(&["update-index", "--force-remove", "-z", "--stdin"]).paths(removed).run()?;
        }
        self.call(&["update-index", "-z", "--index-info"]).input(lines).run()
    }
}
