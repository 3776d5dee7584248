//! A random world: a history, what is really wrong in it, and how it is searched.

use bisect_driver::for_tests::{Attempts, Carry, Direction, Method, OldEnd, Place, Plan, TreePath};
use proptest::prelude::*;
use proptest::{collection, option};

use crate::harness::{self, History};

/// Each simplest value comes first, so that a failing world shrinks toward a plain search.
#[derive(Debug, Clone)]
pub struct World {
    pub commits: Vec<Commit>,
    /// These two are taken modulo the number of commits that they can be.
    pub good: usize,
    pub culprit: usize,
    /// Whether the commits' own `change` counts. Without it the bug comes once and stays.
    pub comes_and_goes: bool,
    /// Whether the commits' own `trouble` counts.
    pub has_troubles: bool,
    /// Whether laying a later commit over a broken one mends its build.
    pub is_repairable: bool,
    /// Whether the good end's own `trouble` counts.
    pub has_troubled_good_end: bool,
    pub wording: Wording,
    /// The test is added by this commit, modulo those on the line of first parents.
    pub late_test: Option<(usize, LateTest)>,
    pub buys_checks: bool,
    pub lie: Option<Lie>,
    pub way: Way,
    pub ends: Ends,
    pub first_parent: bool,
    pub jobs: usize,
    /// The option `--confirm` is 2 less this.
    pub fewer_confirmations: usize,
    pub stops: Vec<Stop>,
    /// It decides the order in which probes end, and the luck of a noisy test.
    pub seed: u64,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub shape: Shape,
    pub change: Option<Change>,
    /// It lasts for this many further commits.
    pub trouble: Option<(Trouble, usize)>,
}

/// The numbers say how many commits further back than the last one a parent is.
#[derive(Debug, Clone)]
pub enum Shape {
    Next,
    Fork(usize),
    Merge(usize),
    Root,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Change {
    Break,
    Fix,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    BrokenBuild,
    OtherFailure,
    Skipped,
    /// The bug, where it is there, is reported in other words.
    Reworded,
    /// The program dies before its test, and the command still exits 0.
    FalsePass,
}

/// How the failures of the bug differ from each other.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wording {
    Constant,
    /// Each time that the bug comes, its message has another number.
    Numbered,
    RandomWords,
    StatusVaries,
}

/// What happens on a commit that lacks the test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LateTest {
    Passes,
    IsNotFound,
    /// The user carries the test, but the command sees only what is committed.
    CarryIsBypassed,
}

/// A way in which a run can give another result than its commit deserves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lie {
    /// Every run fails for a while, perhaps just as the bug does.
    Outage {
        first: usize,
        runs: usize,
        looks_like_bug: bool,
    },
    /// Once a failing commit has been built, its output makes later builds fail.
    OutputStays { needs_users_file: bool },
    /// A build misses every change within a group of so many commits.
    BuildMisses { group: usize },
    /// Every run but the first on a build fails.
    BuildIsUsedUp,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Attempts,
    Fix,
    Suite,
    Values,
    /// The person takes back an answer at this question.
    Ask {
        undo_at: usize,
    },
    Flaky,
    Metric,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ends {
    Checked,
    Trusted,
    GoodIsSought,
}

/// How an invocation ends early. The next one resumes it.
#[derive(Debug, Clone, Copy)]
pub enum Stop {
    MaxRuns(usize),
    /// Only this many of its lines reach the journal.
    Kill(usize),
}

fn commit() -> impl Strategy<Value = Commit> {
    let shape = prop_oneof![
        12 => Just(Shape::Next),
        4 => (1..8usize).prop_map(Shape::Fork),
        4 => (1..10usize).prop_map(Shape::Merge),
        1 => Just(Shape::Root),
    ];
    let change = option::weighted(0.2, prop_oneof![Just(Change::Break), Just(Change::Fix)]);
    let trouble = prop_oneof![
        Just(Trouble::BrokenBuild),
        Just(Trouble::OtherFailure),
        Just(Trouble::Skipped),
        Just(Trouble::Reworded),
        Just(Trouble::FalsePass),
    ];
    let trouble = option::weighted(0.12, (trouble, 0..4usize));
    (shape, change, trouble).prop_map(|(shape, change, trouble)| Commit {
        shape,
        change,
        trouble,
    })
}

