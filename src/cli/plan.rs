//! Checks the options against each other, and fills in every default.

use std::path::{Path, PathBuf};

use super::{Options, exclusions, method, steps, usage};
use crate::core::{
    Carry, Diagnostic, Direction, Edit, Ends, FixupSpec, Install, OldEnd, PathSet, Place, Plan,
    Terms, TreePath, Uncommitted,
};
use crate::ecosystem::junit;
use crate::git::Git;
use crate::guard::Project;
use crate::sys::files;

const MOST_JOBS: usize = 256;

/// Builds the plan from `options`, whose paths must already be anchored. The commands run in
/// `start_dir`, unless the options name a directory.
pub fn plan(options: &Options, project: &Project, start_dir: TreePath) -> Result<Plan, Diagnostic> {
    let root = project.root();
    exclusions::check(options)?;
    let directory = options
        .dir
        .as_deref()
        .map_or(start_dir, TreePath::from_relative);
    let values = super::values::values(options, &directory.under(root))?;
    let ends = match &values[..] {
        [first, .., last] => Ends {
            old: OldEnd::Known(vec![first.to_string()]),
            new: last.to_string(),
        },
        _ => ends(options)?,
    };
    let terms = terms(options)?;
    let jobs = options.jobs.map_or(1, usize::from);
    if jobs > MOST_JOBS {
        return Err(usage(
            format!("--jobs takes at most {MOST_JOBS}"),
            "use fewer; 7 jobs already cut the time to about a third",
        ));
    }
    let steps = steps::steps(options)?;
    let place = match project.git().filter(|_| values.is_empty()) {
        Some(git) => place(options, git, jobs)?,
        None => Place::NoCheckout { is_implied: true },
    };
    let method = method::method(options)?;
    let fixups = fixups(options);

    let unreachable = matches!(place, Place::Worktrees { .. })
        .then(|| super::paths::beside_the_tree(&steps, root, &directory))
        .flatten();
    let carried: Vec<_> = options.carry.iter().map(|path| carry(path, root)).collect();
    Ok(Plan {
        direction: if options.find_fix {
            Direction::Fix
        } else {
            Direction::Breakage
        },
        values,
        ends,
        trusts_ends: options.trust_endpoints || options.ask,
        first_parent: options.first_parent,
        pathspecs: options.paths.clone(),
        clues: (!options.no_clues && (!options.ask || !options.clue.is_empty()))
            .then(|| options.clue.clone()),
        skip: options.skip.clone(),
        prefer: options.prefer.clone(),
        preferred: Vec::new(),
        terms,
        install: install(options)?,
        steps,
        directory,
        unreachable,
        reports: reports(options, jobs)?,
        inputs: inputs(options, &fixups, &carried, root),
        carried,
        uncommitted: options.dirty.then(Uncommitted::default),
        runs_hook: !options.no_hooks,
        marks: options.marks.clone(),
        open_question: None,
        tries_repairs: !options.no_repair,
        place,
        jobs,
        launcher: options.launcher.clone(),
        outputs: outputs(options, root),
        fixups,
        method,
        confidence: method::confidence(options)?,
        confirmations: options.confirm.unwrap_or(if options.ask { 0 } else { 2 }),
        buys_checks: options.confirm.is_none() && !options.ask,
        is_incremental: options.incremental,
        is_exhaustive: options.exhaustive,
        max_runs: options
            .max_runs
            .map(usize::from)
            .or(method::default_max_runs(method)),
        max_time: options.max_time.map(|time| time.0),
        explains: options.explain,
        is_verbose: options.verbose,
    })
}

fn install(options: &Options) -> Result<Option<Install>, Diagnostic> {
    if options.install.is_none() && !options.install_when.is_empty() {
        return Err(usage(
            "--install-when has no effect without --install",
            "add --install CMD, the command that installs the project's dependencies",
        ));
    }
    let when = options
        .install_when
        .iter()
        .map(|path| TreePath::from_relative(path))
        .collect();
    Ok(options
        .install
        .clone()
        .map(|script| Install { script, when }))
}

/// Returns the fixups in the order in which they are applied.
fn fixups(options: &Options) -> Vec<FixupSpec> {
    let picks = options.pick.iter().cloned().map(Edit::Pick);
    let patches = options.patch.iter().cloned().map(Edit::Patch);
    let flags = picks
        .chain(patches)
        .map(|edit| FixupSpec { edit, when: None });
    options.fixup.iter().cloned().chain(flags).collect()
}

fn carry(typed: &Path, root: &Path) -> Carry {
    let (revision, path) = super::paths::split_revision(typed, root);
    Carry {
        revision: revision.map(str::to_owned),
        path: TreePath::from_relative(path),
    }
}

fn reports(options: &Options, jobs: usize) -> Result<Vec<PathBuf>, Diagnostic> {
    match options
        .junit
        .iter()
        .find(|report| jobs > 1 && report.is_absolute())
    {
        Some(shared) => Err(usage(
            format!("all the jobs would write {}", shared.display()),
            "have the report written inside the repository's tree",
        )),
        None => Ok(options.junit.clone()),
    }
}

