//! What a probe is to test: a commit, or a tree made from one.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CommitId, Location, NewTest, Observation, TreeId, TreePath};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub commit: CommitId,
    /// What the files hold: the commit's own tree, or one made from it.
    pub tree: TreeId,
}

impl Position {
    pub fn plain(commit: &CommitId) -> Self {
        Self {
            commit: commit.clone(),
            tree: commit.tree(),
        }
    }
}

/// The change from `base` to `commit`.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Pick {
    pub commit: CommitId,
    pub base: TreeId,
}

/// A change that some commits get and others do not, and that could therefore make a boundary.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// One of the user's, by name.
    Fixup(String),
    Repair(Pick),
}

impl Layer {
    pub fn repair(&self) -> Option<&Pick> {
        match self {
            Self::Repair(pick) => Some(pick),
            Self::Fixup(_) => None,
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixup(name) => write!(f, "fixup {name}"),
            Self::Repair(pick) => write!(f, "repair {}", pick.commit.short()),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Layers {
    /// The fixups that are meant for the commit, then the repairs, of which the first is required.
    Usual { repairs: Vec<Pick> },
    /// All of these, and no other.
    Exactly(Vec<Layer>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub position: Position,
    pub layers: Layers,
    /// The tests that the commit lacks, oldest first.
    pub tests: Vec<NewTest>,
    /// Whether a tree that fixups or carried files have changed gets a commit of its own. Any other
    /// changed tree always does.
    pub commits_overlays: bool,
    /// Whether the uncommitted edits of `--dirty` are left out.
    pub omits_edits: bool,
    /// With it, only the failing tests are run.
    pub narrowing: Option<Arc<Narrowing>>,
}

/// The tests that fail at the bad end, and the runner that can be told to run only those.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    pub runner: String,
    pub tests: Vec<String>,
}

/// How a tested tree is known to people.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    Subject(String),
    CulpritReverted,
    WithTestsOf(CommitId),
    WithoutEdits,
    WithoutCode,
    MergedWith(CommitId),
    SubmoduleAt {
        path: TreePath,
        commit: CommitId,
    },
    Without {
        removed: usize,
        total: usize,
        unit: Unit,
    },
    /// Only in older journals.
    Parts {
        kept: usize,
        total: usize,
        unit: Unit,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Files,
    Hunks,
    #[serde(rename = "groups")]
    PackageGroups,
    Packages,
    Lines,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    GoodEnd,
    BadEnd,
    MergeBase,
    FindGood,
    Search,
    /// A resumed run checks that the saved verdicts still hold.
    Recheck,
    Confirm,
    /// A proof looks at some commit beyond the boundary, or at a contradiction.
    Verify,
    /// A commit that is known to pass, or one side of the boundary under the other side's layers.
    Control,
    /// The new end, with the suspect reverted.
    Revert,
    Explain,
}

impl Purpose {
    /// Whether the verdict is about the commit, and not about some other tree made from it.
    pub fn is_about_commit(self) -> bool {
        !matches!(self, Self::Control | Self::Revert | Self::Explain)
    }

    pub fn is_endpoint(self) -> bool {
        matches!(self, Self::GoodEnd | Self::BadEnd | Self::MergeBase)
    }

    /// Whether it checks what the search believes.
    pub fn is_repeat(self) -> bool {
        matches!(self, Self::Confirm | Self::Recheck | Self::Verify)
    }
}

/// Which build a probe may use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Build {
    /// The tree's last build, if that is of this commit. Otherwise a temporary worktree is emptied
    /// first.
    Reuse,
    /// The same, but even a temporary worktree keeps its output.
    OnTop,
    /// The commit is built again in any case.
    Again,
}

/// The wish for one probe.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub target: Target,
    pub purpose: Purpose,
    /// `None` for the commit's subject.
    pub label: Option<Label>,
    pub location: Location,
    pub build: Build,
}

impl Request {
    pub fn new(commit: &CommitId, layers: Layers, purpose: Purpose) -> Self {
        let target = Target {
            position: Position::plain(commit),
            layers,
            tests: Vec::new(),
            commits_overlays: false,
            omits_edits: false,
            narrowing: None,
        };
        Self {
            target,
            purpose,
            label: None,
            location: Location::Home,
            build: Build::Reuse,
        }
    }

    pub fn at(self, location: Location, build: Build) -> Self {
        Self {
            location,
            build,
            ..self
        }
    }

    pub fn with_layers(mut self, layers: Layers) -> Self {
        self.target.layers = layers;
        self
    }

    /// The same, with `tree` in the place of the commit's own.
    pub fn with_tree(mut self, tree: TreeId, label: Label) -> Self {
        self.target.position.tree = tree;
        self.label = Some(label);
        self
    }

    pub fn is_answered_by(&self, seen: &Observation) -> bool {
        (&self.target, self.purpose, self.location) == (&seen.target, seen.purpose, seen.location)
    }

    pub fn commit(&self) -> &CommitId {
        &self.target.position.commit
    }
}
