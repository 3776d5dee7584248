//! A repository in a directory of its own, with the user's configuration shut out.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

#[derive(Clone)]
pub struct Repo {
    pub root: PathBuf,
    /// The directory around the repository, which commands know as `$OUTSIDE`.
    pub outside: PathBuf,
    pub commits: Vec<String>,
    standing_in: PathBuf,
    environment: Vec<(String, OsString)>,
    _dir: Arc<TempDir>,
}

impl Repo {
    pub(super) fn import(stream: &str, commits: usize) -> Self {
        let dir = TempDir::new().unwrap();
        let outside = dunce::canonicalize(dir.path()).unwrap();
        let root = outside.join("the repo's ünïcode");
        let mut repo = Self {
            standing_in: root.clone(),
            root,
            outside,
            commits: vec![],
            environment: vec![],
            _dir: dir.into(),
        };
        fs::create_dir(&repo.root).unwrap();
        fs::create_dir(repo.outside.join("tmp")).unwrap();
        repo.write(
            "../.gitconfig",
            "[user]\nname = Tests\nemail = tests@example.invalid\n[protocol \"file\"]\nallow = \
             always\n",
        );
        repo.git(&["init", "-q", "-b", "main"]);
        let mut import = repo.command("git");
        // Some histories have a name such as `git~1` on purpose, which a newer git would refuse here.
        import.args(["-c", "core.protectNTFS=false"]);
        import.args(["fast-import", "--quiet", "--export-marks=../marks"]);
        assert_cmd::Command::from_std(import)
            .write_stdin(stream)
            .assert()
            .success();
        repo.commits = vec![String::new(); commits];
        for (mark, commit) in repo
            .read("../marks")
            .lines()
            .filter_map(|line| line[1..].split_once(' '))
        {
            repo.commits[mark.parse::<usize>().unwrap() - 1] = commit.to_owned();
        }
        repo.git(&["reset", "-q", "--hard"]);
        repo
    }

    /// The same history in a clone or worktree at `$OUTSIDE/name`.
    pub fn twin(&self, name: impl AsRef<Path>) -> Self {
        Self {
            root: self.outside.join(&name),
            standing_in: self.outside.join(name),
            ..self.clone()
        }
    }

    pub fn standing_in(&self, dir: &str) -> Self {
        Self {
            standing_in: self.root.join(dir),
            ..self.clone()
        }
    }

    /// The variable is set for the binary only.
    pub fn with_env(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut repo = self.clone();
        repo.environment
            .push((name.to_owned(), value.as_ref().to_owned()));
        repo
    }

    /// Puts a script in front of git. It can call the real one as `$git`.
    #[cfg(unix)]
    pub fn with_git_shim(&self, script: &str) -> Self {
        let real = which::which("git").unwrap();
        let shim = self.write(
            "../bin/git",
            &format!(
                "#!/bin/sh\ngit='{}'\n{script}\nexec \"$git\" \"$@\"\n",
                real.display()
            ),
        );
        let path = std::env::var_os("PATH").unwrap();
        let dirs =
            std::iter::once(shim.parent().unwrap().to_owned()).chain(std::env::split_paths(&path));
        self.with_env("PATH", std::env::join_paths(dirs).unwrap())
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if ["GIT", "PYTHON", "CARGO_TARGET", "XDG_", "CLICOLOR"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .envs(["TMPDIR", "TMP"].map(|name| (name, self.outside.join("tmp"))))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let home = std::env::home_dir().unwrap_or_default();
        for (name, default) in [
            ("RUSTUP_HOME", ".rustup"),
            ("CARGO_HOME", ".cargo"),
            ("GOCACHE", ".cache/go-build"),
        ] {
            command.env(
                name,
                std::env::var_os(name).unwrap_or(home.join(default).into()),
            );
        }
        command
            .env("HOME", &self.outside)
            .env("OUTSIDE", &self.outside)
            .current_dir(&self.root);
        command
    }

    pub fn driver(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_bisect-driver"), args)
    }

    /// A program that gets the binary's surroundings.
    pub fn program(&self, name: &str, args: &[&str]) -> Command {
        let mut command = self.command(name);
        command
            .args(args)
            .envs(self.environment.clone())
            .current_dir(&self.standing_in);
        #[cfg(unix)]
        heed_signals(&mut command);
        command
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.command("git").args(args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned()
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = path_clean::clean(self.root.join(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        #[cfg(unix)]
        if text.starts_with("#!") {
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .unwrap();
        }
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Takes the lines that commands appended to `$OUTSIDE/name`.
    pub fn tally(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.outside.join(name)).unwrap_or_default();
        let _ = fs::remove_file(self.outside.join(name));
        text.lines().map(str::to_owned).collect()
    }

    /// The texts of all kept files with this name.
    pub fn kept(&self, name: &str) -> Vec<String> {
        let files = walkdir::WalkDir::new(self.root.join(".git/bisect-driver/runs"))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        files
            .filter(|file| {
                file.path()
                    .components()
                    .any(|part| part.as_os_str() == "kept")
                    && [name, &format!("{name}.bisect-driver-kept")]
                        .iter()
                        .any(|name| file.file_name() == *name)
            })
            .map(|file| self.read(file.path()))
            .collect()
    }

    /// Everything that a run must leave as it found it.
    pub fn state(&self) -> BTreeMap<String, String> {
        let views = [
            "status --porcelain=v2 --branch -uall",
            "for-each-ref",
            "worktree list",
            "bisect log",
            "ls-files -sv",
        ];
        let view = |args: &str| {
            let output = self
                .command("git")
                .arg("--no-optional-locks")
                .args(args.split(' '))
                .output()
                .unwrap();
            (
                format!("git {args}"),
                String::from_utf8_lossy(&output.stdout).into_owned(),
            )
        };
        let mut state: BTreeMap<_, _> = views.map(view).into();
        let entries = walkdir::WalkDir::new(&self.root)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        for entry in entries
            .flatten()
            .filter(|_| self.root.join(".git").exists())
        {
            let content = fs::read_link(entry.path())
                .map(|target| target.into_os_string().into_encoded_bytes());
            let content = content
                .or_else(|_| fs::read(entry.path()))
                .unwrap_or_default();
            let facts = format!(
                "{:?} {}",
                entry.metadata().unwrap().permissions(),
                content.escape_ascii()
            );
            state.insert(
                entry
                    .path()
                    .strip_prefix(&self.root)
                    .unwrap()
                    .display()
                    .to_string(),
                facts,
            );
        }
        state
    }

    /// New files are allowed only where git ignores them, which the status shows.
    #[track_caller]
    pub fn assert_state(&self, before: &BTreeMap<String, String>) {
        let after = self.state();
        before
            .iter()
            .for_each(|(name, value)| assert_eq!(after.get(name), Some(value), "{name} changed"));
        let litter = fs::read_dir(self.outside.join("tmp"))
            .unwrap()
            .flatten()
            .map(|entry| entry.file_name());
        let litter: Vec<_> = litter
            .filter(|name| name.to_string_lossy().starts_with("bisect-driver"))
            .collect();
        assert!(litter.is_empty(), "temporary files are left: {litter:?}");
    }
}

/// The driver leaves ignored signals ignored, as they are when the tests run under `nohup` or in
/// the background.
#[cfg(unix)]
fn heed_signals(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    };
}
