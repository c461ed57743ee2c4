//! Takes reports out of their runs, and mends what is derived from those runs.

use std::{collections::BTreeSet, sync::Arc};

use super::reports::{self, NewReport};
use crate::{
    model::{
        Counts, JobId, Lane, NewRun, Outcome, QuietSizes, Report, Results, RunId, TestResult, Took,
    },
    recognize::errors,
    store::{
        Db, Result,
        ci::environments,
        failures::streaks,
        results::{
            lanes,
            runs::RunSummary,
            sets, settling, tests,
            times::{Times, TimesFilter},
        },
    },
    triage::retries::Attempt,
};

/// All of it happens in one transaction, which ends with [`Mover::finish`].
#[derive(Default)]
pub struct Mover {
    runs: BTreeSet<RunId>,
    files: BTreeSet<i32>,
}

impl Mover {
    /// Notes that the run may have lost something.
    pub fn touch(&mut self, run: RunId) {
        self.runs.insert(run);
    }

    pub async fn move_report(
        &mut self,
        db: &mut Db,
        report: i64,
        lane: &Lane,
        run: &NewRun,
    ) -> Result<()> {
        // Read back whole, since in another project its tests have other ids.
        let whole = load(db, report).await?;
        self.remove_report(db, report).await?;
        let saved = reports::save(db, lane, run, &[whole]).await?;
        self.touch(saved.run);
        sqlx::query!(
            "UPDATE run SET commit_sha = $2, committed_at = $3 WHERE id = $1",
            saved.run.0,
            run.commit,
            run.committed_at
        )
        .execute(db)
        .await
        .map(drop)
    }

    async fn remove_report(&mut self, db: &mut Db, report: i64) -> Result<()> {
        let run = sqlx::query_scalar!("SELECT run_id FROM report WHERE id = $1", report)
            .fetch_one(&mut *db)
            .await?;
        lock_project_of(db, run.into()).await?;
        let files = sqlx::query_scalar!(
            "WITH failures AS (DELETE FROM failure WHERE run_id = $1 AND report_id = $2),
                  others AS (UPDATE failure SET verdict = outcome WHERE run_id = $1 AND report_id <> $2),
                  itself AS (DELETE FROM report WHERE id = $2)
             DELETE FROM report_file WHERE run_id = $1 AND report_id = $2 RETURNING file_id",
            run,
            report,
        );
        self.files.extend(files.fetch_all(&mut *db).await?);
        // Until the lane is rebuilt, none of its open failures may point at the rows that are gone.
        sqlx::query!(
            "DELETE FROM open_failure WHERE lane_id = (SELECT lane_id FROM run WHERE id = $1)",
            run
        )
        .execute(&mut *db)
        .await?;
        self.touch(run.into());
        settling::settle(db, run.into()).await.map(drop)
    }

    /// Drops the runs and lanes that are now empty, and works the others out again.
    pub async fn finish(self, db: &mut Db) -> Result<()> {
        let mut touched_lanes = BTreeSet::new();
        for run in self.runs {
            let Some(lane) = lock_project_of(db, run).await? else { continue };
            touched_lanes.insert(lane);
            let emptied = sqlx::query!(
                "DELETE FROM run WHERE id = $1 AND NOT EXISTS (SELECT FROM report WHERE run_id = $1)
                   AND NOT EXISTS (SELECT FROM job WHERE lost_run_id = $1)",
                run.0
            );
            if emptied.execute(&mut *db).await?.rows_affected() == 0 {
                settling::settle(db, run).await?;
            }
        }
        for lane in touched_lanes {
            streaks::rebuild(db, lane.into()).await?;
            lanes::remove_if_empty(db, lane.into()).await?;
        }
        if self.files.is_empty() {
            Ok(())
        } else {
            sets::remove_unused(db, &Vec::from_iter(self.files)).await
        }
    }
}

/// Takes back what an earlier reading of the job stored under this key.
pub async fn remove_of_job(db: &mut Db, job: JobId, key: &str) -> Result<()> {
    let stored =
        sqlx::query_scalar!("SELECT id FROM report WHERE job_id = $1 AND key = $2", job.0, key);
    let mut mover = Mover::default();
    for report in stored.fetch_all(&mut *db).await? {
        mover.remove_report(db, report).await?;
    }
    mover.finish(db).await
}

