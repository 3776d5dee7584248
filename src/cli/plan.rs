//! Options that have been checked against each other, with every default filled in.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{OnBuildFail, Options};
use crate::git::{Git, TreePath};
use crate::probe::Verdict;
use crate::problem::{Code, Problem};
use crate::search::Side;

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

/// The user's commands, and how to judge them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Steps {
    pub build: Vec<String>,
    pub test: String,
    pub on_build_fail: OnBuildFail,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    UsersTree,
    NoCheckout,
}

pub struct Plan {
    pub options: Options,
    pub direction: Direction,
    /// The revisions at the two ends, as typed.
    pub old: Vec<String>,
    pub new: String,
    pub term_old: String,
    pub term_new: String,
    /// From the root of the tree.
    pub pathspecs: Vec<String>,
    /// Where the commands run.
    pub directory: TreePath,
    pub steps: Steps,
    pub place: Place,
    pub confirm: usize,
}

fn usage(message: impl Into<String>, hint: impl Into<String>) -> Problem {
    Code::Usage.because(message, hint)
}

impl Plan {
    /// `start` is the directory in which `git` was found.
    pub fn new(options: Options, git: &Git, start: &Path) -> Result<Self> {
        let direction = if options.find_fix { Direction::Fix } else { Direction::Breakage };
        let (old, new) = ends(&options)?;
        let (term_old, term_new) = terms(&options)?;
        let directory = TreePath::within(&git.root, start).unwrap_or_default();
        // With --dir, a user who stands outside the repository can only mean paths from there.
        let standing = Some(dunce::canonicalize(".")?)
            .filter(|dir| dir.starts_with(&git.root))
            .unwrap_or(directory.under(&git.root));
        let pathspecs =
            options.paths.iter().map(|path| pathspec(&git.root, &standing, path)).collect::<Result<_, _>>()?;
        Ok(Self {
            direction,
            old,
            new,
            term_old,
            term_new,
            pathspecs,
            directory,
            steps: steps(&options)?,
            place: if options.no_checkout || git.bare { Place::NoCheckout } else { Place::UsersTree },
            confirm: options.confirm.unwrap_or(2),
            options,
        })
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
        (false, [], _) => {
            Err(usage("no good commit was given", "add --good REV, naming a commit where the test passes"))
        }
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

fn steps(options: &Options) -> Result<Steps, Problem> {
    let Some(test) = options.cmd.clone().filter(|test| !test.trim().is_empty()) else {
        return Err(usage("no test was given", "add --cmd CMD, a command that exits 0 where the code is good"));
    };
    Ok(Steps { build: options.build.clone(), test, on_build_fail: options.on_build_fail.unwrap_or_default() })
}

/// `path`, typed in `standing`, as a path from `root`.
fn in_tree(root: &Path, standing: &Path, path: &Path) -> Result<TreePath, Problem> {
    let full: PathBuf = path_clean::clean(standing.join(path));
    // The way to the root may lead through a link; the path itself need not exist.
    let top = full.ancestors().filter(|dir| dunce::canonicalize(dir).is_ok_and(|dir| dir == root)).last();
    TreePath::within(top.unwrap_or(root), &full).ok_or_else(|| {
        usage(format!("{} is outside the repository", path.display()), format!("name a path below {}", root.display()))
    })
}

/// Rewrites a pathspec so that it means the same at the root of the tree.
fn pathspec(root: &Path, standing: &Path, typed: &str) -> Result<String, Problem> {
    let magic = match typed.strip_prefix(':') {
        Some(rest) if rest.starts_with('(') => typed.find(')').map_or(0, |end| end + 1),
        Some(rest) => typed.len() - rest.trim_start_matches(['/', '!', '^']).len(),
        None => 0,
    };
    let (magic, path) = typed.split_at(magic);
    if magic.starts_with(":(") && magic.contains("top") || !magic.starts_with(":(") && magic.contains('/') {
        return Ok(typed.to_owned());
    }
    let path = in_tree(root, standing, Path::new(path))?;
    Ok(if path.is_root() { format!("{magic}.") } else { format!("{magic}{path}") })
}
