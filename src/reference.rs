//! Keeps the tables in `docs/reference.md` equal to the code. `UPDATE_DOCS=1 cargo test` rewrites them.

use clap::CommandFactory;

use crate::cli::Cli;
use crate::problem::{Caution, Code};
use crate::text::name_of;

fn flags() -> String {
    let mut command = Cli::command();
    command.build();
    let (mut rows, mut heading) = (String::from("| Group | Flag | Meaning |\n|---|---|---|\n"), None);
    for flag in command.get_arguments() {
        let group = flag.get_help_heading().filter(|&group| heading.replace(group) != Some(group)).unwrap_or_default();
        let choices: Vec<_> = flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        let value = match flag.get_value_names() {
            _ if !flag.get_action().takes_values() => String::new(),
            Some([name]) if choices.is_empty() => format!(" {name}"),
            _ => format!(" {}", choices.join("|")),
        };
        let short = flag.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let name = format!("{short}--{}{value}", flag.get_long().unwrap_or_default()).replace('|', "\\|");
        rows += &format!("| {group} | `{name}` | {} |\n", flag.get_help().unwrap());
    }
    rows
}

fn errors() -> String {
    let row = |(code, meaning): &(Code, &str)| {
        format!(
            "| `{}` | `{}` | {} | {meaning} |\n",
            name_of(code),
            name_of(code.outcome()),
            code.outcome().exit_code()
        )
    };
    format!("| Code | Outcome | Exit | Meaning |\n|---|---|---|---|\n{}", Code::ALL.iter().map(row).collect::<String>())
}

fn warnings() -> String {
    let row = |(code, meaning): &(Caution, &str)| format!("| `{}` | {meaning} |\n", name_of(code));
    format!("| Code | Meaning |\n|---|---|\n{}", Caution::ALL.iter().map(row).collect::<String>())
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    let written = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let mut current = written.clone();
    for (name, table) in [("flags", flags()), ("errors", errors()), ("warnings", warnings())] {
        let opening = format!("<!-- generated: {name} -->\n");
        let start = current.find(&opening).unwrap() + opening.len();
        let end = start + current[start..].find("<!-- end -->").unwrap();
        current.replace_range(start..end, &table);
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(written == current, "docs/reference.md is out of date; run `UPDATE_DOCS=1 cargo test`");
    }
}
