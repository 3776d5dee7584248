//! `--find-good`: steps back along first parents until a commit passes.

use anyhow::Result;

use super::Runner;
use crate::probe::Purpose;
use crate::problem::{Code, Problem};
use crate::range::{Ends, Range, UNSHALLOW};
use crate::search::Side;

impl Runner<'_> {
    /// Replaces the line of first parents by the range that ends at the good commit.
    pub(super) fn find_good(&mut self) -> Result<()> {
        loop {
            let (search, range) = (self.case.search(), &self.case.range);
            if let Some(&(good, _)) = search.steps.iter().find(|(_, side)| *side == Side::Old) {
                let ends = Ends { old: vec![range.ids[good].clone()], new: range.ends.new.clone() };
                self.case.range = Range::read(&self.case.git, &self.case.plan, ends)?;
                return Ok(());
            } else if let Some(node) = search.next_older(&range.times) {
                self.test(&range.ids[node].clone(), Purpose::FindGood)?;
            } else if !self.notice_different_failure()? {
                return Err(self.never_good().into());
            }
        }
    }

    fn never_good(&self) -> Problem {
        let (tip, ids) = (self.case.search().tip, &self.case.range.ids);
        let oldest = if tip == 0 { "the first commit" } else { "the oldest commit that could be tested" };
        let hint = match self.case.git.shallow_commits().contains(&ids[0]) {
            true => format!("this clone is shallow; {UNSHALLOW}, and then `bisect-driver --resume`"),
            false => {
                "the test may never have passed, or the cause lies outside git; if the test is new, add --carry PATH"
                    .into()
            }
        };
        Code::NeverGood.because(format!("no commit passes: {oldest}, {}, is bad too", ids[tip].short()), hint)
    }
}
