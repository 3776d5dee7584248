//! What a suite's report says of each test.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Digest, Failure, Finding, Obstacle, Termination};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestResult {
    Passed,
    Failed(Digest),
    /// Skipped, or not in the report.
    NotRun,
}

impl TestResult {
    pub fn finding(&self) -> Finding {
        match self {
            Self::Passed => Finding::Pass,
            Self::Failed(_) => Finding::Fail(Failure {
                termination: Termination::Exit(1),
                uncompiled: false,
            }),
            Self::NotRun => Finding::Untestable(Obstacle::NoTests),
        }
    }
}

/// The part of one round's reports that the search needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteReport {
    /// Every failure in the report. Used before the tests to search for are known.
    Whole {
        failed: BTreeMap<String, TestResult>,
        passed: usize,
    },
    /// The result of each test that is being searched for.
    Asked(BTreeMap<String, TestResult>),
    Missing,
    Unreadable {
        file: String,
        cause: String,
    },
}

impl SuiteReport {
    /// `None` if there was no report to read.
    pub fn results(&self) -> Option<&BTreeMap<String, TestResult>> {
        match self {
            Self::Whole {
                failed: results, ..
            }
            | Self::Asked(results) => Some(results),
            Self::Missing | Self::Unreadable { .. } => None,
        }
    }

    /// The finding for `test`, or the worst finding of all tests if `test` is `None`.
    pub fn finding(&self, test: Option<&str>) -> Finding {
        let Some(results) = self.results() else {
            return Finding::Untestable(Obstacle::NoReport);
        };
        let worst = || {
            let failed = results
                .values()
                .find(|result| matches!(result, TestResult::Failed(_)));
            failed.or_else(|| {
                results
                    .values()
                    .find(|result| matches!(result, TestResult::NotRun))
            })
        };
        match (test.map_or_else(worst, |test| results.get(test)), self) {
            (Some(result), _) => result.finding(),
            (None, Self::Whole { passed: 0, .. }) => TestResult::NotRun.finding(),
            (None, _) => Finding::Pass,
        }
    }
}
