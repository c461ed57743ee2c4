//! Reads outcomes back from result sets and failure rows.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    run_index::{self, Part, RunIndex},
    sets::{self, ResultSet},
};
use crate::{
    model::{FileId, Outcome, RunId, SetId, TestId},
    store::{Db, Result},
    triage::retries::{self, Attempt},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestKey {
    pub file: FileId,
    pub test: TestId,
}

impl TestKey {
    pub fn new(file: i32, test: i32) -> Self {
        Self { file: file.into(), test: test.into() }
    }
}

/// A test's outcome in a whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settled {
    pub outcome: Outcome,
    /// The report that explains it.
    pub report_id: i64,
    pub reason_id: Option<i32>,
}

/// The results of some runs, for all of their tests or a chosen few.
pub struct Outcomes {
    runs: HashMap<RunId, Arc<RunIndex>>,
    sets: HashMap<SetId, Arc<ResultSet>>,
    /// Tests that stand for a whole file.
    file_tests: HashSet<TestId>,
}

impl Outcomes {
    pub async fn load(db: &mut Db, runs: &[RunId], tests: Option<&[TestKey]>) -> Result<Self> {
        let runs = run_index::load(db, runs.iter().copied()).await?;
        let parts: Vec<&Part> = match tests.map(|tests| distinct(tests.iter().map(|key| key.file)))
        {
            Some(files) => runs
                .values()
                .flat_map(|run| files.iter().flat_map(|&file| run.of_file(file)))
                .collect(),
            None => runs.values().flat_map(|run| &run.0).collect(),
        };
        Self::with_sets(db, parts.iter().map(|part| (part.file, part.set)).collect(), runs).await
    }

    /// Each test only in the run beside it.
    pub async fn load_pairs(db: &mut Db, wanted: &[(RunId, TestKey)]) -> Result<Self> {
        let runs = run_index::load(db, wanted.iter().map(|(run, _)| *run)).await?;
        let parts =
            wanted.iter().filter_map(|(run, key)| Some(runs.get(run)?.of_file(key.file))).flatten();
        Self::with_sets(db, parts.map(|part| (part.file, part.set)).collect(), runs).await
    }

    async fn with_sets(
        db: &mut Db,
        wanted: HashSet<(FileId, SetId)>,
        runs: HashMap<RunId, Arc<RunIndex>>,
    ) -> Result<Self> {
        let file_tests = sqlx::query_scalar!(
            "SELECT id FROM test WHERE file_id = ANY ($1) AND name_hash = 0",
            &distinct(wanted.iter().map(|(file, _)| file.0))
        );
        let file_tests = file_tests.fetch_all(&mut *db).await?.into_iter().map(TestId).collect();
        Ok(Self {
            runs,
            sets: sets::load(db, wanted.into_iter().map(|(_, set)| set)).await?,
            file_tests,
        })
    }

    fn parts(&self, run: RunId, file: FileId) -> &[Part] {
        self.runs.get(&run).map_or(&[], |run| run.of_file(file))
    }

    fn files(&self, run: RunId) -> impl Iterator<Item = &[Part]> {
        self.runs.get(&run).into_iter().flat_map(|run| run.files())
    }

    /// `None`: the run has no result for the test.
    pub fn get(&self, run: RunId, key: TestKey) -> Option<Settled> {
        self.among(self.parts(run, key.file), key.test)
    }

    fn among(&self, parts: &[Part], test: TestId) -> Option<Settled> {
        if let [only] = parts {
            return self.in_part(only, test);
        }
        let found: Vec<(Attempt, Settled)> = parts
            .iter()
            .filter_map(|part| Some((part.attempt, self.in_part(part, test)?)))
            .collect();
        let records: Vec<_> =
            found.iter().map(|(attempt, settled)| (*attempt, settled.outcome)).collect();
        let (outcome, index) = retries::settle(&records)?;
        Some(Settled { outcome, ..found[index].1 })
    }

    pub fn outcome(&self, run: RunId, key: TestKey) -> Option<Outcome> {
        self.get(run, key).map(|settled| settled.outcome)
    }

    fn in_part(&self, part: &Part, test: TestId) -> Option<Settled> {
        if let Ok(index) = part.failures.binary_search_by_key(&test, |failure| failure.0) {
            return Some(Settled {
                outcome: part.failures[index].1,
                report_id: part.report_id,
                reason_id: None,
            });
        }
        let set = self.sets.get(&part.set)?;
        // No report says that a file was imported; that its tests ran does.
        let imported = || {
            (self.file_tests.contains(&test) && !set.ran.is_empty())
                .then_some((Outcome::Passed, None))
        };
        let (outcome, reason_id) = set.outcome(test).or_else(imported)?;
        Some(Settled { outcome, report_id: part.report_id, reason_id })
    }

