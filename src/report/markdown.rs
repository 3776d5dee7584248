//! The report as Markdown.

use super::page::{Block, Page};
use crate::sys::text;

/// Escapes `text` as a single line in which nothing is interpreted as markup.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for c in text::inert(text.replace('\n', " ")).chars() {
        match c {
            '<' => safe += "&lt;",
            '&' => safe += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

fn table<'a>(columns: &[&str], rows: impl Iterator<Item = &'a Vec<String>>) -> String {
    let line = |cells: &Vec<String>| {
        format!(
            "\n| {} |",
            cells
                .iter()
                .map(|cell| escaped(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    format!(
        "| {} |\n{}|{}",
        columns.join(" | "),
        "|---".repeat(columns.len()),
        rows.map(line).collect::<String>()
    )
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(heading) => format!("## {heading}"),
        Block::Lead(sentence) | Block::Sentence(sentence) => escaped(sentence),
        Block::Facts(facts) => facts
            .iter()
            .map(|(name, value)| format!("- **{name}:** {}", escaped(value)))
            .collect::<Vec<_>>()
            .join("\n"),
        Block::Verbatim(content) | Block::Command(content) => {
            let longest_run = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{fence}\n{}\n{fence}", text::inert_lines(content))
        }
        Block::Table(columns, rows) => table(columns, rows.iter()),
    }
}

fn parts(page: &Page) -> Vec<String> {
    let mut parts = vec![format!("# {}", escaped(&page.title))];
    parts.extend(page.blocks.iter().map(block));
    if !page.probes.rows.is_empty() {
        parts.extend([
            "## Probes".to_owned(),
            table(
                &page.probes.columns,
                page.probes.rows.iter().map(|row| &row.cells),
            ),
        ]);
    }
    parts
}

pub fn render(page: &Page) -> String {
    parts(page).join("\n\n") + "\n"
}

/// Renders the page in at most `room` bytes. The longest parts are cut first, and a table keeps its
/// first rows.
pub fn render_within(page: &Page, room: usize) -> String {
    const CUT: &str = "(Cut short here. `--report FILE.md` has all of it.)";
    let mut parts = parts(page);
    while parts.iter().map(|part| part.len() + 2).sum::<usize>() > room {
        let Some(longest) = parts
            .iter_mut()
            .max_by_key(|part| part.len())
            .filter(|part| part.len() > 4 * CUT.len())
        else {
            return String::new();
        };
        let half = &longest.as_bytes()[..longest.len() / 2];
        *longest = match half.iter().rposition(|&byte| byte == b'\n') {
            Some(end) if longest.starts_with('|') => {
                format!("{}\n\n{CUT}", longest[..end].trim_end())
            }
            _ => CUT.to_owned(),
        };
    }
    parts.join("\n\n") + "\n"
}