/// Leaves things as if the run had never been stored. Must be called in a transaction.
pub async fn delete_run(db: &mut Db, run: &RunSummary) -> Result<()> {
    lanes::lock_project(db, &run.project).await?;
    let files = sqlx::query_scalar!(
        "WITH failures AS (DELETE FROM failure WHERE run_id = $1),
              itself AS (DELETE FROM run WHERE id = $1)
         DELETE FROM report_file WHERE run_id = $1 RETURNING file_id",
        run.id.0
    );
    let files = files.fetch_all(&mut *db).await?;
    streaks::rebuild(db, run.lane_id).await?;
    lanes::remove_if_empty(db, run.lane_id).await?;
    sets::remove_unused(db, &files).await
}

/// Returns the run's lane, unless the run is gone.
async fn lock_project_of(db: &mut Db, run: RunId) -> Result<Option<i32>> {
    let row = sqlx::query!(
        "SELECT lane.id, project.name FROM run JOIN lane ON lane.id = run.lane_id
         JOIN project ON project.id = lane.project_id WHERE run.id = $1",
        run.0
    );
    let Some(row) = row.fetch_optional(&mut *db).await? else { return Ok(None) };
    lanes::lock_project(db, &row.name).await?;
    Ok(Some(row.id))
}

async fn load(db: &mut Db, id: i64) -> Result<NewReport> {
    let stored = sqlx::query!(
        "SELECT run_id, key, job_id, name, format, truncated, retry_group, position, unnamed,
             mismatch, nameless_size, environment_id
         FROM report WHERE id = $1",
        id
    );
    let stored = stored.fetch_one(&mut *db).await?;
    let results = sqlx::query!(
        r#"SELECT file AS "file!", test AS "test!", outcome AS "outcome!: Outcome",
                  coalesce(message, reason) AS message, trace
           FROM result WHERE run_id = $1 AND report_id = $2"#,
        stored.run_id,
        id,
    );
    let quiet_suites = sqlx::query!(
        r#"SELECT path, quiet_size AS "size!" FROM report_file JOIN test_file ON id = file_id
           WHERE run_id = $1 AND report_id = $2 AND quiet_size IS NOT NULL"#,
        stored.run_id,
        id,
    );
    let suites =
        quiet_suites.fetch_all(&mut *db).await?.into_iter().map(|row| (row.path, row.size));
    let environment = environments::get(db, stored.environment_id).await?.into_values().next();
    let mut report = Report {
        environment: environment.unwrap_or_default(),
        mismatch: stored.mismatch,
        quiet: QuietSizes { suites: suites.collect(), nameless: stored.nameless_size },
        format: stored.format.into(),
        truncated: stored.truncated,
        unnamed: Counts::from_slice(&stored.unnamed.unwrap_or_default()),
        ..Report::default()
    };
    for row in results.fetch_all(&mut *db).await? {
        // An earlier release may have stored a wrapper's message.
        let trace = row.trace.as_deref().unwrap_or_default();
        let unwrapped = |message: String| match row.outcome.had_failure() {
            true => Arc::from(errors::innermost(&message, trace)),
            false => Arc::from(message),
        };
        let result = TestResult {
            outcome: row.outcome,
            message: row.message.map(unwrapped),
            trace: row.trace.map(Into::into),
            took: None,
        };
        report.results.record(&row.file, row.test, result);
    }
    restore_times(db, stored.run_id.into(), id, &mut report.results).await?;
    let attempt = Attempt { group: stored.retry_group, position: stored.position };
    Ok(NewReport {
        key: stored.key,
        name: stored.name,
        job_id: stored.job_id.map(JobId),
        attempt,
        report,
    })
}

/// The quick tests share what is left of their file's total, so that it is stored as it was.
async fn restore_times(db: &mut Db, run: RunId, report: i64, results: &mut Results) -> Result<()> {
    let times = Times::load(db, &[run], TimesFilter::default()).await?;
    let parts = times.files(run).flat_map(|(_, parts)| parts);
    let parts = Vec::from_iter(parts.filter(|part| part.report_id == report));
    let listed = parts.iter().flat_map(|part| &part.tests).map(|(id, _)| *id);
    let names = tests::names(db, &Vec::from_iter(listed)).await?;
    for part in parts {
        let named = || part.tests.iter().filter_map(|(id, took)| Some((names.get(id)?, *took)));
        for (test, took) in named() {
            results.get_mut(test).into_iter().for_each(|result| result.took = Some(took));
        }
        let file = named().next().and_then(|(test, _)| results.files.get_mut(&test.file));
        let Some(file) = file.filter(|_| part.is_whole) else { continue };
        let quick = file.values_mut().filter(|one| one.outcome.ran() && one.took.is_none());
        let quick = Vec::from_iter(quick);
        let left = part.total.beyond(named().map(|(_, took)| took).sum());
        let share = Took::from_millis(left.millis() / quick.len().max(1) as u32);
        quick.into_iter().for_each(|result| result.took = Some(share));
    }
    Ok(())
}
