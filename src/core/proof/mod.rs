//! Decides whether a suspect is the culprit. Nothing else can make a `Culprit`.
//!
//! `prove` keeps no state. It is called again after every probe, and goes through its checks from
//! the top. Each check finds the runs that it needs in the log, or else asks for them with `?`.

mod ancestry;
mod boundary;
mod effort;
mod failures;
mod fresh;
mod hidden;
mod isolation;
mod new_test;
mod no_pass;
mod overlays;
mod replay;
mod revert;
mod surprise;
mod turns;

pub use no_pass::nothing_passes;
pub use revert::revert_outcome;
pub use turns::odds_in_turn;

use super::choose::{Lead, Trial};
use super::search::{Node, Nodes, Side};
use super::{
    Build, Case, ChangedTests, Commit, CommitId, Cut, Event, Finding, Location, ObservationId,
    Obstacle, Output, Purpose, Reason, Request, Revert, Reverted, StepOutcome, TreeId, TreePath,
    Verdict, Warning, candidates,
};
use effort::Effort;
use replay::Replay;

/// The result of a search, with all that a proof needs to know from outside the log.
pub struct Suspect {
    pub lead: Lead,
    /// The commits among which the search ended.
    pub among: Nodes,
    /// The first observation after the search.
    pub since: ObservationId,
    /// What the commands have written in the usual tree.
    pub output: Output,
    /// These describe the commit that `lead` names, or else the oldest one in the range.
    pub facts: Facts,
}

/// What the searched space knows about a commit.
#[derive(Clone)]
pub struct Facts {
    pub commit: Commit,
    pub diffstat: String,
    /// Its message, without the subject.
    pub body: String,
    /// The oldest tag that contains it.
    pub first_tag: Option<String>,
    /// The merge that brought it into the new end's line of first parents.
    pub merged_by: Option<Commit>,
    /// Whether `--explain` is worth suggesting: the commit is large, a merge or a submodule bump.
    pub invites_explanation: bool,
    /// A later commit that seems to take its change back.
    pub undone_by: Option<CommitId>,
    /// For each of its files, the later commits that touch it. The most rarely touched comes first.
    pub later_edits: Vec<Vec<CommitId>>,
    /// The new end with this commit reverted, unless no revert is wanted or none can be made.
    pub reverted: Option<Reverted>,
    pub tests: Option<ChangedTests>,
    /// Its tree with the code destroyed. It is given if a worktree may have used only the tests.
    pub without_code: Option<TreeId>,
    /// The files that it adds, and that the user's sparse checkout leaves out.
    pub hidden_files: Vec<TreePath>,
    /// What the user is told if it is the culprit.
    pub warnings: Vec<Warning>,
}

