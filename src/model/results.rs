use std::{
    borrow::Cow,
    collections::{BTreeMap, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CauseId, Counts, Environment, Outcome, TestName, Time, Took, Trace};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    pub outcome: Outcome,
    /// The error of a failed or flaky test, or the reason of a skipped one.
    pub message: Option<Arc<str>>,
    pub trace: Option<Trace>,
    /// Of several tries, that of the longest.
    pub took: Option<Took>,
}

impl TestResult {
    pub fn bare(outcome: Outcome) -> Self {
        Self { outcome, message: None, trace: None, took: None }
    }

    #[must_use]
    pub fn taking(self, took: Option<Took>) -> Self {
        Self { took, ..self }
    }

    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    pub fn trace(&self) -> Cow<'_, str> {
        self.trace.as_ref().map(Trace::text).unwrap_or_default()
    }

    /// Takes in a later record of the same test.
    pub fn followed_by(&mut self, later: Self) {
        match (self.outcome, later.outcome) {
            (Outcome::Failed, Outcome::Passed | Outcome::Flaky) => {
                self.outcome = Outcome::Flaky;
                self.took = self.took.max(later.took);
            }
            _ => self.beside(later),
        }
    }

    /// Takes in another record of the same test that is no retry, so that the worse one counts.
    pub fn beside(&mut self, other: Self) {
        // A teardown error after a failure is the lesser news, so the first message stays.
        let says_more = other.outcome == self.outcome && self.message.is_none();
        let took = self.took.max(other.took);
        if other.outcome > self.outcome || says_more {
            *self = other;
        }
        self.took = took;
    }
}

/// The results of one test file, by the rest of each test's id.
pub type FileResults = HashMap<Box<str>, TestResult>;

type Join = fn(&mut TestResult, TestResult);

/// One result per test, grouped by test file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    pub files: HashMap<String, FileResults>,
    /// By file, where its path does not tell.
    pub launches: HashMap<String, Launch>,
}

/// What a command needs to run the tests of a file. It is stored as this JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Launch {
    /// pytest knows it under `test/`, which is no part of its identity.
    InTestFolder,
    /// It is a suite of gtest's, of this program if that is known.
    Gtest(Option<String>),
    /// It is run as a script, by this path.
    Script(String),
}

impl Results {
    /// Adds a result; a second one for the same test counts as its retry.
    pub fn record(&mut self, file: &str, name: impl Into<Box<str>>, result: TestResult) {
        self.add(file, name.into(), result, TestResult::followed_by);
    }

    /// Adds a result; of two for the same test, the worse counts.
    pub fn record_beside(&mut self, file: &str, name: impl Into<Box<str>>, result: TestResult) {
        self.add(file, name.into(), result, TestResult::beside);
    }

    fn add(&mut self, file: &str, name: Box<str>, result: TestResult, join: Join) {
        let tests = match self.files.get_mut(file) {
            Some(tests) => tests,
            None => self.files.entry(file.to_owned()).or_default(),
        };
        match tests.entry(name) {
            Entry::Occupied(mut earlier) => join(earlier.get_mut(), result),
            Entry::Vacant(slot) => drop(slot.insert(result)),
        }
    }

    /// `written` is a path or a node id as the runner wrote it, and `file` is what it has become.
    pub fn note_path(&mut self, written: &str, file: &str) {
        let written = written.trim_start_matches("./");
        let has_lost_its_folder = written.starts_with("test/")
            || written.starts_with("test\\")
            || written.contains("pytorch/test/");
        if has_lost_its_folder {
            self.note_launch(file, Launch::InTestFolder);
        }
    }

    pub fn note_launch(&mut self, file: &str, launch: Launch) {
        let is_known = |known: &Launch| *known == launch || launch == Launch::Gtest(None);
        if !self.launches.get(file).is_some_and(is_known) {
            self.launches.insert(file.to_owned(), launch);
        }
    }

    /// Puts the tests that are known only by their class into its file.
    pub fn move_class(&mut self, class: &str, file: &str) {
        for (name, result) in self.files.remove(class).unwrap_or_default() {
            self.record_beside(file, format!("{class}::{name}"), result);
        }
    }

    pub fn get_mut(&mut self, test: &TestName) -> Option<&mut TestResult> {
        self.files.get_mut(&test.file)?.get_mut(test.name.as_str())
    }

    /// Takes in results that came after these, as their retries.
    pub fn append(&mut self, later: Self) {
        self.add_all(later, TestResult::followed_by);
    }

    /// Takes in the results of another program or configuration.
    pub fn append_beside(&mut self, others: Self) {
        self.add_all(others, TestResult::beside);
    }

    fn add_all(&mut self, others: Self, join: Join) {
        others.launches.into_iter().for_each(|(file, launch)| self.note_launch(&file, launch));
        for (file, tests) in others.files {
            let is_in_both = self.files.contains_key(&file);
            if is_in_both {
                tests.into_iter().for_each(|(name, result)| self.add(&file, name, result, join));
            } else {
                self.files.insert(file, tests);
            }
        }
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut TestResult> {
        self.files.values_mut().flat_map(FileResults::values_mut)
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
    /// Tests may be missing from it, because the file or its runner ended early or as `mismatch` says.
    pub truncated: bool,
    /// A sentence on how the runner's own totals or exit status differ from what was read.
    pub mismatch: Option<String>,
    pub results: Results,
    /// Tests that it counts without naming them.
    pub unnamed: Counts,
    pub quiet: QuietSizes,
    pub environment: Environment,
    /// These hold results of two targets, so they are stored apart from the rest.
    pub comparisons: Vec<super::Comparison>,
}

/// How many tests ran, where a runner names its failures but not its passes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QuietSizes {
    /// By suite or file.
    pub suites: BTreeMap<String, i32>,
    /// Where it does not even name those.
    pub nameless: i32,
}

impl QuietSizes {
    pub fn add_suite(&mut self, suite: String, tests: i32) {
        let size = self.suites.entry(suite).or_default();
        *size = size.saturating_add(tests);
    }

    pub fn add(&mut self, other: Self) {
        other.suites.into_iter().for_each(|(suite, tests)| self.add_suite(suite, tests));
        self.nameless = self.nameless.saturating_add(other.nameless);
    }
}

impl Report {
    /// Notes why it cannot be taken for all that its runner had to say. The first reason stays.
    pub fn doubt(&mut self, mismatch: impl Into<String>) {
        self.mismatch.get_or_insert(mismatch.into());
    }

    /// Takes in what another program of the same job reported.
    pub fn add_beside(&mut self, other: Self) {
        self.results.append_beside(other.results);
        self.unnamed = self.unnamed + other.unnamed;
        self.quiet.add(other.quiet);
        self.mismatch = self.mismatch.take().or(other.mismatch);
    }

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
