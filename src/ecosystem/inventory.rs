//! The kinds of untracked and ignored files that other tools leave in a tree.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use walkdir::WalkDir;

use crate::core::TreePath;
use crate::sys::files;

const DEPENDENCIES: [&str; 12] = [
    "node_modules",
    "bower_components",
    "vendor",
    "Pods",
    "__pypackages__",
    ".venv",
    ".tox",
    ".nox",
    ".eggs",
    ".yarn",
    ".pnpm-store",
    ".bundle",
];

const CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".gradle",
    ".ccache",
    ".zig-cache",
];

const VERSION_CONTROL: [&str; 5] = [".git", ".jj", ".hg", ".sl", ".svn"];

/// A directory that another tool manages. It is not backed up, and does not count as build output.
#[derive(Clone, Copy, PartialEq)]
pub enum Managed {
    /// Installed packages, which an install command can recreate.
    Dependencies,
    /// A cache that is known to track its own inputs. A `CACHEDIR.TAG` alone does not show that:
    /// Meson writes one, but its build directory keeps the values of old options.
    Cache,
}

impl Managed {
    pub fn of(dir: &Path) -> Option<Self> {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        let has = |marker| dir.join(marker).exists();
        let is_cargos =
            || fs::read(dir.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains_str("by cargo"));
        if DEPENDENCIES.contains(&&*name) || has("pyvenv.cfg") || has("conda-meta") {
            Some(Self::Dependencies)
        } else if CACHES.contains(&&*name) || super::cargo::is_target_dir(dir) || is_cargos() {
            Some(Self::Cache)
        } else {
            None
        }
    }
}

/// Whether `dir` holds installed dependencies, or a cache that tracks its own inputs.
pub fn is_managed(dir: &Path) -> bool {
    Managed::of(dir).is_some()
}

/// Whether `dir` is marked as a cache. Some tools also put a `CACHEDIR.TAG` in a Python
/// environment, which is not a cache.
pub fn is_marked_as_cache(dir: &Path) -> bool {
    dir.ends_with("__pycache__")
        || dir.join("CACHEDIR.TAG").exists() && !dir.join("pyvenv.cfg").exists()
}

pub enum Found {
    /// A plain file or a link.
    File(Metadata),
    Directory,
    Managed(Managed),
}

/// Lists everything at and below `path`, except the contents of managed directories.
pub fn walk<'a>(
    root: &'a Path,
    path: &TreePath,
) -> impl Iterator<Item = (TreePath, Found)> + use<'a> {
    let mut entries = WalkDir::new(path.under(root))
        .follow_root_links(false)
        .into_iter();
    // If a cache has its own `.gitignore`, as pytest's does, git lists its contents and not the
    // directory. So `path` itself may lie inside a cache.
    let is_in_cache = path
        .parent()
        .to_relative()
        .iter()
        .any(|name| CACHES.iter().any(|cache| name == *cache));
    std::iter::from_fn(move || {
        loop {
            if is_in_cache {
                return None;
            }
            let Ok(entry) = entries.next()? else { continue };
            let found = match entry.path().symlink_metadata() {
                Ok(facts) if facts.is_dir() => {
                    Managed::of(entry.path()).map_or(Found::Directory, Found::Managed)
                }
                Ok(facts) if facts.is_file() || facts.is_symlink() => Found::File(facts),
                _ => continue,
            };
            if let Found::Managed(_) = found {
                entries.skip_current_dir();
            }
            return Some((TreePath::within(root, entry.path())?, found));
        }
    })
}

/// The directory, such as `.git` or `.jj`, that `path` is or lies in.
pub fn version_control_dir(path: &TreePath) -> Option<TreePath> {
    path.prefixes().find(|dir| {
        VERSION_CONTROL
            .iter()
            .any(|name| dir.to_relative().ends_with(name))
    })
}

/// If `path` is an internal file of a repository or an SQLite database, returns that repository's
/// directory or that database. Such a file is valid only together with the others: an old
/// write-ahead log would corrupt a newer database.
pub fn owner_of(path: &TreePath) -> Option<TreePath> {
    let database = ["-wal", "-shm", "-journal"]
        .iter()
        .find_map(|suffix| path.as_bytes().strip_suffix(suffix.as_bytes()));
    version_control_dir(path).or(database.map(TreePath::new))
}

/// Whether a compiler usually makes files of this name.
pub fn is_object_file(path: &Path) -> bool {
    const ENDINGS: [&str; 12] = [
        "o", "obj", "a", "lib", "so", "dylib", "dll", "d", "lo", "pyc", "class", "gcda",
    ];
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|own| ending == *own))
}

/// Whether `file` begins with the magic number of an executable, an object file or a library.
pub fn is_compiled(file: &Path) -> bool {
    const MAGIC_NUMBERS: [&[u8]; 7] = [
        b"\x7fELF",
        b"!<arch>\n",
        b"\xcf\xfa\xed\xfe", // Mach-O
        b"\xca\xfe\xba\xbe", // A Java class, or Mach-O for several processors
        b"MZ\x90\0",
        b"BC\xc0\xde", // LLVM bitcode
        b"\0asm",
    ];
    let mut start = Vec::new();
    files::is_file(file)
        && File::open(file)
            .and_then(|file| file.take(8).read_to_end(&mut start))
            .is_ok()
        && MAGIC_NUMBERS.iter().any(|magic| start.starts_with(magic))
}
