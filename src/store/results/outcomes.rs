//! Reads outcomes back from result sets and failure rows.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    run_index::{self, Part, RunIndex},
    sets::{self, ResultSet},
};
use crate::{
    model::{CauseId, Counts, FileId, Outcome, RunId, SetId, TestId},
    store::{Db, Result},
    triage::{
        diff::Ended,
        quiet::Coverage,
        retries::{self, Attempt},
    },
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
    pub cause: Option<CauseId>,
}

impl Settled {
    /// A pass that a quiet runner has only counted.
    const UNNAMED_PASS: Self =
        Self { outcome: Outcome::Passed, report_id: 0, reason_id: None, cause: None };

    pub fn ended(self) -> Ended {
        Ended { outcome: self.outcome, cause: self.cause }
    }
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
        let files = distinct(tests.unwrap_or_default().iter().map(|key| key.file));
        let wanted = match tests {
            Some(_) => sets_of(
                runs.values().flat_map(|run| files.iter().flat_map(|&file| run.of_file(file))),
            ),
            None => sets_of(runs.values().flat_map(|run| &run.parts)),
        };
        Self::with_sets(db, wanted, runs, files).await
    }

    /// Each test only in the run beside it.
    pub async fn load_pairs(db: &mut Db, wanted: &[(RunId, TestKey)]) -> Result<Self> {
        let runs = run_index::load(db, wanted.iter().map(|(run, _)| *run)).await?;
        let parts =
            wanted.iter().filter_map(|(run, key)| Some(runs.get(run)?.of_file(key.file))).flatten();
        Self::with_sets(db, sets_of(parts), runs, Vec::new()).await
    }

    /// `files` are asked about, whether or not the runs have them.
    async fn with_sets(
        db: &mut Db,
        wanted: HashSet<(FileId, SetId)>,
        runs: HashMap<RunId, Arc<RunIndex>>,
        files: Vec<FileId>,
    ) -> Result<Self> {
        let file_tests = sqlx::query_scalar!(
            "SELECT id FROM test WHERE file_id = ANY ($1) AND name_hash = 0",
            &distinct(wanted.iter().map(|(file, _)| *file).chain(files).map(|file| file.0))
        )
        .fetch_all(&mut *db)
        .await?;
        let sets = sets::load(db, wanted.into_iter().map(|(_, set)| set)).await?;
        Ok(Self { runs, sets, file_tests: file_tests.into_iter().map(TestId).collect() })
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

    /// What the reports of one file come to, with retries taken into account.
    fn among(&self, parts: &[Part], test: TestId) -> Option<Settled> {
        if let [only] = parts {
            return self.in_part(only, test);
        }
        // A quiet job that was run again does not name the test that has now passed.
        let has_passed_unnamed = |later: &Part| {
            let is_its_retry = |failed: &Part| {
                failed.attempt.group == later.attempt.group
                    && failed.attempt.position < later.attempt.position
                    && later.quiet_size.is_some_and(|size| Some(size) >= failed.quiet_size)
            };
            parts.iter().any(|part| is_its_retry(part) && part.failure_of(test).is_some())
        };
        let in_part = |part: &Part| {
            let unnamed = || {
                (part.quiet_size.is_some() && has_passed_unnamed(part))
                    .then_some(Settled::UNNAMED_PASS)
            };
            Some((part.attempt, self.in_part(part, test).or_else(unnamed)?))
        };
        settle(&Vec::from_iter(parts.iter().filter_map(in_part)))
    }

    /// As `among` for each test that the parts name, in the order of their ids. It goes through
    /// each part once, where `among` would search all of them for each test.
    fn all_among(&self, parts: &[Part]) -> Vec<(TestId, Settled)> {
        let mut named = Vec::new();
        for part in parts {
            self.all_in(part).for_each(|(test, found)| named.push((test, part.attempt, found)));
        }
        named.sort_by_key(|(test, ..)| *test);
        let has_quiet_part = parts.iter().any(|part| part.quiet_size.is_some());
        let settled = named.chunk_by(|a, b| a.0 == b.0).filter_map(|records| {
            let test = records[0].0;
            // These can have passed in a part that does not name them.
            let found = match records {
                _ if has_quiet_part || self.file_tests.contains(&test) => self.among(parts, test),
                [(_, _, only)] => Some(*only),
                _ => settle(&Vec::from_iter(records.iter().map(|&(_, at, found)| (at, found)))),
            };
            Some((test, found?))
        });
        settled.collect()
    }

    /// Of the tests that the run names.
    pub fn counts(&self, run: RunId) -> Counts {
        let of_file = |parts: &[Part]| -> Counts {
            match parts {
                [only] => self.all_in(only).map(|(_, found)| found.outcome).collect(),
                _ => self.all_among(parts).iter().map(|(_, found)| found.outcome).collect(),
            }
        };
        self.files(run).map(of_file).fold(Counts::default(), |sum, counts| sum + counts)
    }

    pub fn outcome(&self, run: RunId, key: TestKey) -> Option<Outcome> {
        self.get(run, key).map(|settled| settled.outcome)
    }

    /// What the run tells of the test where it does not name it.
    pub fn coverage(&self, run: RunId, key: TestKey) -> Coverage {
        let Some(index) = self.runs.get(&run) else { return Coverage::default() };
        Coverage {
            is_complete: index.is_complete,
            suite: index.quiet_size(key.file),
            nameless: index.nameless_size,
            is_of_whole_suite: self.file_tests.contains(&key.test),
        }
    }

    /// The test's results in two runs. One that only counts its passes may show one, beside the other.
    pub fn in_both(&self, runs: [RunId; 2], key: TestKey) -> [Option<Settled>; 2] {
        self.with_unnamed_pass(runs, key, runs.map(|run| self.get(run, key)))
    }

    fn with_unnamed_pass(
        &self,
        [a, b]: [RunId; 2],
        key: TestKey,
        named: [Option<Settled>; 2],
    ) -> [Option<Settled>; 2] {
        let pass = |run, named_in| {
            let shows_one = self.coverage(run, key).shows_a_pass(self.coverage(named_in, key));
            shows_one.then_some(Settled::UNNAMED_PASS)
        };
        match named {
            [Some(one), None] if one.outcome.ran() => [Some(one), pass(b, a)],
            [None, Some(one)] if one.outcome.ran() => [pass(a, b), Some(one)],
            both => both,
        }
    }

    fn in_part(&self, part: &Part, test: TestId) -> Option<Settled> {
        let settled = |outcome, reason_id| Settled {
            outcome,
            report_id: part.report_id,
            reason_id,
            cause: None,
        };
        if let Some(failure) = part.failure_of(test) {
            return Some(Settled { cause: Some(failure.cause), ..settled(failure.outcome, None) });
        }
        let set = self.sets.get(&part.set)?;
        if let Some((outcome, reason_id)) = set.outcome(test) {
            return Some(settled(outcome, reason_id));
        }
        // No report says that a file was imported; that its tests ran does.
        let was_imported = self.file_tests.contains(&test) && !set.ran.is_empty();
        was_imported.then(|| settled(Outcome::Passed, None))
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
            let tests = match parts {
                [only] => self.with_outcome_in(only, outcome),
                _ => {
                    let all = self.all_among(parts).into_iter();
                    all.filter(|(_, found)| found.outcome == outcome)
                        .map(|(test, _)| test)
                        .collect()
                }
            };
            keys.extend(tests.into_iter().map(|test| TestKey { file: parts[0].file, test }));
        }
        keys
    }

    /// A file that is in one report only needs no settling, so its lists are read as they are.
    fn with_outcome_in(&self, part: &Part, outcome: Outcome) -> Vec<TestId> {
        match (outcome, self.sets.get(&part.set)) {
            (Outcome::Failed | Outcome::Flaky, _) => {
                let failures = part.failures.iter().filter(|failure| failure.outcome == outcome);
                failures.map(|failure| failure.test).collect()
            }
            (_, None) => Vec::new(),
            (Outcome::Passed, Some(set)) => {
                let mut ran = test_ids(&set.ran);
                ran.retain(|&test| part.failure_of(test).is_none());
                ran
            }
            (Outcome::Skipped, Some(set)) => test_ids(&set.skipped),
            (Outcome::Xfailed, Some(set)) => test_ids(&set.xfailed),
        }
    }

    /// The tests that failed in any report of the run, whatever came of it.
    pub fn tests_with_failures(&self, run: RunId) -> impl Iterator<Item = TestKey> {
        self.files(run).flat_map(|parts| {
            let failures = parts.iter().flat_map(|part| &part.failures);
            distinct(failures.map(|failure| TestKey { file: parts[0].file, test: failure.test }))
        })
    }

    /// Visits every test but some of those that passed in both runs, or were skipped in both, with
    /// its results in the two.
    pub fn compare(
        &self,
        a: RunId,
        b: RunId,
        mut visit: impl FnMut(TestKey, [Option<Settled>; 2]),
    ) {
        let files = distinct(self.files(a).chain(self.files(b)).map(|parts| parts[0].file));
        for file in files {
            let is_quiet = |run| self.coverage(run, TestKey::new(file.0, 0)).is_quiet();
            let has_quiet = is_quiet(a) || is_quiet(b);
            self.compare_file(self.parts(a, file), self.parts(b, file), |test, both| {
                let key = TestKey { file, test };
                visit(
                    key,
                    if has_quiet { self.with_unnamed_pass([a, b], key, both) } else { both },
                );
            });
        }
    }

    fn compare_file(
        &self,
        before: &[Part],
        after: &[Part],
        mut visit: impl FnMut(TestId, [Option<Settled>; 2]),
    ) {
        let candidates = match (before, after) {
            ([only], []) => {
                return self.all_in(only).for_each(|(test, one)| visit(test, [Some(one), None]));
            }
            ([], [only]) => {
                return self.all_in(only).for_each(|(test, one)| visit(test, [None, Some(one)]));
            }
            ([one], [other])
                if let Some((one_set, other_set)) =
                    self.sets.get(&one.set).zip(self.sets.get(&other.set)) =>
            {
                let failed = one.failures.iter().chain(&other.failures).map(|failure| failure.test);
                distinct(failed.chain(one_set.differences(other_set)))
            }
            _ => return self.compare_shared_file([before, after], visit),
        };
        for test in candidates {
            visit(test, [self.among(before, test), self.among(after, test)]);
        }
    }

    fn compare_shared_file(
        &self,
        sides: [&[Part]; 2],
        mut visit: impl FnMut(TestId, [Option<Settled>; 2]),
    ) {
        let settled = sides.map(|parts| self.all_among(parts));
        let tests = distinct(settled.iter().flatten().map(|(test, _)| *test));
        let mut settled = settled.map(|side| side.into_iter().peekable());
        for test in tests {
            let both = [0, 1].map(|side| match settled[side].next_if(|(own, _)| *own == test) {
                Some((_, found)) => Some(found),
                None if self.file_tests.contains(&test) => self.among(sides[side], test),
                None => None,
            });
            visit(test, both);
        }
    }

    /// As `in_part` for each of its tests, without a search for any.
    fn all_in(&self, part: &Part) -> impl Iterator<Item = (TestId, Settled)> {
        let mut failures = part.failures.iter().peekable();
        let results = self.sets.get(&part.set).into_iter().flat_map(|set| set.results());
        results.map(move |(test, outcome, reason_id)| {
            let failure = failures.next_if(|failure| failure.test == test);
            let outcome = failure.map_or(outcome, |failure| failure.outcome);
            let cause = failure.map(|failure| failure.cause);
            (test, Settled { outcome, report_id: part.report_id, reason_id, cause })
        })
    }

    /// Those of the tests that ran in any of the runs.
    pub fn ever_run(&self, tests: &[TestKey]) -> Vec<TestKey> {
        let mut sets: HashMap<FileId, HashSet<SetId>> = HashMap::default();
        for part in self.runs.values().flat_map(|run| &run.parts) {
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
        self.parts(run, file).iter().any(|part| part.quiet_size.is_none())
    }

    /// Whether several reports of the run have results for the file.
    pub fn is_shared(&self, run: RunId, file: FileId) -> bool {
        self.parts(run, file).len() > 1
    }
}

fn settle(found: &[(Attempt, Settled)]) -> Option<Settled> {
    let records = Vec::from_iter(found.iter().map(|(attempt, one)| (*attempt, one.outcome)));
    let (outcome, index) = retries::settle(&records)?;
    Some(Settled { outcome, ..found[index].1 })
}

fn sets_of<'a>(parts: impl Iterator<Item = &'a Part>) -> HashSet<(FileId, SetId)> {
    parts.map(|part| (part.file, part.set)).collect()
}

fn test_ids(ids: &[i32]) -> Vec<TestId> {
    ids.iter().copied().map(TestId).collect()
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    // They mostly come in a few sorted stretches, which this sort merges.
    items.sort();
    items.dedup();
    items
}