pub fn worlds() -> impl Strategy<Value = World> {
    let lie = prop_oneof![
        3 => (0..16usize, 1..5usize, any::<bool>())
            .prop_map(|(first, runs, looks_like_bug)| Lie::Outage { first, runs, looks_like_bug }),
        1 => any::<bool>().prop_map(|needs_users_file| Lie::OutputStays { needs_users_file }),
        1 => (2..5usize).prop_map(|group| Lie::BuildMisses { group }),
        1 => Just(Lie::BuildIsUsedUp),
    ];
    // A noisy search takes a hundred times as long to simulate.
    let way = prop_oneof![
        200 => Just(Way::Plain),
        30 => Just(Way::Attempts),
        50 => Just(Way::Fix),
        50 => Just(Way::Suite),
        30 => Just(Way::Values),
        30 => (0..12usize).prop_map(|undo_at| Way::Ask { undo_at }),
        1 => Just(Way::Flaky),
        1 => Just(Way::Metric),
    ];
    let ends = prop_oneof![8 => Just(Ends::Checked), 1 => Just(Ends::Trusted), 2 => Just(Ends::GoodIsSought)];
    let stop = prop_oneof![
        (1..14usize).prop_map(Stop::MaxRuns),
        (0..24usize).prop_map(Stop::Kill)
    ];
    let history = (
        collection::vec(commit(), 1..40),
        0..12usize,
        0..60usize,
        any::<[bool; 3]>(),
    );
    let search = (
        way,
        ends,
        prop::bool::weighted(0.1),
        prop_oneof![2 => Just(1), 1 => 2..9usize],
        0..3usize,
    );
    let accidents = (
        option::weighted(0.35, lie),
        collection::vec(stop, 0..3),
        any::<u64>(),
    );
    let wording = prop_oneof![
        3 => Just(Wording::Constant),
        2 => Just(Wording::Numbered),
        1 => Just(Wording::RandomWords),
        1 => Just(Wording::StatusVaries),
    ];
    let late = prop_oneof![
        Just(LateTest::Passes),
        Just(LateTest::IsNotFound),
        Just(LateTest::CarryIsBypassed)
    ];
    let evidence = (
        any::<[bool; 2]>(),
        wording,
        option::weighted(0.2, (0..40usize, late)),
    );
    (history, search, accidents, evidence).prop_map(|(history, search, accidents, evidence)| {
        let ([has_troubled_good_end, buys_checks], wording, late_test) = evidence;
        let (commits, good, culprit, [comes_and_goes, has_troubles, is_repairable]) = history;
        let (way, ends, first_parent, jobs, fewer_confirmations) = search;
        let (lie, stops, seed) = accidents;
        let world = World {
            commits,
            good,
            culprit,
            comes_and_goes,
            has_troubles,
            is_repairable,
            has_troubled_good_end,
            wording,
            late_test,
            buys_checks,
            lie,
            way,
            ends,
            first_parent,
            jobs,
            fewer_confirmations,
            stops,
            seed,
        };
        world.allowed()
    })
}

/// What really holds for each commit.
pub struct Truth {
    pub history: History,
    /// For each test, whether each commit has its change. Only a suite has several tests.
    pub is_new: Vec<Vec<bool>>,
    /// For each test and commit, a bit for each commit whose change is in effect there.
    pub causes: Vec<Vec<u128>>,
    pub troubles: Vec<Option<Trouble>>,
    /// For each commit, whether it has the test.
    pub has_test: Vec<bool>,
}

