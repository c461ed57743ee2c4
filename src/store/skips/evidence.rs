//! Keeps `skip_lane`: the lanes that each skip bears on, and what their runs say of its tests.

use foldhash::{HashMap, HashSet};
use sqlx::types::Json;

use crate::{
    model::{LaneId, ProjectId, RunId, SkipId, Target, TestId},
    recognize::cut,
    store::{
        Db, Result,
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
        },
    },
    triage::{
        skip_evidence::{Evidence, LaneRun, Past, Sample},
        skip_scope::{Fit, Place},
    },
};

/// How far back a lane is read. What older runs showed is kept until newer ones say otherwise.
const RUNS_READ: i64 = 200;
const MAX_SAMPLE_NAME_BYTES: usize = 200;

/// A lane that is in a skip's scope, or may be.
#[derive(PartialEq)]
pub struct InScope {
    /// `Fit::Yes` or `Fit::Maybe`.
    pub fit: Fit,
    pub evidence: Option<Evidence>,
}

pub type SkipLanes = HashMap<(SkipId, LaneId), InScope>;

/// The lanes in which jobs have their outcomes.
pub async fn job_lanes(db: &mut Db, project: ProjectId) -> Result<Vec<LaneId>> {
    sqlx::query_scalar!(
        r#"SELECT id AS "id!: LaneId" FROM triaged_lane WHERE project_id = $1 AND purpose = 'jobs'"#,
        project.0
    )
    .fetch_all(db)
    .await
}

/// The lanes of the last 30 days of each branch and target.
pub async fn places(db: &mut Db, project: ProjectId) -> Result<Vec<Place>> {
    sqlx::query_as!(
        Place,
        r#"SELECT lane.id, lane.repository_id AS "repository: _", lane.branch, lane.target,
                  lane.variant, lane.purpose AS "purpose: _", run.rocm_version,
                  lane.branch IN ('main', 'master', coalesce(r.default_branch, ''))
                      AS "is_default_branch!"
           FROM lane
           JOIN run ON run.id = lane.latest_run_id
           LEFT JOIN repository r ON r.id = lane.repository_id
           WHERE lane.project_id = $1 AND lane.pull_number IS NULL
             AND (lane.purpose = 'evidence'
                  OR lane.id IN (SELECT id FROM live_lane WHERE project_id = $1))
           ORDER BY lane.id"#,
        project.0
    )
    .fetch_all(db)
    .await
}

/// The lanes whose runs have changed since the last call.
pub async fn take_changed_lanes(db: &mut Db, project: ProjectId) -> Result<HashSet<LaneId>> {
    let lanes = sqlx::query_scalar!(
        "UPDATE lane SET is_judged = true
         WHERE project_id = $1 AND id IN (SELECT id FROM unjudged_lane) RETURNING id",
        project.0
    );
    Ok(lanes.fetch_all(db).await?.into_iter().map(LaneId).collect())
}

pub async fn load(db: &mut Db, project: ProjectId) -> Result<SkipLanes> {
    let rows = sqlx::query!(
        r#"SELECT skip_id, lane_id, is_certain, evidence AS "evidence: Json<Evidence>"
           FROM skip_lane JOIN lane ON lane.id = lane_id WHERE project_id = $1"#,
        project.0
    )
    .fetch_all(db)
    .await?;
    let lanes = rows.into_iter().map(|row| {
        let fit = if row.is_certain { Fit::Yes } else { Fit::Maybe };
        let evidence = row.evidence.map(|json| json.0);
        ((row.skip_id.into(), row.lane_id.into()), InScope { fit, evidence })
    });
    Ok(lanes.collect())
}

