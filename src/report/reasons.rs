//! Words for why a search names no commit, and what to type next.

use super::observations::{self, commit_name, last_words, name};
use super::{endpoints, format};
use crate::core::{
    Case, CommitId, Diagnostic, Finding, Limit, Method, Observation, Obstacle, Reason, Verdict,
};
use crate::sys::text;

const OUTSIDE_CAUSES: &str = "look outside git: a service, a tool or an unpinned dependency that \
    changed, or a test that was always flaky";
const FIND_THE_STEEPEST: &str = "the change is spread over many commits; measure a few by hand, and search the range \
                in which it is largest";
const NARROWER_FIXUP: &str =
    "search again with a fixup that changes only what the build needs, such as --patch FILE";

pub fn describe(reason: &Reason, candidates: &[CommitId], case: &Case) -> Diagnostic {
    let named = |id: &_| name(case.log.get(*id));
    let (message, hint): (String, String) = match reason {
        Reason::Error(diagnostic) => return diagnostic.clone(),
        Reason::BadEndpoint(id) => endpoints::describe(case, case.log.get(*id)),
        Reason::BadMergeBase(id) => {
            let base = case.log.get(*id);
            let word = format::name_of(case.verdict(base));
            (
                format!(
                    "the merge base {} is already {word}: the other branch undid the change since",
                    name(base)
                ),
                format!(
                    "search the older history, with --{word} {} as the newer end",
                    base.commit().short()
                ),
            )
        }
        Reason::NothingPasses {
            good_end,
            oldest,
            obstacle,
        } => {
            let [good_end, obstacle] = [good_end, obstacle].map(|id| id.map(|id| case.log.get(id)));
            endpoints::nothing_passes(case, good_end, oldest, obstacle)
        }
        Reason::HiddenByUntestable => hidden(case, candidates),
        Reason::UntestableBoundary {
            suspect,
            commit,
            observation,
        } => {
            let suspect = commit_name(case, suspect);
            match observation.map(|id| case.log.get(id)) {
                Some(run) => (
                    format!("the suspect is {suspect}, but {} cannot be tested: {}", name(run), observations::reason(case, run)),
                    format!("read {}, and make that commit testable", run.log.display()),
                ),
                None => (
                    format!("the suspect is {suspect}, but --skip names {}, which has to be tested to prove it", commit_name(case, commit)),
                    "search again without skipping that commit, or accept the suspect with `bisect-driver --resume --confirm 0`".into(),
                ),
            }
        }
        Reason::Unproven(suspect) => (
            format!(
                "the best suspect is {suspect}, but new builds of it and its parent did not confirm that"
            ),
            one_after_another([
                against_disturbance(case),
                Some(
                    "type `bisect-driver --resume` to gather more runs, or lower --confidence"
                        .into(),
                ),
            ]),
        ),
        Reason::HiddenByOtherFailure { other, own } => {
            let failure = |id: &_| {
                format!(
                    "{}: {}",
                    named(id),
                    observations::reason(case, case.log.get(*id))
                )
            };
            let message = format!(
                "another failure hides the culprit among {}, and none of them was seen to pass\n  \
         the first with the other failure is {}\n  the first that fails as the bad commit does is {}",
                format::count(candidates.len(), "commit"),
                failure(other),
                failure(own)
            );
            let hints = [
                case.plan.steps.build.is_empty().then_some(
                    "if the other failure is a build error, move the build into --build",
                ),
                Some(
                    "if both are the same bug, type `bisect-driver --resume` with --any-failure to count \
                every failure as bad, or with --bad-if REGEX to name the symptom",
                ),
            ];
            (message, endpoints::join(hints))
        }
        Reason::Outage(id) => {
            let control = case.log.get(*id);
            let why = observations::reason(case, control);
            (
                format!(
                    "{} passed before, and now keeps failing: {why}{}",
                    name(control),
                    last_words(control)
                ),
                "something that the test needs is down or used up; fix that, then type \
                 `bisect-driver \
      --resume`"
                    .into(),
            )
        }
        Reason::Contradiction {
            observation,
            expected,
            is_flaky,
        } => contradiction(case, case.log.get(*observation), *expected, *is_flaky),
        Reason::FollowsLayers {
            layers,
            observation,
        } => {
            let layers = observations::layers(layers);
            let message = format!(
                "the result depends on {layers} and not on the commit: it changes the result of {}",
                named(observation)
            );
            (message, NARROWER_FIXUP.into())
        }
        Reason::LayersNotRuledOut { layers, suspect } => (
            not_comparable(&named(suspect), &observations::layers(layers)),
            NARROWER_FIXUP.into(),
        ),
        Reason::SparseCheckout { suspect, hidden } => (
            format!(
                "the suspect {suspect} adds files that the sparse checkout leaves out:{}",
                text::listing(hidden)
            ),
            "search again with --worktree, which checks out every file".into(),
        ),
        Reason::NotIsolated(suspect) => (
            format!(
                "the test does not seem to run the worktree's code: {} fails in just the same way \
                 when its source files are destroyed",
                commit_name(case, suspect)
            ),
            "make the command use the code in its own directory, and not an installed copy; or \
             search in your own tree, without --worktree and --jobs"
                .into(),
        ),
        Reason::NoChange if case.plan.method == Method::Metric => (
            "the measurement is the same at both ends today, as far as its noise shows".into(),
            against_sameness(case),
        ),
        Reason::NoChange => (
            "the bad commit fails no more often than the good one does today".into(),
            against_sameness(case),
        ),
        Reason::GradualChange { suspect, share } => (
            partial_change(&commit_name(case, suspect), *share),
            one_after_another([Some(FIND_THE_STEEPEST.into()), against_stale_builds(case)]),
        ),
        Reason::LimitReached(limit) => {
            let mut hint =
                "type `bisect-driver --resume` to continue with the same limit".to_owned();
            if case.plan.noise().is_some() {
                let likeliest = against_disturbance(case)
                    .unwrap_or_else(|| format!("if no suspect stands out, {OUTSIDE_CAUSES}"));
                let cures = one_after_another([Some(likeliest), against_stale_builds(case)]);
                hint += &format!("; {cures}");
            }
            (stopped_at(*limit), hint)
        }
        Reason::CommandAborted(id) => aborted(case, case.log.get(*id)),
    };
    Diagnostic {
        code: reason.code(),
        message,
        hint,
    }
}

