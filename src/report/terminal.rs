//! Lays a page out for the terminal.

use super::console::BOLD;
use super::page::Block;
use crate::sys::text::{inert, inert_lines, shortened};

/// The width of a fact's name, with its colon and a space.
const NAME_WIDTH: usize = 9;
const SUBJECT_WIDTH: usize = 50;

pub fn render(blocks: &[Block]) -> String {
    let mut lines = Vec::new();
    // Facts that follow a `Lead` block describe it, so they are indented.
    let mut indent = "";
    for block in blocks {
        match block {
            Block::Heading(_) if lines.is_empty() => {}
            Block::Heading(_) => lines.push(String::new()),
            Block::Lead(lead) => lines.push(format!("{BOLD}{}{BOLD:#}", inert(lead))),
            Block::Sentence(sentence) => lines.push(inert_lines(sentence)),
            Block::Facts(facts) => {
                lines.extend(facts.iter().map(|(name, value)| fact(indent, name, value)))
            }
            Block::Verbatim(text) if text.trim().is_empty() => {}
            Block::Verbatim(text) => lines.extend([String::new(), inert_lines(text.trim_end())]),
            Block::Command(command) => lines.push(inert_lines(&format!("  {command}"))),
            Block::Table(columns, rows) => lines.extend(table(columns, rows)),
        }
        indent = if matches!(block, Block::Lead(_)) {
            "  "
        } else {
            ""
        };
    }
    lines.join("\n")
}

fn fact(indent: &str, name: &str, value: &str) -> String {
    let value = value.replace('\n', &format!("\n{indent}{:NAME_WIDTH$}", ""));
    inert_lines(&format!(
        "{indent}{:NAME_WIDTH$}{value}",
        format!("{name}:")
    ))
}

/// Aligns the cells of the rows. The names of the columns are not shown.
fn table(columns: &[&str], rows: &[Vec<String>]) -> Vec<String> {
    let mut lines = vec![String::new(); rows.len()];
    for (index, &column) in columns.iter().enumerate() {
        let cells = rows.iter().map(|row| &row[index]);
        let widest = cells
            .clone()
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0);
        let width = if column == "Subject" {
            widest.min(SUBJECT_WIDTH)
        } else {
            widest
        };
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("  {:width$}", shortened(cell, width));
        }
    }
    lines.iter().map(|line| inert(line.trim_end())).collect()
}
