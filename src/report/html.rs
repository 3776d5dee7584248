//! The report as one HTML file. The template escapes every value.

use askama::Template;

use super::charts::{self, Chart, WIDTH};
use super::format;
use super::page::{Block, Page};
use crate::core::Case;
use crate::probe;
use crate::sys::text;

#[derive(Template)]
#[template(
    path = "report.html",
    config = "src/report/askama.toml",
    whitespace = "minimize"
)]
struct Html<'a> {
    page: &'a Page<'a>,
    charts: Vec<Chart>,
    is_running: bool,
}

pub fn render(page: &Page, case: Option<&Case>, is_running: bool) -> askama::Result<String> {
    let charts = case
        .filter(|_| !page.probes.rows.is_empty())
        .map(|case| charts::all(case, &page.probes.rows))
        .unwrap_or_default();
    Html {
        page,
        charts,
        is_running,
    }
    .render()
    .map(|html| text::inert_lines(&html))
}
