//! What a person sees while the search runs: a line for each probe, and on a terminal a bar.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use terminal_size::Width;

use super::console::{self, DIM};
use super::tallies::tallies;
use super::{format, observations, warnings};
use crate::core::{Case, CommitId, Estimate, Event, Location, Observation, Purpose, Verdict};
use crate::probe::{self, Activity};
use crate::runner::Notice;
use crate::sys::text::{self, inert, shortened};

const STEPS: u64 = 1000;
/// When there is no progress bar, a status line is printed after this long without output. The
/// interval then doubles, up to a minute.
const SILENCE: Duration = Duration::from_secs(10);
const COLUMNS_BEFORE_REASON: usize = 59;

/// How often the last line of a command's output is read.
const GLANCE: Duration = Duration::from_millis(250);

/// The step that each worker started most recently.
static ACTIVITIES: Mutex<BTreeMap<usize, Activity>> = Mutex::new(BTreeMap::new());

fn activities() -> MutexGuard<'static, BTreeMap<usize, Activity>> {
    ACTIVITIES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn announce(worker: usize, activity: Activity) {
    activities().insert(worker, activity);
}

#[derive(Clone)]
struct Running {
    label: String,
    since: Instant,
    log: PathBuf,
}

impl Running {
    /// What the probe in `slot` is doing, and the last line of its output.
    fn state(&self, slot: usize) -> (&'static str, String) {
        let doing = match activities().get(&(slot + 1)) {
            None => "working on",
            Some(Activity::Hook) => "running the hook for",
            Some(Activity::Install) => "installing for",
            Some(Activity::Build) => "building",
            Some(Activity::Setup) => "setting up",
            Some(Activity::Test) => "testing",
            Some(Activity::Teardown) => "tearing down",
        };
        let line = probe::excerpt(&self.log, 1);
        // The log also holds each command, after a dollar sign.
        let has_output = !line.is_empty() && !line.starts_with("$ ");
        (
            doing,
            if has_output {
                format!(" | {}", shortened(line.trim(), 120))
            } else {
                String::new()
            },
        )
    }
}

pub struct Progress {
    bar: ProgressBar,
    slots: Vec<ProgressBar>,
    is_explaining: bool,
    running: Vec<Option<Running>>,
    last_glance: Instant,
    /// The last line that named the clues.
    clue_line: String,
    /// When the last line was printed, and how long to wait before printing a status line.
    last_line: Instant,
    silence: Duration,
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template)
        .expect("a valid template")
        .progress_chars("=> ");
    console::BARS.add(ProgressBar::new(STEPS).with_style(style))
}

impl Progress {
    pub fn new(slots: usize) -> Self {
        let running = vec![None; slots];
        let slots = (0..slots)
            .map(|_| bar("{spinner} {elapsed:>3} {wide_msg}"))
            .collect();
        Self {
            slots,
            bar: bar("[{bar:20}] {wide_msg}"),
            is_explaining: false,
            running,
            last_glance: Instant::now(),
            clue_line: String::new(),
            last_line: Instant::now(),
            silence: SILENCE,
        }
    }

