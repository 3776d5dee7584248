//! What a written report says, whatever its format. All of it is plain text.

use std::collections::HashSet;

use serde_json::Value;

use super::{Summary, findings};
use crate::case::{Case, Window};
use crate::git::Oid;
use crate::probe::{Probe, Verdict};
use crate::problem::Outcome;
use crate::search::Side;
use crate::{text, ui};

/// Longer lists of candidates are left to `--json`, and a brief report has only this many of the newest probes.
const LISTED: usize = 200;

pub enum Block {
    Heading(&'static str),
    Sentence(String),
    /// Names with values that are to be shown as typed.
    Facts(Vec<(&'static str, String)>),
    Verbatim(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
}

pub const PROBE_COLUMNS: [&str; 10] =
    ["#", "Good end", "Bad end", "Probe", "Subject", "Commits left", "Days left", "Verdict", "Reason", "Time"];

pub struct Row<'a> {
    pub probe: &'a Probe,
    pub verdict: Verdict,
    /// What was left after it.
    pub window: Window,
    pub cells: Vec<String>,
}

pub struct Page<'a> {
    pub title: String,
    pub blocks: Vec<Block>,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Page<'a> {
    pub fn of(summary: &Summary<'a>, is_brief: bool) -> Self {
        let culprit = summary.case.and_then(|case| Some((case, case.conclusions.culprit.as_ref()?)));
        let title = match (summary.is_running, summary.outcome(), culprit) {
            (false, Outcome::Found, Some((case, culprit))) => {
                format!("First {} commit: {}", case.plan.term_new, culprit.commit)
            }
            (false, outcome, _) => format!("Bisect: {}", text::name_of(outcome)),
            (true, ..) => "Bisect: running".to_owned(),
        };
        let mut blocks = Vec::new();
        if let Some(problem) = &summary.problem {
            blocks
                .extend([Block::Verbatim(problem.message.clone()), Block::Sentence(format!("Next: {}", problem.hint))]);
        }
        blocks
            .extend(ui::warnings().into_iter().map(|warning| Block::Sentence(format!("Warning: {}", warning.message))));
        blocks.extend(
            summary
                .case
                .into_iter()
                .flat_map(|case| [result(case), commits(case, summary.is_running), search(case, summary.seconds)])
                .flatten(),
        );
        Self { title, blocks, rows: summary.case.map(|case| rows(case, is_brief)).unwrap_or_default() }
    }
}

fn result(case: &Case) -> Vec<Block> {
    let mut blocks = Vec::new();
    if let Some(culprit) = &case.conclusions.culprit {
        let commit = culprit.commit.clone();
        let facts = vec![
            ("Commit", commit.sha.to_string()),
            ("Subject", commit.subject),
            ("Author", commit.author),
            ("Date", commit.author_date),
        ];
        blocks.extend([Block::Heading("Culprit"), Block::Facts(facts), Block::Verbatim(culprit.diffstat.clone())]);
    }
    blocks.extend(
        case.conclusions.estimate.iter().flat_map(|estimate| findings::levels(case, estimate)).map(Block::Sentence),
    );
    if let Some(explanation) = &case.conclusions.explanation {
        blocks.push(Block::Heading("Explanation"));
        blocks.extend(findings::explanation(case, explanation).into_iter().map(Block::Sentence));
        blocks.extend(findings::short_patch(explanation).map(|patch| Block::Verbatim(patch.to_owned())));
    }
    if !case.repairs().is_empty() {
        blocks.extend([Block::Heading("Repairs"), Block::Verbatim(findings::repairs(case))]);
    }
    blocks
}

fn commits(case: &Case, is_running: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    if case.conclusions.culprit.is_none() && (!is_running || case.conclusions.estimate.is_some()) {
        let (count, listed) = findings::candidates(case, LISTED);
        blocks.extend([
            Block::Heading("Candidates"),
            Block::Sentence(format!("{} may be the culprit.", text::count(count, "commit"))),
        ]);
        blocks.push(Block::Table(&["Commit", "State", "Subject"], listed.into_iter().map(Vec::from).collect()));
    }
    let skipped = case.skipped();
    if !skipped.is_empty() {
        let row = |probe: &Probe| vec![probe.commit.short().to_owned(), probe.subject.clone(), probe.reason.clone()];
        blocks.extend([
            Block::Heading("Skipped"),
            Block::Table(&["Commit", "Subject", "Reason"], skipped.into_iter().map(row).collect()),
        ]);
    }
    blocks
}

fn search(case: &Case, seconds: f64) -> Vec<Block> {
    let steps = &case.plan.steps;
    let mut facts = vec![("Range", findings::range(case)), ("Cost", findings::cost(case, seconds))];
    facts.extend(steps.build.iter().map(|script| ("Build", script.clone())));
    let others =
        [("Setup", steps.setup.clone()), ("Test", Some(steps.test.clone())), ("Teardown", steps.teardown.clone())];
    facts.extend(others.into_iter().filter_map(|(name, script)| Some((name, script?))));
    let again = Block::Sentence("To repeat it, at the root of the repository:".to_owned());
    vec![Block::Heading("Search"), Block::Facts(facts), again, Block::Verbatim(command_line(case))]
}

fn command_line(case: &Case) -> String {
    let mut flags = case.flags.clone();
    let (good, bad) = (case.ends(Verdict::Good), case.ends(Verdict::Bad));
    (flags.good, flags.bad) = (good.iter().map(Oid::to_string).collect(), bad.first().map(Oid::to_string));
    flags.find_good = good.is_empty();
    flags.dir = Some(case.plan.directory.to_relative()).filter(|_| !case.plan.directory.is_root());
    let paths = std::mem::take(&mut flags.paths);
    let mut words = vec!["bisect-driver".to_owned()];
    for (name, value) in flags.given() {
        for value in value.as_array().cloned().unwrap_or(vec![value]) {
            words.push(match value {
                Value::Bool(_) => format!("--{name}"),
                Value::String(text) => format!("--{name}={}", text::shell_word(text)),
                number => format!("--{name}={number}"),
            });
        }
    }
    words.extend((!paths.is_empty()).then(|| "--".to_owned()).into_iter().chain(paths.iter().map(text::shell_word)));
    words.join(" ")
}

fn rows(case: &Case, is_brief: bool) -> Vec<Row<'_>> {
    let (range, evidence) = (&case.range, case.evidence());
    let marks: HashSet<_> = evidence.marks().map(std::ptr::from_ref).collect();
    let mut search = case.search_among(|_| false);
    let mut window = Window::of(search.candidates.ones());
    let (mut ends, mut rows) = ([range.ends.old.first(), Some(&range.ends.new)], Vec::new());
    for (index, probe) in evidence.probes.iter().enumerate() {
        let (mut before, verdict) = (ends.map(|end| end.map_or("", Oid::short).to_owned()), evidence.verdict(probe));
        if case.plan.noise.is_some() {
            window = case.conclusions.windows.get(index).copied().unwrap_or(window);
        } else if let Some((node, side)) = range.node(&probe.commit).zip(case.side(probe))
            && marks.contains(&std::ptr::from_ref(probe))
        {
            let steps = search.steps.len();
            search.mark(node, side);
            if search.steps.len() > steps {
                ends[usize::from(side == Side::New)] = Some(&probe.commit);
                window = Window::of(search.candidates.ones());
            }
        }
        if is_brief && index + LISTED < evidence.probes.len() {
            continue;
        }
        if case.plan.options.find_fix {
            before.reverse();
        }
        let ([good, bad], days) =
            (before, range.times[window.last].abs_diff(range.times[window.first]).div_ceil(86_400));
        let (left, days, time) = (window.count.to_string(), days.to_string(), text::duration(probe.cost.seconds));
        let (commit, subject) = (probe.commit.short().to_owned(), text::shortened(&probe.subject, 60));
        let cells = vec![
            (index + 1).to_string(),
            good,
            bad,
            commit,
            subject,
            left,
            days,
            text::name_of(verdict),
            findings::reason(probe),
            time,
        ];
        rows.push(Row { probe, verdict, window, cells });
    }
    rows
}
