//! Applies changes on top of a commit. This creates only git objects, and changes no ref and no
//! file in the working tree.

mod carry;
mod edits;
mod fixup;
mod line_merge;
mod new_test;
mod parts;
mod patch;
mod pick;

use anyhow::Result;
use serde_json::{Value, json};

pub use parts::{FileChange, Part, Parts};
pub use pick::{merge, merge_around_conflicts};

use crate::core::{BlobId, Layer, Layers, Plan, Position, Target, TreeId, TreePath, Unprepared};
use crate::git::{Favour, Git};
use carry::Carried;
use edits::Edits;
use fixup::Fixup;

/// The result of applying one change to a tree.
pub enum Laid {
    Changed(TreeId),
    AlreadyThere,
    Conflict,
}

/// All the changes that the user asked to apply to the tested commits. They are read before the
/// first checkout.
pub struct Overlays {
    git: Git,
    fixups: Vec<Fixup>,
    edits: Option<Edits>,
    carried: Carried,
}

impl Overlays {
    pub fn read(git: &Git, plan: &Plan) -> Result<Self> {
        Ok(Self {
            git: git.clone(),
            fixups: fixup::read_all(git, &plan.fixups)?,
            edits: Edits::read(git, plan.edited_paths())?,
            carried: Carried::read(git, &plan.carried)?,
        })
    }

    pub fn fixups(&self) -> impl Iterator<Item = Layer> {
        self.fixups
            .iter()
            .map(|fixup| Layer::Fixup(fixup.name.clone()))
    }

    pub fn fixups_fingerprint(&self) -> Value {
        self.fixups.iter().map(Fixup::fingerprint).collect()
    }

    /// The carried files that must be checked out byte for byte, without git's filters.
    pub fn verbatim(&self) -> &[(TreePath, BlobId)] {
        &self.carried.verbatim
    }

    pub fn carried_fingerprint(&self) -> Value {
        match &self.edits {
            Some(edits) => json!([self.carried.tree, edits.fingerprint()]),
            None => json!(self.carried.tree),
        }
    }

    /// Applies the overlays to `target`. Returns the commit and tree to test, and the layers that
    /// changed the tree. The error may downcast to `Unprepared`.
    pub fn lay(&self, target: &Target) -> Result<(Position, Vec<Layer>)> {
        let Position { commit, mut tree } = target.position.clone();
        let mut laid = Vec::new();
        for (layer, is_required) in self.wanted(target) {
            let outcome = match &layer {
                Layer::Fixup(name) => match self.fixups.iter().find(|fixup| fixup.name == *name) {
                    Some(fixup) => fixup.lay(&self.git, &commit, &tree),
                    None => Ok(Laid::Conflict),
                },
                Layer::Repair(pick) => pick::lay(&self.git, pick, &commit, &tree, Favour::Both),
            };
            let failed = |error| Unprepared::LayerFailed {
                layer: layer.clone(),
                cause: format!("{error:#}"),
            };
            match outcome.map_err(failed)? {
                Laid::Changed(changed) => {
                    tree = changed;
                    laid.push(layer);
                }
                Laid::Conflict if is_required => {
                    return Err(Unprepared::LayerConflicts { layer }.into());
                }
                Laid::Conflict | Laid::AlreadyThere => {}
            }
        }
        for test in &target.tests {
            let failed = |cause| Unprepared::TestNotLaid {
                commit: test.commit.clone(),
                cause,
            };
            tree = new_test::lay(&self.git, test, &tree)
                .map_err(|error| failed(format!("{error:#}")))?;
        }
        if let Some(edits) = self.edits.as_ref().filter(|_| !target.omits_edits) {
            tree = edits.lay(&self.git, tree)?;
        }
        let tree = self
            .carried
            .lay(&self.git, tree)
            .map_err(|error| Unprepared::CarryFailed {
                cause: format!("{error:#}"),
            })?;
        // A script that reads HEAD sees only what is committed, so experiments get a commit of
        // their own. But a script that looks a commit up by its hash needs the real commit, so
        // fixups and carried files are committed only if the target asks for that.
        let is_experiment = target.position.tree != commit.tree() || !target.tests.is_empty();
        let commit = match is_experiment || target.commits_overlays && tree != commit.tree() {
            true => self.git.commit_on_top(&commit, &tree).map_err(|error| {
                Unprepared::CheckoutFailed {
                    cause: format!("{error:#}"),
                }
            })?,
            false => commit,
        };
        Ok((Position { commit, tree }, laid))
    }

    fn wanted(&self, target: &Target) -> Vec<(Layer, bool)> {
        match &target.layers {
            Layers::Exactly(layers) => layers.iter().map(|layer| (layer.clone(), true)).collect(),
            Layers::Usual { repairs } => {
                let meant = self
                    .fixups
                    .iter()
                    .filter(|fixup| fixup.is_meant_for(&target.position.commit));
                let fixups =
                    meant.map(|fixup| (Layer::Fixup(fixup.name.clone()), fixup.when.is_some()));
                fixups
                    .chain(
                        repairs
                            .iter()
                            .enumerate()
                            .map(|(rank, pick)| (Layer::Repair(pick.clone()), rank == 0)),
                    )
                    .collect()
            }
        }
    }
}
