//! Describes a history, commit by commit.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Repo;

/// A text that starts with `#!` is executable; `link:TARGET` and `submodule:HASH` are what they
/// say.
#[derive(Clone, Default)]
pub struct Tree(BTreeMap<String, String>);

impl Tree {
    pub fn put(&mut self, path: &str, text: impl ToString) {
        self.0.insert(path.to_owned(), text.to_string());
    }

    pub fn put_if(&mut self, condition: bool, path: &str, text: impl ToString) {
        if condition {
            self.put(path, text);
        }
    }
}

/// Commits are numbered from 0, a day apart, and the last is `main`. Each holds its `number` and a
/// `status`.
pub struct History {
    pub parents: Vec<Vec<usize>>,
    trees: Vec<Tree>,
}

impl History {
    pub fn line(commits: usize) -> Self {
        Self::new(
            (0..commits)
                .map(|number| number.checked_sub(1).into_iter().collect())
                .collect(),
        )
    }

    pub fn of(parents: &[&[usize]]) -> Self {
        Self::new(parents.iter().map(|own| own.to_vec()).collect())
    }

    /// Branches that fork and merge at random, with one root and one tip.
    pub fn tangled(commits: usize, rng: &mut fastrand::Rng) -> Self {
        let mut parents = vec![vec![]];
        let mut tips = BTreeSet::from([0]);
        while parents.len() < commits || tips.len() > 1 {
            let number = parents.len();
            let open: Vec<_> = tips.iter().copied().collect();
            let own = match rng.u8(..5) {
                roll if open.len() > 1 && (roll == 0 || number >= commits) => {
                    vec![open[0], open[open.len() - 1]]
                }
                1 => vec![rng.usize(number.saturating_sub(6)..number)],
                _ => vec![open[rng.usize(..open.len())]],
            };
            tips.retain(|tip| !own.contains(tip));
            tips.insert(number);
            parents.push(own);
        }
        Self::new(parents)
    }

    pub fn new(parents: Vec<Vec<usize>>) -> Self {
        Self {
            trees: vec![Tree::default(); parents.len()],
            parents,
        }
        .with(|number, tree| {
            tree.put("number", format!("{number}\n"));
            tree.put("status", "works\n");
        })
    }

    pub fn with(mut self, change: impl Fn(usize, &mut Tree)) -> Self {
        self.trees
            .iter_mut()
            .enumerate()
            .for_each(|(number, tree)| change(number, tree));
        self
    }

    /// Changes the tree of `commit` and of all that descend from it.
    pub fn since(self, commit: usize, change: impl Fn(&mut Tree)) -> Self {
        let mut reached = vec![false; self.parents.len()];
        for (number, parents) in self.parents.iter().enumerate() {
            reached[number] = number == commit || parents.iter().any(|&parent| reached[parent]);
        }
        self.with(|number, tree| {
            if reached[number] {
                change(tree);
            }
        })
    }

    pub fn broken_at(self, culprit: usize) -> Self {
        self.since(culprit, |tree| tree.put("status", "broken\n"))
    }

    pub fn create(&self) -> Repo {
        let mut stream = String::new();
        for (number, (parents, tree)) in self.parents.iter().zip(&self.trees).enumerate() {
            let mark = number + 1;
            let time = 1_700_000_000 + number * 86_400;
            write!(
                stream,
                "reset refs/heads/main\ncommit refs/heads/main\nmark :{mark}\n"
            )
            .unwrap();
            write!(
                stream,
                "committer Tests <tests@example.invalid> {time} +0000\ndata \
                <<.\nchange {number}\n.\n"
            )
            .unwrap();
            for (position, parent) in parents.iter().enumerate() {
                writeln!(
                    stream,
                    "{} :{}",
                    if position == 0 { "from" } else { "merge" },
                    parent + 1
                )
                .unwrap();
            }
            stream += "deleteall\n";
            for (path, text) in &tree.0 {
                let inline = |mode, text: &str| {
                    format!("M {mode} inline {path}\ndata {}\n{text}\n", text.len())
                };
                stream += &match text.split_once(':') {
                    Some(("submodule", commit)) => format!("M 160000 {commit} {path}\n"),
                    Some(("link", target)) => inline(120000, target),
                    _ => inline(
                        if text.starts_with("#!") {
                            100755
                        } else {
                            100644
                        },
                        text,
                    ),
                };
            }
        }
        Repo::import(&stream, self.parents.len())
    }
}
