//! The Python environments that the commands may use, and the trees that are installed in them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::inventory;
use crate::core::{Diagnostic, ErrorCode, Steps, any_path};
use crate::sys::files::{self, Survives};
use crate::sys::process;

/// The variable that lists the directories in which Python looks for modules first.
pub const SEARCH_PATH: &str = "PYTHONPATH";

pub const OWN_ENVIRONMENT: &str = "give each worktree an environment of its own, as `uv run` does, or \
    search in your own tree, without --worktree and --jobs";

/// The `site-packages` directories of some Python environments.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environments(#[serde(with = "any_path::list")] BTreeSet<PathBuf>);

impl Environments {
    /// Finds the environment of the interpreter on PATH, the active one, those at the top of the
    /// tree, and each one that a command names.
    pub fn find(root: &Path, steps: &Steps) -> Self {
        let words = steps
            .scripts()
            .flat_map(|script| shlex::split(script).unwrap_or_default());
        let place = |word: String| {
            let word = word.trim_end_matches(';');
            let in_home = ["~/", "$HOME/", "${HOME}/"]
                .iter()
                .find_map(|home| word.strip_prefix(home));
            match in_home.zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => root.join(word),
            }
        };
        let named = words.map(place).chain(files::children(root));
        let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .into_iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from);
        let is_prefix =
            |dir: &&Path| dir.join("pyvenv.cfg").exists() || dir.join("conda-meta").exists();
        let prefixes = named
            .chain(active)
            .filter_map(|path| path.ancestors().find(is_prefix).map(Path::to_owned));
        let libraries = prefixes.flat_map(|prefix| {
            [
                files::children(&prefix.join("lib")),
                vec![prefix.join("Lib")],
            ]
            .concat()
        });
        let sites = libraries
            .map(|library| library.join("site-packages"))
            .chain(sites_on_path(root));
        Self(
            sites
                .filter(|site| site.is_dir())
                .map(|site| files::real_path(&site))
                .collect(),
        )
    }

    /// Returns the path and content of each file in which an installer records a project's
    /// location.
    fn records(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let record = |entry: PathBuf| {
            let name = entry.file_name()?.to_string_lossy().into_owned();
            match entry.extension()?.to_str()? {
                "pth" | "egg-link" => Some(entry),
                "py" if name.contains("editable") => Some(entry),
                "dist-info" => Some(entry.join("direct_url.json")),
                _ => None,
            }
        };
        let files = self
            .0
            .iter()
            .flat_map(|site| files::children(site))
            .filter_map(record);
        files.filter_map(|file| fs::read(&file).ok().map(|text| (file, text)))
    }

    /// The directories in `root` that editable installs put on the search path.
    pub fn editable_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        // Setuptools writes `MAPPING = {'name': '/path/to/name'}`. Python searches PYTHONPATH
        // before it uses that mapping.
        static MAPPED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"'([\w.]+)': '([^']+)'").expect("a valid pattern"));
        let is_source = |path: &Path| {
            let real = files::real_path(path);
            path.is_absolute()
                && real.starts_with(root)
                && !real
                    .ancestors()
                    .take_while(|dir| *dir != root)
                    .any(inventory::is_managed)
        };
        let mut paths = Vec::new();
        for (file, text) in self.records() {
            let text = text.to_str_lossy();
            let mapping = text.lines().find(|line| line.starts_with("MAPPING"));
            if file.extension().is_some_and(|ending| ending != "py") {
                paths.extend(
                    text.lines()
                        .map(PathBuf::from)
                        .filter(|path| is_source(path)),
                );
            } else if let Some(mapping) = mapping {
                for (_, [name, place]) in MAPPED.captures_iter(mapping).map(|found| found.extract())
                {
                    let place = PathBuf::from(place.replace("\\\\", "\\"));
                    let depth = name.split('.').count();
                    match place
                        .ancestors()
                        .nth(depth)
                        .filter(|_| place.ends_with(name.replace('.', "/")))
                    {
                        _ if !is_source(&place) => {}
                        Some(dir) => paths.push(dir.to_owned()),
                        None => bail!(editable_install(&file)),
                    }
                }
            } else if text
                .split(['\'', '"'])
                .any(|part| is_source(Path::new(part)))
            {
                bail!(editable_install(&file));
            }
        }
        Ok(paths)
    }

    /// Returns the environment into which a command has installed something from a path that
    /// contains `name`.
    pub fn holding(&self, name: &[u8]) -> Option<PathBuf> {
        let (file, _) = self.records().find(|(_, text)| text.contains_str(name))?;
        self.0.iter().find(|site| file.starts_with(site)).cloned()
    }

    /// Fails if a command has installed a worktree, whose path contains `name`, into one of these
    /// environments. All jobs would then test that worktree's code.
    pub fn check_unshared(&self, name: &[u8]) -> Result<()> {
        let Some(site) = self.holding(name) else {
            return Ok(());
        };
        let message = format!(
            "a command has installed its worktree into {}, which all the jobs share",
            site.display()
        );
        bail!(ErrorCode::NotIsolated.because(message, OWN_ENVIRONMENT))
    }

    /// Rewrites the install records that point at one of the `worktrees` to point at `root`.
    pub fn repoint(&self, worktrees: &[PathBuf], root: &Path) -> Result<()> {
        let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
        for (file, text) in self.records() {
            let mended = worktrees.iter().fold(text.clone(), |text, worktree| {
                text.replace(bytes(worktree), bytes(root))
            });
            if mended != text {
                files::replace(&file, &mended, Survives::Readers)?;
            }
        }
        Ok(())
    }
}