    pub fn show(&mut self, case: &Case, notice: &Notice) {
        match *notice {
            Notice::Searching => console::note(&searching(case)),
            Notice::Started {
                slot,
                commit,
                label,
                log,
            } => {
                let label = text::commit(commit, &observations::label(label));
                self.running[slot] = Some(Running {
                    label: label.clone(),
                    since: Instant::now(),
                    log: log.to_owned(),
                });
                self.started(case, slot, label);
            }
            Notice::Following => {
                if let Some(clues) = case.clues.filter(|clues| !clues.words.is_empty()) {
                    let words = clues.words[..clues.words.len().min(8)].join(", ");
                    let line = format!("Testing commits that mention these words first: {words}");
                    if self.clue_line != line {
                        console::note(&line);
                        self.clue_line = line;
                    }
                }
            }
            Notice::Waiting => {
                self.show_activities();
                self.break_silence(case);
            }
            Notice::MarkDropped(run, side) => console::note(&format!(
                "You marked {} as {}, but the test disagrees, so your earlier marks are used instead.",
                observations::name(run),
                case.plan.terms.of(side)
            )),
            Notice::Turning(open) => {
                self.is_explaining = false;
                console::note(&format!(
                    "{} left; searching for the culprit of {}",
                    format::count(open.len(), "test"),
                    open[0]
                ));
            }
            Notice::Undone(Some(answer)) => console::note(&format!(
                "Undoing your answer for {}.",
                observations::name(answer)
            )),
            Notice::Undone(None) => console::note("There is no answer to undo."),
            Notice::Stopped { slot } => {
                self.running[slot] = None;
                activities().remove(&(slot + 1));
                self.slots[slot].disable_steady_tick();
                self.slots[slot].set_message("idle");
            }
            Notice::Recorded(Event::Observed(observation))
                if is_extra_repeat(case, observation) => {}
            Notice::Recorded(Event::Observed(observation)) => {
                console::styled(&line(case, observation));
                self.last_line = Instant::now();
                self.silence = SILENCE;
                if let Some(estimate) = case.estimate.filter(|_| !self.is_explaining) {
                    self.estimated(case, estimate);
                }
            }
            Notice::Recorded(Event::Warning(warning)) => {
                console::warning(&warnings::describe(warning, Some(case)).message)
            }
            Notice::Recorded(Event::Repairs(repairs)) => {
                let picks = repairs
                    .iter()
                    .take(2)
                    .map(|pick| observations::commit_name(case, &pick.commit));
                let more = if repairs.len() > 2 {
                    ", in addition to the earlier ones"
                } else {
                    ""
                };
                console::note(&format!(
                    "Continuing with {} cherry-picked onto the commits that cannot be tested{more}.",
                    Vec::from_iter(picks).join(" and ")
                ))
            }
            Notice::Recorded(Event::RebuildEveryRun) => console::note(
                "The test gives a different result when it runs twice on one build, so every run now \
                gets a new build.",
            ),
            Notice::Recorded(Event::LayTest(test)) => console::note(&format!(
                "The test was added in {}, so it is copied into older commits: {}",
                observations::commit_name(case, &test.commit),
                format::few(&Vec::from_iter(test.files.iter().map(|file| &file.path)))
            )),
            Notice::Recorded(Event::WithdrawTest(_)) => console::note(
                "No older commit passes that test, so they are tested without it again.",
            ),
            Notice::Recorded(Event::CommitOverlays) => console::note(
                "The commands undo or bypass the carried files or fixups. The search starts over, with those committed on top of each commit.",
            ),
            Notice::Recorded(Event::Narrow(narrowing)) => console::note(&format!(
                "The failing tests fail on their own too, so only they are run from here on: {}",
                format::few(&narrowing.tests)
            )),
            Notice::Recorded(Event::Widen) => console::note(
                "The failing tests alone give no answer, so the whole command is run again.",
            ),
            Notice::Confirming(suspect) => console::note(&format!("Suspect: {suspect}")),
            Notice::BuildingAt(location) => console::note(match location {
                Location::Home => "Leaving the temporary worktree.",
                Location::Fresh if case.plan.steps.build.is_empty() => {
                    "Testing in a temporary worktree, to rule out files left by earlier runs."
                }
                Location::Fresh => {
                    "Building from nothing in a temporary worktree, to rule out stale build output."
                }
                Location::Full => {
                    "The suspect adds files outside the sparse checkout, so it is tested in a full one."
                }
                Location::WithBackups => {
                    "Trying that worktree with your ignored files, as they were at the start."
                }
            }),
            Notice::Recorded(Event::BuildAfresh(_)) => console::note(
                "Output from earlier builds has changed a result, so the search starts over in that worktree.",
            ),
            Notice::Recorded(_) => {}
            Notice::Explaining(culprit) => {
                self.is_explaining = true;
                self.bar.set_message("explaining");
                console::note(&format!(
                    "First {} commit: {}\nExplaining it:",
                    case.plan.terms.new,
                    culprit.commit()
                ));
            }
        }
    }

    fn show_activities(&mut self) {
        if self.bar.is_hidden() || self.last_glance.elapsed() < GLANCE {
            return;
        }
        self.last_glance = Instant::now();
        for (slot, running) in self.running.iter().enumerate() {
            let Some(running) = running else { continue };
            let (doing, line) = running.state(slot);
            self.slots[slot]
                .set_message(format!("{doing} {}{line}", shortened(&running.label, 36)));
        }
    }

    fn break_silence(&mut self, case: &Case) {
        if self.last_line.elapsed() < self.silence || !self.bar.is_hidden() || case.plan.steps.asks
        {
            return;
        }
        self.last_line = Instant::now();
        self.silence = (self.silence * 2).min(Duration::from_secs(60));
        let slots = self
            .running
            .iter()
            .enumerate()
            .filter_map(|(slot, running)| Some((slot, running.as_ref()?)));
        let Some((slot, running)) = slots.min_by_key(|(_, running)| running.since) else {
            return;
        };
        let (doing, line) = running.state(slot);
        let left = self
            .left(case)
            .map(|(_, left)| format!("; {left}"))
            .unwrap_or_default();
        console::note(&format!(
            "Still {doing} {} after {}{left}{line}",
            running.label,
            format::duration(running.since.elapsed().as_secs_f64())
        ));
    }

