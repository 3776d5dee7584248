//! Looks after the user's ignored files, which git cannot bring back.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use bstr::ByteSlice;

use super::initial::InitialState;
use super::inventory;
use super::kept::Kept;
use crate::git::Git;
use crate::model::{PathSet, TreePath, Warning};
use crate::sys::disguise;
use crate::sys::files::{self, Survives};

const LARGEST_COPY: u64 = 8 << 20;
const ALL_COPIES: u64 = 64 << 20;
const MOST_COPIES: usize = 1000;
/// A directory with more files than this is not copied.
const MOST_IN_DIRECTORY: usize = 100;
const NAMED: usize = 10;
const COPIES: &str = "copies";

/// Copies the small ones into `store`, the least deep first.
pub fn copy_small_files(initial: &InitialState, store: &Path) -> Result<()> {
    let root = &initial.git.root;
    let mut paths: Vec<_> = initial
        .ignored
        .0
        .iter()
        .filter(|path| !initial.outputs.covers(path))
        .map(|path| path.under(root))
        .collect();
    paths.retain(|path| !inventory::is_object_file(path));
    paths.sort_by_cached_key(|path| path.components().count());
    let small = paths
        .iter()
        .filter(|path| !inventory::is_self_keeping(path));
    let found = small
        .filter_map(|path| inventory::few_files(path, MOST_IN_DIRECTORY))
        .flatten();
    let mut room = ALL_COPIES;
    for file in found
        .filter(|file| !inventory::is_object_file(file))
        .take(MOST_COPIES)
    {
        let Some(size) = file
            .symlink_metadata()
            .ok()
            .filter(|facts| facts.is_file())
            .map(|facts| facts.len())
        else {
            continue;
        };
        // A file that cannot be read can hardly be changed by the commands either.
        if size > LARGEST_COPY.min(room) || fs::File::open(&file).is_err() {
            continue;
        }
        room -= size;
        let copy = disguise::stored(&store.join(COPIES).join(file.strip_prefix(root)?));
        files::create_private_dir(copy.parent().unwrap_or(store))?;
        // Under its final name a half-made copy would pass for what the file once held.
        fs::copy(&file, store.join("next-copy"))?;
        fs::rename(store.join("next-copy"), copy)?;
    }
    Ok(())
}

/// Keeps the copy of each file that has changed, and warns of whatever ignored path was written
/// `since`.
pub fn report_changes(
    initial: &InitialState,
    store: &Path,
    since: SystemTime,
    installed: &PathSet,
    kept: &Kept,
) -> Result<()> {
    let root = &initial.git.root;
    let copies = store.join(COPIES);
    let mut changed = inventory::written(&initial.git, since)?;
    changed.retain(|path| {
        !initial
            .unsettled
            .0
            .iter()
            .chain(&initial.outputs.0)
            .any(|own| own.starts_with(path))
    });
    changed.extend(
        initial
            .ignored
            .0
            .iter()
            .filter(|path| !files::exists(&path.under(root)))
            .cloned(),
    );
    let touched: PathSet = changed.iter().cloned().collect();
    changed.retain(|path| !installed.covers(path));
    let mut kept_in = None;
    for copy in files::below(&copies).collect::<Vec<_>>() {
        let Some(path) = TreePath::within(&copies, &disguise::original(&copy)) else {
            continue;
        };
        if touched.covers(&path) && fs::read(path.under(root)).ok() != Some(fs::read(&copy)?) {
            kept_in = kept.keep_earlier_version(&copy, &path)?;
            changed.extend(installed.covers(&path).then_some(path));
        }
    }
    // What the user had comes first.
    changed.sort_by_cached_key(|path| {
        (
            inventory::is_object_file(&path.to_relative()),
            !initial.ignored.covers(path),
        )
    });
    let paths: Vec<_> = changed
        .iter()
        .take(NAMED)
        .map(|path| initial.place.join(path))
        .collect();
    if !paths.is_empty() {
        kept.warnings.push(Warning::IgnoredFilesChanged {
            more: changed.len() - paths.len(),
            paths,
            copies: kept_in,
        });
    }
    Ok(())
}

