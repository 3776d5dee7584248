//! A probability as people write it: `0.95` or `95%`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Chance(pub f64);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a chance, such as 0.95 or \"95%\"")]
enum Written {
    Number(f64),
    Text(String),
}

impl FromStr for Chance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, whole) = text
            .strip_suffix('%')
            .map_or((text, 1.0), |number| (number, 100.0));
        let number: f64 = number
            .trim()
            .parse()
            .map_err(|_| "write it as 0.95 or 95%")?;
        Ok(Self(number / whole))
    }
}

impl TryFrom<Written> for Chance {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Number(number) => Ok(Self(number)),
            Written::Text(text) => text.parse(),
        }
    }
}
