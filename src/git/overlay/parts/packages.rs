//! Splits the change to a lock file by package. Each package takes along the manifest lines that
//! name it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{FileChange, Part, Piece, lines};
use crate::core::{PackageChange, TreePath};
use crate::ecosystem::lockfile::{self, Choice, Format, Package, Packages, REST, normalised};
use crate::git::Git;

pub struct Upgrade {
    /// The index of the lock file in the list of changed files. `manifests` holds such indexes too.
    pub lock: usize,
    manifests: Vec<usize>,
    format: &'static Format,
    texts: [String; 2],
    packages: [Packages; 2],
    /// The names of the changed packages. Each package comes before those that it depends on.
    changed: Vec<String>,
    /// Maps each package to the project's direct dependencies that pull it in.
    users: BTreeMap<String, BTreeSet<String>>,
}

impl Upgrade {
    /// Finds the edited lock files among `files`. A lock file that cannot be parsed is left out,
    /// and so is split by lines like any other file.
    pub fn all_in(git: &Git, files: &[FileChange]) -> Result<Vec<Self>> {
        let mut upgrades = Vec::new();
        let is_edited = |file: &FileChange| {
            file.versions().is_some()
                && file
                    .old
                    .as_ref()
                    .is_some_and(|(path, _)| path == file.path())
        };
        for (lock, file) in files.iter().enumerate().filter(|(_, file)| is_edited(file)) {
            if let Some((format, [old, new])) =
                lockfile::format_of(file.path()).zip(file.versions())
            {
                let texts = [git.read_blob(&old.id)?, git.read_blob(&new.id)?]
                    .map(|text| text.to_str_lossy().into_owned());
                upgrades.extend(Self::new(lock, format, texts));
            }
        }
        for (number, file) in files.iter().enumerate().filter(|(_, file)| is_edited(file)) {
            let path = file.path().to_relative();
            let dir_of =
                |upgrade: &Self| files[upgrade.lock].path().to_relative().with_file_name("");
            let owners = upgrades.iter_mut().filter(|upgrade| {
                upgrade
                    .format
                    .manifest
                    .is_some_and(|name| path.ends_with(name))
                    && path.starts_with(dir_of(upgrade))
            });
            if let Some(nearest) = owners.max_by_key(|upgrade| dir_of(upgrade)) {
                nearest.manifests.push(number);
            }
        }
        Ok(upgrades)
    }

