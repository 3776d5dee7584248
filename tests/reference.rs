//! Keeps the man page and the tables in `docs/reference.md` equal to the code.
//! `UPDATE_DOCS=1 cargo test` rewrites them.

use bisect_driver::reference::{Cli, ErrorCode, WarningCode, name_of};
use clap::CommandFactory;

fn flags() -> String {
    let mut command = Cli::command();
    command.build();
    let mut rows = String::from("| Group | Flag | Meaning |\n|---|---|---|\n");
    let mut heading = None;
    let mut flags: Vec<_> = command.get_arguments().collect();
    let groups: Vec<_> = flags.iter().map(|flag| flag.get_help_heading()).collect();
    flags.sort_by_key(|flag| {
        groups
            .iter()
            .position(|group| *group == flag.get_help_heading())
    });
    for flag in flags {
        let group = flag
            .get_help_heading()
            .filter(|&group| heading.replace(group) != Some(group))
            .unwrap_or_default();
        let choices: Vec<_> = flag
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        let value = match flag.get_value_names() {
            _ if !flag.get_action().takes_values() => String::new(),
            Some([name]) if choices.is_empty() => format!(" {name}"),
            _ => format!(" {}", choices.join("|")),
        };
        let short = flag
            .get_short()
            .map(|letter| format!("-{letter}, "))
            .unwrap_or_default();
        let name = flag
            .get_long()
            .map_or_else(
                || {
                    format!(
                        "{}{}",
                        if flag.is_last_set() { "-- " } else { "" },
                        value.trim()
                    )
                },
                |long| format!("{short}--{long}{value}"),
            )
            .replace('|', "\\|");
        rows += &format!(
            "| {group} | `{name}` | {} |\n",
            flag.get_long_help().or(flag.get_help()).unwrap()
        );
    }
    rows
}

fn errors() -> String {
    let row = |code: &ErrorCode| {
        let meaning = code.meaning();
        format!(
            "| `{}` | `{}` | {} | {meaning} |\n",
            name_of(code),
            name_of(code.outcome()),
            code.outcome().exit_code()
        )
    };
    format!(
        "| Code | Outcome | Exit | Meaning |\n|---|---|---|---|\n{}",
        ErrorCode::ALL.iter().map(row).collect::<String>()
    )
}

fn warnings() -> String {
    let row =
        |(code, meaning): &(WarningCode, &str)| format!("| `{}` | {meaning} |\n", name_of(code));
    format!(
        "| Code | Meaning |\n|---|---|\n{}",
        WarningCode::ALL.iter().map(row).collect::<String>()
    )
}

fn path_of(name: &str) -> String {
    format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path_of(name))
        .unwrap_or_default()
        .replace("\r\n", "\n")
}

fn assert_current(name: &str, current: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path_of(name), current).unwrap();
    }
    assert!(
        read(name) == current,
        "docs/{name} is out of date; run `UPDATE_DOCS=1 cargo test`"
    );
}

#[test]
fn the_man_page_is_current() {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command())
        .render(&mut page)
        .unwrap();
    assert_current("bisect-driver.1", &String::from_utf8(page).unwrap());
}

#[test]
fn the_reference_is_current() {
    let mut current = read("reference.md");
    for (name, table) in [
        ("flags", flags()),
        ("errors", errors()),
        ("warnings", warnings()),
    ] {
        let opening = format!("<!-- generated: {name} -->\n");
        let start = current.find(&opening).unwrap() + opening.len();
        let end = start + current[start..].find("<!-- end -->").unwrap();
        current.replace_range(start..end, &table);
    }
    assert_current("reference.md", &current);
}
