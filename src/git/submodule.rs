//! Finds and clones submodules without changing the repository's configuration.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Call, Entry, Git, records};
use crate::core::{CommitId, TreeId, TreePath};

/// One entry of `.gitmodules`.
pub struct Module {
    pub name: String,
    /// The URL from git's config comes first. The URL from the commit's `.gitmodules` follows,
    /// since the project may have moved.
    pub urls: Vec<String>,
}

impl Git {
    pub fn config(&self, key: &str) -> Result<Option<String>> {
        let value = self.call(&["config", "--get", key]).optional()?;
        Ok(value.map(|value| value.trim_end().to_str_lossy().into_owned()))
    }

    /// Reads the entry for `path` from the `.gitmodules` of `tree`. Returns `None` if there is
    /// none, or if that file or the user's config sets `update = none` for the submodule.
    pub fn module_at(&self, tree: &TreeId, path: &TreePath) -> Result<Option<Module>> {
        let list = TreePath::new(".gitmodules");
        let Some(Entry::File(file)) = self
            .entries_at(tree, std::slice::from_ref(&list))?
            .remove(&list)
        else {
            return Ok(None);
        };
        let listing = self
            .call(&["config", "-z", "--list", "--blob"])
            .arg(file.id)
            .bytes()?;
        let settings: Vec<_> = records(&listing)
            .filter_map(|record| record.split_once_str("\n"))
            .collect();
        let mut keys = settings
            .iter()
            .filter(|(_, value)| TreePath::new(value) == *path);
        let name = keys.find_map(|(key, _)| {
            key.strip_prefix(b"submodule.")?
                .strip_suffix(b".path")?
                .to_str()
                .ok()
        });
        // Git refuses such names too, because they could point outside its `modules` directory.
        let Some(name) = name.filter(|name| {
            !name
                .split(['/', '\\'])
                .any(|part| part == ".." || part.is_empty())
        }) else {
            return Ok(None);
        };
        let values = |key: &str| -> Result<Vec<String>> {
            let key = format!("submodule.{name}.{key}");
            let committed = settings.iter().rfind(|(own, _)| *own == key.as_bytes());
            let committed = committed.map(|(_, value)| value.to_str_lossy().into_owned());
            Ok(self.config(&key)?.into_iter().chain(committed).collect())
        };
        if values("update")?
            .first()
            .is_some_and(|update| update == "none")
        {
            return Ok(None);
        }
        let mut urls = values("url")?;
        for url in urls
            .iter_mut()
            .filter(|url| url.starts_with("./") || url.starts_with("../"))
        {
            let origin = self.config("remote.origin.url")?;
            *url = relative_url(&origin.unwrap_or(self.root.display().to_string()), url);
        }
        urls.dedup();
        Ok(Some(Module {
            name: name.to_owned(),
            urls,
        }))
    }

    pub fn module_urls(&self, tree: &TreeId, path: &TreePath) -> Result<Vec<String>> {
        Ok(self
            .module_at(tree, path)?
            .map(|module| module.urls)
            .unwrap_or_default())
    }

    /// The clone of `module` that this repository already has, if any.
    pub fn local_clone(&self, module: &Module, path: &TreePath) -> Result<Option<Self>> {
        let stores =
            [&self.git_dir, &self.common_dir].map(|dir| dir.join("modules").join(&module.name));
        let store = stores.into_iter().find(|dir| dir.join("objects").is_dir());
        let unused = |dir: PathBuf| Self {
            git_dir: dir.clone(),
            common_dir: dir.clone(),
            root: dir,
            bare: true,
        };
        Ok(self.submodule(path)?.or(store.map(unused)))
    }

    /// The repository that is checked out at `path`, if any.
    pub fn submodule(&self, path: &TreePath) -> Result<Option<Self>> {
        let dir = path.under(&self.root);
        if !dir.join(".git").exists() {
            return Ok(None);
        }
        // If `.git` is not a valid repository, git finds the enclosing repository instead.
        let found = Self::open_dependent(&dir).or_else(|_| Self::open(&dir))?;
        Ok(Some(found).filter(|git| git.root == dir))
    }

    /// Clones the submodule into `place` without checking it out. If there is a `local` clone, the
    /// new clone shares its objects. Otherwise the first URL of `module` that works is used.
    pub fn clone_into(place: &Path, local: Option<&Self>, module: &Module) -> Result<Self> {
        let (first, others) = module
            .urls
            .split_first()
            .map_or(("", &[][..]), |(first, others)| (first, others));
        Self::clone_from(place, local, first).or_else(|error| {
            others
                .iter()
                .find_map(|url| Self::clone_from(place, local, url).ok())
                .ok_or(error)
        })
    }

    fn clone_from(place: &Path, local: Option<&Self>, url: &str) -> Result<Self> {
        std::fs::create_dir_all(place)?;
        let call = Call::new(place, &["clone", "--quiet", "--no-checkout", "--template="]);
        match local {
            // The user trusts the superproject, so `safe.directory` is lifted for its submodule.
            // The setting is part of the command because git does not pass `-c` on to
            // `upload-pack`.
            Some(local) => call
                .arg("--upload-pack=git -c 'safe.directory=*' upload-pack")
                .args(["--shared", "--"])
                .arg(&local.common_dir)
                .arg(".")
                .run()?,
            // As in `git submodule`, a URL that comes from a commit is limited to the transports
            // that git allows for untrusted URLs.
            None => call
                .env("GIT_PROTOCOL_FROM_USER", "0")
                .args(["--", url, "."])
                .run()?,
        }
        let clone = Self::open_dependent(place)?;
        clone
            .call(&["config", "--", "remote.origin.url", url])
            .run()?;
        Ok(clone)
    }

    /// Fetches `commit` if it is missing, without updating any ref. If `origin` lacks the commit,
    /// each of the `other_urls` is tried.
    pub fn obtain(
        &self,
        commit: &CommitId,
        other_urls: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<()> {
        if self.resolve(commit.as_str())?.is_some() {
            return Ok(());
        }
        let fetch = |source: &str| {
            let call = self.call(&[
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--",
            ]);
            call.env("GIT_PROTOCOL_FROM_USER", "0")
                .arg(source)
                .arg(commit)
                .run()
        };
        let fetched = fetch("origin");
        if fetched.is_err() && other_urls()?.iter().any(|url| fetch(url).is_ok()) {
            return Ok(());
        }
        fetched.with_context(|| format!("commit {} is missing", commit.short()))
    }
}

fn relative_url(base: &str, mut url: &str) -> String {
    let mut base = format!("{}/", base.trim_end_matches('/'));
    loop {
        if let Some(rest) = url.strip_prefix("../") {
            base.pop();
            base.truncate(base.rfind(['/', ':']).map_or(0, |end| end + 1));
            url = rest;
        } else if let Some(rest) = url.strip_prefix("./") {
            url = rest;
        } else {
            return base + url;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::relative_url;

    #[test]
    fn relative_urls_start_at_the_remote() {
        assert_eq!(
            relative_url("https://example.invalid/a/b.git", "../c.git"),
            "https://example.invalid/a/c.git"
        );
        assert_eq!(
            relative_url("git@example.invalid:a/b/", "../../c/d"),
            "git@example.invalid:c/d"
        );
        assert_eq!(relative_url("/srv/a", "./b"), "/srv/a/b");
    }
}
