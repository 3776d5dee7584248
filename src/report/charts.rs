//! Pictures with the history along the x axis, as shapes for the HTML template.

use super::probes::Row;
use super::tallies::{Tally, tallies};
use super::{findings, format, observations};
use crate::core::search::Node;
use crate::core::search::noisy::{Noise, median};
use crate::core::{Case, Estimate};
use crate::sys::text;

pub const WIDTH: f64 = 900.0;
/// Room for the labels of the y axis.
const LEFT: f64 = 70.0;
const MARGIN: f64 = 12.0;
const PLOT: f64 = WIDTH - LEFT - MARGIN;

pub struct Bar {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub class: &'static str,
}

pub struct Dot {
    pub x: f64,
    pub y: f64,
    pub radius: f64,
    pub class: String,
    pub tip: String,
}

impl Dot {
    /// The dot's shape as an SVG path. The shape shows the verdict to readers who cannot tell the
    /// colours apart.
    pub fn path(&self) -> String {
        let Self {
            x, y, radius: r, ..
        } = self;
        let d = 2.0 * r;
        let shape = match self.class.as_str() {
            "bad" | "failed" | "abort" => format!("m0 -{r:.1}l{r:.1} {d:.1}h-{d:.1}z"),
            "untestable" => format!("m-{r:.1} -{r:.1}h{d:.1}v{d:.1}h-{d:.1}z"),
            _ => format!("m-{r:.1} 0a{r:.1} {r:.1} 0 1 0 {d:.1} 0a{r:.1} {r:.1} 0 1 0 -{d:.1} 0"),
        };
        format!("M{x:.1} {y:.1}{shape}")
    }
}

pub struct Label {
    pub x: f64,
    pub y: f64,
    pub anchor: &'static str,
    pub text: String,
}

pub struct Chart {
    pub title: String,
    pub caption: &'static str,
    pub height: f64,
    pub bars: Vec<Bar>,
    pub dots: Vec<Dot>,
    pub labels: Vec<Label>,
}

/// The x coordinate of a commit. The old end has no node, and is drawn first.
fn x_of(case: &Case, node: Option<Node>) -> f64 {
    LEFT + PLOT * node.map_or(0, |node| node + 1) as f64 / case.range.ids.len() as f64
}

impl Chart {
    /// `scale` labels the top and the bottom of a plot that is `depth` high.
    fn new(
        case: &Case,
        title: String,
        caption: &'static str,
        depth: f64,
        scale: [String; 2],
    ) -> Self {
        let ends = &case.range.ends;
        let bottom = MARGIN + depth;
        let label = |x, y, anchor, text: &str| Label {
            x,
            y,
            anchor,
            text: text.to_owned(),
        };
        let labels = vec![
            label(LEFT - 12.0, MARGIN + 8.0, "end", &scale[0]),
            label(LEFT - 12.0, bottom, "end", &scale[1]),
            label(
                LEFT,
                bottom + 22.0,
                "start",
                ends.old.known().first().map_or("", |old| old.short()),
            ),
            label(
                LEFT + PLOT / 2.0,
                bottom + 22.0,
                "middle",
                &format!(
                    "{}, oldest first",
                    format::count(case.range.ids.len(), case.plan.noun())
                ),
            ),
            label(LEFT + PLOT, bottom + 22.0, "end", ends.new.short()),
        ];
        let frame = Bar {
            x: LEFT,
            y: MARGIN,
            width: PLOT,
            height: depth,
            class: "frame",
        };
        Self {
            title,
            caption,
            height: bottom + 30.0,
            bars: vec![frame],
            dots: Vec::new(),
            labels,
        }
    }
}

pub fn all(case: &Case, rows: &[Row]) -> Vec<Chart> {
    let noisy = case
        .estimate
        .into_iter()
        .flat_map(|estimate| [levels(case, estimate), posterior(case, estimate)]);
    std::iter::once(narrowing(case, rows))
        .chain(noisy)
        .collect()
}