impl World {
    /// Leaves out the flags that do not go together, and the promises that the flags give up.
    fn allowed(mut self) -> Self {
        match self.way {
            Way::Values => {
                self.commits
                    .iter_mut()
                    .for_each(|commit| commit.shape = Shape::Next);
                (self.good, self.ends, self.first_parent) = (0, Ends::Checked, false);
                self.lie.take_if(|lie| {
                    matches!(lie, Lie::OutputStays { .. } | Lie::BuildMisses { .. })
                });
            }
            Way::Ask { .. } => {
                (self.jobs, self.fewer_confirmations) = (1, 2);
                self.ends = if self.ends == Ends::GoodIsSought {
                    self.ends
                } else {
                    Ends::Trusted
                };
            }
            Way::Fix | Way::Metric if self.ends == Ends::GoodIsSought => self.ends = Ends::Checked,
            _ => {}
        }
        if matches!(self.way, Way::Flaky | Way::Metric) {
            self.lie = None;
        }
        // A noisy search assumes one change. The measurement follows the status, and a flaky
        // failure with other words and another status counts as another bug.
        if matches!(self.way, Way::Flaky | Way::Metric) && self.wording == Wording::StatusVaries {
            self.wording = Wording::Constant;
        }
        if self.jobs > 1
            && self.lie
                == Some(Lie::OutputStays {
                    needs_users_file: true,
                })
        {
            self.lie = Some(Lie::OutputStays {
                needs_users_file: false,
            });
        }
        // Without confirmation, every verdict and every ancestor of a good commit is believed.
        if self.fewer_confirmations == 2 {
            (self.lie, self.comes_and_goes) = (None, false);
        }
        // No commit passes twice on a build that one run uses up.
        let never_passes = self.way == Way::Attempts && self.lie == Some(Lie::BuildIsUsedUp);
        let can_lay_tests =
            matches!(self.way, Way::Plain | Way::Attempts | Way::Suite) && !never_passes;
        self.late_test.take_if(|(_, late)| {
            !can_lay_tests
                || self.ends == Ends::Trusted
                || self.fewer_confirmations == 2 && *late == LateTest::CarryIsBypassed
        });
        // The check for a bypass rests on one run in the usual tree, which a second fault can spoil.
        self.lie
            .take_if(|_| matches!(self.late_test, Some((_, LateTest::CarryIsBypassed))));
        self.buys_checks &= self.fewer_confirmations == 0;
        self
    }

    pub fn plan(&self) -> Plan {
        let exact = |most| {
            Method::Exact(Attempts {
                most,
                min_passes: most,
            })
        };
        let mut plan = harness::plan(match self.way {
            Way::Attempts => exact(2),
            Way::Flaky => Method::Flaky,
            Way::Metric => Method::Metric,
            _ => exact(1),
        });
        plan.confidence = 0.999_999;
        plan.max_runs = plan
            .noise()
            .map(|_| if self.way == Way::Metric { 300 } else { 1500 });
        plan.confirmations = 2 - self.fewer_confirmations;
        plan.buys_checks = self.buys_checks;
        if self.seed % 7 == 1 {
            plan.preferred = (0..self.commits.len())
                .step_by(3)
                .map(harness::id)
                .collect();
        }
        if matches!(self.late_test, Some((_, LateTest::CarryIsBypassed))) {
            plan.carried = vec![Carry {
                revision: None,
                path: TreePath::new("test"),
            }];
        }
        plan.first_parent = self.first_parent;
        plan.trusts_ends = self.ends == Ends::Trusted;
        plan.jobs = self.jobs;
        if self.jobs > 1 {
            plan.place = Place::Worktrees {
                parent: "worktrees".into(),
                pristine: false,
            };
        }
        if self.ends == Ends::GoodIsSought {
            plan.ends.old = OldEnd::Sought;
        }
        match self.way {
            Way::Fix => plan.direction = Direction::Fix,
            Way::Suite => plan.reports = vec!["report.xml".into()],
            Way::Values => {
                plan.place = Place::NoCheckout { is_implied: true };
                plan.values = (0..=self.commits.len()).map(harness::id).collect();
            }
            Way::Ask { .. } => plan.steps.asks = true,
            _ => {}
        }
        plan
    }

    fn history(&self) -> History {
        let mut parents = vec![Vec::new()];
        for (last, commit) in self.commits.iter().enumerate() {
            let mut own = match commit.shape {
                Shape::Next => vec![last],
                Shape::Fork(back) => vec![last.saturating_sub(back)],
                Shape::Merge(back) => vec![last, last.saturating_sub(back)],
                Shape::Root => Vec::new(),
            };
            own.dedup();
            parents.push(own);
        }
        let good = self.good % (parents.len() - 1);
        let is_head = |commit: &usize| !parents.iter().any(|own| own.contains(commit));
        let heads: Vec<_> = (0..parents.len()).filter(is_head).collect();
        let mut tip = heads[0];
        for &head in &heads[1..] {
            parents.push(vec![tip, head]);
            tip = parents.len() - 1;
        }
        let mut history = History::new(parents);
        history.good = good;
        // The driver refuses a line of first parents that never meets the good end's history.
        let line = history.ancestors(tip, true);
        if !line
            .iter()
            .zip(history.ancestors(good, false))
            .any(|(&one, other)| one && other)
        {
            history.good = line.iter().position(|&is_on_it| is_on_it).unwrap();
        }
        history
    }

