//! Words for each warning.

use super::format::few;
use super::observations::{commit_name, explained, layers, name, reason};
use super::summary::WordedWarning;
use super::{format, reasons};
use crate::core::search::Side;
use crate::core::{Case, Location, Staleness, Warning};
use crate::guard::tree::SUFFIX;
use crate::sys::text;

/// Writes the message for a warning. If the message needs `case` and that is `None`, the warning's
/// code is used as the message.
pub fn describe(warning: &Warning, case: Option<&Case>) -> WordedWarning {
    let code = warning.code();
    let message = words(warning, case).unwrap_or_else(|| format::name_of(code));
    WordedWarning { code, message }
}

fn words(warning: &Warning, case: Option<&Case>) -> Option<String> {
    const GO_ON: &str = "type `bisect-driver --resume` to continue --explain";
    Some(match warning {
        Warning::UntestableMergeBase { observation } => {
            format!(
                "the merge base {} cannot be tested, so the change may be older than it",
                name(case?.log.get(*observation))
            )
        }
        Warning::DifferentFailure {
            observation,
            bad_end,
        } => {
            let odd = case?.log.get(*observation);
            format!(
                "{} fails differently from the bad commit, and is not blamed\n  this commit: {}\n  bad commit:  {}",
                name(odd),
                reason(case?, odd),
                reason(case?, case?.log.get(*bad_end))
            )
        }
        Warning::FailureChanged {
            culprit,
            later,
            untestable,
        } => {
            let doubt = match untestable {
                0 => String::new(),
                count => format!(
                    "\nThe first failure may have been fixed in one of {} that cannot be tested. Today's cause would then be among those",
                    format::count(*count, "commit")
                ),
            };
            let case = case?;
            let [first, later] = [culprit, later].map(|id| case.log.get(*id));
            format!(
                "the culprit fails in another way than the bad commit, and no commit in between was \
                 seen to pass\n  from {} on: {}\n  from {} on: {}{doubt}",
                name(first),
                reason(case, first),
                name(later),
                reason(case, later)
            )
        }
        Warning::NewTest { culprit } => format!(
            "{} adds or changes the failing test, and no older commit passed that test when it was copied in. The test may never have passed, or may need code that older commits lack",
            commit_name(case?, culprit)
        ),
        Warning::MoreFailures { tests } => format!(
            "the culprit does not explain these failures of the bad commit:{}\n--junit REPORT finds a culprit for each",
            text::listing(tests)
        ),
        Warning::ChangeUndone { suspect, later } => format!(
            "{} made the same change in behaviour, but a later commit undid it, as {} shows; the search continues from there",
            commit_name(case?, suspect),
            commit_name(case?, later)
        ),
        Warning::Outage {
            observation,
            dropped,
            test: Some(test),
        } => format!(
            "{test} failed on {} for a reason outside the commit; discarding {}",
            name(case?.log.get(*observation)),
            format::count(*dropped, "result")
        ),
        Warning::Outage {
            observation,
            dropped,
            test: None,
        } => {
            let failed = case?.log.get(*observation);
            format!(
                "{} failed ({}) for a reason outside the commit; discarding {}",
                name(failed),
                reason(case?, failed),
                format::count(*dropped, "result")
            )
        }
        Warning::BranchSetAside { first, parent } => {
            let parent = case?.log.get(*parent);
            format!(
                "{} builds on {}, which is {} already, so that branch is left out of the search",
                commit_name(case?, first),
                name(parent),
                format::name_of(case?.verdict(parent))
            )
        }
        Warning::SameTree { culprit } => format!(
            "{} changes no file, so the test must depend on the commit's hash, date, message or tags",
            commit_name(case?, culprit)
        ),
        Warning::HeadMoved => {
            "HEAD moved to another commit while a command ran, so that run does not count; if you \
                did not check anything out, one of the commands did".to_owned()
        }
        Warning::ImportedHistory { root } => format!(
            "the root commit {} has no parent to compare with; the history that came with it is left out of the search",
            root.short()
        ),
        Warning::FixupUnused { fixup } => {
            format!("{fixup} changed none of the commits that were tested")
        }
        Warning::FixupNotRuledOut {
            suspect,
            layers: differing,
        } => reasons::not_comparable(&name(case?.log.get(*suspect)), &layers(differing)),
        Warning::StaleBuild { culprit } => {
            let stale = case?.log.stale_output.as_ref()?;
            let name = |commit| Some(commit_name(case?, commit));
            let how = match stale.location {
                Location::WithBackups => "built on your own files as they were at the start",
                _ => "built from nothing",
            };
            let led = match (
                stale.suspect.as_ref().and_then(name),
                culprit.as_ref().and_then(name),
            ) {
                (Some(old), Some(new)) if old != new => format!(
                    "the search first stopped at {old}, but with each commit {how} it leads to {new}"
                ),
                (Some(old), _) => format!(
                    "the result at {old} depended on earlier builds, so each commit was {how}"
                ),
                (None, _) => {
                    format!("a result depended on earlier builds, so each commit was {how}")
                }
            };
            match &stale.paths[..] {
                [] => led,
                paths => format!(
                    "{led}. The difference comes from the output or the settings in {}",
                    few(paths)
                ),
            }
        }
        Warning::NoFreshBuild => "the good and the bad commit behave differently in a temporary worktree than in your tree, so stale build output \
                could not be ruled out; add --incremental to skip this check"
            .to_owned(),
        Warning::IgnoredChanged {
            paths,
            without_backup,
            script,
        } => {
            let mut message = format!(
                "these ignored paths changed during the search: {}. If they are build output, build again.",
                few(paths)
            );
            if let Some(script) = script {
                let [script, path] = [script.display().to_string(), paths.first()?.to_string()];
                let command = shlex::try_join(["sh", &script, &path]).ok()?;
                message += &format!(" To bring the old content of a path back, type\n  {command}");
            }
            if *without_backup > 0 {
                message += &format!(
                    "\nThere was no room for a copy of {}.",
                    format::count(*without_backup, "file")
                );
            }
            message
        }
        Warning::IgnoredPutBack { paths } => format!(
            "these ignored paths were deleted during the search, and have been put back: {}",
            few(paths)
        ),
        Warning::OutputOutdated { example, more } => format!(
            "your build output ({example}{}) was built from another commit, so build again",
            if *more > 0 {
                format!(" and {more} more")
            } else {
                String::new()
            }
        ),
        Warning::DependenciesDeleted { paths } => format!(
            "these dependency directories were deleted during the search, so install them again: {}",
            few(paths)
        ),
        Warning::IgnoredFilesChanged { paths, copies } => {
            let copies = copies
                .as_ref()
                .map(|dir| format!(". Their backups are in\n  {}", dir.display()));
            format!(
                "the commands wrote or deleted these ignored paths: {}{}",
                few(paths),
                copies.unwrap_or_default()
            )
        }
        Warning::DependenciesDiffer { files } => format!(
            "the culprit was tested with the dependencies \
    that you have installed, but these files differ there:{}\nTo test each commit with its own, \
    search again with --install CMD",
            text::listing(files)
        ),
        Warning::InstallFailed { script, log } => format!(
            "your dependencies may still be an old \
    commit's; type `{script}`. That command failed at the end of the search; see {}",
            log.display()
        ),
        Warning::SharedEnvironment { site } => format!(
            "a command installed a temporary worktree into {}. \
    What pointed at the worktree now points at your tree, but other files there come from an old commit; install your project there again",
            site.display()
        ),
        Warning::LauncherRetried => "the launcher failed; trying again".to_owned(),
        Warning::LauncherCopies => "the launcher started several copies of a probe, and all but \
            one stood idle; give srun or mpirun -n1"
            .to_owned(),
        Warning::PartialChange {
            culprit,
            share,
            older,
        } => {
            let partial = reasons::partial_change(&commit_name(case?, culprit), *share);
            let (side, end) = older
                .as_ref()
                .map_or((Side::Old, culprit), |parent| (Side::New, parent));
            let flag = format::name_of(case?.plan.direction.verdict(side));
            match case?.plan.searches_values() {
                true => format!("{partial}; search before and after it for the rest"),
                false => format!(
                    "{partial}; to find the rest, type\n  bisect-driver --resume --{flag} {}",
                    end.short()
                ),
            }
        }
        Warning::TimedInParallel => {
            "runs that are timed side by side disturb each other; leave out --jobs".to_owned()
        }
        Warning::ExplanationLimited { limit } => {
            format!("{}; {GO_ON}", reasons::stopped_at(*limit))
        }
        Warning::ExplanationRefuted => {
            format!(
                "the part that seemed to be the cause made no difference in new runs, so luck or \
                 a change in the machine has misled --explain; {GO_ON}"
            )
        }
        Warning::ExplanationUncut => {
            "--explain could not narrow the cause further, because none of \
            the remaining changes can be tested without the others"
                .to_owned()
        }
        Warning::ExplanationFailed { cause } => format!("{cause}; {GO_ON}"),
        Warning::NoInnerCulprit { old, new } => {
            format!(
                "no single commit in {}..{} could be shown to be the cause",
                old.short(),
                new.short()
            )
        }
        Warning::VerdictsDropped { because } => {
            format!(
                "{}, so the saved results are discarded and the search starts over",
                staleness(*because, case?)
            )
        }
        Warning::TeardownFailed { termination, line } => {
            format!("the teardown failed, {}", explained(termination, line))
        }
        Warning::TeardownStopped => "the teardown was stopped by a second signal".to_owned(),
        Warning::TeardownNotStarted { cause } => format!("the teardown failed, {cause}"),
        Warning::FilesKept { dir } => {
            format!(
                "files that appeared or changed during the run are kept, with {SUFFIX} after each \
                 name, in\n  {}",
                dir.display()
            )
        }
        Warning::FilesLeft { paths } => format!(
            "these files appeared during the run, and are still in your tree because they cannot be moved: {}",
            few(paths)
        ),
        Warning::WorktreeLeft { dir } => format!(
            "a temporary worktree holds files that cannot be removed; delete {}",
            dir.display()
        ),
        Warning::StashKept { name } => format!(
            "a stash was dropped during the run; to get its changes back, type\n  git stash apply {name}"
        ),
        Warning::CommitKept { name } => {
            format!("a commit was left without a branch during the run; it is kept as {name}")
        }
        Warning::BranchMoved { branch, tip } => {
            format!(
                "{branch} moved to {} during the run, and is checked out there",
                tip.short()
            )
        }
        Warning::ReportFailed { cause } => cause.clone(),
    })
}

pub fn staleness(because: Staleness, case: &Case) -> String {
    match because {
        Staleness::TestChanged => "the test has changed".to_owned(),
        Staleness::PatternsChanged => {
            "the patterns have changed, and the saved logs are too incomplete to match them again"
                .to_owned()
        }
        Staleness::AttemptsChanged => "--attempts or --min-passes has changed".to_owned(),
        Staleness::BuildChanged => "the build or its fixups have changed".to_owned(),
        Staleness::LimitsChanged => "the rules for timeouts and crashes have changed".to_owned(),
        Staleness::Contradiction => "the test contradicted itself".to_owned(),
        Staleness::NoChange => "the last search found no change".to_owned(),
        Staleness::VerdictChanged { observation, was } => {
            format!(
                "{} is no longer {}",
                name(case.log.get(observation)),
                format::name_of(was)
            )
        }
    }
}
