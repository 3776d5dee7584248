//! Numbers, times and other values, as people read them.

use serde::Serialize;

pub use crate::sys::text::{quoted_output, shell_word};

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Formats a number with four significant digits, but keeps every digit before the decimal point.
pub fn number(value: f64) -> String {
    if value.is_infinite() {
        return "timeout".to_owned();
    }
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 15.0) as usize;
    let digits = format!("{value:.decimals$}");
    if decimals == 0 {
        digits
    } else {
        digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    }
}

/// Formats a percentage, rounding down so that 99.99% is never shown as 100%.
pub fn percent(share: f64) -> String {
    format!("{}%", number((share * 1000.0 + 1e-9).floor() / 10.0))
}

pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        _ if seconds < 0.9995 => format!("{:.0}ms", seconds * 1000.0),
        0..60 => format!("{seconds:.1}s"),
        60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        _ => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// The name that a plain enum value has in JSON.
pub fn name_of(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// The first few items in a row, as in "a, b, c and 4 more".
pub fn few<T: std::fmt::Display>(items: &[T]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = items.iter().take(SHOWN).map(T::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_the_largest_units() {
        assert_eq!(
            [0.012, 1.26, 61.0, 7300.0].map(duration),
            ["12ms", "1.3s", "1m01s", "2h01m"]
        );
    }
}
