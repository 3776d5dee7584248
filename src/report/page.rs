//! What a written report says, whatever its format. All of it is plain text.

use serde::Deserialize;
use serde_json::Value;

use super::probes::Probes;
use super::summary::{SearchSummary, Summary};
use super::{explanation, failures, findings, format, observations};
use crate::core::{CommitId, Observation, Outcome, Verdict, any_path::StoredPath};

/// Longer lists of candidates are left to `--json`, and a brief report has only this many of the
/// newest probes.
const LISTED: usize = 200;

pub enum Block {
    Heading(&'static str),
    Sentence(String),
    /// Names with values that are to be shown as typed.
    Facts(Vec<(&'static str, String)>),
    Verbatim(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
}

pub struct Page<'a> {
    pub title: String,
    pub blocks: Vec<Block>,
    pub probes: Probes<'a>,
}

impl<'a> Page<'a> {
    pub fn of(summary: &Summary<'a>, is_brief: bool) -> Self {
        let culprit = summary
            .search
            .as_ref()
            .and_then(|search| Some((search, search.culprit?)));
        let groups = summary
            .search
            .as_ref()
            .map_or(&[][..], |search| search.failures);
        let title = match (summary.is_running, summary.outcome(), culprit) {
            _ if !groups.is_empty() => failures::title(groups),
            (false, Outcome::Found, Some((search, culprit))) => {
                format!(
                    "First {} {}: {}",
                    search.case.plan.terms.new,
                    search.case.plan.noun(),
                    culprit.commit()
                )
            }
            (false, outcome, _) => format!("Bisect: {}", format::name_of(outcome)),
            (true, ..) => "Bisect: running".to_owned(),
        };
        let mut blocks = Vec::new();
        if let Some(error) = &summary.error {
            blocks.extend([
                Block::Verbatim(error.message.clone()),
                Block::Sentence(format!("Next: {}", error.hint)),
            ]);
        }
        blocks.extend(
            summary
                .warnings
                .iter()
                .map(|warning| Block::Sentence(format!("Warning: {}", warning.message))),
        );
        blocks.extend(
            summary
                .search
                .iter()
                .flat_map(|search| {
                    [
                        result(search),
                        commits(search),
                        settings(search, summary.seconds),
                    ]
                })
                .flatten(),
        );
        let probes = summary
            .search
            .as_ref()
            .map(|search| Probes::newest(search.case, if is_brief { LISTED } else { usize::MAX }));
        Self {
            title,
            blocks,
            probes: probes.unwrap_or_default(),
        }
    }
}

fn result(search: &SearchSummary) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !search.failures.is_empty() {
        let rows = search.failures.iter().flat_map(|group| {
            let headings = std::iter::once(failures::heading(group))
                .chain(std::iter::repeat(Default::default()));
            headings
                .zip(failures::tests(group))
                .map(|([name, words], test)| vec![name, words, test])
        });
        blocks.extend([
            Block::Heading("Culprits"),
            Block::Table(&["Culprit", "About it", "Test"], rows.collect()),
        ]);
    } else if let Some(value) = search
        .culprit
        .filter(|_| search.case.plan.searches_values())
    {
        let before = value
            .commit()
            .parents
            .iter()
            .map(|before| ("Last good", before.to_string()));
        blocks.push(Block::Facts(
            before
                .chain([("First bad", value.commit().sha.to_string())])
                .collect(),
        ));
    } else if let Some(culprit) = &search.culprit {
        let commit = culprit.commit().clone();
        let facts = vec![
            ("Commit", commit.sha.to_string()),
            ("Subject", commit.subject),
            ("Author", commit.author),
            ("Date", commit.author_date),
        ];
        blocks.extend([
            Block::Heading("Culprit"),
            Block::Facts(facts),
            Block::Verbatim(culprit.facts().diffstat.to_owned()),
        ]);
    }
    blocks.extend(
        search
            .case
            .estimate
            .into_iter()
            .flat_map(|estimate| findings::levels(search, estimate))
            .map(Block::Sentence),
    );
    for (culprit, found) in search.explanations() {
        blocks.push(Block::Heading("Explanation"));
        if !search.failures.is_empty() {
            blocks.push(Block::Sentence(format!("In {}:", culprit.commit())));
        }
        blocks.extend(
            explanation::sentences(search, culprit, found)
                .into_iter()
                .map(Block::Sentence),
        );
        if let Some([sentence, command]) = explanation::next_search(&search.case.plan, found) {
            blocks.extend([Block::Sentence(sentence), Block::Verbatim(command)]);
        }
        blocks.extend(explanation::patch(found, LISTED).map(Block::Verbatim));
    }
    if !search.repairs().is_empty() {
        blocks.extend([
            Block::Heading("Repairs"),
            Block::Verbatim(findings::repairs(search)),
        ]);
    }
    blocks
}

fn commits(search: &SearchSummary) -> Vec<Block> {
    let mut blocks = Vec::new();
    if search.culprit.is_none() && search.failures.is_empty() && !search.candidates.is_empty() {
        let (count, listed) = findings::candidates(search, LISTED);
        blocks.extend([
            Block::Heading("Candidates"),
            Block::Sentence(format!(
                "{} may be the culprit.",
                format::count(count, search.case.plan.noun())
            )),
        ]);
        blocks.push(Block::Table(
            &["Commit", "State", "Subject"],
            listed.into_iter().map(Vec::from).collect(),
        ));
    }
    let skipped = search.skipped();
    if !skipped.is_empty() {
        let row = |probe: &Observation| {
            vec![
                probe.commit().short().to_owned(),
                observations::label(&probe.label),
                observations::reason(search.case, probe),
            ]
        };
        blocks.extend([
            Block::Heading("Skipped"),
            Block::Table(
                &["Commit", "Subject", "Reason"],
                skipped.into_iter().map(row).collect(),
            ),
        ]);
    }
    blocks
}

fn settings(search: &SearchSummary, seconds: f64) -> Vec<Block> {
    let steps = &search.case.plan.steps;
    let mut facts = vec![
        ("Range", findings::range(search)),
        ("Cost", findings::cost(search, seconds)),
    ];
    facts.extend(
        search
            .case
            .plan
            .install
            .iter()
            .map(|install| ("Install", install.script.clone())),
    );
    facts.extend(steps.build.iter().map(|script| ("Build", script.clone())));
    let others = [
        ("Setup", steps.setup.clone()),
        (
            "Test",
            Some(steps.test.clone()).filter(|test| !test.is_empty()),
        ),
        ("Teardown", steps.teardown.clone()),
    ];
    facts.extend(
        others
            .into_iter()
            .filter_map(|(name, script)| Some((name, script?))),
    );
    let again = Block::Sentence(
        if search.case.plan.searches_values() {
            "To repeat it:"
        } else {
            "To repeat it, at the root of the repository:"
        }
        .to_owned(),
    );
    vec![
        Block::Heading("Search"),
        Block::Facts(facts),
        again,
        Block::Verbatim(command_line(search)),
    ]
}

fn command_line(search: &SearchSummary) -> String {
    let mut flags = search.flags.clone();
    let good = search.case.ends(Verdict::Good);
    let bad = search.case.ends(Verdict::Bad);
    flags.good = good.iter().map(CommitId::to_string).collect();
    flags.bad = bad.first().map(CommitId::to_string);
    flags.find_good = good.is_empty();
    if !search.failures.is_empty() && search.case.plan.ends.old.known().is_empty() {
        // Each test has a good commit of its own.
        flags.good.clear();
        flags.find_good = true;
    }
    if search.case.plan.searches_values() {
        flags.good.clear();
        flags.bad = None;
    }
    flags.dir = Some(search.case.plan.directory.to_relative())
        .filter(|_| !search.case.plan.directory.is_root());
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
