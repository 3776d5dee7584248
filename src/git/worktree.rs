//! Plumbing for the index and the files of a working tree.

use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use super::blobs::is_executable;
use super::{Call, Entry, Git, records};
use crate::core::{PathSet, TreeId, TreePath};
use crate::sys::files;

/// How the files on disk differ from the index.
#[derive(Default)]
pub struct Listing {
    /// The tracked files that are edited or missing.
    pub edited: Vec<TreePath>,
    pub untracked: Vec<TreePath>,
    /// The directories without tracked files. They may be empty, or hold untracked or ignored
    /// files.
    pub directories: Vec<TreePath>,
}

pub struct Tracked {
    pub path: TreePath,
    pub entry: Entry,
    /// Whether the file is marked assume-unchanged or skip-worktree, so that git does not check it
    /// for changes.
    pub unwatched: bool,
}

impl Git {
    pub fn is_sparse(&self) -> Result<bool> {
        Ok(self.git_dir.join("info/sparse-checkout").exists()
            && self.is_enabled("core.sparseCheckout")?)
    }

    /// Whether the working tree's file system ignores the case of names, as git detected when it
    /// created the repository.
    pub fn ignores_case(&self) -> Result<bool> {
        self.is_enabled("core.ignoreCase")
    }

    fn is_enabled(&self, key: &str) -> Result<bool> {
        let value = self.call(&["config", "--bool", key]).optional()?;
        Ok(value.is_some_and(|value| value.trim() == b"true"))
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Makes the index match `tree`, and touches no file.
    pub fn reset_index(&self, tree: &TreeId) -> Result<()> {
        self.call(&["read-tree", "--reset"]).arg(tree).run()
    }

    /// Makes the index and the files match `tree`, overwriting whatever is in the way.
    pub fn force_checkout(&self, tree: &TreeId) -> Result<()> {
        self.call(&["read-tree", "--reset", "-u"]).arg(tree).run()
    }

    /// Writes these files from the index into `dir`, a new directory at the top of the tree.
    pub fn check_out_files(&self, paths: &[TreePath], dir: &str) -> Result<()> {
        self.call(&[
            "checkout-index",
            "--force",
            &format!("--prefix={dir}/"),
            "-z",
            "--stdin",
        ])
        .paths(paths)
        .run()
    }

    /// Marks these files as left out of a sparse checkout.
    pub fn skip_in_worktree(&self, paths: &[TreePath]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.call(&["update-index", "--skip-worktree", "-z", "--stdin"])
            .paths(paths)
            .run()
    }

    pub fn refresh_index(&self) -> Result<()> {
        self.call(&["update-index", "-q", "--refresh"])
            .optional()
            .map(drop)
    }

    /// Clears assume-unchanged and skip-worktree, so that git checks these files for changes again.
    pub fn watch(&self, paths: &[TreePath]) -> Result<()> {
        ["--no-assume-unchanged", "--no-skip-worktree"]
            .iter()
            .try_for_each(|flag| {
                self.call(&["update-index", flag, "-z", "--stdin"])
                    .paths(paths)
                    .run()
            })
    }

    pub fn tracked(&self) -> Result<Vec<Tracked>> {
        let output = self.call(&["ls-files", "-z", "-v", "--stage"]).bytes()?;
        let parse = |record: &[u8]| {
            let (facts, path) = record.split_once_str("\t")?;
            let [tag, mode, id, _] = facts.split_str(" ").collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Tracked {
                path: TreePath::new(path),
                entry: Entry::parse(mode, id)?,
                unwatched: tag != b"H",
            })
        };
        Ok(records(&output).filter_map(parse).collect())
    }

    /// The tracked and the untracked files at or below `path`.
    pub fn files_at(&self, path: &TreePath) -> Result<Vec<TreePath>> {
        let call = self.call(&[
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
        ]);
        Ok(records(&call.arg(path.to_relative()).bytes()?)
            .map(TreePath::new)
            .collect())
    }

