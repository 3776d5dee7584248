//! The proof of a noisy search: the trees are built anew and run in turn, so that neither a lucky
//! build nor a busy spell of the machine can favour one of them.

use super::replay::{Replay, next_run};
use super::{Check, Proof, Suspect, boundary, fresh, stuck_anywhere, surprise};
use crate::core::choose::costs;
use crate::core::estimate::MOST_RUNS;
use crate::core::search::Side;
use crate::core::{
    Build, Case, CommitId, Estimate, Event, Finding, Observation, ObservationId, Obstacle, Purpose,
    Reason, Request, runs_of,
};

/// A turn lasts as long as a build at most, within these numbers of runs.
const SHORTEST_TURN: usize = 3;
const LONGEST_TURN: usize = 20;
/// A turn ends early once its runs favour one side by these log odds, which are 20 to 1.
const TELLING: f64 = 3.0;
/// After this many failed proofs of one suspect, the search gives up.
const MOST_PROOFS: usize = 3;

/// The runs that the trees have had so far.
struct Turns<'a> {
    case: &'a Case<'a>,
    estimate: &'a Estimate,
    next: ObservationId,
    /// The most runs in one turn.
    length: usize,
    runs: Vec<(Vec<&'a Observation>, Side)>,
}

impl<'a> Turns<'a> {
    fn new(
        case: &'a Case,
        estimate: &'a Estimate,
        next: ObservationId,
        sides: impl Iterator<Item = Side>,
    ) -> Self {
        let runs = sides.map(|side| (Vec::new(), side)).collect();
        let costs = costs(case, next);
        let length = ((costs.build / costs.run) as usize).clamp(SHORTEST_TURN, LONGEST_TURN);
        Self {
            case,
            estimate,
            next,
            length,
            runs,
        }
    }

    /// Gives `tree` its turn. Returns its last run if no run had a result.
    fn take(
        &mut self,
        tree: usize,
        request: &Request,
    ) -> Result<Option<&'a Observation>, Box<Request>> {
        let case = self.case;
        let mut values = Vec::new();
        let mut last = None;
        for made in 0..self.length {
            let build = if made == 0 {
                request.build
            } else {
                Build::OnTop
            };
            let run = next_run(case, self.next, request.clone().at(request.location, build))?;
            self.next = run.id.next();
            self.runs[tree].0.push(run);
            values.extend(runs_of(case, run));
            last = Some(run);
            let is_hopeless = values.is_empty()
                && (made + 1 == SHORTEST_TURN
                    || case.finding(run) == Finding::Untestable(Obstacle::Build));
            if is_hopeless || self.estimate.belief.log_odds_of_new(&values).abs() >= TELLING {
                break;
            }
        }
        Ok(last.filter(|_| values.is_empty()))
    }

    /// How much the runs say that every tree is on its side, and none on the other.
    fn log_odds(&self) -> f64 {
        let values = |(runs, side): &(Vec<&Observation>, Side)| {
            (
                runs.iter()
                    .flat_map(|run| runs_of(self.case, run))
                    .collect(),
                *side,
            )
        };
        let trees: Vec<_> = self.runs.iter().map(values).collect();
        self.estimate
            .inference
            .log_odds_of_sides(&self.estimate.belief, &trees)
    }

    /// The proof is given up below these odds. Short turns say little, and more of them are cheap.
    fn least_log_odds(&self) -> f64 {
        if self.length == SHORTEST_TURN {
            -TELLING
        } else {
            0.0
        }
    }

    fn are_too_many(&self) -> bool {
        self.runs.iter().map(|(runs, _)| runs.len()).sum::<usize>() >= MOST_RUNS
    }
}