/// Writes the difference.
pub async fn save(db: &mut Db, before: &SkipLanes, now: &SkipLanes) -> Result<()> {
    let gone: Vec<_> = before.keys().filter(|key| !now.contains_key(key)).collect();
    let (changed_keys, changed): (Vec<&(SkipId, LaneId)>, Vec<&InScope>) =
        now.iter().filter(|(key, lane)| before.get(key) != Some(lane)).unzip();
    let evidence: Vec<_> = changed.iter().map(|lane| lane.evidence.as_ref().map(Json)).collect();
    sqlx::query!(
        "WITH gone AS (
             DELETE FROM skip_lane
             WHERE (skip_id, lane_id) IN (SELECT * FROM unnest($1::bigint[], $2::integer[]))
         )
         INSERT INTO skip_lane
         SELECT * FROM unnest($3::bigint[], $4::integer[], $5::boolean[], $6::jsonb[])
         ON CONFLICT (skip_id, lane_id)
         DO UPDATE SET is_certain = excluded.is_certain, evidence = excluded.evidence",
        &gone.iter().map(|(skip, _)| skip.0).collect::<Vec<_>>(),
        &gone.iter().map(|(_, lane)| lane.0).collect::<Vec<_>>(),
        &changed_keys.iter().map(|(skip, _)| skip.0).collect::<Vec<_>>(),
        &changed_keys.iter().map(|(_, lane)| lane.0).collect::<Vec<_>>(),
        &changed.iter().map(|lane| lane.fit == Fit::Yes).collect::<Vec<_>>(),
        &evidence as &[Option<Json<&Evidence>>],
    )
    .execute(db)
    .await
    .map(drop)
}

/// The pasts of those of the tests that have run in the lane, and whether it has older runs too.
pub async fn pasts(
    db: &mut Db,
    lane: LaneId,
    tests: &[TestKey],
) -> Result<(HashMap<TestId, Past>, bool)> {
    let mut runs = sqlx::query_as!(
        LaneRun,
        r#"SELECT id AS "id: RunId", ordered_at AS at, complete FROM run WHERE lane_id = $1
           ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2"#,
        lane.0,
        RUNS_READ
    )
    .fetch_all(&mut *db)
    .await?;
    runs.reverse();
    let run_ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
    let outcomes = Outcomes::load(db, &run_ids, Some(tests)).await?;
    let pasts = outcomes.ever_run(tests).into_iter().map(|key| {
        let outcome_in = |run| outcomes.outcome(run, key);
        let has_file = |run| outcomes.has_file(run, key.file);
        (key.test, Past::of(key.test, &runs, outcome_in, has_file))
    });
    let has_older_runs = runs.len() as i64 == RUNS_READ;
    Ok((pasts.collect(), has_older_runs))
}

pub async fn name_samples(db: &mut Db, samples: Vec<&mut Sample>) -> Result<()> {
    let ids: Vec<TestId> = samples.iter().map(|sample| sample.test).collect();
    let names = tests::names(db, &ids).await?;
    for sample in samples {
        let name = names.get(&sample.test).map_or("", |name| name.leaf());
        sample.name = cut(name, MAX_SAMPLE_NAME_BYTES).to_owned();
    }
    Ok(())
}

pub struct LaneEvidence {
    pub id: LaneId,
    pub target: Target,
    pub evidence: Option<Evidence>,
}

/// Each lane in the skip's scope.
pub async fn of_skip(db: &mut Db, skip: SkipId) -> Result<Vec<LaneEvidence>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id, target, evidence AS "evidence: Json<Evidence>"
           FROM skip_lane JOIN lane ON lane.id = lane_id WHERE skip_id = $1"#,
        skip.0
    )
    .fetch_all(db)
    .await?;
    let lanes = rows.into_iter().map(|row| LaneEvidence {
        id: row.lane_id.into(),
        target: row.target.into(),
        evidence: row.evidence.map(|json| json.0),
    });
    Ok(lanes.collect())
}

pub async fn has_changed_lanes(db: &mut Db) -> Result<bool> {
    sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM unjudged_lane) AS "any!""#)
        .fetch_one(db)
        .await
}
