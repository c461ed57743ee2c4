//! Keeps `skip_lane`: the lanes that each skip bears on, and what their runs say of its tests.

use foldhash::{HashMap, HashSet};
use sqlx::types::Json;

use crate::{
    model::{LaneId, Outcome, ProjectId, RunId, SkipId, Target, TestId},
    recognize::cut,
    store::{
        Db, Result,
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
        },
    },
    triage::{
        skip_evidence::{Evidence, Execution, Past, Sample},
        skip_scope::{Fit, Place},
    },
};

/// How far back a lane is read. What older runs showed is kept until newer ones say otherwise.
const RUNS_READ: i64 = 200;
/// With its whole file gone for this many complete runs, a test counts as left out.
const RUNS_WITHOUT_FILE: usize = 3;

/// `Fit::Yes` or `Fit::Maybe`, and the evidence.
pub type Bearings = HashMap<(SkipId, LaneId), (Fit, Option<Evidence>)>;

/// The lanes of the last 30 days of each branch and target.
pub async fn places(db: &mut Db, project: ProjectId) -> Result<Vec<Place>> {
    sqlx::query_as!(
        Place,
        r#"SELECT lane.id, lane.repository_id AS "repository: _", lane.branch, lane.target, lane.variant, lane.purpose AS "purpose: _", run.rocm_version,
            lane.branch IN ('main', 'master', coalesce(r.default_branch, '')) AS "is_default_branch!"
        FROM lane JOIN run ON run.id = lane.latest_run_id LEFT JOIN repository r ON r.id = lane.repository_id
        WHERE lane.project_id = $1 AND lane.pull_number IS NULL
            AND (lane.purpose = 'evidence' OR lane.id IN (SELECT id FROM live_lane WHERE project_id = $1))
        ORDER BY lane.id"#,
        project.0
    ).fetch_all(db).await
}

/// The lanes whose runs have changed since the last call.
pub async fn take_changed_lanes(db: &mut Db, project: ProjectId) -> Result<HashSet<LaneId>> {
    let lanes = sqlx::query_scalar!(
        "UPDATE lane SET is_judged = true WHERE project_id = $1 AND NOT is_judged AND pull_number IS NULL RETURNING id",
        project.0
    );
    Ok(lanes.fetch_all(db).await?.into_iter().map(LaneId).collect())
}

pub async fn load(db: &mut Db, project: ProjectId) -> Result<Bearings> {
    let rows = sqlx::query!(
        r#"SELECT skip_id, lane_id, is_certain, evidence AS "evidence: Json<Evidence>" FROM skip_lane JOIN lane ON lane.id = lane_id WHERE project_id = $1"#,
        project.0
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| {
            (
                (row.skip_id.into(), row.lane_id.into()),
                (
                    if row.is_certain { Fit::Yes } else { Fit::Maybe },
                    row.evidence.map(|json| json.0),
                ),
            )
        })
        .collect())
}

/// Writes the difference.
pub async fn save(db: &mut Db, before: &Bearings, now: &Bearings) -> Result<()> {
    let gone: Vec<_> = before.keys().filter(|key| !now.contains_key(key)).collect();
    let changed: Vec<_> =
        now.iter().filter(|(key, bearing)| before.get(key) != Some(bearing)).collect();
    sqlx::query!(
        "WITH gone AS (DELETE FROM skip_lane WHERE (skip_id, lane_id) IN (SELECT * FROM unnest($1::bigint[], $2::integer[])))
        INSERT INTO skip_lane SELECT * FROM unnest($3::bigint[], $4::integer[], $5::boolean[], $6::jsonb[])
        ON CONFLICT (skip_id, lane_id) DO UPDATE SET is_certain = excluded.is_certain, evidence = excluded.evidence",
        &gone.iter().map(|key| key.0.0).collect::<Vec<_>>(),
        &gone.iter().map(|key| key.1.0).collect::<Vec<_>>(),
        &changed.iter().map(|(key, _)| key.0.0).collect::<Vec<_>>(),
        &changed.iter().map(|(key, _)| key.1.0).collect::<Vec<_>>(),
        &changed.iter().map(|(_, bearing)| bearing.0 == Fit::Yes).collect::<Vec<_>>(),
        &changed.iter().map(|(_, bearing)| bearing.1.as_ref().map(Json)).collect::<Vec<_>>() as &[Option<Json<&Evidence>>],
    ).execute(db).await.map(drop)
}

/// The pasts of those of the tests that have run in the lane, and whether it has older runs too.
pub async fn pasts(
    db: &mut Db,
    lane: LaneId,
    tests: &[TestKey],
) -> Result<(HashMap<TestId, Past>, bool)> {
    let mut runs = sqlx::query!(
        r#"SELECT id AS "id: RunId", ordered_at, complete FROM run WHERE lane_id = $1 ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2"#,
        lane.0, RUNS_READ
    ).fetch_all(&mut *db).await?;
    runs.reverse();
    let outcomes =
        Outcomes::load(db, &runs.iter().map(|run| run.id).collect::<Vec<_>>(), Some(tests)).await?;
    let past_of = |key: TestKey| {
        let mut past = Past {
            test: key.test,
            executions: Vec::new(),
            is_left_out_since: false,
            is_skipped_since: false,
        };
        let mut without_file = 0;
        for run in &runs {
            match outcomes.outcome(run.id, key) {
                Some(outcome) => {
                    (past.is_left_out_since, past.is_skipped_since, without_file) =
                        (false, !outcome.ran(), 0);
                    past.executions.extend(outcome.ran().then_some(Execution {
                        run: run.id,
                        at: run.ordered_at,
                        passed: outcome == Outcome::Passed,
                    }));
                }
                None if run.complete => {
                    without_file += 1;
                    past.is_left_out_since |=
                        without_file >= RUNS_WITHOUT_FILE || outcomes.has_file(run.id, key.file);
                }
                None => {}
            }
        }
        (key.test, past)
    };
    Ok((
        outcomes.ever_run(tests).into_iter().map(past_of).collect(),
        runs.len() as i64 == RUNS_READ,
    ))
}

pub async fn name_samples(db: &mut Db, mut samples: Vec<&mut Sample>) -> Result<()> {
    let names =
        tests::names(db, &samples.iter().map(|sample| sample.test).collect::<Vec<_>>()).await?;
    for sample in &mut samples {
        sample.name = names
            .get(&sample.test)
            .map(|name| cut(name.leaf(), 200).to_owned())
            .unwrap_or_default();
    }
    Ok(())
}

/// The target and evidence of each lane in a skip's scope.
pub async fn of_skip(db: &mut Db, skip: SkipId) -> Result<Vec<(LaneId, Target, Option<Evidence>)>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id, target, evidence AS "evidence: Json<Evidence>" FROM skip_lane JOIN lane ON lane.id = lane_id WHERE skip_id = $1"#,
        skip.0
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.lane_id.into(), row.target.into(), row.evidence.map(|json| json.0)))
        .collect())
}

pub async fn has_changed_lanes(db: &mut Db) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM lane WHERE NOT is_judged AND pull_number IS NULL) AS "any!""#
    )
    .fetch_one(db)
    .await
}
