//! Decides how often each end is run at the start. Repeating an end that is already built shows the
//! level of its side, which would cost extra builds to learn from other commits.

use super::conclusion::FIRST_MEASUREMENTS;
use super::{Costs, Noise, Run};
use crate::core::search::Side;

/// This many failures are enough to estimate a rough failure rate.
const FAILURES: f64 = 4.0;
/// A cap on the runs at an end. The first build is often from scratch, so its time overstates what
/// later builds cost.
const MOST_RUNS: f64 = 40.0;

impl Noise {
    /// Whether the end on `side`, which is built and has had `runs`, gets another before the search
    /// moves on.
    pub fn stays_at_end(self, side: Side, runs: &[Run], costs: Costs) -> bool {
        let made = runs.len() as f64;
        let per_build = (costs.build / costs.run).min(MOST_RUNS).floor();
        match self {
            Self::Flaky { bad_side } if side == bad_side => {
                let failures: f64 = runs.iter().map(|run| run.value).sum();
                // Other failures are compared with this end's, so it must fail at least once.
                made < per_build && failures < FAILURES || made < MOST_RUNS && failures == 0.0
            }
            Self::Flaky { .. } => made < per_build / 2.0,
            Self::Metric if runs.iter().all(|run| run.value == runs[0].value) => made < 2.0,
            Self::Metric => runs.len() < FIRST_MEASUREMENTS || made < per_build / 4.0,
        }
    }
}
