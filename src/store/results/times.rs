//! Tests' times. Each report keeps a total for each file, and the times of the file's slow tests.
//! Those are few, and hold most of the time.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{
    names::TestIds,
    outcomes::{Outcomes, TestKey},
};
use crate::{
    model::{FileId, FileResults, JobId, RunId, TestId, Timing, Took},
    store::{Db, Result},
};

/// A file keeps so many tests even if they are quick. That costs less than its row does anyway.
const LEAST_TESTS_KEPT: usize = 16;

/// What is to be stored of one file's times in one report.
pub(in crate::store) struct Kept<'a> {
    pub total: Took,
    pub is_whole: bool,
    pub tests: Vec<(&'a str, Took)>,
}

impl<'a> Kept<'a> {
    /// `None` if no test that ran has a time.
    pub fn of(results: &'a FileResults) -> Option<Self> {
        let mut tests = Vec::new();
        let mut is_whole = true;
        for (name, result) in results.iter().filter(|(_, result)| result.outcome.ran()) {
            match result.took {
                Some(took) => tests.push((&**name, took)),
                None => is_whole = false,
            }
        }
        if tests.is_empty() {
            return None;
        }
        let total = tests.iter().map(|(_, took)| *took).sum();
        let is_slow = |(_, took): &(&str, Took)| *took >= Timing::QUICK.took;
        if tests.iter().filter(|test| is_slow(test)).count() >= LEAST_TESTS_KEPT {
            tests.retain(is_slow);
        } else if tests.len() > LEAST_TESTS_KEPT {
            tests.select_nth_unstable_by_key(LEAST_TESTS_KEPT, |&(name, took)| {
                (Reverse(took), name)
            });
            tests.truncate(LEAST_TESTS_KEPT);
        }
        tests.shrink_to_fit();
        Some(Self { total, is_whole, tests })
    }

    pub fn packed(&self, file: FileId, ids: &TestIds) -> Result<Vec<u8>> {
        let with_id = |&(name, took): &(&str, Took)| Ok((ids.get(file, name)?, took));
        pack(self.tests.iter().map(with_id).collect::<Result<_>>()?)
    }
}

fn pack(mut tests: Vec<(TestId, Took)>) -> Result<Vec<u8>> {
    tests.sort_unstable();
    let mut bytes = Vec::new();
    let mut previous = 0;
    for (TestId(id), took) in tests {
        leb128::write::unsigned(&mut bytes, id.abs_diff(previous).into())?;
        leb128::write::unsigned(&mut bytes, took.millis().into())?;
        previous = id;
    }
    Ok(bytes)
}

fn unpack(mut bytes: &[u8]) -> Vec<(TestId, Took)> {
    let mut next_number = || u32::try_from(leb128::read::unsigned(&mut bytes).ok()?).ok();
    let mut id = 0_i32;
    let next_test = || {
        id = id.checked_add_unsigned(next_number()?)?;
        Some((TestId(id), Took::from_millis(next_number()?)))
    };
    std::iter::from_fn(next_test).collect()
}

/// One file's times in one report.
pub struct FileTimes {
    pub report_id: i64,
    pub total: Took,
    /// A test that ran and is not listed was quick.
    pub is_whole: bool,
    /// In the order of their ids.
    pub tests: Vec<(TestId, Took)>,
}

impl FileTimes {
    fn of(&self, test: TestId) -> Option<Took> {
        let place = self.tests.binary_search_by_key(&test, |(id, _)| *id).ok()?;
        Some(self.tests[place].1)
    }
}

/// Which of some runs' times to read.
#[derive(Clone, Copy, Default)]
pub struct TimesFilter {
    pub file: Option<FileId>,
    pub job: Option<JobId>,
}

/// The times of some runs.
pub struct Times {
    runs: HashMap<RunId, HashMap<FileId, Vec<FileTimes>>>,
}