    /// A merge has each bug of its parents that neither of them has fixed, as in git.
    fn causes(&self, history: &History, test: usize) -> Vec<u128> {
        let size = history.parents.len();
        let before_good = history.ancestors(history.good, false);
        let in_range: Vec<_> = (0..size)
            .filter(|&commit| !before_good[commit] && !history.parents[commit].is_empty())
            .collect();
        let culprit = in_range[(self.culprit + 5 * test) % in_range.len()];
        let mut bugs: Vec<(u128, u128)> = Vec::new();
        for (commit, parents) in history.parents.iter().enumerate() {
            let inherited = parents.iter().map(|&parent| bugs[parent]);
            let (mut made, mut fixed) =
                inherited.fold((0, 0), |all, own| (all.0 | own.0, all.1 | own.1));
            let own = commit
                .checked_sub(1 + test)
                .and_then(|index| self.commits.get(index)?.change);
            let own = own.filter(|_| self.comes_and_goes);
            if commit == history.good || own == Some(Change::Fix) {
                fixed = made;
            }
            let is_bare_tip = commit == size - 1 && made == fixed;
            if commit != history.good
                && (commit == culprit || own == Some(Change::Break) || is_bare_tip)
            {
                made |= 1 << commit;
            }
            bugs.push((made, fixed));
        }
        bugs.iter().map(|(made, fixed)| made & !fixed).collect()
    }

    pub fn truth(&self) -> Truth {
        let mut history = self.history();
        let size = history.parents.len();
        let mut troubles = vec![None; size];
        for (first, commit) in (1..).zip(&self.commits).filter(|_| self.has_troubles) {
            if let Some((trouble, more)) = commit.trouble {
                troubles[first..size.min(first + 1 + more)].fill(Some(trouble));
            }
        }
        // With trusted ends every failure counts, and a measurement or a person has no other kind.
        let tells_failures_apart =
            self.ends != Ends::Trusted && !matches!(self.way, Way::Metric | Way::Ask { .. });
        let has_troubled_good_end =
            self.has_troubled_good_end && tells_failures_apart && self.way != Way::Fix;
        troubles[history.good]
            .take_if(|trouble| matches!(trouble, Trouble::Skipped | Trouble::FalsePass));
        for (commit, trouble) in troubles.iter_mut().enumerate() {
            let is_end = commit == history.good && !has_troubled_good_end || commit == size - 1;
            trouble.take_if(|trouble| {
                is_end
                    || matches!(trouble, Trouble::OtherFailure | Trouble::FalsePass)
                        && !tells_failures_apart
                    || *trouble == Trouble::FalsePass && self.way == Way::Suite
            });
        }
        history.skipped = (0..size)
            .filter(|&commit| troubles[commit] == Some(Trouble::Skipped))
            .collect();
        let tests = if self.way == Way::Suite { 3 } else { 1 };
        let causes: Vec<_> = (0..tests).map(|test| self.causes(&history, test)).collect();
        let [line, before_good] = [
            history.ancestors(size - 1, true),
            history.ancestors(history.good, false),
        ];
        let line: Vec<_> = (0..size)
            .filter(|&commit| line[commit] && !before_good[commit])
            .collect();
        let adds_test = self.late_test.map(|(place, _)| line[place % line.len()]);
        history.adds_test =
            adds_test.filter(|_| !matches!(self.late_test, Some((_, LateTest::CarryIsBypassed))));
        let has_test =
            |commit| adds_test.is_none_or(|adder| history.ancestors(commit, false)[adder]);
        Truth {
            is_new: causes
                .iter()
                .map(|own| own.iter().map(|&bits| bits != 0).collect())
                .collect(),
            has_test: (0..size).map(has_test).collect(),
            causes,
            history,
            troubles,
        }
    }
}
