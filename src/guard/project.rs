//! Where a run takes place, and where it keeps its files.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::core::fnv;
use crate::git::Git;

#[derive(Clone)]
pub enum Project {
    Repository(Git),
    /// A directory outside any repository, where only values can be searched.
    Outside {
        dir: PathBuf,
        state_dir: PathBuf,
    },
}

impl Project {
    pub fn outside(dir: PathBuf) -> Result<Self> {
        let home = || Some(std::env::home_dir()?.join(".local/state"));
        let states = std::env::var_os("XDG_STATE_HOME")
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .or_else(home);
        let name = format!(
            "bisect-driver/{:08x}",
            fnv(dir.as_os_str().as_encoded_bytes())
        );
        Ok(Self::Outside {
            state_dir: states
                .context("neither XDG_STATE_HOME nor HOME is set")?
                .join(name),
            dir,
        })
    }

    pub fn git(&self) -> Option<&Git> {
        match self {
            Self::Repository(git) => Some(git),
            Self::Outside { .. } => None,
        }
    }

    pub fn root(&self) -> &PathBuf {
        match self {
            Self::Repository(git) => &git.root,
            Self::Outside { dir, .. } => dir,
        }
    }

    pub fn state_dir(&self) -> PathBuf {
        match self {
            Self::Repository(git) => git.git_dir.join("bisect-driver"),
            Self::Outside { state_dir, .. } => state_dir.clone(),
        }
    }
}
