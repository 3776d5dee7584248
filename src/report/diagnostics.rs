//! Words for each refusal and failure: what happened, and what to type next.

use super::format;
use crate::core::{Carry, Diagnostic, Direction, Message, MissingRevision};
use crate::probe;
use crate::sys::text;

pub const UNSHALLOW: &str = "type `git fetch --unshallow --tags`";
const OWN_ENVIRONMENT: &str = "give each worktree an environment of its own, as `uv run` does, or \
    search in your own tree, without --worktree and --jobs";
const PATCH_HINT: &str =
    "name a file that `git diff --output=FILE` wrote, with paths from the root of the repository";

pub fn describe(diagnostic: &Diagnostic) -> Message {
    let say = |message: &str, hint: &str| Message {
        code: diagnostic.code(),
        message: message.to_owned(),
        hint: hint.to_owned(),
    };
    match diagnostic {
        Diagnostic::Worded(message) => message.clone(),
        Diagnostic::MissingTool(tool) => say(
            &format!("{tool} is not on PATH"),
            &format!("install {tool}, or add it to PATH"),
        ),
        Diagnostic::OldGit { found, needed } => say(
            &format!("git {}.{} is too old", found.0, found.1),
            &format!("install git {}.{} or later", needed.0, needed.1),
        ),
        Diagnostic::NotARepository { dir, cause } => say(
            &format!(
                "{} is not in a git working \
            tree or bare repository: {cause}",
                dir.display()
            ),
            "go to the repository first, or name it with --dir DIR",
        ),
        Diagnostic::Locked { root, owner_file } => say(
            &format!("another bisect-driver is running in {}", root.display()),
            &match owner_file {
                None => "wait for it to end, or stop it with Ctrl-C".to_owned(),
                Some(file) => format!(
                    "wait for it to end; if the process named in {} is gone, delete that \
    file",
                    file.display()
                ),
            },
        ),
        Diagnostic::ResultLost { cause } => say(
            &format!("cannot write the result to stdout: {cause}"),
            "send it elsewhere; after a search, `bisect-driver --resume` prints it again",
        ),
        Diagnostic::Unrestored => say(
            "the last run was killed before it restored the repository",
            "`bisect-driver --restore` puts it back, and `bisect-driver --resume` goes on with \
             the search",
        ),
        Diagnostic::OpenBisect => say(
            "a git bisect is already open here",
            "finish it, or end it with `git bisect reset`",
        ),
        Diagnostic::OperationInProgress { command } => say(
            &format!("a git {command} is in progress"),
            &format!(
                "finish it with `git {command} --continue`, or give it up with `git {command} \
                 --abort`"
            ),
        ),
        Diagnostic::DirtyTree { paths } => say(
            &format!(
                "the working tree has changes that a checkout could \
                destroy:{}",
                text::listing(paths)
            ),
            "add --carry PATH for those that the test needs, or --worktree to search\n      \
             elsewhere, or put them away with `git stash --include-untracked`",
        ),
        Diagnostic::NothingToResume => say(
            "there is no run to resume here",
            "start a search with --cmd CMD",
        ),
        Diagnostic::DamagedJournal { file, line, cause } => say(
            &format!("{}, line {line}: {cause}", file.display()),
            "leave out --resume to start afresh",
        ),
        Diagnostic::NewerJournal {
            file,
            line,
            version,
        } => say(
            &format!(
                "{}, line {line}: format \
            version {version} needs a newer \
            bisect-driver",
                file.display()
            ),
            "leave out --resume to start afresh",
        ),
        Diagnostic::BadRevision { revision, cause } => say(
            &format!("{revision:?} does not name a commit"),
            &match cause {
                Some(MissingRevision::IsPath) => format!(
                    "to look first at that path, end the line with: -- {}",
                    format::shell_word(revision)
                ),
                Some(MissingRevision::OnRemote(name)) => format!(
                    "only a remote has that branch; name it {}",
                    format::shell_word(name)
                ),
                Some(MissingRevision::Shallow) => format!("this clone is shallow; {UNSHALLOW}"),
                None => "check the name with `git log --oneline --all`; `git fetch --tags` brings \
                    missing tags, \
    and a date is written 2026-03-01 or '2 weeks ago'"
                    .into(),
            },
        ),
        Diagnostic::DateTooEarly {
            date,
            first,
            is_shallow,
        } => say(
            &format!("there is no commit by {date}; the first is of {first}"),
            if *is_shallow {
                UNSHALLOW
            } else {
                "give a later date"
            },
        ),
        Diagnostic::ShallowHistory { oldest } => say(
            &format!(
                "this clone is shallow: the history \
            before {} is missing",
                oldest.short()
            ),
            UNSHALLOW,
        ),
        Diagnostic::SameEnds(commit) => say(
            &format!(
                "the good and the bad commit are the same, \
            {}",
                commit.short()
            ),
            "give --good a commit where the test passes, and --bad one \
            where it fails",
        ),
        Diagnostic::SwappedEnds(Direction::Fix) => say(
            "the good commit is older than the bad \
            one",
            "leave out --find-fix to find what broke the test",
        ),
        Diagnostic::SwappedEnds(Direction::Breakage) => say(
            "the good commit is newer than the \
            bad one",
            "swap --good and --bad, or add --find-fix to find the commit that fixed the \
            test",
        ),
        Diagnostic::UnrelatedEnds => say(
            "the good and the bad commit share no history",
            "choose endpoints from one history; `git log --first-parent` shows the older commits \
             of this one",
        ),
        Diagnostic::NoMatchingPaths(paths) => say(
            &format!(
                "no commit in the range touches these \
            paths:{}",
                text::listing(paths)
            ),
            "check the paths after --, or leave them out",
        ),
        Diagnostic::NothingToCarry(Carry {
            revision: None,
            path,
        }) => say(
            &format!("--carry finds nothing to carry at ./{path}"),
            "name a file or directory that is in the working tree now, below its root, or another \
             commit's as \
 REV:PATH",
        ),
        Diagnostic::NothingToCarry(Carry {
            revision: Some(revision),
            path,
        }) => say(
            &format!("--carry finds nothing to carry at ./{path} in {revision}"),
            &format!(
                "`git ls-tree -r {}` lists its files",
                format::shell_word(revision)
            ),
        ),
        Diagnostic::Quit => say(
            "stopped with no answer given",
            "`bisect-driver --resume` goes on from here",
        ),
        Diagnostic::UnknownInstallFile(path) => say(
            &format!(
                "neither end of the range has \
            ./{path}"
            ),
            "check the path after --install-when",
        ),
        Diagnostic::EditableInstall { file } => say(
            &format!(
                "an editable install leads Python into your own tree, and cannot be pointed at a \
                 worktree: {}",
                file.display()
            ),
            OWN_ENVIRONMENT,
        ),
        Diagnostic::SharedEnvironment { site } => say(
            &format!(
                "a command has installed its \
            worktree into {}, which all the jobs share",
                site.display()
            ),
            OWN_ENVIRONMENT,
        ),
        Diagnostic::LinkIntoMainTree { link, target } => say(
            &format!(
                "{} is a link to ./{target} in your own tree, so a worktree would test \
                that",
                link.display()
            ),
            "give each worktree its own dependencies with --install CMD, or search in your own \
             tree, without --worktree and --jobs",
        ),
        Diagnostic::EmptyReplacement(path) => say(
            &format!(
                "the replacement in {} has an empty \
            `old`",
                path.display()
            ),
            "give `old` the text to look for",
        ),
        Diagnostic::BadPatch { file, cause } => say(
            &format!("cannot use the patch {}: {cause}", file.display()),
            PATCH_HINT,
        ),
        Diagnostic::PatchOutsideTree { file, path } => say(
            &format!(
                "cannot use the patch {}: \
            {path} is outside the tree",
                file.display()
            ),
            PATCH_HINT,
        ),
        Diagnostic::Preflight { cause } => say(cause, "mend the cause above, then try again"),
        Diagnostic::LauncherFailed {
            termination,
            commit,
            log,
        } => {
            let output = format::quoted_output(&probe::excerpt(log, 10));
            say(
                format!(
                    "the launcher ended ({termination}) before {} was \
                    tested\n{output}",
                    commit.short()
                )
                .trim_end(),
                "it must run its arguments and wait for them, where the repository and \
                 --worktree-dir have the same paths; then type `bisect-driver --resume`",
            )
        }
        Diagnostic::Failed { cause } => say(
            cause,
            "mend the cause above, then type `bisect-driver --resume`",
        ),
        Diagnostic::NotRestored { cause, start, dir } => say(
            &format!("THE REPOSITORY WAS NOT RESTORED: {cause}"),
            &format!(
                "mend the cause and type `bisect-driver --restore`. To go back by hand:\n  \
                 git bisect reset HEAD\n  git checkout {}\n\
                 Then take any files of yours out of {}, and remove it",
                start.as_ref().map_or("BRANCH".into(), format::shell_word),
                dir.display()
            ),
        ),
        Diagnostic::Interrupted => say(
            "stopped by a signal",
            "`bisect-driver --resume` goes on from here",
        ),
    }
}
