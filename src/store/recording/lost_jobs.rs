//! Jobs that left no report. One belongs to the runs of its other shards and attempts. Only where
//! none of those has a report either does it get a run of its own.

use super::moves::Mover;
use crate::{
    model::{JobId, Lane, LaneId, NewRun, RunId},
    store::{
        Db, Result,
        ci::job_places::OUTCOME_FORMAT,
        failures::streaks,
        results::{lanes, settling},
    },
};

struct RunInLane {
    id: RunId,
    lane_id: LaneId,
}

/// Without `run`, the job is not worth a run of its own. Must be called in a transaction.
pub async fn save(db: &mut Db, job: JobId, lane: &Lane, run: Option<&NewRun>) -> Result<()> {
    let project = lanes::lock_project(db, &lane.project).await?;
    let mut joined_runs = runs_of_series(db, job).await?;
    let mut own_run = None;
    if joined_runs.is_empty()
        && let Some(run) = run
    {
        let lane_id = lanes::find_or_create(db, project, lane).await?;
        let id = settling::find_or_create(db, lane_id, run).await?.id;
        joined_runs.push(RunInLane { id, lane_id });
        own_run = Some(id);
    }
    let former_run = replace_own_run(db, job, own_run).await?;
    for run in joined_runs {
        let outcomes = settling::settle(db, run.id).await?;
        streaks::update(db, run.lane_id, run.id, &outcomes).await?;
    }
    let mut mover = Mover::default();
    if let Some(former_run) = former_run.filter(|&run| Some(run) != own_run) {
        mover.touch(former_run);
    }
    mover.finish(db).await
}

/// The runs that hold a report of any shard or attempt of the job.
async fn runs_of_series(db: &mut Db, job: JobId) -> Result<Vec<RunInLane>> {
    sqlx::query_as!(
        RunInLane,
        "SELECT DISTINCT run.id, run.lane_id FROM job
         JOIN job fellow USING (pipeline_id, series)
         JOIN report ON report.job_id = fellow.id AND report.format <> $2
         JOIN run ON run.id = report.run_id
         WHERE job.id = $1",
        job.0,
        OUTCOME_FORMAT,
    )
    .fetch_all(db)
    .await
}

/// Returns the run that stood for the job's loss before.
async fn replace_own_run(db: &mut Db, job: JobId, run: Option<RunId>) -> Result<Option<RunId>> {
    let former = sqlx::query_scalar!(
        "UPDATE job SET lost_run_id = $2 FROM job before
         WHERE job.id = $1 AND before.id = $1 RETURNING before.lost_run_id",
        job.0,
        run.map(|run| run.0),
    );
    Ok(former.fetch_one(db).await?.map(RunId))
}

/// The job has left a report, so its lost shards and attempts need no run of their own.
pub async fn drop_runs_of_series(db: &mut Db, job: JobId) -> Result<()> {
    let abandoned = sqlx::query_scalar!(
        r#"WITH lost AS (
               SELECT fellow.id, fellow.lost_run_id FROM job JOIN job fellow USING (pipeline_id, series)
               WHERE job.id = $1 AND fellow.lost_run_id IS NOT NULL
           ), freed AS (
               UPDATE job SET lost_run_id = NULL WHERE id IN (SELECT id FROM lost)
           )
           SELECT DISTINCT lost_run_id AS "run!: RunId" FROM lost
           WHERE lost_run_id NOT IN (SELECT run_id FROM report WHERE job_id = $1)"#,
        job.0
    );
    let mut mover = Mover::default();
    for run in abandoned.fetch_all(&mut *db).await? {
        mover.touch(run);
    }
    mover.finish(db).await
}
