use std::{
    borrow::Cow,
    collections::{BTreeSet, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{CauseId, Counts, Outcome, TestName, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    pub outcome: Outcome,
    /// The error of a failed or flaky test, or the reason of a skipped one.
    pub message: Option<Arc<str>>,
    pub trace: Option<Arc<str>>,
}

impl TestResult {
    pub fn bare(outcome: Outcome) -> Self {
        Self { outcome, message: None, trace: None }
    }

    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    /// Takes in a later record of the same test.
    pub fn followed_by(&mut self, later: Self) {
        match (self.outcome, later.outcome) {
            (Outcome::Failed, Outcome::Passed | Outcome::Flaky) => self.outcome = Outcome::Flaky,
            // A teardown error after a failure is the lesser news, so the first message stays.
            (earlier, now) if now > earlier => *self = later,
            _ if self.message.is_none() && self.outcome == later.outcome => *self = later,
            _ => {}
        }
    }
}

/// The results of one test file, by the rest of each test's id.
pub type FileResults = HashMap<Box<str>, TestResult>;

/// One result per test, grouped by test file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    pub files: HashMap<String, FileResults>,
}

impl Results {
    /// Adds a result; a second one for the same test counts as its retry.
    pub fn record(&mut self, file: &str, name: impl Into<Box<str>>, result: TestResult) {
        let tests = match self.files.get_mut(file) {
            Some(tests) => tests,
            None => self.files.entry(file.to_owned()).or_default(),
        };
        match tests.entry(name.into()) {
            Entry::Occupied(mut earlier) => earlier.get_mut().followed_by(result),
            Entry::Vacant(slot) => drop(slot.insert(result)),
        }
    }

    pub fn get_mut(&mut self, test: &TestName) -> Option<&mut TestResult> {
        self.files.get_mut(&test.file)?.get_mut(test.name.as_str())
    }

    /// Takes in results that came after these.
    pub fn append(&mut self, later: Self) {
        for (file, tests) in later.files {
            match self.files.get(&file) {
                Some(_) => {
                    tests.into_iter().for_each(|(name, result)| self.record(&file, name, result))
                }
                None => drop(self.files.insert(file, tests)),
            }
        }
    }

    pub fn counts(&self) -> Counts {
        self.files.values().flat_map(FileResults::values).map(|result| result.outcome).collect()
    }

    /// The tests with this outcome, by name.
    pub fn with_outcome(&self, outcome: Outcome) -> Vec<(TestName, &TestResult)> {
        let mut found = Vec::new();
        for (file, tests) in &self.files {
            let matching = tests.iter().filter(|(_, result)| result.outcome == outcome);
            found.extend(matching.map(|(name, result)| (TestName::new(file, &**name), result)));
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found
    }
}

/// What one report holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub format: Cow<'static, str>,
    pub started_at: Option<Time>,
    /// The file ends early, so tests may be missing from it.
    pub truncated: bool,
    pub results: Results,
    /// Tests that it counts without naming them.
    pub unnamed: Counts,
    /// The chips that a log's `rocminfo` or the like lists.
    pub gpus: BTreeSet<String>,
    /// These hold results of two targets, so they are stored apart from the rest.
    pub comparisons: Vec<super::Comparison>,
}

impl Report {
    pub fn counts(&self) -> Counts {
        let compared = self.comparisons.iter().flat_map(|sheet| sheet.rocm.values());
        compared.fold(self.results.counts() + self.unnamed, |sum, results| sum + results.counts())
    }

    pub fn is_log(&self) -> bool {
        self.format.ends_with("-log")
    }
}

/// Failures whose messages are the same once the noise is masked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Cause {
    pub id: CauseId,
    pub title: String,
    /// The message says nothing about why, so it joins no two test functions.
    pub generic: bool,
}
