//! Reads the histories of a week's most often failing tests, to find those that became flakier.

use serde::{Deserialize, Serialize};

use crate::{
    model::{LaneId, RunId, Target, TestId, Time},
    store::{
        Db, Result,
        caches::{Question, memo},
        results::outcomes::{Outcomes, TestKey},
    },
    triage::{
        flakiness::{Execution, FlickerTrend},
        week_lanes::LaneWeek,
    },
};

const MAX_CANDIDATES: i64 = 100;

#[derive(Serialize, Deserialize)]
pub struct Flakier {
    pub project: String,
    pub target: Target,
    pub test: TestId,
    pub trend: FlickerTrend,
}

#[derive(Hash)]
struct LaneRun {
    id: RunId,
    lane: LaneId,
    revision: i32,
    ran_at: Time,
}

/// Open failures are no part of it. They only keep tests that are plainly broken from using up the
/// places of candidates, and no count depends on them.
#[derive(Hash)]
struct FlakierSince<'a> {
    start: Time,
    runs: &'a [LaneRun],
}

impl Question for FlakierSince<'_> {
    type Answer = Vec<Flakier>;
}

pub async fn find(db: &mut Db, lanes: &[LaneWeek], start: Time, end: Time) -> Result<Vec<Flakier>> {
    let runs = recent_runs(db, lanes, start, end).await?;
    let question = FlakierSince { start, runs: &runs };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let mut found = Vec::new();
    for candidate in candidates(db, &runs, start).await? {
        let Some(lane) = lanes.iter().find(|lane| candidate.lanes.contains(&lane.id.0)) else {
            continue;
        };
        let on_target = lanes.iter().filter(|other| other.shares_target_with(lane));
        let on_target = Vec::from_iter(on_target.map(|other| other.id));
        let own_runs = Vec::from_iter(runs.iter().filter(|run| on_target.contains(&run.lane)));
        let key = TestKey::new(candidate.file_id, candidate.test_id);
        let trend = trend_of(db, key, &own_runs, start).await?;
        if trend.has_grown() {
            found.push(Flakier {
                project: lane.project.clone(),
                target: lane.target.clone(),
                test: key.test,
                trend,
            });
        }
    }
    memo::put(db, &question, &found).await?;
    Ok(found)
}

/// Of the week and the four before it, by lane and oldest first.
async fn recent_runs(
    db: &mut Db,
    lanes: &[LaneWeek],
    start: Time,
    end: Time,
) -> Result<Vec<LaneRun>> {
    sqlx::query_as!(
        LaneRun,
        "SELECT run.id, lane_id AS lane, revision, ran_at
        FROM unnest($1::integer[]) lane (id)
        CROSS JOIN LATERAL (
            SELECT * FROM run
            WHERE lane_id = lane.id
                AND ordered_at >= $2::timestamptz - interval '28 days' AND ordered_at < $3
            ORDER BY ordered_at DESC LIMIT 300
        ) run
        ORDER BY lane_id, ordered_at, ran_at",
        &Vec::from_iter(lanes.iter().map(|lane| lane.id.0)),
        start,
        end
    )
    .fetch_all(db)
    .await
}

/// A test that failed more than once on a target in the week.
struct Candidate {
    file_id: i32,
    test_id: i32,
    lanes: Vec<i32>,
}

/// Runs in which nearly all failed say nothing of single tests, and neither do lasting failures.
async fn candidates(db: &mut Db, runs: &[LaneRun], start: Time) -> Result<Vec<Candidate>> {
    let in_week = runs.iter().filter(|run| run.ran_at >= start);
    sqlx::query_as!(
        Candidate,
        r#"SELECT f.file_id, f.test_id, array_agg(DISTINCT lane.id) AS "lanes!"
        FROM failure f
        JOIN run ON run.id = f.run_id
        JOIN lane ON lane.id = run.lane_id
        WHERE f.run_id = ANY ($1) AND f.verdict IS NOT NULL AND run.failed < 1000
            AND NOT EXISTS (
                SELECT FROM open_failure o
                WHERE (o.lane_id, o.file_id, o.test_id) = (lane.id, f.file_id, f.test_id)
                    AND o.first_failed_at <= run.ran_at
            )
        GROUP BY f.file_id, f.test_id, lane.target
        HAVING count(*) >= 2
        ORDER BY count(*) FILTER (WHERE verdict = 'flaky') DESC, count(*) DESC,
            f.test_id, lane.target
        LIMIT $2"#,
        &Vec::from_iter(in_week.map(|run| run.id.0)),
        MAX_CANDIDATES
    )
    .fetch_all(db)
    .await
}

async fn trend_of(
    db: &mut Db,
    test: TestKey,
    runs: &[&LaneRun],
    start: Time,
) -> Result<FlickerTrend> {
    let run_ids = Vec::from_iter(runs.iter().map(|run| run.id));
    let outcomes = Outcomes::load(db, &run_ids, Some(&[test])).await?;
    let mut trend = FlickerTrend::default();
    for of_lane in runs.chunk_by(|a, b| a.lane == b.lane) {
        let history = of_lane.iter().filter_map(|run| {
            Some(Execution { at: run.ran_at, outcome: outcomes.outcome(run.id, test)? })
        });
        trend.add_lane(history, start);
    }
    Ok(trend)
}
