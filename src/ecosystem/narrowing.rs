//! How to make a test runner run only some tests. `tests/cli/narrowing.rs` checks these rules
//! against the real tools.

use regex::Regex;

use super::test_files::short_name;
use crate::sys::text::shell_word;

struct Runner {
    name: &'static str,
    /// A regex for a line that this runner prints when tests fail.
    sign: &'static str,
    filter: fn(&[String]) -> Filter,
}

enum Filter {
    /// An environment variable and the value to add to it. This reaches the runner through any
    /// script.
    Variable(&'static str, String),
    /// Arguments to append. This works only if the test is a single plain command that names the
    /// runner.
    Arguments(Vec<String>),
    /// Like `Arguments`, but they go after a `--`.
    TrailingArguments(Vec<String>),
}

/// A runner that can start another runner is listed before that one.
const RUNNERS: &[Runner] = &[
    Runner {
        name: "ctest",
        sign: r"^The following tests FAILED",
        filter: |tests| {
            Filter::Arguments(vec![
                "-R".into(),
                format!("^({})$", any_of(tests.iter().map(|test| last_part(test)))),
            ])
        },
    },
    Runner {
        name: "nextest",
        sign: r"^ +Starting \d+ tests? across|^ +Summary \[",
        filter: |tests| {
            Filter::Arguments(vec![
                "-E".into(),
                format!("test(/(^|::)({})$/)", short_names(tests)),
            ])
        },
    },
    Runner {
        name: "cargo",
        sign: r"^test result: FAILED",
        filter: |tests| Filter::TrailingArguments(tests.to_vec()),
    },
    Runner {
        name: "pytest",
        sign: r"^(FAILED|ERROR) \S+\.py::",
        filter: |tests| {
            let names = Vec::from_iter(tests.iter().map(|test| short_name(test)));
            Filter::Variable(
                "PYTEST_ADDOPTS",
                format!("-k {}", shell_word(names.join(" or "))),
            )
        },
    },
    Runner {
        name: "go",
        sign: r"^ *--- FAIL: |^FAIL\t",
        filter: |tests| Filter::Variable("GOFLAGS", format!("-run=^({})$", short_names(tests))),
    },
    Runner {
        name: "gtest",
        sign: r"^\[  FAILED  \] ",
        filter: |tests| Filter::Variable("GTEST_FILTER", tests.join(":").replace("::", ".")),
    },
    Runner {
        name: "jest",
        sign: r"^Test Suites: ",
        filter: |tests| Filter::Arguments(vec!["-t".into(), titles(tests)]),
    },
    Runner {
        name: "vitest",
        sign: r"^ +Test Files ",
        filter: |tests| Filter::Arguments(vec!["-t".into(), titles(tests)]),
    },
    Runner {
        name: "mocha",
        sign: r"^  \d+ failing$",
        filter: |tests| Filter::Arguments(vec!["-g".into(), titles(tests)]),
    },
];

fn any_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    // `regex::escape` also escapes characters that other regex dialects do not allow to be escaped.
    let escape = |c: char| {
        r"\.+*?()|[]{}^$/"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    Vec::from_iter(names.map(|name| String::from_iter(name.chars().flat_map(escape)))).join("|")
}

fn short_names(tests: &[String]) -> String {
    any_of(tests.iter().map(|test| short_name(test)))
}

/// The name without the classes or suites around it.
fn last_part(test: &str) -> &str {
    ["::", " > ", " › "]
        .iter()
        .fold(test, |name, separator| {
            name.rsplit(separator).next().unwrap_or(name)
        })
        .trim()
}

fn titles(tests: &[String]) -> String {
    format!("({})$", any_of(tests.iter().map(|test| last_part(test))))
}

/// The runner that has printed `output`, if `command` can be narrowed for it.
pub fn runner_of(command: &str, output: &str, tests: &[String]) -> Option<&'static str> {
    let has_printed = |runner: &&Runner| {
        Regex::new(&format!("(?m){}", runner.sign)).is_ok_and(|sign| sign.is_match(output))
    };
    let mut names = RUNNERS.iter().filter(has_printed).map(|runner| runner.name);
    names.find(|name| narrow(command, name, tests).is_some())
}

/// A script that does what `command` does, but only for these `tests`.
pub fn narrow(command: &str, runner: &str, tests: &[String]) -> Option<String> {
    let runner = RUNNERS.iter().find(|own| own.name == runner)?;
    let (arguments, are_trailing) = match (runner.filter)(tests) {
        Filter::Variable("GTEST_FILTER", value) => {
            return Some(format!(
                "export GTEST_FILTER={}\n{command}",
                shell_word(value)
            ));
        }
        Filter::Variable(name, value) => {
            return Some(format!(
                "export {name}=\"${name} \"{}\n{command}",
                shell_word(value)
            ));
        }
        Filter::Arguments(arguments) => (arguments, false),
        Filter::TrailingArguments(arguments) => (arguments, true),
    };
    let words = shlex::split(command).filter(|_| {
        !command
            .trim()
            .contains([';', '&', '|', '<', '>', '#', '\n', '(', '`'])
    })?;
    let has = |wanted: &str| {
        words
            .iter()
            .any(|word| word.rsplit('/').next() == Some(wanted))
    };
    let is_package_script = ["jest", "vitest", "mocha"].contains(&runner.name)
        && ["npm", "yarn", "pnpm"].into_iter().any(has);
    let dashes = match has("--") {
        _ if !has(runner.name) && !is_package_script => return None,
        false if are_trailing || has("npm") => " --",
        true if !are_trailing && !is_package_script => return None,
        _ => "",
    };
    Some(format!(
        "{}{dashes} {}",
        command.trim(),
        Vec::from_iter(arguments.iter().map(shell_word)).join(" ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_only_on_a_single_plain_command() {
        let narrowed = |command, runner| narrow(command, runner, &["a::b".into()]);
        assert_eq!(
            narrowed("cargo test", "cargo").unwrap(),
            "cargo test -- a::b"
        );
        assert_eq!(
            narrowed("cargo test -- --nocapture", "cargo").unwrap(),
            "cargo test -- --nocapture a::b"
        );
        assert_eq!(
            narrowed("npm test", "jest").unwrap(),
            "npm test -- -t '(b)$'"
        );
        for command in ["cargo test | tail", "make test", "cd a && cargo test"] {
            assert_eq!(narrowed(command, "cargo"), None);
        }
    }
}
