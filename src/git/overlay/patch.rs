//! A patch file as an overlay.

use std::path::{Component, Path};

use anyhow::Result;
use bstr::ByteSlice;

use super::Laid;
use crate::core::{ErrorCode, TreeId};
use crate::git::Git;
use crate::sys::files;

const LARGEST_MIB: u64 = 64;

/// The text of a patch. If its line endings are in doubt, there are two versions of the text, which
/// are tried in order.
#[derive(Hash)]
pub struct Patch(Vec<Vec<u8>>);

impl Patch {
    pub fn read(git: &Git, file: &Path) -> Result<Self> {
        let refuse = |cause: String| {
            ErrorCode::BadFixup.because(
                format!("cannot use the patch {}: {cause}", file.display()),
                "name a file that `git diff --output=FILE` wrote, with paths from the root of \
                 the repository",
            )
        };
        let mut text =
            files::read_at_most(file, LARGEST_MIB).map_err(|error| refuse(error.to_string()))?;
        if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&text) {
            text = encoding.decode(&text).0.into_owned().into_bytes();
        }
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        // Git never ends a header line with CRLF, so an editor has converted this patch. The
        // patched file may or may not use CRLF, so the patch is tried both ways.
        let was_converted = text
            .lines_with_terminator()
            .any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n"));
        let readings = if was_converted {
            vec![text.replace("\r\n", "\n"), text]
        } else {
            vec![text]
        };
        for path in git
            .patched_paths(&readings[0])
            .map_err(|error| refuse(format!("{error:#}")))?
        {
            let is_inside = |part| match part {
                Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
                _ => false,
            };
            if !path.to_relative().components().all(is_inside) {
                return Err(refuse(format!("{path} is outside the tree")).into());
            }
        }
        Ok(Self(readings))
    }

    pub fn lay(&self, git: &Git, tree: &TreeId) -> Result<Laid> {
        let index = git.scratch_index_of(tree)?;
        for text in &self.0 {
            if index.apply(text, &[])? {
                return index.write_tree().map(Laid::Changed);
            } else if index.apply(text, &["--reverse", "--check"])? {
                return Ok(Laid::AlreadyThere);
            }
        }
        Ok(Laid::Conflict)
    }
}
