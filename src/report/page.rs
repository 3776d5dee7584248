//! Describes a result in plain text, once. The terminal, Markdown and HTML each lay it out.

use std::path::Path;

use super::command_line::command_line;
use super::probes::Probes;
use super::summary::{SearchSummary, Summary};
use super::tallies::{Tally, tallies};
use super::{explanation, failures, findings, format, observations};
use crate::core::{Observation, Outcome};
use crate::sys::text;

/// The most candidates and patch lines that a report lists, and the most probes that a brief report
/// lists.
const LISTED: usize = 200;
/// More candidates than this are given as a range.
const MOST_CANDIDATES: usize = 25;
const BODY_LINES: usize = 30;

pub enum Block {
    /// Starts a section. The terminal shows only an empty line.
    Heading(&'static str),
    /// A sentence that gives the answer. The terminal shows it in bold.
    Lead(String),
    Sentence(String),
    /// Pairs of a name and a value. The values are to be shown literally.
    Facts(Vec<(&'static str, String)>),
    Verbatim(String),
    /// A command line for the reader to copy.
    Command(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
}

#[derive(Default)]
pub struct Page<'a> {
    pub title: String,
    pub blocks: Vec<Block>,
    pub probes: Probes<'a>,
}

impl<'a> Page<'a> {
    /// The page for a file. A brief one lists only the newest probes.
    pub fn of(summary: &Summary<'a>, is_brief: bool) -> Self {
        let mut page = Self {
            title: title(summary),
            ..Self::default()
        };
        if let Some(error) = &summary.error {
            page.blocks.extend([
                Block::Verbatim(error.message.clone()),
                Block::Sentence(format!("Next: {}", error.hint)),
            ]);
        }
        let warnings = summary
            .warnings
            .iter()
            .map(|warning| Block::Sentence(format!("Warning: {}", warning.message)));
        let warnings = Vec::from_iter(
            (!summary.warnings.is_empty())
                .then_some(Block::Heading("Warnings"))
                .into_iter()
                .chain(warnings),
        );
        let Some(search) = &summary.search else {
            page.blocks.extend(warnings);
            return page;
        };
        page.blocks.extend(
            [
                failure_table(search),
                culprit(search, Medium::File),
                candidates(search, LISTED, Medium::File),
                levels(search),
                explanations(search, LISTED),
                warnings,
                repairs(search),
                skipped(search),
                totals(search, summary.seconds, scripts(search)),
                repetition(search),
            ]
            .into_iter()
            .flatten(),
        );
        page.probes = Probes::newest(search.case, if is_brief { LISTED } else { usize::MAX });
        page
    }

    /// The page for stdout. It has no error, warnings or probes, because stderr has shown those.
    pub fn for_terminal(summary: &Summary, bisect_log: Option<&Path>) -> Option<Self> {
        let search = summary.search.as_ref().filter(|search| {
            summary.outcome() != Outcome::Refused || !search.failures.is_empty()
        })?;
        let most_candidates = match (summary.outcome(), search.case.plan.noise()) {
            (Outcome::Inconclusive, Some(_)) => 10,
            (Outcome::Inconclusive, None) => 100,
            _ => 0,
        };
        let sections = [
            failure_list(search),
            culprit(search, Medium::Terminal),
            candidates(search, most_candidates, Medium::Terminal),
            runs(search),
            levels(search),
            explanations(search, 20),
            repairs(search),
            totals(
                search,
                summary.seconds,
                [
                    left(search, summary.outcome()),
                    pointers(search, bisect_log),
                ]
                .concat(),
            ),
        ];
        Some(Self {
            blocks: sections.into_iter().flatten().collect(),
            ..Self::default()
        })
    }
}

#[derive(Clone, Copy)]
enum Medium {
    File,
    Terminal,
}

fn title(summary: &Summary) -> String {
    match (&summary.search, summary.culprit()) {
        (Some(search), _) if !search.failures.is_empty() => failures::title(search.failures),
        _ if summary.is_running => "Bisect: running".to_owned(),
        (Some(search), Some(culprit)) if summary.outcome() == Outcome::Found => {
            format!("{}: {}", first_new(search), culprit.commit())
        }
        _ => format!("Bisect: {}", format::name_of(summary.outcome())),
    }
}

/// Returns what is sought, such as "First bad commit".
fn first_new(search: &SearchSummary) -> String {
    let plan = &search.case.plan;
    format!("First {} {}", plan.terms.new, plan.noun())
}

fn failure_table(search: &SearchSummary) -> Vec<Block> {
    if search.failures.is_empty() {
        return Vec::new();
    }
    let rows = search.failures.iter().flat_map(|group| {
        let headings =
            std::iter::once(failures::heading(group)).chain(std::iter::repeat(Default::default()));
        headings
            .zip(failures::tests(group))
            .map(|([name, words], test)| vec![name, words, test])
    });
    vec![
        Block::Heading("Culprits"),
        Block::Table(&["Culprit", "About it", "Test"], rows.collect()),
    ]
}

/// Says the same as `failure_table`, which is too wide for a terminal.
fn failure_list(search: &SearchSummary) -> Vec<Block> {
    if search.failures.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Lead(failures::title(search.failures))];
    for group in search.failures {
        let tests = failures::tests(group).into_iter().map(|test| vec![test]);
        blocks.extend([
            Block::Heading("Culprit"),
            Block::Lead(failures::heading(group).join(" ")),
            Block::Table(&["Test"], tests.collect()),
        ]);
    }
    blocks
}

fn culprit(search: &SearchSummary, medium: Medium) -> Vec<Block> {
    let Some(culprit) = search.culprit.filter(|_| search.failures.is_empty()) else {
        return Vec::new();
    };
    let commit = culprit.commit().clone();
    let lead = Block::Lead(format!("{}: {}", first_new(search), commit.sha));
    if search.case.plan.searches_values() {
        let before = commit
            .parents
            .iter()
            .map(|value| Block::Sentence(format!("Last good value: {value}")));
        return std::iter::once(lead).chain(before).collect();
    }
    let mut blocks = vec![Block::Heading("Culprit")];
    let mut facts = vec![
        ("Subject", commit.subject),
        ("Author", commit.author),
        ("Date", commit.author_date),
    ];
    match medium {
        Medium::Terminal => blocks.push(lead),
        // In a file, the title already says what was found.
        Medium::File => facts.insert(0, ("Commit", commit.sha.to_string())),
    }
    let more = culprit.facts();
    facts.extend(
        more.merged_by
            .iter()
            .map(|merge| ("Merged", format!("by {merge}"))),
    );
    facts.extend(
        more.first_tag
            .iter()
            .map(|tag| ("Tag", format!("first in {tag}"))),
    );
    facts.extend(super::culprit::failure(search.case, culprit).map(|failure| ("Failure", failure)));
    blocks.push(Block::Facts(facts));
    let findings = super::culprit::findings(search.case, culprit, search.explanation);
    let body = Vec::from_iter(
        more.body
            .lines()
            .take(BODY_LINES)
            .map(|line| text::shortened(line, 300)),
    );
    let cut = if more.body.lines().count() > BODY_LINES {
        "\n…"
    } else {
        ""
    };
    let texts = [body.join("\n") + cut, more.diffstat.clone()]
        .into_iter()
        .filter(|text| !text.is_empty());
    let findings: Vec<_> = findings.into_iter().map(Block::Sentence).collect();
    match medium {
        // The findings go where the reader looks first: last on a terminal, and first in a file.
        Medium::Terminal => {
            blocks.extend(texts.map(Block::Verbatim));
            blocks.extend((!findings.is_empty()).then_some(Block::Heading("Evidence")));
            blocks.extend(findings);
        }
        Medium::File => blocks.extend(findings.into_iter().chain(texts.map(Block::Verbatim))),
    }
    blocks
}

fn candidates(search: &SearchSummary, most: usize, medium: Medium) -> Vec<Block> {
    if most == 0
        || search.culprit.is_some()
        || !search.failures.is_empty()
        || search.candidates.is_empty()
    {
        return Vec::new();
    }
    let plan = &search.case.plan;
    if let [first, .., last] = &search.candidates[..]
        && search.candidates.len() > MOST_CANDIDATES
        && plan.noise().is_none()
    {
        let [first, last] =
            [first, last].map(|commit| observations::commit_name(search.case, commit));
        let count = format::count(search.candidates.len(), plan.noun());
        return vec![
            Block::Heading("Candidates"),
            Block::Lead(format!("{count} may be the culprit; --json lists them.")),
            Block::Facts(vec![("From", first), ("To", last)]),
        ];
    }
    let (count, listed) = findings::candidates(search, most);
    let more = count - listed.len();
    let mut blocks = vec![
        Block::Heading("Candidates"),
        Block::Lead(match medium {
            // A file also lists candidates after outcomes where the culprit may not be among them,
            // so it makes a weaker claim than the terminal does.
            Medium::File => format!("{} may be the culprit.", format::count(count, plan.noun())),
            Medium::Terminal if plan.noise().is_some() => "The best suspects:".to_owned(),
            Medium::Terminal => format!(
                "The first {} {} is one of {count}:",
                plan.terms.new,
                plan.noun()
            ),
        }),
        Block::Table(
            &["Commit", "State", "Subject"],
            listed.into_iter().map(Vec::from).collect(),
        ),
    ];
    blocks
        .extend((more > 0).then(|| Block::Sentence(format!("and {more} more; --json lists all"))));
    blocks
}

/// Adds up the runs of a noisy search for each commit.
fn runs(search: &SearchSummary) -> Vec<Block> {
    const SHOWN: usize = 12;
    if search.case.estimate.is_none() {
        return Vec::new();
    }
    let mut tallies = tallies(search.case, search.case.marks());
    let more = if tallies.len() > SHOWN {
        format!(" (the {SHOWN} most tested of {})", tallies.len())
    } else {
        String::new()
    };
    tallies.sort_by_key(|tally| std::cmp::Reverse(tally.runs));
    tallies.truncate(SHOWN);
    tallies.sort_by_key(|tally| tally.node);
    let row = |tally: Tally| {
        vec![
            tally.commit.short().to_owned(),
            tally.to_string(),
            tally.subject,
        ]
    };
    vec![
        Block::Heading("Runs"),
        Block::Sentence(format!("Runs, oldest first{more}:")),
        Block::Table(
            &["Commit", "Runs", "Subject"],
            tallies.into_iter().map(row).collect(),
        ),
    ]
}

fn levels(search: &SearchSummary) -> Vec<Block> {
    let Some(estimate) = search.case.estimate else {
        return Vec::new();
    };
    let mut blocks = vec![Block::Heading("Estimate")];
    blocks.extend(
        findings::levels(search, estimate)
            .into_iter()
            .map(Block::Sentence),
    );
    blocks
}

fn explanations(search: &SearchSummary, patch_lines: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (culprit, found) in search.explanations() {
        blocks.push(Block::Heading("Explanation"));
        if !search.failures.is_empty() {
            blocks.push(Block::Sentence(format!("In {}:", culprit.commit())));
            let findings = super::culprit::findings(search.case, culprit, Some(found));
            blocks.extend(findings.into_iter().map(Block::Sentence));
        }
        let sentences = explanation::sentences(search, culprit, found);
        blocks.extend(sentences.into_iter().map(Block::Sentence));
        if let Some([sentence, command]) = explanation::next_search(search.case.plan, found) {
            blocks.extend([Block::Sentence(sentence), Block::Command(command)]);
        }
        blocks.extend(explanation::patch(found, patch_lines).map(Block::Verbatim));
    }
    blocks
}

pub fn repairs(search: &SearchSummary) -> Vec<Block> {
    if search.repairs().is_empty() {
        return Vec::new();
    }
    vec![
        Block::Heading("Repairs"),
        Block::Sentence(
            "To keep the repairs that made old commits testable, put them in a file for --recipe:"
                .to_owned(),
        ),
        Block::Verbatim(findings::repairs(search)),
    ]
}

fn skipped(search: &SearchSummary) -> Vec<Block> {
    let row = |probe: &Observation| {
        vec![
            probe.commit().short().to_owned(),
            observations::label(&probe.label),
            observations::reason(search.case, probe),
        ]
    };
    let rows: Vec<_> = search.skipped().into_iter().map(row).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    vec![
        Block::Heading("Skipped"),
        Block::Table(&["Commit", "Subject", "Reason"], rows),
    ]
}

fn totals(search: &SearchSummary, seconds: f64, more: Vec<(&'static str, String)>) -> Vec<Block> {
    let mut facts = vec![
        ("Range", findings::range(search)),
        ("Cost", findings::cost(search, seconds)),
    ];
    facts.extend(more);
    vec![Block::Heading("Search"), Block::Facts(facts)]
}

fn scripts(search: &SearchSummary) -> Vec<(&'static str, String)> {
    let plan = &search.case.plan;
    let steps = &plan.steps;
    let mut scripts = Vec::from_iter(
        plan.install
            .iter()
            .map(|install| ("Install", install.script.clone())),
    );
    scripts.extend(steps.build.iter().map(|script| ("Build", script.clone())));
    scripts.extend(steps.setup.clone().map(|script| ("Setup", script)));
    scripts.extend((!steps.test.is_empty()).then(|| ("Test", steps.test.clone())));
    scripts.extend(steps.teardown.clone().map(|script| ("Teardown", script)));
    scripts
}

/// The number of candidates that an interrupted search has left.
fn left(search: &SearchSummary, outcome: Outcome) -> Vec<(&'static str, String)> {
    let count = search.candidates.len();
    let is_told = outcome == Outcome::Interrupted && search.culprit.is_none() && count > 0;
    Vec::from_iter(is_told.then(|| ("Left", format::count(count, search.case.plan.noun()))))
}

/// Names the skipped commits, and the log from which git can replay the search.
fn pointers(search: &SearchSummary, bisect_log: Option<&Path>) -> Vec<(&'static str, String)> {
    let skipped: Vec<_> = search
        .skipped()
        .iter()
        .map(|probe| probe.commit().short())
        .collect();
    let lines: Vec<_> = skipped.chunks(7).map(|line| line.join(" ")).collect();
    let mut facts = Vec::from_iter((!lines.is_empty()).then(|| ("Skipped", lines.join("\n"))));
    if let Some(log) = bisect_log {
        let log = text::inert(format::shell_word(log.display()));
        facts.push(("Replay", format!("git bisect replay {log}")));
    }
    facts
}

fn repetition(search: &SearchSummary) -> Vec<Block> {
    let sentence = if search.case.plan.searches_values() {
        "To repeat it:"
    } else {
        "To repeat the search, run this at the root of the repository:"
    };
    vec![
        Block::Sentence(sentence.to_owned()),
        Block::Command(command_line(search)),
    ]
}
