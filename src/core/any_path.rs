//! Serializes paths that may not be valid UTF-8, which serde's own implementation rejects. Use it
//! as `#[serde(with = "any_path")]`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string in quotes")]
pub enum StoredPath {
    Text(String),
    Raw(OsString),
}

impl StoredPath {
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().as_os_str().to_owned();
        path.into_string().map_or_else(Self::Raw, Self::Text)
    }

    pub fn into_path(self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Raw(raw) => raw.into(),
        }
    }
}

pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    StoredPath::new(path).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    StoredPath::deserialize(deserializer).map(StoredPath::into_path)
}

pub mod optional {
    use super::*;

    pub fn serialize<S: Serializer>(
        path: &Option<PathBuf>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        path.as_ref().map(StoredPath::new).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::deserialize(deserializer)?.map(StoredPath::into_path))
    }
}

pub mod list {
    use super::*;

    pub fn serialize<'a, S: Serializer>(
        paths: impl IntoIterator<Item = &'a PathBuf>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(paths.into_iter().map(StoredPath::new))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, L: FromIterator<PathBuf>>(
        deserializer: D,
    ) -> Result<L, D::Error> {
        Ok(Vec::deserialize(deserializer)?
            .into_iter()
            .map(StoredPath::into_path)
            .collect())
    }
}
