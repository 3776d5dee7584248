//! The report files: `--report`, `status.md`, and what GitHub Actions reads.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::page::Page;
use super::summary::Summary;
use super::{format, html, markdown};
use crate::core::{Diagnostic, ErrorCode};
use crate::sys::files::{self, Survives};

#[derive(Clone, Copy)]
enum Format {
    Markdown,
    Html,
}

/// A report file that was checked to be writable when the run began.
#[derive(Clone)]
pub struct Destination {
    pub file: PathBuf,
    format: Format,
}

impl Destination {
    pub fn new(file: &Path) -> Result<Self, Diagnostic> {
        let refuse = |why: &str, hint| {
            ErrorCode::BadReport.because(
                format!("cannot write the report {}: {why}", file.display()),
                hint,
            )
        };
        let format = match file
            .extension()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .to_str()
        {
            Some("md") => Format::Markdown,
            Some("html") => Format::Html,
            _ => {
                return Err(refuse(
                    "its format is unknown",
                    "end its name with .md or .html",
                ));
            }
        };
        let file = files::real_path(file);
        check_replaceable(&file).map_err(|error| {
            refuse(
                &error.to_string(),
                "name a regular file, or one that does not exist yet",
            )
        })?;
        let twin = files::temporary_twin(&file);
        let existing = if file.exists() {
            File::options().append(true).open(&file).map(drop)
        } else {
            Ok(())
        };
        existing
            .and_then(|()| File::create(&twin))
            .and_then(|_| std::fs::remove_file(&twin))
            .map_err(|error| {
                refuse(
                    &error.to_string(),
                    "name a file in a directory that exists and that you may write in",
                )
            })?;
        Ok(Self { file, format })
    }

    pub(super) fn status_in(run_dir: &Path) -> Self {
        Self {
            file: run_dir.join("status.md"),
            format: Format::Markdown,
        }
    }

    pub(super) fn write(&self, summary: &Summary, page: &Page) -> Result<()> {
        let content = match self.format {
            Format::Markdown => markdown::render(page),
            Format::Html => html::render(
                page,
                summary.search.as_ref().map(|search| search.case),
                summary.is_running,
            )?,
        };
        check_replaceable(&self.file)?;
        files::replace(&self.file, content.as_bytes(), Survives::Readers)
    }
}

/// Refuses anything but a regular file. A report is renamed into place, which would destroy a
/// device or a FIFO, and even opening one of those may block forever.
fn check_replaceable(file: &Path) -> Result<()> {
    for path in [file, &files::temporary_twin(file)] {
        ensure!(
            !path.metadata().is_ok_and(|facts| !facts.is_file()),
            "{} is not a regular file",
            path.display()
        );
    }
    Ok(())
}

pub(super) fn tell_github(summary: &Summary) -> Result<()> {
    if std::env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return Ok(());
    }
    let culprit = summary.culprit();
    let outputs = format!(
        "outcome={}\nculprit={}\n",
        format::name_of(summary.outcome()),
        culprit.map_or("", |culprit| culprit.commit().sha.as_str())
    );
    append_to("GITHUB_OUTPUT", |_| outputs)?;
    // GitHub drops a step's summary if it exceeds 1 MiB, including what other commands wrote there.
    append_to("GITHUB_STEP_SUMMARY", |size| {
        markdown::render_within(
            &Page::of(summary, true),
            (1usize << 20).saturating_sub(size),
        )
    })
}

/// Appends to the file that the environment `variable` names, if it is set. `content` receives the
/// file's current size.
fn append_to(variable: &str, content: impl FnOnce(usize) -> String) -> Result<()> {
    let Some(path) = std::env::var_os(variable) else {
        return Ok(());
    };
    let append = |mut file: File| {
        let size = file.metadata()?.len() as usize;
        file.write_all(content(size).as_bytes())
    };
    let file = File::options().create(true).append(true).open(path);
    file.and_then(append)
        .with_context(|| format!("cannot write to ${variable}"))
}
