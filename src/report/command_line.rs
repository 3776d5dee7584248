//! Writes the command that repeats a search.

use serde::Deserialize;
use serde_json::Value;

use super::format;
use super::summary::SearchSummary;
use crate::core::{CommitId, Verdict, any_path::StoredPath};

pub fn command_line(search: &SearchSummary) -> String {
    let mut flags = search.flags.clone();
    let good = search.case.ends(Verdict::Good);
    let bad = search.case.ends(Verdict::Bad);
    flags.good = good.iter().map(CommitId::to_string).collect();
    flags.bad = bad.first().map(CommitId::to_string);
    flags.find_good = good.is_empty();
    if !search.failures.is_empty() && search.case.plan.ends.old.known().is_empty() {
        // Each test has its own good commit, so no single `--good` would fit.
        flags.good.clear();
        flags.find_good = true;
    }
    if search.case.plan.searches_values() {
        flags.good.clear();
        flags.bad = None;
    }
    flags.dir = Some(search.case.plan.directory.to_relative())
        .filter(|_| !search.case.plan.directory.is_root());
    flags.marks.clear();
    let paths = std::mem::take(&mut flags.paths);
    let off = std::mem::take(&mut flags.off);
    let mut words = vec!["bisect-driver".to_owned()];
    for (name, value) in flags.given() {
        for value in value.as_array().cloned().unwrap_or(vec![value]) {
            words.push(match value {
                Value::Bool(_) => format!("--{name}"),
                other => match StoredPath::deserialize(&other) {
                    Ok(path) => format!(
                        "--{name}={}",
                        format::shell_word(path.into_path().display())
                    ),
                    Err(_) => format!("--{name}={other}"),
                },
            });
        }
    }
    words.extend(off.iter().map(|name| format!("--{name}=false")));
    words.extend(
        (!paths.is_empty())
            .then(|| "--".to_owned())
            .into_iter()
            .chain(paths.iter().map(format::shell_word)),
    );
    words.join(" ")
}
