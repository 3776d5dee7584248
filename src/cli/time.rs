//! A length of time as people write it.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A duration that is greater than zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "f64")]
pub struct Time(pub Duration);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a time, such as 90 or \"5m\"")]
enum Written {
    Seconds(f64),
    Text(String),
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = text.parse().ok().or_else(|| {
            let days = jiff::SpanRelativeTo::days_are_24_hours();
            Some(
                text.parse::<jiff::Span>()
                    .ok()?
                    .to_duration(days)
                    .ok()?
                    .as_secs_f64(),
            )
        });
        let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let hint = "write a time above zero, such as 300ms, 90s, 5m, 1h30m or 2d";
        duration
            .filter(|duration| !duration.is_zero())
            .map(Self)
            .ok_or_else(|| hint.to_owned())
    }
}

impl TryFrom<Written> for Time {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Seconds(seconds) => seconds.to_string().parse(),
            Written::Text(text) => text.parse(),
        }
    }
}

impl From<Time> for f64 {
    fn from(time: Time) -> Self {
        time.0.as_secs_f64()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units_and_bare_seconds() {
        let seconds = |text: &str| text.parse::<Time>().ok().map(f64::from);
        assert_eq!(
            ["300ms", "90s", "5m", "1h30m", "1d", "2.5"].map(seconds),
            [0.3, 90.0, 300.0, 5400.0, 86400.0, 2.5].map(Some)
        );
        assert_eq!(
            ["0", "-1s", "nan", "1e99", "soon", ""].map(seconds),
            [None; 6]
        );
    }
}
