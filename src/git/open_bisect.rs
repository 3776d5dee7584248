//! Reads a `git bisect` that the user has begun. Also reads and sets `BISECT_HEAD`, the ref that
//! tells scripts which commit to test.

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;
use crate::core::CommitId;
use crate::core::search::Side;

pub struct OpenBisect {
    /// The marks, in the order in which the user made them.
    pub marks: Vec<(CommitId, Side)>,
    pub skipped: Vec<CommitId>,
    /// The terms for the new and the old side, such as `bad` and `good`, once git has recorded
    /// them.
    pub terms: Option<[String; 2]>,
    pub first_parent: bool,
    pub no_checkout: bool,
}

impl Git {
    pub fn open_bisect(&self) -> Option<OpenBisect> {
        if !self.is_bisecting() {
            return None;
        }
        let read = |name| {
            std::fs::read(self.git_dir.join(name))
                .unwrap_or_default()
                .to_str_lossy()
                .into_owned()
        };
        let terms = <[String; 2]>::try_from(Vec::from_iter(
            read("BISECT_TERMS").lines().map(str::to_owned),
        ))
        .ok();
        let mut bisect = OpenBisect {
            marks: Vec::new(),
            skipped: Vec::new(),
            terms: terms.clone(),
            first_parent: self.git_dir.join("BISECT_FIRST_PARENT").exists(),
            no_checkout: self.bisect_head().is_some(),
        };
        // The refs hold only the last bad mark, so the marks are read from the log. It has a line
        // `# TERM: [HASH] SUBJECT` for each mark.
        for line in read("BISECT_LOG").lines() {
            let mark = || {
                let (term, rest) = line.strip_prefix("# ")?.split_once(": [")?;
                Some((term, CommitId::new(rest.split_once(']')?.0)))
            };
            match (mark(), &terms) {
                (Some(("skip", commit)), _) => bisect.skipped.push(commit),
                (Some((term, commit)), Some([new, _])) if term == new => {
                    bisect.marks.push((commit, Side::New))
                }
                (Some((term, commit)), Some([_, old])) if term == old => {
                    bisect.marks.push((commit, Side::Old))
                }
                _ => {}
            }
        }
        // Git lets a skipped commit be marked later.
        bisect
            .skipped
            .retain(|skipped| bisect.marks.iter().all(|(commit, _)| commit != skipped));
        Some(bisect)
    }

    pub fn bisect_head(&self) -> Option<CommitId> {
        self.resolve("BISECT_HEAD").ok().flatten()
    }

    /// Points `BISECT_HEAD` at `commit`, or deletes the ref if `commit` is `None`.
    pub fn set_bisect_head(&self, commit: Option<&CommitId>) -> Result<()> {
        let call = self
            .call(&["update-ref", "--no-deref"])
            .args(commit.is_none().then_some("-d"));
        call.arg("BISECT_HEAD").args(commit).run()
    }
}