    /// The fraction of an exact search that is done, and a description of what is left.
    fn left(&self, case: &Case) -> Option<(f64, String)> {
        if self.is_explaining || case.estimate.is_some() || case.range.seeks_old_end() {
            return None;
        }
        let left = case.search().remaining();
        let bits_left = (left as f64).log2();
        let bits = (case.range.ids.len() as f64).log2().max(1.0);
        let confirming = 2.0 * case.plan.confirmations.min(1) as f64;
        let rounds = (bits_left / (self.slots.len() as f64 + 1.0).log2()).ceil() + confirming;
        let mut words = format!(
            "{} left, about {}",
            format::count(left, case.plan.noun()),
            format::count(rounds as usize, "step")
        );
        let probes = case.observations().count();
        if probes > 0 && !case.plan.steps.asks {
            words += &format!(
                " and {}",
                format::duration(rounds * case.log.cost.seconds / probes as f64)
            );
        }
        Some((1.0 - bits_left / bits, words))
    }

    fn started(&mut self, case: &Case, slot: usize, label: String) {
        if case.plan.steps.asks {
            let left = self
                .left(case)
                .map(|(_, left)| format!("; {left}"))
                .unwrap_or_default();
            console::note(&format!("Preparing {label}{left}"));
        }
        if self.bar.is_hidden() {
            return;
        }
        let line = &self.slots[slot];
        line.reset_elapsed();
        line.set_message(label);
        line.enable_steady_tick(Duration::from_millis(120));
        if let Some((done, words)) = self.left(case) {
            self.bar.set_position((done * STEPS as f64) as u64);
            self.bar.set_message(words);
        }
    }

    /// Names the leading suspects of a noisy search now and then.
    fn estimated(&self, case: &Case, estimate: &Estimate) {
        let is_due = case.observations().count().is_multiple_of(10);
        if !is_due && self.bar.is_hidden() {
            return;
        }
        let ids = &case.range.ids;
        let leaders = estimate.leaders(3);
        let chance = |&node: &usize| {
            format!(
                "{} {}, ",
                ids[node].short(),
                format::percent(estimate.chance(node))
            )
        };
        let chances: String = leaders.iter().map(chance).collect();
        let line = format!(
            "{chances}no change {}",
            format::percent(estimate.belief.unchanged)
        );
        let doubt = estimate.chance(leaders[0]).ln() / -(ids.len() as f64 + 1.0).ln();
        self.bar.set_position(((1.0 - doubt) * STEPS as f64) as u64);
        if is_due {
            console::note(&format!("Suspects: {line}"));
        }
        self.bar.set_message(line);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.slots
            .iter()
            .chain([&self.bar])
            .for_each(ProgressBar::finish_and_clear);
    }
}

fn searching(case: &Case) -> String {
    let ends = &case.range.ends;
    if case.range.seeks_old_end() {
        return format!("Looking for a good commit before {}", ends.new.short());
    }
    let old: Vec<_> = ends.old.known().iter().map(CommitId::short).collect();
    let size = format::count(case.range.ids.len(), case.plan.noun());
    format!(
        "Searching {size} in {}..{}",
        old.join(","),
        ends.new.short()
    )
}

/// Whether this is one of the cheap repeats beyond `--confirm`, and agrees with those before it.
fn is_extra_repeat(case: &Case, observation: &Observation) -> bool {
    let mut repeats = case
        .observations()
        .filter(|seen| seen.purpose == Purpose::Confirm && seen.commit() == observation.commit());
    observation.purpose == Purpose::Confirm
        && case.plan.buys_checks
        && case.estimate.is_none()
        && repeats.clone().count() > case.plan.confirmations
        && repeats.all(|seen| case.verdict(seen) == case.verdict(observation))
}

fn line(case: &Case, observation: &Observation) -> String {
    let verdict = case.verdict(observation);
    let colour = match verdict {
        Verdict::Good | Verdict::Bad if case.estimate.is_some() => anstyle::Style::new(),
        Verdict::Good => console::GREEN,
        Verdict::Bad | Verdict::Abort => console::RED,
        Verdict::Untestable => console::YELLOW,
    };
    let mut reason = inert(observations::short_reason(case, observation));
    if case.estimate.is_some()
        && observation.purpose.is_about_commit()
        && let Some(tally) = tallies(case, case.marks_of(observation.commit())).pop()
    {
        reason = format!("{tally}; {reason}");
    }
    // On a terminal, a reason that would wrap gets a line of its own.
    if let Some((Width(width), _)) = terminal_size::terminal_size_of(std::io::stderr())
        && COLUMNS_BEFORE_REASON + reason.chars().count() > width.into()
    {
        reason = format!("\n         {reason}");
    }
    let subject = observations::label(&observation.label);
    let name = shortened(
        inert(format!("{} {subject}", observation.commit().short())).trim_end(),
        39,
    );
    let word = observations::result(case, observation);
    let time = format::duration(observation.cost.seconds);
    format!("{name:<39} {colour}{word:<10}{colour:#} {DIM}{time:>6}{DIM:#}  {reason}")
}
