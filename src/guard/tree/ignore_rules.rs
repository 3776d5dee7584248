//! Makes the ignore rules of the user's starting tree apply on every commit.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::core::TreePath;
use crate::git::Git;
use crate::sys::files::{self, Survives};

fn exclude_file(git: &Git) -> PathBuf {
    files::real_path(&git.common_dir.join("info/exclude"))
}

/// Returns the two lines that enclose the added rules. All worktrees share `info/exclude`, so the
/// lines name the worktree.
fn markers(git: &Git) -> [Vec<u8>; 2] {
    let tree = git
        .git_dir
        .strip_prefix(&git.common_dir)
        .unwrap_or(Path::new(""))
        .display();
    ["begin", "end"].map(|which| format!("# bisect-driver {which} {tree}").into_bytes())
}

/// Adds the rules of these `.gitignore` files to `info/exclude`, so that `git clean` spares the
/// same files on every commit.
pub fn pin_rules(git: &Git, lists: impl Iterator<Item = TreePath>) -> Result<()> {
    let mut rules = Vec::new();
    let mut lists: Vec<_> = lists.collect();
    // The deepest `.gitignore` comes last, because later rules override earlier ones.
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

/// Rewrites a line of the `.gitignore` in `dir` so that it means the same at the root. For example,
/// `*.o` in `src/` becomes `/src/**/*.o`.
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
    // A pattern matches at any depth if it has no slash, or only a trailing one.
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
