//! Finds the commit that broke something, and puts the repository back. `docs/architecture.md` is the map.

mod canary;
mod case;
mod cli;
mod estimate;
mod explanation;
mod files;
mod git;
mod guard;
mod journal;
mod overlay;
mod preflight;
mod probe;
mod problem;
mod process;
mod range;
#[cfg(test)]
mod reference;
mod report;
mod resume;
mod runner;
mod search;
mod session;
mod text;
mod ui;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use cli::Cli;
use probe::launcher;
use problem::{Code, Problem};
use process::watchdog;
use session::Session;

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let problem = Problem::from_error(error, Code::Failed);
        ui::problem(&problem);
        problem.code.outcome().exit_code().into()
    })
}

fn run() -> Result<ExitCode> {
    // The driver's own subcommands stay out of clap, and so out of help and completions.
    match &std::env::args_os().collect::<Vec<_>>()[..] {
        [_, name, instance] if name == watchdog::SUBCOMMAND => {
            watchdog::serve(&instance.to_string_lossy());
            return Ok(ExitCode::SUCCESS);
        }
        [_, name, exchange] if name == launcher::SUBCOMMAND => {
            return launcher::serve(exchange.as_ref()).map(|()| ExitCode::SUCCESS);
        }
        _ => {}
    }
    let cli = Cli::read();
    if let Some(shell) = cli.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "bisect-driver", &mut script);
        ui::result(String::from_utf8_lossy(&script).trim_end());
        return Ok(ExitCode::SUCCESS);
    }
    if cli.canary {
        return Ok(if canary::run()? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    let session = Session::new(&cli.options);
    let outcome = if cli.restore { session.restore(&cli.options) } else { session.search(cli.options, cli.resume) };
    Ok(outcome.exit_code().into())
}