fn inputs(options: &Options, fixups: &[FixupSpec], carried: &[Carry], root: &Path) -> PathSet {
    // JUnit reports that the last run left behind must not make the tree count as dirty.
    let reports = junit::find_reports(root, &options.junit);
    let patches = fixups.iter().filter_map(|fixup| {
        if let Edit::Patch(file) = &fixup.edit {
            Some(file)
        } else {
            None
        }
    });
    let lists: Vec<_> = options
        .prefer
        .iter()
        .filter_map(|list| list.strip_prefix('@').map(PathBuf::from))
        .collect();
    let read = patches
        .chain(&lists)
        .chain(&options.recipe)
        .chain(&reports)
        .filter_map(|file| TreePath::within(root, &files::real_path(file)));
    carried
        .iter()
        .filter(|carry| carry.revision.is_none())
        .map(|carry| carry.path.clone())
        .chain(read)
        .collect()
}

fn outputs(options: &Options, root: &Path) -> PathSet {
    let reports = options.report.iter().map(|file| files::real_path(file));
    let written = reports.flat_map(|file| [files::temporary_twin(&file), file]);
    written
        .filter_map(|file| TreePath::within(root, &file))
        .collect()
}

fn ends(options: &Options) -> Result<Ends<String>, Diagnostic> {
    let or_head = |revision: Option<&String>| revision.map_or("HEAD", String::as_str).to_owned();
    match (options.find_fix, &options.good[..], &options.bad) {
        (false, good, bad) if options.find_good || good.is_empty() => Ok(Ends {
            old: OldEnd::Sought,
            new: or_head(bad.as_ref()),
        }),
        (true, ..) if options.find_good => Err(usage(
            "--find-good cannot be used with --find-fix, which starts from a commit that passes",
            "leave out --find-good",
        )),
        (false, good, bad) => Ok(Ends {
            old: OldEnd::Known(good.to_vec()),
            new: or_head(bad.as_ref()),
        }),
        (true, _, None) => Err(usage(
            "--find-fix needs the older commit, where the test fails",
            "add --bad REV",
        )),
        (true, [] | [_], Some(bad)) => Ok(Ends {
            old: OldEnd::Known(vec![bad.clone()]),
            new: or_head(options.good.first()),
        }),
        (true, ..) => Err(usage(
            "--find-fix takes one good commit",
            "give --good once, or leave it out to use HEAD",
        )),
    }
}

fn terms(options: &Options) -> Result<Terms, Diagnostic> {
    const TAKEN: [&str; 11] = [
        "help",
        "start",
        "skip",
        "next",
        "reset",
        "visualize",
        "view",
        "replay",
        "log",
        "run",
        "terms",
    ];
    let defaults = if options.find_fix {
        ("broken", "fixed")
    } else {
        ("good", "bad")
    };
    let old = options.term_old.as_deref().unwrap_or(defaults.0);
    let new = options.term_new.as_deref().unwrap_or(defaults.1);
    // Git also forbids using `good`, `old`, `bad` or `new` for the opposite side.
    for (term, opposite, other) in [(old, ["bad", "new"], new), (new, ["good", "old"], old)] {
        let is_word = term.starts_with(char::is_alphanumeric)
            && term
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c));
        let clashes =
            term == other || term.starts_with(&format!("{other}-")) || term.starts_with("skip-");
        if !is_word || clashes || TAKEN.contains(&term) || opposite.contains(&term) {
            let message = format!("git bisect cannot use {term:?} as this term");
            return Err(usage(
                message,
                "choose two different plain words, such as --term-old fast --term-new slow",
            ));
        }
    }
    Ok(Terms {
        old: old.to_owned(),
        new: new.to_owned(),
    })
}

fn place(options: &Options, git: &Git, jobs: usize) -> Result<Place, Diagnostic> {
    let wants_worktrees =
        jobs > 1 || options.worktree || options.worktree_dir.is_some() || options.clean;
    if options.no_checkout || git.bare && !wants_worktrees && !exclusions::need_a_checkout(options)
    {
        return Ok(Place::NoCheckout {
            is_implied: !options.no_checkout,
        });
    } else if !git.bare && !wants_worktrees {
        return Ok(Place::UsersTree);
    }
    let parent = files::real_path(
        &options
            .worktree_dir
            .clone()
            .unwrap_or_else(std::env::temp_dir),
    );
    if parent.starts_with(&git.root) {
        let message = format!(
            "{} is inside the repository, where a build could find your own files",
            parent.display()
        );
        return Err(usage(
            message,
            "name a directory outside it with --worktree-dir PARENT",
        ));
    }
    if !parent
        .ancestors()
        .find(|dir| dir.exists())
        .is_some_and(|dir| dir.is_dir())
    {
        return Err(usage(
            format!("{} cannot be a directory", parent.display()),
            "name another with --worktree-dir PARENT",
        ));
    }
    Ok(Place::Worktrees {
        parent,
        pristine: options.clean,
    })
}
