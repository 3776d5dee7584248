//! Lays changes over a commit. It makes trees and nothing else: no commit, no file.

mod carry;
mod fixup;
mod parts;
mod patch;
mod pick;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use parts::{FileChange, Part, Parts};
pub use pick::Pick;

use crate::cli::Options;
use crate::git::{Git, Oid};
use crate::probe::Obstacle;
use crate::workspace::{Position, Unusable};
use carry::Carried;
use fixup::Fixup;

/// What came of laying one change over a tree.
pub enum Laid {
    Changed(Oid),
    AlreadyThere,
    Conflict,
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
        if let Self::Repair(pick) = self { Some(pick) } else { None }
    }
}

impl std::fmt::Display for Layer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Fixup(name) => write!(f, "fixup {name}"),
            Self::Repair(pick) => write!(f, "repair {}", pick.commit.short()),
        }
    }
}

pub fn describe(layers: &[Layer]) -> String {
    match layers {
        [] => "no fixup".to_owned(),
        _ => layers.iter().map(Layer::to_string).collect::<Vec<_>>().join(", "),
    }
}

#[derive(Clone, PartialEq)]
pub enum Layers {
    /// The fixups that are meant for the commit, then the repairs, of which the first is required.
    Usual { repairs: Vec<Pick> },
    /// All of these, and no other.
    Exactly(Vec<Layer>),
}

/// What to test.
#[derive(Clone, PartialEq)]
pub struct Target {
    pub position: Position,
    pub layers: Layers,
    /// Shown instead of the commit's subject, when the tree is not the commit's.
    pub caption: Option<String>,
}

impl Target {
    pub fn new(commit: &Oid, layers: Layers) -> Self {
        Self { position: Position::plain(commit), layers, caption: None }
    }
}

/// Everything that the user asked to lay over the commits, read before the first checkout.
pub struct Overlays {
    git: Git,
    fixups: Vec<Fixup>,
    carried: Carried,
}

impl Overlays {
    pub fn read(git: &Git, options: &Options) -> Result<Self> {
        Ok(Self {
            git: git.clone(),
            fixups: fixup::read_all(git, options)?,
            carried: Carried::read(git, &options.carry)?,
        })
    }

    pub fn fixups(&self) -> impl Iterator<Item = Layer> {
        self.fixups.iter().map(|fixup| Layer::Fixup(fixup.name.clone()))
    }

    pub fn fixups_fingerprint(&self) -> Value {
        self.fixups.iter().map(Fixup::fingerprint).collect()
    }

    pub fn carried_fingerprint(&self) -> Value {
        json!(self.carried.tree)
    }

    /// The files to test, and the layers that changed them. The error may be `Unusable`.
    pub fn lay(&self, target: &Target) -> Result<(Position, Vec<Layer>)> {
        let unusable = |reason| Unusable { obstacle: Obstacle::Fixup, reason };
        let (Position { commit, mut tree }, mut laid) = (target.position.clone(), Vec::new());
        for (layer, is_required) in self.wanted(target) {
            let outcome = match &layer {
                Layer::Fixup(name) => match self.fixups.iter().find(|fixup| fixup.name == *name) {
                    Some(fixup) => fixup.lay(&self.git, &commit, &tree),
                    None => Ok(Laid::Conflict),
                },
                Layer::Repair(pick) => pick.lay(&self.git, &commit, &tree),
            };
            match outcome.map_err(|error| unusable(format!("{layer} failed: {error:#}")))? {
                Laid::Changed(changed) => {
                    tree = changed;
                    laid.push(layer);
                }
                Laid::Conflict if is_required => return Err(unusable(format!("{layer} does not apply")).into()),
                Laid::Conflict | Laid::AlreadyThere => {}
            }
        }
        let tree = self.carried.lay(&self.git, tree).map_err(|error| unusable(format!("--carry failed: {error:#}")))?;
        Ok((Position { commit, tree }, laid))
    }

    fn wanted(&self, target: &Target) -> Vec<(Layer, bool)> {
        match &target.layers {
            Layers::Exactly(layers) => layers.iter().map(|layer| (layer.clone(), true)).collect(),
            Layers::Usual { repairs } => {
                let meant = self.fixups.iter().filter(|fixup| fixup.is_meant_for(&target.position.commit));
                let fixups = meant.map(|fixup| (Layer::Fixup(fixup.name.clone()), fixup.when.is_some()));
                fixups
                    .chain(repairs.iter().enumerate().map(|(rank, pick)| (Layer::Repair(pick.clone()), rank == 0)))
                    .collect()
            }
        }
    }
}