fn exclude_file(git: &Git) -> PathBuf {
    files::real_path(&git.common_dir.join("info/exclude"))
}

/// The first and the last line of what is added. Worktrees share the file, so each has lines of its
/// own.
fn markers(git: &Git) -> [Vec<u8>; 2] {
    let tree = git
        .git_dir
        .strip_prefix(&git.common_dir)
        .unwrap_or(Path::new(""))
        .display();
    ["begin", "end"].map(|which| format!("# bisect-driver {which} {tree}").into_bytes())
}

/// Makes today's ignore rules hold on every commit, so that a `git clean` spares the same files.
pub fn pin_rules(git: &Git, lists: impl Iterator<Item = TreePath>) -> Result<()> {
    let mut rules = Vec::new();
    let mut lists: Vec<_> = lists.collect();
    // The deepest list has the last word.
    lists.sort_by_key(|list| list.prefixes().count());
    for list in lists {
        let dir = list
            .as_bytes()
            .strip_suffix(b".gitignore")
            .unwrap_or_default();
        let text = fs::read(list.under(&git.root)).unwrap_or_default();
        rules.extend(
            text.trim_start_with(|c| c == '\u{feff}')
                .lines()
                .filter_map(|line| from_the_root(dir, line))
                .flatten(),
        );
    }
    if rules.is_empty() {
        return Ok(());
    }
    let file = exclude_file(git);
    let [begin, end] = markers(git);
    let own = fs::read(&file).unwrap_or_default();
    fs::create_dir_all(file.parent().unwrap_or(&file))?;
    files::replace(
        &file,
        &[&own[..], b"\n", &begin, b"\n", &rules, &end, b"\n"].concat(),
        Survives::PowerLoss,
    )
}

pub fn unpin_rules(git: &Git) -> Result<()> {
    let file = exclude_file(git);
    let [begin, end] = markers(git);
    let text = fs::read(&file).unwrap_or_default();
    let Some((before, rest)) = text.split_once_str(&[b"\n", &begin[..], b"\n"].concat()) else {
        return Ok(());
    };
    let after = rest
        .split_once_str(&[&end[..], b"\n"].concat())
        .map_or(&[][..], |(_, after)| after);
    files::replace(&file, &[before, after].concat(), Survives::PowerLoss)
}

/// A line of the list in `dir`, as a line of a list at the root.
fn from_the_root(dir: &[u8], line: &[u8]) -> Option<Vec<u8>> {
    let (negation, pattern) = line.split_at(usize::from(line.starts_with(b"!")));
    let bare = pattern.trim_ascii_end();
    if bare.is_empty() || line.starts_with(b"#") || dir.contains(&b'\n') {
        return None;
    }
    let escape = |&byte: &u8| {
        b"*?[\\"
            .contains(&byte)
            .then_some(b'\\')
            .into_iter()
            .chain([byte])
    };
    let dir: Vec<_> = dir.iter().flat_map(escape).collect();
    // A pattern with no slash but at its end holds at any depth.
    let depth: &[u8] = if bare[..bare.len() - 1].contains(&b'/') {
        b""
    } else {
        b"**/"
    };
    Some(
        [
            negation,
            b"/",
            &dir,
            depth,
            pattern.strip_prefix(b"/").unwrap_or(pattern),
            b"\n",
        ]
        .concat(),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn rules_keep_their_meaning_at_the_root() {
        let moved = |line: &str| {
            super::from_the_root(b"a[1]/", line.as_bytes())
                .map(|rule| String::from_utf8(rule).unwrap())
        };
        assert_eq!(moved("*.o").unwrap(), "/a\\[1]/**/*.o\n");
        assert_eq!(moved("out/").unwrap(), "/a\\[1]/**/out/\n");
        assert_eq!(moved("!/keep").unwrap(), "!/a\\[1]/keep\n");
        assert_eq!(moved("b/c").unwrap(), "/a\\[1]/b/c\n");
        assert_eq!([moved("# note"), moved(" ")], [None, None]);
    }
}
