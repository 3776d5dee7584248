//! How many checks a proof makes. Those beyond `--confirm` are made only while they are cheap.

use super::Suspect;
use crate::core::Case;

const MOST_REPEATS: usize = 8;
const LEAST_PROBES: usize = 2;
const MOST_PROBES: usize = 16;
/// This many probes are made whatever they cost, if the suspect fails differently from the bad end.
pub const PROBES_BEFORE_OTHER_FAILURE: usize = 8;
/// The extra checks may take this long, or this share of the search's time if that is more.
const SECONDS: f64 = 3.0;
const SHARE: f64 = 0.1;

pub struct Effort {
    /// How often the suspect and its parents are tested again.
    pub repeats: usize,
    /// How many later commits are tested, unless the revert passes.
    pub probes_between: usize,
}

impl Effort {
    pub fn of(case: &Case, suspect: &Suspect) -> Self {
        let plan = case.plan;
        let mut effort = Self {
            repeats: plan.confirmations,
            probes_between: LEAST_PROBES,
        };
        // An extra check must not be the reason that the search reaches a limit.
        if !plan.buys_checks || plan.max_runs.is_some() {
            return effort;
        }
        let past = || {
            case.observations()
                .filter(|seen| seen.id < suspect.since)
                .map(|seen| seen.cost)
        };
        let tested = past().filter(|cost| cost.runs > 0);
        let run = mean(tested.map(|cost| cost.seconds - cost.build_seconds));
        let probe = mean(
            past()
                .filter(|cost| cost.build_seconds > 0.0)
                .map(|cost| cost.seconds),
        );
        let elapsed = past().map(|cost| cost.seconds).sum::<f64>() / plan.jobs as f64;
        let most = plan
            .max_time
            .map_or(f64::MAX, |limit| SHARE * limit.as_secs_f64());
        let mut budget = SECONDS.max(SHARE * elapsed).min(most);

        let round = 2.0
            * if case.log.rebuilds_every_run {
                probe
            } else {
                run
            };
        let more = ((budget / round) as usize).min(MOST_REPEATS - effort.repeats);
        effort.repeats += more;
        budget -= more as f64 * round;
        effort.probes_between += ((budget / probe) as usize).min(MOST_PROBES - LEAST_PROBES);
        effort
    }
}

fn mean(seconds: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = seconds.fold((0.0, 0.0), |(sum, count), own| (sum + own, count + 1.0));
    sum / count
}
