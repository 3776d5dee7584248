//! The flags that say how far one run can be believed.

use super::{Options, usage};
use crate::core::{Attempts, Diagnostic, Method};

/// Each is a different way to reach a verdict.
pub const METHODS: [&str; 4] = ["flaky", "metric", "metric-time", "attempts"];

pub fn method(options: &Options) -> Result<Method, Diagnostic> {
    let given = options.given();
    let clash = |one: &str, other: &str| {
        usage(
            format!("--{one} and --{other} do not go together"),
            "leave out one of them",
        )
    };
    // A report or a person gives the verdict, which leaves these nothing to do.
    const OF_THE_STATUS: [&str; 4] = ["bad-if", "good-if", "on-timeout", "on-crash"];
    for (judge, rivals) in [
        ("junit", &[][..]),
        ("ask", &["junit", "jobs", "launcher", "skip-if"]),
    ] {
        let mut rivals = rivals.iter().chain(&METHODS).chain(&OF_THE_STATUS);
        if let Some(rival) =
            rivals.find(|name| given.contains_key(judge) && given.contains_key(**name))
        {
            return Err(clash(judge, rival));
        }
    }
    let mut methods = METHODS.into_iter().filter(|name| given.contains_key(*name));
    match (methods.next(), methods.next()) {
        (Some(one), Some(other)) => Err(clash(one, other)),
        (Some("flaky"), _) => Ok(Method::Flaky),
        (Some(metric @ ("metric" | "metric-time")), _) => {
            // A number is neither good nor bad until it is compared with both ends.
            let needing_verdicts = ["bad-if", "good-if"]
                .into_iter()
                .find(|name| given.contains_key(*name));
            needing_verdicts.map_or(Ok(Method::Metric), |other| Err(clash(metric, other)))
        }
        _ => attempts(options).map(Method::Exact),
    }
}

fn attempts(options: &Options) -> Result<Attempts, Diagnostic> {
    let most = options.attempts.map_or(1, usize::from);
    let min_passes = options.min_passes.map_or(most, usize::from);
    if min_passes > most || options.attempts.is_none() && options.min_passes.is_some() {
        let hint = "for example: --attempts 10 --min-passes 9";
        return Err(usage(
            "--min-passes needs --attempts, and at least as many",
            hint,
        ));
    }
    Ok(Attempts { most, min_passes })
}

pub fn confidence(options: &Options) -> Result<f64, Diagnostic> {
    let confidence = Some(options.confidence.map_or(0.99, |chance| chance.0))
        .filter(|&chance| chance > 0.5 && chance < 1.0);
    confidence.ok_or_else(|| {
        usage(
            "--confidence must lie between 0.5 and 1",
            "for 95%, type --confidence 95%",
        )
    })
}

pub fn default_max_runs(method: Method) -> Option<usize> {
    match method {
        Method::Exact(_) => None,
        Method::Flaky => Some(2000),
        Method::Metric => Some(400),
    }
}
