//! Which sets a run is made of, and which of their tests failed.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};

use crate::{
    model::{CauseId, FileId, Outcome, RunId, SetId, TestId},
    store::{Db, Result, caches::Question},
    triage::retries::Attempt,
};

const RUNS_PER_QUERY: usize = 200;

/// One file's results in one report.
pub struct Part {
    pub file: FileId,
    pub report_id: i64,
    pub attempt: Attempt,
    pub set: SetId,
    /// How many of the file's tests ran, where the report does not name its passes.
    pub quiet_size: Option<i32>,
    /// In the order of their tests' ids.
    pub failures: Box<[Failure]>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub test: TestId,
    /// Failed or flaky.
    pub outcome: Outcome,
    pub cause: CauseId,
}

impl Part {
    pub fn failure_of(&self, test: TestId) -> Option<&Failure> {
        let index = self.failures.binary_search_by_key(&test, |failure| failure.test).ok()?;
        Some(&self.failures[index])
    }
}

pub struct RunIndex {
    /// By file, and then by the keys of the reports.
    pub parts: Vec<Part>,
    pub is_complete: bool,
    /// How many tests ran under runners that name neither their passes nor their suites.
    pub nameless_size: i32,
}

impl RunIndex {
    pub fn of_file(&self, file: FileId) -> &[Part] {
        let rest = &self.parts[self.parts.partition_point(|part| part.file < file)..];
        &rest[..rest.iter().take_while(|part| part.file == file).count()]
    }

    pub fn files(&self) -> impl Iterator<Item = &[Part]> {
        self.parts.chunk_by(|a, b| a.file == b.file)
    }

    /// Over all shards, where each counts with its largest try.
    pub fn quiet_size(&self, file: FileId) -> Option<i32> {
        sum_of_shards(
            self.of_file(file).iter().filter_map(|part| Some((part.attempt, part.quiet_size?))),
        )
    }

    fn bytes(&self) -> usize {
        self.parts.iter().map(|part| size_of::<Part>() + size_of_val(&*part.failures)).sum()
    }
}

fn sum_of_shards(sizes: impl Iterator<Item = (Attempt, i32)>) -> Option<i32> {
    let mut largest: BTreeMap<i64, i32> = BTreeMap::new();
    for (attempt, size) in sizes {
        let of_shard = largest.entry(attempt.group).or_default();
        *of_shard = size.max(*of_shard);
    }
    largest.into_values().reduce(i32::saturating_add)
}

#[derive(Hash)]
struct RunRevision {
    run: i64,
    revision: i32,
}

impl Question for RunRevision {
    type Answer = RunIndex;
}

pub async fn load(
    db: &mut Db,
    runs: impl IntoIterator<Item = RunId>,
) -> Result<HashMap<RunId, Arc<RunIndex>>> {
    let ids: HashSet<i64> = runs.into_iter().map(|run| run.0).collect();
    let revisions = sqlx::query_as!(
        RunRevision,
        "SELECT id AS run, revision FROM run WHERE id = ANY ($1)",
        &Vec::from_iter(ids)
    )
    .fetch_all(&mut *db)
    .await?;

    let caches = db.caches();
    let mut found = HashMap::default();
    let mut missing = Vec::new();
    for question in revisions {
        if let Some(index) = caches.rows.get(&question) {
            found.insert(RunId(question.run), index);
        } else {
            missing.push(question.run);
        }
    }
    for batch in missing.chunks(RUNS_PER_QUERY) {
        let rows = read(db, batch).await?;
        for row in rows {
            let question = RunRevision { run: row.id, revision: row.revision };
            let is_committed = row.is_committed;
            let index = Arc::new(row.into_index());
            if is_committed {
                caches.rows.insert(&question, Arc::clone(&index), index.bytes());
            }
            found.insert(RunId(question.run), index);
        }
    }
    Ok(found)
}

/// A run's rows of three tables, each as four arrays that go side by side.
struct StoredRun {
    id: i64,
    revision: i32,
    is_committed: bool,
    complete: bool,

    reports: Option<Vec<i64>>,
    groups: Option<Vec<i64>>,
    positions: Option<Vec<i64>>,
    nameless_sizes: Option<Vec<i32>>,

