//! What a person sees while the search runs: a line for each probe, and on a terminal a bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use terminal_size::Width;

use super::findings;
use super::tallies::tallies;
use crate::case::Case;
use crate::probe::{Probe, Verdict};
use crate::text::{self, inert, shortened};
use crate::ui::{self, DIM};

const STEPS: u64 = 1000;
const COLUMNS_BEFORE_REASON: usize = 59;

pub struct Progress {
    bar: ProgressBar,
    workers: Vec<ProgressBar>,
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ");
    ui::BARS.add(ProgressBar::new(STEPS).with_style(style))
}

impl Progress {
    pub fn new(workers: usize) -> Self {
        let workers = (0..workers).map(|_| bar("{spinner} {elapsed:>3} {wide_msg}")).collect();
        Self { workers, bar: bar("[{bar:20}] {wide_msg}") }
    }

    pub fn started(&self, case: &Case, worker: usize, label: String) {
        if self.bar.is_hidden() {
            return;
        }
        let line = &self.workers[worker];
        line.reset_elapsed();
        line.set_message(label);
        line.enable_steady_tick(Duration::from_millis(120));

        if case.conclusions.culprit.is_some() {
            return self.bar.set_message("explaining");
        } else if case.plan.noise.is_some() {
            return;
        }
        let (left, evidence) = (case.search().remaining(), case.evidence());
        let (bits_left, bits) = ((left as f64).log2(), (case.range.ids.len() as f64).log2().max(1.0));
        self.bar.set_position(((1.0 - bits_left / bits) * STEPS as f64) as u64);
        let mut message = format!("{} left", text::count(left, "commit"));
        if !evidence.probes.is_empty() {
            let rounds =
                (bits_left / (self.workers.len() as f64 + 1.0).log2()).ceil() + 2.0 * case.plan.confirm.min(1) as f64;
            message +=
                &format!(", about {}", text::duration(rounds * evidence.cost.seconds / evidence.probes.len() as f64));
        }
        self.bar.set_message(message);
    }

    /// Names the leading suspects of a noisy search now and then.
    pub fn estimated(&self, case: &Case) {
        let Some(estimate) = &case.conclusions.estimate else { return };
        let is_due = case.evidence().probes.len().is_multiple_of(10);
        if !is_due && self.bar.is_hidden() {
            return;
        }
        let leaders = estimate.leaders(3);
        let chance =
            |&node: &usize| format!("{} {}, ", case.range.ids[node].short(), text::percent(estimate.posterior[node]));
        let line = format!(
            "{}no change {}",
            leaders.iter().map(chance).collect::<String>(),
            text::percent(estimate.unchanged)
        );
        let doubt = estimate.posterior[leaders[0]].ln() / -(case.range.ids.len() as f64 + 1.0).ln();
        self.bar.set_position(((1.0 - doubt) * STEPS as f64) as u64);
        if is_due {
            ui::note(&format!("Suspects: {line}"));
        }
        self.bar.set_message(line);
    }

    pub fn stopped(&self, worker: usize) {
        self.workers[worker].disable_steady_tick();
        self.workers[worker].set_message("idle");
    }

    pub fn finished(&self, case: &Case, probe: &Probe) {
        let verdict = case.evidence().verdict(probe);
        let colour = match verdict {
            Verdict::Good => ui::GREEN,
            Verdict::Bad | Verdict::Abort => ui::RED,
            Verdict::Untestable => ui::YELLOW,
        };
        let (word, time) = (text::name_of(verdict), text::duration(probe.cost.seconds));
        let (commit, subject) = (probe.commit.short(), shortened(&inert(&probe.subject), 30));
        let mut reason = inert(findings::reason(probe));
        if case.plan.noise.is_some()
            && probe.purpose.has_a_say()
            && let Some(tally) = tallies(case, case.evidence().of(&probe.commit)).pop()
        {
            reason = format!("{tally}; {reason}");
        }

        // On a terminal, a reason that would wrap gets a line of its own.
        if let Some((Width(width), _)) = terminal_size::terminal_size_of(std::io::stderr())
            && COLUMNS_BEFORE_REASON + reason.chars().count() > width.into()
        {
            reason = format!("\n         {reason}");
        }
        ui::styled(&format!("{commit} {subject:<30} {colour}{word:<10}{colour:#} {DIM}{time:>6}{DIM:#}  {reason}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.workers.iter().chain([&self.bar]).for_each(ProgressBar::finish_and_clear);
    }
}
