//! `run`: turns a `git bisect` that the user began by hand into options.

use anyhow::Result;

use super::Options;
use crate::core::search::Side;
use crate::core::{CommitId, Ends};
use crate::git::{Git, range};

/// Adds the marks and settings of the open bisect to `typed`. Options that the user typed take
/// precedence.
pub fn take_over(typed: &mut Options, git: &Git) -> Result<()> {
    let Some(bisect) = git.open_bisect() else {
        return Ok(());
    };
    let mut marks = bisect.marks;
    if marks.iter().all(|(_, side)| *side == Side::Old) {
        marks.insert(0, (range::resolve(git, "HEAD")?, Side::New));
    }
    if let Some(Ends { old, new }) = range::ends_of_marks(git, &marks)?
        && typed.ends.is_empty()
        && !typed.find_fix
    {
        if typed.good.is_empty() && !typed.find_good {
            typed.good = old.known().iter().map(CommitId::to_string).collect();
        }
        typed.bad.get_or_insert(new.to_string());
    }
    typed.marks = marks;
    typed
        .skip
        .extend(bisect.skipped.iter().map(CommitId::to_string));
    typed.first_parent |= bisect.first_parent;
    typed.no_checkout |= bisect.no_checkout && !git.bare;
    if let Some([new, old]) = bisect.terms.filter(|_| !typed.find_fix) {
        typed.term_new.get_or_insert(new);
        typed.term_old.get_or_insert(old);
    }
    Ok(())
}
