//! Signals arrive at random moments, while another program writes in the tree.
//!
//! `FAULTS=1000 cargo test --release random_moments` makes a long run of it. Runs with different
//! values of `FAULTS_SEED` can go side by side.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use fastrand::Rng;
use walkdir::WalkDir;

use crate::signals::{send, send_to_group};
use crate::support::{History, Repo, Run, TEST};

/// A file of the writer's. The commands read none of them.
struct File {
    path: &'static str,
    /// What it holds when a round begins.
    at_first: Option<&'static str>,
    /// This many bytes come before the text when the whole file is written.
    padding: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tracked,
    Untracked,
    Ignored,
}

const FILES: [File; 8] = [
    File::new("doc/changing", Kind::Tracked, Some("16\n")),
    File::new("doc/steady", Kind::Tracked, Some("steady\n")),
    File::new("draft", Kind::Untracked, None),
    File::new("small.db", Kind::Ignored, Some("rows\n")),
    File::new("new.db", Kind::Ignored, None),
    File {
        padding: 1_100_000,
        ..File::new("large.db", Kind::Ignored, Some("rows\n"))
    },
    // The build writes beside this one.
    File::new("out/log", Kind::Ignored, Some("lines\n")),
    // Old commits need the place of this one.
    File::new("settings", Kind::Ignored, Some("mine\n")),
];

/// Every text of the writer's begins with this.
const MARK: &str = "written in round";

impl File {
    const fn new(path: &'static str, kind: Kind, at_first: Option<&'static str>) -> Self {
        Self {
            path,
            at_first,
            padding: 0,
            kind,
        }
    }

    fn whole(&self, text: &str) -> String {
        " ".repeat(self.padding) + text
    }

    /// It is ignored where the file is.
    fn temporary(&self, repo: &Repo) -> PathBuf {
        repo.root.join(format!("{}.new", self.path))
    }

    /// Writes in one of the ways that editors and servers do. A failure leaves the file as it was.
    fn write(&self, repo: &Repo, text: &str, rng: &mut Rng) -> io::Result<()> {
        let place = repo.root.join(self.path);
        match rng.u8(..3) {
            0 => fs::write(place, self.whole(text)),
            1 => {
                fs::write(self.temporary(repo), self.whole(text))?;
                fs::rename(self.temporary(repo), place)
            }
            _ => {
                let mut file = fs::File::options().append(true).create(true).open(place)?;
                file.write_all(text.as_bytes())
            }
        }
    }

    fn create(&self, repo: &Repo) {
        if let Some(text) = self.at_first {
            repo.write(self.path, &self.whole(text));
        }
    }

    /// Returns what the file held, which must be the writer's work or what was there at first.
    fn reset(&self, repo: &Repo) -> Option<String> {
        let place = repo.root.join(self.path);
        let held = fs::read_to_string(&place).ok();
        assert!(
            held == self.at_first.map(|text| self.whole(text))
                || held.as_ref().is_some_and(|text| text.contains(MARK)),
            "{} holds {:?}",
            self.path,
            held.as_deref().map(str::trim_start)
        );
        // A write in place could reach a kept file through a hard link.
        let _ = [place, self.temporary(repo)].map(fs::remove_file);
        if self.kind == Kind::Tracked {
            self.create(repo);
        }
        held
    }
}

/// Writes to each file until a random moment of its own within `span`. Returns the text of the last
/// write to each that succeeded.
fn keep_writing(
    repo: &Repo,
    round: usize,
    span: Duration,
    mut rng: Rng,
) -> BTreeMap<&'static str, String> {
    let began = Instant::now();
    let mut open: Vec<_> = FILES
        .iter()
        .map(|file| (file, span.mul_f64(rng.f64())))
        .collect();
    let mut last = BTreeMap::new();
    let mut is_under_way = false;
    for count in 0.. {
        open.retain(|&(_, end)| began.elapsed() < end);
        let Some(&(file, _)) = rng.choice(&open) else {
            break;
        };
        // A tree that is dirty from the start would only be refused.
        is_under_way |= repo.root.join(".git/bisect-driver/guard").exists();
        let text = format!("{MARK} {round}, number {count}, to {}\n", file.path);
        if (is_under_way || file.kind == Kind::Ignored) && file.write(repo, &text, &mut rng).is_ok()
        {
            last.insert(file.path, text);
        }
        std::thread::sleep(Duration::from_micros(rng.u64(..1000)));
    }
    last
}

/// The files that hold `text`, in the tree and among the driver's own, each from the root.
fn holders(repo: &Repo, text: &str) -> Vec<PathBuf> {
    let tree = WalkDir::new(&repo.root)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    tree.chain(WalkDir::new(repo.root.join(".git/bisect-driver")))
        .flatten()
        .filter(|entry| fs::read(entry.path()).is_ok_and(|bytes| bytes.contains_str(text)))
        .map(|entry| entry.path().strip_prefix(&repo.root).unwrap().to_owned())
        .collect()
}

