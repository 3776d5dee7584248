//! One invocation from start to end: preflight, guard, runner, reports.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use crate::cli::{self, Options, Origin, recipe};
use crate::core::proof::NoAnswer;
use crate::core::{Diagnostic, ErrorCode, Outcome, Place, Plan, Range, Reason, TreePath, View};
use crate::git::overlay::Overlays;
use crate::git::range;
use crate::git::{self, Git};
use crate::guard::tree::{Isolation, TreeStatus, Workspace};
use crate::guard::{self, Guard, Lock, Project};
use crate::journal::{Fingerprint, Journal, SavedRun, Start};
use crate::probe::launcher::Launcher;
use crate::probe::{
    Feedback, Hook, Installer, OWED_COMMANDS, Person, Worker, WorkerSetup, open_question, owe_build,
};
use crate::report::{Destination, Reporter};
use crate::runner::{
    self, Conclusion, Executor, Parts, Repository, Scheduler, Space, Values, WorkerPool,
};
use crate::sys::{WarningQueue, signals};
use crate::{preflight, report};

pub struct Session {
    began: Instant,
    reporter: Reporter,
    warnings: WarningQueue,
    lock: Option<Lock>,
    /// Whether the repository is known to be restored. This is false while an earlier run may have
    /// left a guard behind, until that guard is seen to be gone.
    is_restored: bool,
}

/// A search that passed preflight.
struct Ready {
    site: Project,
    plan: Plan,
    journal: Journal,
    view: View,
    guard: Guard,
    /// This is `None` in a search of `--values`.
    commits: Option<Commits>,
}

/// What a search of commits needs.
struct Commits {
    git: Git,
    overlays: Arc<Overlays>,
    /// The status of the user's tree, if commits will be checked out there.
    status: Option<TreeStatus>,
    /// This is present if commits will be checked out in worktrees.
    isolation: Option<Arc<Isolation>>,
}

impl Commits {
    /// Also reads the range. An end that has the same name as in `last_start` keeps the commit that
    /// it had then.
    fn read(git: &Git, plan: &Plan, last_start: Option<&Start>) -> Result<(Self, Range)> {
        let overlays = Arc::new(Overlays::read(git, plan)?);
        let saved_ends = last_start.map(|start| (&start.named, &start.ends));
        let (status, range) = git::both(
            || preflight::working_tree(git, plan),
            || range::read(git, plan, range::resolve_ends(git, &plan.ends, saved_ends)?),
        );
        let status = status?;
        let range = range?;
        preflight::install_files(git, plan, &range)?;
        let is_elsewhere = matches!(plan.place, Place::Worktrees { .. });
        let isolation = is_elsewhere
            .then(|| Isolation::new(git, plan).map(Arc::new))
            .transpose()?;
        Ok((
            Self {
                git: git.clone(),
                overlays,
                status,
                isolation,
            },
            range,
        ))
    }
}

impl Session {
    pub fn new(flags: &Options) -> Self {
        let began = Instant::now();
        let warnings = WarningQueue::default();
        let mut reporter = Reporter::new(began, warnings.clone());
        reporter.choose_output(flags);
        Self {
            began,
            reporter,
            warnings,
            lock: None,
            is_restored: true,
        }
    }

    pub fn search(mut self, flags: Options, resume: bool) -> Outcome {
        self.is_restored = !resume;
        let mut ready = match self.prepare(flags.clone(), resume) {
            Ok(ready) => ready,
            Err(error) => {
                return self.refuse(diagnose(error, Diagnostic::preflight), &flags);
            }
        };
        let concluded = catch_unwind(AssertUnwindSafe(|| self.work(&mut ready)));
        let concluded = concluded.unwrap_or_else(|_| Err(anyhow!("the driver panicked")));
        let Ready {
            plan,
            mut journal,
            view,
            guard,
            ..
        } = ready;
        let unrestored = guard.restore(OWED_COMMANDS).err();
        let conclusion = concluded.unwrap_or_else(|error| {
            let reason = Reason::Error(diagnose(error, Diagnostic::failed));
            Conclusion::NoAnswer(NoAnswer::new(reason, &view.case(&plan, journal.log())))
        });
        self.reporter
            .conclude(&plan, &mut journal, &view, &conclusion, unrestored)
    }

