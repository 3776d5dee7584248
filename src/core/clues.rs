//! The words by which a search decides where to look first.

use std::collections::BTreeSet;

use super::{Case, Finding, Purpose, Verdict, symptom};
use crate::core::search::Search;
use crate::core::search::clues::{self, Guide, SPARE_PROBES};

/// Commands and failures have these whatever they are about.
const FILLER: &str = "and assert assertion at bash be bin build by cat check command dev do echo \
    error exit expected fail failed false for grep has in is it lib line no not null of on run sh \
    src test the tmp to true txt was with";

/// What the words make of the commits.
#[derive(Clone)]
pub struct Clues {
    /// Those that tell commits apart, rarest first.
    pub words: Vec<String>,
    /// For each commit of the range. Their mean is 1.
    pub weights: Vec<f64>,
}

/// Those of the command, of the bad end's symptom, of the carried paths and of `--clue`.
pub fn clue_words(case: &Case, tool_names: &[&str]) -> BTreeSet<Vec<u8>> {
    let plan = &case.plan;
    let mut words = BTreeSet::new();
    let Some(given) = &plan.clues else {
        return words;
    };
    let mut add = |text: &[u8]| clues::words(text, |word| words.extend([word.to_vec()]));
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

/// `search`, steered by the clues for as long as they cannot cost more than two probes.
pub fn guided<'a>(case: &Case<'a>, search: Search<'a>) -> Search<'a> {
    let Some(clues) = case.clues else {
        return search;
    };
    let is_own =
        |mark: &super::Observation| mark.purpose == Purpose::Search && mark.id >= case.since;
    let before = case.search_among(|mark| !is_own(mark)).remaining();
    let made = case.marks().filter(|mark| is_own(mark)).count();
    // Probes that run side by side tell less than one halving each.
    let jobs = case.plan.jobs as f64;
    let spent = made as f64 * (jobs + 1.0).log2() / jobs;
    let probes_left = (before as f64).log2().ceil() + SPARE_PROBES - spent;
    search.guided_by(Guide {
        weights: &clues.weights,
        probes_left,
    })
}