impl Times {
    pub async fn load(db: &mut Db, runs: &[RunId], filter: TimesFilter) -> Result<Self> {
        let rows = sqlx::query!(
            r#"SELECT run_id, file_id, report_id, total_millis AS "total_millis!", slow_tests AS "slow_tests!",
                is_timed_whole AS "is_timed_whole!"
            FROM unnest($1::bigint[]) wanted (id)
            CROSS JOIN LATERAL (
                -- A range, so that the index serves it with and without a file.
                SELECT * FROM report_file WHERE run_id = wanted.id
                    AND file_id BETWEEN coalesce($2, 0) AND coalesce($2, 2147483647) OFFSET 0
            ) part
            WHERE total_millis IS NOT NULL
                AND ($3::bigint IS NULL OR report_id IN (SELECT id FROM report WHERE job_id = $3))"#,
            runs as &[RunId],
            filter.file.map(|file| file.0),
            filter.job.map(|job| job.0),
        );
        let mut times = Self { runs: HashMap::default() };
        for row in rows.fetch_all(db).await? {
            let files = times.runs.entry(row.run_id.into()).or_default();
            files.entry(row.file_id.into()).or_default().push(FileTimes {
                report_id: row.report_id,
                total: Took::from_millis(row.total_millis.try_into().unwrap_or(u32::MAX)),
                is_whole: row.is_timed_whole,
                tests: unpack(&row.slow_tests),
            });
        }
        Ok(times)
    }

    pub fn has_run(&self, run: RunId) -> bool {
        self.runs.contains_key(&run)
    }

    pub fn files(&self, run: RunId) -> impl Iterator<Item = (FileId, &[FileTimes])> {
        let files = self.runs.get(&run).into_iter().flatten();
        files.map(|(file, parts)| (*file, parts.as_slice()))
    }

    pub fn of_file(&self, run: RunId, file: FileId) -> &[FileTimes] {
        self.runs.get(&run).and_then(|files| files.get(&file)).map_or(&[], Vec::as_slice)
    }

    /// The tests whose own times the run keeps. One that is in several reports comes once for each.
    pub fn listed(&self, run: RunId) -> impl Iterator<Item = (TestKey, Took)> {
        self.files(run).flat_map(|(file, parts)| {
            let tests = parts.iter().flat_map(|part| &part.tests);
            tests.map(move |&(test, took)| (TestKey { file, test }, took))
        })
    }

    /// Of several tries, the longest.
    pub fn exact(&self, run: RunId, key: TestKey) -> Option<Took> {
        self.listed_in(run, key).map(|(_, took)| took)
    }

    /// As `exact`, with the report that has the time.
    pub fn listed_in(&self, run: RunId, key: TestKey) -> Option<(i64, Took)> {
        let parts = self.of_file(run, key.file).iter();
        parts
            .filter_map(|part| Some((part.report_id, part.of(key.test)?)))
            .max_by_key(|(_, took)| *took)
    }

    /// For a test that is known to have run in that report.
    pub fn in_report(&self, run: RunId, key: TestKey, report_id: i64) -> Option<Timing> {
        let was_timed = |part: &FileTimes| part.report_id == report_id && part.is_whole;
        let quick = || self.of_file(run, key.file).iter().any(was_timed).then_some(Timing::QUICK);
        self.exact(run, key).map(Timing::exactly).or_else(quick)
    }

    /// `None` if the test did not run, or if its report has no time for it.
    pub fn of_result(&self, outcomes: &Outcomes, run: RunId, key: TestKey) -> Option<Timing> {
        let result = outcomes.get(run, key).filter(|result| result.outcome.ran())?;
        self.in_report(run, key, result.report_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Outcome, TestResult};

    fn kept(results: impl IntoIterator<Item = (Outcome, Option<u32>)>) -> (Vec<u32>, bool) {
        let named = results.into_iter().enumerate().map(|(index, (outcome, millis))| {
            let result = TestResult::bare(outcome).taking(millis.map(Took::from_millis));
            (index.to_string().into(), result)
        });
        let results = FileResults::from_iter(named);
        let kept = Kept::of(&results).unwrap();
        let mut millis = Vec::from_iter(kept.tests.iter().map(|(_, took)| took.millis()));
        millis.sort_unstable();
        (millis, kept.is_whole)
    }

    #[test]
    fn a_file_keeps_its_slow_tests_and_at_least_its_slowest_few() {
        let passes = |count| (0..count).map(|millis| (Outcome::Passed, Some(millis)));
        assert_eq!(kept(passes(600)), (Vec::from_iter(500..600), true));
        assert_eq!(kept(passes(505)), (Vec::from_iter(489..505), true));
        let odd = [(Outcome::Skipped, Some(900)), (Outcome::Failed, None)];
        assert_eq!(kept(passes(2).chain(odd)), (vec![0, 1], false));
    }

    #[test]
    fn times_come_back_as_they_were_packed() {
        let tests = [(i32::MAX, 0), (7, 172_800_000), (9, 500)];
        let mut tests =
            Vec::from(tests.map(|(id, millis)| (TestId(id), Took::from_millis(millis))));
        let bytes = pack(tests.clone()).unwrap();
        tests.sort_unstable();
        assert_eq!(unpack(&bytes), tests);
    }
}
