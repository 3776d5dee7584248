//! The fixed rule for flaky tests: good if enough of so many runs pass.

use super::Finding;
use super::steps::Report;

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct Attempts {
    pub most: usize,
    pub min_passes: usize,
}

impl Attempts {
    /// Makes rounds until the verdict cannot change. Returns their sum, and how many passed.
    pub fn run(self, mut round: impl FnMut(usize) -> anyhow::Result<Report>) -> anyhow::Result<(Report, usize)> {
        let (mut total, mut passes) = (Report::default(), 0);
        for made in 1.. {
            let Report { finding, cost } = round(made - 1)?;
            total.cost += cost;
            total.finding = finding;
            let Some((finding @ (Finding::Pass | Finding::Fail(_)), reason)) = &mut total.finding else { break };
            passes += usize::from(*finding == Finding::Pass);
            if self.most > 1 {
                *reason = format!("{passes} of {made} passed; last {reason}");
            }
            if passes >= self.min_passes || made - passes > self.most - self.min_passes {
                break;
            }
        }
        Ok((total, passes))
    }
}
