//! The same searches with `git bisect run` and with the driver: `cargo bench --bench versus_git`.
//!
//! The histories are generated. `BUILDABLE=FILE` (a digit for each commit, 0 where it does not
//! build) and `SHAPE=FILE` (a line for each commit, saying how far back its parents are) put real
//! ones in their place. Names after `--` choose among the rows, as in `-- ignored_files`.
//! `IGNORED=COUNT` sets the number of files in that one.

#[allow(dead_code, unused_imports)]
#[path = "../tests/cli/support/mod.rs"]
mod support;

use std::time::Instant;

use support::{History, Repo, TALLY, TEST, stretches};

struct Measured {
    runs: usize,
    seconds: f64,
}

fn measure(repo: &Repo, search: impl FnOnce()) -> Measured {
    let began = Instant::now();
    search();
    Measured {
        seconds: began.elapsed().as_secs_f64(),
        runs: repo.tally("runs").len(),
    }
}

fn git(repo: &Repo, test: &str) -> Measured {
    let script = r#"git bisect start main "$0" && git bisect run sh -c "$1"; git bisect reset"#;
    measure(repo, || {
        drop(
            repo.command("sh")
                .args(["-c", script, &repo.commits[0], test])
                .output()
                .unwrap(),
        )
    })
}

fn driver(repo: &Repo, culprit: usize, test: &str, more: &[&str]) -> Measured {
    measure(repo, || {
        let run = repo.run_unchecked(
            &[&["--json", "--good", &repo.commits[0], "--cmd", test], more].concat(),
        );
        assert!(run.candidates().contains(&culprit), "{}", run.stderr);
    })
}

fn row(work: &str, git: String, driver: String) {
    println!("| {work} | {git} | {driver} |");
}

fn times(work: &str, git: f64, driver: f64, note: &str) {
    row(
        work,
        format!("{git:.2} s"),
        format!("{driver:.2} s, {:.2} of git's{note}", driver / git),
    );
}

fn best_of(count: usize, pair: impl Fn() -> [Measured; 2]) -> [f64; 2] {
    let pairs: Vec<_> = (0..count).map(|_| pair()).collect();
    [0, 1].map(|side| {
        pairs
            .iter()
            .map(|pair| pair[side].seconds)
            .fold(f64::MAX, f64::min)
    })
}

fn real(variable: &str) -> Option<String> {
    std::env::var_os(variable).map(|file| std::fs::read_to_string(file).unwrap())
}

fn long_stretch() {
    let repo = History::line(200).broken_at(99).create();
    let test =
        format!("{TALLY}; n=$(cat number); test $n -ge 59 -a $n -le 139 && exit 125; {TEST}");
    let [git, ours] = [git(&repo, &test), driver(&repo, 99, &test, &[])]
        .map(|search| format!("{} runs", search.runs));
    row(
        "200 commits, 81 in a row untestable, the culprit among them",
        git,
        ours,
    );
}

fn scattered_breakage() {
    let mut builds: Vec<_> = real("BUILDABLE")
        .unwrap_or_default()
        .chars()
        .filter_map(|digit| digit.to_digit(2))
        .collect();
    if builds.is_empty() {
        let mut rng = fastrand::Rng::with_seed(1);
        builds = vec![1; 1543];
        for length in [1, 2, 3, 1, 5, 1, 8].repeat(4).into_iter().chain([74]) {
            builds[rng.usize(1..1460)..][..length].fill(0);
        }
    }
    let repo = History::line(builds.len())
        .with(|number, tree| tree.put_if(builds[number] == 1, "builds", ""))
        .create();
    let mut by_git = Vec::new();
    let mut ours = Vec::new();
    for culprit in (19..builds.len()).step_by(31) {
        let test = format!("{TALLY}; test -f builds || exit 125; test $(cat number) -lt {culprit}");
        by_git.push(git(&repo, &test).runs);
        ours.push(driver(&repo, culprit, &test, &["--confirm", "0", "--no-repair"]).runs);
    }
    let [git, ours] = [by_git, ours].map(|runs| {
        format!(
            "{:.1} runs, {} at worst",
            runs.iter().sum::<usize>() as f64 / runs.len() as f64,
            runs.iter().max().unwrap()
        )
    });
    row(
        &format!(
            "{} commits with scattered breakage, `--confirm 0`",
            builds.len()
        ),
        git,
        ours,
    );
}

fn repair() {
    let repo = stretches(300, 130, &[(100, 174)]).create();
    let build = r#"echo >> "$OUTSIDE/runs"; ! ls stale*"#;
    let git = format!(
        "{} builds, no answer",
        git(&repo, &format!("{build} || exit 125; {TEST}")).runs
    );
    let ours = driver(&repo, 130, TEST, &["--build", build]).runs;
    assert_eq!(repo.run_unchecked(&["--resume"]).status, Some(0));
    row(
        "300 commits, the culprit among 74 that do not build",
        git,
        format!("{ours} builds, found"),
    );
}

fn wall_times() {
    let files = |_, tree: &mut support::Tree| {
        (0..200).for_each(|file| tree.put(&format!("src/{file}"), file))
    };
    let repo = History::line(1001).broken_at(700).with(files).create();
    let slow = format!("sleep 1; {TEST}");
    let ours = driver(&repo, 700, &slow, &["--jobs", "7", "--confirm", "0"]);
    times(
        "1,000 commits, a 1 s test, `--jobs 7 --confirm 0`",
        git(&repo, &slow).seconds,
        ours.seconds,
        "",
    );

    let [git, ours] = best_of(15, || {
        [
            git(&repo, TEST),
            driver(&repo, 700, TEST, &["--confirm", "0"]),
        ]
    });
    times(
        "1,000 commits, an instant test, `--confirm 0` (best of 15)",
        git,
        ours,
        "",
    );
}