/// A directory that makes every Python process list the files that it has loaded, if the directory
/// is on the search path. That works however a command finds its interpreter.
pub struct ImportLog(pub PathBuf);

impl ImportLog {
    pub fn create(&self) -> Result<()> {
        let script = self.0.join("sitecustomize.py");
        if !script.exists() {
            fs::create_dir_all(&self.0)?;
            fs::write(script, include_str!("sitecustomize.py"))?;
        }
        Ok(())
    }

    /// Returns the files that were loaded since the last call.
    pub fn take(&self) -> Result<BTreeSet<PathBuf>> {
        let list = self.0.join("loaded");
        let text = fs::read(&list).unwrap_or_default();
        files::remove(&list)?;
        Ok(text
            .lines()
            .map(|line| line.to_path_lossy().into_owned())
            .collect())
    }
}

/// Whether `file` belongs to a strict editable install, which consists of links to the sources.
pub fn is_in_link_tree(file: &Path) -> bool {
    let mut names = file.parent().into_iter().flatten();
    names.any(|name| name.as_encoded_bytes().starts_with(b"__editable__."))
}

/// Returns the variable that gives the worktree at `root` an environment of its own, if the user
/// has told uv to use one environment everywhere.
pub fn uv_environment(root: &Path) -> Option<(OsString, OsString)> {
    const VARIABLE: &str = "UV_PROJECT_ENVIRONMENT";
    std::env::var_os(VARIABLE).map(|_| (VARIABLE.into(), root.join(".venv").into()))
}

fn editable_install(file: &Path) -> Diagnostic {
    let message = format!(
        "an editable install makes Python import from your own tree, and cannot be redirected \
                to a worktree: {}",
        file.display()
    );
    ErrorCode::NotIsolated.because(message, OWN_ENVIRONMENT)
}

/// The interpreter is asked, because what is on PATH may be a version manager's script.
fn sites_on_path(root: &Path) -> Vec<PathBuf> {
    const ASK: &str =
        "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";
    let ask = || {
        let mut command = Command::new(
            which::which("python")
                .or_else(|_| which::which("python3"))
                .ok()?,
        );
        command
            .args(["-I", "-B", "-c", ASK])
            .current_dir(root)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (child, _watched) = process::spawn_tool(&mut command).ok()?;
        child.wait_with_output().ok()
    };
    let output = ask().map(|output| output.stdout).unwrap_or_default();
    output
        .lines()
        .map(|line| line.to_path_lossy().into_owned())
        .collect()
}