impl Facts {
    pub fn of(commit: Commit) -> Self {
        Self {
            commit,
            diffstat: String::new(),
            body: String::new(),
            first_tag: None,
            merged_by: None,
            invites_explanation: false,
            undone_by: None,
            later_edits: Vec::new(),
            reverted: None,
            tests: None,
            without_code: None,
            hidden_files: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

pub enum Proof {
    /// These probes are needed, the most urgent first.
    Need(Vec<Request>),
    Holds(Box<Culprit>),
    /// The search goes on, once these events are in the log.
    Reopen(Vec<Event>),
    Stuck(NoAnswer),
}

pub struct NoAnswer {
    pub reason: Reason,
    /// The oldest commit comes first.
    pub candidates: Vec<CommitId>,
}

impl NoAnswer {
    /// The candidates are the commits that the marks have not ruled out.
    pub fn new(reason: Reason, case: &Case) -> Self {
        Self {
            reason,
            candidates: candidates(case),
        }
    }
}

/// Why a commit is taken to be on its side.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Basis {
    Seen(ObservationId),
    /// It is a trusted end, or the ancestor of a commit on the old side. Only `--confirm 0`, which
    /// is the default of `--ask`, allows this.
    Presumed,
}

/// A commit on the new side, beside a real parent on the old side.
#[derive(Clone)]
pub struct Culprit {
    facts: Facts,
    own: Basis,
    parent: (CommitId, Basis),
    /// What reverting it does to the new end, if that was tested.
    pub revert: Option<Revert>,
    /// The later commit that adds the test which shows the bug.
    pub exposed_by: Option<CommitId>,
}

impl Culprit {
    pub fn commit(&self) -> &Commit {
        &self.facts.commit
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The parent and the culprit, each with the run that shows its side.
    pub fn witnesses(&self) -> [(&CommitId, Basis); 2] {
        [
            (&self.parent.0, self.parent.1),
            (&self.commit().sha, self.own),
        ]
    }
}

/// A check returns `Ok` if it has no objection, so that the next one can be made.
type Check<T = ()> = Result<T, Proof>;

fn stuck<T>(case: &Case, reason: Reason) -> Check<T> {
    Err(Proof::Stuck(NoAnswer::new(reason, case)))
}

/// Ends the search with the whole range as its candidates, because no verdict can be trusted.
fn stuck_anywhere<T>(case: &Case, reason: Reason) -> Check<T> {
    let mut candidates = case.range.ids.clone();
    candidates.retain(|_| !case.range.seeks_old_end());
    Err(Proof::Stuck(NoAnswer { reason, candidates }))
}

fn leave_out<T>(cut: Cut, warning: Warning) -> Check<T> {
    Err(Proof::Reopen(vec![
        Event::Warning(warning),
        Event::LeaveOut(cut),
    ]))
}

pub fn prove(case: &Case, suspect: &Suspect) -> Proof {
    match check(case, suspect) {
        Ok(culprit) => Proof::Holds(Box::new(culprit)),
        Err(other) => other,
    }
}

fn check(case: &Case, suspect: &Suspect) -> Check<Culprit> {
    let node = match suspect.lead {
        Lead::OlderThan(base) => return older_than(case, suspect, base),
        Lead::Unchanged => return stuck(case, Reason::NoChange),
        Lead::WrongEnd(end) => return wrong_end(case, suspect, end),
        Lead::BuildsDiffer(run) => return surprise::builds_differ(case, suspect, run),
        Lead::Hidden => None,
        Lead::Suspect(node) => Some(node),
    };
    // The proof's own runs may have given the search more to do.
    if case.judge().believes_one_run() && case.search().candidates != suspect.among {
        return Err(Proof::Reopen(Vec::new()));
    }
    ancestry::leave_out_imported(case, suspect)?;
    failures::see_bad_end_fail(case, suspect)?;
    let change = failures::compare_with_bad_end(case, suspect)?;
    if nothing_passes(case) {
        return no_pass::conclude(case, suspect, change);
    }
    let Some(node) = node else {
        return hidden::conclude(case, suspect);
    };
    let mut facts = suspect.facts.clone();
    let commit = &suspect.facts.commit.sha;
    facts
        .warnings
        .extend(change.map(|change| change.warning(case)));
    facts.warnings.extend(share_of_change(case, &facts.commit)?);
    facts.warnings.extend(new_test::warning(case, commit));
    ancestry::check_not_undone(case, suspect, node)?;
    new_test::try_on_parent(case, suspect)?;

    let effort = Effort::of(case, suspect);
    let parents = boundary::confirm(case, suspect, node, effort.repeats)?;
    new_test::check_parents_ran(case, node, &parents)?;
    let revert = revert::test(case, suspect)?;
    // The revert is a commit of its own, so one that passes has done this check for its parent.
    if parents.len() > 1 || revert != Some(Revert::Fixes) || !revert::is_run(case, suspect) {
        overlays::check_not_bypassed(case, suspect, &parents)?;
    }
    if case.plan.proves_cause() && revert != Some(Revert::Fixes) {
        boundary::make_up_for_revert(case, &parents, effort.repeats)?;
        // The suspect's own failure is not today's, so a fix is most likely before that one begins.
        if let Some(change) =
            change.filter(|change| case.plan.buys_checks && change.is_other_failure(case))
        {
            let until = case
                .range
                .node(change.first_like_bad_end.commit())
                .unwrap_or(case.scope.tip);
            revert::look_between(
                case,
                suspect,
                [node, until],
                effort::PROBES_BEFORE_OTHER_FAILURE,
            )?;
        }
        revert::look_between(case, suspect, [node, case.scope.tip], effort.probes_between)?;
    }
    facts
        .warnings
        .extend(overlays::rule_out(case, suspect, &parents)?);
    check_sparse_checkout(case, suspect, &parents[0])?;
    isolation::check_code_runs(case, suspect)?;
    Ok(Culprit {
        own: basis(case, commit, Side::New)?,
        parent: (parents[0].clone(), basis(case, &parents[0], Side::Old)?),
        revert,
        exposed_by: new_test::exposed_by(case, commit),
        facts,
    })
}

fn basis(case: &Case, commit: &CommitId, side: Side) -> Check<Basis> {
    match boundary::runs(case, commit).rfind(|run| case.side(run) == Some(side)) {
        Some(run) => Ok(Basis::Seen(run.id)),
        None if case.plan.confirmations == 0 => Ok(Basis::Presumed),
        None => stuck(case, Reason::HiddenByUntestable),
    }
}

fn older_than<T>(case: &Case, suspect: &Suspect, base: ObservationId) -> Check<T> {
    let base = case.log.get(base);
    fresh::retest(&mut Replay::new(case, suspect), base.commit(), Side::Old)?;
    Err(Proof::Stuck(NoAnswer {
        reason: Reason::BadMergeBase(base.id),
        candidates: Vec::new(),
    }))
}

fn wrong_end<T>(case: &Case, suspect: &Suspect, end: ObservationId) -> Check<T> {
    let end = case.log.get(end);
    let may_be_stale = matches!(
        case.finding(end),
        Finding::Pass | Finding::Fail(_) | Finding::Untestable(Obstacle::Build)
    );
    let side = if *end.commit() == case.range.ends.new {
        Side::New
    } else {
        Side::Old
    };
    let mut replay = Replay::new(case, suspect);
    match case.judge().believes_one_run() {
        true if may_be_stale => fresh::retest(&mut replay, end.commit(), side)?,
        true => overlays::retest(&mut replay, end.commit(), side)?,
        false => {}
    }
    match (end.purpose, case.verdict(end), &end.outcome) {
        (Purpose::GoodEnd, Verdict::Bad, _) => overlays::test_without_edits(&mut replay)?,
        // The two ends may differ in what they print.
        (Purpose::BadEnd, Verdict::Good, StepOutcome::Tested { output, .. })
            if !output.digest.lines.is_empty()
                && !output.framework.ran_tests
                && case.plan.compares_failures() =>
        {
            let good = case.ends(Verdict::Good).first();
            if let Some(good) = good
                .filter(|good| case.latest(good).is_none() && !case.range.skipped.contains(*good))
            {
                replay.run(case.request(good, Purpose::GoodEnd))?;
            }
        }
        _ => {}
    }
    stuck_anywhere(case, Reason::BadEndpoint(end.id))
}

/// A measurement can change in several steps, or in none.
fn share_of_change(case: &Case, suspect: &Commit) -> Check<Option<Warning>> {
    let share = case.estimate.and_then(|estimate| estimate.share());
    let Some((share, rest)) = share.filter(|(share, _)| share.value < 0.75 && share.high < 1.0)
    else {
        return Ok(None);
    };
    let commit = suspect.sha.clone();
    if share.value < 0.25 && share.high < 0.6 {
        return stuck_anywhere(
            case,
            Reason::GradualChange {
                suspect: commit,
                share: share.value,
            },
        );
    }
    Ok(Some(Warning::PartialChange {
        culprit: commit,
        share: share.value,
        older: suspect
            .parents
            .first()
            .filter(|_| rest == Side::Old)
            .cloned(),
    }))
}

/// A commit that moves code out of a sparse checkout fails there, and only there. So a suspect
/// that adds files outside it is tested with every file.
fn check_sparse_checkout(case: &Case, suspect: &Suspect, parent: &CommitId) -> Check {
    let Facts {
        commit,
        hidden_files,
        ..
    } = &suspect.facts;
    if hidden_files.is_empty() {
        return Ok(());
    }
    let mut replay = Replay::new(case, suspect);
    for (tested, side) in [(parent, Side::Old), (&commit.sha, Side::New)] {
        let request = case
            .request(tested, Purpose::Control)
            .at(Location::Full, Build::Reuse);
        if replay.test(request)?.side != Some(side) {
            let reason = Reason::SparseCheckout {
                suspect: Box::new(commit.clone()),
                hidden: hidden_files.clone(),
            };
            return stuck_anywhere(case, reason);
        }
    }
    Ok(())
}

/// The side of `commit`, from the runs that the log has of it or else from new ones.
fn side_of(case: &Case, commit: &CommitId) -> Check<Option<Side>> {
    let trial = Trial::reusing(case.request(commit, Purpose::Verify));
    match trial.result(case) {
        Some(tested) => Ok(tested.side),
        None => Err(Proof::Need(vec![trial.request])),
    }
}

/// The side on which the test passes.
fn good_side(case: &Case) -> Side {
    case.plan.direction.bad_side().other()
}

fn only(case: &Case, node: Node) -> Nodes {
    let mut nodes = case.range.graph.none();
    nodes.insert(node);
    nodes
}