    /// Those of `paths` that are neither tracked nor ignored.
    pub fn untracked_among(&self, paths: &[TreePath]) -> Result<Vec<TreePath>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.call(&[
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--",
        ]);
        Ok(
            records(&call.args(paths.iter().map(TreePath::to_relative)).bytes()?)
                .map(TreePath::new)
                .collect(),
        )
    }

    /// Returns `tree` with the files at `paths` replaced by their state on disk.
    pub fn with_files_from_disk(&self, tree: &TreeId, paths: &[TreePath]) -> Result<TreeId> {
        let index = self.scratch_index_of(tree)?;
        let (present, missing): (Vec<_>, Vec<_>) = paths.iter().partition(|path| {
            files::is_present(&self.root, path) && !files::is_dir(&path.under(&self.root))
        });
        index.set(missing.into_iter().map(|path| (path, None)))?;
        index
            .call(&["update-index", "--add", "--replace", "-z", "--stdin"])
            .paths(present)
            .run()?;
        index.write_tree()
    }

    fn list_others(&self, with_ignored: bool) -> Call {
        self.call(&["ls-files", "-z", "--others"])
            .args((!with_ignored).then_some("--exclude-standard"))
    }

    pub fn listing(&self, with_ignored: bool) -> Result<Listing> {
        let call = self
            .list_others(with_ignored)
            .args(["-t", "--modified", "--directory"]);
        let mut listing = Listing::default();
        for record in records(&call.bytes()?) {
            let list = match record {
                [b'?', .., b'/'] => &mut listing.directories,
                [b'?', ..] => &mut listing.untracked,
                _ => &mut listing.edited,
            };
            list.push(TreePath::new(&record[2..]));
        }
        Ok(listing)
    }

    /// The tracked files that are edited or missing.
    pub fn edited(&self) -> Result<Vec<TreePath>> {
        // `diff-files` checks the files on several threads, but also lists those of which only the
        // time stamp has changed. So it serves only as a fast test for a clean tree.
        let touched = self
            .call(&["diff-files", "-z", "--name-only", "--ignore-submodules"])
            .bytes()?;
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        Ok(
            records(&self.call(&["ls-files", "-z", "--modified"]).bytes()?)
                .map(TreePath::new)
                .collect(),
        )
    }

    /// Lists the untracked and the ignored paths. A directory without tracked files is listed in
    /// place of its contents.
    pub fn beside_the_commit(&self) -> Result<Vec<TreePath>> {
        Ok(records(&self.list_others(true).arg("--directory").bytes()?)
            .map(TreePath::new)
            .collect())
    }

    /// Lists the ignored paths. A wholly ignored directory is listed in place of its contents.
    pub fn ignored_paths(&self) -> Result<Vec<TreePath>> {
        let output = self
            .list_others(false)
            .args(["--ignored", "--directory"])
            .bytes()?;
        let mut paths: Vec<_> = records(&output).map(TreePath::new).collect();
        paths.dedup_by(|next, last| next.starts_with(last));
        Ok(paths)
    }

    /// Every untracked file, however deep. A repository inside the tree counts as one file.
    pub fn untracked_files(&self, with_ignored: bool) -> Result<Vec<TreePath>> {
        Ok(records(&self.list_others(with_ignored).bytes()?)
            .map(TreePath::new)
            .collect())
    }

    /// Returns two lists: the paths that are staged, edited or untracked, and the ignored paths.
    pub fn status(&self) -> Result<(Vec<TreePath>, Vec<TreePath>)> {
        let call = self.call(&[
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
        ]);
        let output = call
            .args([
                "--untracked-files=all",
                "--ignored=matching",
                "--ignore-submodules=none",
            ])
            .bytes()?;
        let (ignored, dirty): (Vec<_>, Vec<_>) =
            records(&output).partition(|record| record.starts_with(b"!!"));
        let paths = |records: Vec<&[u8]>| {
            records
                .iter()
                .map(|record| TreePath::new(&record[3..]))
                .collect()
        };
        Ok((paths(dirty), paths(ignored)))
    }

    /// The edits to files on disk, as a patch against the index.
    pub fn unstaged_patch(&self) -> Result<Vec<u8>> {
        self.call(&["diff-files", "--patch", "--binary", "--ignore-submodules"])
            .bytes()
    }

    /// What the index holds that `tree` does not, as a patch.
    pub fn staged_patch(&self, tree: &TreeId) -> Result<Vec<u8>> {
        self.call(&["diff-index", "--cached", "--patch", "--binary"])
            .arg(tree)
            .bytes()
    }

    /// The paths at which the index differs from HEAD.
    pub fn staged(&self) -> Result<Vec<TreePath>> {
        let output = self
            .call(&["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])
            .bytes()?;
        Ok(records(&output).map(TreePath::new).collect())
    }

    /// Returns those of `files` that are modified, even if assume-unchanged or skip-worktree hides
    /// that from git.
    pub fn edited_among(&self, files: &[&Tracked]) -> Result<Vec<TreePath>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let scratch = self.scratch_index()?;
        scratch.set(files.iter().map(|file| (&file.path, Some(&file.entry))))?;
        Ok(
            records(&scratch.call(&["ls-files", "-z", "--modified"]).bytes()?)
                .map(TreePath::new)
                .collect(),
        )
    }

    /// Returns those of `paths` whose file has exactly the bytes and mode that `tree` records.
    /// `place` gives the location of each file on disk.
    pub fn exact_copies(
        &self,
        tree: &TreeId,
        paths: &[TreePath],
        place: impl Fn(&TreePath) -> PathBuf,
    ) -> Result<PathSet> {
        if paths.is_empty() {
            return Ok(PathSet::default());
        }
        let entries = self.entries(tree)?;
        let comparable = |path| {
            let file = entries.get(path)?.file()?;
            let is_plain = place(path).symlink_metadata().ok()?.is_file();
            let has_mode =
                is_executable(&place(path)).is_none_or(|found| found == file.is_executable);
            (is_plain && has_mode).then_some((path, file))
        };
        let files: Vec<_> = paths.iter().filter_map(comparable).collect();
        let ids = self.hash_files(files.iter().map(|(path, _)| place(path)), &[])?;
        let same = files
            .into_iter()
            .zip(ids)
            .filter(|((_, file), id)| file.id == *id);
        Ok(same.map(|((path, _), _)| path.clone()).collect())
    }
}