    fn named<'a>(&self, parts: impl IntoIterator<Item = &'a Part>) -> Vec<TestId> {
        distinct(
            parts
                .into_iter()
                .filter_map(|part| self.sets.get(&part.set))
                .flat_map(|set| set.tests()),
        )
    }

    /// Every test that a report of the run names.
    pub fn tests(&self, run: RunId) -> impl Iterator<Item = TestKey> {
        self.files(run).flat_map(|parts| {
            self.named(parts).into_iter().map(|test| TestKey { file: parts[0].file, test })
        })
    }

    pub fn with_outcome(&self, run: RunId, outcome: Outcome) -> Vec<TestKey> {
        let mut keys = Vec::new();
        for parts in self.files(run) {
            let key = |test| TestKey { file: parts[0].file, test };
            match (parts, self.sets.get(&parts[0].set), outcome) {
                ([only], _, Outcome::Failed | Outcome::Flaky) => keys.extend(
                    only.failures.iter().filter(|one| one.1 == outcome).map(|one| key(one.0)),
                ),
                ([only], Some(set), Outcome::Passed) => keys.extend(
                    set.ran
                        .iter()
                        .filter(|&&id| {
                            only.failures.binary_search_by_key(&id, |one| one.0.0).is_err()
                        })
                        .map(|&id| key(TestId(id))),
                ),
                ([_], Some(set), _) => keys.extend(
                    if outcome == Outcome::Skipped { &set.skipped } else { &set.xfailed }
                        .iter()
                        .map(|&id| key(TestId(id))),
                ),
                _ => keys.extend(
                    self.named(parts)
                        .into_iter()
                        .filter(|&test| {
                            self.among(parts, test).is_some_and(|found| found.outcome == outcome)
                        })
                        .map(key),
                ),
            }
        }
        keys
    }

    /// The tests that failed in any report of the run, whatever came of it.
    pub fn tests_with_failures(&self, run: RunId) -> impl Iterator<Item = TestKey> {
        self.files(run).flat_map(|parts| {
            distinct(
                parts
                    .iter()
                    .flat_map(|part| &part.failures)
                    .map(|failure| TestKey { file: parts[0].file, test: failure.0 }),
            )
        })
    }

    /// Every test but some of those that passed in both runs, or were skipped in both, with its
    /// results in the two.
    pub fn that_may_differ(
        &self,
        a: RunId,
        b: RunId,
    ) -> impl Iterator<Item = (TestKey, [Option<Settled>; 2])> {
        let files = distinct(self.files(a).chain(self.files(b)).map(|parts| parts[0].file));
        files.into_iter().flat_map(move |file| {
            let (before, after) = (self.parts(a, file), self.parts(b, file));
            let results: Vec<_> = match (before, after) {
                ([only], []) => {
                    self.all_in(only).map(|(test, one)| (test, [Some(one), None])).collect()
                }
                ([], [only]) => {
                    self.all_in(only).map(|(test, one)| (test, [None, Some(one)])).collect()
                }
                _ => (self.candidates(before, after).into_iter())
                    .map(|test| (test, [self.among(before, test), self.among(after, test)]))
                    .collect(),
            };
            results.into_iter().map(move |(test, both)| (TestKey { file, test }, both))
        })
    }

    fn candidates(&self, before: &[Part], after: &[Part]) -> Vec<TestId> {
        let failed = before.iter().chain(after).flat_map(|part| &part.failures);
        match (before, after) {
            ([one], [other])
                if let Some((one, other)) =
                    self.sets.get(&one.set).zip(self.sets.get(&other.set)) =>
            {
                distinct(failed.map(|failure| failure.0).chain(one.differences(other)))
            }
            _ => self.named(before.iter().chain(after)),
        }
    }

    /// As `in_part` for each of its tests, without a search for any.
    fn all_in(&self, part: &Part) -> impl Iterator<Item = (TestId, Settled)> {
        let mut failures = part.failures.iter().peekable();
        let results = self.sets.get(&part.set).into_iter().flat_map(|set| set.results());
        results.map(move |(test, outcome, reason_id)| {
            let outcome =
                failures.next_if(|failure| failure.0 == test).map_or(outcome, |own| own.1);
            (test, Settled { outcome, report_id: part.report_id, reason_id })
        })
    }

    /// Those of the tests that ran in any of the runs.
    pub fn ever_run(&self, tests: &[TestKey]) -> Vec<TestKey> {
        let mut sets: HashMap<FileId, HashSet<SetId>> = HashMap::default();
        for part in self.runs.values().flat_map(|run| &run.0) {
            sets.entry(part.file).or_default().insert(part.set);
        }
        let ran_in = |set: &SetId, test: TestId| {
            self.sets.get(set).is_some_and(|set| set.ran.binary_search(&test.0).is_ok())
        };
        tests
            .iter()
            .copied()
            .filter(|key| {
                sets.get(&key.file).into_iter().flatten().any(|set| ran_in(set, key.test))
            })
            .collect()
    }

    pub fn has_file(&self, run: RunId, file: FileId) -> bool {
        !self.parts(run, file).is_empty()
    }

    /// Whether several reports of the run have results for the file.
    pub fn is_shared(&self, run: RunId, file: FileId) -> bool {
        self.parts(run, file).len() > 1
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    // They mostly come in a few sorted stretches, which this sort merges.
    items.sort();
    items.dedup();
    items
}