fn narrowing(case: &Case, rows: &[Row]) -> Chart {
    let step = (300.0 / rows.len() as f64).min(14.0);
    let scale = [&rows[0], &rows[rows.len() - 1]].map(|row| format!("#{}", row.cells[0]));
    let narrows = rows[0].window.is_some();
    let title = if narrows {
        "How the range narrowed"
    } else {
        "Where the probes went"
    };
    let caption = match case.plan.noise() {
        None if !narrows => {
            "Each line is a probe (● good, ▲ bad, □ untestable) of the tests that were in question."
        }
        None => {
            "Each line is a probe (● good, ▲ bad, □ untestable) over the range that was left \
             after it."
        }
        Some(Noise::Flaky { .. }) => {
            "Each line is a run (● passed, ▲ failed, □ untestable) over the likely range after it."
        }
        Some(Noise::Metric) => {
            "Each line is a run (● measured, □ untestable) over the likely range after it."
        }
    };
    let mut chart = Chart::new(case, title.into(), caption, step * rows.len() as f64, scale);
    for (index, row) in rows.iter().enumerate() {
        let y = MARGIN + step * index as f64;
        if let Some(window) = row.window {
            let x = x_of(case, window.first.checked_sub(1));
            chart.bars.push(Bar {
                x,
                y,
                width: (x_of(case, Some(window.last)) - x).max(1.5),
                height: step,
                class: "left",
            });
        }
        let x = x_of(case, case.range.node(row.probe.commit()));
        let class = row.result.clone();
        chart.dots.push(Dot {
            x,
            y: y + step / 2.0,
            radius: (step / 3.0).max(2.0),
            tip: format!("{}: {class}", observations::name(row.probe)),
            class,
        });
    }
    chart
}

fn levels(case: &Case, estimate: &Estimate) -> Chart {
    const DEPTH: f64 = 180.0;
    let tallies = tallies(case, case.marks());
    let value = |tally: &Tally| {
        median(tally.values.iter().copied())
            .unwrap_or(1.0 - tally.passes as f64 / tally.runs as f64)
    };
    let [old, new] = estimate.levels;
    let mut low = 0.0;
    let mut high = 1.0;
    let mut scale = ["100%", "0%"].map(String::from);
    if estimate.noise() == Noise::Metric {
        // An outlier is drawn at the edge, so that it does not flatten the step.
        let bounds = [old.low, old.high, new.low, new.high]
            .into_iter()
            .filter(|bound| bound.is_finite());
        low = bounds.clone().reduce(f64::min).unwrap_or(0.0);
        high = bounds.reduce(f64::max).unwrap_or(1.0);
        let room = (high - low).max(high.abs() / 1000.0).max(f64::MIN_POSITIVE);
        low -= room;
        high += room;
        scale = [high, low].map(format::number);
    }
    let y_of = |value: f64| MARGIN + DEPTH * ((high - value) / (high - low)).clamp(0.0, 1.0);
    let caption = "A dot for each tested commit, larger for more runs. \
                   The bands are the 95% intervals on either side of the leading suspect.";
    let mut chart = Chart::new(
        case,
        format!("{} along the history", findings::quantity(estimate)),
        caption,
        DEPTH,
        scale,
    );
    let split = x_of(case, estimate.leaders(1).pop());
    for (level, x, width) in [(old, LEFT, split - LEFT), (new, split, LEFT + PLOT - split)] {
        chart.bars.push(Bar {
            x,
            y: y_of(level.high),
            width,
            height: (y_of(level.low) - y_of(level.high)).max(1.5),
            class: "left",
        });
    }
    chart.dots.extend(tallies.iter().map(|tally| Dot {
        x: x_of(case, tally.node),
        y: y_of(value(tally)),
        radius: (1.5 + (tally.runs as f64).sqrt()).min(9.0),
        class: "runs".into(),
        tip: format!("{}: {tally}", text::commit(tally.commit, &tally.subject)),
    }));
    chart
}

fn posterior(case: &Case, estimate: &Estimate) -> Chart {
    const DEPTH: f64 = 80.0;
    let size = estimate.belief.posterior.len().div_ceil(200);
    let sums: Vec<f64> = estimate
        .belief
        .posterior
        .chunks(size)
        .map(|chances| chances.iter().sum())
        .collect();
    let peak = sums.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let caption = "The chance that the culprit lies at each place.";
    let mut chart = Chart::new(
        case,
        "Posterior".into(),
        caption,
        DEPTH,
        [format::percent(peak), "0%".into()],
    );
    let width = PLOT / sums.len() as f64;
    for (index, height) in sums.iter().map(|sum| DEPTH * sum / peak).enumerate() {
        chart.bars.push(Bar {
            x: LEFT + width * index as f64,
            y: MARGIN + DEPTH - height,
            width,
            height,
            class: "runs",
        });
    }
    chart
}
