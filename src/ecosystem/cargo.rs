//! Keeps cargo in a worktree from sharing a build directory with another tree.
//!
//! Cargo reuses the artifacts in a shared directory whichever tree built them, so the user's next
//! build would contain the code of an old commit.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;

use crate::core::TreePath;
use crate::sys::{files, process};

/// The files of a directory that decide which cargo runs there, and where it builds.
const SETTINGS: [&str; 4] = [
    ".cargo/config",
    ".cargo/config.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
];
const TARGET_VARIABLE: &str = "CARGO_TARGET_DIR";
const BUILD_VARIABLE: &str = "CARGO_BUILD_BUILD_DIR";
/// The limit is needed because a repository may have hundreds of cargo configs in its test data.
const MOST_CONFIGURED_DIRS: usize = 8;

/// The content of each settings file that cargo would look for in the tree.
type Settings = Vec<Option<Vec<u8>>>;

pub struct Cargo {
    /// The directories in which the commands may run cargo: their working directory, and those that
    /// have a cargo config.
    dirs: Vec<TreePath>,
    /// The directory in which the worktree's own `target` directory is placed.
    project: TreePath,
    has_manifests: bool,
    /// Caches cargo's answers, so that it is asked again only at a commit with different settings.
    answers: Mutex<HashMap<Settings, Shared>>,
}

/// Which of cargo's directories lie outside the worktree.
#[derive(Clone, Copy, Default)]
struct Shared {
    /// `build.target-dir`, which holds the final artifacts.
    target: bool,
    /// `build.build-dir`, which holds the intermediate artifacts.
    build: bool,
}

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    /// Older versions of cargo have no separate build directory.
    build_directory: Option<PathBuf>,
}

impl Cargo {
    /// `tracked` lists the tracked files of the user's tree. The commands run in `directory`.
    pub fn new(tracked: &[TreePath], directory: &TreePath) -> Self {
        let holding = |name: &str| -> BTreeSet<_> {
            let (suffix, depth) = (format!("/{name}"), name.split('/').count());
            let is_named = |path: &&TreePath| {
                path.as_bytes() == name.as_bytes() || path.as_bytes().ends_with(suffix.as_bytes())
            };
            let paths = tracked.iter().filter(is_named);
            paths.filter_map(|path| upward(path).nth(depth)).collect()
        };
        let mut dirs = Vec::from_iter(&holding(SETTINGS[0]) | &holding(SETTINGS[1]));
        dirs.sort_by_key(|dir| upward(dir).count());
        dirs.truncate(MOST_CONFIGURED_DIRS);
        if !dirs.contains(directory) {
            dirs.push(directory.clone());
        }
        // A workspace's manifest lies above those of its members.
        let manifests = holding("Cargo.toml");
        let outermost = |dir: &TreePath| upward(dir).filter(|dir| manifests.contains(dir)).last();
        let projects: BTreeSet<_> = manifests.iter().filter_map(outermost).collect();
        let only_project = projects.first().filter(|_| projects.len() == 1).cloned();
        Self {
            dirs,
            project: outermost(directory).or(only_project).unwrap_or_default(),
            has_manifests: !manifests.is_empty(),
            answers: Mutex::default(),
        }
    }

    /// Returns the variables that make cargo build inside the worktree at `root`. There are none if
    /// it does that already.
    pub fn environment(&self, root: &Path) -> Vec<(OsString, OsString)> {
        let shared = self.shared(root);
        let own = self.project.under(root).join("target");
        [
            (TARGET_VARIABLE, shared.target),
            (BUILD_VARIABLE, shared.build),
        ]
        .into_iter()
        .filter(|&(_, is_shared)| is_shared)
        .map(|(name, _)| (name.into(), own.clone().into()))
        .collect()
    }

    fn shared(&self, root: &Path) -> Shared {
        let searched = || self.dirs.iter().flat_map(upward).map(|dir| dir.under(root));
        if !self.has_manifests && !searched().any(|dir| dir.join("Cargo.toml").exists()) {
            // Cargo is not started for a project in another language.
            let is_set = |name| std::env::var_os(name).is_some();
            return Shared {
                target: is_set(TARGET_VARIABLE) || is_set("CARGO_BUILD_TARGET_DIR"),
                build: is_set(BUILD_VARIABLE),
            };
        }
        let settings = searched()
            .flat_map(|dir| SETTINGS.map(|name| std::fs::read(dir.join(name)).ok()))
            .collect();
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        *answers.entry(settings).or_insert_with(|| {
            let mut shared = Shared::default();
            for dir in &self.dirs {
                let existing = upward(dir)
                    .map(|dir| dir.under(root))
                    .find(|dir| dir.is_dir());
                // If cargo gives no answer, the directories are assumed to be shared. The commands
                // may find a cargo that the driver cannot run, as under `nix develop`.
                let answer = existing.and_then(|dir| ask(root, &dir));
                shared.target |= answer.is_none_or(|answer| answer.target);
                shared.build |= answer.is_none_or(|answer| answer.build);
            }
            shared
        })
    }
}

/// Whether cargo has built in `dir`.
pub fn is_target_dir(dir: &Path) -> bool {
    dir.join(".rustc_info.json").exists()
}

/// `path` and the directories above it, up to the root.
fn upward(path: &TreePath) -> impl Iterator<Item = TreePath> + use<> {
    std::iter::successors(Some(path.clone()), |path| {
        (!path.is_root()).then(|| path.parent())
    })
}

/// Asks where cargo builds when it runs in `dir`, which lies in the worktree at `root`.
///
/// Cargo finds its settings from the directory in which it runs, not from the manifest. So it is
/// given an empty package, which works at a commit whose own manifest is missing or broken.
fn ask(root: &Path, dir: &Path) -> Option<Shared> {
    const MANIFEST: &str =
        "[package]\nname = 'empty'\nversion = '0.0.0'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
    let package = files::temporary_dir(&process::INSTANCE).ok()?;
    let manifest = package.path().join("Cargo.toml");
    std::fs::write(&manifest, MANIFEST).ok()?;
    let mut command = Command::new(which::which("cargo").ok()?);
    command
        .args([
            "metadata",
            "--no-deps",
            "--offline",
            "--format-version=1",
            "--manifest-path",
        ])
        .arg(&manifest)
        .current_dir(dir)
        // Otherwise rustup would download the toolchain that the commit names.
        .env("RUSTUP_AUTO_INSTALL", "0")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let (child, _watched) = process::spawn_tool(&mut command).ok()?;
    let output = child.wait_with_output().ok()?;
    let metadata: Metadata = serde_json::from_slice(&output.stdout).ok()?;
    // A path inside the empty package would be inside the real package, so it is not shared.
    let is_shared = |path: &Path| {
        let path = files::real_path(path);
        ![root, package.path()]
            .iter()
            .any(|own| path.starts_with(files::real_path(own)))
    };
    Some(Shared {
        target: is_shared(&metadata.target_directory),
        build: metadata.build_directory.as_deref().is_some_and(is_shared),
    })
}
