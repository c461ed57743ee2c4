//! Reads outcomes back from result sets and failure rows.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{
    Db, Result,
    sets::{self, ResultSet},
};
use crate::{
    model::{FileId, Outcome, RunId, SetId, TestId},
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

struct PartRow {
    run_id: i64,
    file_id: i32,
    set_id: i64,
    report_id: i64,
    retry_group: i64,
    position: i64,
}

struct Part {
    report_id: i64,
    attempt: Attempt,
    set: SetId,
}

/// The results of some runs, for all of their tests or a chosen few.
#[derive(Default)]
pub struct Outcomes {
    parts: HashMap<(RunId, FileId), Vec<Part>>,
    sets: HashMap<SetId, ResultSet>,
    /// By report and test.
    failures: HashMap<(i64, TestId), Outcome>,
    failed_tests: HashSet<(RunId, TestKey)>,
    /// Tests that stand for a whole file.
    file_tests: HashSet<TestId>,
}

impl Outcomes {
    pub async fn load(db: &mut Db, runs: &[RunId], tests: Option<&[TestKey]>) -> Result<Self> {
        let runs = distinct(runs.iter().map(|run| run.0));
        let files = tests.map(|tests| distinct(tests.iter().map(|key| key.file.0)));
        let tests = tests.map(|tests| distinct(tests.iter().map(|key| key.test.0)));
        let parts =
            sqlx::query_as!(PartRow,
            "SELECT f.run_id, f.file_id, f.set_id, f.report_id, report.retry_group, report.position
             FROM report_file f JOIN report ON report.id = f.report_id
             WHERE f.run_id = ANY ($1) AND ($2::integer[] IS NULL OR f.file_id = ANY ($2))
             ORDER BY report.key",
            &runs,
            files.as_deref(),
        );
        let parts = parts.fetch_all(&mut *db).await?;
        Self::of_parts(db, parts, &runs, tests.as_deref()).await
    }

    /// Each test only in the run beside it.
    pub async fn load_pairs(db: &mut Db, wanted: &[(RunId, TestKey)]) -> Result<Self> {
        let (runs, files): (Vec<i64>, Vec<i32>) =
            distinct(wanted.iter().map(|(run, key)| (run.0, key.file.0))).into_iter().unzip();
        let parts = sqlx::query_as!(
            PartRow,
            r#"SELECT f.run_id, f.file_id, f.set_id, f.report_id, report.retry_group, report.position
            FROM unnest($1::bigint[], $2::integer[]) wanted (run_id, file_id) JOIN report_file f USING (run_id, file_id)
            JOIN report ON report.id = f.report_id ORDER BY report.key"#,
            &runs,
            &files,
        );
        let parts = parts.fetch_all(&mut *db).await?;
        Self::of_parts(
            db,
            parts,
            &distinct(runs.into_iter()),
            Some(&distinct(wanted.iter().map(|(_, key)| key.test.0))),
        )
        .await
    }

    async fn of_parts(
        db: &mut Db,
        parts: Vec<PartRow>,
        runs: &[i64],
        tests: Option<&[i32]>,
    ) -> Result<Self> {
        let mut outcomes = Self::default();
        outcomes.sets = sets::load(db, &distinct(parts.iter().map(|row| row.set_id))).await?;
        let file_tests = sqlx::query_scalar!(
            "SELECT id FROM test WHERE file_id = ANY ($1) AND name_hash = 0",
            &distinct(parts.iter().map(|row| row.file_id)),
        );
        outcomes.file_tests =
            file_tests.fetch_all(&mut *db).await?.into_iter().map(TestId).collect();
        for row in parts {
            let attempt = Attempt { group: row.retry_group, position: row.position };
            let part = Part { report_id: row.report_id, attempt, set: row.set_id.into() };
            outcomes.parts.entry((row.run_id.into(), row.file_id.into())).or_default().push(part);
        }
        let failures = sqlx::query!(
            r#"SELECT run_id, report_id, file_id, test_id, outcome AS "outcome: Outcome" FROM failure
               WHERE run_id = ANY ($1) AND ($2::integer[] IS NULL OR test_id IN (SELECT unnest($2)))"#,
            runs,
            tests,
        );
        for row in failures.fetch_all(db).await? {
            outcomes.failures.insert((row.report_id, row.test_id.into()), row.outcome);
            outcomes
                .failed_tests
                .insert((row.run_id.into(), TestKey::new(row.file_id, row.test_id)));
        }
        Ok(outcomes)
    }

    /// `None`: the run has no result for the test.
    pub fn get(&self, run: RunId, key: TestKey) -> Option<Settled> {
        let parts = self.parts.get(&(run, key.file))?;
        if let [only] = parts.as_slice() {
            return self.in_part(only, key.test);
        }
        let found: Vec<(Attempt, Settled)> = parts
            .iter()
            .filter_map(|part| Some((part.attempt, self.in_part(part, key.test)?)))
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
        let set = self.sets.get(&part.set)?;
        // No report says that a file was imported; that its tests ran does.
        let imported = || {
            (self.file_tests.contains(&test) && !set.ran.is_empty())
                .then_some((Outcome::Passed, None))
        };
        let (outcome, reason_id) = set.outcome(test).or_else(imported)?;
        let outcome = self.failures.get(&(part.report_id, test)).copied().unwrap_or(outcome);
        Some(Settled { outcome, report_id: part.report_id, reason_id })
    }

    /// Every test that a report of the run names.
    pub fn tests(&self, run: RunId) -> impl Iterator<Item = TestKey> {
        self.parts.iter().filter(move |((of, _), _)| *of == run).flat_map(|(&(_, file), parts)| {
            let named =
                parts.iter().filter_map(|part| self.sets.get(&part.set)).flat_map(ResultSet::tests);
            let tests = if parts.len() == 1 { named.collect() } else { distinct(named) };
            tests.into_iter().map(move |test| TestKey { file, test })
        })
    }

    /// The tests that failed in any report of the run, whatever came of it.
    pub fn tests_with_failures(&self, run: RunId) -> impl Iterator<Item = TestKey> {
        self.failed_tests.iter().filter(move |(of, _)| *of == run).map(|(_, key)| *key)
    }

    /// All but the tests that passed, or were skipped, in a file that gave the same in both runs.
    pub fn tests_that_may_differ(&self, a: RunId, b: RunId) -> Vec<TestKey> {
        let sets_of =
            |run, file| self.parts.get(&(run, file)).into_iter().flatten().map(|part| part.set);
        let files = distinct(
            self.parts.keys().filter(|(run, _)| [a, b].contains(run)).map(|(_, file)| *file),
        );
        let changed = files
            .into_iter()
            .filter(|&file| !sets_of(a, file).eq(sets_of(b, file)) || self.is_shared(a, file));
        let named = changed.flat_map(|file| {
            let sets =
                sets_of(a, file).chain(sets_of(b, file)).filter_map(|set| self.sets.get(&set));
            sets.flat_map(ResultSet::tests).map(move |test| TestKey { file, test })
        });
        distinct(named.chain(self.tests_with_failures(a)).chain(self.tests_with_failures(b)))
    }

    /// Those of the tests that ran in any of the runs.
    pub fn ever_run(&self, tests: &[TestKey]) -> Vec<TestKey> {
        let mut sets: HashMap<FileId, BTreeSet<SetId>> = HashMap::default();
        for ((_, file), parts) in &self.parts {
            sets.entry(*file).or_default().extend(parts.iter().map(|part| part.set));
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
        self.parts.contains_key(&(run, file))
    }

    /// Whether several reports of the run have results for the file.
    pub fn is_shared(&self, run: RunId, file: FileId) -> bool {
        self.parts.get(&(run, file)).is_some_and(|parts| parts.len() > 1)
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