/// Whether `said` names `file` or a directory around it. The directory of a whole run does not
/// count, because it is named for its logs.
fn is_named(repo: &Repo, file: &Path, said: &str) -> bool {
    let goes_on = |rest: &str| {
        let rest = rest.strip_prefix('/').unwrap_or(rest);
        rest.starts_with(|next: char| next.is_alphanumeric() || next == '-')
    };
    file.ancestors()
        .take_while(|place| !repo.root.join(place).join("logs").exists())
        .filter_map(|place| place.to_str().filter(|place| !place.is_empty()))
        .any(|place| said.split(place).skip(1).any(|rest| !goes_on(rest)))
}

fn repo() -> Repo {
    let history = History::line(17).broken_at(11).with(|number, tree| {
        tree.put_if(number < 12, "env", "env\n");
        tree.put_if(number < 12, "settings", "theirs\n");
        tree.put_if(number >= 12, ".gitignore", "env\nsettings*\n");
        tree.put(&format!("dir{}/file{}", number % 2, number % 3), number);
        tree.put("doc/changing", format!("{number}\n"));
        tree.put("doc/steady", "steady\n");
    });
    let repo = history.create();
    repo.write(".git/info/exclude", "out\n*.db*\n");
    // The writer leaves these two alone.
    repo.write("env", "the only copy");
    repo.write("out/by hand", "an hour's work");
    repo
}

fn setting<T: std::str::FromStr<Err: std::fmt::Debug>>(name: &str, default: T) -> T {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn shown(run: Run) -> Run {
    eprintln!("{}", run.stderr);
    run
}

/// Runs the driver, and sends it `signal` after `moment`. A killed one is restored or resumed.
fn disturb(
    repo: &Repo,
    args: &[&str],
    signal: Option<i32>,
    moment: Duration,
    rng: &mut Rng,
) -> Vec<Run> {
    let driver = repo.start(args);
    let Some(signal) = signal else {
        return vec![shown(repo.finish(driver)).found(11)];
    };
    std::thread::sleep(moment);
    let send = if rng.bool() { send } else { send_to_group };
    for _ in 0..[1, 2, 2, 40][rng.usize(..4)] {
        send(&driver, signal);
        std::thread::sleep(Duration::from_micros(rng.u64(..12_000)));
    }
    let first = shown(repo.finish(driver));
    let first = match first.status {
        Some(0) => first.found(11),
        _ => first,
    };
    if signal != libc::SIGKILL {
        return vec![first];
    }
    if rng.bool() {
        let restore = shown(repo.run_unchecked(&["--restore"]));
        assert_eq!(restore.status, Some(0));
        return vec![first, restore];
    }
    let resumed = shown(repo.run_unchecked(&[args, &["--resume"]].concat()));
    // The writer may have made the restored tree dirty.
    match resumed.status {
        Some(2) => vec![first, resumed.ended(2, "dirty-tree")],
        _ => vec![first, resumed.found(11)],
    }
}

#[test]
fn signals_at_random_moments() {
    let repo = repo();
    let seed = setting("FAULTS_SEED", 7);
    let mut rng = Rng::with_seed(seed);
    let test = format!("{TEST}; s=$?; echo edit >> number; touch junk; exit $s");
    let build = "mkdir -p out && cp number out/built";
    let args = [
        "--json",
        "--good",
        &repo.commits[0],
        "--build",
        build,
        "--cmd",
        &test,
    ];
    let before = repo.state();
    let began = Instant::now();
    repo.run_unchecked(&args).found(11);
    let length = began.elapsed();
    for round in 0..setting("FAULTS", 36) {
        let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGKILL, libc::SIGKILL];
        // Every fifth search runs to its end.
        let signal = signals.get(round % 5).copied();
        eprintln!("seed {seed}, round {round}, signal {signal:?}");
        let moment = length.mul_f64(signal.map_or(1.0, |_| rng.f64()));
        let ignored = FILES.iter().filter(|file| file.kind == Kind::Ignored);
        ignored.for_each(|file| file.create(&repo));
        let (mut runs, mut last) = std::thread::scope(|scope| {
            let (repo, own) = (&repo, rng.fork());
            // Some writes fall into the restore.
            let writer = scope.spawn(move || keep_writing(repo, round, moment + length / 4, own));
            let runs = disturb(repo, &args, signal, moment, &mut rng);
            (runs, writer.join().unwrap())
        });

        for file in &FILES {
            let held = file.reset(&repo).unwrap_or_default();
            last.retain(|path, text| *path != file.path || !held.contains(&*text));
        }
        repo.assert_state(&before);
        runs.push(shown(repo.run_unchecked(&[&args[..], &["--resume"]].concat())).found(11));
        repo.assert_state(&before);

        let said: String = runs
            .iter()
            .flat_map(|run| [&run.stderr, "\n", &run.stdout])
            .collect();
        for text in last.values() {
            let holders = holders(&repo, text);
            assert!(
                holders.iter().any(|file| is_named(&repo, file, &said)),
                "{text:?} is neither in its file nor in a place that was named; it is in {holders:?}"
            );
        }
        for run in fs::read_dir(repo.root.join(".git/bisect-driver/runs")).unwrap() {
            let _ = fs::remove_dir_all(run.unwrap().path().join("kept"));
        }
    }
}