    pub fn restore(mut self, flags: &Options) -> Outcome {
        let mut restore = || {
            let guard = Guard::left_behind(&self.enter(flags, true)?.0, &self.warnings)?;
            let was_needed = guard.is_some();
            guard
                .map(|guard| guard.restore(OWED_COMMANDS))
                .transpose()?;
            report::restored(was_needed);
            anyhow::Ok(())
        };
        let failure = restore()
            .err()
            .map(|error| Diagnostic::from_error(error, Diagnostic::preflight));
        self.reporter
            .end_without_search(failure.as_ref(), failure.is_none())
    }

    /// Ends without a search. The `--report` files are overwritten, so that an earlier run's report
    /// is not mistaken for this run's. They are left alone if another run holds the lock.
    fn refuse(mut self, diagnostic: Diagnostic, flags: &Options) -> Outcome {
        if self.reporter.destinations.is_empty() && diagnostic.code != ErrorCode::Locked {
            let files = flags.report.iter().flat_map(std::path::absolute);
            self.reporter.destinations = files.flat_map(|file| Destination::new(&file)).collect();
        }
        self.reporter
            .end_without_search(Some(&diagnostic), self.is_restored)
    }

    /// Finds the repository and locks it. Also returns the directory in which it was found.
    ///
    /// A search of `--values` needs no repository. `goes_back` is set for `--resume` and
    /// `--restore`, which may find the state of such a search outside a repository.
    fn enter(&mut self, flags: &Options, goes_back: bool) -> Result<(Project, PathBuf)> {
        signals::install()?;
        let (tools, repository) = git::both(preflight::tools, || {
            preflight::repository(flags.dir.as_deref())
        });
        let (site, start) = match tools.and(repository) {
            Ok((git, start)) => (Project::Repository(git), start),
            Err(error) => {
                let outside = dunce::canonicalize(flags.dir.as_deref().unwrap_or(".".as_ref()))
                    .ok()
                    .and_then(|dir| Project::outside(dir).ok());
                let names_values = |site: &Project| {
                    flags
                        .recipe
                        .iter()
                        .flat_map(|file| recipe::read(file, site.root()))
                        .any(|recipe| !recipe.values.is_empty())
                };
                let site = outside
                    .filter(|site| {
                        !flags.values.is_empty()
                            || names_values(site)
                            || goes_back && site.state_dir().exists()
                    })
                    .ok_or(error)?;
                let start = site.root().clone();
                (site, start)
            }
        };
        self.lock = Some(Lock::acquire(&site)?);
        Ok((site, start))
    }

