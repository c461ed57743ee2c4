//! Which sets a run is made of, and which of their tests failed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    model::{FileId, Outcome, RunId, SetId, TestId},
    store::{Db, Result, caches::Question},
    triage::retries::Attempt,
};

/// One file's results in one report.
pub struct Part {
    pub file: FileId,
    pub report_id: i64,
    pub attempt: Attempt,
    pub set: SetId,
    /// Sorted; each is failed or flaky.
    pub failures: Box<[(TestId, Outcome)]>,
}

/// By file, and then by the keys of the reports.
pub struct RunIndex(pub Vec<Part>);

impl RunIndex {
    pub fn of_file(&self, file: FileId) -> &[Part] {
        let rest = &self.0[self.0.partition_point(|part| part.file < file)..];
        &rest[..rest.iter().take_while(|part| part.file == file).count()]
    }

    pub fn files(&self) -> impl Iterator<Item = &[Part]> {
        self.0.chunk_by(|a, b| a.file == b.file)
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|part| size_of::<Part>() + size_of_val(&*part.failures)).sum()
    }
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
    let ids: Vec<i64> = HashSet::from_iter(runs.into_iter().map(|run| run.0)).into_iter().collect();
    let caches = db.caches();
    let mut found = HashMap::default();
    let mut missing = Vec::new();
    for run in sqlx::query!("SELECT id, revision FROM run WHERE id = ANY ($1)", &ids)
        .fetch_all(&mut *db)
        .await?
    {
        match caches.rows.get(&RunRevision { run: run.id, revision: run.revision }) {
            Some(index) => drop(found.insert(run.id.into(), index)),
            None => missing.push(run.id),
        }
    }
    for batch in missing.chunks(200) {
        let rows = sqlx::query!(
            r#"SELECT id, revision, is_committed(run.xmin) AS "is_committed!", r.*, p.*, f.* FROM run,
            LATERAL (SELECT array_agg(id ORDER BY key) AS reports, array_agg(retry_group ORDER BY key) AS groups,
                array_agg(position ORDER BY key) AS positions FROM report WHERE run_id = run.id) r,
            LATERAL (SELECT array_agg(file_id) AS files, array_agg(report_id) AS part_reports, array_agg(set_id) AS sets
                FROM report_file WHERE run_id = run.id) p,
            LATERAL (SELECT array_agg(file_id) AS failed_files, array_agg(report_id) AS failed_reports,
                array_agg(CASE outcome WHEN 'flaky' THEN -test_id ELSE test_id END) AS failed_tests FROM failure WHERE run_id = run.id) f
            WHERE id = ANY ($1)"#,
            batch
        );
        for row in rows.fetch_all(&mut *db).await? {
            let mut failures: HashMap<(i32, i64), Vec<(TestId, Outcome)>> = HashMap::default();
            for (file, report, test) in
                zipped(row.failed_files, row.failed_reports, row.failed_tests)
            {
                failures.entry((file, report)).or_default().push((
                    TestId(test.abs()),
                    if test < 0 { Outcome::Flaky } else { Outcome::Failed },
                ));
            }
            let reports: HashMap<i64, _> = zipped(row.reports, row.groups, row.positions)
                .enumerate()
                .map(|(place, (id, group, position))| (id, (place, Attempt { group, position })))
                .collect();
            let parts = zipped(row.files, row.part_reports, row.sets).filter_map(
                |(file, report_id, set)| {
                    let mut own = failures.remove(&(file, report_id)).unwrap_or_default();
                    own.sort_unstable();
                    Some(Part {
                        file: file.into(),
                        report_id,
                        attempt: reports.get(&report_id)?.1,
                        set: set.into(),
                        failures: own.into(),
                    })
                },
            );
            let mut index = RunIndex(parts.collect());
            index.0.sort_unstable_by_key(|part| (part.file, reports[&part.report_id].0));
            let index = Arc::new(index);
            if row.is_committed {
                let question = RunRevision { run: row.id, revision: row.revision };
                caches.rows.insert(&question, Arc::clone(&index), index.bytes());
            }
            found.insert(row.id.into(), index);
        }
    }
    Ok(found)
}

fn zipped<A, B, C>(
    a: Option<Vec<A>>,
    b: Option<Vec<B>>,
    c: Option<Vec<C>>,
) -> impl Iterator<Item = (A, B, C)> {
    a.into_iter()
        .flatten()
        .zip(b.into_iter().flatten())
        .zip(c.into_iter().flatten())
        .map(|((a, b), c)| (a, b, c))
}
