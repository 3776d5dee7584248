//! The flags that name the user's commands, and say how to judge them.

use super::{Options, usage};
use crate::core::{Diagnostic, Pattern, Patterns, Steps};

pub fn steps(options: &Options) -> Result<Steps, Diagnostic> {
    let test = options.cmd.clone().filter(|test| !test.trim().is_empty());
    let Some(test) = test.or(options.ask.then(String::new)) else {
        return Err(usage(
            "no test was given",
            "end the line with `-- COMMAND`, or add --cmd CMD; the command exits 0 where the code is good",
        ));
    };
    let defaults = Steps::new(test);
    Ok(Steps {
        build: options.build.clone(),
        setup: options.setup.clone(),
        teardown: options.teardown.clone(),
        patterns: Patterns {
            bad: pattern("--bad-if", &options.bad_if)?,
            good: pattern("--good-if", &options.good_if)?,
            skip: pattern("--skip-if", &options.skip_if)?,
            metric: pattern("--metric", &options.metric)?,
        },
        any_failure: options.any_failure,
        asks: options.ask,
        is_timed: options.metric_time,
        timeout: options.timeout.map(|time| time.0),
        build_timeout: options.build_timeout.map(|time| time.0),
        on_build_fail: options.on_build_fail.unwrap_or(defaults.on_build_fail),
        on_timeout: options.on_timeout.unwrap_or(defaults.on_timeout),
        on_crash: options.on_crash.unwrap_or(defaults.on_crash),
        crash_may_be_bug: options.on_crash.is_none()
            && options.bad_if.is_none()
            && options.metric.is_none()
            && !options.metric_time
            && !options.trust_endpoints,
        ..defaults
    })
}

fn pattern(flag: &str, text: &Option<String>) -> Result<Option<Pattern>, Diagnostic> {
    text.clone()
        .map(TryInto::try_into)
        .transpose()
        .map_err(|error| {
            let hint = "to match one of ()[]{}.*+?|^$ literally, put a backslash before it";
            usage(format!("{flag} is not a regular expression: {error}"), hint)
        })
}