/// The `old` parents and the `new` suspect take turns, the parents first and twice at least. Each is
/// built `--confirm` times or more, and the runs must reach `--confidence` by themselves.
pub fn confirm(case: &Case, suspect: &Suspect, old: &[CommitId], new: &CommitId) -> Check {
    let Some(estimate) = case.estimate else {
        return Ok(());
    };
    let trees: Vec<_> = old
        .iter()
        .map(|parent| (parent, Side::Old))
        .chain([(new, Side::New)])
        .collect();
    let mut turns = Turns::new(
        case,
        estimate,
        suspect.since,
        trees.iter().map(|(_, side)| *side),
    );
    let decisive = case.plan.decisive_log_odds();
    let mut location = fresh::location(case, suspect);
    let is_retry = failed_proofs(case, new) > 0;
    for round in 0.. {
        for (tree, &(commit, side)) in trees.iter().enumerate() {
            let is_suspects_turn = side == Side::New && round > 0;
            let may_end =
                round >= case.plan.confirmations && (is_suspects_turn || tree == 0 && round > 1);
            if may_end && turns.log_odds() >= decisive {
                return Ok(());
            } else if is_suspects_turn {
                let log_odds = turns.log_odds();
                let is_away = location != case.location();
                if is_away && (log_odds <= -decisive || turns.are_too_many()) {
                    let last = case.log.get(ObservationId(turns.next.0 - 1));
                    fresh::change_the_tree(
                        &mut Replay::new(case, suspect).after(last),
                        last,
                        true,
                    )?;
                } else if !is_away && log_odds < turns.least_log_odds() || turns.are_too_many() {
                    return unproven(case, suspect);
                }
            }
            let build = if location == case.location() || is_retry && round > 0 {
                Build::Again
            } else {
                boundary::request(case, suspect, commit, side).build
            };
            let request = case.request(commit, Purpose::Confirm).at(location, build);
            if let Some(run) = turns
                .take(tree, &request)
                .map_err(|request| Proof::Need(vec![*request]))?
            {
                surprise::resolve(case, suspect, run, side)?;
                return boundary::untestable(case, suspect, commit);
            }
        }
        // Once a fresh build has agreed, the cheaper builds of the usual tree will do. But they may
        // be stale, so they are not used again after a proof has failed.
        if !is_retry && turns.log_odds() > 0.0 {
            location = case.location();
        }
    }
    Ok(())
}

fn failed_proofs(case: &Case, commit: &CommitId) -> usize {
    let notes = case.log.notes(case.test).into_iter();
    notes
        .flat_map(|notes| &notes.unproven)
        .filter(|earlier| *earlier == commit)
        .count()
}

fn unproven(case: &Case, suspect: &Suspect) -> Check {
    let commit = &suspect.facts.commit;
    if failed_proofs(case, &commit.sha) + 1 >= MOST_PROOFS {
        return stuck_anywhere(case, Reason::Unproven(Box::new(commit.clone())));
    }
    Err(Proof::Reopen(vec![Event::Unproven(commit.sha.clone())]))
}

/// Runs any `trees` in turn, from the observation `since` on. Returns the log odds that each is on
/// its side, or the next probe.
pub fn odds_in_turn(
    case: &Case,
    trees: &[(Request, Side)],
    since: ObservationId,
) -> Result<f64, Box<Request>> {
    let Some(estimate) = case.estimate else {
        return Ok(0.0);
    };
    let mut turns = Turns::new(case, estimate, since, trees.iter().map(|(_, side)| *side));
    let mut rounds = 0;
    loop {
        for (tree, (request, _)) in trees.iter().enumerate() {
            if turns
                .take(tree, &request.clone().at(request.location, Build::Again))?
                .is_some()
            {
                return Ok(0.0);
            }
        }
        rounds += 1;
        let log_odds = turns.log_odds();
        // In one round, a machine that changes looks like a tree on the wrong side.
        let is_believable = log_odds > 0.0 || rounds > 1;
        if is_believable && log_odds.abs() >= case.plan.decisive_log_odds() || turns.are_too_many()
        {
            return Ok(log_odds);
        }
    }
}
