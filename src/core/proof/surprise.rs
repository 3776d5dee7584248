//! The one routine for two observations that disagree. It repeats one with a single thing changed,
//! the cheapest first: the moment, the build, and then the tree.

use super::replay::Replay;
use super::{Check, Proof, Suspect, boundary, fresh, good_side, stuck_anywhere};
use crate::core::search::Side;
use crate::core::{
    Build, Case, CommitId, Event, Finding, Location, Observation, ObservationId, Purpose, Reason,
    Verdict, Warning,
};

/// A commit that has contradicted itself gets this many more runs.
const RERUNS: usize = 4;
/// A commit that is known to pass gets this many runs to pass again.
const TRIES: usize = 6;
/// If a search has more outages than this, the test is taken to be unreliable instead.
const MOST_OUTAGES: usize = 3;

/// `run` is not on the `expected` side. Returns if that is simply what its commit does: the search
/// had only presumed otherwise.
pub fn resolve(case: &Case, suspect: &Suspect, run: &Observation, expected: Side) -> Check {
    let mut replay = Replay::new(case, suspect).after(run);
    let is_exact = case.judge().believes_one_run();
    let agrees = |run: &&Observation| case.side(run) == Some(expected);
    let is_belief = || {
        case.range
            .node(run.commit())
            .is_none_or(|node| case.scope.nodes[node])
    };
    let was_seen = past_runs(&replay, run).iter().any(agrees) && (is_exact || is_belief());
    if is_exact {
        change_the_moment(&mut replay, run, was_seen)?;
        change_the_build(&mut replay, run, expected)?;
    }
    let runs = past_runs(&replay, run);
    let failures: Vec<_> = runs
        .iter()
        .filter(|run| has_failed(case, run))
        .map(|run| run.id)
        .collect();
    let passes_now = is_exact
        && runs
            .last()
            .is_some_and(|last| case.verdict(last) == Verdict::Good);
    let is_flaky = is_exact && varies_on_one_build(case, &runs);
    if !is_flaky {
        if passes_now && has_failed(case, run) {
            discard_as_outage(case, &failures)?;
        }
        fresh::change_the_tree(&mut replay, run, was_seen)?;
        if is_exact && was_seen && case.side(run).is_none() {
            // Its verdict cannot be repeated, so the search goes on without it.
            let ids = runs.into_iter().filter(agrees).map(|run| run.id).collect();
            return Err(Proof::Reopen(vec![Event::Retract(ids)]));
        } else if case.side(run).is_none() || !(was_seen || is_exact && runs.iter().any(agrees)) {
            return Ok(());
        }
        if passes_now {
            discard_as_outage(case, &failures)?;
        }
    }
    let expected = case.plan.direction.verdict(expected);
    stuck_anywhere(
        case,
        Reason::Contradiction {
            observation: run.id,
            expected,
            is_flaky,
        },
    )
}

fn past_runs<'a>(replay: &Replay<'a>, run: &'a Observation) -> Vec<&'a Observation> {
    boundary::runs(replay.case, run.commit())
        .take_while(|run| run.id < replay.next)
        .collect()
}

fn has_failed(case: &Case, run: &Observation) -> bool {
    matches!(case.finding(run), Finding::Fail(_))
}

fn rerun<'a>(replay: &mut Replay<'a>, run: &Observation, build: Build) -> Check<&'a Observation> {
    replay.run(
        replay
            .case
            .request(run.commit(), Purpose::Verify)
            .at(run.location, build),
    )
}

/// Runs a commit that is known to pass, and then the doubtful one again.
fn change_the_moment<'a>(replay: &mut Replay<'a>, run: &'a Observation, was_seen: bool) -> Check {
    let case = replay.case;
    if has_failed(case, run)
        && run.location == case.location()
        && let Some(control) = known_to_pass(case)
        && let Some(last) = keeps_failing(replay, control, run.location)?
    {
        fresh::retest(replay, control, good_side(case))?;
        return stuck_anywhere(case, Reason::Outage(last));
    }
    let reruns = match case.finding(run) {
        Finding::Pass | Finding::Fail(_) if was_seen => RERUNS,
        Finding::Pass | Finding::Fail(_) => 1,
        _ => usize::from(was_seen),
    };
    for _ in 0..reruns {
        let runs = past_runs(replay, run);
        if varies_on_one_build(case, &runs) && !changes_after_each_first_run(case, &runs) {
            break;
        }
        // After another commit's run, the output in a temporary worktree is that commit's.
        let is_in_place = runs
            .last()
            .is_some_and(|last| last.id.next() == replay.next);
        rerun(
            replay,
            run,
            if is_in_place {
                Build::OnTop
            } else {
                Build::Reuse
            },
        )?;
    }
    Ok(())
}

