//! Merges the options. The command line overrides the flags of a resumed run, and both override the
//! recipe.

use anyhow::Result;
use serde_json::Value;

use super::Options;

/// Groups of competing options. Giving one option of a group discards the group's options from the
/// lower layers.
const RIVALS: [&[&str]; 4] = [
    &["clue", "no-clues"],
    &["verbose", "quiet"],
    &["good", "find-good"],
    &super::exclusions::METHODS,
];

/// Returns the flags, which the journal stores, and then the flags together with the recipe.
///
/// `earlier` holds the flags of the run that is resumed. `read_recipe` is called with the flags,
/// and returns the recipe that they name.
pub fn combine(
    mut typed: Options,
    earlier: Option<&Options>,
    read_recipe: impl FnOnce(&Options) -> Result<Option<Options>>,
) -> Result<(Options, Options)> {
    let mut flags = typed.over(earlier)?;
    let recipe = read_recipe(&flags)?;
    // Any layer may set `find-fix`, which decides what `OLD..NEW` means.
    let ends = std::mem::take(&mut typed.ends);
    if !ends.is_empty() {
        typed.add_ends(&ends, flags.over(recipe.as_ref())?.find_fix);
        flags = typed.over(earlier)?;
    }
    let options = flags.over(recipe.as_ref())?;
    Ok((flags, options))
}

impl Options {
    /// Returns these options, and those of `base` that they do not replace.
    fn over(&self, base: Option<&Self>) -> Result<Self, serde_json::Error> {
        let Some(base) = base else {
            return Ok(self.clone());
        };
        let mut merged = base.given();
        let given = self.given();
        let replaced = RIVALS
            .into_iter()
            .filter(|group| group.iter().any(|name| given.contains_key(*name)))
            .flatten();
        replaced.for_each(|name| drop(merged.remove(*name)));
        let still_off = base
            .off
            .iter()
            .filter(|name| !given.contains_key(*name) && !self.off.contains(name));
        let off: Vec<_> = self.off.iter().chain(still_off).cloned().collect();
        merged.extend(given);
        merged.retain(|name, _| !off.contains(name));
        merged.insert("off".into(), off.into());
        serde_json::from_value(Value::Object(merged))
    }

    /// Sets `good` and `bad` from `OLD`, `OLD..`, `OLD..NEW` or `OLD NEW`. In the search for a fix,
    /// the old end is the bad one.
    fn add_ends(&mut self, ends: &[String], finds_fix: bool) {
        let range = &ends[0];
        let (old, new) = match (
            ends.get(1),
            range.split_once("..").filter(|_| !range.starts_with(":/")),
        ) {
            (Some(new), _) => (range.as_str(), new.as_str()),
            (None, Some((old, new))) => (old, new.strip_prefix('.').unwrap_or(new)),
            (None, None) => (range.as_str(), ""),
        };
        let named = |end: &str| Some(end.to_owned()).filter(|end| !end.is_empty());
        let (good, bad) = if finds_fix { (new, old) } else { (old, new) };
        self.find_good &= good.is_empty();
        self.good.extend(named(good));
        self.bad = named(bad).or(self.bad.take());
    }
}
