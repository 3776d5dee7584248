//! The flags that decide how many runs a verdict needs, and how they are combined.

use super::{Options, usage};
use crate::core::{Attempts, Diagnostic, Method};

pub fn method(options: &Options) -> Result<Method, Diagnostic> {
    if options.flaky {
        Ok(Method::Flaky)
    } else if options.metric.is_some() || options.metric_time {
        Ok(Method::Metric)
    } else {
        attempts(options).map(Method::Exact)
    }
}

fn attempts(options: &Options) -> Result<Attempts, Diagnostic> {
    let most = options.attempts.map_or(1, usize::from);
    let min_passes = options.min_passes.map_or(most, usize::from);
    if min_passes > most || options.attempts.is_none() && options.min_passes.is_some() {
        let hint = "for example: --attempts 10 --min-passes 9";
        return Err(usage(
            "--min-passes needs --attempts with the same number or a larger one",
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