/// A test may use up its build, as when it consumes a generated fixture. Then the first run on each
/// build is on the `expected` side, and no other is.
fn change_the_build<'a>(replay: &mut Replay<'a>, run: &'a Observation, expected: Side) -> Check {
    let case = replay.case;
    for build in [Build::Again, Build::OnTop, Build::Reuse] {
        let runs = past_runs(replay, run);
        let may_be_used_up = !run.is_first_on_build()
            && !case.log.rebuilds_every_run
            && case.side(runs[0]) == Some(expected)
            && changes_after_each_first_run(case, &runs);
        if !may_be_used_up {
            return Ok(());
        } else if build != Build::Reuse {
            rerun(replay, run, build)?;
        }
    }
    let on_used_builds = case.observations().filter(|seen| !seen.is_first_on_build());
    let retraction = Event::Retract(on_used_builds.map(|seen| seen.id).collect());
    Err(Proof::Reopen(vec![Event::RebuildEveryRun, retraction]))
}

fn changes_after_each_first_run(case: &Case, runs: &[&Observation]) -> bool {
    runs.iter()
        .all(|run| run.is_first_on_build() == (case.side(run) == case.side(runs[0])))
}

/// Whether one build has both passed, and failed as the bad end may.
fn varies_on_one_build(case: &Case, runs: &[&Observation]) -> bool {
    let on = |side| runs.iter().filter(move |run| case.side(run) == Some(side));
    on(Side::Old).any(|old| on(Side::New).any(|new| new.build == old.build))
}

pub fn known_to_pass<'a>(case: &Case<'a>) -> Option<&'a CommitId> {
    let mut passes = case
        .marks()
        .filter(|mark| case.verdict(mark) == Verdict::Good);
    passes.next().map(Observation::commit)
}

/// Runs `control`, which should pass. If it fails only for a while, that was an outage. Returns its
/// last run if it never passes.
pub fn keeps_failing(
    replay: &mut Replay,
    control: &CommitId,
    location: Location,
) -> Check<Option<ObservationId>> {
    let case = replay.case;
    let mut failed = None;
    for _ in 0..TRIES {
        let run = replay.run(
            case.request(control, Purpose::Control)
                .at(location, Build::Reuse),
        )?;
        if case.verdict(run) == Verdict::Good {
            discard_as_outage(case, failed.as_slice())?;
            return Ok(None);
        }
        failed = Some(run.id);
        if !has_failed(case, run) {
            break;
        }
    }
    Ok(failed)
}

/// Retracts these failures, and each that came before or after one without a pass in between.
fn discard_as_outage(case: &Case, failures: &[ObservationId]) -> Check {
    let outages = case.log.notes(case.test).map_or(0, |notes| notes.outages);
    let Some(&first) = failures.first().filter(|_| outages < MOST_OUTAGES) else {
        return Ok(());
    };
    let all: Vec<_> = case.observations().collect();
    let streaks = all.split(|seen| case.verdict(seen) == Verdict::Good);
    let touched = streaks.filter(|streak| streak.iter().any(|seen| failures.contains(&seen.id)));
    let ids: Vec<_> = touched.flatten().map(|seen| seen.id).collect();
    let warning = Warning::Outage {
        observation: first,
        dropped: ids.len(),
        test: case.test.map(str::to_owned),
    };
    Err(Proof::Reopen(vec![
        Event::Warning(warning),
        Event::Outage,
        Event::Retract(ids),
    ]))
}

/// In a noisy search, `run` disagrees with another build of its commit. Unless that lasts, it is
/// noise.
pub fn builds_differ<T>(case: &Case, suspect: &Suspect, run: ObservationId) -> Check<T> {
    let run = case.log.get(run);
    let mut replay = Replay::new(case, suspect);
    if fresh::location(case, suspect) != case.location()
        && replay
            .test(case.request(run.commit(), Purpose::Control))?
            .side
            == case.side(run)
    {
        fresh::change_the_tree(&mut replay, run, true)?;
    }
    Err(Proof::Reopen(Vec::new()))
}