    fn choose_output(&mut self, options: &Options) -> Result<()> {
        self.reporter.choose_output(options);
        self.reporter.destinations = options
            .report
            .iter()
            .map(|file| Destination::new(file))
            .collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Reads the recipe that `flags` name. The output options in `flags` are applied first, so that
    /// they decide how an error in the recipe is printed.
    fn read_recipe(&mut self, flags: &Options, site: &Project) -> Result<Option<Options>> {
        self.choose_output(flags)?;
        let recipe = flags
            .recipe
            .as_ref()
            .map(|file| recipe::read(file, site.root()));
        Ok(recipe.transpose()?)
    }

    fn prepare(&mut self, mut typed: Options, resume: bool) -> Result<Ready> {
        let (site, start) = self.enter(&typed, resume)?;
        self.is_restored = false;
        guard::clear_earlier_run(&site, resume, OWED_COMMANDS, &self.warnings)?;
        self.is_restored = true;

        if let Some(git) = site.git() {
            cli::read_ends(&mut typed, resume, git)?;
            if typed.is_run && !resume && typed.values.is_empty() {
                cli::take_over(&mut typed, git)?;
            }
        }
        let state_dir = site.state_dir();
        let saved = if resume {
            SavedRun::read(&state_dir)?
        } else {
            None
        };
        let last_start = saved.as_ref().map(|saved| saved.start.clone());
        let typed = Origin::anchor_command_line(typed, site.root(), &start)?;
        let mut start_dir = TreePath::within(site.root(), &start).unwrap_or_default();
        let mut earlier = None;
        if let Some(last_start) = &last_start {
            earlier = Some(serde_json::from_value(last_start.flags.clone())?);
            start_dir = last_start.start_dir.clone();
        }
        let (flags, options) = cli::combine(typed, earlier.as_ref(), |flags| {
            self.read_recipe(flags, &site)
        })?;
        self.choose_output(&options)?;
        ensure!(
            !resume || flags.cmd.is_some() || flags.ask || flags.recipe.is_some(),
            ErrorCode::NothingToResume.because(
                "there is no run to resume here",
                "start a search with `bisect-driver -- COMMAND`"
            )
        );

        let mut plan = cli::plan(&options, &site, start_dir.clone())?;
        if let Some(git) = site.git() {
            preflight::add_uncommitted(git, &mut plan)?;
            plan.preferred = range::preferred(git, &plan.prefer)?;
        }
        let (commits, range) = match &site {
            _ if plan.searches_values() => (None, Range::of_values(&plan.values)),
            Project::Repository(git) => Commits::read(git, &plan, last_start.as_ref())
                .map(|(commits, range)| (Some(commits), range))?,
            Project::Outside { dir, .. } => bail!(preflight::not_a_repository(
                dir,
                "only a search with --values works outside a repository"
            )),
        };
        signals::check()?;

        let start = Start {
            flags: serde_json::to_value(&flags)?,
            start_dir,
            named: plan.ends.clone(),
            ends: range.ends.clone(),
            fingerprint: Fingerprint::of(&plan, commits.as_ref().map(|commits| &*commits.overlays)),
        };
        let (journal, retried) = match saved {
            Some(saved) => saved.resume(&plan, &range, &start)?,
            None => (Journal::create(&state_dir, &start)?, Vec::new()),
        };
        // An unanswered question is carried over only to save a build. Without a build step,
        // testing the commit again costs nothing.
        plan.open_question = open_question(journal.dir())
            .filter(|_| plan.steps.asks && !plan.steps.build.is_empty());
        let view = View::new(&plan, journal.log(), range, None);
        let python = commits
            .as_ref()
            .and_then(|commits| Some(commits.isolation.as_ref()?.python.clone()));
        let guard = Guard::arm(
            &site,
            journal.dir(),
            &plan,
            python.unwrap_or_default(),
            &self.warnings,
        )?;
        self.reporter.begin(
            &view.case(&plan, journal.log()),
            journal.dir(),
            cli::portable(flags, site.root()),
            &retried,
        );
        Ok(Ready {
            site,
            plan,
            journal,
            view,
            guard,
            commits,
        })
    }

    fn work(&mut self, ready: &mut Ready) -> Result<Conclusion> {
        let start = match &ready.commits {
            Some(Commits {
                status: Some(status),
                ..
            }) => Some(status.initial.head.commit.clone()),
            Some(Commits { git, .. }) => git.resolve("HEAD")?,
            None => None,
        };
        if let Some(Commits {
            isolation: Some(isolation),
            ..
        }) = &ready.commits
        {
            report::missing_in_worktrees(&isolation.missing(&ready.plan)?);
        }
        let plan = &ready.plan;
        let wants_build =
            !plan.steps.build.is_empty() && plan.confirmations > 0 && plan.launcher.is_none();
        // A build step may reset or clean the tree, which must not happen over uncommitted work.
        let status = ready
            .commits
            .as_ref()
            .and_then(|commits| commits.status.as_ref());
        let is_clean = status.is_some_and(|status| status.initial.dirty_at_start.0.is_empty());
        let own_commit = start.clone().filter(|_| wants_build && is_clean);
        let workers = self.make_workers(ready)?;
        // `git bisect` runs in the first worker's tree if there is one and no bisect is open there.
        // Otherwise it gets its own worktree, so that it changes neither the user's bisect nor the
        // `BISECT_HEAD` that the commands read.
        let bisects_in = match (workers[0].git(), &ready.commits) {
            (Some(tree), _) if !tree.is_bisecting() => Some(tree.clone()),
            (_, Some(Commits { git, .. })) => ready
                .guard
                .bisect_worktree(git, &ready.view.range.ends.new)
                .ok(),
            (_, None) => None,
        };
        let mut pool = WorkerPool::new(workers);
        let space: Box<dyn Space> = match &ready.commits {
            Some(Commits { git, .. }) => Box::new(Repository {
                git: git.clone(),
                bisects_in,
                start,
            }),
            None => Box::new(Values(ready.plan.values.clone())),
        };
        let fixups: Vec<_> = ready
            .commits
            .iter()
            .flat_map(|commits| commits.overlays.fixups())
            .collect();
        let parts = Parts {
            plan: &ready.plan,
            space: &*space,
            executor: &mut pool,
            observer: &mut self.reporter,
            warnings: self.warnings.clone(),
            began: self.began,
        };
        let conclusion = runner::run(
            Scheduler::new(parts, &mut ready.journal, &mut ready.view),
            &fixups,
        );
        if let Some(commit) = own_commit.filter(|_| conclusion.has_ended_by_itself())
            && pool.output(0).is_ok_and(|output| output.had_build)
        {
            let log = ready.journal.next_log(&commit);
            owe_build(
                &ready.guard.build_note(),
                &ready.plan,
                ready.site.root(),
                &commit,
                log,
            )?;
            report::building_again();
        }
        Ok(conclusion)
    }

    fn make_workers(&self, ready: &mut Ready) -> Result<Vec<Worker>> {
        let Ready {
            site,
            plan,
            journal,
            view,
            guard,
            commits,
        } = ready;
        let range = &view.range;
        report::unprotected(&guard.back_up_unchecked_tree(plan)?);
        let launcher = plan
            .launcher
            .as_ref()
            .map(|prefix| Launcher::new(prefix, &guard.shared_dir()));
        let git = commits.as_ref().map(|commits| &commits.git);
        let hook = git
            .filter(|_| plan.runs_hook && plan.checks_out())
            .map(Git::post_checkout_hook);
        let start = commits.as_ref().and_then(|commits| commits.status.as_ref());
        let setup = WorkerSetup {
            hook: hook.transpose()?.flatten().map(|command| Hook {
                command,
                start: start.map(|status| (status.initial.head.commit.clone(), guard.hook_note())),
            }),
            // Several jobs would share one `BISECT_HEAD`, and could read each other's commit.
            bisect_head: git
                .filter(|_| !plan.checks_out() && plan.jobs == 1)
                .cloned(),
            open_question: plan.open_question.clone(),
            overlays: commits.as_ref().map(|commits| commits.overlays.clone()),
            attempts: plan.method.attempts(),
            steps: plan.steps.clone(),
            is_verbose: plan.is_verbose,
            reports: plan.reports.clone(),
            is_pristine: matches!(plan.place, Place::Worktrees { pristine: true, .. }),
            launcher: launcher.transpose()?.map(Arc::new),
            feedback: Feedback {
                warnings: self.warnings.clone(),
                echo: report::console::echo,
                announce: report::announce,
                person: plan.steps.asks.then(|| Person {
                    ask: report::ask,
                    run_dir: journal.dir().to_owned(),
                }),
            },
        };
        let mut status = commits.as_mut().and_then(|commits| commits.status.take());
        let isolation = commits
            .as_ref()
            .and_then(|commits| commits.isolation.clone());
        let make_worker = |number| {
            signals::check()?;
            let start = status
                .as_ref()
                .map(|status| (status.initial.head.commit.tree(), guard.install_note()));
            let installer = plan
                .install
                .clone()
                .map(|install| Installer::new(install, &plan.directory, start));
            let mut checkout =
                guard.provide(&plan.place, number, status.take(), &range.ends.new)?;
            if let Some((checkout, overlays)) = checkout.as_mut().zip(setup.overlays.as_ref()) {
                checkout.verbatim = overlays.verbatim().to_vec();
            }
            checkout
                .iter()
                .for_each(|checkout| report::unprotected(&checkout.unprotected));
            let workspace = Workspace::new(site.root(), checkout, plan, isolation.clone());
            Ok(Worker::new(
                setup.clone(),
                number,
                workspace,
                guard.fresh_worktree(plan, number, &range.ends.new),
                installer,
                guard.teardown_note(number),
            ))
        };
        (1..=plan.jobs).map(make_worker).collect()
    }
}

/// Converts `error` to a diagnostic. After a signal the interruption is reported instead, since it
/// probably caused the error. A failed restore is always reported.
fn diagnose(error: anyhow::Error, unforeseen: fn(String) -> Diagnostic) -> Diagnostic {
    let diagnostic = Diagnostic::from_error(error, unforeseen);
    signals::check()
        .err()
        .filter(|_| diagnostic.code != ErrorCode::NotRestored)
        .unwrap_or(diagnostic)
}