fn large_tree() {
    let repo = History::line(1001).broken_at(700).create();
    let many = |dir: &str, count: usize| {
        (0..count).for_each(|file| drop(repo.write(&format!("{dir}/{}/{file}", file / 100), "")))
    };
    // Each commit gets the files by a graft of their one tree, which is far quicker than importing
    // them.
    many("src", 50_000);
    repo.git(&["add", "src"]);
    let sources = repo.git(&["write-tree", "--prefix=src/"]);
    let stream = repo.git(&["fast-export", "--no-data", "main"]).replace(
        "\nM 100644 ",
        &format!("\nM 040000 {sources} src\nM 100644 "),
    );
    let mut import = repo.command("git");
    import.args(["fast-import", "--quiet", "--force"]);
    assert_cmd::Command::from_std(import)
        .write_stdin(stream + "\n")
        .assert()
        .success();
    let mut repo = repo.clone();
    repo.commits = repo
        .git(&["rev-list", "--reverse", "main"])
        .lines()
        .map(str::to_owned)
        .collect();
    repo.write(".git/info/exclude", "node_modules\nbuild\n");
    many("node_modules", 50_000);
    many("build", 50_000);
    std::thread::sleep(std::time::Duration::from_secs(1));
    repo.git(&["reset", "-q", "--hard"]);
    let [git, ours] = best_of(3, || [git(&repo, TEST), driver(&repo, 700, TEST, &[])]);
    times(
        "1,000 commits, 50,000 tracked and 100,000 ignored files, an instant test (best of 3)",
        git,
        ours,
        "",
    );
}

/// What the backups of ignored files add to a search. They may take 3 s for 100,000 files.
fn ignored_files() {
    let count = std::env::var("IGNORED").map_or(100_000, |count| count.parse().unwrap());
    let [without, with] = [0, count].map(|count: usize| {
        let repo = History::line(1001).broken_at(700).create();
        // The name is not that of a cache or a dependency directory, which would get no backup.
        repo.write(".git/info/exclude", "data\n");
        for file in 0..count {
            let text = format!("record {file}\n").repeat(20);
            repo.write(&format!("data/{}/{file}.txt", file / 100), &text);
        }
        // The files must be older than the search, or they would pass for its output.
        std::thread::sleep(std::time::Duration::from_secs(1));
        best_of(3, || [git(&repo, TEST), driver(&repo, 700, TEST, &[])])
    });
    let [git, ours] = [0, 1].map(|side| {
        let [without, with] = [without[side], with[side]];
        format!("{:+.2} s ({without:.2} s to {with:.2} s)", with - without)
    });
    row(
        &format!("What {count} ignored files add to 1,000 commits, an instant test (best of 3)"),
        git,
        ours,
    );
}

/// A main line that keeps merging short topics, each forked some way back.
fn topics(commits: usize) -> Vec<Vec<usize>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut parents = vec![vec![]];
    let mut main = vec![0];
    while parents.len() < commits {
        parents.push(vec![main[main.len().saturating_sub(rng.usize(1..200))]]);
        (0..rng.usize(..5)).for_each(|_| parents.push(vec![parents.len() - 1]));
        parents.push(vec![main[main.len() - 1], parents.len() - 1]);
        parents.last_mut().unwrap().dedup();
        main.push(parents.len() - 1);
    }
    parents
}

fn large_history(parents: Vec<Vec<usize>>) {
    let size = parents.len();
    let culprit = (parents.len() as f64 * 0.732) as usize;
    let repo = History::new(parents)
        .with(|_, tree| tree.put("number", ""))
        .broken_at(culprit)
        .create();
    // The driver is the parent of the test.
    let ours = driver(
        &repo,
        culprit,
        &format!(r#"grep VmHWM /proc/$PPID/status > "$OUTSIDE/peak"; {TEST}"#),
        &[],
    );
    let peak = repo
        .tally("peak")
        .first()
        .and_then(|line| line.split_whitespace().nth(1)?.parse::<usize>().ok());
    let memory = peak
        .map(|kilobytes| format!(", {} MB", kilobytes / 1000))
        .unwrap_or_default();
    times(
        &format!("{size} commits with merges, an instant test"),
        git(&repo, TEST).seconds,
        ours.seconds,
        &memory,
    );
}

fn large_histories() {
    large_history(topics(8200));
    let parents = |(number, line): (usize, &str)| {
        line.split_whitespace()
            .map(|back| number - back.parse::<usize>().unwrap())
            .collect()
    };
    large_history(real("SHAPE").map_or_else(
        || topics(82_000),
        |shape| shape.lines().enumerate().map(parents).collect(),
    ));
}

fn main() {
    let rows: [(&str, fn()); 7] = [
        ("long_stretch", long_stretch),
        ("scattered_breakage", scattered_breakage),
        ("repair", repair),
        ("wall_times", wall_times),
        ("large_tree", large_tree),
        ("ignored_files", ignored_files),
        ("large_histories", large_histories),
    ];
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let names = rows.map(|(name, _)| name);
    for name in &chosen {
        assert!(names.contains(&&**name), "{name} is not among {names:?}");
    }
    println!("| Work | `git bisect run` | bisect-driver |\n|---|---|---|");
    for (name, measure) in rows {
        if chosen.is_empty() || chosen.iter().any(|own| own == name) {
            measure();
        }
    }
}
