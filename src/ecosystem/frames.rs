//! The frames of stack traces, as sanitizers, debuggers and runtimes print them.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub file: String,
    pub line: usize,
    pub function: Option<String>,
}

impl Frame {
    /// Whether this frame is in the file at `path`, which is relative to the root of the tree.
    pub fn is_in(&self, path: &str) -> bool {
        let ends_with = |long: &str, short: &str| {
            long.strip_suffix(short)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        ends_with(&self.file, path) || ends_with(path, self.file.trim_start_matches(['.', '/']))
    }
}

/// Whether `line` is a frame in a package that the project depends on. Every trace passes through
/// the test runner, so its frames do not count.
pub fn is_in_installed_package(line: &str) -> bool {
    let mut places = ["site-packages", "dist-packages", "node_modules"].iter();
    let inside = places.find_map(|place| Some(line.rsplit_once(place)?.1));
    inside.is_some_and(|inside| {
        let name = inside.trim_start_matches(['/', '\\', '@', '_']);
        let mut runners = ["jest", "mocha", "pluggy", "pytest", "vitest"].iter();
        !runners.any(|runner| name.starts_with(runner))
    })
}

/// Parses the stack frames in `output`, leaving out those in installed packages.
pub fn frames(output: &str) -> Vec<Frame> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r#"(?-u)([\w./\\@+-]+\.[A-Za-z]{1,5})(?::|", line )(\d+)"#,
            r"(?-u)(?:\bin |\bat (?:async |new )?|^#\d+ +)([A-Za-z_][\w.:$]*)(?:$|[ (])",
            r"site-packages|node_modules|/rustc/|\.cargo/registry|^/usr/|/lib/python",
        ]
        .map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let frame = |line: &str| {
        let [place, function, foreign] = &*PATTERNS;
        let found = place.captures(line)?;
        let file = found[1].replace('\\', "/");
        let rest = line.replace(&found[0], "");
        let name = function
            .captures(rest.trim())
            .and_then(|name| Some(name[1].rsplit(['.', ':']).next()?.to_owned()));
        let frame = Frame {
            file,
            line: found[2].parse().ok()?,
            function: name,
        };
        Some(frame).filter(|frame| !foreign.is_match(&frame.file))
    };
    // Compiling the patterns takes longer than a quick test, so this cheap check comes first.
    let has_place =
        |line: &&str| line.contains('.') && line.contains([':', '"']) && !line.contains("warning");
    output.lines().filter(has_place).filter_map(frame).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_names_its_file_and_function() {
        for line in [
            "    #1 0x5a1 in decode /home/a/src/b.c:76:3",
            "#1  decode (p=0x0) at src/b.c:76",
            r#"  File "/home/a/src/b.c", line 76, in decode"#,
            "src/b.c:76: in decode",
            "    at Parser.decode (/home/a/src/b.c:76:9)",
            "\tat org.a.Parser.decode(b.c:76)",
        ] {
            let [frame] = &frames(line)[..] else {
                panic!("{line}")
            };
            assert_eq!(
                (frame.line, frame.function.as_deref()),
                (76, Some("decode")),
                "{line}"
            );
            assert!(frame.is_in("src/b.c") && !frame.is_in("src/ab.c"), "{line}");
        }
        assert_eq!(frames("    at f (/a/node_modules/b/c.js:1:2)"), []);
    }
}
