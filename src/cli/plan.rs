//! Options that have been checked against each other, with every default filled in.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Options, Origin, Steps};
use crate::git::{Git, TreePath};
use crate::probe::Verdict;
use crate::problem::{Code, Problem};
use crate::range::Ends;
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

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    UsersTree,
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
    pub place: Place,
    pub confirm: usize,
}

fn usage(message: impl Into<String>, hint: impl Into<String>) -> Problem {
    Code::Usage.because(message, hint)
}

impl Plan {
    /// The paths in `options` are anchored. The commands run in `standing`, unless the options name a directory.
    pub fn new(options: Options, git: &Git, standing: TreePath) -> Result<Self> {
        let direction = if options.find_fix { Direction::Fix } else { Direction::Breakage };
        let (old, new) = ends(&options)?;
        let (term_old, term_new) = terms(&options)?;
        let origin = Origin { root: &git.root, standing: &git.root };
        Ok(Self {
            direction,
            ends: Ends { old, new },
            term_old,
            term_new,
            directory: options.dir.as_deref().map_or(Ok(standing), |dir| origin.in_tree(dir))?,
            steps: Steps::new(&options)?,
            place: if options.no_checkout || git.bare { Place::NoCheckout } else { Place::UsersTree },
            confirm: options.confirm.unwrap_or(2),
            options,
        })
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
