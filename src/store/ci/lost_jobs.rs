//! Jobs that left no report. One belongs to the runs of its fellow shards and attempts. Only where
//! none of those has a report either does it get a run of its own.

use crate::{
    model::{Lane, NewRun, RunId},
    store::{
        Db, Result,
        failures::streaks,
        results::{lanes, moves::Mover, runs},
    },
};

/// Without `run`, the job is not worth a run of its own. Must be called in a transaction.
pub async fn save(db: &mut Db, job: i64, lane: &Lane, run: Option<&NewRun>) -> Result<()> {
    let project = lanes::lock_project(db, &lane.project).await?;
    let fellows = sqlx::query!(
        "SELECT DISTINCT run.id, run.lane_id FROM job
         JOIN job fellow USING (workflow_run_id, series)
         JOIN report ON report.job_id = fellow.id JOIN run ON run.id = report.run_id
         WHERE job.id = $1",
        job
    );
    let mut grown: Vec<_> = fellows
        .fetch_all(&mut *db)
        .await?
        .iter()
        .map(|run| (run.lane_id.into(), RunId(run.id)))
        .collect();
    let own = match run.filter(|_| grown.is_empty()) {
        Some(run) => {
            let lane = lanes::find_or_create(db, project, lane).await?;
            Some(grown.push_mut((lane, runs::find_or_create(db, lane, run).await?)).1)
        }
        None => None,
    };
    let former = sqlx::query_scalar!(
        "UPDATE job SET lost_run_id = $2 FROM job before WHERE job.id = $1 AND before.id = $1 RETURNING before.lost_run_id",
        job,
        own.map(|run| run.0),
    );
    let former = former.fetch_one(&mut *db).await?.map(RunId);
    for (lane, run) in grown {
        let outcomes = runs::settle(db, run).await?;
        streaks::update(db, lane, run, &outcomes).await?;
    }
    let mut mover = Mover::default();
    former.into_iter().filter(|&run| Some(run) != own).for_each(|run| mover.touch(run));
    mover.finish(db).await
}

/// The job has left a report, so its lost fellows need no run of their own any more.
pub async fn absorb_fellows(db: &mut Db, job: i64) -> Result<()> {
    let left = sqlx::query_scalar!(
        r#"WITH lost AS (
               SELECT fellow.id, fellow.lost_run_id FROM job JOIN job fellow USING (workflow_run_id, series)
               WHERE job.id = $1 AND fellow.lost_run_id IS NOT NULL
           ), freed AS (UPDATE job SET lost_run_id = NULL WHERE id IN (SELECT id FROM lost))
           SELECT DISTINCT lost_run_id AS "run!" FROM lost
           WHERE lost_run_id NOT IN (SELECT run_id FROM report WHERE job_id = $1)"#,
        job
    );
    let mut mover = Mover::default();
    left.fetch_all(&mut *db).await?.into_iter().for_each(|run| mover.touch(run.into()));
    mover.finish(db).await
}
