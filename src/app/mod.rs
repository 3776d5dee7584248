//! Wires one run together, and owns the exit status.

mod canary;
mod session;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::cli::Cli;
use crate::core::Diagnostic;
use crate::probe::launcher;
use crate::report::console;
use crate::sys::process::watchdog;
use session::Session;

pub fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let diagnostic = Diagnostic::from_error(error, Diagnostic::failed);
        console::error(&diagnostic);
        diagnostic.code.outcome().exit_code().into()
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
            return launcher::serve(exchange.as_ref(), console::echo).map(|()| ExitCode::SUCCESS);
        }
        _ => {}
    }
    let cli = Cli::read();
    if let Some(shell) = cli.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "bisect-driver", &mut script);
        console::result(String::from_utf8_lossy(&script).trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    if cli.canary {
        return Ok(if canary::run()? {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        });
    }
    let session = Session::new(&cli.options);
    let outcome = if cli.restore {
        session.restore(&cli.options)
    } else {
        session.search(cli.options, cli.resume)
    };
    Ok(outcome.exit_code().into())
}
