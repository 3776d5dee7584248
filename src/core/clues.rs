//! Clues: words from the failure that decide which commits a search tests first.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{Case, Finding, OldEnd, Purpose, Verdict, symptom};
use crate::core::search::Search;
use crate::core::search::clues::{self, Guide, SPARE_PROBES};

/// Words that are common in any command or failure, and so are useless as clues.
const FILLER: &str = "and assert assertion at bash be bin build by cat check command dev do echo \
    error exit expected fail failed false for grep has in is it lib line no not null of on run sh \
    src test the tmp to true txt was with bisect case commit done else env esac fi if passed printf set then usr";

/// The result of matching the clue words against the commits.
#[derive(Clone)]
pub struct Clues {
    /// The words that tell commits apart, rarest first.
    pub words: Vec<String>,
    /// One weight for each commit of the range. The mean weight is 1.
    pub weights: Vec<f64>,
}

/// Collects the clue words from the test command, the bad end's symptom, the carried paths,
/// `--clue`, and the texts in `more`.
pub fn clue_words(case: &Case, tool_names: &[&str], more: &[Vec<u8>]) -> BTreeSet<Vec<u8>> {
    let plan = &case.plan;
    let mut words = BTreeSet::new();
    let Some(given) = &plan.clues else {
        return words;
    };
    let mut add = |text: &[u8]| {
        for token in text.split(u8::is_ascii_whitespace) {
            clues::words(without_outer_directories(token), |word| {
                words.extend([word.to_vec()])
            });
        }
    };
    more.iter().for_each(|text| add(text));
    add(plan.steps.test.as_bytes());
    plan.carried
        .iter()
        .for_each(|carry| add(carry.path.as_bytes()));
    let ends = case
        .ends(Verdict::Bad)
        .iter()
        .flat_map(|end| case.marks_of(end));
    let mut failures = ends.filter(|mark| matches!(case.finding(mark), Finding::Fail(_)));
    if let Some(symptom) = failures.next().and_then(|failure| symptom(case, failure)) {
        symptom
            .telling_texts()
            .for_each(|text| add(text.as_bytes()));
    }
    words.retain(|word| {
        let mut fillers = FILLER.split(' ').chain(tool_names.iter().copied());
        !fillers.any(|filler| filler.as_bytes() == word)
    });
    given
        .iter()
        .for_each(|clue| clues::words(clue.as_bytes(), |word| words.extend([word.to_vec()])));
    words
}

/// Reduces an absolute path to its file name, the only part that says anything about the project.
fn without_outer_directories(token: &[u8]) -> &[u8] {
    let start = token
        .rsplit_str("=")
        .next()
        .unwrap_or(token)
        .trim_start_with(|c| "\"'(".contains(c));
    match start {
        [b'/' | b'~' | b'$', ..] | [_, b':', b'\\' | b'/', ..] => token
            .rsplit(|byte| b"/\\".contains(byte))
            .next()
            .unwrap_or(token),
        _ => token,
    }
}

/// Returns `search` guided by the clues, as long as following them cannot cost more than two probes
/// beyond plain bisection.
pub fn guided<'a>(case: &Case<'a>, search: Search<'a>) -> Search<'a> {
    let Some(clues) = case.clues else {
        return search;
    };
    let is_own =
        |mark: &super::Observation| mark.purpose == Purpose::Search && mark.id >= case.since;
    let before = case.search_among(|mark| !is_own(mark)).remaining();
    let made = case.marks().filter(|mark| is_own(mark)).count();
    // Probes that run in parallel each gain less than one halving of the range.
    let jobs = case.plan.jobs as f64;
    let spent = made as f64 * (jobs + 1.0).log2() / jobs;
    let probes_left = match case.plan.ends.old {
        OldEnd::Known(_) => (before as f64).log2().ceil() + SPARE_PROBES - spent,
        // The good end is just the commit where a probe happened to pass, so the weights still
        // apply and there is no budget.
        OldEnd::Sought => f64::INFINITY,
    };
    search.guided_by(Guide {
        weights: &clues.weights,
        probes_left,
    })
}