    fn new(lock: usize, format: &'static Format, texts: [String; 2]) -> Option<Self> {
        let packages = [(format.packages)(&texts[0])?, (format.packages)(&texts[1])?];
        let names: BTreeSet<_> = packages.iter().flat_map(BTreeMap::keys).collect();
        let mut changed = Vec::new();
        let mut seen = BTreeSet::new();
        names
            .into_iter()
            .for_each(|name| after_its_needs(name, &packages, &mut seen, &mut changed));
        changed.retain(|name| {
            packages[0].get(name).map(Package::content)
                != packages[1].get(name).map(Package::content)
        });
        changed.reverse();
        let users = users(&packages);
        changed.sort_by_key(|name| users.get(name).map(|own| (own.len(), own)));
        changed.iter().any(|name| name != REST).then_some(Self {
            lock,
            manifests: Vec::new(),
            format,
            texts,
            packages,
            changed,
            users,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.lock).chain(self.manifests.iter().copied())
    }

    pub fn change(&self, name: &str, file: &TreePath) -> Option<PackageChange> {
        let [from, to] = self
            .packages
            .each_ref()
            .map(|packages| packages.get(name).map(Package::release));
        (name != REST).then(|| PackageChange {
            name: name.to_owned(),
            from,
            to,
            file: file.clone(),
        })
    }

    /// Splits the upgrade into parts. Packages with the same `users` form one part, because they
    /// often require exact versions of each other. A manifest line that names no changed package is
    /// a part by itself.
    pub fn parts(&self, git: &Git, files: &[FileChange]) -> Result<Vec<Part>> {
        let mut parts: Vec<_> = self
            .changed
            .iter()
            .map(|name| Part(vec![(self.lock, Piece::Package(name.clone()))]))
            .collect();
        let names: Vec<_> = self.changed.iter().map(|name| normalised(name)).collect();
        for &manifest in &self.manifests {
            for (line, text) in lines::of(git, &files[manifest])? {
                let owner = lines::words(&text).find_map(|word| {
                    names
                        .iter()
                        .position(|name| *name == normalised(&word.to_str_lossy()))
                });
                let piece = (manifest, Piece::Line(line));
                match owner {
                    Some(owner) => parts[owner].0.push(piece),
                    None => parts.push(Part(vec![piece])),
                }
            }
        }
        let users = |part: &Part| match &part.0[0].1 {
            Piece::Package(name) => self.users.get(name),
            _ => None,
        };
        let groups = parts.chunk_by(|a, b| users(a).is_some() && users(a) == users(b));
        Ok(groups
            .map(|group| Part(group.iter().flat_map(|part| part.0.clone()).collect()))
            .collect())
    }

    /// Returns the text of the old lock file, with the packages in `pieces` taken from the new one.
    pub fn mix(&self, pieces: &[&Piece]) -> Result<String> {
        let is_new = |name: &String| pieces.contains(&&Piece::Package(name.clone()));
        let mut sides: BTreeMap<_, _> = self
            .changed
            .iter()
            .map(|name| (name.clone(), usize::from(is_new(name))))
            .collect();
        if sides.values().all(|&side| side == 1) {
            return Ok(self.texts[1].clone());
        }
        let choice = sides.clone();
        // A package that is in only one of the two files is included whenever a chosen package
        // depends on it.
        for name in self.changed.iter().filter(|name| {
            !self
                .packages
                .iter()
                .any(|own| own.get(*name).is_some_and(|package| package.is_local))
        }) {
            for needed in self.packages[sides[name]]
                .get(name)
                .iter()
                .flat_map(|package| &package.needs)
            {
                if let Some(side) = sides
                    .get_mut(needed)
                    .filter(|side| !self.packages[**side].contains_key(needed))
                {
                    *side = 1 - *side;
                }
            }
        }
        let texts = self.texts.each_ref().map(String::as_str);
        (self.format.mix)(
            texts,
            &Choice {
                entries: sides,
                requirements: choice,
            },
        )
        .context("cannot mix the two lock files")
    }
}

/// Maps each package to the project's direct dependencies that pull it in. A direct dependency
/// counts as pulling in itself.
fn users(packages: &[Packages; 2]) -> BTreeMap<String, BTreeSet<String>> {
    let all = || packages.iter().flatten();
    let needed_by = |is_local: bool| {
        all()
            .filter(move |(_, package)| package.is_local == is_local)
            .flat_map(|(_, package)| &package.needs)
    };
    let indirect: BTreeSet<_> = needed_by(false).collect();
    let direct: BTreeSet<_> = all()
        .map(|(name, _)| name)
        .filter(|name| !indirect.contains(name))
        .chain(needed_by(true))
        .collect();
    let is_local = |name: &String| {
        packages
            .iter()
            .any(|own| own.get(name).is_some_and(|package| package.is_local))
    };
    let mut users: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for user in direct
        .into_iter()
        .filter(|name| !is_local(name) && *name != REST)
    {
        let mut reached = Vec::new();
        after_its_needs(user, packages, &mut BTreeSet::new(), &mut reached);
        reached
            .into_iter()
            .for_each(|name| users.entry(name).or_default().extend([user.clone()]));
    }
    users
}

fn after_its_needs<'a>(
    name: &'a String,
    packages: &'a [Packages; 2],
    seen: &mut BTreeSet<&'a String>,
    order: &mut Vec<String>,
) {
    if seen.insert(name) {
        for needed in packages
            .iter()
            .filter_map(|own| own.get(name))
            .flat_map(|package| package.needs.iter().chain(&package.follows))
        {
            after_its_needs(needed, packages, seen, order);
        }
        order.push(name.clone());
    }
}