pub fn stopped_at(limit: Limit) -> String {
    match limit {
        Limit::Runs(runs) => format!("stopped at --max-runs {runs}"),
        Limit::Time(time) => format!(
            "stopped at --max-time {}",
            format::duration(time.as_secs_f64())
        ),
    }
}

pub fn not_comparable(suspect: &str, layers: &str) -> String {
    format!(
        "{suspect} and its parent cannot be tested under the same fixups, so {layers} may be the \
         cause"
    )
}

pub fn partial_change(suspect: &str, share: f64) -> String {
    format!(
        "{suspect} makes only {} of the change between the good and the bad commit",
        format::percent(share)
    )
}

fn contradiction(
    case: &Case,
    observation: &Observation,
    expected: Verdict,
    is_flaky: bool,
) -> (String, String) {
    let expected = format::name_of(expected);
    let found = format::name_of(case.verdict(observation));
    let hint = match case.plan.method {
        Method::Exact(_) if !is_flaky => {
            "each build agreed with itself, so look for state that survives from one commit to \
                the next, such as build output, a cache or a service; then type `bisect-driver --resume`"
        }
        Method::Exact(_) => {
            "the test seems flaky; type `bisect-driver --resume --flaky`, which also uses the \
                runs so far"
        }
        Method::Flaky | Method::Metric => {
            "the change may be older than the good commit; search again from an older one"
        }
    };
    (
        format!(
            "{} should be {expected}, but tested {found}",
            name(observation)
        ),
        hint.into(),
    )
}

fn hidden(case: &Case, candidates: &[CommitId]) -> (String, String) {
    let message = format!(
        "untestable {}s leave {}",
        case.plan.noun(),
        format::count(candidates.len(), "candidate")
    );
    let search = case.search();
    let is_open = |commit: &CommitId| {
        case.range
            .node(commit)
            .is_some_and(|node| search.is_open(node))
    };
    let mut latest = candidates.iter().filter_map(|commit| case.latest(commit));
    let hint = if latest.clone().any(|run| case.baseline.is_false_pass(run)) {
        "some of them exit 0 but print an error that the good and the bad commit do not; if that is harmless, type \
         `bisect-driver --resume --any-failure`"
    } else if latest.any(|run| {
        case.finding(run) == Finding::Untestable(Obstacle::NoTests) || !run.target.tests.is_empty()
    }) {
        "the test cannot run on them; put it in a file of its own, and name that with --carry PATH"
    } else if case.plan.searches_values() {
        "read their logs, then --resume with a --build that works for them"
    } else {
        "read their logs, then --resume with a --build, --pick or --patch that fixes them"
    };
    match candidates
        .iter()
        .filter(|commit| case.latest(commit).is_none() && is_open(commit))
        .count()
    {
        0 => (message, hint.into()),
        presumed => (
            format!("{message}, of which {presumed} are only presumed broken"),
            format!("{hint}; --resume --exhaustive tries every one"),
        ),
    }
}

fn aborted(case: &Case, observation: &Observation) -> (String, String) {
    let hint = match case.finding(observation) {
        Finding::Abort(Obstacle::Build) => {
            "fix the build and type `bisect-driver --resume`, or add --on-build-fail skip"
        }
        Finding::Abort(Obstacle::Timeout) => {
            "type `bisect-driver --resume` with a longer --timeout, or --on-timeout bad or skip"
        }
        _ => {
            "type `bisect-driver --resume`; add --on-crash bad if the crash is the bug, or \
             --on-crash skip"
        }
    };
    let reason = observations::reason(case, observation);
    (
        format!(
            "stopped at {}: {reason}{}",
            name(observation),
            last_words(observation)
        ),
        hint.into(),
    )
}

fn against_sameness(case: &Case) -> String {
    let noise = against_disturbance(case).filter(|_| case.plan.method == Method::Metric);
    let outside = Some(OUTSIDE_CAUSES.into());
    one_after_another([noise, against_stale_builds(case), outside])
}

fn one_after_another<const N: usize>(cures: [Option<String>; N]) -> String {
    let cures: Vec<_> = cures.into_iter().flatten().collect();
    cures.join("; otherwise, ")
}

fn against_stale_builds(case: &Case) -> Option<String> {
    let plan = &case.plan;
    let may_be_stale =
        !plan.steps.build.is_empty() && plan.checks_fresh_build() && case.location().is_home();
    may_be_stale
        .then(|| "if the build may have missed the change, search again with --clean".into())
}

fn against_disturbance(case: &Case) -> Option<String> {
    let [seen, cure] = super::findings::disturbance(case.estimate?.belief.disturbance()?);
    Some(format!("the runs show {seen}, so {cure}"))
}
