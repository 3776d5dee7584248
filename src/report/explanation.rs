//! Sentences for what `--explain` has found.

use super::format::{self, shell_word};
use super::summary::SearchSummary;
use crate::core::proof::Culprit;
use crate::core::{Direction, Explanation, MergeFault, PackageChange, Plan, Revert, Smallest};
use crate::ecosystem::{dependencies, lockfile};

pub fn sentences(
    search: &SearchSummary,
    culprit: &Culprit,
    explanation: &Explanation,
) -> Vec<String> {
    let second_cause = explanation
        .revert
        .iter()
        .filter(|check| check.outcome == Revert::StillBad)
        .map(|check| {
            format!(
                "To find the second cause, search again with: {} {} --patch {}",
                if search.case.plan.direction == Direction::Fix {
                    "--bad"
                } else {
                    "--good"
                },
                culprit.commit().sha.short(),
                shell_word(check.file.display())
            )
        });
    let inner = explanation
        .inner
        .iter()
        .map(|inner| match &inner.submodule {
            Some(path) => format!("In the submodule {path}, the cause is {}.", inner.commit),
            None => format!("In the merged branch, the cause is {}.", inner.commit),
        });
    let merge = explanation.merge_fault.iter().map(|fault| match fault {
        MergeFault::Interaction(pair) => {
            format!("The bug appears only when {} and {} are combined.", pair[0], pair[1])
        }
        MergeFault::Resolution => "The merge's own conflict resolution is at fault: an automatic merge of its parents does not have the bug."
            .into(),
    });
    let plan = &search.case.plan;
    second_cause
        .chain(inner)
        .chain(merge)
        .chain(
            explanation
                .smallest
                .iter()
                .flat_map(|found| smallest(plan, found)),
        )
        .collect()
}

fn smallest(plan: &Plan, smallest: &Smallest) -> Vec<String> {
    let verb = if smallest.is_minimal || smallest.packages.len() == 1 {
        "is"
    } else {
        "may be"
    };
    let mut lines: Vec<_> = smallest
        .packages
        .iter()
        .take(10)
        .map(|package| format!("The cause {verb} in {}: {}", package.file, upgrade(package)))
        .collect();
    lines.push(format!(
        "Without {}, the culprit is {}. That part applies to {}, and is saved in {}",
        match smallest.packages.len() {
            0 => format::count(smallest.hunks.len(), "hunk"),
            count => format::count(count, "changed package"),
        },
        plan.terms.old,
        smallest.base.short(),
        smallest.file.display()
    ));
    if !smallest.is_minimal {
        lines.push("A smaller part may be enough, but none could be shown to be.".to_owned());
    }
    lines
}

fn upgrade(package: &PackageChange) -> String {
    let [from, to] =
        [&package.from, &package.to].map(|version| version.as_deref().unwrap_or("none"));
    if from == to {
        format!(
            "{} {to}, whose source or requirements changed",
            package.name
        )
    } else {
        format!("{} {from} → {to}", package.name)
    }
}

/// If the cause is the upgrade of one package, returns a sentence and a command for finding the
/// release of that package that has the bug.
pub fn next_search(plan: &Plan, explanation: &Explanation) -> Option<[String; 2]> {
    let [
        PackageChange {
            name,
            from: Some(from),
            to: Some(to),
            file,
        },
    ] = &explanation.smallest.as_ref()?.packages[..]
    else {
        return None;
    };
    let [from, to] = [from, to].map(|versions| versions.rsplit(", ").next().unwrap_or_default());
    let tool = lockfile::format_of(file)?.tool;
    let list = tool.list_releases(name);
    let install = tool.install(name, r#""$BISECT_VALUE""#);
    let prefix = tool.command_prefix();
    let steps = &plan.steps;
    let builds = steps
        .build
        .iter()
        .filter(|script| !dependencies::is_install_command(script));
    let builds = std::iter::once(&install)
        .chain(builds)
        .map(|script| ("build", script));
    let others = [
        ("setup", steps.setup.as_ref()),
        ("cmd", Some(&steps.test)),
        ("teardown", steps.teardown.as_ref()),
    ];
    let scripts = builds.chain(
        others
            .into_iter()
            .filter_map(|(flag, script)| Some((flag, script?))),
    );
    let flags: String = scripts
        .map(|(flag, script)| format!(" --{flag} {}", shell_word(script)))
        .collect();
    let sentence = format!(
        "To find the release, add those in between to this list (see `{list}`). It leaves one of \
         them installed."
    );
    // A package that comes from git has commits to search, not releases.
    (from != to && ![from, to].iter().any(|release| release.ends_with(')'))).then(|| {
        [
            sentence,
            format!(
                "{prefix}bisect-driver --values {}{flags}",
                shell_word(format!("{from},{to}"))
            ),
        ]
    })
}

/// The first `most` lines of the patch. Returns `None` if the cause is shown as package changes.
pub fn patch(explanation: &Explanation, most: usize) -> Option<String> {
    let smallest = explanation
        .smallest
        .as_ref()
        .filter(|smallest| smallest.packages.is_empty())?;
    let lines: Vec<_> = smallest
        .patch
        .lines()
        .map(|line| crate::sys::text::shortened(line, 300))
        .collect();
    let more = (lines.len() > most).then(|| format!("… and {} more lines", lines.len() - most));
    Some(Vec::from_iter(lines.into_iter().take(most).chain(more)).join("\n"))
}
