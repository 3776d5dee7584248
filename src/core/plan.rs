//! What the user asked for, checked, with every default filled in.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{CommitId, Ends, Finding, Location, PathSet, Steps, TreePath, Verdict, any_path};
use crate::core::search::Side;
use crate::core::search::noisy::Noise;

#[derive(Clone)]
pub struct Plan {
    pub direction: Direction,
    /// The list given with `--values`. If it is not empty, it is searched instead of commits.
    pub values: Vec<CommitId>,
    /// The ends of the range, as the user typed them.
    pub ends: Ends<String>,
    pub trusts_ends: bool,
    pub first_parent: bool,
    /// Commits that touch these paths are tested first.
    pub pathspecs: Vec<String>,
    /// The words given with `--clue`. `None` if clues are turned off.
    pub clues: Option<Vec<String>>,
    /// Revisions and ranges that are never tested.
    pub skip: Vec<String>,
    /// Names the commits that are cheap to test: each entry is a tag glob, or `@FILE` for a list of
    /// commits.
    pub prefer: Vec<String>,
    /// The commits that `prefer` names. They are read before the first checkout.
    pub preferred: Vec<CommitId>,
    pub terms: Terms,
    pub install: Option<Install>,
    pub steps: Steps,
    /// Where the commands run.
    pub directory: TreePath,
    pub fixups: Vec<FixupSpec>,
    pub carried: Vec<Carry>,
    /// The uncommitted changes that `--dirty` applies to each tested commit.
    pub uncommitted: Option<Uncommitted>,
    pub runs_hook: bool,
    /// The marks of the user's own `git bisect`, in order. The ends come from the last of them.
    pub marks: Vec<(CommitId, Side)>,
    /// The commit that a person was being asked about when the last invocation ended.
    pub open_question: Option<CommitId>,
    /// Globs for a suite's reports, relative to the root of the tree.
    pub reports: Vec<PathBuf>,
    pub tries_repairs: bool,
    pub place: Place,
    pub jobs: usize,
    pub launcher: Option<String>,
    /// Paths in the tree that may differ from HEAD, because they are carried files or input files
    /// that have already been read.
    pub inputs: PathSet,
    /// Paths in the tree that the driver writes.
    pub outputs: PathSet,

    /// A path in the commands that names a file next to the user's tree, and so would not exist
    /// next to a worktree. The pair holds the path as typed and the file's absolute path.
    pub unreachable: Option<(String, PathBuf)>,
    pub method: Method,
    pub confidence: f64,
    pub confirmations: usize,
    /// Whether the proof makes more checks than `confirmations`, while they are cheap.
    pub buys_checks: bool,
    /// Whether building from scratch is forbidden (`--incremental`).
    pub is_incremental: bool,
    pub is_exhaustive: bool,
    pub max_runs: Option<usize>,
    pub max_time: Option<Duration>,
    pub explains: bool,
    pub is_verbose: bool,
}

impl Plan {
    pub fn searches_values(&self) -> bool {
        !self.values.is_empty()
    }

    /// The word for what is searched: "commit" or "value".
    pub fn noun(&self) -> &'static str {
        if self.searches_values() {
            "value"
        } else {
            "commit"
        }
    }

    /// The kind of noise, or `None` if a single verdict is reliable.
    pub fn noise(&self) -> Option<Noise> {
        match self.method {
            Method::Exact(_) => None,
            Method::Flaky => Some(Noise::Flaky {
                bad_side: self.direction.bad_side(),
            }),
            Method::Metric => Some(Noise::Metric),
        }
    }

    /// `confidence` as log odds. Evidence at least this strong is decisive.
    pub fn decisive_log_odds(&self) -> f64 {
        (self.confidence / (1.0 - self.confidence)).ln()
    }

    pub fn can_build_at(&self, location: Location) -> bool {
        match (location, &self.place) {
            (Location::Home, _) => true,
            _ if self.is_incremental => false,
            (_, Place::UsersTree) => true,
            (Location::Fresh, Place::Worktrees { pristine, .. }) => !pristine,
            _ => false,
        }
    }

    /// Whether the proof may build from scratch to check the incremental builds.
    pub fn checks_fresh_build(&self) -> bool {
        self.can_build_at(Location::Fresh) && self.confirmations > 0
    }

    /// Whether carried files or uncommitted edits are applied to every commit.
    pub fn changes_every_tree(&self) -> bool {
        !self.carried.is_empty() || !self.edited_paths().is_empty()
    }

    /// The tracked files whose uncommitted edits are applied to every commit.
    pub fn edited_paths(&self) -> &[TreePath] {
        self.uncommitted
            .as_ref()
            .map_or(&[], |uncommitted| &uncommitted.edited)
    }

    /// Whether the proof checks that the suspect's bug is the one that the bad end has. A noisy
    /// test would need too many runs for that.
    pub fn proves_cause(&self) -> bool {
        self.confirmations > 0 && self.noise().is_none() && !self.searches_values()
    }

    /// Whether the proof checks the cause by reverting the suspect. It does not without a checkout:
    /// commands that fetch a commit themselves might not find the revert commit.
    pub fn proves_by_revert(&self) -> bool {
        self.proves_cause() && self.checks_out()
    }

    pub fn checks_out(&self) -> bool {
        !matches!(self.place, Place::NoCheckout { .. })
    }

    /// Whether the user has left it to the driver to tell one failure from another.
    pub fn compares_failures(&self) -> bool {
        let patterns = &self.steps.patterns;
        !self.trusts_ends
            && !self.steps.any_failure
            && patterns.bad.is_none()
            && patterns.good.is_none()
    }
}