    files: Option<Vec<i32>>,
    part_reports: Option<Vec<i64>>,
    sets: Option<Vec<i64>>,
    /// Negative for a report that names its passes.
    quiet_sizes: Option<Vec<i32>>,

    failed_files: Option<Vec<i32>>,
    failed_reports: Option<Vec<i64>>,
    /// The id of a flaky test is negated.
    failed_tests: Option<Vec<i32>>,
    causes: Option<Vec<i64>>,
}

async fn read(db: &mut Db, runs: &[i64]) -> Result<Vec<StoredRun>> {
    sqlx::query_as!(
        StoredRun,
        r#"SELECT id, revision, complete, is_committed(run.xmin) AS "is_committed!", r.*, p.*, f.*
           FROM run, LATERAL (
               SELECT array_agg(id ORDER BY key) AS reports,
                      array_agg(retry_group ORDER BY key) AS groups,
                      array_agg(position ORDER BY key) AS positions,
                      array_agg(nameless_size ORDER BY key) AS nameless_sizes
               FROM report WHERE run_id = run.id
           ) r, LATERAL (
               SELECT array_agg(file_id) AS files, array_agg(report_id) AS part_reports,
                      array_agg(set_id) AS sets, array_agg(coalesce(quiet_size, -1)) AS quiet_sizes
               FROM report_file WHERE run_id = run.id
           ) p, LATERAL (
               SELECT array_agg(file_id) AS failed_files, array_agg(report_id) AS failed_reports,
                      array_agg(CASE outcome WHEN 'flaky' THEN -test_id ELSE test_id END)
                          AS failed_tests,
                      array_agg(cause_id) AS causes
               FROM failure WHERE run_id = run.id
           ) f
           WHERE id = ANY ($1)"#,
        runs
    )
    .fetch_all(db)
    .await
}

struct Report {
    /// In the order of the reports' keys.
    rank: usize,
    attempt: Attempt,
}

impl StoredRun {
    fn into_index(self) -> RunIndex {
        let mut failures: HashMap<(i32, i64), Vec<Failure>> = HashMap::default();
        let rows = zip(self.failed_files, self.failed_reports, self.failed_tests, self.causes);
        for (file, report, test, cause) in rows {
            let outcome = if test < 0 { Outcome::Flaky } else { Outcome::Failed };
            let failure = Failure { test: TestId(test.abs()), outcome, cause: cause.into() };
            failures.entry((file, report)).or_default().push(failure);
        }

        let mut reports: HashMap<i64, Report> = HashMap::default();
        let mut nameless = Vec::new();
        let rows = zip(self.reports, self.groups, self.positions, self.nameless_sizes);
        for (id, group, position, nameless_size) in rows {
            let attempt = Attempt { group, position };
            nameless.push((attempt, nameless_size));
            reports.insert(id, Report { rank: reports.len(), attempt });
        }

        let mut parts = Vec::with_capacity(self.files.as_ref().map_or(0, Vec::len));
        for (file, report_id, set, size) in
            zip(self.files, self.part_reports, self.sets, self.quiet_sizes)
        {
            let Some(report) = reports.get(&report_id) else { continue };
            let mut own_failures = failures.remove(&(file, report_id)).unwrap_or_default();
            own_failures.sort_unstable();
            parts.push(Part {
                file: file.into(),
                report_id,
                attempt: report.attempt,
                set: set.into(),
                quiet_size: (size >= 0).then_some(size),
                failures: own_failures.into(),
            });
        }
        parts.sort_unstable_by_key(|part| (part.file, reports[&part.report_id].rank));
        let nameless_size = sum_of_shards(nameless.into_iter()).unwrap_or(0);
        RunIndex { parts, is_complete: self.complete, nameless_size }
    }
}

/// An aggregate of no rows is null.
fn zip<A, B, C, D>(
    a: Option<Vec<A>>,
    b: Option<Vec<B>>,
    c: Option<Vec<C>>,
    d: Option<Vec<D>>,
) -> impl Iterator<Item = (A, B, C, D)> {
    let left = a.unwrap_or_default().into_iter().zip(b.unwrap_or_default());
    let right = c.unwrap_or_default().into_iter().zip(d.unwrap_or_default());
    left.zip(right).map(|((a, b), (c, d))| (a, b, c, d))
}
