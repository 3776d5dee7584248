//! Reads the options from a TOML file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Options, Origin};
use crate::files;
use crate::problem::{Code, Problem};

const LARGEST_MIB: u64 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "WrittenFixup")]
pub struct FixupEntry {
    #[serde(flatten)]
    pub edit: Edit,
    pub when: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    Pick(String),
    Patch(PathBuf),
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
    patch: Option<PathBuf>,
    replace: Option<Replacement>,
    when: Option<String>,
}

impl TryFrom<WrittenFixup> for FixupEntry {
    type Error = &'static str;

    fn try_from(WrittenFixup { pick, patch, replace, when }: WrittenFixup) -> Result<Self, Self::Error> {
        let mut edits =
            pick.map(Edit::Pick).into_iter().chain(patch.map(Edit::Patch)).chain(replace.map(Edit::Replace));
        match (edits.next(), edits.next()) {
            (Some(edit), None) => Ok(Self { edit, when }),
            _ => Err("a fixup has exactly one of pick, patch and replace"),
        }
    }
}

/// The value of a repeatable option.
pub fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string in quotes, or a list of them")]
    enum Written<T> {
        One(T),
        More(Vec<T>),
    }
    Ok(match Written::deserialize(deserializer)? {
        Written::One(value) => vec![value],
        Written::More(values) => values,
    })
}

/// The options in `file`, anchored in the repository at `root`.
pub fn read(file: &Path, root: &Path) -> Result<Options, Problem> {
    let refuse = |why: &str, hint: &str| Code::BadRecipe.because(format!("{}: {why}", file.display()), hint);
    let bytes = files::read_at_most(file, LARGEST_MIB)
        .map_err(|error| refuse(&error.to_string(), "check the path after --recipe"))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(refuse("this is not UTF-8 text", "save the recipe as UTF-8"));
    }
    let text = text.replace("\r\n", "\n");
    let options: Options = toml::from_str(&text).map_err(|error| misread(file, &text, &error))?;
    if options.recipe.is_some() {
        return Err(refuse("a recipe cannot name another recipe", "remove the key `recipe`"));
    }
    Origin { root, standing: root, files: file.parent().unwrap_or(file) }.anchor(options)
}

fn misread(file: &Path, text: &str, error: &toml::de::Error) -> Problem {
    let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
    let (place, shown) = (format!("{}:{}", file.display(), line + 1), text.lines().nth(line).unwrap_or_default());
    // Serde words it as: unknown field `typed`, expected one of `key`, `key`, ...
    let mut names = error.message().split('`').skip(1).step_by(2);
    let typed = names.next().filter(|_| error.message().starts_with("unknown field"));
    let likeness = |key: &str| {
        strsim::normalized_damerau_levenshtein(typed.unwrap_or_default(), key)
            + strsim::jaro_winkler(typed.unwrap_or_default(), key)
    };
    match typed.zip(names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))) {
        Some((typed, nearest)) => Code::BadRecipe
            .because(format!("{place}: unknown key `{typed}`"), format!("the nearest valid key is `{nearest}`")),
        None => Code::BadRecipe.because(
            format!("{place}: {}\n  | {}", error.message().trim_end(), crate::text::shortened(shown, 200)),
            "mend that line; the keys are the long flags of `bisect-driver --help`",
        ),
    }
}
