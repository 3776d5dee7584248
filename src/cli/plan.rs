//! Options that have been checked against each other, with every default filled in.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Edit, Options, Steps, noise};
use crate::files;
use crate::git::{Git, PathSet, TreePath};
use crate::overlay::Overlays;
use crate::probe::{Attempts, Verdict};
use crate::problem::{Code, Problem};
use crate::range::Ends;
use crate::search::Side;
use crate::search::noisy::{FLAKY_RUNS, METRIC_RUNS, Noise};

/// Which way the test's result changes with time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Breakage,
    Fix,
}

impl Direction {
    pub fn verdict(self, side: Side) -> Verdict {
        if (side == Side::Old) == (self == Self::Breakage) { Verdict::Good } else { Verdict::Bad }
    }

    pub fn side(self, verdict: Verdict) -> Option<Side> {
        [Side::Old, Side::New].into_iter().find(|&side| self.verdict(side) == verdict)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    UsersTree,
    Worktrees { parent: PathBuf },
    NoCheckout,
}

pub struct Plan {
    pub options: Options,
    pub direction: Direction,
    /// As typed.
    pub ends: Ends<String>,
    pub term_old: String,
    pub term_new: String,

    /// Where the commands run.
    pub directory: TreePath,
    pub steps: Steps,
    pub overlays: Arc<Overlays>,
    pub place: Place,
    pub jobs: usize,
    pub noise: Option<Noise>,
    pub confidence: f64,
    pub attempts: Attempts,
    pub confirm: usize,
}

const MOST_JOBS: usize = 256;

fn usage(message: impl Into<String>, hint: impl Into<String>) -> Problem {
    Code::Usage.because(message, hint)
}

impl Plan {
    /// The paths in `options` are anchored. The commands run in `standing`, unless the options name a directory.
    pub fn new(options: Options, git: &Git, standing: TreePath) -> Result<Self> {
        let direction = if options.find_fix { Direction::Fix } else { Direction::Breakage };
        let (old, new) = ends(&options)?;
        let (term_old, term_new) = terms(&options)?;
        let jobs = options.jobs.map_or(1, usize::from);
        if jobs > MOST_JOBS {
            return Err(usage(
                format!("--jobs takes at most {MOST_JOBS}"),
                "7 jobs already need a third of the rounds",
            )
            .into());
        }

        Ok(Self {
            direction,
            ends: Ends { old, new },
            term_old,
            term_new,
            directory: options.dir.as_deref().map_or(standing, TreePath::from_relative),
            steps: Steps::new(&options)?,
            place: place(&options, git, jobs)?,
            jobs,
            overlays: Overlays::read(git, &options)?.into(),
            noise: noise::noise(&options)?,
            confidence: noise::confidence(&options)?,
            attempts: noise::attempts(&options)?,
            confirm: options.confirm.unwrap_or(2),
            options,
        })
    }

    /// The paths in the tree that may differ from HEAD, because they are carried or have been read already.
    pub fn inputs(&self, git: &Git) -> PathSet {
        let options = &self.options;
        let patches = options
            .fixup
            .iter()
            .filter_map(|fixup| if let Edit::Patch(file) = &fixup.edit { Some(file) } else { None });
        let read = patches.chain(&options.patch).chain(&options.recipe);
        let read = read.filter_map(|file| TreePath::within(&git.root, &files::real_path(file)));
        options.carry.iter().map(|path| TreePath::from_relative(path)).chain(read).collect()
    }

    pub fn max_runs(&self) -> Option<usize> {
        let default = self.noise.map(|noise| if noise == Noise::Metric { METRIC_RUNS } else { FLAKY_RUNS });
        self.options.max_runs.map(usize::from).or(default)
    }

    pub fn is_in_sparse_tree(&self, git: &Git) -> Result<bool> {
        Ok(self.place == Place::UsersTree && git.is_sparse()?)
    }

    pub fn term(&self, side: Side) -> &str {
        match side {
            Side::Old => &self.term_old,
            Side::New => &self.term_new,
        }
    }
}

fn ends(options: &Options) -> Result<(Vec<String>, String), Problem> {
    let or_head = |revision: Option<&String>| revision.map_or("HEAD", String::as_str).to_owned();
    match (options.find_fix, &options.good[..], &options.bad) {
        (false, _, bad) if options.find_good => Ok((Vec::new(), or_head(bad.as_ref()))),
        (true, ..) if options.find_good => {
            Err(usage("--find-fix starts from a commit that passes, so there is none to find", "leave out --find-good"))
        }
        (false, [], _) => Err(usage(
            "no good commit was given",
            "add --good REV, naming a commit where the test passes, or --find-good",
        )),
        (false, good, bad) => Ok((good.to_vec(), or_head(bad.as_ref()))),
        (true, _, None) => Err(usage("--find-fix needs the older commit, where the test fails", "add --bad REV")),
        (true, [] | [_], Some(bad)) => Ok((vec![bad.clone()], or_head(options.good.first()))),
        (true, ..) => Err(usage("--find-fix takes one good commit", "give --good once, or leave it out to use HEAD")),
    }
}

fn terms(options: &Options) -> Result<(String, String), Problem> {
    const TAKEN: [&str; 11] =
        ["help", "start", "skip", "next", "reset", "visualize", "view", "replay", "log", "run", "terms"];
    let defaults = if options.find_fix { ("broken", "fixed") } else { ("good", "bad") };
    let old = options.term_old.as_deref().unwrap_or(defaults.0);
    let new = options.term_new.as_deref().unwrap_or(defaults.1);
    // Git also forbids using its own four words for the opposite side.
    for (term, opposite, other) in [(old, ["bad", "new"], new), (new, ["good", "old"], old)] {
        let is_word =
            term.starts_with(char::is_alphanumeric) && term.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        let clashes = term == other || term.starts_with(&format!("{other}-")) || term.starts_with("skip-");
        if !is_word || clashes || TAKEN.contains(&term) || opposite.contains(&term) {
            let message = format!("git bisect cannot use {term:?} as this term");
            return Err(usage(message, "choose two different plain words, such as --term-old fast --term-new slow"));
        }
    }
    Ok((old.to_owned(), new.to_owned()))
}

fn place(options: &Options, git: &Git, jobs: usize) -> Result<Place, Problem> {
    const IN_WORKTREES: [&str; 3] = ["worktree", "worktree-dir", "clean"];
    const NEED_FILES: [&str; 5] = ["carry", "pick", "patch", "fixup", "explain"];
    let given = options.given();
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| given.contains_key(*name));
    let needing_files = first_of(&IN_WORKTREES).or(first_of(&NEED_FILES));
    match needing_files {
        Some(name) if options.no_checkout => {
            return Err(usage(format!("{name} needs a checkout"), "leave out --no-checkout"));
        }
        None if options.no_checkout || git.bare && jobs == 1 => return Ok(Place::NoCheckout),
        _ if !git.bare && jobs == 1 && first_of(&IN_WORKTREES).is_none() => return Ok(Place::UsersTree),
        _ => {}
    }
    let parent = files::real_path(&options.worktree_dir.clone().unwrap_or_else(std::env::temp_dir));
    if parent.starts_with(&git.root) {
        let message = format!("{} is inside the repository, where a build could find your own files", parent.display());
        return Err(usage(message, "name a directory outside it with --worktree-dir PARENT"));
    }
    if !parent.ancestors().find(|dir| dir.exists()).is_some_and(|dir| dir.is_dir()) {
        return Err(usage(
            format!("{} cannot be a directory", parent.display()),
            "name another with --worktree-dir PARENT",
        ));
    }
    Ok(Place::Worktrees { parent })
}
