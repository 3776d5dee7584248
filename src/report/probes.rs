//! The table of probes in a written report.

use super::{format, observations};
use crate::core::search::Side;
use crate::core::{Case, CommitId, Direction, Observation, Window};
use crate::sys::text;

#[derive(Default)]
pub struct Probes<'a> {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub probe: &'a Observation,
    pub result: String,
    /// The candidates that were left after this probe. `None` in a suite, whose runs narrow several
    /// ranges at once.
    pub window: Option<Window>,
    pub cells: Vec<String>,
}

impl<'a> Probes<'a> {
    pub fn newest(case: &'a Case<'a>, count: usize) -> Self {
        let has_one_range = case.plan.reports.is_empty();
        let has_commits = !case.plan.searches_values();
        let columns = [
            ("#", true),
            ("Good end", has_one_range),
            ("Bad end", has_one_range),
            ("Probe", true),
            ("Subject", has_commits),
            ("Left", has_one_range),
            ("Days left", has_one_range && has_commits),
            ("Result", true),
            ("Reason", true),
            ("Time", true),
        ];
        let range = &case.range;
        let hidden = case.observations().count().saturating_sub(count);
        let mut search = case.search_among(|_| false);
        let mut window = Window::of(search.candidates.ones());
        let mut ends = [range.ends.old.known().first(), Some(&range.ends.new)];
        let mut rows = Vec::new();
        for (index, probe) in case.observations().enumerate() {
            let mut before = ends;
            if let Some(estimate) = case.estimate {
                window = estimate.windows.get(&probe.id).copied().unwrap_or(window);
            } else if let Some((node, side)) = range.node(probe.commit()).zip(case.side(probe))
                && case.is_mark(probe)
            {
                let steps = search.steps.len();
                search.mark(node, side);
                if search.steps.len() > steps {
                    ends[usize::from(side == Side::New)] = Some(probe.commit());
                    window = Window::of(search.candidates.ones());
                }
            }
            if index < hidden {
                continue;
            }
            if case.plan.direction == Direction::Fix {
                before.reverse();
            }
            let [good, bad] = before.map(|end| end.map_or("", CommitId::short).to_owned());
            let days = range.times[window.last]
                .abs_diff(range.times[window.first])
                .div_ceil(86_400);
            let result = observations::result(case, probe);
            let cells = [
                (index + 1).to_string(),
                good,
                bad,
                probe.commit().short().to_owned(),
                text::shortened(&observations::label(&probe.label), 60),
                window.count.to_string(),
                days.to_string(),
                result.clone(),
                observations::short_reason(case, probe),
                format::duration(probe.cost.seconds),
            ];
            let cells = cells.into_iter().zip(columns);
            rows.push(Row {
                probe,
                result,
                window: has_one_range.then_some(window),
                cells: shown(cells.map(|(cell, (_, is_shown))| (cell, is_shown))),
            });
        }
        Self {
            columns: shown(columns),
            rows,
        }
    }
}

fn shown<T>(items: impl IntoIterator<Item = (T, bool)>) -> Vec<T> {
    items
        .into_iter()
        .filter_map(|(item, is_shown)| is_shown.then_some(item))
        .collect()
}
