//! What a probe is to test: a commit, or a tree made from one.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CommitId, Location, NewTest, Observation, TreeId, TreePath};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub commit: CommitId,
    /// The tree to check out: the commit's own tree, or one made from it.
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

/// A change that is applied to some commits and not to others, and that could therefore be the
/// reason why their results differ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// A fixup that the user gave, identified by its name.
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
    /// The fixups that are meant for the commit, followed by the repairs. The first repair must
    /// apply, and the others are optional.
    Usual { repairs: Vec<Pick> },
    /// Exactly these layers, all of which must apply.
    Exactly(Vec<Layer>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub position: Position,
    pub layers: Layers,
    /// The new tests to copy into the commit because it lacks them, oldest first.
    pub tests: Vec<NewTest>,
    /// Whether changes made by fixups or carried files are committed before the steps run. Any
    /// other changed tree is always committed.
    pub commits_overlays: bool,
    /// Whether the uncommitted edits of `--dirty` are left out.
    pub omits_edits: bool,
    /// If this is set, only the failing tests are run.
    pub narrowing: Option<Arc<Narrowing>>,
}

/// The tests that fail at the bad end, and the runner that can be told to run only those.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    pub runner: String,
    pub tests: Vec<String>,
}

/// How a tested tree is described to the user.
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
    /// This appears only in old journal formats.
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
    /// A proof tests a commit away from the boundary, or investigates a contradiction.
    Verify,
    /// A control experiment, such as a commit that is known to pass, or one side of the boundary
    /// with the other side's layers.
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

    /// Whether the probe checks a result that the search has already reached.
    pub fn is_repeat(self) -> bool {
        matches!(self, Self::Confirm | Self::Recheck | Self::Verify)
    }
}

/// Which build a probe may use.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Build {
    /// Reuse the tree's last build if that is of the same commit. Otherwise build, and in a
    /// temporary worktree delete the earlier output first.
    Reuse,
    /// Like `Reuse`, but even a temporary worktree keeps its earlier output.
    OnTop,
    /// The commit is built again in any case.
    Again,
}

/// A request for one probe.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub target: Target,
    pub purpose: Purpose,
    /// If this is `None`, the commit's subject is used as the label.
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

    /// Changes the request to test `tree` instead of the commit's own tree.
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