#[derive(Clone, Serialize)]
pub struct Install {
    pub script: String,
    /// The script runs again when these paths change. If the set is empty, the usual lock files and
    /// manifests are watched.
    pub when: PathSet,
}

#[derive(Clone, Default)]
pub struct Uncommitted {
    pub edited: Vec<TreePath>,
    /// The untracked files. In the user's tree they stay where they are. A worktree gets them as
    /// carried files.
    pub untracked: PathSet,
}

#[derive(Debug, Clone)]
pub struct Carry {
    /// The revision to copy the path from, or `None` for the working tree.
    pub revision: Option<String>,
    pub path: TreePath,
}

/// Which way the test's result changes with time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Breakage,
    Fix,
}

impl Direction {
    pub fn bad_side(self) -> Side {
        match self {
            Self::Breakage => Side::New,
            Self::Fix => Side::Old,
        }
    }

    pub fn verdict(self, side: Side) -> Verdict {
        if side == self.bad_side() {
            Verdict::Bad
        } else {
            Verdict::Good
        }
    }

    pub fn side(self, verdict: Verdict) -> Option<Side> {
        [Side::Old, Side::New]
            .into_iter()
            .find(|&side| self.verdict(side) == verdict)
    }
}

/// The bisect log's words for the two sides.
#[derive(Clone)]
pub struct Terms {
    pub old: String,
    pub new: String,
}

impl Terms {
    pub fn of(&self, side: Side) -> &str {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    UsersTree,
    Worktrees {
        parent: PathBuf,
        /// Whether untracked and ignored files are deleted before each commit is tested.
        pristine: bool,
    },
    /// Commits are not checked out. `is_implied` is true if that is because the repository is bare,
    /// and false if the user asked for it.
    NoCheckout {
        is_implied: bool,
    },
}

/// How runs are combined into a verdict.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Exact(Attempts),
    Flaky,
    Metric,
}

impl Method {
    /// How many rounds one probe may make, and how many of them must pass.
    pub fn attempts(self) -> Attempts {
        match self {
            Self::Exact(attempts) => attempts,
            Self::Flaky | Self::Metric => Attempts {
                most: 1,
                min_passes: 1,
            },
        }
    }
}

/// A commit is good if at least `min_passes` of `most` runs pass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Attempts {
    pub most: usize,
    pub min_passes: usize,
}

impl Attempts {
    /// Whether further runs could not change the verdict.
    pub fn are_decided(self, made: usize, passes: usize, last: Finding) -> bool {
        !matches!(last, Finding::Pass | Finding::Fail(_))
            || passes >= self.min_passes
            || made - passes > self.most - self.min_passes
    }
}

/// A fixup as the user wrote it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "WrittenFixup")]
pub struct FixupSpec {
    #[serde(flatten)]
    pub edit: Edit,
    pub when: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    Pick(String),
    Patch(#[serde(with = "any_path")] PathBuf),
    Replace(Replacement),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFixup {
    pick: Option<String>,
    #[serde(default, with = "any_path::optional")]
    patch: Option<PathBuf>,
    replace: Option<Replacement>,
    when: Option<String>,
}

impl TryFrom<WrittenFixup> for FixupSpec {
    type Error = &'static str;

    fn try_from(
        WrittenFixup {
            pick,
            patch,
            replace,
            when,
        }: WrittenFixup,
    ) -> Result<Self, Self::Error> {
        let mut edits = pick
            .map(Edit::Pick)
            .into_iter()
            .chain(patch.map(Edit::Patch))
            .chain(replace.map(Edit::Replace));
        match (edits.next(), edits.next()) {
            (Some(edit), None) => Ok(Self { edit, when }),
            _ => Err("a fixup has exactly one of pick, patch and replace"),
        }
    }
}
