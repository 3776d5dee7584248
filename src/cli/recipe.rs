//! Reads the options from a TOML file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use super::{Options, Origin};
use crate::core::{Diagnostic, ErrorCode, any_path::StoredPath};
use crate::sys::files;
use crate::sys::text::shortened;

const LARGEST_MIB: u64 = 1;

/// Deserializes a repeatable option, which may be written as one value or as a list.
pub fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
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

/// Like `one_or_more`, for an option whose values are paths.
pub fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    Ok(one_or_more(deserializer)?
        .into_iter()
        .map(StoredPath::into_path)
        .collect())
}

/// The options in `file`, anchored in the repository at `root`.
pub fn read(file: &Path, root: &Path) -> Result<Options, Diagnostic> {
    let refuse = |why: &str, hint: &str| {
        ErrorCode::BadRecipe.because(format!("{}: {why}", file.display()), hint)
    };
    let bytes = files::read_at_most(file, LARGEST_MIB)
        .map_err(|error| refuse(&error.to_string(), "check the path after --recipe"))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(refuse("this is not UTF-8 text", "save the recipe as UTF-8"));
    }
    let text = text.replace("\r\n", "\n");
    let options: Options = toml::from_str(&text).map_err(|error| misread(file, &text, &error))?;
    if !options.off.is_empty() {
        return Err(refuse("unknown key `off`", "set the switch to false"));
    } else if !options.marks.is_empty() {
        return Err(refuse(
            "unknown key `marks`",
            "use the keys `good` and `bad`",
        ));
    } else if options.recipe.is_some() {
        return Err(refuse(
            "a recipe cannot name another recipe",
            "remove the key `recipe`",
        ));
    }
    Origin {
        root,
        start_dir: root,
        files: file.parent().unwrap_or(file),
    }
    .anchor(options)
}

fn misread(file: &Path, text: &str, error: &toml::de::Error) -> Diagnostic {
    let line = text[..error.span().map_or(0, |span| span.start)]
        .matches('\n')
        .count();
    let place = format!("{}:{}", file.display(), line + 1);
    let shown = text.lines().nth(line).unwrap_or_default();
    // Serde's message has the form: unknown field `typed`, expected one of `key`, `key`, ...
    let mut names = error.message().split('`').skip(1).step_by(2);
    let typed = names
        .next()
        .filter(|_| error.message().starts_with("unknown field"));
    let likeness = |key: &str| {
        strsim::normalized_damerau_levenshtein(typed.unwrap_or_default(), key)
            + strsim::jaro_winkler(typed.unwrap_or_default(), key)
    };
    match typed.zip(names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))) {
        Some((typed, nearest)) => ErrorCode::BadRecipe.because(
            format!("{place}: unknown key `{typed}`"),
            format!("the nearest valid key is `{nearest}`"),
        ),
        None => ErrorCode::BadRecipe.because(
            format!(
                "{place}: {}\n  | {}",
                error.message().trim_end(),
                shortened(shown, 200)
            ),
            "fix that line; the keys are the long flags of `bisect-driver --help`",
        ),
    }
}
