//! Makes runs, and works out their verdicts and counts from their reports.

use super::{completeness, outcomes::Outcomes};
use crate::{
    model::{Lane, LaneId, NewRun, RunId, Time},
    store::{Db, Result},
};

pub(in crate::store) struct Found {
    pub id: RunId,
    /// It was stored before, with a later time.
    pub has_moved: bool,
}

/// A run has the earliest time and the newest ROCm version that any of its parts tells.
pub(in crate::store) async fn find_or_create(
    db: &mut Db,
    lane: LaneId,
    run: &NewRun,
) -> Result<Found> {
    sqlx::query_as!(
        Found,
        r#"WITH known AS (
               SELECT id, ran_at, rocm_version FROM run WHERE lane_id = $1 AND key = $2
           ), changed AS (
               UPDATE run SET
                   ran_at = CASE WHEN $3::bigint IS NULL THEN least(run.ran_at, $6) ELSE run.ran_at END,
                   rocm_version = (
                       SELECT version FROM unnest(ARRAY[run.rocm_version, $7]) version
                       ORDER BY version_order(version) DESC, version NULLS LAST LIMIT 1
                   )
               FROM known WHERE run.id = known.id
                   AND ($6 < known.ran_at OR $7 <> coalesce(known.rocm_version, ''))
               RETURNING run.ran_at < known.ran_at AS has_moved
           ), made AS (
               INSERT INTO run
                   (lane_id, key, pipeline_id, commit_sha, committed_at, ran_at, rocm_version)
               SELECT $1, $2, $3, $4, $5, $6, $7 WHERE NOT EXISTS (SELECT FROM known) RETURNING id
           )
           SELECT id AS "id!", EXISTS (SELECT FROM changed WHERE has_moved) AS "has_moved!" FROM known
           UNION ALL SELECT id, false FROM made"#,
        lane.0,
        run.key,
        run.pipeline.map(|pipeline| pipeline.0),
        run.commit,
        run.committed_at,
        run.ran_at,
        run.rocm_version,
    )
    .fetch_one(db)
    .await
}

/// The time by which the newest run of a branch's lane is ordered.
pub async fn newest_order(db: &mut Db, lane: &Lane) -> Result<Option<Time>> {
    let newest = sqlx::query_scalar!(
        "SELECT ordered_at FROM lane JOIN project ON project.id = project_id JOIN run ON run.id = latest_run_id
        WHERE (project.name, branch, target, variant, purpose) = ($1, $2, $3, $4, $5)
            AND repository_id IS NOT DISTINCT FROM $6 AND pull_number IS NULL",
        lane.project,
        lane.branch,
        lane.target.as_str(),
        lane.variant,
        lane.purpose.as_str(),
        lane.repository.map(|repository| repository.0),
    );
    newest.fetch_optional(db).await
}

/// Works out each test's outcome from all of the run's reports, and the run's counts.
pub(in crate::store) async fn settle(db: &mut Db, run: RunId) -> Result<Outcomes> {
    // First, since it raises the revision: nothing must be read from what was kept of the run as it was.
    completeness::update(db, run).await?;
    let outcomes = Outcomes::load(db, &[run], None).await?;
    save_verdicts(db, run, &outcomes).await?;
    save_counts(db, run, &outcomes).await?;
    Ok(outcomes)
}

/// Where several reports have a test that failed, only the one that explains it gets a verdict.
async fn save_verdicts(db: &mut Db, run: RunId, outcomes: &Outcomes) -> Result<()> {
    let contested: Vec<_> = outcomes
        .tests_with_failures(run)
        .filter(|key| outcomes.is_shared(run, key.file))
        .filter_map(|key| Some((key, outcomes.get(run, key)?)))
        .collect();
    if contested.is_empty() {
        return Ok(());
    }
    let verdicts: Vec<&str> =
        contested.iter().map(|(_, settled)| settled.outcome.as_str()).collect();
    sqlx::query!(
        "UPDATE failure
         SET verdict = CASE WHEN failure.report_id = settled.report_id THEN settled.outcome END
         FROM unnest($2::integer[], $3::integer[], $4::bigint[], $5::text[])
             settled (file_id, test_id, report_id, outcome)
         WHERE (failure.run_id, failure.file_id, failure.test_id)
             = ($1, settled.file_id, settled.test_id)",
        run.0,
        &contested.iter().map(|(key, _)| key.file.0).collect::<Vec<_>>(),
        &contested.iter().map(|(key, _)| key.test.0).collect::<Vec<_>>(),
        &contested.iter().map(|(_, settled)| settled.report_id).collect::<Vec<_>>(),
        &verdicts as &[&str],
    )
    .execute(db)
    .await
    .map(drop)
}

async fn save_counts(db: &mut Db, run: RunId, outcomes: &Outcomes) -> Result<()> {
    let named = outcomes.counts(run);
    let unnamed = completeness::unnamed_counts(db, run).await?;
    let counts = named + unnamed;
    sqlx::query!(
        "UPDATE run
         SET passed = $2, failed = $3, flaky = $4, skipped = $5, xfailed = $6, unnamed = $7
         WHERE id = $1",
        run.0,
        counts.passed,
        counts.failed,
        counts.flaky,
        counts.skipped,
        counts.xfailed,
        unnamed.total(),
    )
    .execute(db)
    .await
    .map(drop)
}
