//! The flags that say how far one run can be believed.

use super::Options;
use crate::probe::Attempts;
use crate::problem::{Code, Problem};
use crate::search::Side;
use crate::search::noisy::Noise;

/// Each is a different way to reach a verdict.
pub const METHODS: [&str; 4] = ["flaky", "metric", "metric-time", "attempts"];

pub fn noise(options: &Options) -> Result<Option<Noise>, Problem> {
    let given = options.given();
    let clash = |one: &str, other: &str| {
        Code::Usage.because(format!("--{one} and --{other} do not go together"), "leave out one of them")
    };
    let mut methods = METHODS.into_iter().filter(|name| given.contains_key(*name));
    match (methods.next(), methods.next()) {
        (Some(one), Some(other)) => Err(clash(one, other)),
        (Some("flaky"), _) => Ok(Some(Noise::Flaky { bad_side: if options.find_fix { Side::Old } else { Side::New } })),
        (Some(metric @ ("metric" | "metric-time")), _) => {
            // A number is neither good nor bad until it is compared with both ends.
            let needing_verdicts =
                ["bad-if", "good-if", "find-good"].into_iter().find(|name| given.contains_key(*name));
            needing_verdicts.map_or(Ok(Some(Noise::Metric)), |other| Err(clash(metric, other)))
        }
        _ => Ok(None),
    }
}

pub fn attempts(options: &Options) -> Result<Attempts, Problem> {
    let most = options.attempts.map_or(1, usize::from);
    let min_passes = options.min_passes.map_or(most, usize::from);
    match options.attempts {
        None if options.min_passes.is_none() || noise(options)?.is_some() => Ok(Attempts { most, min_passes: 1 }),
        Some(_) if min_passes <= most => Ok(Attempts { most, min_passes }),
        _ => Err(Code::Usage.because(
            "--min-passes needs --attempts, and at least as many",
            "for example: --attempts 10 --min-passes 9",
        )),
    }
}

pub fn confidence(options: &Options) -> Result<f64, Problem> {
    Some(options.confidence.unwrap_or(0.99)).filter(|&chance| chance > 0.5 && chance < 1.0).ok_or_else(|| {
        Code::Usage.because("--confidence must lie between 0.5 and 1", "for 95%, type --confidence 0.95")
    })
}
